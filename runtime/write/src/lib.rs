//! Result writers, and files that appear whole or not at all.
