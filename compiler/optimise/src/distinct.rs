//! Turns DISTINCT aggregates into two groupings over one pass of the input.
//!
//! The first groups by the keys and the distinct arguments, and computes partial results of the other calls. Where
//! calls need the rows grouped in different ways, each row is repeated once for each way, with the arguments of the
//! other ways set to NULL.

use planc_plan::{
    Aggregate, AggregateCall, AggregateFunction, ColumnId, Columns, Comparison, Expr, Node, Op, Plan, Span,
};
use planrun_abi::SqlType;

use crate::calls::{self, Merge};
use crate::exprs::{ExprExt, and, bigint, column, or, unique};
use crate::nodes::{NodeExt, define, define_for, rewrite_nodes};

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    rewrite_nodes(plan, |plan, node| match *node.op {
        Op::Aggregate(aggregate) if aggregate.calls.iter().any(|(_, call)| call.distinct) => {
            expand(&mut plan.columns, aggregate, node.span)
        }
        _ => node,
    });
}

/// The first grouping, while it is put together.
struct Inner<'a> {
    columns: &'a mut Columns,
    keys: Vec<(ColumnId, Expr)>,
    calls: Vec<(ColumnId, AggregateCall)>,
    /// The number of a row's copy, if rows are repeated.
    copy: Option<Expr>,
}

fn expand(columns: &mut Columns, Aggregate { mut input, keys, calls, .. }: Aggregate, span: Span) -> Node {
    let (distinct, plain): (Vec<_>, Vec<_>) = calls.into_iter().partition(|(_, call)| call.distinct);
    let ways = unique(distinct.iter().map(|(_, call)| grouped_arguments(call)));
    // Calls that cannot be merged get a copy of their own, on which the first grouping is the final one.
    let copies = ways.len() + usize::from(!plain.iter().all(|(_, call)| calls::merges_exactly(call)));
    let mut inner = Inner { columns, keys: Vec::new(), calls: Vec::new(), copy: None };
    let mut copy_key = None;
    if copies > 1 {
        let index = define(inner.columns, "copy", SqlType::BigInt);
        input = Node::new(Op::Repeat { input, count: bigint(copies as i128, span), index }, span);
        inner.copy = Some(Expr::column(index, SqlType::BigInt, span));
        copy_key = inner.copy.clone().map(|copy| inner.key(copy));
    }
    let keys: Vec<_> = keys.into_iter().map(|(id, value)| (id, inner.key(value))).collect();
    let mut merge = Merge::default();
    for (number, way) in ways.iter().enumerate() {
        let members: Vec<_> = distinct.iter().filter(|(_, call)| grouped_arguments(call) == *way).collect();
        let filters = unique(members.iter().map(|(_, call)| call.filter.clone()));
        let any_filter = filters.iter().cloned().collect::<Option<_>>().map(|filters| or(filters, span));
        let mask = inner.on_copy(number, any_filter);
        for (id, call) in members {
            merge.calls.push((*id, inner.distinct_call(call, number, &mask, filters.len() > 1)));
        }
    }
    for (id, call) in plain {
        let filter = inner.on_copy(copies - 1, call.filter.clone());
        let partial = calls::add(inner.columns, &mut inner.calls, AggregateCall { filter, ..call.clone() });
        merge.push(inner.columns, id, &call, partial);
        if let (Some(copy), Some((_, merged))) = (&copy_key, merge.calls.last_mut()) {
            merged.filter = Some(is_copy(copy, copies - 1));
        }
    }
    let Inner { keys: inner_keys, calls: inner_calls, .. } = inner;
    input.group(inner_keys, inner_calls).group(keys, merge.calls).extend(columns, merge.results)
}

/// The arguments whose values count once. Later ones that are the same for every row need no grouping.
fn grouped_arguments(call: &AggregateCall) -> Vec<Expr> {
    let varies = |(position, argument): &(usize, &Expr)| *position == 0 || !argument.is_column_free();
    call.args.iter().enumerate().filter(varies).map(|(_, argument)| argument.clone()).collect()
}

fn is_copy(copy: &Expr, number: usize) -> Expr {
    Expr::compare(Comparison::Equal, copy.clone(), bigint(number as i128, copy.span))
}

impl Inner<'_> {
    /// Groups by `value`, and refers to that key.
    fn key(&mut self, value: Expr) -> Expr {
        let span = value.span;
        let id = self.keys.iter().find(|(_, known)| *known == value).map(|(id, _)| *id).unwrap_or_else(|| {
            let id = define_for(self.columns, &value);
            self.keys.push((id, value));
            id
        });
        column(self.columns, id, span)
    }

    /// `filter`, narrowed to one copy of each row.
    fn on_copy(&self, number: usize, filter: Option<Expr>) -> Option<Expr> {
        let Some(copy) = &self.copy else { return filter };
        Some(and([is_copy(copy, number)].into_iter().chain(filter).collect(), copy.span))
    }

    /// The call of the second grouping for a distinct `call`. Its arguments are NULL wherever `mask` is not true.
    fn distinct_call(
        &mut self,
        call: &AggregateCall,
        number: usize,
        mask: &Option<Expr>,
        shares: bool,
    ) -> AggregateCall {
        let mut outer = AggregateCall { distinct: false, filter: None, ..call.clone() };
        let own_rows = self.on_copy(number, call.filter.clone());
        for (position, argument) in outer.args.iter_mut().enumerate() {
            if position == 0 || !argument.is_column_free() {
                let value = argument.take();
                *argument = self.key(if let Some(mask) = mask { value.only_if(mask.clone()) } else { value });
            }
        }
        for key in &mut outer.order {
            key.expr = match call.args.iter().position(|argument| *argument == key.expr) {
                Some(position) => outer.args[position].clone(),
                None => {
                    let first = if key.descending { AggregateFunction::Max } else { AggregateFunction::Min };
                    let first = AggregateCall { filter: own_rows.clone(), ..calls::of(first, key.expr.take()) };
                    calls::add(self.columns, &mut self.calls, first)
                }
            };
        }
        if shares && call.filter.is_some() {
            let rows = AggregateCall { filter: own_rows, ..calls::count(None, call.span) };
            let rows = calls::add(self.columns, &mut self.calls, rows);
            outer.filter = Some(Expr::compare(Comparison::Greater, rows, bigint(0, call.span)));
        }
        outer
    }
}
