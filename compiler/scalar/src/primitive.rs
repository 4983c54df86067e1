//! The functions whose code is generated in line.

use planc_machine::{Float, Ty, Val};
use planc_plan::bounds::{self, Rounding};
use planc_plan::{Expr, Primitive};
use planrun_abi::{Failure, SqlType, Value};

use crate::exact::{self, Exact, Operation};
use crate::step::{Step, native};
use crate::value::held_type;
use crate::{SqlValue, View, calendar, float, like};

/// The result of `primitive`. `args` are the values of `operands`.
pub(crate) fn emit<'c>(
    step: &Step<'_, '_, 'c>,
    primitive: Primitive,
    operands: &[Expr],
    args: &[SqlValue<'c>],
) -> SqlValue<'c> {
    let code = step.code;
    let (first, last) = (&args[0], &args[args.len() - 1]);
    let civil = |part: usize| code.sext(calendar::civil(code, first.data)[part], held_type(step.ty));
    step.result(match primitive {
        Primitive::Like => {
            let pattern =
                if let Some(Value::Bytes(pattern)) = operands[1].as_literal() { Some(&pattern[..]) } else { None };
            return like::emit(step, args, pattern);
        }
        Primitive::ByteLength => View::split(code, first.data).length(code),
        Primitive::Year => civil(0),
        Primitive::Month => civil(1),
        Primitive::Day => civil(2),
        _ if first.ty.is_float() => on_floats(step, primitive, first.data, last.data),
        _ => on_exact(step, primitive, Exact::new(code, first), Exact::new(code, last)),
    })
}

/// `b` is `a` for a function of one operand.
fn on_floats<'c>(step: &Step<'_, '_, 'c>, primitive: Primitive, a: Val<'c>, b: Val<'c>) -> Val<'c> {
    let code = step.code;
    if primitive.divides() {
        step.fail_if(code.fcmp(Float::OEQ, b, code.zero(b.ty())), Failure::DivisionByZero);
    }
    match primitive {
        Primitive::Add => code.fadd(a, b),
        Primitive::Subtract => code.fsub(a, b),
        Primitive::Multiply => code.fmul(a, b),
        Primitive::Divide => code.fdiv(a, b),
        Primitive::Quotient => float::round(code, code.fdiv(a, b), Rounding::Cut),
        Primitive::Remainder => {
            let doubles = [a, b].map(|float| code.to_float(float, Ty::F64));
            let (_, result) = step.invoke(native("_float_remainder", SqlType::Double), &doubles);
            code.to_float(code.load(Ty::F64, result), a.ty())
        }
        Primitive::Negate => code.fneg(a),
        Primitive::Abs => float::abs(code, a),
        Primitive::Floor => float::round(code, a, Rounding::Down),
        Primitive::Ceiling => float::round(code, a, Rounding::Up),
        Primitive::Truncate => float::round(code, a, Rounding::Cut),
        _ => unreachable!("{primitive:?} takes no floats"),
    }
}

/// `b` is `a` for a function of one operand.
fn on_exact<'c>(step: &Step<'_, '_, 'c>, primitive: Primitive, a: Exact<'c>, b: Exact<'c>) -> Val<'c> {
    let code = step.code;
    let b = if primitive.divides() { exact::checked_divisor(step, b) } else { b };
    let common = a.scale.max(b.scale);
    let aligned =
        |operation, scale| exact::combine(step, operation, [a, b], [common - a.scale, common - b.scale], scale);
    match primitive {
        Primitive::Add => aligned(Operation::Add, common),
        Primitive::Subtract => aligned(Operation::Subtract, common),
        Primitive::Multiply => exact::combine(step, Operation::Multiply, [a, b], [0, 0], a.scale + b.scale),
        Primitive::Divide => float::ratio(step, a, b, held_type(step.ty)),
        Primitive::DivideExactly => {
            let (up, down) = (step.ty.scale() + b.scale, a.scale);
            let shifts = [up.saturating_sub(down), down.saturating_sub(up)];
            exact::combine(step, Operation::Divide(Rounding::Nearest), [a, b], shifts, step.ty.scale())
        }
        Primitive::Quotient => aligned(Operation::Divide(Rounding::Cut), 0),
        Primitive::FloorQuotient => aligned(Operation::Divide(Rounding::Down), 0),
        Primitive::Remainder => aligned(Operation::Remainder, common),
        Primitive::Negate => exact::combine(step, Operation::Subtract, [Exact::constant(code, 0), a], [0, 0], a.scale),
        Primitive::Abs => exact::abs(step, a),
        Primitive::Floor => exact::drop_digits(step, a, 0, Rounding::Down),
        Primitive::Ceiling => exact::drop_digits(step, a, 0, Rounding::Up),
        Primitive::Truncate => exact::drop_digits(step, a, step.ty.scale(), Rounding::Cut),
        Primitive::Retype => exact::fit(step, Exact { scale: step.ty.scale(), ..a }, None),
        Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor => {
            let ty = exact::holder(bounds::hull(a.bounds, b.bounds));
            let (a, b) = (code.sext(a.data, ty), code.sext(b.data, ty));
            let data = match primitive {
                Primitive::BitAnd => code.and(a, b),
                Primitive::BitOr => code.or(a, b),
                _ => code.xor(a, b),
            };
            exact::fit(step, Exact { data, bounds: bounds::signed(ty.bits()), scale: 0 }, None)
        }
        _ => unreachable!("{primitive:?} is not arithmetic"),
    }
}
