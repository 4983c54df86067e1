//! Checked arithmetic on integers and decimals.
//!
//! Each operation runs in the fewest bits that its operands' bounds allow. Where those would need a product beyond 128
//! bits or a division beyond 64, a test on each row sends the rare operands that really do to the runtime.

use planc_machine::{Code, Int, Ty, Val};
use planc_plan::bounds::{self, Bounds, Rounding};
use planrun_abi::{Failure, Outcome};

use crate::SqlValue;
use crate::step::{Step, WIDE, choose_rarely, native};
use crate::value::held_type;

/// A signed integer of any width, with a scale.
#[derive(Clone, Copy)]
pub(crate) struct Exact<'c> {
    pub(crate) data: Val<'c>,
    pub(crate) bounds: Bounds,
    pub(crate) scale: u8,
}

/// What is done to the digits of two exact numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    /// The divisor is not zero.
    Divide(Rounding),
    /// The divisor is not zero.
    Remainder,
}

impl<'c> Exact<'c> {
    pub(crate) fn new(code: &Code<'_, 'c>, value: &SqlValue<'c>) -> Self {
        let data = value.integer(code, crate::stored_type(value.ty.physical()));
        Self { data, bounds: value.bounds(), scale: value.ty.scale() }
    }

    pub(crate) fn constant(code: &Code<'_, 'c>, value: i128) -> Self {
        Self { data: code.int(Ty::I128, value), bounds: (value, value), scale: 0 }
    }

    /// The same number, where it is known to lie within `limits`.
    pub(crate) fn clamped(self, limits: Bounds) -> Self {
        Self { bounds: bounds::clamp(self.bounds, limits), ..self }
    }

    pub(crate) fn narrowest(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.sext(self.data, holder(self.bounds))
    }

    /// Whether it lies outside `limits`, which include zero, or `None` if it never does.
    pub(crate) fn is_outside(self, code: &Code<'_, 'c>, limits: Bounds) -> Option<Val<'c>> {
        (!bounds::within(self.bounds, limits)).then(|| {
            let data = self.narrowest(code);
            let (least, most) = bounds::clamp(limits, bounds::signed(data.ty().bits()));
            code.icmp(Int::UGT, code.sub(data, code.like(data, least)), code.like(data, most.wrapping_sub(least)))
        })
    }

    /// The digits with zeros appended, in a type that holds them.
    fn shifted(self, code: &Code<'_, 'c>, digits: u8, ty: Ty) -> Val<'c> {
        let data = code.sext(self.data, ty);
        if digits == 0 { data } else { code.mul(data, code.int(ty, 10i128.pow(digits.into()))) }
    }
}

/// Fails where `divisor` is zero, and gives one that is safe to divide by even where an operand is NULL.
pub(crate) fn checked_divisor<'c>(step: &Step<'_, '_, 'c>, divisor: Exact<'c>) -> Exact<'c> {
    let code = step.code;
    let data = divisor.narrowest(code);
    if bounds::contains(divisor.bounds, 0) {
        step.fail_if(code.is_zero(data), Failure::DivisionByZero);
    }
    let (least, most) = divisor.bounds;
    match step.valid {
        _ if least == most && least > 0 => Exact { scale: divisor.scale, ..Exact::constant(code, least) },
        Some(valid) => {
            let data = code.select(valid, data, code.like(data, 1));
            Exact { data, bounds: bounds::hull(divisor.bounds, (1, 1)), ..divisor }
        }
        None => divisor,
    }
}

/// The data of the step's result: `operation` on the operands' digits with `shifts` zeros appended, read at `scale`.
pub(crate) fn combine<'c>(
    step: &Step<'_, '_, 'c>,
    operation: Operation,
    operands: [Exact<'c>; 2],
    shifts: [u8; 2],
    scale: u8,
) -> Val<'c> {
    let code = step.code;
    if let Some(data) = in_line(step, operation, operands, shifts, scale) {
        return data;
    }
    let wide = || in_runtime(step, operation, operands, shifts, scale);
    let most = if matches!(operation, Operation::Add | Operation::Subtract) { i128::MAX } else { i64::MAX.into() };
    let limits = shifts.map(|digits| 10i128.checked_pow(digits.into()).map_or(0, |factor| most / factor));
    // A product takes the least 64-bit integer too, which makes the test shorter. A quotient may overflow on it.
    let limits = limits.map(|most| (if operation == Operation::Multiply { !most } else { -most }, most));
    if limits.contains(&(0, 0)) {
        return wide();
    }
    let is_wide = [0, 1].into_iter().filter_map(|side| operands[side].is_outside(code, limits[side]));
    let is_wide = is_wide.reduce(|a, b| code.or(a, b)).expect("operands within the limits are combined in line");
    if is_wide.constant() == Some(1) {
        return wide();
    }
    choose_rarely(code, is_wide, wide, || {
        let narrow = [0, 1].map(|side| operands[side].clamped(limits[side]));
        in_line(step, operation, narrow, shifts, scale).expect("operands within the limits are combined in line")
    })
}

/// The data of the step's result: `number` at its scale. It fails where `overflowed` holds or that does not fit.
pub(crate) fn fit<'c>(step: &Step<'_, '_, 'c>, number: Exact<'c>, overflowed: Option<Val<'c>>) -> Val<'c> {
    let code = step.code;
    let Some(digits) = step.ty.scale().checked_sub(number.scale) else {
        overflowed.into_iter().for_each(|overflowed| step.fail_if(overflowed, Failure::Overflow));
        return drop_digits(step, number, step.ty.scale(), Rounding::Nearest);
    };
    let (least, most) = bounds::of(step.ty).expect("the type is stored as an integer");
    let factor = 10i128.pow(digits.into());
    let limits = (least / factor, most / factor);
    let failures = overflowed.into_iter().chain(number.is_outside(code, limits));
    if let Some(failed) = failures.reduce(|a, b| code.or(a, b)) {
        step.fail_if(failed, Failure::Overflow);
    }
    let result = bounds::shift(bounds::clamp(number.bounds, limits), digits).expect("the limits fit the type");
    code.sext(number.shifted(code, digits, holder(result)), held_type(step.ty))
}

/// The data of the step's result: `number` rounded to at most `scale` digits after the point.
pub(crate) fn drop_digits<'c>(step: &Step<'_, '_, 'c>, number: Exact<'c>, scale: u8, rounding: Rounding) -> Val<'c> {
    if number.scale <= scale {
        return fit(step, number, None);
    }
    let operands = [number, Exact::constant(step.code, 1)];
    combine(step, Operation::Divide(rounding), operands, [0, number.scale - scale], scale)
}

/// The data of the step's result: `number` without its sign.
pub(crate) fn abs<'c>(step: &Step<'_, '_, 'c>, number: Exact<'c>) -> Val<'c> {
    let code = step.code;
    let bounds = (0, bounds::magnitude(number.bounds));
    let data = code.sext(number.data, holder(bounds));
    let data = code.select(code.icmp(Int::SLT, data, code.like(data, 0)), code.neg(data), data);
    fit(step, Exact { data, bounds, ..number }, None)
}

/// The narrowest of the types that arithmetic is done in that holds `bounds`.
pub(crate) fn holder(bounds: Bounds) -> Ty {
    Ty::Int([32, 64].into_iter().find(|&bits| bounds::within(bounds, bounds::signed(bits))).unwrap_or(128))
}

/// Emits nothing and gives `None` if the operands are too wide.
fn in_line<'c>(
    step: &Step<'_, '_, 'c>,
    operation: Operation,
    operands: [Exact<'c>; 2],
    shifts: [u8; 2],
    scale: u8,
) -> Option<Val<'c>> {
    let code = step.code;
    let (a, b) = (bounds::shift(operands[0].bounds, shifts[0])?, bounds::shift(operands[1].bounds, shifts[1])?);
    let both = bounds::hull(a, b);
    let load = |ty| [0, 1].map(|side| operands[side].shifted(code, shifts[side], ty));
    let (result, checked) = match operation {
        Operation::Add => (bounds::add(a, b), "sadd"),
        Operation::Subtract => (bounds::subtract(a, b), "ssub"),
        Operation::Multiply => (bounds::multiply(a, b), "smul"),
        Operation::Divide(_) | Operation::Remainder => {
            // The remainder is undefined wherever the quotient does not fit.
            let rounding = if let Operation::Divide(rounding) = operation { rounding } else { Rounding::Cut };
            let quotient = bounds::divide(a, b, rounding)?;
            let ty = Some(holder(bounds::hull(both, quotient))).filter(|ty| *ty != Ty::I128)?;
            let [dividend, divisor] = load(ty);
            let (data, bounds) = match operation {
                Operation::Remainder if both.0 >= 0 => (code.urem(dividend, divisor), bounds::remainder(a, b)),
                Operation::Remainder => (code.srem(dividend, divisor), bounds::remainder(a, b)),
                _ => (divide(code, dividend, divisor, rounding, both.0 >= 0), quotient),
            };
            return Some(fit(step, Exact { data, bounds, scale }, None));
        }
    };
    let needed = result.map(|result| holder(bounds::hull(both, result)));
    let must_fit_64 = held_type(step.ty) != Ty::I128 && holder(both) != Ty::I128 && scale <= step.ty.scale();
    let ty = match needed {
        Some(Ty::I128) if must_fit_64 => Ty::I64,
        None if operation == Operation::Multiply => return None,
        _ => needed.unwrap_or(Ty::I128),
    };
    let [x, y] = load(ty);
    let (data, overflowed) = match operation {
        _ if needed != Some(ty) => Some(code.overflowing(checked, x, y)).map(|(data, over)| (data, Some(over)))?,
        Operation::Add => (code.add(x, y), None),
        Operation::Subtract => (code.sub(x, y), None),
        // Narrow factors make a wide product in one instruction.
        _ => {
            let [x, y] = [(x, a), (y, b)].map(|(factor, bounds)| code.sext(code.sext(factor, holder(bounds)), ty));
            (code.mul(x, y), None)
        }
    };
    let held = bounds::signed(ty.bits());
    Some(fit(step, Exact { data, bounds: bounds::clamp(result.unwrap_or(held), held), scale }, overflowed))
}

fn divide<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>, rounding: Rounding, unsigned: bool) -> Val<'c> {
    let (zero, one) = (code.like(a, 0), code.like(a, 1));
    let is_negative = |value| if unsigned { code.bool(false) } else { code.icmp(Int::SLT, value, zero) };
    let quotient = if unsigned { code.udiv(a, b) } else { code.sdiv(a, b) };
    let (left, below_zero) = (code.sub(a, code.mul(quotient, b)), is_negative(code.xor(a, b)));
    let goes_away = match rounding {
        Rounding::Cut => return quotient,
        Rounding::Down => code.and(code.is_set(left), below_zero),
        Rounding::Up => code.and(code.is_set(left), code.not(below_zero)),
        Rounding::Nearest => {
            let [left, whole] = [left, b].map(|value| code.select(is_negative(value), code.neg(value), value));
            code.icmp(Int::UGE, left, code.sub(whole, left))
        }
    };
    code.add(quotient, code.select(goes_away, code.select(below_zero, code.neg(one), one), zero))
}

fn in_runtime<'c>(
    step: &Step<'_, '_, 'c>,
    operation: Operation,
    operands: [Exact<'c>; 2],
    shifts: [u8; 2],
    scale: u8,
) -> Val<'c> {
    let code = step.code;
    let name = match operation {
        Operation::Add => "_wide_add",
        Operation::Subtract => "_wide_subtract",
        Operation::Multiply => "_wide_multiply",
        Operation::Divide(Rounding::Nearest) => "_wide_divide",
        Operation::Divide(Rounding::Cut) => "_wide_quotient",
        Operation::Divide(Rounding::Down) => "_wide_floor",
        Operation::Divide(Rounding::Up) => "_wide_ceiling",
        Operation::Remainder => "_wide_remainder",
    };
    let [a, b] = operands.map(|operand| code.sext(operand.data, Ty::I128));
    let [a_shift, b_shift] = shifts.map(|digits| code.i32(digits.into()));
    let (outcome, result) = step.invoke(native(name, WIDE), &[a, b, a_shift, b_shift]);
    let number = Exact { data: code.load(Ty::I128, result), bounds: bounds::signed(128), scale };
    fit(step, number, Some(code.ne(outcome, code.i32(Outcome::Value as i32))))
}
