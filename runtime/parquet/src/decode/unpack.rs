//! Bit-packed numbers of one width, least significant bit first.

use super::{low_bits, word_at};

/// Values are unpacked this many at a time. They take a whole number of bytes.
pub const GROUP: usize = 8;

/// The value of `width` bits that starts at bit `bit`.
#[inline(always)]
pub fn unpack_one(bytes: &[u8], bit: usize, width: usize) -> u32 {
    (word_at(bytes, bit / 8) >> (bit % 8) & low_bits(width)) as u32
}

/// Fills `out` with the values from bit `bit` on. Bits past the end of `bytes` are zeros.
#[inline(always)]
pub fn unpack(bytes: &[u8], bit: usize, width: usize, out: &mut [[u32; GROUP]]) {
    let done = unpack_vectors(bytes, bit, width, out);
    for (group, out) in out.iter_mut().enumerate().skip(done) {
        for (lane, out) in out.iter_mut().enumerate() {
            *out = unpack_one(bytes, bit + (group * GROUP + lane) * width, width);
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn unpack_vectors(_bytes: &[u8], _bit: usize, _width: usize, _out: &mut [[u32; GROUP]]) -> usize {
    0
}

/// Fills as many groups of `out` as vector instructions can, and returns their number.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn unpack_vectors(bytes: &[u8], bit: usize, width: usize, out: &mut [[u32; GROUP]]) -> usize {
    /// A wider value may not lie within four bytes.
    const WIDEST: usize = 25;
    if width > WIDEST || !planrun_batch::has_avx2() {
        return 0;
    }
    // SAFETY: the CPU has AVX2.
    unsafe { unpack_avx2(bytes.get(bit / 8..).unwrap_or_default(), bit % 8, width, out) }
}

/// Each half of a vector is loaded from the byte where its four values start, and a shuffle gives each value the four
/// bytes that hold it.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn unpack_avx2(bytes: &[u8], phase: usize, width: usize, out: &mut [[u32; GROUP]]) -> usize {
    use std::arch::x86_64::*;

    let upper_byte = (phase + 4 * width) / 8;
    let reach = upper_byte + size_of::<__m128i>();
    let groups = match bytes.len().checked_sub(reach) {
        Some(spare) if spare >= out.len() * width => out.len(),
        Some(spare) => spare / width,
        None => 0,
    };
    let phases = _mm256_set_m128i(_mm_set1_epi32(((phase + 4 * width) % 8) as i32), _mm_set1_epi32(phase as i32));
    let steps = _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(width as i32));
    let bits = _mm256_add_epi32(phases, steps);
    let first_bytes = _mm256_mullo_epi32(_mm256_srli_epi32::<3>(bits), _mm256_set1_epi32(0x0101_0101));
    let shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x0302_0100));
    let shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    let mask = _mm256_set1_epi32(low_bits(width) as i32);
    for (group, out) in out[..groups].iter_mut().enumerate() {
        let start = bytes.as_ptr().wrapping_add(group * width);
        // SAFETY: `groups` was chosen so that `reach` bytes lie after the start of each.
        let packed = unsafe { _mm256_loadu2_m128i(start.add(upper_byte).cast(), start.cast()) };
        *out = bytemuck::cast(_mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(packed, shuffle), shifts), mask));
    }
    groups
}
