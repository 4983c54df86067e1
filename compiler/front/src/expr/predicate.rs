//! Comparisons of values, rows and lists.

use planc_catalog::{self as catalog, Arg};
use planc_plan::{Comparison, Diagnostic, Expr, ExprKind, Result, Span};
use planrun_abi::SqlType;
use sqlparser::ast::{self, BinaryOperator, InTarget};

use super::{alike, exprs};
use crate::binder::Binder;
use crate::scope::counted;
use crate::syntax::{unsupported, unwrapped};

/// `NOT operand`.
pub fn not(operand: Expr, span: Span) -> Expr {
    Expr::new(ExprKind::Not(Box::new(operand)), SqlType::Boolean, span)
}

/// `operand IS NULL`.
pub fn is_null(operand: Expr, span: Span) -> Expr {
    Expr::new(ExprKind::IsNull(Box::new(operand)), SqlType::Boolean, span)
}

/// Whether all of the terms hold.
pub fn all(terms: Vec<Expr>, span: Span) -> Expr {
    joined(terms, ExprKind::And, true, span)
}

/// Whether any of the terms holds.
pub fn any(terms: Vec<Expr>, span: Span) -> Expr {
    joined(terms, ExprKind::Or, false, span)
}

fn joined(mut terms: Vec<Expr>, kind: fn(Vec<Expr>) -> ExprKind, of_none: bool, span: Span) -> Expr {
    if terms.len() > 1 {
        Expr::new(kind(terms), SqlType::Boolean, span)
    } else {
        terms.pop().unwrap_or(Expr::boolean(of_none, span))
    }
}

/// Compares two values, and leaves them as they are if they have one type.
pub fn compare(comparison: Comparison, left: Arg, right: Arg, span: Span) -> Result<Expr> {
    if left.expr.ty == right.expr.ty {
        return Ok(Expr { span, ..Expr::compare(comparison, left.expr, right.expr) });
    }
    catalog::compare(comparison, left, right, span)
}

pub(super) fn comparison_of(op: &BinaryOperator) -> Option<Comparison> {
    Some(match op {
        BinaryOperator::Eq => Comparison::Equal,
        BinaryOperator::NotEq => Comparison::NotEqual,
        BinaryOperator::Lt => Comparison::Less,
        BinaryOperator::LtEq => Comparison::LessOrEqual,
        BinaryOperator::Gt => Comparison::Greater,
        BinaryOperator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

pub(super) fn different_widths(left: usize, right: usize, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this compares {} with {}", counted(left, "column"), counted(right, "column")))
}

impl Binder<'_, '_> {
    /// Binds a row, or a value as a row of one.
    pub fn row(&mut self, written: &ast::Expr) -> Result<Vec<Arg>> {
        match unwrapped(written) {
            ast::Expr::Tuple(values) => self.args(values),
            _ => self.args([written]),
        }
    }

    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let (left, right) = (self.row(left)?, self.row(right)?);
        self.compare_rows(comparison, left, right, span)
    }

    pub(super) fn between(&mut self, value: &ast::Expr, low: &ast::Expr, high: &ast::Expr, span: Span) -> Result<Expr> {
        let value = self.row(value)?;
        let bounds = [(Comparison::GreaterOrEqual, low), (Comparison::LessOrEqual, high)];
        let terms = bounds.into_iter().map(|(comparison, bound)| self.compare_copy(comparison, &value, bound, span));
        Ok(all(terms.collect::<Result<_>>()?, span))
    }

    /// `value IN target`.
    pub(super) fn membership(&mut self, value: &ast::Expr, target: &InTarget, span: Span) -> Result<Expr> {
        let value = self.row(value)?;
        match target {
            InTarget::List(list) => self.any_of_list(Comparison::Equal, value, list, span),
            InTarget::Subquery(query) => self.any_of_query(Comparison::Equal, value, query, span),
            InTarget::Unnest(_) | InTarget::Table { .. } => Err(unsupported(span, "IN without a list or subquery")),
        }
    }

    /// `value op ANY (..)`, or with `every`, `value op ALL (..)`.
    pub(super) fn quantified(
        &mut self,
        value: &ast::Expr,
        op: &BinaryOperator,
        every: bool,
        set: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let comparison =
            comparison_of(op).and_then(|comparison| if every { comparison.negated() } else { Some(comparison) });
        let comparison = comparison.ok_or_else(|| unsupported(span, format_args!("ANY or ALL after `{op}`")))?;
        let value = self.row(value)?;
        let found = match unwrapped(set) {
            ast::Expr::Subquery(query) => self.any_of_query(comparison, value, query, span)?,
            ast::Expr::Array(list) => self.any_of_list(comparison, value, &list.elem, span)?,
            _ => {
                return Err(Diagnostic::new(
                    self.span(set),
                    "ANY and ALL take a subquery, or a list in square brackets",
                ));
            }
        };
        Ok(if every { not(found, span) } else { found })
    }

    fn any_of_list(
        &mut self,
        comparison: Comparison,
        mut value: Vec<Arg>,
        list: &[ast::Expr],
        span: Span,
    ) -> Result<Expr> {
        if comparison != Comparison::Equal || value.len() > 1 || list.is_empty() {
            let terms = list.iter().map(|item| self.compare_copy(comparison, &value, item, span));
            return Ok(any(terms.collect::<Result<_>>()?, span));
        }
        value.extend(self.args(list)?);
        let mut list = if alike(&value) { exprs(value) } else { catalog::unify_compared(value, span)? };
        Ok(Expr::new(ExprKind::In(Box::new(list.remove(0)), list), SqlType::Boolean, span))
    }

    fn compare_copy(&mut self, comparison: Comparison, left: &[Arg], right: &ast::Expr, span: Span) -> Result<Expr> {
        let left = left.iter().map(|value| self.copy(value, span)).collect::<Result<_>>()?;
        let right = self.row(right)?;
        self.compare_rows(comparison, left, right, span)
    }

    /// Rows compare as they sort: by their first unequal values, with NULL equal to itself and above all else.
    fn compare_rows(
        &mut self,
        comparison: Comparison,
        mut left: Vec<Arg>,
        mut right: Vec<Arg>,
        span: Span,
    ) -> Result<Expr> {
        use Comparison::*;
        match (left.len(), right.len(), comparison) {
            (1, 1, _) => return compare(comparison, left.remove(0), right.remove(0), span),
            (left, right, _) if left != right => return Err(different_widths(left, right, span)),
            (.., Greater | GreaterOrEqual) => return self.compare_rows(comparison.flipped(), right, left, span),
            (.., NotEqual) => return Ok(not(self.compare_rows(Equal, left, right, span)?, span)),
            _ => {}
        }
        let pairs = left.into_iter().zip(right);
        if matches!(comparison, Equal | Same) {
            return Ok(all(pairs.map(|(left, right)| compare(Same, left, right, span)).collect::<Result<_>>()?, span));
        }
        let (mut differences, mut answers) = (Vec::new(), Vec::new());
        for (left, right) in pairs {
            differences.push(not(compare(Same, self.copy(&left, span)?, self.copy(&right, span)?, span)?, span));
            let null_is_greater = is_null(self.copy(&right, span)?.expr, span);
            let less = vec![compare(Less, left, right, span)?, null_is_greater];
            answers.push(Expr::new(ExprKind::Coalesce(less), SqlType::Boolean, span));
        }
        answers.push(Expr::boolean(comparison == LessOrEqual, span));
        Ok(super::case(differences, answers, span))
    }
}
