//! Vector loops for integers that fit in 64 bits on their way to the declared type.

use planrun_abi::{Physical, SqlType};

use super::{Stored, exact};
use crate::{Values, vectorised};

const NANOS_A_MICRO: i64 = 1000;

/// A check of the stored integers' range, and then a change of unit.
#[derive(Clone, Copy)]
pub(super) struct Integers {
    low: i64,
    high: i64,
    multiply: i64,
    from_nanos: bool,
}

impl Integers {
    /// The loops from `stored` to `declared`, if there are any.
    pub fn new(stored: &Stored, declared: SqlType) -> Option<Self> {
        let (multiply, 1) = exact::ratio(stored.ty, declared)? else { return None };
        let multiply = i64::try_from(multiply.checked_mul(stored.multiply)?).ok()?;
        let from_nanos = stored.divide == NANOS_A_MICRO.into() && !declared.is_exact();
        if stored.divide != 1 && !from_nanos {
            return None;
        }
        let range = declared.range()?;
        let limit =
            |end: i128| end.saturating_mul(stored.divide).clamp(i64::MIN.into(), i64::MAX.into()) as i64 / multiply;
        let low = if stored.unsigned { 0 } else { limit(*range.start()) };
        Some(Self { low, high: limit(*range.end()), multiply, from_nanos })
    }

    /// Whether values keep their count.
    pub fn keeps_unit(&self) -> bool {
        self.multiply == 1 && !self.from_nanos
    }

    /// Whether the first `rows` of `values`, which are signed and at most 64 bits wide, are in range.
    pub fn holds(&self, values: &Values, rows: usize) -> bool {
        macro_rules! within {
            ($int:ty) => {{
                let narrow = |end: i64| end.clamp(<$int>::MIN.into(), <$int>::MAX.into()) as $int;
                let (low, high) = (narrow(self.low), narrow(self.high));
                (low, high) == (<$int>::MIN, <$int>::MAX) || within(&values.data()[..rows], low, high)
            }};
        }
        match values.physical() {
            Physical::I8 => within!(i8),
            Physical::I16 => within!(i16),
            Physical::I32 => within!(i32),
            _ => within!(i64),
        }
    }

    /// Writes the first `rows` of `raw` to `out`, and tells whether all are in range.
    pub fn convert(&self, raw: &Values, unsigned: bool, out: &mut Values, rows: usize) -> bool {
        if out.physical() == Physical::I64 {
            return self.widen(raw, unsigned, 0, &mut out.data_mut()[..rows]);
        }
        let mut block = [0; 256];
        for start in (0..rows).step_by(block.len()) {
            let wide = &mut block[..(rows - start).min(256)];
            if !self.widen(raw, unsigned, start, wide) {
                return false;
            }
            match out.physical() {
                Physical::I8 => map(wide, &mut out.data_mut()[start..], |value| value as i8),
                Physical::I16 => map(wide, &mut out.data_mut()[start..], |value| value as i16),
                Physical::I32 => map(wide, &mut out.data_mut()[start..], |value| value as i32),
                _ => map(wide, &mut out.data_mut()[start..], i128::from),
            }
        }
        true
    }

    fn widen(&self, raw: &Values, unsigned: bool, start: usize, wide: &mut [i64]) -> bool {
        let in_range = match (raw.physical(), unsigned) {
            (Physical::I8, false) => self.widen_from::<i8>(&raw.data()[start..], wide),
            (Physical::I8, true) => self.widen_from::<u8>(&raw.data()[start..], wide),
            (Physical::I16, false) => self.widen_from::<i16>(&raw.data()[start..], wide),
            (Physical::I16, true) => self.widen_from::<u16>(&raw.data()[start..], wide),
            (Physical::I32, false) => self.widen_from::<i32>(&raw.data()[start..], wide),
            (Physical::I32, true) => self.widen_from::<u32>(&raw.data()[start..], wide),
            (Physical::I128, _) => self.narrow_from(&raw.data()[start..], wide),
            // The upper half of an unsigned range reads as negative, which is below `low`.
            _ => self.widen_from::<i64>(&raw.data()[start..], wide),
        };
        if self.from_nanos {
            wide.iter_mut().for_each(|value| *value = value.div_euclid(NANOS_A_MICRO));
        } else if self.multiply != 1 {
            wide.iter_mut().for_each(|value| *value = value.wrapping_mul(self.multiply));
        }
        in_range
    }

    fn widen_from<T: Copy + Into<i64>>(&self, from: &[T], wide: &mut [i64]) -> bool {
        let Self { low, high, .. } = *self;
        vectorised(
            #[inline(always)]
            move || {
                let mut outside = 0;
                for (wide, &value) in wide.iter_mut().zip(from) {
                    *wide = value.into();
                    outside |= -i64::from((*wide < low) | (*wide > high));
                }
                outside == 0
            },
        )
    }

    fn narrow_from(&self, from: &[[i64; 2]], wide: &mut [i64]) -> bool {
        let Self { low, high, .. } = *self;
        vectorised(
            #[inline(always)]
            move || {
                let mut outside = 0;
                for (wide, &[value, upper]) in wide.iter_mut().zip(from) {
                    *wide = value;
                    outside |= (upper ^ (value >> 63)) | -i64::from((value < low) | (value > high));
                }
                outside == 0
            },
        )
    }
}

/// Whether all of `values` lie from `low` to `high`.
pub(super) fn within<T: Copy + Ord>(values: &[T], low: T, high: T) -> bool {
    vectorised(
        #[inline(always)]
        move || !values.iter().fold(false, |outside, &value| outside | (value < low) | (value > high)),
    )
}

/// Writes `convert` of each of `from` to `to`.
pub(super) fn map<F: Copy, T>(from: &[F], to: &mut [T], convert: impl Fn(F) -> T) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = convert(from));
}
