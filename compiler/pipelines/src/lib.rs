//! Lowers a plan to pipelines with explicit state and row layouts.
