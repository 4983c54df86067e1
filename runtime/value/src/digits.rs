//! Decimal digits, looked up four at a time and stored eight at a time.

/// The character `0` in every byte.
pub const ZEROS: u64 = 0x3030_3030_3030_3030;
const GROUP: u64 = 100_000_000;

/// Appends `value` without leading zeros.
#[inline(always)]
pub fn write_unsigned(out: &mut Vec<u8>, value: u64) {
    if value < GROUP { write_group(out, value as u32) } else { write_groups(out, value) }
}

/// Appends `value`, which has at most `width` digits, as exactly that many.
#[inline]
pub fn write_padded(out: &mut Vec<u8>, value: u64, width: usize) {
    if width > 8 {
        write_padded(out, value / GROUP, width - 8);
        out.extend_from_slice(&(eight_digits((value % GROUP) as u32) | ZEROS).to_le_bytes());
    } else if width > 0 {
        write_first(out, (eight_digits(value as u32) | ZEROS) >> (8 * (8 - width)), width);
    }
}

/// Appends the first `len` bytes of `word`. Storing all eight spares a branch on the length.
#[inline(always)]
pub fn write_first(out: &mut Vec<u8>, word: u64, len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

/// The digits of a `value` below 10^8 as the numbers 0 to 9, the leading one in the lowest byte.
#[inline(always)]
pub fn eight_digits(value: u32) -> u64 {
    u64::from(four_digits(value / 10_000)) | u64::from(four_digits(value % 10_000)) << 32
}

/// As [`eight_digits`], for a `value` below 10^4.
#[inline(always)]
pub fn four_digits(value: u32) -> u32 {
    static DIGITS: [u32; 10_000] = {
        let mut digits = [0; 10_000];
        let mut value = 0;
        while value < 10_000 {
            digits[value as usize] =
                (value / 1000) | (value / 100 % 10) << 8 | (value / 10 % 10) << 16 | (value % 10) << 24;
            value += 1;
        }
        digits
    };
    DIGITS[value as usize]
}

/// How many of [`eight_digits`] are zeros that can go, if the last `keep` stay.
#[inline(always)]
pub fn leading_zeros(digits: u64, keep: usize) -> usize {
    (digits | 1 << (8 * (8 - keep))).trailing_zeros() as usize / 8
}

#[inline(always)]
fn write_group(out: &mut Vec<u8>, value: u32) {
    let digits = eight_digits(value);
    let zeros = leading_zeros(digits, 1);
    write_first(out, (digits | ZEROS) >> (8 * zeros), 8 - zeros);
}

fn write_groups(out: &mut Vec<u8>, value: u64) {
    write_unsigned(out, value / GROUP);
    write_padded(out, value % GROUP, 8);
}
