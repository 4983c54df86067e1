//! Fitting the values of a typed file to a declared column: each survives unchanged, or is an error.

mod exact;
mod integers;
mod stored;

use planrun_abi::{Cell, ColumnSchema, Physical, SqlType, Str, Value};
pub use stored::{Stored, widen_half};

use self::integers::Integers;
use crate::{Outcome, Trouble, Values};

const CHARACTERS_SHOWN: usize = 60;

/// The way from a stored form to a declared column.
///
/// A reader writes stored values to [`Fit::target`], NULLs as zeros, and then calls [`Fit::finish`].
#[derive(Clone)]
pub struct Fit {
    stored: Stored,
    declared: ColumnSchema,
    way: Way,
}

#[derive(Clone, Copy)]
enum Way {
    /// Every stored value is a declared one.
    Same,
    /// Strings that have to be UTF-8.
    Text,
    /// Integers in the declared layout, whose range is to be checked.
    Checked(Integers),
    /// As `Checked`, for 128 bits.
    CheckedWide,
    Converted(Integers),
    Widened,
    /// Intervals written as text, since Parquet's own have neither a sign nor microseconds.
    Spelt,
    /// One value at a time.
    Each,
}

impl Fit {
    /// The way from `stored` to `declared`. There always is one, since NULLs fit any type.
    pub fn new(stored: Stored, declared: &ColumnSchema) -> Self {
        let same_layout = stored.physical == declared.ty.physical() && !stored.unsigned;
        let way = match (stored.ty, declared.ty, Integers::new(&stored, declared.ty)) {
            (SqlType::Varchar | SqlType::Blob, SqlType::Varchar, _) => Way::Text,
            (SqlType::Varchar, SqlType::Interval, _) => Way::Spelt,
            (SqlType::Real, SqlType::Double, _) => Way::Widened,
            (_, _, Some(integers)) if same_layout && integers.keeps_unit() => match stored.physical {
                Physical::I128 => Way::CheckedWide,
                _ => Way::Checked(integers),
            },
            (_, _, Some(integers)) => Way::Converted(integers),
            (_, ty, None) if same_layout && ty.range().is_none() => Way::Same,
            _ => Way::Each,
        };
        Self { stored, declared: declared.clone(), way }
    }

    /// The stored form.
    pub fn stored(&self) -> &Stored {
        &self.stored
    }

    /// The declared column.
    pub fn declared(&self) -> &ColumnSchema {
        &self.declared
    }

    /// Whether a stored integer is the declared value as it stands, if it fits at all.
    pub fn keeps_unit(&self) -> bool {
        Integers::new(&self.stored, self.declared.ty).is_some_and(|integers| integers.keeps_unit())
    }

    /// Where the reader writes stored values: `out` itself if the layouts agree, else `scratch`.
    pub fn target<'a>(&self, scratch: &'a mut Option<Values>, out: &'a mut Values) -> &'a mut Values {
        let target = match self.way {
            Way::Same | Way::Text | Way::Checked(_) | Way::CheckedWide => out,
            _ => scratch.get_or_insert_with(|| Values::new(self.stored.physical, out.capacity())),
        };
        target.set_all_valid();
        target
    }

    /// Makes declared values in `out` of the first `rows` that were written to [`Self::target`].
    ///
    /// # Safety
    /// Stored strings are alive, and all UTF-8 if `known_text` says so.
    pub unsafe fn finish(
        &self,
        scratch: &Option<Values>,
        out: &mut Values,
        rows: usize,
        known_text: bool,
    ) -> Outcome<()> {
        if let Some(raw) = scratch {
            match raw.valid() {
                Some(valid) => out.nullable_mut::<u8>().1[..rows].copy_from_slice(&valid[..rows]),
                None => out.set_all_valid(),
            }
        }
        let misfit = match (self.way, scratch) {
            (Way::Same, _) => None,
            (Way::Text, _) if known_text => None,
            // SAFETY: the caller vouches for the strings.
            (Way::Text, _) => out.data::<Str>()[..rows].iter().position(|view| unsafe { !is_text(view) }),
            (Way::Checked(integers), _) if integers.holds(out, rows) => None,
            (Way::CheckedWide, _) if self.holds_wide(out, rows) => None,
            (Way::Converted(integers), Some(raw)) if integers.convert(raw, self.stored.unsigned, out, rows) => None,
            (Way::Widened, Some(raw)) => {
                integers::map(&raw.data::<f32>()[..rows], out.data_mut(), f64::from);
                None
            }
            (Way::Spelt, raw) => self.convert_each(raw.as_ref(), out, rows, &|cell| {
                // SAFETY: the caller vouches for the strings.
                planrun_value::parse_interval(unsafe { cell.get::<Str>().bytes() }).ok().map(Value::Interval)
            }),
            (_, raw) => self.convert_each(raw.as_ref(), out, rows, &|cell| self.number(&cell.0)),
        };
        self.check_nulls(out.valid().map(|valid| &valid[..misfit.unwrap_or(rows)]))?;
        if !self.declared.nullable {
            out.set_all_valid();
        }
        let Some(row) = misfit else { return Ok(()) };
        let cell = scratch.as_ref().unwrap_or(out).get(row).unwrap_or_default();
        // SAFETY: the caller vouches for the strings.
        Err(Trouble::Misfit { index: row, problem: unsafe { self.problem(&cell) } })
    }

    /// Checks validity bytes against NOT NULL.
    pub fn check_nulls(&self, valid: Option<&[u8]>) -> Outcome<()> {
        let Some(valid) = valid.filter(|valid| !self.declared.nullable && valid.contains(&0)) else { return Ok(()) };
        let row = valid.iter().take_while(|&&byte| byte != 0).count();
        let problem = "NULL in a column declared NOT NULL\ndeclare the column without NOT NULL".to_owned();
        Err(Trouble::Misfit { index: row, problem })
    }

    /// The declared value of the stored number in `bytes`, if it fits. Order is preserved.
    pub fn number(&self, bytes: &[u8]) -> Option<Value> {
        exact::convert(&self.stored.number(bytes)?, self.stored.ty, self.declared.ty)
    }

    fn holds_wide(&self, values: &Values, rows: usize) -> bool {
        self.declared
            .ty
            .range()
            .is_some_and(|range| integers::within(&values.data()[..rows], *range.start(), *range.end()))
    }

    /// Converts `raw`, or else `out` in place, and returns the first row that does not fit.
    fn convert_each(
        &self,
        raw: Option<&Values>,
        out: &mut Values,
        rows: usize,
        convert: &dyn Fn(Cell) -> Option<Value>,
    ) -> Option<usize> {
        for row in 0..rows {
            let converted = match raw.unwrap_or(out).get(row).map(convert) {
                Some(None) => return Some(row),
                converted => converted.flatten(),
            };
            out.set(row, converted.map(|value| value.to_cell(self.declared.ty)));
        }
        None
    }

    /// # Safety
    /// A string in `cell` is alive.
    unsafe fn problem(&self, cell: &Cell) -> String {
        let (stored, declared) = (self.stored.ty, self.declared.ty);
        let text = match self.stored.physical {
            // SAFETY: the caller vouches for the string.
            Physical::Str => quoted(unsafe { cell.get::<Str>().bytes() }),
            Physical::Interval => planrun_value::to_text(&Value::Interval(*cell.get()), stored),
            _ => {
                let widest = SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale: stored.scale() };
                let shown = if stored.is_exact() { widest } else { stored };
                match self.stored.number(&cell.0).and_then(|value| exact::convert(&value, stored, shown)) {
                    Some(value) => planrun_value::to_text(&value, shown),
                    None => return format!("a value is beyond the range of {shown}\ncorrect the value in the file"),
                }
            }
        };
        match self.way {
            Way::Text => format!("{text} is not UTF-8\ndeclare the column as BLOB"),
            _ if stored == declared => format!("{text} does not fit {declared}\ndeclare the column with a wider type"),
            _ => format!("{text} does not fit {declared}\ndeclare the column as {stored}, which the file holds"),
        }
    }
}

fn quoted(bytes: &[u8]) -> String {
    let shown = &bytes[..bytes.len().min(CHARACTERS_SHOWN)];
    let more = if shown.len() < bytes.len() { "..." } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(shown))
}

/// # Safety
/// The string is alive.
#[inline]
unsafe fn is_text(view: &Str) -> bool {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
    if view.is_inline() && bytemuck::cast::<_, u128>(*view) & HIGH_BITS == 0 {
        return true;
    }
    // SAFETY: the caller vouches for the string.
    let bytes = unsafe { view.bytes() };
    bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok()
}
