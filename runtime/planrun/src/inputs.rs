//! Where each table of a run comes from: files, or Arrow batches in memory.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use planrun_abi::{Result, TableSchema};
use planrun_batch::{Scan, Source};
use planrun_engine::Tables;
use planrun_tables::{Files, Locations, Progress};

/// A table in memory. A plan may scan it more than once.
#[derive(Clone)]
pub struct InMemory {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

/// The rows of each of a plan's tables.
pub struct Inputs<'a> {
    tables: Vec<Input<'a>>,
    progress: &'a Arc<Progress>,
}

enum Input<'a> {
    Files(Files),
    InMemory(&'a InMemory),
}

impl<'a> Inputs<'a> {
    /// Finds the files of each table that is not given in memory.
    pub fn find(
        tables: &[TableSchema],
        in_memory: &'a [Option<InMemory>],
        locations: &Locations,
        progress: &'a Arc<Progress>,
    ) -> Result<Self> {
        let input = |(table, given): (&TableSchema, &'a Option<InMemory>)| match given {
            Some(given) => Ok(Input::InMemory(given)),
            None => planrun_tables::find(table, locations).map(Input::Files),
        };
        Ok(Self { tables: tables.iter().zip(in_memory).map(input).collect::<Result<_>>()?, progress })
    }

    /// The files of the tables that have any.
    pub fn files(&self) -> Vec<Files> {
        let files = |input: &Input<'_>| if let Input::Files(files) = input { Some(files.clone()) } else { None };
        self.tables.iter().filter_map(files).collect()
    }
}

impl Tables for Inputs<'_> {
    fn open(&self, table: usize, scan: Scan) -> Result<Box<dyn Source>> {
        match &self.tables[table] {
            Input::Files(files) => files.open(scan, self.progress),
            Input::InMemory(InMemory { schema, batches }) => {
                let reader = RecordBatchIterator::new(batches.clone().into_iter().map(Ok), Arc::clone(schema));
                planrun_arrow::source(Box::new(reader), &format!("the table {}", scan.table.name), &Arc::new(scan))
            }
        }
    }
}
