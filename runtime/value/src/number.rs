//! Booleans, integers, decimals and floats.

use std::fmt::Debug;

use planrun_abi::SqlType;

use crate::digits::{ZEROS, eight_digits, leading_zeros, write_first, write_padded, write_unsigned};
use crate::scanner::{Scanner, value_of};
use crate::{ParseError, Rounding};

/// `true`, `t`, `yes`, `y` or `1`, or their opposites, in any letter case.
pub fn parse_boolean(text: &[u8]) -> Result<bool, ParseError> {
    let among = |words: [&str; 5]| words.iter().any(|word| text.trim_ascii().eq_ignore_ascii_case(word.as_bytes()));
    if among(["true", "t", "yes", "y", "1"]) {
        Ok(true)
    } else if among(["false", "f", "no", "n", "0"]) {
        Ok(false)
    } else {
        Err(ParseError::Spelling(SqlType::Boolean))
    }
}

/// The stored value of an integer or decimal type `ty`. The text may have a point and an exponent.
pub fn parse_exact(text: &[u8], ty: SqlType, rounding: Rounding) -> Result<i128, ParseError> {
    let value = match Exact::scan(text) {
        Some(exact) => exact.scaled(ty, rounding)?,
        None if rounding == Rounding::Refuse => return Err(ParseError::Spelling(ty)),
        None => match without_underscores(text) {
            Some(plain) => return parse_exact(&plain, ty, rounding),
            None => parse_radix(text, ty)?,
        },
    };
    if ty.range().is_some_and(|range| range.contains(&value)) { Ok(value) } else { Err(ParseError::Overflow(ty)) }
}

/// The nearest DOUBLE. A number beyond the largest is infinite, unless rounding is refused.
#[inline]
pub fn parse_double(text: &[u8], rounding: Rounding) -> Result<f64, ParseError> {
    parse_float(text, SqlType::Double, rounding)
}

/// The nearest REAL. A number beyond the largest is infinite, unless rounding is refused.
#[inline]
pub fn parse_real(text: &[u8], rounding: Rounding) -> Result<f32, ParseError> {
    parse_float(text, SqlType::Real, rounding)
}

/// Appends `true` or `false`.
#[inline]
pub fn write_boolean(out: &mut Vec<u8>, value: bool) {
    let word = u64::from_le_bytes(if value { *b"true    " } else { *b"false   " });
    write_first(out, word, 5 - usize::from(value));
}

/// Appends an integer.
#[inline(always)]
pub fn write_integer(out: &mut Vec<u8>, value: i64) {
    write_sign(out, value < 0);
    write_unsigned(out, value.unsigned_abs());
}

/// Appends `unscaled` with `scale` digits after the point.
#[inline(always)]
pub fn write_decimal(out: &mut Vec<u8>, unscaled: i64, scale: u8) {
    write_sign(out, unscaled < 0);
    let (magnitude, scale) = (unscaled.unsigned_abs(), usize::from(scale));
    if magnitude < 100_000_000 && (1..8).contains(&scale) {
        let digits = eight_digits(magnitude as u32);
        let zeros = leading_zeros(digits, scale + 1);
        let (digits, end) = (digits | ZEROS, out.len() + 9 - zeros);
        // Two stores that overlap: all the digits, and then the point and the fraction over the last of them.
        out.extend_from_slice(&u128::from(digits >> (8 * zeros)).to_le_bytes());
        let fraction = digits >> (8 * (8 - scale)) << 8 | u64::from(b'.');
        out[end - 1 - scale..][..8].copy_from_slice(&fraction.to_le_bytes());
        out.truncate(end);
    } else {
        write_magnitude(out, magnitude.into(), scale);
    }
}

/// As [`write_decimal`], for up to 38 digits.
#[inline]
pub fn write_wide_decimal(out: &mut Vec<u8>, unscaled: i128, scale: u8) {
    if let Ok(narrow) = i64::try_from(unscaled) {
        return write_decimal(out, narrow, scale);
    }
    write_sign(out, unscaled < 0);
    write_magnitude(out, unscaled.unsigned_abs(), scale.into());
}

/// Appends the shortest digits that read back as `value`: `100.0`, `1e+20`, `1.5e-07`, `nan`, `-inf`.
#[inline]
pub fn write_double(out: &mut Vec<u8>, value: f64) {
    if (1e-4..1e16).contains(&value.abs()) || value == 0.0 {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_extreme(out, &value);
    }
}

/// As [`write_double`], for a REAL.
#[inline]
pub fn write_real(out: &mut Vec<u8>, value: f32) {
    if (1e-4..1e12).contains(&value.abs()) || value == 0.0 {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_extreme(out, &value);
    }
}

/// A number as it is written, not yet evaluated.
struct Exact<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Exact<'a> {
    fn scan(text: &'a [u8]) -> Option<Self> {
        let mut text = Scanner::trimmed(text);
        let negative = text.is_negative();
        let whole = text.digits();
        let fraction = if text.eat(b".") { text.digits() } else { &[] };
        let mut exponent = 0;
        if text.eat(b"e") {
            let sign = if text.is_negative() { -1 } else { 1 };
            exponent = sign * text.number(1, 18)?;
        }
        (text.is_done() && whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    /// The number times 10 to the scale of `ty`.
    fn scaled(&self, ty: SqlType, rounding: Rounding) -> Result<i128, ParseError> {
        let count = (self.whole.len() + self.fraction.len()) as i64;
        // How many of the digits, with zeros after them, come before the point of the scaled number.
        let kept = self.whole.len() as i64 + self.exponent + i64::from(ty.scale());
        let magnitude = if (count..=18).contains(&kept) {
            let whole = value_of(self.whole) * 10i64.pow(self.fraction.len() as u32);
            Some(((whole + value_of(self.fraction)) * 10i64.pow((kept - count) as u32)).into())
        } else {
            let digits = self.whole.iter().chain(self.fraction).map(|digit| i128::from(digit - b'0'));
            let mut lost = digits.clone().skip(kept.max(0) as usize);
            if rounding == Rounding::Refuse && lost.clone().any(|digit| digit != 0) {
                return Err(ParseError::Inexact(ty));
            }
            let carry = kept >= 0 && lost.next().is_some_and(|digit| digit >= 5);
            // Forty more zeros overflow anything but 0.
            let mut kept = digits.chain([0; 40]).take(kept.max(0) as usize);
            kept.try_fold(0i128, |value, digit| value.checked_mul(10)?.checked_add(digit))
                .and_then(|value| value.checked_add(carry.into()))
        };
        magnitude.map(|magnitude| if self.negative { -magnitude } else { magnitude }).ok_or(ParseError::Overflow(ty))
    }
}

/// An integer such as `0xFF` or `0b101`.
fn parse_radix(text: &[u8], ty: SqlType) -> Result<i128, ParseError> {
    let (radix, digits) = match text.trim_ascii() {
        [b'0', b'x' | b'X', digits @ ..] if ty.is_integer() && !digits.is_empty() => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] if ty.is_integer() && !digits.is_empty() => (2, digits),
        _ => return Err(ParseError::Spelling(ty)),
    };
    digits.iter().try_fold(0i128, |value, &digit| {
        let digit = char::from(digit).to_digit(radix).ok_or(ParseError::Spelling(ty))?;
        Ok(value.saturating_mul(radix.into()).saturating_add(digit.into()))
    })
}

/// The text without its underscores, if it has any and each lies between two digits.
fn without_underscores(text: &[u8]) -> Option<Vec<u8>> {
    let plain: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'_').collect();
    let between_digits = text.windows(3).filter(|three| matches!(three, [b'0'..=b'9', b'_', b'0'..=b'9'])).count();
    (between_digits > 0 && plain.len() + between_digits == text.len()).then_some(plain)
}

fn parse_float<T>(text: &[u8], ty: SqlType, rounding: Rounding) -> Result<T, ParseError>
where
    T: fast_float2::FastFloat + Into<f64>,
{
    let strict = rounding == Rounding::Refuse;
    match fast_float2::parse::<T, _>(text.trim_ascii()) {
        Ok(value) if strict && value.into().is_infinite() && text.iter().any(u8::is_ascii_digit) => {
            Err(ParseError::Overflow(ty))
        }
        Ok(value) => Ok(value),
        Err(_) if strict => Err(ParseError::Spelling(ty)),
        Err(_) => parse_float(&without_underscores(text).ok_or(ParseError::Spelling(ty))?, ty, rounding),
    }
}

#[inline(always)]
fn write_sign(out: &mut Vec<u8>, negative: bool) {
    if negative {
        out.push(b'-');
    }
}

fn write_magnitude(out: &mut Vec<u8>, magnitude: u128, scale: usize) {
    const LOW_DIGITS: usize = 19;
    const LOW: u128 = 10u128.pow(LOW_DIGITS as u32);
    if let Ok(narrow) = u64::try_from(magnitude)
        && let Some(unit) = 10u64.checked_pow(scale as u32)
    {
        write_unsigned(out, narrow / unit);
        write_first(out, b'.'.into(), usize::from(scale > 0));
        return write_padded(out, narrow % unit, scale);
    }
    let (high, low) = ((magnitude / LOW) as u64, (magnitude % LOW) as u64);
    let high_digits = high.checked_ilog10().map_or(0, |log| log as usize + 1);
    write_padded(out, high, high_digits.max((scale + 1).saturating_sub(LOW_DIGITS)));
    write_padded(out, low, LOW_DIGITS);
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

/// A float that is very large, very small or not a number. `Debug` changes to an exponent where SQL does.
#[cold]
fn write_extreme(out: &mut Vec<u8>, value: &dyn Debug) {
    let text = format!("{value:?}").to_ascii_lowercase();
    let Some((digits, exponent)) = text.split_once('e') else { return out.extend_from_slice(text.as_bytes()) };
    let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
    out.extend_from_slice(format!("{digits}e{sign}{exponent:0>2}").as_bytes());
}
