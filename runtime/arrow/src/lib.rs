//! Arrow batches and IPC files in and out.

mod build;

pub use build::{BatchBuilder, schema};
