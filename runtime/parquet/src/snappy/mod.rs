//! Snappy's raw format: the length, then elements that are either a literal or a copy of earlier output.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(test)]
mod tests;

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
    // A stream that saves next to nothing is mostly long literals, which `snap` copies as fast as anything can.
    if stream.len() < size - size / 8
        && let Some(buffer) = decode_fast(stream, size)
    {
        return Ok(buffer);
    }
    let mut buffer = Buffer::new(size);
    let written = snap::raw::Decoder::new().decompress(stream, &mut buffer);
    buffer.truncate(written.map_err(|error| format!("a page cannot be decompressed ({error})"))?);
    Ok(buffer)
}

/// `None` leaves the stream to `snap`, which also words what is wrong with a damaged one.
#[cfg(target_arch = "x86_64")]
fn decode_fast(stream: &[u8], size: usize) -> Option<Buffer> {
    let mut start = 0;
    let room = i32::try_from(size + avx2::SPARE).ok()?;
    (planrun_batch::has_avx2() && varint(stream, &mut start)? == size as u64).then_some(())?;
    let mut buffer = Buffer::new(room as usize);
    // SAFETY: the CPU has these features.
    unsafe { avx2::decode(stream, start, &mut buffer) }?;
    buffer.truncate(size);
    Some(buffer)
}

#[cfg(not(target_arch = "x86_64"))]
fn decode_fast(_stream: &[u8], _size: usize) -> Option<Buffer> {
    None
}

/// Where the bytes of the literal whose tag is at `at` start, and their number.
fn literal(stream: &[u8], at: usize) -> Option<(usize, usize)> {
    let code = usize::from(stream[at] >> 2);
    let Some(extra @ 1..) = code.checked_sub(59) else { return Some((at + 1, code + 1)) };
    let len = stream.get(at + 1..at + 1 + extra)?.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    Some((at + 1 + extra, len + 1))
}
