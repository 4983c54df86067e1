//! Snappy's raw format: the length, then elements that are either a literal or a copy of earlier output.

use planrun_batch::{Buffer, Outcome};

use crate::decode::varint;

/// The content of a stream of `size` bytes, if it is one literal. Short runs of bit-packed values usually are.
pub fn sole_literal(stream: &[u8], size: usize) -> Option<&[u8]> {
    let mut at = 0;
    (varint(stream, &mut at)? == size as u64 && stream.get(at)? & 3 == 0).then_some(())?;
    let (start, len) = literal(stream, at)?;
    stream.get(start..).filter(|rest| rest.len() == size && len == size)
}

/// The content of `stream`, which is at most `size` bytes long.
pub fn decompress(stream: &[u8], size: usize) -> Outcome<Buffer> {
    let mut buffer = Buffer::new(size);
    let written = snap::raw::Decoder::new().decompress(stream, &mut buffer);
    buffer.truncate(written.map_err(|error| format!("a page cannot be decompressed ({error})"))?);
    Ok(buffer)
}

/// Where the bytes of the literal whose tag is at `at` start, and their number.
fn literal(stream: &[u8], at: usize) -> Option<(usize, usize)> {
    let code = usize::from(stream[at] >> 2);
    let Some(extra @ 1..) = code.checked_sub(59) else { return Some((at + 1, code + 1)) };
    let len = stream.get(at + 1..at + 1 + extra)?.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    Some((at + 1 + extra, len + 1))
}
