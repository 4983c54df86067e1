//! Set operations.

use planc_front::building::Relation;
use planc_plan::{Comparison, Diagnostic, Expr, Join, JoinKind, Node, Op, Result, Span};

use crate::message::Message;
use crate::reader::{Reader, Rows};

#[derive(Clone, Copy)]
enum SetOp {
    Union {
        all: bool,
    },
    /// SQL's INTERSECT or EXCEPT, with each secondary input in turn.
    WithEach {
        intersect: bool,
        all: bool,
    },
    /// The primary input's distinct rows that any secondary input has.
    InAny,
    /// The primary input's rows that some secondary input lacks.
    NotInAll,
}

const OPS: &[(&str, SetOp)] = &[
    ("MINUS_PRIMARY", SetOp::WithEach { intersect: false, all: false }),
    ("MINUS_MULTISET", SetOp::NotInAll),
    ("INTERSECTION_PRIMARY", SetOp::InAny),
    ("INTERSECTION_MULTISET", SetOp::WithEach { intersect: true, all: false }),
    ("UNION_DISTINCT", SetOp::Union { all: false }),
    ("UNION_ALL", SetOp::Union { all: true }),
    ("MINUS_PRIMARY_ALL", SetOp::WithEach { intersect: false, all: true }),
    ("INTERSECTION_MULTISET_ALL", SetOp::WithEach { intersect: true, all: true }),
];

/// The inputs of an operation that makes a step for each.
const MOST_CHAINED_INPUTS: usize = 200;

impl Reader<'_, '_> {
    /// Reads a `SetRel` message.
    pub(super) fn set(&mut self, message: &Message) -> Result<Rows> {
        let (op, span) = (message.specified("op", "SET_OP_", OPS)?, message.span);
        let inputs =
            message.list("inputs")?.into_iter().map(|input| self.relation(&input).map(|rows| self.named(rows)));
        let mut inputs: Vec<Relation> = inputs.collect::<Result<_>>()?;
        if inputs.len() < 2 {
            return Err(Diagnostic::new(span, "a set operation needs at least two inputs"));
        }
        let rows = match op {
            SetOp::Union { all } => self.binder.union(inputs, all, false, span)?,
            SetOp::WithEach { intersect, all } => self.with_each(inputs, intersect, all, span)?,
            SetOp::InAny => {
                let secondary = self.binder.union(inputs.split_off(1), true, false, span)?;
                self.with_each(vec![inputs.remove(0), secondary], true, false, span)?
            }
            SetOp::NotInAll => {
                let secondary = self.with_each(inputs.split_off(1), true, false, span)?;
                return self.without(inputs.remove(0).into(), secondary, span);
            }
        };
        Ok(rows.into())
    }

    fn with_each(&mut self, mut inputs: Vec<Relation>, intersect: bool, all: bool, span: Span) -> Result<Relation> {
        if inputs.len() > MOST_CHAINED_INPUTS {
            return Err(Diagnostic::new(span, format!("this has more than {MOST_CHAINED_INPUTS} inputs")));
        }
        let first = inputs.remove(0);
        inputs
            .into_iter()
            .try_fold(first, |rows, next| self.binder.intersect_or_except(vec![rows, next], intersect, all, span))
    }

    /// Every copy of the rows that `unwanted` lacks.
    fn without(&mut self, rows: Rows, unwanted: Relation, span: Span) -> Result<Rows> {
        let types: Vec<_> = rows.columns.iter().map(|&column| self.binder.columns[column].ty).collect();
        let (right, theirs) = self.binder.conform(unwanted, &types)?;
        let value = |&column| self.binder.column(column, span);
        let on = rows.columns.iter().zip(&theirs).map(|(a, b)| Expr::compare(Comparison::Same, value(a), value(b)));
        let join = Join { kind: JoinKind::Anti, left: rows.node, right, on: on.collect() };
        Ok(Rows { node: Node::new(Op::Join(join), span), ..rows })
    }
}
