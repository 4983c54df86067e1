//! Result writers, and files that appear whole or not at all.
//!
//! A [`Writer`] encodes each chunk on the worker that fills it, which leaves little more than copying to the part
//! that must go in order. Its bytes depend on the chunks alone, never on threads or timing.

mod arrow;
mod cells;
mod destination;
mod format;
mod parquet;
mod publish;
mod table;
mod text;
mod xlsx;

use std::sync::{Mutex, MutexGuard, PoisonError};

use planrun_abi::{ColumnSchema, Result};
use planrun_batch::{Chunk, Sink};

pub use destination::Destination;
pub use format::Format;

/// Text as the content of an HTML element.
pub fn escape_html(text: &str) -> String {
    let mut escaped = Vec::new();
    text::Html::new("").element(&mut escaped, "", text, "");
    String::from_utf8_lossy(&escaped).into_owned()
}

/// Writes one result in one format. If it is dropped before [`Writer::finish`], no file appears.
pub struct Writer(Box<dyn Encoder>);

impl Writer {
    /// A writer of rows with these `columns`. `title` heads a page or names a worksheet.
    pub fn new(format: Format, title: &str, columns: &[ColumnSchema], out: Destination) -> Result<Self> {
        Ok(Self(match format {
            Format::Csv => text::encoder(text::Delimited::<b',', false>, columns, out)?,
            Format::Tsv => text::encoder(text::Delimited::<b'\t', false>, columns, out)?,
            Format::ExcelCsv => text::encoder(text::Delimited::<b',', true>, columns, out)?,
            Format::Json => text::encoder(text::Json::array(columns), columns, out)?,
            Format::JsonLines => text::encoder(text::Json::lines(columns), columns, out)?,
            Format::Markdown => text::encoder(text::Markdown, columns, out)?,
            Format::Html => text::encoder(text::Html::new(title), columns, out)?,
            Format::Table => table::encoder(columns, out),
            Format::Arrow => arrow::encoder(columns, out)?,
            Format::Parquet => parquet::encoder(columns, out)?,
            Format::Xlsx => xlsx::encoder(title, columns, out)?,
        }))
    }

    /// Ends the result and commits its destination.
    pub fn finish(self) -> Result<()> {
        self.0.finish()?.commit()
    }
}

impl Sink for Writer {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        self.0.chunk()
    }
}

/// What each format implements.
trait Encoder: Sink + Send {
    /// Writes whatever follows the last row.
    fn finish(self: Box<Self>) -> Result<Destination>;
}

/// A worker that panics ends the run, so what it left half done is never committed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
