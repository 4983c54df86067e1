//! A sink that keeps a result as Arrow batches.

use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use planrun_abi::{ColumnSchema, Result};
use planrun_arrow::BatchBuilder;
use planrun_batch::{Chunk, Sink, Values};

pub struct Batches<'a> {
    columns: &'a [ColumnSchema],
    batches: Mutex<Vec<RecordBatch>>,
}

struct BatchChunk<'a> {
    whole: &'a Batches<'a>,
    builder: BatchBuilder,
}

impl<'a> Batches<'a> {
    pub fn new(columns: &'a [ColumnSchema]) -> Self {
        Self { columns, batches: Mutex::default() }
    }

    pub fn finish(self) -> Vec<RecordBatch> {
        self.batches.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Batches<'_> {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(BatchChunk { whole: self, builder: BatchBuilder::new(self.columns) })
    }
}

impl Chunk for BatchChunk<'_> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        self.builder.append(columns, rows)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        let batch = self.builder.finish();
        self.whole.batches.lock().unwrap_or_else(PoisonError::into_inner).push(batch);
        Ok(())
    }
}
