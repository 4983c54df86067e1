//! The formats in which a row's text depends on that row alone.

mod delimited;
mod html;
mod json;
mod markdown;
mod plain;

use std::sync::Mutex;

use planrun_abi::{ColumnSchema, Result, SqlType, Str};
use planrun_batch::{Chunk, Sink, Values};

pub use delimited::Delimited;
pub use html::Html;
pub use json::Json;
pub use markdown::Markdown;

use crate::cells::{Cells, Datum};
use crate::{Destination, Encoder, into_inner, lock};

/// How one format spells a result.
pub trait Dialect: Send + Sync + 'static {
    /// What stands for NULL.
    const NULL: &[u8];

    /// What comes before the first row.
    fn head(&self, out: &mut Vec<u8>, columns: &[ColumnSchema]);

    /// What comes before a value.
    fn begin_value(&self, out: &mut Vec<u8>, column: usize, ty: SqlType);

    /// Text that may hold anything.
    fn text(&self, out: &mut Vec<u8>, text: &str);

    /// A VARCHAR.
    #[inline(always)]
    fn varchar(&self, out: &mut Vec<u8>, _view: &Str, text: &str) {
        self.text(out, text);
    }

    /// A boolean, number, date or time.
    #[inline(always)]
    fn plain(&self, out: &mut Vec<u8>, value: &Datum, _ty: SqlType) {
        value.write(out);
    }

    /// What comes after the last value of a row.
    fn end_row(&self, out: &mut Vec<u8>);

    /// How many bytes at the start of a row only part it from the row before.
    fn separator_len(&self) -> usize {
        0
    }

    /// What comes after the last row.
    fn tail(&self, _out: &mut Vec<u8>, _rows: u64) {}
}

pub fn encoder(dialect: impl Dialect, columns: &[ColumnSchema], mut out: Destination) -> Result<Box<dyn Encoder>> {
    let mut head = Vec::new();
    dialect.head(&mut head, columns);
    out.put(&head)?;
    let (columns, written) = (columns.to_vec(), Mutex::new(Written { out, rows: 0 }));
    Ok(Box::new(TextEncoder { dialect, columns, written, spare: Mutex::default() }))
}

struct TextEncoder<D> {
    dialect: D,
    columns: Vec<ColumnSchema>,
    written: Mutex<Written>,
    /// The buffers of committed chunks, which spare the next ones growth and page faults.
    spare: Mutex<Vec<Vec<u8>>>,
}

struct Written {
    out: Destination,
    rows: u64,
}

impl<D: Dialect> Sink for TextEncoder<D> {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(TextChunk { encoder: self, text: lock(&self.spare).pop().unwrap_or_default(), rows: 0 })
    }
}

impl<D: Dialect> Encoder for TextEncoder<D> {
    fn finish(self: Box<Self>) -> Result<Destination> {
        let Written { mut out, rows } = into_inner(self.written);
        let mut tail = Vec::new();
        self.dialect.tail(&mut tail, rows);
        out.put(&tail)?;
        Ok(out)
    }
}

struct TextChunk<'a, D> {
    encoder: &'a TextEncoder<D>,
    text: Vec<u8>,
    rows: u64,
}

impl<D: Dialect> Chunk for TextChunk<'_, D> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        write_rows(&self.encoder.dialect, &mut self.text, &Cells::of(&self.encoder.columns, columns), rows);
        self.rows += rows as u64;
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        let mut written = lock(&self.encoder.written);
        let start = if written.rows == 0 { self.encoder.dialect.separator_len() } else { 0 };
        written.out.put(self.text.get(start..).unwrap_or_default())?;
        written.rows += self.rows;
        self.text.clear();
        lock(&self.encoder.spare).push(self.text);
        Ok(())
    }
}

#[inline(never)]
fn write_rows<D: Dialect>(dialect: &D, out: &mut Vec<u8>, columns: &[Cells], rows: usize) {
    let mut scratch = Vec::new();
    for row in 0..rows {
        for (index, column) in columns.iter().enumerate() {
            dialect.begin_value(out, index, column.ty);
            match (column.get(row), column.ty) {
                (None, _) => out.extend_from_slice(D::NULL),
                (Some(value), SqlType::Varchar) => dialect.varchar(out, value.get(), value.text(&mut scratch)),
                (Some(value), SqlType::Blob | SqlType::Interval) => dialect.text(out, value.text(&mut scratch)),
                (Some(value), ty) => dialect.plain(out, &value, ty),
            }
        }
        dialect.end_row(out);
    }
}
