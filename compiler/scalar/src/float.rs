//! Floats: rounding to whole numbers, and conversion from and to exact numbers.
//!
//! Baseline x86-64 has no rounding instruction, so rounding is done by adding and taking away a number so large that
//! no fraction is left.

use planc_machine::{Code, Float, Ty, Val};
use planc_plan::bounds::{self, Rounding};
use planrun_abi::{Failure, SqlType};

use crate::exact::Exact;
use crate::step::{Step, WIDE, choose_rarely, native};
use crate::value::held_type;

/// The float without its sign.
pub(crate) fn abs<'c>(code: &Code<'_, 'c>, float: Val<'c>) -> Val<'c> {
    code.intrinsic("llvm.fabs", &[float.ty()], &[float])
}

/// The float as a whole number.
pub(crate) fn round<'c>(code: &Code<'_, 'c>, float: Val<'c>, rounding: Rounding) -> Val<'c> {
    let one_if = |condition| code.select(condition, code.float(float.ty(), 1.0), code.zero(float.ty()));
    match rounding {
        Rounding::Down => {
            let nearest = round_to_even(code, float);
            code.fsub(nearest, one_if(code.fcmp(Float::OGT, nearest, float)))
        }
        Rounding::Up => code.fneg(round(code, code.fneg(float), Rounding::Down)),
        Rounding::Cut => with_sign(code, round(code, abs(code, float), Rounding::Down), float),
        Rounding::Nearest => {
            let size = abs(code, float);
            let whole = round(code, size, Rounding::Down);
            let is_half = code.fcmp(Float::OGE, code.fsub(size, whole), code.float(float.ty(), 0.5));
            with_sign(code, code.fadd(whole, one_if(is_half)), float)
        }
    }
}

/// An exact number as a float of type `to`.
pub(crate) fn from_exact<'c>(step: &Step<'_, '_, 'c>, number: Exact<'c>, to: Ty) -> Val<'c> {
    let code = step.code;
    // One division rounds correctly as long as both of its operands are exact.
    let limits = bounds::signed(if number.scale == 0 { 64 } else { f64::MANTISSA_DIGITS + 1 });
    let narrow = || {
        let digits = number.clamped(limits).narrowest(code);
        match number.scale {
            0 => code.to_float(digits, to),
            scale => code.to_float(code.fdiv(code.to_float(digits, Ty::F64), power_of_ten(code, scale)), to),
        }
    };
    let wide = || {
        let args = [code.sext(number.data, Ty::I128), code.i32(number.scale.into())];
        code.to_float(code.load(Ty::F64, step.invoke(native("_wide_to_double", WIDE), &args).1), to)
    };
    match number.is_outside(code, limits) {
        Some(is_wide) => choose_rarely(code, is_wide, wide, narrow),
        None => narrow(),
    }
}

/// The quotient of two exact numbers as a float of type `to`. The divisor is not zero.
pub(crate) fn ratio<'c>(step: &Step<'_, '_, 'c>, dividend: Exact<'c>, divisor: Exact<'c>, to: Ty) -> Val<'c> {
    let code = step.code;
    let (mut above, mut below) = (dividend, from_exact(step, divisor, Ty::F64));
    // Dividing by a count rounds only once, so that the mean of equal numbers is that number.
    if divisor.scale == 0 && dividend.scale > 0 {
        (above, below) = (Exact { scale: 0, ..dividend }, code.fmul(below, power_of_ten(code, dividend.scale)));
    }
    code.to_float(code.fdiv(from_exact(step, above, Ty::F64), below), to)
}

/// A float as the step's exact type. A half goes to the even integer, but away from zero in a decimal.
pub(crate) fn to_exact<'c>(step: &Step<'_, '_, 'c>, float: Val<'c>) -> Val<'c> {
    let code = step.code;
    let float = code.to_float(float, Ty::F64);
    let (_, most) = bounds::of(step.ty).expect("the type is exact");
    let limit = |sign: f64| code.float(Ty::F64, sign * (most + 1) as f64);
    let (whole, from_below) = match step.ty {
        SqlType::Decimal { scale, .. } => {
            (round(code, code.fmul(float, power_of_ten(code, scale)), Rounding::Nearest), Float::OGT)
        }
        _ => (round_to_even(code, float), Float::OGE),
    };
    let fits = code.and(code.fcmp(from_below, whole, limit(-1.0)), code.fcmp(Float::OLT, whole, limit(1.0)));
    step.fail_if(code.not(fits), Failure::Overflow);
    // The data of a NULL may not fit either.
    let whole = if step.valid.is_some() { code.select(fits, whole, code.zero(Ty::F64)) } else { whole };
    if held_type(step.ty) != Ty::I128 {
        return code.to_int(whole, held_type(step.ty));
    }
    choose_rarely(
        code,
        code.fcmp(Float::OGE, abs(code, whole), code.float(Ty::F64, i64::MAX as f64)),
        || code.load(Ty::I128, step.invoke(native("_wide_from_double", SqlType::Double), &[whole]).1),
        || code.sext(code.to_int(whole, Ty::I64), Ty::I128),
    )
}

fn round_to_even<'c>(code: &Code<'_, 'c>, float: Val<'c>) -> Val<'c> {
    let digits = if float.ty() == Ty::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let (size, no_fraction) = (abs(code, float), code.float(float.ty(), (1u64 << (digits - 1)) as f64));
    let whole = with_sign(code, code.fsub(code.fadd(size, no_fraction), no_fraction), float);
    code.select(code.fcmp(Float::OLT, size, no_fraction), whole, float)
}

fn with_sign<'c>(code: &Code<'_, 'c>, size: Val<'c>, sign: Val<'c>) -> Val<'c> {
    code.intrinsic("llvm.copysign", &[size.ty()], &[size, sign])
}

fn power_of_ten<'c>(code: &Code<'_, 'c>, exponent: u8) -> Val<'c> {
    code.float(Ty::F64, 10i128.pow(exponent.into()) as f64)
}
