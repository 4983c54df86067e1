//! Equality and order of two values of one type. NaN equals itself and is above every other float.

use planc_machine::{Code, Float, Int, Ty, Val};
use planc_plan::{DAY, Expr, bounds};
use planrun_abi::{Interval, Physical, Value};

use crate::value::all_valid;
use crate::{SqlValue, View};

/// The days that a month counts for when intervals are compared.
const MONTH: i128 = 30;
/// The bits, sign included, of the microseconds in the longest interval.
const INTERVAL_BITS: u32 = 74;

/// Whether the values are equal. Their validity is ignored.
pub fn equal<'c>(code: &Code<'_, 'c>, a: &SqlValue<'c>, b: &SqlValue<'c>) -> Val<'c> {
    match operands(code, a, b) {
        Operands::Integers(a, b) => code.eq(a, b),
        Operands::Floats(a, b) => {
            let both_nan = code.and(code.fcmp(Float::UNO, a, a), code.fcmp(Float::UNO, b, b));
            code.or(code.fcmp(Float::OEQ, a, b), both_nan)
        }
        Operands::Strings(a, b) => a.equals(code, b),
    }
}

/// [`equal`], where `b` is the value of `source`. A string literal gets shorter code.
pub(crate) fn equal_to<'c>(code: &Code<'_, 'c>, a: &SqlValue<'c>, b: &SqlValue<'c>, source: &Expr) -> Val<'c> {
    match source.as_literal() {
        Some(Value::Bytes(bytes)) => View::split(code, a.data).equals(code, View::constant(code, bytes)),
        _ => equal(code, a, b),
    }
}

/// Whether the values are equal or both NULL.
pub fn same<'c>(code: &Code<'_, 'c>, a: &SqlValue<'c>, b: &SqlValue<'c>) -> Val<'c> {
    let equal = equal(code, a, b);
    let Some(both) = all_valid(code, &[*a, *b]) else { return equal };
    code.select(both, equal, code.eq(a.is_valid(code), b.is_valid(code)))
}

/// Whether `a` sorts before `b`. Their validity is ignored.
pub fn less<'c>(code: &Code<'_, 'c>, a: &SqlValue<'c>, b: &SqlValue<'c>) -> Val<'c> {
    match operands(code, a, b) {
        Operands::Integers(a, b) => code.icmp(Int::SLT, a, b),
        Operands::Floats(a, b) => code.and(code.fcmp(Float::ULT, a, b), code.fcmp(Float::ORD, a, a)),
        Operands::Strings(a, b) => code.icmp(Int::SLT, a.order(code, b), code.i32(0)),
    }
}

/// -1, 0 or 1 in 32 bits, as `a` sorts before, with or after `b`. Their validity is ignored.
pub fn order<'c>(code: &Code<'_, 'c>, a: &SqlValue<'c>, b: &SqlValue<'c>) -> Val<'c> {
    if a.is_string() {
        return View::split(code, a.data).order(code, View::split(code, b.data));
    }
    code.sub(code.zext(less(code, b, a), Ty::I32), code.zext(less(code, a, b), Ty::I32))
}

/// An unsigned integer that sorts as a value does that is not a string, and how many of its low bits can be set.
///
/// The integer is 64 bits wide if that suffices, else 128. It is zero for NULL. It depends on the value's range, so
/// only values of one range can be compared by it.
pub fn order_bits<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>) -> (Val<'c>, u32) {
    let holder = |bits| if bits <= 64 { Ty::I64 } else { Ty::I128 };
    let (key, bits) = match value.ty.physical() {
        Physical::F32 | Physical::F64 => {
            let bits = value.data.ty().bits();
            let raw = code.bitcast(value.canonical(code).data, Ty::Int(bits));
            let flipped = code.or(code.ashr(raw, code.like(raw, (bits - 1).into())), code.like(raw, 1 << (bits - 1)));
            (code.zext(code.xor(raw, flipped), Ty::I64), bits)
        }
        Physical::Interval => {
            let length = emit_interval_length(code, value.data);
            (code.add(length, code.like(length, 1 << (INTERVAL_BITS - 1))), INTERVAL_BITS)
        }
        _ => {
            let (least, most) = value.bounds();
            let bits = (128 - most.abs_diff(least).leading_zeros()).max(1);
            (code.sub(value.integer(code, holder(bits)), code.int(holder(bits), least)), bits)
        }
    };
    (value.zero_if_null(code, key), bits)
}

/// The microseconds that an interval counts for.
pub(crate) fn interval_length(interval: Interval) -> i128 {
    (i128::from(interval.months) * MONTH + i128::from(interval.days)) * DAY + i128::from(interval.micros)
}

/// Emits [`interval_length`].
pub(crate) fn emit_interval_length<'c>(code: &Code<'_, 'c>, interval: Val<'c>) -> Val<'c> {
    let part = |offset: usize, ty| code.trunc(code.lshr(interval, code.like(interval, 8 * offset as i128)), ty);
    let months = code.sext(part(std::mem::offset_of!(Interval, months), Ty::I32), Ty::I64);
    let days = code.sext(part(std::mem::offset_of!(Interval, days), Ty::I32), Ty::I64);
    let micros = code.sext(part(std::mem::offset_of!(Interval, micros), Ty::I64), Ty::I128);
    let days = code.sext(code.add(code.mul(months, code.like(months, MONTH)), days), Ty::I128);
    code.add(code.mul(days, code.like(days, DAY)), micros)
}

enum Operands<'c> {
    /// Signed, and of one width.
    Integers(Val<'c>, Val<'c>),
    Floats(Val<'c>, Val<'c>),
    Strings(View<'c>, View<'c>),
}

fn operands<'c>(code: &Code<'_, 'c>, a: &SqlValue<'c>, b: &SqlValue<'c>) -> Operands<'c> {
    match a.ty.physical() {
        Physical::F32 | Physical::F64 => Operands::Floats(a.data, b.data),
        Physical::Str => Operands::Strings(View::split(code, a.data), View::split(code, b.data)),
        Physical::Interval => {
            Operands::Integers(emit_interval_length(code, a.data), emit_interval_length(code, b.data))
        }
        physical => {
            let is_narrow = bounds::within(bounds::hull(a.bounds(), b.bounds()), bounds::signed(64));
            let ty = if physical == Physical::I128 && is_narrow { Ty::I64 } else { crate::stored_type(physical) };
            Operands::Integers(a.integer(code, ty), b.integer(code, ty))
        }
    }
}
