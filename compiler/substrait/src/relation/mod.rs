//! Relations.

mod aggregate;
mod join;
mod read;
mod set;

use planc_front::building::{PendingWindow, filter, row_count};
use planc_plan::{Diagnostic, Expr, Node, Op, Result, Sort};
pub use read::Tables;

use crate::expr::{Row, big_int};
use crate::message::{Field, Message};
use crate::reader::{Reader, Rows, at_position};

/// The method that reads one kind of relation.
type Read<R> = fn(&mut R, &Message) -> Result<Rows>;

const JOIN_FIELDS: &[&str] = &["left", "right", "expression", "postJoinFilter", "type"];

impl Reader<'_, '_> {
    /// Reads a `Rel` message.
    pub fn relation(&mut self, field: &Field) -> Result<Rows> {
        let kind = field.choice("relation")?;
        self.binder.count_step(kind.span)?;
        let (read, fields): (Read<Self>, &[&str]) = match &*kind.name {
            "read" => {
                (Self::read, &["baseSchema", "filter", "bestEffortFilter", "projection", "namedTable", "virtualTable"])
            }
            "filter" => (Self::filter, &["input", "condition"]),
            "project" => (Self::project, &["input", "expressions"]),
            "sort" => (Self::sort, &["input", "sorts"]),
            "fetch" => (Self::fetch, &["input", "offset", "count", "offsetExpr", "countExpr"]),
            "aggregate" => (Self::aggregate, &["input", "groupings", "groupingExpressions", "measures"]),
            "window" => (Self::window_relation, &["input", "windowFunctions", "partitionExpressions", "sorts"]),
            "cross" => (Self::cross, &["left", "right"]),
            "join" => (Self::join, JOIN_FIELDS),
            "lateralJoin" => (Self::lateral_join, JOIN_FIELDS),
            "set" => (Self::set, &["inputs", "op"]),
            "reference" => (Self::reference, &["subtreeOrdinal"]),
            _ => return Err(kind.unsupported("relation")),
        };
        let message = kind.message(&[fields, &["common", "advancedExtension"]].concat())?;
        let (common, mut rows) = (common(&message)?, read(self, &message)?);
        if let Some(emit) = common.get("emit") {
            let mapping = emit.message(&["outputMapping"])?.list("outputMapping")?;
            let emitted = mapping.iter().map(|position| at_position(&rows.columns, position.number()?, position.span));
            rows.columns = emitted.collect::<Result<_>>()?;
        }
        self.binder.check_width(rows.columns.len(), kind.span)?;
        if let Some(anchor) = common.get("relAnchor") {
            self.anchors.insert(anchor.number()?, rows.columns.clone());
        }
        Ok(rows)
    }

    /// The same rows with `values` after their columns.
    pub fn appended(&mut self, rows: Rows, values: Vec<Expr>) -> Rows {
        let (node, added) = self.binder.columns_for(rows.node, values);
        Rows { node, columns: [rows.columns, added].concat() }
    }

    /// The rows that meet `condition`, if there is one.
    fn filtered(&mut self, rows: Rows, condition: Option<&Field>) -> Result<Rows> {
        let Some(field) = condition else { return Ok(rows) };
        Ok(Rows { node: filter(rows.node, self.conjuncts(condition, &rows.columns)?, field.span), ..rows })
    }

    fn filter(&mut self, message: &Message) -> Result<Rows> {
        let input = self.relation(message.require("input")?)?;
        self.filtered(input, Some(message.require("condition")?))
    }

    fn project(&mut self, message: &Message) -> Result<Rows> {
        let input = self.relation(message.require("input")?)?;
        let mut row = Row { columns: &input.columns, windows: Some(Vec::new()) };
        let values = self.values(message, "expressions", &mut row)?;
        let node = PendingWindow::apply(row.windows.unwrap_or_default(), input.node, None, None);
        Ok(self.appended(Rows { node, ..input }, values))
    }

    fn sort(&mut self, message: &Message) -> Result<Rows> {
        let Rows { node: input, columns } = self.relation(message.require("input")?)?;
        let keys = self.sort_keys(message, &columns)?;
        let node =
            if keys.is_empty() { input } else { Node::new(Op::Sort(Sort { input, keys, ties: None }), message.span) };
        Ok(Rows { node, columns })
    }

    fn fetch(&mut self, message: &Message) -> Result<Rows> {
        let Rows { node: input, columns } = self.relation(message.require("input")?)?;
        let count = self.row_count(message.get("countExpr"), message.get("count"), -1)?;
        let offset = self.row_count(message.get("offsetExpr"), message.get("offset"), 0)?;
        Ok(Rows { node: Node::new(Op::Limit { input, count, offset }, message.span), columns })
    }

    /// An `expression`, or in older plans a `number`, of which `none` is the same as neither.
    fn row_count(&mut self, expression: Option<&Field>, number: Option<&Field>, none: i64) -> Result<Option<Expr>> {
        let count = match (expression, number) {
            (Some(field), _) => self.expression(field, &mut Row::of(&[]))?,
            (_, Some(field)) if field.number::<i64>()? != none => big_int(field.number()?, field.span).into(),
            _ => return Ok(None),
        };
        if !count.expr.mentions().is_empty() {
            return Err(Diagnostic::new(count.expr.span, "a limit cannot depend on a column"));
        }
        row_count(count).map(Some)
    }

    fn reference(&mut self, message: &Message) -> Result<Rows> {
        let ordinal = message.number("subtreeOrdinal")?;
        let &subplan = self.subtrees.get(&ordinal).ok_or_else(|| {
            Diagnostic::new(message.span, format!("there is no earlier `rel` at position {ordinal} of the relations"))
        })?;
        let shared = self.binder.subplans[subplan].output.clone();
        self.binder.count_copied(shared.len(), message.span)?;
        let columns = &mut self.binder.columns;
        let columns: Vec<_> = shared.into_iter().map(|column| columns.push(columns[column].clone())).collect();
        let op = Op::Shared { subplan, columns: columns.iter().copied().zip(0..).collect() };
        Ok(Rows { node: Node::new(op, message.span), columns })
    }
}

/// The `RelCommon` of a relation. A hint changes no result.
fn common<'d>(relation: &Message<'d>) -> Result<Message<'d>> {
    relation.message("common", &["direct", "emit", "hint", "relAnchor", "advancedExtension"])
}
