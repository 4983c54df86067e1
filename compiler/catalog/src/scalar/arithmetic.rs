//! Operators on numbers.

use planc_plan::Primitive::{self, *};
use planc_plan::{Comparison, Expr, Result};
use planrun_abi::SqlType::{self, BigInt, Double, TinyInt};
use planrun_abi::Value;

use super::Scalars;
use crate::builder::Builder;
use crate::registry::fixed;
use crate::unify::{HUGE_INTEGER, decimal, is_whole, whole_digits};
use crate::{common_type, literal, unify};

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Numbers";
    all.add("+ add(a NUMBER, b NUMBER) NUMBER", "The sum. Decimals keep the larger scale.", |at, pair| {
        additive(at, Add, pair)
    });
    all.add("- subtract(a NUMBER, b NUMBER) NUMBER", "The difference.", |at, pair| additive(at, Subtract, pair));
    all.add("* multiply(a NUMBER, b NUMBER) NUMBER", "The product. The scales of decimals add up.", multiply);
    all.add(
        "/(a NUMBER, b NUMBER) DOUBLE",
        "The quotient. `CAST(a / b AS DECIMAL(p,s))` of exact numbers is exact, and rounds half away from zero.",
        divide,
    );
    all.add(
        "// divide(a NUMBER, b NUMBER) NUMBER",
        "The quotient of integers, cut towards zero. For other numbers it is `/`.",
        |at, [a, b]| match (a.ty, b.ty) {
            (left, right) if left.is_integer() && right.is_integer() => in_common_type(at, Quotient, [a, b]),
            (left, right) if is_whole(left) && is_whole(right) => Ok(at.primitive(Quotient, [a, b], HUGE_INTEGER)),
            _ => divide(at, [a, b]),
        },
    );
    all.add("div(a EXACT, b EXACT) DECIMAL", "The quotient, cut towards zero.", |at, pair: [Expr; 2]| {
        Ok(at.primitive(Quotient, pair, HUGE_INTEGER))
    });
    all.add("% mod(a NUMBER, b NUMBER) NUMBER", "The remainder, with the sign of the dividend.", |at, [a, b]| {
        if !has_decimal_result(&a, &b) {
            return in_common_type(at, Remainder, [a, b]);
        }
        let ty = decimal(whole_digits(a.ty).max(whole_digits(b.ty)), a.ty.scale().max(b.ty.scale()));
        Ok(at.primitive(Remainder, [a, b], ty))
    });
    all.forward("** ^(a DOUBLE, b DOUBLE) DOUBLE", "The power.", "pow");
    all.add("+(x NUMBER) NUMBER", "The number itself.", |_, [x]| Ok(x));
    all.add("-(x NUMBER) NUMBER", "The number with the other sign.", |at, [x]| Ok(negate(at, x)));
    all.add("abs @(x NUMBER) NUMBER", "The number without its sign.", |at, [x]| {
        let ty = x.ty;
        Ok(at.primitive(Abs, [x], ty))
    });
    all.add("sign(x NUMBER) TINYINT", "-1, 0 or 1.", |at, [x]| {
        if x.ty.is_float() {
            return at.call("_sign", [x]);
        }
        let is = |comparison| at.cast(at.compare_with_zero(comparison, x.clone()), TinyInt);
        Ok(at.primitive(Subtract, [is(Comparison::Greater), is(Comparison::Less)], TinyInt))
    });
    all.add("&(a INT, b INT) INT", "The bits set in both.", |at, pair| in_common_type(at, BitAnd, pair));
    all.add("|(a INT, b INT) INT", "The bits set in either.", |at, pair| in_common_type(at, BitOr, pair));
    all.add("xor(a INT, b INT) INT", "The bits set in one only.", |at, pair| in_common_type(at, BitXor, pair));
    all.add("~(x INT) INT", "Every bit inverted.", |at, [x]| {
        let ty = x.ty;
        Ok(at.primitive(BitXor, [x, at.stored(-1, ty)], ty))
    });
    all.add("<<(x INT, bits INT) INT", "The bits moved up.", |at, pair| shift(at, "_shift_left", pair));
    all.add(">>(x INT, bits INT) INT", "The bits moved down.", |at, pair| shift(at, "_shift_right", pair));
    all.add("bit_count(x INT) TINYINT", "How many bits are set.", |at, [x]| {
        let mask = (u64::MAX >> (64 - 8 * x.ty.physical().width())).cast_signed();
        at.call("_bit_count", [at.by_constant(BitAnd, at.cast(x, BigInt), mask)])
    });
}

fn has_decimal_result(a: &Expr, b: &Expr) -> bool {
    matches!(common_type(a.ty, b.ty), Some(SqlType::Decimal { .. }))
}

fn in_common_type(at: Builder, primitive: Primitive, pair: [Expr; 2]) -> Result<Expr> {
    let pair = unify(pair.map(Into::into).into(), at.span)?;
    let ty = pair[0].ty;
    Ok(at.primitive(primitive, pair, ty))
}

fn additive(at: Builder, primitive: Primitive, [a, b]: [Expr; 2]) -> Result<Expr> {
    if !has_decimal_result(&a, &b) {
        return in_common_type(at, primitive, [a, b]);
    }
    let ty = decimal(whole_digits(a.ty).max(whole_digits(b.ty)) + 1, a.ty.scale().max(b.ty.scale()));
    Ok(at.primitive(primitive, [a, b], ty))
}

fn multiply(at: Builder, [a, b]: [Expr; 2]) -> Result<Expr> {
    if !has_decimal_result(&a, &b) {
        return in_common_type(at, Multiply, [a, b]);
    }
    let scale = a.ty.scale() + b.ty.scale();
    if scale > SqlType::MAX_PRECISION {
        return Err(at
            .mistake(format!("the product of {} and {} needs a scale of {scale}, and the most is 38", a.ty, b.ty))
            .with_help("round one factor, or cast it to DOUBLE"));
    }
    // A constant counts with the digits that it has, which keeps more products within 64 bits.
    let digits = |factor: &Expr| match literal::integer(factor) {
        Some(constant) => constant.unsigned_abs().max(1).ilog10() as u8 + 1,
        None => whole_digits(factor.ty),
    };
    let ty = decimal(digits(&a) + digits(&b), scale);
    Ok(at.primitive(Multiply, [a, b], ty))
}

fn divide(at: Builder, [a, b]: [Expr; 2]) -> Result<Expr> {
    if a.ty.is_exact() && b.ty.is_exact() {
        return Ok(at.primitive(Divide, [a, b], Double));
    }
    in_common_type(at, Divide, [a, b])
}

/// A negative constant is written as a negation, and is a constant to the rules that ask for one.
fn negate(at: Builder, x: Expr) -> Expr {
    let ty = x.ty;
    match x.as_literal() {
        Some(&Value::Int(int)) if ty.range().is_some_and(|range| range.contains(&-int)) => at.stored(-int, ty),
        Some(&Value::Float(float)) => Expr::literal(Value::Float(-float), ty, at.span),
        _ => at.primitive(Negate, [x], ty),
    }
}

fn shift(at: Builder, native: &str, pair: [Expr; 2]) -> Result<Expr> {
    let [x, bits] = fixed(unify(pair.map(Into::into).into(), at.span)?);
    let ty = x.ty;
    Ok(at.cast(at.call(native, [x, bits])?, ty))
}
