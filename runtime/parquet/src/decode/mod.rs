//! The encodings of a page's levels and values. Each decodes only the values that are picked.

mod hybrid;
mod plain;
mod rare;
mod spread;
mod unpack;
mod validity;

pub use hybrid::Hybrid;
pub use plain::{Form, Plain, big_endian};
use planrun_batch::word_at;
pub use rare::transcode;
pub use spread::{spread, spread_values};
pub use validity::{Validity, bitmap};

pub const TOO_SHORT: &str = "a page has fewer values than its header says";

/// Decoders write whole vectors, so an array of codes or validity bytes has room for this many more than it holds.
pub const SLACK: usize = 64;

/// Some of a page's rows or values.
#[derive(Clone, Copy)]
pub enum Picks<'a> {
    /// Neighbours.
    Run { start: usize, len: usize },
    /// Each position plus `shift`, wrapping. They increase, except where they are codes.
    Listed { positions: &'a [u32], shift: u32 },
}

/// A place in an encoding that can only be read forwards.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// The number of values before `offset`.
    pub value: usize,
    offset: usize,
}

impl Picks<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Run { len, .. } => *len,
            Self::Listed { positions, .. } => positions.len(),
        }
    }
}

/// Reads an unsigned LEB128 number at `at`, and moves past it.
#[inline(always)]
pub fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let (mut value, mut shift) = (0, 0);
    while shift < u64::BITS {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
        shift += 7;
    }
    None
}

/// Writes what `value` makes of each position. Loading several before storing any lets their cache misses overlap.
#[inline(always)]
fn gather<T>(positions: &[u32], out: &mut [T], value: impl Fn(u32) -> T) {
    let ((blocks, rest), (out_blocks, out_rest)) = (positions.as_chunks(), out[..positions.len()].as_chunks_mut());
    for (out, &[a, b, c, d]) in out_blocks.iter_mut().zip(blocks) {
        *out = [value(a), value(b), value(c), value(d)];
    }
    for (out, &position) in out_rest.iter_mut().zip(rest) {
        *out = value(position);
    }
}

/// The `count` lowest bits, fewer than 64.
#[inline(always)]
fn low_bits(count: usize) -> u64 {
    (1 << count) - 1
}
