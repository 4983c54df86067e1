//! Rewrites a plan into a faster one with the same answer.
