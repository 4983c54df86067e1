//! Definition levels, as a bitmap in which the value of any row is found in constant time.

use std::hint::select_unpredictable;

use bytemuck::cast_slice_mut;
use planrun_abi::BATCH_ROWS;
use planrun_batch::{expand_bits, vectorised};

use super::hybrid::Run;
use super::unpack::unpack_one;
use super::{Picks, low_bits, word_at};

/// The most bits that an unaligned load or store of a word is sure to move.
const PIECE: usize = 56;
const WORD: usize = u64::BITS as usize;

/// Which rows of a page have a value.
pub struct Validity {
    /// A bit a row, then zeros for at least a word.
    words: Vec<u64>,
    /// The bits set in the words before each.
    before: Vec<u32>,
}

impl Validity {
    /// Reads levels in the hybrid encoding. The outer `None` means too few levels, and the inner one no NULL.
    pub fn from_hybrid(levels: &[u8], max_level: u32, rows: usize) -> Option<Option<Self>> {
        let width = max_level.ilog2() as usize + 1;
        let first = Run::at(levels, 0, width)?;
        if !first.is_packed && first.len >= rows && first.value(levels, width) == max_level {
            return Some(None);
        }
        Some(Self::new(bitmap(levels, max_level, rows)?, rows))
    }

    /// Reads levels in the deprecated encoding, most significant bit first. Also returns the bytes that they take.
    pub fn from_bit_packed(page: &[u8], max_level: u32, rows: usize) -> Option<(Option<Self>, usize)> {
        let width = max_level.ilog2() as usize + 1;
        let levels = page.get(..(rows * width).div_ceil(8))?;
        let mut words = vec![0; rows / WORD + 2];
        for row in 0..rows {
            let bits = (row * width..(row + 1) * width).map(|bit| u32::from(levels[bit / 8] >> (7 - bit % 8) & 1));
            words[row / WORD] |= u64::from(bits.fold(0, |level, bit| level << 1 | bit) == max_level) << (row % WORD);
        }
        Some((Self::new(words, rows), levels.len()))
    }

    fn new(words: Vec<u64>, rows: usize) -> Option<Self> {
        let mut before = vec![0; words.len()];
        let values = vectorised(
            #[inline(always)]
            || {
                words.iter().zip(&mut before).fold(0, |values, (word, before)| {
                    *before = values;
                    values + word.count_ones()
                })
            },
        );
        ((values as usize) < rows).then_some(Self { words, before })
    }

    /// How many rows before `row` have a value.
    #[inline(always)]
    pub fn values_before(&self, row: usize) -> usize {
        (self.before[row / WORD] + (self.words[row / WORD] & low_bits(row % WORD)).count_ones()) as usize
    }

    /// Writes a byte for each of `rows` to `valid`, which has slack, and returns the values of those that have one.
    pub fn select<'a>(&self, rows: Picks, valid: &mut [u8], values: &'a mut [u32]) -> Picks<'a> {
        match rows {
            Picks::Run { start, len } => {
                expand_bits(bytemuck::cast_slice(&self.words), start, &mut valid[..len.next_multiple_of(8)]);
                let first = self.values_before(start);
                Picks::Run { start: first, len: self.values_before(start + len) - first }
            }
            Picks::Listed { positions, shift } => {
                let slots = &mut *values;
                let count = vectorised(
                    #[inline(always)]
                    move || self.select_listed(positions, shift, valid, slots),
                );
                Picks::Listed { positions: &values[..count], shift: 0 }
            }
        }
    }

    #[inline(always)]
    fn select_listed(&self, rows: &[u32], shift: u32, valid: &mut [u8], values: &mut [u32]) -> usize {
        let (words, before, mut count) = (&self.words[..], &self.before[..self.words.len()], 0);
        let values = values.first_chunk_mut::<BATCH_ROWS>().expect("room for a batch");
        for (valid, &row) in valid.iter_mut().zip(rows) {
            let row = row.wrapping_add(shift) as usize;
            let (word, before) = (words[row / WORD], before[row / WORD]);
            let bit = word >> (row % WORD) & 1;
            values[count % BATCH_ROWS] = before + (word & low_bits(row % WORD)).count_ones();
            *valid = bit as u8;
            count += bit as usize;
        }
        count
    }
}

/// A bit for each of the first `rows` levels in the hybrid encoding, set where it is `max_level`. Then a word of zeros.
pub fn bitmap(levels: &[u8], max_level: u32, rows: usize) -> Option<Vec<u64>> {
    let mut words = vec![0; rows / WORD + 2];
    let bitmap = cast_slice_mut(&mut words);
    vectorised(
        #[inline(always)]
        || match max_level {
            1 => write_runs(levels, 1, 1, rows, bitmap),
            _ => write_runs(levels, max_level.ilog2() as usize + 1, max_level, rows, bitmap),
        },
    )?;
    Some(words)
}

#[inline(always)]
fn write_runs(levels: &[u8], width: usize, max_level: u32, rows: usize, bitmap: &mut [u8]) -> Option<()> {
    let (mut offset, mut writer) = (0, BitWriter { bitmap, len: 0, partial_byte: 0 });
    while writer.len < rows {
        // Where NULLs are scattered, runs are short and their kinds unpredictable, so both kinds take one path.
        while width == 1
            && writer.len + PIECE < rows
            && let Some(word) = levels.get(offset..offset + 8).map(bytemuck::pod_read_unaligned::<u64>)
        {
            let (count, is_packed, bits) = ((word & 0xff) as usize / 2, word & 1 == 1, word >> 8);
            let len = select_unpredictable(is_packed, 8 * count, count);
            if len > PIECE {
                break;
            }
            offset += 1 + select_unpredictable(is_packed, count, 1);
            writer.push(select_unpredictable(is_packed, bits, (bits & 1).wrapping_neg()), len);
        }
        let run = Run::at(levels, offset, width)?;
        let repeated = u64::from(run.value(levels, width) == max_level).wrapping_neg();
        let (len, mut done) = (run.len.min(rows - writer.len), 0);
        while done < len {
            let count = (len - done).min(PIECE);
            let is_set = |at: usize| unpack_one(levels, 8 * run.start + (done + at) * width, width) == max_level;
            let bits = match width {
                _ if !run.is_packed => repeated,
                1 => word_at(levels, run.start + done / 8),
                _ => (0..count).fold(0, |bits, at| bits | u64::from(is_set(at)) << at),
            };
            writer.push(bits, count);
            done += count;
        }
        offset = run.end;
    }
    Some(())
}

struct BitWriter<'a> {
    /// It has a word more than the bits need.
    bitmap: &'a mut [u8],
    len: usize,
    /// The bits after the last whole byte.
    partial_byte: u64,
}

impl BitWriter<'_> {
    /// Appends the lowest `count` of `bits`, at most [`PIECE`].
    #[inline(always)]
    fn push(&mut self, bits: u64, count: usize) {
        let (byte, phase) = (self.len / 8, self.len % 8);
        let word = self.partial_byte | (bits & low_bits(count)) << phase;
        self.bitmap[byte..byte + 8].copy_from_slice(&word.to_le_bytes());
        self.partial_byte = word >> ((phase + count) & !7);
        self.len += count;
    }
}
