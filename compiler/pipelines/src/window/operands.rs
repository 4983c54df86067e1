//! Works out a window's arguments and offsets before its rows are stored, and settles the edges of its frames.

use std::collections::HashMap;

use planc_plan::{ColumnId, Comparison, Expr, ExprKind, Frame, FrameBound, FrameUnit, Result, SortKey, WindowFunction};
use planrun_abi::{Interval, SqlType, Value};

use super::pass::{Edge, Motion, Target};
use crate::lowering::Lowering;
use crate::stream::Stream;

/// The expressions that a window's rows must hold.
pub struct Operands<'l, 'a> {
    pub lowering: &'l mut Lowering<'a>,
    pub stream: &'l mut Stream,
    pub stored: HashMap<Expr, ColumnId>,
}

/// A frame whose offsets are worked out.
#[derive(Clone, PartialEq)]
pub struct Extent {
    pub edges: [Edge; 2],
    pub motion: Motion,
    /// Whether it is sure to hold its own row.
    pub has_own_row: bool,
}

impl Operands<'_, '_> {
    /// A column that has an expression's value. Equal expressions share it.
    pub fn column(&mut self, expr: &Expr) -> Result<Expr> {
        let column = match self.stored.get(expr) {
            Some(&column) => column,
            None => self.lowering.column_for(self.stream, expr)?,
        };
        self.stored.insert(expr.clone(), column);
        Ok(Expr::column(column, expr.ty, expr.span))
    }

    /// The same function of operands that need no evaluation.
    pub fn function(&mut self, function: &WindowFunction) -> Result<WindowFunction> {
        let mut function = function.clone();
        match &mut function {
            WindowFunction::Ntile(buckets) if !matches!(buckets.as_literal(), Some(Value::Int(1..))) => {
                let too_few = Expr::compare(Comparison::LessOrEqual, buckets.clone(), zero(buckets));
                let error = planc_catalog::error("`ntile` needs at least one bucket", buckets.ty, buckets.span);
                *buckets = case(too_few, error, buckets.clone());
            }
            WindowFunction::Aggregate(call) => {
                if let Some(filter) = call.filter.clone() {
                    for guarded in call.exprs_mut().skip(1).filter(|operand| operand.can_fail()) {
                        let null = Expr::literal(Value::Null, guarded.ty, guarded.span);
                        *guarded = case(filter.clone(), guarded.clone(), null);
                    }
                }
            }
            _ => {}
        }
        for expr in function.exprs_mut() {
            *expr = self.operand(expr)?;
        }
        Ok(function)
    }

    /// The edges of a frame, in a window whose order has these keys, which are columns.
    pub fn extent(&mut self, frame: &Frame, order: &[SortKey]) -> Result<Extent> {
        let (mut is_steady, mut has_own_row) = (true, true);
        let span = self.lowering.at.1;
        let in_groups = frame.unit != FrameUnit::Rows;
        let mut edge = |bound: &FrameBound| -> Result<Edge> {
            let (written, backwards) = match bound {
                FrameBound::Unbounded => return Ok(Edge::Partition),
                FrameBound::Current if in_groups && order.is_empty() => return Ok(Edge::Partition),
                FrameBound::Current => {
                    let offset = Expr::literal(Value::Int(0), SqlType::BigInt, span);
                    return Ok(Edge::Counted { offset, in_groups, backwards: false });
                }
                FrameBound::Preceding(offset) => (offset, true),
                FrameBound::Following(offset) => (offset, false),
            };
            has_own_row = false;
            is_steady &= written.columns().is_empty();
            let offset = self.operand(&checked(written))?;
            if frame.unit != FrameUnit::Range {
                return Ok(Edge::Counted { offset, in_groups, backwards });
            }
            let key = order[0].clone();
            let is_lower = backwards != key.descending;
            let has_calendar = matches!(key.expr.ty, SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz);
            if !has_calendar || matches!(offset.as_literal(), Some(Value::Interval(Interval { months: 0, .. }))) {
                return Ok(Edge::Reached { key, target: Target::Distance(offset), is_lower });
            }
            // A month before the small hours of March 31 is earlier than a month before the evening of March 30.
            is_steady &= key.expr.ty == SqlType::Date;
            let operands = vec![key.expr.clone().into(), offset.into()];
            let moved = planc_catalog::call(if is_lower { "-" } else { "+" }, operands, written.span)?;
            let ty = moved.ty;
            let target = Target::Time(Expr::new(ExprKind::Try(Box::new(moved)), ty, written.span));
            Ok(Edge::Reached { key, target, is_lower })
        };
        let edges = [edge(&frame.start)?, edge(&frame.end)?];
        let motion = match edges[0] {
            _ if !is_steady => Motion::Jumping,
            Edge::Partition => Motion::Growing,
            _ => Motion::Sliding,
        };
        Ok(Extent { edges, motion, has_own_row })
    }

    fn operand(&mut self, expr: &Expr) -> Result<Expr> {
        if let ExprKind::Literal(_) | ExprKind::Param(_) = expr.kind { Ok(expr.clone()) } else { self.column(expr) }
    }
}

/// An offset that fails if it is negative or NULL.
fn checked(offset: &Expr) -> Expr {
    if let Some(
        Value::Int(0..) | Value::Float(0.0..) | Value::Interval(Interval { months: 0.., days: 0.., micros: 0.. }),
    ) = offset.as_literal()
    {
        return offset.clone();
    }
    let error = planc_catalog::error("the offset of a frame cannot be negative or NULL", offset.ty, offset.span);
    case(Expr::compare(Comparison::GreaterOrEqual, offset.clone(), zero(offset)), offset.clone(), error)
}

fn zero(like: &Expr) -> Expr {
    let value = match like.ty {
        SqlType::Interval => Value::Interval(Interval { months: 0, days: 0, micros: 0 }),
        ty if ty.is_float() => Value::Float(0.0),
        _ => Value::Int(0),
    };
    Expr::literal(value, like.ty, like.span)
}

fn case(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let (ty, span) = (then.ty, then.span);
    Expr::new(ExprKind::Case(vec![[condition, then]], Box::new(otherwise)), ty, span)
}
