//! The records that end in one chunk.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use planrun_abi::{Error, FieldSpan, Result};
use planrun_batch::{Buffer, Location};

use super::CsvFile;
use super::index::Index;
use super::masks::{Findings, Masks, State, guess_state, scan};
use super::rows::Ragged;
use crate::records::{Records, advance, spanned};
use crate::text::{BLOCK, Chunk, Relay, Rest, is_line_break, shown};

const QUOTE_REMEDY: &str =
    "write a quote inside quotes twice, or set the table option quote = '' if the file does not quote its fields";

/// Indexes a chunk from a guess at its first state, and again if the chunk before proves the guess wrong.
pub(super) fn split(
    file: Arc<CsvFile>,
    mut chunk: Chunk,
    relay: &mut Relay<State>,
) -> Result<Option<Box<dyn Records>>> {
    let dialect = file.layout.dialect;
    let (front, back) = (chunk.front / BLOCK, blocks_end(&chunk));
    let mut buffer = masks_for(&chunk);
    let masks = bytemuck::cast_slice_mut(&mut buffer);
    let guess = if relay.is_first() { State::LineStart } else { guess_state(chunk.text(), dialect) };
    // A wrong guess is mostly forgotten within a block, so the two are compared after the first.
    let second = front + 1..back;
    let guess = scan(chunk.bytes(), masks, front..front + 1, dialect, guess, &mut Findings::default());
    let mut found = Findings::default();
    let mut state = scan(chunk.bytes(), masks, second.clone(), dialect, guess, &mut found);

    let Rest { bytes: before, state: start_state } = relay.receive()?;
    let mut first = Findings::default();
    let actual = scan(chunk.bytes(), masks, front..front + 1, dialect, start_state, &mut first);
    if actual != guess {
        found = Findings::default();
        state = scan(chunk.bytes(), masks, second, dialect, actual, &mut found);
    }
    if let Some(position) = first.fault.or(found.fault) {
        let line = chunk.bytes()[chunk.start..position].rsplit(|&byte| is_line_break(byte)).next().unwrap_or_default();
        let near = shown(&chunk.bytes()[position - line.len().min(20)..=position]);
        return Err(file
            .text
            .fault(chunk.offset(position), format_args!("text follows a closing quote, at {near}\n{QUOTE_REMEDY}")));
    }
    let cut = last_end(masks, front..back);
    if chunk.last && state == State::Quoted {
        let rest = cut.map_or_else(|| [&before, chunk.text()].concat(), |cut| chunk.bytes()[cut..chunk.end].to_vec());
        let record = rest.iter().skip_while(|&&byte| is_line_break(byte)).count();
        let start = chunk.offset(chunk.end) - record as u64;
        return Err(file.text.fault(start, format_args!("a quote in this record is never closed\n{QUOTE_REMEDY}")));
    }
    let Some(cut) = cut else {
        return relay.send_whole(before, &chunk, state, &file.text).map(|()| None);
    };
    if !chunk.last {
        relay.send(chunk.bytes()[cut..chunk.end].to_vec(), state);
    }

    found.non_ascii |= first.non_ascii;
    found.escapes |= first.escapes;
    found.trailing_spaces |= first.trailing_spaces;
    let unscanned_end = if relay.is_first() || chunk.prepend(&before) {
        front
    } else {
        chunk.merge(&before);
        buffer = masks_for(&chunk);
        blocks_end(&chunk)
    };
    drop(before);
    let blocks = chunk.start.min(chunk.front) / BLOCK..blocks_end(&chunk);
    scan(
        chunk.bytes(),
        bytemuck::cast_slice_mut(&mut buffer),
        blocks.start..unscanned_end,
        dialect,
        State::LineStart,
        &mut found,
    );
    let index =
        Index::new(chunk.bytes(), buffer, blocks, chunk.start, &file.layout, file.lookups.load(Ordering::Relaxed));
    let index = index.map_err(|ragged| ragged_error(&file, &chunk, &ragged))?;
    Ok(Some(Box::new(CsvRecords {
        file,
        chunk,
        index,
        found,
        batch: 0..0,
        lookups: Cell::new(0),
        is_utf8: OnceCell::new(),
    })))
}

/// The block after the text, which in the last chunk includes a line feed of the margin.
fn blocks_end(chunk: &Chunk) -> usize {
    (chunk.end + usize::from(chunk.last)).div_ceil(BLOCK)
}

fn masks_for(chunk: &Chunk) -> Buffer {
    Buffer::new((blocks_end(chunk) + 1) * size_of::<Masks>())
}

fn last_end(masks: &[Masks], blocks: Range<usize>) -> Option<usize> {
    let block = blocks.rev().find(|&block| masks[block].ends != 0)?;
    Some(block * BLOCK + masks[block].ends.ilog2() as usize)
}

fn ragged_error(file: &CsvFile, chunk: &Chunk, ragged: &Ragged) -> Error {
    let (found, expected) = (ragged.fields, file.layout.fields);
    let line = chunk.bytes()[ragged.start..].split(|&byte| is_line_break(byte)).next().unwrap_or_default();
    let delimiter = char::from(file.layout.dialect.delimiter);
    let remedy = match found < expected {
        true => {
            "add the missing fields, remove the line, or put quotes around a field that holds a line break".to_owned()
        }
        false => {
            format!("put quotes around a field that holds {delimiter:?}, or set the table option delimiter or quote")
        }
    };
    let problem = match found {
        1 => format!("the row has 1 field, not {expected}"),
        _ if found == expected => format!("the row does not end with {delimiter:?} as the first does"),
        _ => format!("the row has {found} fields, not {expected}"),
    };
    file.text.fault(chunk.offset(ragged.start), format_args!("{problem}: {}\n{remedy}", shown(line)))
}

struct CsvRecords {
    file: Arc<CsvFile>,
    chunk: Chunk,
    index: Index,
    found: Findings,
    batch: Range<usize>,
    lookups: Cell<usize>,
    is_utf8: OnceCell<bool>,
}

impl CsvRecords {
    /// Takes away the space after a delimiter where the file has that habit, and spaces around quotes.
    fn trim(&self, field: usize, spans: &mut [FieldSpan]) {
        let dialect = self.file.layout.dialect;
        let padded = dialect.padded && field > 0;
        for span in spans {
            let raw = spanned(self.text(), *span);
            let leading = if padded { raw.iter().take_while(|&&byte| byte == b' ').count() } else { 0 };
            if raw.get(leading).is_some_and(|&byte| Some(byte) == dialect.quote) {
                span.end -= (raw.len() - raw.trim_ascii_end().len()) as u32;
                span.start += leading as u32;
            } else {
                span.start += leading.min(1) as u32;
            }
        }
    }
}

impl Drop for CsvRecords {
    fn drop(&mut self) {
        self.file.lookups.store(self.lookups.get() / self.index.rows().len().max(1), Ordering::Relaxed);
    }
}

impl Records for CsvRecords {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        Ok(advance(&mut self.batch, self.index.rows().len()))
    }

    fn fields(&self) -> usize {
        self.file.layout.fields
    }

    fn spans(&self, field: usize, rows: Option<&[u32]>, spans: &mut [FieldSpan]) {
        self.lookups.set(self.lookups.get() + if field > 0 { spans.len() } else { 0 });
        self.index.spans(self.text(), self.batch.clone(), field, rows, spans);
        if self.file.layout.dialect.padded || self.found.trailing_spaces {
            self.trim(field, spans);
        }
    }

    fn text(&self) -> &[u8] {
        self.chunk.bytes()
    }

    fn is_utf8(&self) -> bool {
        // A character that the end of the chunk cuts is in no record of this one.
        let check = || simdutf8::compat::from_utf8(self.chunk.text()).err();
        !self.found.non_ascii
            || *self.is_utf8.get_or_init(|| check().is_none_or(|error| error.error_len().is_none() && !self.chunk.last))
    }

    fn has_escapes(&self) -> bool {
        self.found.escapes
    }

    fn locate(&self, row: usize) -> Location {
        self.file.text.locate(self.chunk.offset(self.index.rows()[self.batch.start + row].begin(self.text()) as usize))
    }
}
