//! Moving values apart to leave room for NULLs.

use std::hint::select_unpredictable;

use planrun_batch::Values;

/// Moves the first `count` of `values` to the rows that are `valid`, zeroes the others, and marks them as NULL.
pub fn spread_values(values: &mut Values, count: usize, valid: &[u8]) {
    values.nullable_mut::<u8>().1[..valid.len()].copy_from_slice(valid);
    match values.physical().width() {
        1 => spread_each::<u8>(values.data_mut(), count, valid, 0),
        4 => spread(values.data_mut(), count, valid, 0),
        8 => spread_each::<u64>(values.data_mut(), count, valid, 0),
        _ => spread_each::<[u64; 2]>(values.data_mut(), count, valid, [0; 2]),
    };
}

/// Moves the first `count` of `values` to the rows that are `valid`, and gives the others the value `null`.
pub fn spread(values: &mut [u32], count: usize, valid: &[u8], null: u32) {
    #[cfg(target_arch = "x86_64")]
    if planrun_batch::has_avx2() {
        // SAFETY: the CPU has these features.
        return unsafe { spread_avx2(values, count, valid, null) };
    }
    spread_each(values, count, valid, null);
}

/// Works from the end, since no value moves to an earlier row.
fn spread_each<T: Copy>(values: &mut [T], mut count: usize, valid: &[u8], null: T) {
    for (row, &valid) in valid.iter().enumerate().rev() {
        count -= usize::from(valid);
        values[row] = select_unpredictable(valid != 0, values[count], null);
    }
}

/// `values` has room for a whole number of vectors.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn spread_avx2(values: &mut [u32], mut count: usize, valid: &[u8], null: u32) {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    let nulls = _mm256_set1_epi32(null.cast_signed());
    for start in (0..valid.len().div_ceil(8)).rev().map(|block| 8 * block) {
        let flags = super::word_at(valid, start);
        // Each byte of the product is the sum of the flags up to its own.
        let sums = flags.wrapping_mul(0x0101_0101_0101_0101);
        count -= (sums >> 56) as usize;
        let widen = |bytes: u64| _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes.cast_signed()));
        let moved =
            _mm256_permutevar8x32_epi32(pod_read_unaligned(cast_slice(&values[count..count + 8])), widen(sums << 8));
        let spread = _mm256_blendv_epi8(moved, nulls, _mm256_cmpeq_epi32(widen(flags), _mm256_setzero_si256()));
        values[start..start + 8].copy_from_slice(&cast::<_, [u32; 8]>(spread));
    }
}
