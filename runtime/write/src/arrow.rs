//! The Arrow IPC file format: a record batch for each chunk, written straight from its buffers.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use planrun_abi::{ColumnSchema, Result};
use planrun_arrow::BatchBuilder;
use planrun_batch::{Chunk, Sink, Values};

use crate::destination::Blame;
use crate::{Destination, Encoder, into_inner, lock};

pub fn encoder(columns: &[ColumnSchema], out: Destination) -> Result<Box<dyn Encoder>> {
    let blame = out.blame();
    let file = FileWriter::try_new(out, &planrun_arrow::schema(columns)).map_err(|error| blame.explain(error))?;
    Ok(Box::new(ArrowEncoder { builders: Builders::new(columns), file: Mutex::new(file), blame }))
}

/// Batch builders, which are reused because they remember how much room a chunk needs.
pub struct Builders {
    columns: Vec<ColumnSchema>,
    spare: Mutex<Vec<BatchBuilder>>,
}

impl Builders {
    pub fn new(columns: &[ColumnSchema]) -> Self {
        Self { columns: columns.to_vec(), spare: Mutex::default() }
    }

    pub fn take(&self) -> BatchBuilder {
        let spare = lock(&self.spare).pop();
        spare.unwrap_or_else(|| BatchBuilder::new(&self.columns))
    }

    /// Keeps a builder that has been finished.
    pub fn give_back(&self, builder: BatchBuilder) {
        lock(&self.spare).push(builder);
    }
}

struct ArrowEncoder {
    builders: Builders,
    file: Mutex<FileWriter<Destination>>,
    blame: Blame,
}

impl Sink for ArrowEncoder {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(ArrowChunk { encoder: self, builder: self.builders.take(), batch: None })
    }
}

impl Encoder for ArrowEncoder {
    fn finish(self: Box<Self>) -> Result<Destination> {
        into_inner(self.file).into_inner().map_err(|error| self.blame.explain(error))
    }
}

struct ArrowChunk<'a> {
    encoder: &'a ArrowEncoder,
    builder: BatchBuilder,
    batch: Option<RecordBatch>,
}

impl Chunk for ArrowChunk<'_> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        self.builder.append(columns, rows)
    }

    fn seal(&mut self) -> Result<()> {
        self.batch = (self.builder.rows() > 0).then(|| self.builder.finish());
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        assert_eq!(self.builder.rows(), 0, "a chunk is sealed before it is committed");
        self.encoder.builders.give_back(self.builder);
        let Some(batch) = &self.batch else { return Ok(()) };
        lock(&self.encoder.file).write(batch).map_err(|error| self.encoder.blame.explain(error))
    }
}
