//! The value of each kind of subquery, from joins and groupings of its body.

use std::collections::HashMap;

use planc_plan::{
    AggregateCall, AggregateFunction, ColumnId, Comparison, Expr, ExprKind, JoinKind, Node, Op, Plan, Span, Subquery,
};
use planrun_abi::{SqlType, Value};

use super::Outer;
use crate::calls;
use crate::exprs::{ExprExt, and, bigint, case, column, given_by, null, or};
use crate::nodes::{NodeExt, add_subplan, define, define_for, share};
use crate::nullable::can_be_null;

/// A projection stays in the body rather than make the subquery's value larger than this.
const MOST_VALUE_SIZE: usize = 500;

impl Outer<'_> {
    /// The value of `subquery`, for which this may join more to the outer rows.
    pub(super) fn subquery(&mut self, mut subquery: Subquery, is_condition: bool, span: Span) -> Expr {
        // The binder may have copied the expression, and with it the ids that its body defines.
        let renaming = subquery.query_mut().refresh(&mut self.plan.columns);
        let value = |plan: &Plan, id| column(&plan.columns, *renaming.get(&id).unwrap_or(&id), span);
        match subquery {
            Subquery::Scalar(body, id) => self.scalar(body, value(self.plan, id)),
            Subquery::Exists(body) => self.exists(rows_only(body), span),
            Subquery::Any { operand, comparison: Comparison::Equal, query, column } => {
                self.is_in(operand, query, value(self.plan, column), is_condition)
            }
            Subquery::Any { operand, comparison, query, column } => {
                self.any(operand, comparison, query, value(self.plan, column))
            }
        }
    }

    fn scalar(&mut self, mut body: Node, mut value: Expr) -> Expr {
        let span = value.span;
        // What the body computes last is computed where it is used instead, and so fails only there.
        while let Op::Project { input, columns } = &mut *body.op {
            let mut inlined = value.clone();
            inlined.substitute(&columns.iter().cloned().collect());
            if inlined.size() > MOST_VALUE_SIZE {
                break;
            }
            (value, body) = (inlined, input.take());
        }
        match &mut *body.op {
            Op::Values { columns, rows } if columns.is_empty() && rows.len() == 1 => return value,
            Op::Aggregate(aggregate) if aggregate.keys.is_empty() && aggregate.sets.is_none() => {
                return self.aggregated(aggregate.input.take(), std::mem::take(&mut aggregate.calls), value);
            }
            _ => {}
        }
        let (given, mut calls) = (given_by(&body), Vec::new());
        let rows = calls::add(&mut self.plan.columns, &mut calls, calls::count(None, span));
        value.rewrite(&mut |part| {
            if part.as_column().is_some_and(|id| given.contains(&id)) {
                *part = calls::add(&mut self.plan.columns, &mut calls, calls::only(part.take()));
            }
        });
        let has = |count| Expr::compare(Comparison::Equal, rows.clone(), bigint(count, span));
        let is_first = |count: &Expr| count.as_literal() == Some(&Value::Int(1));
        let value = if matches!(&*body.op, Op::Limit { count: Some(count), .. } if is_first(count)) {
            value.only_if(has(1))
        } else {
            let error = planc_catalog::error("a scalar subquery gave more than one row", value.ty, span);
            case(vec![[has(0), null(value.ty, span)], [has(1), value]], error)
        };
        self.aggregated(body, calls, value)
    }

    fn exists(&mut self, body: Node, span: Span) -> Expr {
        if !body.is_closed() {
            let (body, on) = self.detach(body);
            return self.mark(body, on, span);
        }
        let first = Node::new(Op::Limit { input: body, count: Some(bigint(1, span)), offset: None }, span);
        let mut calls = Vec::new();
        let rows = calls::add(&mut self.plan.columns, &mut calls, calls::count(None, span));
        self.aggregated(first, calls, Expr::compare(Comparison::Greater, rows, bigint(0, span)))
    }

    fn is_in(&mut self, mut operand: Expr, mut body: Node, value: Expr, is_condition: bool) -> Expr {
        let span = value.span;
        if operand.can_fail() && !self.guards.is_empty() {
            operand = operand.only_if(and(self.guards.clone(), span));
        }
        let is_known =
            is_condition || !(can_be_null(self.plan, &self.node, &operand) || can_be_null(self.plan, &body, &value));
        let mut unknown = Expr::boolean(false, span);
        if !is_known {
            if body.is_closed() && (self.guards.is_empty() || !body.contains(Node::can_fail)) {
                body = share(self.plan, "members", body);
            }
            let mut copy = body.clone();
            let value = value.renamed(&copy.refresh(&mut self.plan.columns));
            // NULL if there are no members, else whether one is NULL.
            let mut calls = Vec::new();
            let has_null = calls::of(AggregateFunction::Max, value.tested_for_null());
            let has_null = calls::add(&mut self.plan.columns, &mut calls, has_null);
            // If the body fails, the join reports it.
            let has_null = self.aggregated(copy, calls, has_null).attempted();
            let either = or(vec![has_null.clone(), operand.clone().tested_for_null()], span);
            unknown = and(vec![has_null.tested_for_null().not(), either], span);
        }
        let (body, mut on) = self.detach(body);
        on.push(Expr::compare(Comparison::Equal, operand, value));
        let found = self.mark(body, on, span);
        if is_known { found } else { or(vec![found, and(vec![unknown, null(SqlType::Boolean, span)], span)], span) }
    }

    /// A comparison other than `=` holds for some value exactly if it holds for the least or the greatest.
    fn any(&mut self, operand: Expr, comparison: Comparison, body: Node, value: Expr) -> Expr {
        use Comparison::*;
        let (span, mut calls) = (value.span, Vec::new());
        let mut add = |function, value| calls::add(&mut self.plan.columns, &mut calls, calls::of(function, value));
        let extremes: &[_] = match comparison {
            Less | LessOrEqual => &[AggregateFunction::Max],
            Greater | GreaterOrEqual => &[AggregateFunction::Min],
            Equal | NotEqual | Same => &[AggregateFunction::Min, AggregateFunction::Max],
        };
        let holds = |&extreme: &_| Expr::compare(comparison, operand.clone(), add(extreme, value.clone()));
        let mut outcomes: Vec<_> = extremes.iter().map(holds).collect();
        let has_null = add(AggregateFunction::Max, value.tested_for_null());
        outcomes.push(and(vec![has_null.clone(), null(SqlType::Boolean, span)], span));
        self.aggregated(body, calls, and(vec![has_null.tested_for_null().not(), or(outcomes, span)], span))
    }

    /// Whether an outer row has a partner in `body`.
    fn mark(&mut self, body: Node, on: Vec<Expr>, span: Span) -> Expr {
        let mark = define(&mut self.plan.columns, "found", SqlType::Boolean);
        self.node = Node { span, ..self.node.take().join(JoinKind::Mark(mark), body, on) };
        column(&self.plan.columns, mark, span)
    }

    /// `value`, an expression over outer columns and the results of `calls` on all rows of `input`.
    fn aggregated(&mut self, input: Node, calls: Vec<(ColumnId, AggregateCall)>, mut value: Expr) -> Expr {
        let span = value.span;
        let functions: Vec<_> = calls.iter().map(|(id, call)| (*id, call.function)).collect();
        let mut grouped = input.group(Vec::new(), calls);
        let mut results = HashMap::new();
        if !grouped.is_closed() {
            // With a key, a grouping of no rows gives none, and the outer join stands in for it.
            let key = define(&mut self.plan.columns, "any", SqlType::Boolean);
            if let Op::Aggregate(aggregate) = &mut *grouped.op {
                aggregate.keys.push((key, Expr::boolean(true, span)));
            }
            let (body, on) = self.detach(grouped);
            self.node = self.node.take().join(JoinKind::Left, body, on);
            let result = |(id, function)| (id, calls::or_empty(function, column(&self.plan.columns, id, span)));
            results.extend(functions.into_iter().map(result));
        } else if value.is_over(&given_by(&grouped)) {
            return self.scalar_subplan(grouped, value);
        } else {
            let shared = share(self.plan, "subquery", grouped);
            for (id, _) in functions {
                let mut reader = shared.clone();
                let read = reader.refresh(&mut self.plan.columns)[&id];
                let result = column(&self.plan.columns, read, span);
                results.insert(id, self.scalar_subplan(reader, result));
            }
        }
        value.substitute(&results);
        value
    }

    fn scalar_subplan(&mut self, one_row: Node, value: Expr) -> Expr {
        let (ty, span) = (value.ty, value.span);
        let id = define_for(&mut self.plan.columns, &value);
        let subplan = add_subplan(self.plan, "subquery", one_row.project(vec![(id, value)]), vec![id]);
        Expr::new(ExprKind::Scalar(subplan), ty, span)
    }
}

/// `body` without the last steps that do not decide whether it has any row.
fn rows_only(mut body: Node) -> Node {
    let is_positive = |count: &Expr| matches!(count.as_literal(), Some(Value::Int(1..)));
    match &mut *body.op {
        Op::Project { input, .. } | Op::Sort(planc_plan::Sort { input, .. }) => rows_only(input.take()),
        Op::Limit { input, count: Some(count), offset: None } if is_positive(count) => rows_only(input.take()),
        Op::Aggregate(aggregate) if !aggregate.keys.is_empty() && aggregate.sets.is_none() => {
            rows_only(aggregate.input.take())
        }
        _ => body,
    }
}
