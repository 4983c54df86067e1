//! If-then, switch and the lists of values.

use planc_catalog::{self as catalog, Arg};
use planc_front::building::{all, any, case, compare, counted, null, unify};
use planc_plan::{Comparison, Diagnostic, Expr, ExprKind, Result, Span};
use planrun_abi::SqlType;

use super::Row;
use crate::message::{Field, Message};
use crate::reader::Reader;

impl Reader<'_, '_> {
    pub(super) fn if_then(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let message = field.message(&["ifs", "else"])?;
        let mut clauses = clauses(&message)?;
        // DataFusion writes the operand of `CASE x WHEN ..` as a first clause without a result.
        let has_operand = self.extensions.is_datafusion && clauses.first().is_some_and(|it| it.get("then").is_none());
        let operand = has_operand.then(|| self.expression(clauses.remove(0).require("if")?, row)).transpose()?;
        let conditions = clauses.iter().map(|clause| match &operand {
            Some(operand) => {
                let value = self.expression(clause.require("if")?, row)?;
                self.equal(operand, value, field.span)
            }
            None => self.condition(clause.require("if")?, row),
        });
        let conditions = conditions.collect::<Result<_>>()?;
        self.first_true(&message, &clauses, conditions, row)
    }

    pub(super) fn switch(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let message = field.message(&["match", "ifs", "else"])?;
        let (operand, clauses) = (self.expression(message.require("match")?, row)?, clauses(&message)?);
        let conditions = clauses.iter().map(|clause| {
            let value = self.literal(clause.require("if")?)?;
            self.equal(&operand, value, field.span)
        });
        let conditions = conditions.collect::<Result<_>>()?;
        self.first_true(&message, &clauses, conditions, row)
    }

    pub(super) fn singular_or_list(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let message = field.message(&["value", "options"])?;
        let mut operands = vec![self.expression(message.require("value")?, row)?];
        operands.extend(self.expressions(&message, "options", row)?);
        let mut options = catalog::unify_compared(operands, field.span)?;
        let value = Box::new(options.remove(0));
        if options.is_empty() {
            return Ok(Expr::boolean(false, field.span));
        }
        Ok(Expr::new(ExprKind::In(value, options), SqlType::Boolean, field.span))
    }

    pub(super) fn multi_or_list(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let message = field.message(&["value", "options"])?;
        let values = self.expressions(&message, "value", row)?;
        let matches = message.list("options")?.into_iter().map(|option| {
            let fields = self.expressions(&option.message(&["fields"])?, "fields", row)?;
            if fields.len() != values.len() {
                return Err(Diagnostic::new(option.span, format!("expected {}", counted(values.len(), "field"))));
            }
            let equal = values.iter().zip(fields).map(|(value, field)| self.equal(value, field, option.span));
            Ok(all(equal.collect::<Result<_>>()?, option.span))
        });
        Ok(any(matches.collect::<Result<_>>()?, field.span))
    }

    fn equal(&mut self, operand: &Arg, value: Arg, span: Span) -> Result<Expr> {
        compare(Comparison::Equal, self.binder.copy(operand, span)?, value, span)
    }

    fn first_true(
        &mut self,
        whole: &Message,
        clauses: &[Message],
        conditions: Vec<Expr>,
        row: &mut Row,
    ) -> Result<Expr> {
        let results = clauses.iter().map(|clause| self.expression(clause.require("then")?, row));
        let mut results: Vec<Arg> = results.collect::<Result<_>>()?;
        let Some(first) = results.first() else { return Err(Diagnostic::new(whole.span, "this has no `ifs`")) };
        let absent = Arg { expr: Expr { ty: first.expr.ty, ..null(whole.span).expr }, loose: true };
        results.push(whole.get("else").map_or(Ok(absent), |otherwise| self.expression(otherwise, row))?);
        Ok(case(conditions, unify(results, whole.span)?, whole.span))
    }
}

fn clauses<'d>(message: &Message<'d>) -> Result<Vec<Message<'d>>> {
    message.list("ifs")?.iter().map(|clause| clause.message(&["if", "then"])).collect()
}
