//! Arrow batches and IPC files in and out.
//!
//! Batches in memory and in files come down to the same thing: each `leaf` column is an `array` of `span`s of bytes.
//! Only the stretches that hold wanted rows are fetched, and only the values handed over are checked.

mod array;
mod build;
mod column;
mod dictionary;
mod ipc;
mod leaf;
mod memory;
mod source;
mod span;

use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_schema::Schema;
pub use build::{BatchBuilder, schema};
use planrun_abi::{ColumnSchema, Result, TableOptions};
use planrun_batch::{Described, Input, Scan, Source};

use crate::leaf::Leaf;
use crate::source::{BatchSource, Table};

/// The rows of an IPC file or stream.
pub fn open(input: Input, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    let file = ipc::IpcFile::open(input)?;
    let table = Arc::new(Table::new(file.name(), file.leaves(), scan)?);
    Ok(Box::new(BatchSource::new(Box::new(ipc::FileBatches::new(file, Arc::clone(&table))), table)))
}

/// The rows of batches in memory, which are read where they lie. `name` stands for them in messages.
pub fn source(batches: Box<dyn RecordBatchReader + Send>, name: &str, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    let table = Arc::new(Table::new(name, &Leaf::all(&batches.schema()), scan)?);
    Ok(Box::new(BatchSource::new(Box::new(memory::MemoryBatches::new(batches, Arc::clone(&table))), table)))
}

/// The flat columns of an IPC file or stream.
pub fn describe(input: Input, _options: &TableOptions) -> Result<Described> {
    ipc::describe(ipc::IpcFile::open(input)?)
}

/// The flat columns of `schema`, each with the usual SQL type for its values.
pub fn columns(schema: &Schema) -> Vec<ColumnSchema> {
    Leaf::all(schema).iter().map(Leaf::declaration).collect()
}
