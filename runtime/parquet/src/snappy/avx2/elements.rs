//! Snappy's elements, one or two at a time.

use std::arch::x86_64::{__m128i, _mm_shuffle_epi8};

use bytemuck::cast;

use crate::snappy::literal;

/// The most bytes that a copy, or a literal whose length is in its tag, stands for.
pub const LONGEST: usize = 64;

const HALF: usize = size_of::<__m128i>();

/// For each offset from 1, the shuffle that repeats so many bytes, and the length of the whole repeats that it makes.
static PATTERNS: [([u8; HALF], usize); HALF] = {
    let mut patterns = [([0; HALF], 0); HALF];
    let mut at = 0;
    while at < HALF * HALF {
        let (offset, lane) = (at / HALF + 1, at % HALF);
        patterns[offset - 1].0[lane] = (lane % offset) as u8;
        patterns[offset - 1].1 = HALF - HALF % offset;
        at += 1;
    }
    patterns
};

/// The bytes of the stream and of the output that are done with.
#[derive(Clone, Copy)]
pub struct Progress {
    pub read: usize,
    pub written: usize,
}

/// Decodes one element. `buffer` has [`LONGEST`] bytes or more after the output, which may be overwritten.
#[target_feature(enable = "avx2")]
#[inline]
pub fn element(stream: &[u8], buffer: &mut [u8], Progress { read, written }: Progress) -> Option<Progress> {
    let byte = |at: usize| stream.get(read + at).map(|&byte| usize::from(byte));
    let tag = byte(0)?;
    let (size, len, offset) = match tag & 3 {
        0 => {
            let (start, len) = literal(stream, read)?;
            match stream[start..].first_chunk::<LONGEST>() {
                Some(bytes) if len <= LONGEST => *buffer[written..].first_chunk_mut()? = *bytes,
                _ => buffer.get_mut(written..written + len)?.copy_from_slice(stream.get(start..start + len)?),
            }
            return Some(Progress { read: start + len, written: written + len });
        }
        1 => (2, (tag >> 2 & 7) + 4, tag >> 5 << 8 | byte(1)?),
        2 => (3, (tag >> 2) + 1, byte(2)? << 8 | byte(1)?),
        _ => return None,
    };
    let source = written.checked_sub(offset)?;
    match len {
        _ if offset < len => repeat(buffer, source, written, len)?,
        ..=HALF => buffer.copy_within(source..source + HALF, written),
        _ => buffer.copy_within(source..source + LONGEST, written),
    }
    Some(Progress { read: read + size, written: written + len })
}

/// Copies `len` bytes from fewer than `len` bytes back, so that they repeat. It may write [`LONGEST`] bytes more.
#[target_feature(enable = "avx2")]
#[inline]
pub fn repeat(buffer: &mut [u8], source: usize, target: usize, len: usize) -> Option<()> {
    let offset = target - source;
    let Some((shuffle, step)) = PATTERNS.get(offset.checked_sub(1)?) else {
        for done in (0..len).step_by(HALF) {
            buffer.copy_within(source + done..source + done + HALF, target + done);
        }
        return Some(());
    };
    let pattern: [u8; HALF] = cast(_mm_shuffle_epi8(cast(*buffer[source..].first_chunk::<HALF>()?), cast(*shuffle)));
    // Four stores cover any length where the offset is a power of two, as it is between equal numbers.
    let mut done = 0;
    while done < len {
        for _ in 0..LONGEST / HALF {
            *buffer[target + done..].first_chunk_mut()? = pattern;
            done += step;
        }
    }
    Some(())
}

/// Decodes any run of pairs of a literal of one length and a copy of the rest of the eight bytes before.
///
/// Ascending 64-bit keys and times compress to little else. The upper bytes stay in a register here, whereas a load
/// of them would wait for the two stores that have only just written them.
#[inline(always)]
pub fn ascending_words(stream: &[u8], output: &mut [u8], at: Progress) -> Progress {
    match stream[at.read] {
        0x00 => pairs::<4>(stream, output, at),
        0x04 => pairs::<5>(stream, output, at),
        0x08 => pairs::<6>(stream, output, at),
        _ => at,
    }
}

/// A pair takes `PAIR` bytes: a tag, the literal, then the copy's tag and offset.
#[inline(never)]
fn pairs<const PAIR: usize>(stream: &[u8], output: &mut [u8], at: Progress) -> Progress {
    let len = PAIR - 3;
    let low = (1 << (8 * len)) - 1;
    let tags = (len as u64 - 1) << 2 | (0x0801 | (4 - len as u64) << 2) << (8 * (1 + len));
    let (done, rest) = output.split_at_mut(at.written);
    let Some(upper) = done.last_chunk().map(|&previous| u64::from_le_bytes(previous) & !low) else { return at };
    let mut count = 0;
    for (target, pair) in rest.as_chunks_mut().0.iter_mut().zip(stream[at.read..].as_chunks::<PAIR>().0) {
        let mut word = [0; 8];
        word[..PAIR].copy_from_slice(pair);
        let pair = u64::from_le_bytes(word);
        if pair & !(low << 8) != tags {
            break;
        }
        *target = (upper | pair >> 8 & low).to_le_bytes();
        count += 1;
    }
    Progress { read: at.read + count * PAIR, written: at.written + count * size_of::<u64>() }
}
