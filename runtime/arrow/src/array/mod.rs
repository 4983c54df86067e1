//! Taking rows out of an array whose buffers nobody has checked.

mod strings;

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{Buffer, i256};
use arrow_schema::IntervalUnit;
use bytemuck::{Pod, cast};
use planrun_abi::{Error, Interval};
use planrun_batch::{Outcome, Values, expand_bits, widen_half};

use crate::dictionary::Entries;
use crate::leaf::{Layout, digits};
use crate::span::{Span, TOO_SHORT};

/// One leaf of a record batch.
#[derive(Default)]
pub struct Array {
    /// The bitmaps of the leaf and of the structs above it that have NULLs, each with the bit of the first row.
    pub validity: Vec<(Span, usize)>,
    pub buffers: Vec<Span>,
    /// The position in the first buffer of the first row.
    pub offset: usize,
    pub dictionary: Option<Arc<Entries>>,
}

/// Some rows of an array, at least one.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    start: usize,
    /// Counted from `start`, and increasing. Without them the rows are neighbours.
    listed: Option<&'a [u32]>,
    pub len: usize,
}

impl Array {
    /// Writes the stored values of `rows` to `out`, and tells whether they are strings known to be UTF-8.
    ///
    /// The bytes of strings stay alive with the array and with what is added to `held`.
    pub fn decode(&self, layout: Layout, rows: Rows, out: &mut Values, held: &mut Vec<Buffer>) -> Outcome<bool> {
        self.decode_validity(layout, rows, out)?;
        let mut known_text = false;
        match layout {
            Layout::Null => known_text = true,
            Layout::Bits => bits(self.buffer(0)?, self.offset, rows, out.data_mut())?,
            Layout::Native => match out.physical().width() {
                1 => self.convert(rows, out, |bytes: [u8; 1]| bytes)?,
                2 => self.convert(rows, out, |bytes: [u8; 2]| bytes)?,
                4 => self.convert(rows, out, |bytes: [u8; 4]| bytes)?,
                8 => self.convert(rows, out, |bytes: [u8; 8]| bytes)?,
                _ => self.convert(rows, out, |bytes: [u8; 16]| bytes)?,
            },
            Layout::Half => self.convert(rows, out, |bytes| widen_half(u16::from_le_bytes(bytes)))?,
            // No type admits the greatest number.
            Layout::Decimal256 => {
                self.convert(rows, out, |bytes| i256::from_le_bytes(bytes).to_i128().unwrap_or(i128::MAX))?
            }
            Layout::Duration(unit) => self.durations(digits(unit), rows, out)?,
            Layout::Interval(unit) => self.intervals(unit, rows, out)?,
            Layout::FixedBytes(len) => strings::fixed(self, len, rows, out, held)?,
            Layout::Offsets(4) => {
                known_text = strings::by_offsets(self, rows, out, held, |bytes| u32::from_le_bytes(bytes) as usize)?
            }
            Layout::Offsets(_) => {
                known_text = strings::by_offsets(self, rows, out, held, |bytes| u64::from_le_bytes(bytes) as usize)?
            }
            Layout::Views => strings::by_views(self, rows, out, held)?,
        }
        zero_nulls(out, rows.len);
        Ok(known_text)
    }

    pub fn buffer(&self, index: usize) -> Outcome<&Span> {
        Ok(self.buffers.get(index).ok_or("an array lacks a buffer")?)
    }

    fn decode_validity(&self, layout: Layout, rows: Rows, out: &mut Values) -> Outcome<()> {
        out.set_all_valid();
        if layout == Layout::Null {
            out.nullable_mut::<u8>().1[..rows.len].fill(0);
            return Ok(());
        }
        let Some(((bitmap, offset), others)) = self.validity.split_first() else { return Ok(()) };
        let (spare, valid) = out.nullable_mut::<u8>();
        bits(bitmap, *offset, rows, valid)?;
        for (bitmap, offset) in others {
            bits(bitmap, *offset, rows, spare)?;
            valid[..rows.len].iter_mut().zip(&*spare).for_each(|(valid, also)| *valid &= also);
        }
        if !valid[..rows.len].contains(&0) {
            out.set_all_valid();
        }
        Ok(())
    }

    /// The part of the first buffer that holds `rows` and `more` after them, at `width` bytes each.
    fn fetch(&self, rows: Rows, width: usize, more: usize) -> Outcome<Buffer> {
        let Range { start, end } = rows.extent();
        let byte = |row: usize| (self.offset + row).checked_mul(width).ok_or(TOO_SHORT);
        self.buffer(0)?.get(byte(start)?..byte(end + more)?)
    }

    fn convert<const WIDTH: usize, T: Pod>(
        &self,
        rows: Rows,
        out: &mut Values,
        value: impl Fn([u8; WIDTH]) -> T,
    ) -> Outcome<()> {
        let bytes = self.fetch(rows, WIDTH, 0)?;
        let (from, out) = (bytes.as_chunks().0, out.data_mut());
        match rows.listed {
            None => out.iter_mut().zip(from).for_each(|(out, &bytes)| *out = value(bytes)),
            Some(_) => rows.fill(out, |at| value(from[at])),
        }
        Ok(())
    }

    fn durations(&self, digits: i32, rows: Rows, out: &mut Values) -> Outcome<()> {
        let unit = 10i128.pow(digits.unsigned_abs());
        self.convert(rows, out, |bytes| i128::from(i64::from_le_bytes(bytes)) * 1_000_000 / unit)?;
        zero_nulls(out, rows.len);
        for value in &mut out.data_mut::<i128>()[..rows.len] {
            let too_long =
                |_| Error::data(format!("overflow: a duration of {} seconds is beyond INTERVAL", *value / 1_000_000));
            *value = cast(Interval { months: 0, days: 0, micros: i64::try_from(*value).map_err(too_long)? });
        }
        Ok(())
    }

    fn intervals(&self, unit: IntervalUnit, rows: Rows, out: &mut Values) -> Outcome<()> {
        match unit {
            IntervalUnit::YearMonth => {
                self.convert(rows, out, |bytes| Interval { months: i32::from_le_bytes(bytes), days: 0, micros: 0 })
            }
            IntervalUnit::DayTime => self.convert(rows, out, |bytes: [u8; 8]| {
                let [days, millis]: [i32; 2] = cast(bytes);
                Interval { months: 0, days, micros: i64::from(millis) * 1000 }
            }),
            IntervalUnit::MonthDayNano => self.convert(rows, out, |bytes: [u8; 16]| {
                let in_nanos: Interval = cast(bytes);
                Interval { micros: in_nanos.micros / 1000, ..in_nanos }
            }),
        }
    }
}

impl<'a> Rows<'a> {
    /// `listed`, or else all, of the rows in `batch`.
    pub fn new(batch: Range<usize>, listed: Option<&'a [u32]>) -> Self {
        Self { start: batch.start, listed, len: listed.map_or(batch.len(), <[u32]>::len) }
    }

    /// The row at `index`.
    pub fn row(&self, index: usize) -> usize {
        self.start + self.listed.map_or(index, |listed| listed[index] as usize)
    }

    /// From the first row to the last.
    fn extent(&self) -> Range<usize> {
        self.row(0)..self.row(self.len - 1) + 1
    }

    /// Writes what `value` makes of each row's position within the extent.
    #[inline]
    fn fill<T>(&self, out: &mut [T], mut value: impl FnMut(usize) -> T) {
        match self.listed {
            None => out[..self.len].iter_mut().enumerate().for_each(|(at, out)| *out = value(at)),
            Some(listed) => out.iter_mut().zip(listed).for_each(|(out, &row)| *out = value((row - listed[0]) as usize)),
        }
    }
}

/// Writes a byte for the bit of each of `rows`. `out` has room for seven more.
fn bits(bitmap: &Span, offset: usize, rows: Rows, out: &mut [u8]) -> Outcome<()> {
    let (start, end) = (offset + rows.extent().start, offset + rows.extent().end);
    let bytes = bitmap.get(start / 8..end.div_ceil(8))?;
    match rows.listed {
        None => expand_bits(&bytes, start % 8, &mut out[..rows.len.next_multiple_of(8)]),
        Some(_) => rows.fill(out, |at| bytes[(start % 8 + at) / 8] >> ((start + at) % 8) & 1),
    }
    Ok(())
}

/// Arrow leaves the value under a NULL unspecified.
fn zero_nulls(values: &mut Values, rows: usize) {
    fn zero<T: Pod>(values: &mut Values, rows: usize) {
        let (values, valid) = values.nullable_mut::<T>();
        for (value, &valid) in values.iter_mut().zip(&valid[..rows]) {
            *value = std::hint::select_unpredictable(valid != 0, *value, T::zeroed());
        }
    }
    match values.physical().width() {
        _ if values.valid().is_none() => {}
        1 => zero::<u8>(values, rows),
        2 => zero::<u16>(values, rows),
        4 => zero::<u32>(values, rows),
        8 => zero::<u64>(values, rows),
        _ => zero::<u128>(values, rows),
    }
}
