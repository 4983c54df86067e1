//! Functions that choose among their arguments.

use planc_plan::{Comparison, Expr, ExprKind, Result};

use super::Scalars;
use crate::builder::Builder;
use crate::compare;

/// Each argument of `greatest` is compared with every later one.
const MOST_COMPARED: usize = 100;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Conditions";
    all.add_variadic("coalesce(value T...) T", "The first value that is not NULL.", |at, args| Ok(at.coalesce(args)));
    all.add("ifnull nvl(value T, otherwise T) T", "`value`, unless it is NULL.", |at, [value, otherwise]| {
        Ok(at.coalesce([value, otherwise]))
    });
    all.add("if iif(condition BOOLEAN, then T, otherwise T) T", "`then` if the condition is true.", |at, args| {
        let [condition, then, otherwise] = args;
        Ok(at.case([[condition, then]], otherwise))
    });
    all.add(
        "nullif(value ANY, unwanted ANY) ANY",
        "NULL if the two are equal, else `value`.",
        |at, [value, unwanted]| {
            if value == at.null(value.ty) {
                return Ok(value);
            }
            let equal = compare(Comparison::Equal, value.clone().into(), unwanted.into(), at.span)?;
            Ok(at.case([[equal, at.null(value.ty)]], value))
        },
    );
    all.add_variadic("greatest(value T...) T", "The greatest value that is not NULL.", |at, args| {
        extreme(at, Comparison::GreaterOrEqual, args)
    });
    all.add_variadic("least(value T...) T", "The least value that is not NULL.", |at, args| {
        extreme(at, Comparison::LessOrEqual, args)
    });
    all.add("try(value ANY) ANY", "NULL where computing the value fails.", |at, [value]| {
        let ty = value.ty;
        Ok(at.expr(ExprKind::Try(Box::new(value)), ty))
    });
    all.add("error(message VARCHAR) ANY", "Stops the run with this message.", |at, [message]| {
        at.call("_fail", [message])
    });
    all.add("typeof pg_typeof(value ANY) VARCHAR", "The name of the value's type.", |at, [value]| {
        Ok(at.text(&value.ty.to_string()))
    });
}

fn extreme(at: Builder, beats: Comparison, mut args: Vec<Expr>) -> Result<Expr> {
    if args.len() > MOST_COMPARED {
        return Err(at.mistake(format!("`greatest` and `least` take at most {MOST_COMPARED} arguments")));
    }
    let arm = |position: usize| {
        let candidate = &args[position];
        let holds_against = |rival: &Expr| {
            at.coalesce([at.compare(beats, candidate.clone(), rival.clone()), at.is_not_null(candidate.clone())])
        };
        [at.and(args[position + 1..].iter().map(holds_against).collect()), candidate.clone()]
    };
    let arms: Vec<_> = (0..args.len() - 1).map(arm).collect();
    let last = args.pop().expect("at least one argument");
    Ok(if arms.is_empty() { last } else { at.case(arms, last) })
}
