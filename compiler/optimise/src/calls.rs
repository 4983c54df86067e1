//! What the passes need to know of aggregate calls.

use planc_plan::{AggregateCall, AggregateFunction, ColumnId, Columns, Expr, Span};
use planrun_abi::{SqlType, Value};

use crate::exprs::{coalesce, column};
use crate::nodes::{define, define_like};

/// A sum with this many digits to spare is taken not to overflow: that needs ten million terms of the greatest size.
const SPARE_DIGITS: u32 = 7;

/// `count(*)`, or with an argument the number of its values.
pub fn count(argument: Option<Expr>, span: Span) -> AggregateCall {
    AggregateCall::new(AggregateFunction::Count, argument.into_iter().collect(), SqlType::BigInt, span)
}

/// A call whose result has the type of its only argument.
pub fn of(function: AggregateFunction, argument: Expr) -> AggregateCall {
    let (ty, span) = (argument.ty, argument.span);
    AggregateCall::new(function, vec![argument], ty, span)
}

/// The value of `argument` in a group that has one row.
pub fn only(argument: Expr) -> AggregateCall {
    // `min` would turn -0.0 into 0.0.
    of(if argument.ty.is_float() { AggregateFunction::First } else { AggregateFunction::Min }, argument)
}

/// Adds `call` to `calls` unless it is there, and refers to its column.
pub fn add(columns: &mut Columns, calls: &mut Vec<(ColumnId, AggregateCall)>, call: AggregateCall) -> Expr {
    let span = call.span;
    let id = calls.iter().find(|(_, known)| *known == call).map(|(id, _)| *id).unwrap_or_else(|| {
        let id = define(columns, &format!("{:?}", call.function).to_lowercase(), call.ty);
        calls.push((id, call));
        id
    });
    column(columns, id, span)
}

/// Whether the call can raise an error, in its arguments or by itself.
pub fn can_fail(call: &AggregateCall) -> bool {
    call.exprs().any(Expr::can_fail) || can_overflow(call)
}

/// Whether it is a sum that may not fit its type.
pub fn can_overflow(call: &AggregateCall) -> bool {
    let greatest = |ty: SqlType| ty.range().map_or(0, |range| *range.end());
    // A sum of counts is itself a count.
    let counts = call.ty == SqlType::BigInt;
    call.function == AggregateFunction::Sum
        && !counts
        && greatest(call.args[0].ty) > greatest(call.ty) / 10i128.pow(SPARE_DIGITS)
}

/// Whether the call's result follows, to the last bit, from its results over any split of the rows.
pub fn merges_exactly(call: &AggregateCall) -> bool {
    merger(call).is_some() && !(call.function == AggregateFunction::Sum && call.ty.is_float())
}

/// The function that combines the call's results over parts of the rows, if there is one.
pub fn merger(call: &AggregateCall) -> Option<AggregateFunction> {
    use AggregateFunction::*;
    match call.function {
        _ if call.distinct || can_overflow(call) => None,
        Count => Some(Sum),
        Sum | Min | Max | BitAnd | BitOr | BitXor => Some(call.function),
        Sketch | First | Moment(_) | QuantileCont | QuantileDisc | Mode | StringAgg => None,
    }
}

/// The call's result, given a `value` that is NULL where there were no rows.
pub fn or_empty(function: AggregateFunction, value: Expr) -> Expr {
    let zero = Expr::literal(Value::Int(0), value.ty, value.span);
    if function == AggregateFunction::Count { coalesce(value, zero) } else { value }
}

/// The second level of an aggregation in two levels.
#[derive(Default)]
pub struct Merge {
    /// The calls over the first level's results.
    pub calls: Vec<(ColumnId, AggregateCall)>,
    /// Each original column, from those calls.
    pub results: Vec<(ColumnId, Expr)>,
}

impl Merge {
    /// Computes `id`, the result of `call`, from `partial`, which holds its results over parts of the rows.
    pub fn push(&mut self, columns: &mut Columns, id: ColumnId, call: &AggregateCall, partial: Expr) {
        let merged = match merger(call) {
            Some(function) => of(function, partial),
            None => only(partial),
        };
        self.push_call(columns, id, call.function, merged);
    }

    /// Computes `id`, the result of a `function`, by `merged`.
    pub fn push_call(
        &mut self,
        columns: &mut Columns,
        id: ColumnId,
        function: AggregateFunction,
        merged: AggregateCall,
    ) {
        let total = define_like(columns, id);
        self.results.push((id, or_empty(function, column(columns, total, merged.span))));
        self.calls.push((total, merged));
    }
}
