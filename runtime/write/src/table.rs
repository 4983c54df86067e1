//! Aligned columns for a terminal.
//!
//! The first rows are held back to settle the widths. A wider value after them widens its column from there on.

use std::sync::Mutex;

use planrun_abi::{ColumnSchema, Result};
use planrun_batch::{Chunk, Sink, Values};
use unicode_width::UnicodeWidthStr;

use crate::cells::{Cells, write_visible};
use crate::{Destination, Encoder, into_inner, lock};

const HELD_ROWS: usize = 10_000;
/// A longer value is shown whole, but the other rows are not padded to match it.
const WIDEST_COLUMN: usize = 80;
const GAP: usize = 2;

pub fn encoder(columns: &[ColumnSchema], out: Destination) -> Box<dyn Encoder> {
    let mut header = Texts::default();
    columns.iter().for_each(|column| header.push(&column.name));
    let layout = columns.iter().map(|column| Layout { width: 1, is_number: column.ty.is_numeric() }).collect();
    let mut page = Page { out, layout, header: None, held: Vec::new(), held_rows: 0 };
    page.fit(&header);
    page.header = Some(header);
    Box::new(TableEncoder { columns: columns.to_vec(), page: Mutex::new(page) })
}

struct TableEncoder {
    columns: Vec<ColumnSchema>,
    page: Mutex<Page>,
}

impl Sink for TableEncoder {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(TableChunk { encoder: self, texts: Texts::default(), rows: 0 })
    }
}

impl Encoder for TableEncoder {
    fn finish(self: Box<Self>) -> Result<Destination> {
        let mut page = into_inner(self.page);
        page.release()?;
        Ok(page.out)
    }
}

struct TableChunk<'a> {
    encoder: &'a TableEncoder,
    texts: Texts,
    rows: usize,
}

impl Chunk for TableChunk<'_> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        let (columns, mut scratch) = (Cells::of(&self.encoder.columns, columns), Vec::new());
        for row in 0..rows {
            for column in &columns {
                self.texts.push(column.get(row).as_ref().map_or("NULL", |value| value.text(&mut scratch)));
            }
        }
        self.rows += rows;
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let mut page = lock(&self.encoder.page);
        page.fit(&self.texts);
        page.held.push(self.texts);
        page.held_rows += self.rows;
        if page.held_rows > HELD_ROWS { page.release() } else { Ok(()) }
    }
}

/// The cells of some rows, in order.
#[derive(Default)]
struct Texts {
    bytes: Vec<u8>,
    /// Each cell's length in bytes, and its width on a terminal.
    sizes: Vec<(usize, usize)>,
}

impl Texts {
    fn push(&mut self, text: &str) {
        let start = self.bytes.len();
        write_visible(&mut self.bytes, text);
        let shown = &self.bytes[start..];
        let width = if shown.is_ascii() { shown.len() } else { String::from_utf8_lossy(shown).width() };
        self.sizes.push((shown.len(), width));
    }
}

struct Layout {
    width: usize,
    is_number: bool,
}

struct Page {
    out: Destination,
    layout: Vec<Layout>,
    /// Until it is written.
    header: Option<Texts>,
    held: Vec<Texts>,
    /// All that were ever held.
    held_rows: usize,
}

impl Page {
    fn fit(&mut self, texts: &Texts) {
        for row in texts.sizes.chunks(self.layout.len().max(1)) {
            for (column, &(_, width)) in self.layout.iter_mut().zip(row) {
                column.width = column.width.max(width.min(WIDEST_COLUMN));
            }
        }
    }

    fn release(&mut self) -> Result<()> {
        if let Some(header) = self.header.take() {
            let mut rule = Texts::default();
            self.layout.iter().for_each(|column| rule.push(&"─".repeat(column.width)));
            self.held.splice(..0, [header, rule]);
        }
        std::mem::take(&mut self.held).iter().try_for_each(|texts| self.write(texts))
    }

    fn write(&mut self, texts: &Texts) -> Result<()> {
        let (mut rest, mut line) = (&texts.bytes[..], Vec::new());
        for row in texts.sizes.chunks(self.layout.len().max(1)) {
            // Spaces are written only before text, so that no line ends in them.
            let mut spaces = 0;
            for (column, &(len, width)) in self.layout.iter().zip(row) {
                let padding = column.width.saturating_sub(width);
                let before = if column.is_number { padding } else { 0 };
                spaces += before;
                if len > 0 {
                    line.resize(line.len() + std::mem::take(&mut spaces), b' ');
                    line.extend_from_slice(rest.split_off(..len).expect("the sizes add up to the bytes"));
                }
                spaces += padding - before + GAP;
            }
            line.push(b'\n');
            self.out.put(&line)?;
            line.clear();
        }
        Ok(())
    }
}
