//! The two steps of the index that AVX2 and BMI2 speed up.

use std::arch::x86_64::*;

use planrun_abi::FieldSpan;

use super::Dialect;
use super::index::next_separator;
use super::masks::{Blocks, Classes, Findings, Masks, State, scan_with};
use super::rows::{LANES, Row};
use crate::records::map_rows;
use crate::text::{BLOCK, is_line_break};

/// As [`super::masks::scan`].
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn scan(
    text: &[u8],
    masks: &mut [Masks],
    blocks: Blocks,
    dialect: Dialect,
    state: State,
    found: &mut Findings,
) -> State {
    let splat = |byte: u8| _mm256_set1_epi8(byte as i8);
    let (delimiter, quote) = (splat(dialect.delimiter), splat(dialect.quote.unwrap_or_default()));
    // Looked up by their low four bits, only CR and LF find themselves.
    let breaks: [u8; 32] =
        std::array::from_fn(|index| Some(index as u8 % 16).filter(|&byte| is_line_break(byte)).unwrap_or(0x80));
    let bits =
        |low, high| u64::from(_mm256_movemask_epi8(low) as u32) | u64::from(_mm256_movemask_epi8(high) as u32) << 32;
    let lines = |half| _mm256_cmpeq_epi8(half, _mm256_shuffle_epi8(bytemuck::cast(breaks), half));
    let mut all = _mm256_setzero_si256();
    let state = scan_with(text, masks, blocks, dialect, state, found, |block| {
        let [low, high]: [__m256i; 2] = bytemuck::cast(*block);
        all = _mm256_or_si256(all, _mm256_or_si256(low, high));
        Classes {
            delimiters: bits(_mm256_cmpeq_epi8(low, delimiter), _mm256_cmpeq_epi8(high, delimiter)),
            lines: bits(lines(low), lines(high)),
            quotes: bits(_mm256_cmpeq_epi8(low, quote), _mm256_cmpeq_epi8(high, quote)),
        }
    });
    found.non_ascii |= _mm256_movemask_epi8(all) != 0;
    state
}

/// Finds a field other than the first by counting separators, without touching those before it.
///
/// # Safety
/// The rows of `batch` have this field, and were found with these `masks` and `ranks`.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub unsafe fn select(
    masks: &[Masks],
    ranks: &[u32],
    batch: &[Row],
    field: u32,
    rows: Option<&[u32]>,
    spans: &mut [FieldSpan],
) {
    // Two short loops overlap more rows than one long one. The first leaves a block and a rank in each span.
    map_rows(batch, rows, spans, |row| {
        let wanted = row.first + field - 1;
        let mut block = row.start as usize / BLOCK;
        loop {
            // SAFETY: the search stops at the total of the separators, and `LANES` numbers follow that.
            let later = unsafe { _mm256_loadu_si256(ranks.as_ptr().add(block + 1).cast()) };
            let beyond = _mm256_cmpgt_epi32(later, _mm256_set1_epi32(wanted as i32));
            let beyond = _mm256_movemask_ps(_mm256_castsi256_ps(beyond));
            if beyond != 0 {
                return FieldSpan { start: block as u32 + beyond.trailing_zeros(), end: wanted };
            }
            block += LANES;
        }
    });
    for span in spans {
        let block = span.start as usize;
        // SAFETY: the block holds a separator, and there is a block to spare after the last.
        let (rank, here, following) =
            unsafe { (*ranks.get_unchecked(block), masks.get_unchecked(block), masks.get_unchecked(block + 1)) };
        let separators = _pdep_u64(u64::MAX << (span.end - rank), here.separators);
        let start = (block * BLOCK) as u32 + separators.trailing_zeros() + 1;
        *span = FieldSpan { start, end: next_separator(masks, block, _blsr_u64(separators), following.separators) };
    }
}
