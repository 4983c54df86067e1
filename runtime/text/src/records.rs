//! What the three formats have in common: batches of records whose fields are spans of text.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use planrun_abi::{BATCH_ROWS, FieldSpan, Result};
use planrun_batch::Location;

/// A file, ready for one pass, with a way to start another.
pub struct Table {
    pub syntax: Syntax,
    pub pieces: Pieces,
    /// How many of the file's bytes `pieces` has passed.
    pub position: Option<Arc<AtomicU64>>,
    pub reread: Box<dyn Fn() -> Result<Pieces> + Send + Sync>,
}

/// One pass over a file, in order.
pub type Pieces = Box<dyn Iterator<Item = Result<Piece>> + Send>;

/// The work of finding a run of records. It may wait for the piece before it to be called or dropped.
pub type Piece = Box<dyn FnOnce() -> Result<Option<Box<dyn Records>>>>;

/// A run of records, read a batch at a time.
pub trait Records {
    /// Moves to the next batch and returns its rows, or `None` after the last.
    fn next_batch(&mut self) -> Result<Option<usize>>;

    /// How many fields a record has.
    fn fields(&self) -> usize;

    /// Fills `spans` with the place of one field in each of the batch's `rows`, or in all. An empty span is NULL.
    fn spans(&self, field: usize, rows: Option<&[u32]>, spans: &mut [FieldSpan]);

    /// The text that spans lie in, with [`TEXT_PADDING`](planrun_abi::TEXT_PADDING) bytes around every one.
    fn text(&self) -> &[u8];

    /// Whether every field is known to be valid UTF-8.
    fn is_utf8(&self) -> bool;

    /// Whether a quoted field of the batch may hold an escape.
    fn has_escapes(&self) -> bool;

    /// Where a row of the batch came from.
    fn locate(&self, row: usize) -> Location;
}

/// How fields are written. One that starts with the quote also ends with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Every field is text. A quote inside quotes is doubled.
    Csv { delimiter: u8, quote: Option<u8> },
    /// Strings have quotes and escapes. Other values are typed.
    Json,
    /// Text cells have quotes and no escapes. Other cells are typed.
    Sheet,
}

/// A field without its quotes and escapes.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub text: &'a [u8],
    /// Whether the format itself fixes the spelling, as it does for a JSON number.
    pub typed: bool,
}

impl Syntax {
    pub fn quote(self) -> Option<u8> {
        if let Self::Csv { quote, .. } = self { quote } else { Some(b'"') }
    }

    pub fn delimiter(self) -> Option<u8> {
        if let Self::Csv { delimiter, .. } = self { Some(delimiter) } else { None }
    }

    /// The content of a field, which goes to `scratch` if it has escapes. `None` is for an escape that is not valid.
    #[inline]
    pub fn decode<'a>(self, raw: &'a [u8], scratch: &'a mut Vec<u8>) -> Option<Field<'a>> {
        let (quote, inside) = match raw {
            [first, inside @ .., _] if Some(*first) == self.quote() => (*first, inside),
            _ => return Some(Field { text: raw, typed: self.delimiter().is_none() }),
        };
        let text = match self {
            Self::Csv { .. } if memchr::memchr(quote, inside).is_some() => undouble(inside, quote, scratch),
            Self::Json if memchr::memchr(b'\\', inside).is_some() => {
                *scratch = serde_json::from_slice::<String>(raw).ok()?.into_bytes();
                scratch
            }
            _ => inside,
        };
        Some(Field { text, typed: false })
    }
}

/// `text` with one of each pair of quotes.
fn undouble<'a>(text: &[u8], quote: u8, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    scratch.resize(scratch.len().max(text.len() + 8), 0);
    let out = &mut scratch[..];
    let (mut from, mut len) = (0, 0);
    while let Some(word) = text.get(from..).and_then(<[u8]>::first_chunk::<8>) {
        out[len..][..8].copy_from_slice(word);
        let before = u64::from_le_bytes(word.map(|byte| u8::from(byte == quote))).trailing_zeros() as usize / 8;
        let found = usize::from(before < 8);
        len += before + found;
        from += before + 2 * found;
    }
    while let Some(&byte) = text.get(from) {
        out[len] = byte;
        len += 1;
        from += 1 + usize::from(byte == quote);
    }
    &out[..len]
}

/// The bytes of `text` that a span covers.
#[inline(always)]
pub fn spanned(text: &[u8], span: FieldSpan) -> &[u8] {
    &text[span.start as usize..span.end as usize]
}

/// Sets each of `spans` from the matching one of `items`: those at `rows`, or all.
#[inline(always)]
pub fn map_rows<T>(items: &[T], rows: Option<&[u32]>, spans: &mut [FieldSpan], span: impl Fn(&T) -> FieldSpan) {
    match rows {
        None => {
            for (item, out) in items[..spans.len()].iter().zip(spans) {
                *out = span(item);
            }
        }
        Some(rows) => {
            for (&row, out) in rows[..spans.len()].iter().zip(spans) {
                *out = span(&items[row as usize]);
            }
        }
    }
}

/// Moves `batch` on among `total` rows, and returns its new length.
pub fn advance(batch: &mut std::ops::Range<usize>, total: usize) -> Option<usize> {
    *batch = batch.end..total.min(batch.end + BATCH_ROWS);
    Some(batch.end - batch.start).filter(|&rows| rows > 0)
}
