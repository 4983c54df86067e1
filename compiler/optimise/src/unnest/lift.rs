//! The cheap way to detach a subquery: lifting the predicates that use outer columns to its top.
//!
//! The nodes that such a predicate passes then see the rows for all outer values at once. So they must not be able
//! to fail, and groupings, windows and limits must keep those rows apart, which equalities let them.

use planc_plan::{Columns, Comparison, Expr, ExprKind, Frame, JoinKind, Node, Op, Window, WindowCall, WindowFunction};
use planrun_abi::SqlType;

use crate::exprs::{ColumnSet, ExprExt, bigint, coalesce, column, given_by, or};
use crate::nodes::{NodeExt, define, define_for, pass_on};
use crate::simplify;

/// `body` without its uses of `outer`, and the conjuncts that held them, if it has that form.
pub fn lift(columns: &mut Columns, body: Node, outer: &ColumnSet) -> Option<(Node, Vec<Expr>)> {
    let (node, mut lifted) = Lifter { columns, outer }.node(body)?;
    // A join computes its keys for every row of a side, whatever the other conjuncts say.
    for conjunct in &mut lifted {
        if let ExprKind::Compare(Comparison::Equal, pair) = &mut conjunct.kind
            && pair.iter().any(|operand| operand.touches(outer))
        {
            pair.iter_mut().for_each(|operand| *operand = operand.take().attempted());
        }
    }
    Some((node, lifted))
}

/// A limit as a filter on row numbers, which can be counted apart for each partition.
pub fn limit_as_window(columns: &mut Columns, node: Node) -> Node {
    let span = node.span;
    let Op::Limit { input, count, offset } = *node.op else { return node };
    let (input, order, ties) = match *input.op {
        Op::Sort(sort) => (sort.input, sort.keys, sort.ties),
        Op::Project { input: below, columns: values } if below.contains(|node| matches!(*node.op, Op::Sort(_))) => {
            return limit_as_window(columns, Node::new(Op::Limit { input: below, count, offset }, span))
                .project(values);
        }
        _ => {
            let ties = input.columns();
            (input, Vec::new(), Some(ties))
        }
    };
    let id = define(columns, "row_number", SqlType::BigInt);
    let number = column(columns, id, span);
    let calls = vec![(id, WindowCall { function: WindowFunction::RowNumber, frame: Frame::default() })];
    let window = Window { input, partition: Vec::new(), order, ties, calls, limit: None };
    let mut conjuncts = Vec::new();
    let mut counted = number.clone();
    if let Some(offset) = offset {
        let offset = coalesce(offset, bigint(0, span));
        conjuncts.push(Expr::compare(Comparison::Greater, number.clone(), offset.clone()));
        let subtract = planc_plan::Function::Primitive(planc_plan::Primitive::Subtract);
        counted = Expr::new(ExprKind::Call(subtract, vec![number, offset]), SqlType::BigInt, span).attempted();
    }
    if let Some(count) = count {
        let within = Expr::compare(Comparison::LessOrEqual, counted, count.clone());
        conjuncts.push(or(vec![count.tested_for_null(), within], span));
    }
    Node::new(Op::Window(window), span).filter(conjuncts)
}

struct Lifter<'a> {
    columns: &'a mut Columns,
    outer: &'a ColumnSet,
}

impl Lifter<'_> {
    fn is_correlated(&self, node: &Node) -> bool {
        node.outer_columns().iter().any(|column| self.outer.contains(column))
    }

    fn node(&mut self, mut node: Node) -> Option<(Node, Vec<Expr>)> {
        if !self.is_correlated(&node) {
            return Some((node, Vec::new()));
        }
        match &mut *node.op {
            Op::Filter { input, conjuncts } => {
                let (input, mut lifted) = self.node(input.take())?;
                let kept = self.split(std::mem::take(conjuncts), &mut lifted);
                return Some((input.filter(kept), lifted));
            }
            Op::Join(join) if join.kind == JoinKind::Inner => {
                let ((left, first), (right, second)) = (self.node(join.left.take())?, self.node(join.right.take())?);
                let mut lifted = [first, second].concat();
                let on = self.split(std::mem::take(&mut join.on), &mut lifted);
                return Some((left.join(JoinKind::Inner, right, on), lifted));
            }
            Op::Limit { .. } => {
                let window = limit_as_window(self.columns, node);
                return self.node(window);
            }
            Op::Sort(sort) => return self.node(sort.input.take()),
            _ => {}
        }
        if node.can_fail() || node.exprs().iter().any(|expr| expr.touches(self.outer)) {
            return None;
        }
        let input = match &mut *node.op {
            Op::Project { input, .. } | Op::Repeat { input, .. } | Op::Window(Window { input, .. }) => input,
            Op::Aggregate(aggregate) if !aggregate.keys.is_empty() && aggregate.sets.is_none() => &mut aggregate.input,
            Op::Join(join) if !self.is_correlated(&join.right) => match join.kind {
                JoinKind::Left | JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_) => &mut join.left,
                _ => return None,
            },
            _ => return None,
        };
        let mut lifted;
        (*input, lifted) = self.node(input.take())?;
        let inner = given_by(input);
        match &mut *node.op {
            Op::Aggregate(aggregate) => {
                for operand in inner_operands(&mut lifted, &inner, self.outer)? {
                    let id = define_for(self.columns, operand);
                    aggregate.keys.push((id, std::mem::replace(operand, column(self.columns, id, operand.span))));
                }
            }
            Op::Window(window) => {
                window
                    .partition
                    .extend(inner_operands(&mut lifted, &inner, self.outer)?.into_iter().map(|key| key.clone()));
            }
            _ => {
                let needed = lifted.iter().flat_map(Expr::columns).filter(|id| inner.contains(id)).collect();
                pass_on(self.columns, &mut node, needed);
            }
        }
        Some((node, lifted))
    }

    /// Lifts the conjuncts that use outer columns, and those that can fail and come after one. Returns the others.
    fn split(&self, conjuncts: Vec<Expr>, lifted: &mut Vec<Expr>) -> Vec<Expr> {
        let mut kept = Vec::new();
        for conjunct in simplify::conjuncts(conjuncts) {
            let rises = conjunct.touches(self.outer) || (!lifted.is_empty() && conjunct.can_fail());
            if rises { lifted.push(conjunct) } else { kept.push(conjunct) }
        }
        kept
    }
}

/// The inner operand of each conjunct that uses inner columns, if each of those equates the two queries.
fn inner_operands<'a>(lifted: &'a mut [Expr], inner: &ColumnSet, outer: &ColumnSet) -> Option<Vec<&'a mut Expr>> {
    let operand = |conjunct: &'a mut Expr| {
        let ExprKind::Compare(Comparison::Equal | Comparison::Same, pair) = &mut conjunct.kind else { return None };
        let [first, second] = &mut **pair;
        let (own, other) = if first.touches(inner) { (first, second) } else { (second, first) };
        (!own.touches(outer) && !own.can_fail() && !other.touches(inner)).then_some(own)
    };
    lifted.iter_mut().filter(|conjunct| conjunct.touches(inner)).map(operand).collect()
}
