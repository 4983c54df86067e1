//! A sink that keeps a result as owned values.

use std::sync::{Mutex, PoisonError};

use planrun_abi::{ColumnSchema, Result, Value};
use planrun_batch::{Chunk, Sink, Values};

pub struct Rows<'a> {
    columns: &'a [ColumnSchema],
    rows: Mutex<Vec<Vec<Value>>>,
}

struct RowChunk<'a> {
    whole: &'a Rows<'a>,
    rows: Vec<Vec<Value>>,
}

impl<'a> Rows<'a> {
    pub fn new(columns: &'a [ColumnSchema]) -> Self {
        Self { columns, rows: Mutex::default() }
    }

    pub fn finish(self) -> Vec<Vec<Value>> {
        self.rows.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Rows<'_> {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(RowChunk { whole: self, rows: Vec::new() })
    }
}

impl Chunk for RowChunk<'_> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        for row in 0..rows {
            let value = |(values, column): (&&Values, &ColumnSchema)| {
                // SAFETY: the batch's strings live until this call returns.
                values.get(row).map_or(Value::Null, |cell| unsafe { Value::from_cell(&cell, column.ty) })
            };
            self.rows.push(columns.iter().zip(self.whole.columns).map(value).collect());
        }
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.whole.rows.lock().unwrap_or_else(PoisonError::into_inner).extend(self.rows);
        Ok(())
    }
}
