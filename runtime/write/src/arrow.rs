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
    Ok(Box::new(ArrowEncoder { columns: columns.to_vec(), file: Mutex::new(file), blame }))
}

struct ArrowEncoder {
    columns: Vec<ColumnSchema>,
    file: Mutex<FileWriter<Destination>>,
    blame: Blame,
}

impl Sink for ArrowEncoder {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(ArrowChunk { encoder: self, builder: BatchBuilder::new(&self.columns), batch: None })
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
        let Some(batch) = &self.batch else { return Ok(()) };
        lock(&self.encoder.file).write(batch).map_err(|error| self.encoder.blame.explain(error))
    }
}
