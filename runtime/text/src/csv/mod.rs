//! Delimited text.

mod chunk;
mod head;
mod index;
mod masks;
mod rows;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use planrun_abi::{Result, TableOptions};
use planrun_batch::{Described, Input, Scan, Source};

use crate::describe::{describe, without_unnamed_blanks};
use crate::records::{Syntax, Table};
use crate::source::source;
use crate::text::{CHUNK, Chunk, Chunks, Text, pieces};
use head::Head;

/// Opens a CSV file for a scan.
pub fn open_csv(input: Input, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    open_in_chunks(input, scan, CHUNK)
}

/// The columns of a CSV file, judged from all its rows.
pub fn describe_csv(input: Input, options: &TableOptions) -> Result<Described> {
    let text = Text::new(input, options)?;
    let (layout, names, start) = Head::read(&text, options, CHUNK, |head| head.guess())?;
    let file = Arc::new(CsvFile { text, layout, lookups: layout.fields.into() });
    let (evidence, rows) = describe(file.table(start, CHUNK), options)?;
    Ok(without_unnamed_blanks(&names, evidence, rows))
}

/// How a file separates and quotes its fields.
#[derive(Clone, Copy, Debug)]
struct Dialect {
    delimiter: u8,
    quote: Option<u8>,
    /// Whether a space follows each delimiter, as in `id, name`.
    padded: bool,
}

/// What the top of a file says about the rest.
#[derive(Clone, Copy, Debug)]
struct Layout {
    dialect: Dialect,
    /// The offset of the first line after the header.
    data: usize,
    /// The fields in every row.
    fields: usize,
    /// Whether every row ends with a delimiter, and so with an empty field that is no column.
    closed: bool,
}

struct CsvFile {
    text: Text,
    layout: Layout,
    /// How many fields a row of the latest chunk was asked for. It only picks the faster of two ways to find them.
    lookups: AtomicUsize,
}

fn open_in_chunks(input: Input, scan: &Arc<Scan>, size: usize) -> Result<Box<dyn Source>> {
    let text = Text::new(input, &scan.table.options)?;
    let (layout, fields, start) = Head::read(&text, &scan.table.options, size, |head| head.find(&scan.table))?;
    let file = Arc::new(CsvFile { text, layout, lookups: scan.columns.len().into() });
    Ok(source(file.table(start, size), scan, scan.columns.iter().map(|column| fields[column.declared])))
}

impl CsvFile {
    fn table(self: Arc<Self>, (head, chunks): (Chunk, Chunks), size: usize) -> Table {
        // A wide file gets larger chunks, so that a batch still has rows enough to pay for each column's set-up.
        let size = size * (self.lookups.load(Ordering::Relaxed) / 64).clamp(1, 16);
        let Dialect { delimiter, quote, .. } = self.layout.dialect;
        let head_len = head.text().len();
        let file = Arc::clone(&self);
        let start = move |mut head: Chunk, chunks| {
            head.pass_over(file.layout.data);
            pieces(Arc::clone(&file), head, chunks, size, chunk::split)
        };
        let position = Some(Arc::clone(&chunks.position));
        let pieces = start(head, chunks);
        let reread = move || {
            let mut chunks = self.text.chunks()?;
            let head = chunks.next(head_len.next_multiple_of(crate::text::BLOCK).max(size))?.load()?;
            if head.text().len() < self.layout.data {
                return Err(self.text.fault(0, "the file changed while it was being read"));
            }
            Ok(start(head, chunks))
        };
        Table { syntax: Syntax::Csv { delimiter, quote }, pieces, position, reread: Box::new(reread) }
    }
}
