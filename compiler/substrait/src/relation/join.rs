//! Joins.

use planc_catalog as catalog;
use planc_front::building::{PendingWindow, all, any, case, exists, filter, is_null};
use planc_plan::{
    AggregateCall, AggregateFunction, Comparison, Diagnostic, Expr, ExprKind, Frame, Join, JoinKind, Node, Op, Result,
    Span, WindowCall, WindowFunction,
};
use planrun_abi::{SqlType, Value};

use super::common;
use crate::expr::big_int;
use crate::message::Message;
use crate::reader::{Reader, Rows};

/// What a join gives of the side that it keeps.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Plain(JoinKind),
    /// An outer join, in which a second partner is an error.
    Single,
    /// Each row, and whether it has a partner: NULL where that is unknown.
    Mark,
}

/// Each type, with whether it is that shape with the sides swapped.
const TYPES: &[(&str, (Shape, bool))] = &[
    ("INNER", (Shape::Plain(JoinKind::Inner), false)),
    ("OUTER", (Shape::Plain(JoinKind::Full), false)),
    ("LEFT", (Shape::Plain(JoinKind::Left), false)),
    ("RIGHT", (Shape::Plain(JoinKind::Left), true)),
    ("LEFT_SEMI", (Shape::Plain(JoinKind::Semi), false)),
    ("LEFT_ANTI", (Shape::Plain(JoinKind::Anti), false)),
    ("LEFT_SINGLE", (Shape::Single, false)),
    ("RIGHT_SEMI", (Shape::Plain(JoinKind::Semi), true)),
    ("RIGHT_ANTI", (Shape::Plain(JoinKind::Anti), true)),
    ("RIGHT_SINGLE", (Shape::Single, true)),
    ("LEFT_MARK", (Shape::Mark, false)),
    ("RIGHT_MARK", (Shape::Mark, true)),
    // The older names of the left types.
    ("SEMI", (Shape::Plain(JoinKind::Semi), false)),
    ("ANTI", (Shape::Plain(JoinKind::Anti), false)),
    ("SINGLE", (Shape::Single, false)),
];

impl Reader<'_, '_> {
    /// Reads a `CrossRel` message.
    pub(super) fn cross(&mut self, message: &Message) -> Result<Rows> {
        let (left, right) = (self.relation(message.require("left")?)?, self.relation(message.require("right")?)?);
        let node = joined(JoinKind::Inner, left.node, right.node, Vec::new(), message.span);
        Ok(Rows { node, columns: [left.columns, right.columns].concat() })
    }

    /// Reads a `JoinRel` message.
    pub(super) fn join(&mut self, message: &Message) -> Result<Rows> {
        let left = self.relation(message.require("left")?)?;
        self.join_to(left, message)
    }

    /// Reads a `LateralJoinRel` message, whose anchor stands for the left row while the right side is read.
    pub(super) fn lateral_join(&mut self, message: &Message) -> Result<Rows> {
        if let (Shape::Plain(JoinKind::Full), _) | (_, true) = message.specified("type", "JOIN_TYPE_", TYPES)? {
            return Err(Diagnostic::new(message.span, "a lateral join cannot keep the rows of its right side"));
        }
        let left = self.relation(message.require("left")?)?;
        self.anchors.insert(common(message)?.require("relAnchor")?.number()?, left.columns.clone());
        self.join_to(left, message)
    }

    fn join_to(&mut self, left: Rows, message: &Message) -> Result<Rows> {
        let ((shape, swapped), span) = (message.specified("type", "JOIN_TYPE_", TYPES)?, message.span);
        let right = self.relation(message.require("right")?)?;
        let both = [&left.columns[..], &right.columns].concat();
        let on = self.conjuncts(message.get("expression"), &both)?;
        let (kept, other) = if swapped { (right, left) } else { (left, right) };
        let rows = match shape {
            Shape::Plain(kind) => {
                let columns = if matches!(kind, JoinKind::Semi | JoinKind::Anti) { kept.columns } else { both };
                Rows { node: joined(kind, kept.node, other.node, on, span), columns }
            }
            Shape::Single => Rows { node: self.single(kept.node, other.node, on, span), columns: both },
            // DataFusion's mark stands for EXISTS, and so is never NULL.
            Shape::Mark if self.extensions.is_datafusion => {
                let mark = self.binder.define("mark", SqlType::Boolean);
                let node = joined(JoinKind::Mark(mark), kept.node, other.node, on, span);
                Rows { node, columns: [kept.columns, vec![mark]].concat() }
            }
            Shape::Mark => {
                let mark = self.mark(other, on, span)?;
                self.appended(kept, vec![mark])
            }
        };
        self.filtered(rows, message.get("postJoinFilter"))
    }

    /// Numbers the kept rows, and fails where the outer join has a number twice.
    fn single(&mut self, kept: Node, other: Node, on: Vec<Expr>, span: Span) -> Node {
        let mut window = |input, partition, name, function| {
            let column = self.binder.define(name, SqlType::BigInt);
            let call = WindowCall { function, frame: Frame::default() };
            let pending = PendingWindow::new(partition, Vec::new(), column, call, span);
            (PendingWindow::apply(vec![pending], input, None, None), Expr::column(column, SqlType::BigInt, span))
        };
        let (kept, number) = window(kept, Vec::new(), "row", WindowFunction::RowNumber);
        let count = AggregateCall::new(AggregateFunction::Count, Vec::new(), SqlType::BigInt, span);
        let pairs = joined(JoinKind::Left, kept, other, on, span);
        let (pairs, partners) = window(pairs, vec![number], "partners", WindowFunction::Aggregate(count));
        let failure = catalog::error("a row of a single join has more than one partner", SqlType::Boolean, span);
        let is_single = Expr::compare(Comparison::Equal, partners, big_int(1, span));
        filter(pairs, vec![case(vec![is_single], vec![Expr::boolean(true, span), failure], span)], span)
    }

    /// True if `on` is for any of `other`; else NULL if it is NULL for any; else false.
    fn mark(&mut self, other: Rows, on: Vec<Expr>, span: Span) -> Result<Expr> {
        if let [Expr { kind: ExprKind::Compare(Comparison::Equal, pair), .. }] = &on[..] {
            let is_theirs = |column| other.columns.contains(&column);
            let operands = [(&pair[0], &pair[1]), (&pair[1], &pair[0])].into_iter().find_map(|(ours, theirs)| {
                let theirs = theirs.as_column().filter(|&column| is_theirs(column))?;
                (!ours.mentions().into_iter().any(is_theirs)).then_some((ours, theirs))
            });
            if let Some((ours, theirs)) = operands {
                let rows = self.named(Rows { node: other.node, columns: vec![theirs] });
                return self.binder.any_of_rows(Comparison::Equal, vec![ours.clone().into()], rows, span);
            }
        }
        let matched = exists(filter(other.node.clone(), on.clone(), span), span);
        let unknown = exists(filter(other.node, vec![is_null(all(on, span), span)], span), span);
        let unknown = self.binder.copy(&unknown.into(), span)?.expr;
        Ok(any(vec![matched, all(vec![unknown, Expr::literal(Value::Null, SqlType::Boolean, span)], span)], span))
    }
}

fn joined(kind: JoinKind, left: Node, right: Node, on: Vec<Expr>, span: Span) -> Node {
    Node::new(Op::Join(Join { kind, left, right, on }), span)
}
