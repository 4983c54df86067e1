//! Generates the code of pipelines.
