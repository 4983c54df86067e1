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
                if unescape_simply(inside, scratch).is_none() {
                    *scratch = serde_json::from_slice::<String>(raw).ok()?.into_bytes();
                }
                scratch
            }
            _ => inside,
        };
        Some(Field { text, typed: false })
    }
}

/// `text` with one of each pair of quotes.
fn undouble<'a>(text: &[u8], quote: u8, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    unescape(text, quote, scratch, |_| Some(quote));
    scratch
}

/// Decodes the content of a JSON string, unless it has an escape of more than two bytes, or one that is not valid.
fn unescape_simply(text: &[u8], scratch: &mut Vec<u8>) -> Option<()> {
    unescape(text, b'\\', scratch, |escaped| match escaped {
        b'"' | b'\\' | b'/' => Some(escaped),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        _ => None,
    })
}

/// Makes `out` a copy of `text` in which each `escape` and the byte after it are what that byte `means`.
#[inline(always)]
fn unescape(text: &[u8], escape: u8, out: &mut Vec<u8>, means: impl Fn(u8) -> Option<u8>) -> Option<()> {
    // Whole blocks are read from a padded copy and written before it, so that no step depends on a length.
    let room = text.len() + BLOCK;
    out.resize(room, 0);
    out.extend_from_slice(text);
    out.extend_from_slice(&[0; BLOCK]);
    let (decoded, padded) = out.split_at_mut(room);
    let (mut from, mut len) = (0, 0);
    while let Some(block) = padded[from..].first_chunk::<BLOCK>().filter(|_| from < text.len()) {
        decoded[len..][..BLOCK].copy_from_slice(block);
        let left = BLOCK.min(text.len() - from);
        let before = first_of(block, escape).min(left);
        (from, len) = (from + before, len + before);
        if before < left {
            decoded[len] = means(padded[from + 1])?;
            (from, len) = (from + 2, len + 1);
        }
    }
    out.truncate(len);
    Some(())
}

/// The bytes that are searched for an escape at once.
const BLOCK: usize = 32;

/// The position of `byte` in a block, or the block's length.
#[inline(always)]
fn first_of(block: &[u8; BLOCK], byte: u8) -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE2, and each load is of one half of the block.
    unsafe {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
        let half = |at: usize| _mm_loadu_si128(block[at..].as_ptr().cast());
        let [low, high] =
            [0, 16].map(|at| _mm_movemask_epi8(_mm_cmpeq_epi8(half(at), _mm_set1_epi8(byte as i8))) as u32);
        (low | high << 16).trailing_zeros() as usize
    }
    #[cfg(not(target_arch = "x86_64"))]
    memchr::memchr(byte, block).unwrap_or(BLOCK)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_decoded_as_the_library_does_wherever_they_fall_in_a_block() {
        let mut scratch = Vec::new();
        for (before, after) in (0..70).flat_map(|before| [0, 1, 31, 40].map(|after| (before, after))) {
            let text = format!("{}\"\n\\{}\t\"", "é".repeat(before / 2) + &"a".repeat(before % 2), "b".repeat(after));
            assert_eq!(undouble(text.replace('"', "\"\"").as_bytes(), b'"', &mut scratch), text.as_bytes());
            for text in [text.clone(), text + "\u{1}"] {
                let quoted = serde_json::to_vec(&text).unwrap();
                assert_eq!(Syntax::Json.decode(&quoted, &mut scratch).unwrap().text, text.as_bytes());
            }
        }
    }
}
