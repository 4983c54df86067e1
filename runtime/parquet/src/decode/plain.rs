//! The plain encoding: values back to back.

use bytemuck::{Pod, pod_read_unaligned};
use bytes::Bytes;
use planrun_abi::{Cell, Interval, Physical, Str};
use planrun_batch::{Buffer, Outcome, Values, expand_bits, widen_half};

use super::{Cursor, Picks, TOO_SHORT, gather, word_at};

const LENGTH: usize = size_of::<u32>();
const UUID_TEXT: usize = 36;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const MICROS_A_DAY: i128 = 86_400_000_000;

/// How one value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A boolean in a bit.
    Bits,
    /// This many bytes, just as they are in memory.
    Native(usize),
    /// A decimal of this many bytes.
    BigEndian(usize),
    /// Nanoseconds of the day, then the Julian day.
    Int96,
    /// Months, days and milliseconds.
    Interval,
    /// A float of two bytes.
    Half,
    /// 16 bytes, read as their usual spelling.
    Uuid,
    /// A string of this many bytes.
    FixedBytes(usize),
    /// A length, then a string.
    PrefixedBytes,
    /// A length, then a big-endian decimal.
    PrefixedDecimal,
}

#[derive(Clone)]
pub struct Plain {
    bytes: Bytes,
    form: Form,
}

impl Plain {
    /// Checks that `count` values of a fixed width are there. Booleans and UUIDs are rewritten to simpler forms.
    pub fn new(bytes: Bytes, form: Form, count: usize) -> Outcome<Self> {
        let least_bits = match form {
            Form::Bits => 1,
            Form::Native(len) | Form::BigEndian(len) | Form::FixedBytes(len) => 8 * len,
            Form::Int96 | Form::Interval => 96,
            Form::Half => 16,
            Form::Uuid => 128,
            Form::PrefixedBytes | Form::PrefixedDecimal => 8 * LENGTH,
        };
        if count.saturating_mul(least_bits) > 8 * bytes.len() {
            return Err(TOO_SHORT.into());
        }
        Ok(match form {
            Form::Bits => {
                let mut expanded = Buffer::new(count.next_multiple_of(8));
                expand_bits(&bytes, 0, &mut expanded);
                Self { bytes: Bytes::from_owner(expanded), form: Form::Native(1) }
            }
            Form::Uuid => Self { bytes: spell_uuids(&bytes.as_chunks().0[..count]), form: Form::FixedBytes(UUID_TEXT) },
            _ => Self { bytes, form },
        })
    }

    pub fn has_fixed_width(&self) -> bool {
        !matches!(self.form, Form::PrefixedBytes | Form::PrefixedDecimal)
    }

    /// The `count` values, which have no fixed width, in a form that can be read in any order. Strings stay in `self`.
    pub fn indexed(&self, count: usize) -> Outcome<Self> {
        let mut values = Values::new(Physical::I128, count);
        self.decode(&mut Cursor::default(), Picks::Run { start: 0, len: count }, &mut values, 0)?;
        Ok(Self { bytes: Bytes::copy_from_slice(values.data()), form: Form::Native(size_of::<Cell>()) })
    }

    /// Writes the picked values to `out` from position `at`, and tells whether they are strings known to be UTF-8.
    pub fn decode(&self, cursor: &mut Cursor, picks: Picks, out: &mut Values, at: usize) -> Outcome<bool> {
        let bytes = &self.bytes[..];
        let word = |at: usize| word_at(bytes, at) as u32;
        match self.form {
            Form::Native(1) => copy::<1>(bytes, picks, out, at),
            Form::Native(4) => copy::<4>(bytes, picks, out, at),
            Form::Native(8) => copy::<8>(bytes, picks, out, at),
            Form::Native(_) => copy::<16>(bytes, picks, out, at),
            Form::BigEndian(len @ ..=8) => {
                convert(picks, len, out, at, |start| {
                    word_at(bytes, start).swap_bytes().cast_signed() >> (64 - 8 * len)
                });
            }
            Form::BigEndian(len) => convert(picks, len, out, at, |start| match bytes[start..].first_chunk() {
                Some(&wide) if len <= size_of::<i128>() => i128::from_be_bytes(wide) >> (128 - 8 * len),
                _ => big_endian(&bytes[start..start + len]),
            }),
            Form::Int96 => convert(picks, 12, out, at, |start| {
                let day = i128::from(word(start + 8).cast_signed()) - JULIAN_DAY_OF_1970;
                day * MICROS_A_DAY + i128::from(word_at(bytes, start).cast_signed().div_euclid(1000))
            }),
            Form::Interval => convert(picks, 12, out, at, |start| Interval {
                months: word(start).cast_signed(),
                days: word(start + 4).cast_signed(),
                micros: i64::from(word(start + 8)) * 1000,
            }),
            Form::Half => convert(picks, 2, out, at, |start| widen_half(word(start) as u16)),
            Form::FixedBytes(len) => convert(picks, len, out, at, |start| Str::within(bytes, start, len)),
            Form::PrefixedBytes => return strings(bytes, cursor, picks, &mut out.data_mut()[at..]),
            Form::PrefixedDecimal => {
                let decimal = |start: usize, len: usize| big_endian(&bytes[start..start + len]);
                walk(bytes, cursor, picks, &mut out.data_mut()[at..], decimal).ok_or(TOO_SHORT)?;
            }
            Form::Bits | Form::Uuid => unreachable!("`new` rewrites these forms"),
        }
        Ok(false)
    }
}

/// A two's complement number. One that needs more than 128 bits becomes `i128::MAX`, which no type admits.
pub fn big_endian(bytes: &[u8]) -> i128 {
    let sign = -i128::from(bytes.first().is_some_and(|&byte| byte >= 0x80));
    bytes.iter().try_fold(sign, |number, &byte| Some(number.checked_mul(256)? | i128::from(byte))).unwrap_or(i128::MAX)
}

fn copy<const WIDTH: usize>(bytes: &[u8], picks: Picks, out: &mut Values, at: usize) {
    let (values, out) = (bytes.as_chunks::<WIDTH>().0, &mut out.data_mut::<u8>().as_chunks_mut::<WIDTH>().0[at..]);
    match picks {
        Picks::Run { start, len } => out[..len].copy_from_slice(&values[start..start + len]),
        Picks::Listed { positions, shift } => {
            gather(positions, out, |position| values[position.wrapping_add(shift) as usize])
        }
    }
}

/// Writes what `value` makes of the offset of each pick.
#[inline]
fn convert<T: Pod>(picks: Picks, width: usize, out: &mut Values, at: usize, value: impl Fn(usize) -> T) {
    let out = &mut out.data_mut()[at..at + picks.len()];
    match picks {
        Picks::Run { start, .. } => out.iter_mut().zip(start..).for_each(|(out, index)| *out = value(index * width)),
        Picks::Listed { positions, shift } => {
            gather(positions, out, |position| value(position.wrapping_add(shift) as usize * width))
        }
    }
}

/// Also tells whether the strings are known to be UTF-8.
///
/// Lengths under 128 are written in ASCII bytes, so if all that was passed over is UTF-8, each string in it is.
fn strings(bytes: &[u8], cursor: &mut Cursor, picks: Picks, out: &mut [Str]) -> Outcome<bool> {
    /// Where fewer than one in this many strings are picked, checking each costs less.
    const DENSE: usize = 8;
    let (before, mut lengths) = (*cursor, 0);
    let view = |start: usize, len: usize| {
        lengths |= len;
        Str::within(bytes, start, len)
    };
    walk(bytes, cursor, picks, out, view).ok_or(TOO_SHORT)?;
    let is_dense = picks.len() * DENSE >= cursor.value - before.value;
    Ok(is_dense && lengths < 0x80 && simdutf8::basic::from_utf8(&bytes[before.offset..cursor.offset]).is_ok())
}

/// Writes what `value` makes of the offset and length of each picked string, which lies within `bytes`.
#[inline]
fn walk<T>(
    bytes: &[u8],
    cursor: &mut Cursor,
    picks: Picks,
    out: &mut [T],
    mut value: impl FnMut(usize, usize) -> T,
) -> Option<()> {
    let length = |offset: usize| Some(pod_read_unaligned::<u32>(bytes.get(offset..offset + LENGTH)?) as usize);
    let Cursor { value: mut index, mut offset } = *cursor;
    let mut take = |position: usize| {
        for _ in index..position {
            offset += LENGTH + length(offset)?;
        }
        let (start, len) = (offset + LENGTH, length(offset)?);
        (index, offset) = (position + 1, start + len);
        (offset <= bytes.len()).then(|| value(start, len))
    };
    match picks {
        Picks::Run { start, len } => {
            for (out, position) in out[..len].iter_mut().zip(start..) {
                *out = take(position)?;
            }
        }
        Picks::Listed { positions, shift } => {
            for (out, &position) in out.iter_mut().zip(positions) {
                *out = take(position.wrapping_add(shift) as usize)?;
            }
        }
    }
    *cursor = Cursor { value: index, offset };
    Some(())
}

fn spell_uuids(uuids: &[[u8; 16]]) -> Bytes {
    let mut text = Vec::with_capacity(uuids.len() * UUID_TEXT);
    for (index, &byte) in uuids.iter().flat_map(|uuid| uuid.iter().enumerate()) {
        if matches!(index, 4 | 6 | 8 | 10) {
            text.push(b'-');
        }
        text.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
    text.into()
}
