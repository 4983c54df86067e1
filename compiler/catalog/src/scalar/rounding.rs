//! Rounding.

use planc_plan::Primitive::{self, Ceiling, Floor, Truncate};
use planc_plan::{Expr, Result};
use planrun_abi::SqlType::{self, Decimal, Double};
use planrun_functions::RoundingMode;

use super::Scalars;
use crate::builder::Builder;
use crate::literal;
use crate::unify::{decimal, whole_digits};

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Numbers";
    all.add(
        "round(x NUMBER, digits BIGINT = 0) NUMBER",
        "Rounds half away from zero. A decimal's scale shrinks to `digits`, if that is a constant.",
        |at, args| round(at, RoundingMode::HalfAway, args),
    );
    all.add("round_even roundbankers(x NUMBER, digits BIGINT = 0) NUMBER", "Rounds half to even.", |at, args| {
        round(at, RoundingMode::HalfEven, args)
    });
    all.add("trunc truncate(x NUMBER, digits BIGINT = 0) NUMBER", "Cuts towards zero.", |at, args| {
        round(at, RoundingMode::TowardsZero, args)
    });
    all.add("floor(x NUMBER) NUMBER", "Rounds down to a whole number. An integer gives a DOUBLE.", |at, [x]| {
        Ok(to_whole(at, Floor, x))
    });
    all.add("ceil ceiling(x NUMBER) NUMBER", "Rounds up to a whole number. An integer gives a DOUBLE.", |at, [x]| {
        Ok(to_whole(at, Ceiling, x))
    });
}

fn to_whole(at: Builder, primitive: Primitive, x: Expr) -> Expr {
    let ty = with_scale(x.ty, 0);
    if ty.is_integer() { at.cast(x, Double) } else { at.primitive(primitive, [x], ty) }
}

fn round(at: Builder, mode: RoundingMode, [x, digits]: [Expr; 2]) -> Result<Expr> {
    let (from, constant) = (x.ty, literal::integer(&digits));
    let scale = constant.map_or(from.scale(), |digits| digits.clamp(0, from.scale().into()) as u8);
    let (ty, mode_number) = (with_scale(from, scale), at.bigint(mode as i64));
    Ok(match (mode, constant) {
        (RoundingMode::TowardsZero, Some(0)) if from.is_float() => at.primitive(Truncate, [x], ty),
        _ if from.is_float() => at.cast(at.call("_round", [x, digits, mode_number])?, ty),
        (_, Some(0..)) if ty == from => x,
        (RoundingMode::HalfAway, Some(0..)) => at.cast(x, ty),
        (RoundingMode::TowardsZero, Some(0..)) => at.primitive(Truncate, [x], ty),
        _ => {
            let from_scale = at.scale_of(&x);
            let x = at.cast(x, decimal(whole_digits(from), from.scale()));
            let wide = decimal(SqlType::MAX_PRECISION, scale);
            at.cast(at.call_as("_round", [x, from_scale, digits, mode_number, at.bigint(scale.into())], wide)?, ty)
        }
    })
}

/// The digits that a decimal drops leave room for a carry.
fn with_scale(ty: SqlType, scale: u8) -> SqlType {
    if let Decimal { precision, .. } = ty { Decimal { precision, scale } } else { ty }
}
