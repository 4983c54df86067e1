//! Snappy in rounds of three passes, so that no loop waits for one element to find the next.
//!
//! A round scans up to [`ROUND`] bytes of the stream for tags, then works out where each element comes from and goes to,
//! both with vector instructions, and only then moves bytes. The scanned bytes are kept at the end of the output buffer,
//! so that a literal is a move within one buffer, just as a copy is.

use std::arch::x86_64::*;

use super::elements::{LONGEST, Progress, repeat};
use super::vector::{LANES, STEP, load, store};

/// The most bytes of the stream whose tags one round takes. Its output is then counted in 16 bits.
const ROUND: usize = 1024;
/// The bytes that every move of a round takes, whatever its element's length. The narrow move is the cheaper one.
const NARROW: usize = 8;
const WIDE: usize = 16;
/// The room that the buffer needs after the output: for a move that overshoots, and for a round of the stream.
pub const SPARE: usize = LONGEST + ROUND + 2 * LONGEST;
/// An element takes two bytes or more, and the arrays are written in whole vectors.
const ROOM: usize = ROUND / 2 + 32;
/// Added to a place in a window, so that a shuffle takes those past the window's end as "none".
const BIAS: i8 = 0x70;
/// A biased place beyond any that a short element leads to.
const STOPPED: u8 = 0xc0;
/// In `Round::sources`, marks an element that is longer than one move or overlaps its own output.
const IRREGULAR: u32 = 1 << 31;
pub struct Round {
    count: usize,
    /// [`NARROW`] or [`WIDE`], as would have suited the round before.
    move_len: usize,
    tags: [u8; ROOM],
    /// For a copy the two bytes after its tag, and for a literal the place of its tag in the round.
    operands: [u16; ROOM],
    /// Where each element's output starts, from the start of the round's, and then where it ends.
    targets: [u16; ROOM],
    /// Where each element's bytes start in the buffer.
    sources: [u32; ROOM],
}

impl Round {
    pub fn new() -> Self {
        Self { count: 0, move_len: WIDE, tags: [0; ROOM], operands: [0; ROOM], targets: [0; ROOM], sources: [0; ROOM] }
    }

    /// Whether enough of the stream is left, and it starts with neither a long literal nor the end of an ascending word.
    pub fn suits(rest: &[u8]) -> bool {
        rest.len() >= STEP + LONGEST
            && !(rest[0] & 3 == 0 && rest[0] >> 2 >= 60)
            && !(rest[0] & 0xe3 == 1 && rest[1] == 8)
    }

    /// Decodes elements up to a long literal or the round's end. `None` leaves the stream to another decoder.
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn run(&mut self, stream: &[u8], buffer: &mut [u8], at: Progress) -> Option<Progress> {
        let size = buffer.len() - SPARE;
        let read = self.scan(&stream[at.read..], &mut buffer[size + LONGEST..])?;
        let wide = self.place(at.written, size + LONGEST)?;
        let written = at.written + usize::from(self.targets[self.count]);
        if written > size {
            return None;
        }
        self.sources[self.count] = IRREGULAR;
        // SAFETY: the output ends within `size`, and `place` saw that no copy starts before the buffer.
        unsafe {
            match self.move_len {
                NARROW => self.move_bytes::<NARROW>(buffer, at.written)?,
                _ => self.move_bytes::<WIDE>(buffer, at.written)?,
            }
        }
        self.move_len = if wide * 32 < self.count { NARROW } else { WIDE };
        Some(Progress { read: at.read + read, written })
    }

    /// Whether the last round had enough elements, and short enough ones, to be worth its passes.
    pub fn paid(&self, before: Progress, after: Progress) -> bool {
        self.count >= 16
            && after.read - before.read <= 10 * self.count
            && after.written - before.written <= 24 * self.count
    }

    /// Whether the last round looked like pairs of elements that make a 64-bit word each.
    pub fn met_words(&self, before: Progress, after: Progress) -> bool {
        self.move_len == NARROW && (after.written - before.written).abs_diff(4 * self.count) < self.count / 4
    }

    /// Lists the elements, copies their bytes to `kept`, and returns the number of those.
    ///
    /// Each byte is taken as a tag, to find where the next tag would be. Following these links 2, 4 and 8 at a time then
    /// gives all the true tags of a window from its first, and the first of the next window.
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn scan(&mut self, stream: &[u8], kept: &mut [u8]) -> Option<usize> {
        let splat = _mm256_set1_epi8;
        let both = |half: [u8; 16]| _mm256_broadcastsi128_si256(bytemuck::cast(half));
        let follow = |links, places| _mm256_max_epu8(places, _mm256_shuffle_epi8(links, places));
        let follow_if =
            |links, places, lanes| _mm256_max_epu8(places, _mm256_and_si256(_mm256_shuffle_epi8(links, places), lanes));
        let lanes_with = |bit: i8| _mm256_cmpeq_epi8(_mm256_and_si256(LANES, splat(bit)), splat(bit));
        let biased_places = _mm256_add_epi8(_mm256_and_si256(LANES, splat(15)), splat(BIAS));
        // By a tag's kind: a literal before its length is added, and the three kinds of copy, of which the last stops the scan.
        let sizes = both([2, 2, 3, 0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);

        let end = (stream.len() - LONGEST).min(ROUND) / STEP * STEP;
        let mut places = LANES;
        let (mut entry, mut count, mut done) = (_mm_set1_epi8(BIAS), 0, 0);
        let mut next = BIAS as u8;
        while done < end && next < STOPPED {
            let bytes = &stream[done..done + STEP + 2];
            let (tags, second, third) = (load(bytes), load(&bytes[1..]), load(&bytes[2..]));
            store(&mut kept[done..], tags);

            let kinds = _mm256_and_si256(tags, splat(3));
            let is_literal = _mm256_cmpeq_epi8(kinds, splat(0));
            let literal_code =
                _mm256_and_si256(_mm256_and_si256(_mm256_srli_epi16::<2>(tags), splat(0x3f)), is_literal);
            let size = _mm256_add_epi8(_mm256_shuffle_epi8(sizes, kinds), literal_code);
            let is_long = _mm256_cmpgt_epi8(literal_code, splat(59));
            let by_1 = _mm256_or_si256(_mm256_adds_epu8(biased_places, size), is_long);
            let by_2 = follow(by_1, by_1);
            let by_4 = follow(by_2, by_2);
            let by_8 = follow(by_4, by_4);

            let leave =
                |links, entry| _mm_sub_epi8(_mm_max_epu8(entry, _mm_shuffle_epi8(links, entry)), _mm_set1_epi8(16));
            let middle = leave(_mm256_castsi256_si128(by_8), entry);
            let entries = _mm256_set_m128i(middle, entry);
            entry = leave(_mm256_extracti128_si256::<1>(by_8), middle);
            next = _mm_cvtsi128_si32(entry) as u8;

            let found = follow_if(by_1, entries, lanes_with(1));
            let found = follow_if(by_2, found, lanes_with(2));
            let found = follow_if(by_4, found, lanes_with(4));
            let low = _mm256_shuffle_epi8(_mm256_blendv_epi8(second, places, is_literal), found);
            let high = _mm256_shuffle_epi8(_mm256_blendv_epi8(third, splat((done >> 8) as i8), is_literal), found);
            let tags: [[u64; 2]; 2] = bytemuck::cast(_mm256_shuffle_epi8(tags, found));
            let operands: [__m128i; 2] = bytemuck::cast(_mm256_unpacklo_epi8(low, high));
            let within = !_mm256_movemask_epi8(found);
            for window in 0..2 {
                // SAFETY: a window adds at most 8 elements, so `count` is at most half of `ROUND`.
                unsafe {
                    self.tags.as_mut_ptr().add(count).cast::<u64>().write_unaligned(tags[window][0]);
                    _mm_storeu_si128(self.operands.as_mut_ptr().add(count).cast(), operands[window]);
                }
                count += (within >> (16 * window) & 0xff).count_ones() as usize;
            }
            places = _mm256_add_epi8(places, splat(STEP as i8));
            done += STEP;
        }
        kept[done..done + LONGEST].copy_from_slice(&stream[done..done + LONGEST]);
        if next < STOPPED {
            self.count = count;
            return Some(done + usize::from(next - BIAS as u8));
        }
        self.count = count - 1;
        (self.tags[self.count] & 3 == 0).then_some(self.operands[self.count].into())
    }

    /// Fills `targets` and `sources`, and counts the elements longer than [`NARROW`]. Fails if a copy starts too early.
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn place(&mut self, written: usize, kept: usize) -> Option<usize> {
        let splat = _mm256_set1_epi16;
        let move_len = splat(self.move_len as i16);
        // What follows the last element is read as literals, which cannot fail.
        self.tags[self.count..][..16].fill(0);
        let (written, kept) = (_mm256_set1_epi32(written as i32), _mm256_set1_epi32(kept as i32 + 1));
        let (mut total, mut faults, mut wide) = (splat(0), splat(0), 0);
        for first in (0..self.count.min(ROUND / 2) + 1).step_by(16) {
            let tags = _mm256_cvtepu8_epi16(bytemuck::pod_read_unaligned(&self.tags[first..first + 16]));
            let operands = load(&self.operands[first..]);
            let kinds = _mm256_and_si256(tags, splat(3));
            let (is_literal, is_small) = (_mm256_cmpeq_epi16(kinds, splat(0)), _mm256_cmpeq_epi16(kinds, splat(1)));
            let code = _mm256_srli_epi16::<2>(tags);
            let small_len = _mm256_add_epi16(_mm256_and_si256(code, splat(7)), splat(4));
            let lens = _mm256_blendv_epi8(_mm256_add_epi16(code, splat(1)), small_len, is_small);
            let small_offset = _mm256_or_si256(
                _mm256_and_si256(operands, splat(0xff)),
                _mm256_slli_epi16::<8>(_mm256_srli_epi16::<5>(tags)),
            );
            let offsets = _mm256_blendv_epi8(operands, small_offset, is_small);

            let last_of_each_half = |sums| _mm256_shuffle_epi8(sums, splat(0x0f0e));
            let sums = _mm256_add_epi16(lens, _mm256_slli_si256::<2>(lens));
            let sums = _mm256_add_epi16(sums, _mm256_slli_si256::<4>(sums));
            let sums = _mm256_add_epi16(sums, _mm256_slli_si256::<8>(sums));
            let halves = last_of_each_half(sums);
            let sums = _mm256_add_epi16(sums, _mm256_permute2x128_si256::<0x08>(halves, halves));
            let targets = _mm256_add_epi16(total, _mm256_sub_epi16(sums, lens));
            total =
                _mm256_add_epi16(total, _mm256_add_epi16(halves, _mm256_permute2x128_si256::<0x01>(halves, halves)));
            store(&mut self.targets[first..], targets);

            let regular_len = _mm256_min_epu16(_mm256_or_si256(offsets, is_literal), move_len);
            let irregular = _mm256_cmpgt_epi16(lens, regular_len);
            wide += _mm256_movemask_epi8(_mm256_cmpgt_epi16(lens, splat(NARROW as i16))).count_ones() as usize / 2;

            let halves = |words| bytemuck::cast::<__m256i, [__m128i; 2]>(words);
            for half in 0..2 {
                let (widen, widen_mask) = (
                    |words| _mm256_cvtepu16_epi32(halves(words)[half]),
                    |words| _mm256_cvtepi16_epi32(halves(words)[half]),
                );
                let copied = _mm256_sub_epi32(_mm256_add_epi32(written, widen(targets)), widen(offsets));
                let sources =
                    _mm256_blendv_epi8(copied, _mm256_add_epi32(kept, widen(offsets)), widen_mask(is_literal));
                faults = _mm256_or_si256(faults, sources);
                store(
                    &mut self.sources[first + 8 * half..],
                    _mm256_or_si256(sources, _mm256_slli_epi32::<31>(widen(irregular))),
                );
            }
        }
        (_mm256_movemask_ps(_mm256_castsi256_ps(faults)) == 0).then_some(wide)
    }

    /// # Safety
    /// The round's output ends at least [`SPARE`] before the end of `buffer`, no source lies before its start, elements
    /// longer than `MOVE` are marked irregular, and so is the place after the last.
    #[target_feature(enable = "avx2")]
    unsafe fn move_bytes<const MOVE: usize>(&self, buffer: &mut [u8], written: usize) -> Option<()> {
        let (start, room) = (buffer.as_mut_ptr(), buffer.len());
        let output = start.wrapping_add(written);
        let mut element = 0;
        loop {
            // SAFETY: the mark after the last element ends the loop. A source lies before its target or among the kept
            // bytes, and there is room for the longest move after either.
            unsafe {
                'regular: loop {
                    for _ in 0..8 {
                        let source = *self.sources.get_unchecked(element);
                        if source & IRREGULAR != 0 {
                            break 'regular;
                        }
                        move_exactly::<MOVE>(
                            start.add(source as usize),
                            output.add((*self.targets.get_unchecked(element)).into()),
                        );
                        element += 1;
                    }
                }
                if element == self.count {
                    return Some(());
                }
                let (source, target) =
                    ((self.sources[element] - IRREGULAR) as usize, written + usize::from(self.targets[element]));
                match usize::from(self.targets[element + 1] - self.targets[element]) {
                    len if target.wrapping_sub(source) < len => {
                        repeat(std::slice::from_raw_parts_mut(start, room), source, target, len)?
                    }
                    ..=32 => move_exactly::<32>(start.add(source), start.add(target)),
                    _ => move_exactly::<LONGEST>(start.add(source), start.add(target)),
                }
            }
            element += 1;
        }
    }
}

/// # Safety
/// Both have `LEN` bytes, which may overlap.
#[inline(always)]
unsafe fn move_exactly<const LEN: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller vouches for both.
    unsafe { std::ptr::copy(from, to, LEN) }
}
