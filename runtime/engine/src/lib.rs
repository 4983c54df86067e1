//! Runs an image's pipelines on every core.
