//! The two steps of the index that AVX2 and BMI2 speed up.

use std::arch::x86_64::*;

use planrun_abi::FieldSpan;

use super::Dialect;
use super::index::{LANES, Row, next_separator};
use super::masks::{Blocks, Classes, Findings, Masks, State, scan_with};
use crate::records::map_rows;
use crate::text::BLOCK;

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
    let (line_feed, carriage_return) = (splat(b'\n'), splat(b'\r'));
    let bits =
        |low, high| u64::from(_mm256_movemask_epi8(low) as u32) | u64::from(_mm256_movemask_epi8(high) as u32) << 32;
    let lines = |half| _mm256_or_si256(_mm256_cmpeq_epi8(half, line_feed), _mm256_cmpeq_epi8(half, carriage_return));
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
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn select(
    masks: &[Masks],
    ranks: &[u32],
    batch: &[Row],
    field: u32,
    rows: Option<&[u32]>,
    spans: &mut [FieldSpan],
) {
    map_rows(batch, rows, spans, |row| {
        let wanted = row.first + field - 1;
        let mut block = row.start as usize / BLOCK;
        loop {
            let later: [u32; LANES] = *ranks[block + 1..].first_chunk().expect("ranks are padded");
            let beyond = _mm256_cmpgt_epi32(bytemuck::cast(later), _mm256_set1_epi32(wanted as i32));
            let beyond = _mm256_movemask_ps(_mm256_castsi256_ps(beyond));
            if beyond != 0 {
                block += beyond.trailing_zeros() as usize;
                break;
            }
            block += LANES;
        }
        let before = _pdep_u64(1 << (wanted - ranks[block]), masks[block].separators).trailing_zeros();
        let start = (block * BLOCK) as u32 + before + 1;
        FieldSpan { start, end: next_separator(masks, start) }
    });
}
