//! Streams of 64-bit integers, in which nearly every word is a pair: a literal of its low bytes, and a copy of the rest.
//!
//! Vector instructions take every byte of a stretch as the start of a pair, and note its size and offset. A loop that
//! follows the sizes then builds each word in a register and stores it once.

use std::arch::x86_64::*;

use super::elements::{Progress, element};
use super::vector::{LANES, STEP, load, store};

/// The bytes of the stream that one table covers.
const STRETCH: usize = 2048;
/// The bytes past a stretch that its tables cover or are made from.
const REACH: usize = 2 * STEP;
const WORD: usize = size_of::<u64>();

/// By a literal's tag, the bits of a word that the literal does not give.
const COPIED: [u64; 13] = [!0xff, 0, 0, 0, !0xffff, 0, 0, 0, !0xff_ffff, 0, 0, 0, !0xffff_ffff];

pub struct Words {
    /// For each byte the size of the pair that starts there, or 0.
    sizes: [u8; STRETCH + STEP],
    /// For each byte the size of the two pairs that start there, or 0.
    double_sizes: [u8; STRETCH],
    /// For each byte the offset of the copy that starts there.
    offsets: [u16; STRETCH + STEP],
}

impl Words {
    pub fn new() -> Self {
        Self { sizes: [0; STRETCH + STEP], double_sizes: [0; STRETCH], offsets: [0; STRETCH + STEP] }
    }

    /// Decodes a stretch, and tells whether most of it was pairs. The output is the first `size` bytes of `buffer`.
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn run(&mut self, stream: &[u8], buffer: &mut [u8], size: usize, mut at: Progress) -> Option<(Progress, bool)> {
        let (first, rest) = (at.read, &stream[at.read..]);
        let len = rest.len().saturating_sub(REACH).min(STRETCH) / STEP * STEP;
        if len == 0 {
            return Some((at, false));
        }
        self.tabulate(rest, len);
        let mut others = 0;
        while at.read - first < len {
            // A pair of four bytes gives the most output for its size.
            let end = len.min(at.read - first + (size - at.written).saturating_sub(2 * WORD) / 2);
            // SAFETY: the tables cover `len` bytes of `rest`, and `end` leaves room for what comes of them.
            let (read, written) = unsafe { self.follow(rest, at.read - first, end, buffer, at.written) };
            at = Progress { read: first + read, written };
            if read < len {
                at = element(stream, buffer, at).filter(|at| at.written <= size)?;
                others += 1;
            }
        }
        Some((at, others * 64 < len))
    }

    #[target_feature(enable = "avx2")]
    fn tabulate(&mut self, stream: &[u8], len: usize) {
        let splat = _mm256_set1_epi8;
        let by_tag =
            |table: [u8; 16], tags| _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytemuck::cast(table)), tags);
        for start in (0..len.min(STRETCH) + STEP).step_by(STEP) {
            let bytes = &stream[start..start + STEP + 5];
            let (tags, second, third) = (load(bytes), load(&bytes[1..]), load(&bytes[2..]));
            // A blend goes by the top bit of each byte, to which these shifts bring bits 2 and 3 of a literal's tag.
            let (odd, long) = (_mm256_slli_epi16::<5>(tags), _mm256_slli_epi16::<4>(tags));
            let after_short = _mm256_blendv_epi8(third, load(&bytes[3..]), odd);
            let copies =
                _mm256_blendv_epi8(after_short, _mm256_blendv_epi8(load(&bytes[4..]), load(&bytes[5..]), odd), long);
            // Where a copy's length makes up the word, its tag and the literal's have one sum for each kind of copy.
            let sums = _mm256_add_epi8(copies, tags);
            let is_small = _mm256_cmpeq_epi8(_mm256_and_si256(sums, splat(0x1f)), splat(0x0d));
            let is_pair = _mm256_or_si256(is_small, _mm256_cmpeq_epi8(sums, splat(0x1a)));
            let is_literal = _mm256_cmpeq_epi8(_mm256_and_si256(tags, splat(!0x0c)), splat(0));
            let sizes = _mm256_add_epi8(by_tag([5, 0, 0, 0, 6, 0, 0, 0, 7, 0, 0, 0, 8, 0, 0, 0], tags), is_small);
            store(&mut self.sizes[start..], _mm256_and_si256(sizes, _mm256_and_si256(is_pair, is_literal)));

            let small_high = _mm256_and_si256(_mm256_srli_epi16::<5>(tags), splat(7));
            let high = _mm256_blendv_epi8(third, small_high, _mm256_slli_epi16::<7>(tags));
            let quarters: [[__m128i; 2]; 2] =
                bytemuck::cast([_mm256_unpacklo_epi8(second, high), _mm256_unpackhi_epi8(second, high)]);
            let offsets = [quarters[0][0], quarters[1][0], quarters[0][1], quarters[1][1]];
            self.offsets[start..start + STEP].copy_from_slice(bytemuck::cast_slice(&offsets));
        }
        let lanes = _mm256_and_si256(LANES, splat(15));
        for start in (0..len.min(STRETCH)).step_by(STEP) {
            let sizes = load(&self.sizes[start..]);
            let places = _mm256_add_epi8(lanes, sizes);
            let near = _mm256_shuffle_epi8(sizes, _mm256_add_epi8(places, splat(0x70)));
            let far = _mm256_shuffle_epi8(load(&self.sizes[start + 16..]), _mm256_sub_epi8(places, splat(16)));
            let next = _mm256_or_si256(near, far);
            store(&mut self.double_sizes[start..], _mm256_sign_epi8(_mm256_add_epi8(sizes, next), next));
        }
    }

    /// Decodes pairs, two at a time, from byte `read` of the stretch until one starts at `end` or is not regular.
    ///
    /// # Safety
    /// The tables were made from `stream` and cover `end`. `buffer` has room for twice the bytes to `end`, and two words.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    unsafe fn follow(
        &self,
        stream: &[u8],
        mut read: usize,
        end: usize,
        buffer: &mut [u8],
        mut written: usize,
    ) -> (usize, usize) {
        let (stream, output) = (stream.as_ptr(), buffer.as_mut_ptr());
        // SAFETY: a pair's tag is one of those that index `COPIED`, and the offset is checked. The caller vouches for the rest.
        unsafe {
            let pair = |read: usize, written: usize| {
                let tag = usize::from(*stream.add(read));
                let offset = usize::from(*self.offsets.get_unchecked(read + 2 + tag / 4));
                if offset < WORD || offset > written {
                    return false;
                }
                let (low, earlier) = (
                    stream.add(read + 1).cast::<u64>().read_unaligned(),
                    output.add(written - offset).cast::<u64>().read_unaligned(),
                );
                output.add(written).cast::<u64>().write_unaligned(low ^ (low ^ earlier) & COPIED.get_unchecked(tag));
                true
            };
            while read < end {
                let both = usize::from(*self.double_sizes.get_unchecked(read));
                if both == 0
                    || !pair(read, written)
                    || !pair(read + usize::from(*self.sizes.get_unchecked(read)), written + WORD)
                {
                    break;
                }
                (read, written) = (read + both, written + 2 * WORD);
            }
        }
        (read, written)
    }
}
