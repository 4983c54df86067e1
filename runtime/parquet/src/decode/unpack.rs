//! Bit-packed numbers of one width, least significant bit first.

use super::{Cursor, low_bits, word_at};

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
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the CPU has AVX2.
    let done = if avx2::suits(width) { unsafe { avx2::unpack(bytes, bit, width, out) } } else { 0 };
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    for (group, out) in out.iter_mut().enumerate().skip(done) {
        for (lane, out) in out.iter_mut().enumerate() {
            *out = unpack_one(bytes, bit + (group * GROUP + lane) * width, width);
        }
    }
}

/// Decodes whole runs from `place` while vector instructions can, and they hold fewer than `most` values in all.
///
/// Returns the place after them. `out` has slack.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn unpack_runs(bytes: &[u8], place: Cursor, width: usize, most: usize, out: &mut [u32]) -> Cursor {
    #[cfg(target_arch = "x86_64")]
    if avx2::suits(width) {
        // SAFETY: the CPU has these features.
        return unsafe { avx2::unpack_runs(bytes, place, width, most, out) };
    }
    place
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::GROUP;
    use crate::decode::hybrid::Run;
    use crate::decode::{Cursor, SLACK, low_bits};

    /// A wider value may not lie within four bytes.
    const WIDEST: usize = 25;
    /// Most runs are short where they are many. This many groups are written whatever the run's length.
    const GROUPS_AT_ONCE: usize = 4;

    #[inline(always)]
    pub fn suits(width: usize) -> bool {
        width <= WIDEST && planrun_batch::has_avx2()
    }

    /// How to take a group of values from the bytes where it starts.
    ///
    /// Each half of a vector is loaded from the byte where its four values start, and a shuffle gives each value the
    /// four bytes that hold it.
    struct Pattern {
        shuffle: __m256i,
        shifts: __m256i,
        upper_byte: usize,
        /// The bits from one value to the next, and so the bytes from one group to the next.
        step: usize,
    }

    impl Pattern {
        /// For values `step` bits apart, the first at bit `phase` of its byte.
        #[target_feature(enable = "avx2")]
        #[inline]
        fn new(phase: usize, step: usize) -> Self {
            let upper = phase + 4 * step;
            let phases = _mm256_set_m128i(_mm_set1_epi32((upper % 8) as i32), _mm_set1_epi32(phase as i32));
            let steps = _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(step as i32));
            let bits = _mm256_add_epi32(phases, steps);
            let first_bytes = _mm256_mullo_epi32(_mm256_srli_epi32::<3>(bits), _mm256_set1_epi32(0x0101_0101));
            let shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x0302_0100));
            Self { shuffle, shifts: _mm256_and_si256(bits, _mm256_set1_epi32(7)), upper_byte: upper / 8, step }
        }

        /// # Safety
        /// A vector's worth of bytes follow `start`.
        #[target_feature(enable = "avx2")]
        #[inline]
        unsafe fn group(&self, start: *const u8, width: usize) -> [u32; GROUP] {
            // SAFETY: `upper_byte` is less than half a vector.
            let packed = unsafe { _mm256_loadu2_m128i(start.add(self.upper_byte).cast(), start.cast()) };
            let values = _mm256_srlv_epi32(_mm256_shuffle_epi8(packed, self.shuffle), self.shifts);
            bytemuck::cast(_mm256_and_si256(values, _mm256_set1_epi32(low_bits(width) as i32)))
        }
    }

    /// Fills the groups of `out` that do not lie near the end of `bytes`, and returns their number.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn unpack(bytes: &[u8], bit: usize, width: usize, out: &mut [[u32; GROUP]]) -> usize {
        let groups = match bytes.len().checked_sub(bit / 8 + size_of::<__m256i>()) {
            Some(spare) if spare >= out.len() * width => out.len(),
            Some(spare) => spare / width,
            None => 0,
        };
        let pattern = Pattern::new(bit % 8, width);
        for (group, out) in out[..groups].iter_mut().enumerate() {
            // SAFETY: `groups` was chosen so that a vector's worth of bytes follow the start of each.
            *out = unsafe { pattern.group(bytes.as_ptr().add(bit / 8 + group * width), width) };
        }
        groups
    }

    /// A repeated value is unpacked as values no bits apart, so that no branch depends on a run's kind.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    #[inline(never)]
    pub fn unpack_runs(bytes: &[u8], mut place: Cursor, width: usize, most: usize, out: &mut [u32]) -> Cursor {
        let patterns = [Pattern::new(0, 0), Pattern::new(0, width)];
        let last_end = bytes.len().saturating_sub(GROUPS_AT_ONCE * width + size_of::<__m256i>());
        let (out, mut done) = (out[..most + SLACK].as_mut_ptr(), 0);
        while let Some(run) = Run::at(bytes, place.offset, width)
            && run.end <= last_end
            && done + run.len < most
        {
            let pattern = &patterns[usize::from(run.is_packed)];
            let (mut from, mut to) = (bytes.as_ptr().wrapping_add(run.start), done);
            done += run.len;
            loop {
                for _ in 0..GROUPS_AT_ONCE {
                    // SAFETY: the groups past the run's end fall within the margins of `last_end` and `out`.
                    unsafe { out.add(to).cast::<[u32; GROUP]>().write(pattern.group(from, width)) };
                    (from, to) = (from.wrapping_add(pattern.step), to + GROUP);
                }
                if to >= done {
                    break;
                }
            }
            place.offset = run.end;
        }
        Cursor { value: place.value + done, ..place }
    }
}
