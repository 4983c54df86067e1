//! Expressions.

mod conditional;
mod literal;
mod subquery;

pub use literal::big_int;
use planc_catalog::{self as catalog, Arg};
use planc_front::building::PendingWindow;
use planc_plan::{ColumnId, Diagnostic, Expr, ExprKind, Param, Result, SortKey};
use planrun_abi::SqlType;

use crate::message::{Field, Message};
use crate::reader::{Reader, at_position};

/// What an expression is evaluated over.
pub struct Row<'r> {
    /// The column at each position.
    pub columns: &'r [ColumnId],
    /// The window functions that were met, where there may be any.
    pub windows: Option<Vec<PendingWindow>>,
}

/// Each direction, as whether it descends and whether NULL comes first. Any order keeps equal values together.
const DIRECTIONS: &[(&str, (bool, bool))] = &[
    ("ASC_NULLS_FIRST", (false, true)),
    ("ASC_NULLS_LAST", (false, false)),
    ("DESC_NULLS_FIRST", (true, true)),
    ("DESC_NULLS_LAST", (true, false)),
    ("CLUSTERED", (false, false)),
];

impl<'r> Row<'r> {
    /// A row over which no window function may be used.
    pub fn of(columns: &'r [ColumnId]) -> Self {
        Self { columns, windows: None }
    }
}

impl Reader<'_, '_> {
    /// Reads an `Expression` message.
    pub fn expression(&mut self, field: &Field, row: &mut Row) -> Result<Arg> {
        let kind = &field.choice("expression")?;
        let expr = match &*kind.name {
            "literal" => return self.literal(kind),
            "selection" => self.selection(kind, row),
            "scalarFunction" => self.scalar_function(kind, row),
            "windowFunction" => self.window_function(kind, row),
            "ifThen" => self.if_then(kind, row),
            "switchExpression" => self.switch(kind, row),
            "singularOrList" => self.singular_or_list(kind, row),
            "multiOrList" => self.multi_or_list(kind, row),
            "cast" => self.cast(kind, row),
            "subquery" => self.subquery(kind, row),
            "dynamicParameter" => self.parameter(kind),
            _ => Err(kind.unsupported("expression")),
        };
        Ok(expr?.into())
    }

    /// The expressions in the repeated field `name`.
    pub fn expressions(&mut self, message: &Message, name: &str, row: &mut Row) -> Result<Vec<Arg>> {
        message.list(name)?.iter().map(|field| self.expression(field, row)).collect()
    }

    /// The same, each with the type that it states.
    pub fn values(&mut self, message: &Message, name: &str, row: &mut Row) -> Result<Vec<Expr>> {
        Ok(self.expressions(message, name, row)?.into_iter().map(|arg| arg.expr).collect())
    }

    /// An expression that must be a boolean.
    pub fn condition(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        catalog::coerce(self.expression(field, row)?, SqlType::Boolean)
    }

    /// The terms that AND joins in a condition, which are none if it is absent.
    pub fn conjuncts(&mut self, field: Option<&Field>, columns: &[ColumnId]) -> Result<Vec<Expr>> {
        let Some(field) = field else { return Ok(Vec::new()) };
        let condition = self.condition(field, &mut Row::of(columns))?;
        Ok(if let ExprKind::And(terms) = condition.kind { terms } else { vec![condition] })
    }

    /// The order that a message's `sorts` describe.
    pub fn sort_keys(&mut self, message: &Message, columns: &[ColumnId]) -> Result<Vec<SortKey>> {
        let keys = message.list("sorts")?.into_iter().map(|field| {
            let sort = field.message(&["expr", "direction"])?;
            let (descending, nulls_first) = sort.specified("direction", "SORT_DIRECTION_", DIRECTIONS)?;
            let expr = self.expression(sort.require("expr")?, &mut Row::of(columns))?.expr;
            Ok(SortKey { expr, descending, nulls_first })
        });
        keys.collect()
    }

    fn selection(&self, field: &Field, row: &Row) -> Result<Expr> {
        let selection = field.message(&["directReference", "rootReference", "outerReference"])?;
        let segment =
            selection.message("directReference", &["structField"])?.require("structField")?.message(&["field"])?;
        let columns = match selection.get("outerReference") {
            Some(reference) => self.outer_row(reference)?,
            None => row.columns,
        };
        Ok(self.binder.column(at_position(columns, segment.number("field")?, segment.span)?, field.span))
    }

    fn outer_row(&self, field: &Field) -> Result<&Vec<ColumnId>> {
        let reference = field.message(&["stepsOut", "relReference"])?;
        let row = match reference.get("relReference") {
            Some(anchor) => self.anchors.get(&anchor.number()?),
            None => self.outer.len().checked_sub(reference.number("stepsOut")?).and_then(|level| self.outer.get(level)),
        };
        row.ok_or_else(|| Diagnostic::new(field.span, "this refers to no enclosing query"))
    }

    fn cast(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let (cast, span) = (field.message(&["type", "input", "failureBehavior"])?, field.span);
        let to = self.extensions.read_type(cast.require("type")?)?;
        let input = self.expression(cast.require("input")?, row)?;
        let behaviours = [("RETURN_NULL", true), ("THROW_EXCEPTION", false)];
        let converted = match cast.enumeration("failureBehavior", "FAILURE_BEHAVIOR_", &behaviours)? {
            Some(true) => catalog::try_cast(input, to.sql, span)?,
            _ => catalog::cast(input, to.sql, span)?,
        };
        match to.length {
            Some(length) => catalog::call("left", vec![converted.into(), big_int(length.into(), span).into()], span),
            None => Ok(converted),
        }
    }

    fn parameter(&mut self, field: &Field) -> Result<Expr> {
        let parameter = field.message(&["type", "parameterReference"])?;
        let number: u32 = parameter.number("parameterReference")?;
        let ty = self.extensions.read_type(parameter.require("type")?)?.sql;
        let default = self.binding(number, ty)?;
        let declare = || self.params.push(Param { name: number.to_string(), ty, default });
        let id = *self.param_ids.entry(number).or_insert_with(declare);
        match self.params[id].ty {
            earlier if earlier == ty => Ok(Expr::new(ExprKind::Param(id), ty, field.span)),
            earlier => {
                Err(Diagnostic::new(field.span, format!("parameter {number} is {ty} here, and {earlier} elsewhere")))
            }
        }
    }
}
