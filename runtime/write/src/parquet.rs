//! Parquet, with snappy pages, statistics and page indexes.
//!
//! A row group is made of consecutive chunks, which are known only as they are committed. So committing merely queues
//! a job for each column of a full group, and workers do whatever jobs are waiting when they next seal a chunk.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{FieldRef, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use planrun_abi::{Cell, ColumnSchema, Physical, Result, SqlType};
use planrun_arrow::BatchBuilder;
use planrun_batch::{Arena, Chunk, Sink, Values};

use crate::arrow::Builders;
use crate::cells::unique_names;
use crate::destination::Blame;
use crate::{Destination, Encoder, into_inner, lock};

/// A row group ends with the chunk that brings it to this many rows, or this many bytes before encoding.
const GROUP_ROWS: usize = 120_000;
const GROUP_BYTES: usize = 64 << 20;
/// A column with more distinct values than fill this is better off plain.
const DICTIONARY_BYTES: usize = 128 << 10;
/// With more row groups than this waiting, whoever commits does their jobs.
const MOST_WAITING: usize = 4;

pub fn encoder(columns: &[ColumnSchema], out: Destination) -> Result<Box<dyn Encoder>> {
    // Parquet's own interval type holds neither a negative part nor a microsecond, so intervals go as text.
    let stored = |(column, name): (&ColumnSchema, String)| {
        let ty = if column.ty == SqlType::Interval { SqlType::Varchar } else { column.ty };
        ColumnSchema { name, ty, nullable: column.nullable }
    };
    let columns: Vec<ColumnSchema> = columns.iter().zip(unique_names(columns)).map(stored).collect();
    let (schema, blame) = (planrun_arrow::schema(&columns), out.blame());
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let (file, factory) = ArrowWriter::try_new_with_options(out, Arc::clone(&schema), options)
        .and_then(ArrowWriter::into_serialized_writer)
        .map_err(|error| blame.explain(error))?;
    let state = State { file, factory, schema, group: Group::default(), waiting: VecDeque::new() };
    Ok(Box::new(ParquetEncoder {
        builders: Builders::new(&columns),
        state: Mutex::new(state),
        jobs: Jobs::default(),
        blame,
    }))
}

struct ParquetEncoder {
    builders: Builders,
    state: Mutex<State>,
    jobs: Jobs,
    blame: Blame,
}

impl Sink for ParquetEncoder {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(ParquetChunk { encoder: self, builder: self.builders.take() })
    }
}

impl Encoder for ParquetEncoder {
    fn finish(self: Box<Self>) -> Result<Destination> {
        let mut state = into_inner(self.state);
        let close = || {
            let is_large = !state.waiting.is_empty() || state.group.bytes > 1 << 20;
            state.end_group(&self.jobs)?;
            // The workers have gone by now.
            let threads = if is_large { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 };
            std::thread::scope(|scope| {
                for _ in 1..threads.min(state.schema.fields().len()) {
                    // A thread that the system refuses leaves its share to the others.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, || self.jobs.run());
                }
                self.jobs.run();
            });
            state.write_encoded()?;
            state.file.into_inner()
        };
        close().map_err(|error| self.blame.explain(error))
    }
}

struct ParquetChunk<'a> {
    encoder: &'a ParquetEncoder,
    builder: BatchBuilder,
}

impl Chunk for ParquetChunk<'_> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        let mut arena = Arena::default();
        let texts: Vec<Option<Values>> =
            columns.iter().map(|values| intervals_as_text(values, rows, &mut arena)).collect();
        let columns: Vec<&Values> =
            texts.iter().zip(columns).map(|(text, values)| text.as_ref().unwrap_or(values)).collect();
        self.builder.append(&columns, rows)
    }

    fn seal(&mut self) -> Result<()> {
        self.encoder.jobs.run();
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        let ParquetEncoder { builders, state, jobs, blame } = self.encoder;
        let batch = self.builder.finish();
        builders.give_back(self.builder);
        lock(state).add(batch, jobs).map_err(|error| blame.explain(error))
    }
}

fn intervals_as_text(values: &Values, rows: usize, arena: &mut Arena) -> Option<Values> {
    let mut texts = (values.physical() == Physical::Interval).then(|| Values::new(Physical::Str, rows))?;
    let mut text = Vec::new();
    for row in 0..rows {
        let cell = values.get(row).map(|interval| {
            text.clear();
            planrun_value::write_interval(&mut text, *interval.get());
            Cell::new(arena.store(&text))
        });
        texts.set(row, cell);
    }
    Some(texts)
}

struct State {
    file: SerializedFileWriter<Destination>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    group: Group,
    /// The columns of each row group that has ended and is not yet written.
    waiting: VecDeque<Vec<Encoded>>,
}

/// The row group that is being gathered.
#[derive(Default)]
struct Group {
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

/// Where a job leaves its column.
type Encoded = Arc<Mutex<Option<ParquetResult<ArrowColumnChunk>>>>;

impl State {
    fn add(&mut self, batch: RecordBatch, jobs: &Jobs) -> ParquetResult<()> {
        // Capacities could vary with the allocator, and the file's layout must not.
        for array in batch.columns() {
            self.group.bytes += array.to_data().get_slice_memory_size()?;
        }
        self.group.rows += batch.num_rows();
        self.group.batches.push(batch);
        if self.group.rows >= GROUP_ROWS || self.group.bytes >= GROUP_BYTES {
            self.end_group(jobs)?;
        }
        if self.waiting.len() > MOST_WAITING {
            jobs.run();
        }
        self.write_encoded()
    }

    fn end_group(&mut self, jobs: &Jobs) -> ParquetResult<()> {
        let group = std::mem::take(&mut self.group);
        if group.rows == 0 {
            return Ok(());
        }
        let writers = self.factory.create_column_writers(self.file.flushed_row_groups().len() + self.waiting.len())?;
        let columns: Vec<Encoded> = writers.iter().map(|_| Encoded::default()).collect();
        lock(&jobs.0).extend(writers.into_iter().enumerate().map(|(index, writer)| Job {
            writer,
            field: Arc::clone(&self.schema.fields()[index]),
            arrays: group.batches.iter().map(|batch| Arc::clone(batch.column(index))).collect(),
            encoded: Arc::clone(&columns[index]),
        }));
        self.waiting.push_back(columns);
        Ok(())
    }

    fn write_encoded(&mut self) -> ParquetResult<()> {
        while let Some(columns) =
            self.waiting.pop_front_if(|columns| columns.iter().all(|column| lock(column).is_some()))
        {
            let mut group = self.file.next_row_group()?;
            for column in columns.iter().filter_map(|column| lock(column).take()) {
                column?.append_to_row_group(&mut group)?;
            }
            group.close()?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Jobs(Mutex<VecDeque<Job>>);

/// The encoding of one column of one row group.
struct Job {
    writer: ArrowColumnWriter,
    field: FieldRef,
    arrays: Vec<ArrayRef>,
    encoded: Encoded,
}

impl Jobs {
    /// Does jobs until none is left to start.
    fn run(&self) {
        let next = || lock(&self.0).pop_front();
        while let Some(Job { mut writer, field, arrays, encoded }) = next() {
            let write = |array| compute_leaves(&field, &array)?.iter().try_for_each(|leaf| writer.write(leaf));
            let column = arrays.into_iter().try_for_each(write).and_then(|()| writer.close());
            *lock(&encoded) = Some(column);
        }
    }
}
