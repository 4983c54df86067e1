//! Queries inside expressions.

use planc_catalog::{self as catalog, Arg};
use planc_plan::{Comparison, Diagnostic, Expr, ExprKind, Node, Op, Result, Span, Subquery};
use planrun_abi::{SqlType, Value};
use sqlparser::ast;

use super::predicate::{any, different_widths};
use super::{all, compare, is_null, not};
use crate::binder::Binder;
use crate::query::filter;
use crate::scope::Relation;
use crate::syntax::unsupported;
use crate::walk;

impl Binder<'_, '_> {
    pub(super) fn exists(&mut self, query: &ast::Query, span: Span) -> Result<Expr> {
        Ok(exists(self.subquery(query, span)?.node, span))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, span: Span) -> Result<Expr> {
        let rows = self.subquery(query, span)?;
        self.only_value(rows, span)
    }

    /// `scalar(name)`: the value of a sub-plan.
    pub(super) fn scalar_subplan(&mut self, name: &str, span: Span) -> Result<Expr> {
        let rows = self.table(name, span)?;
        if let Op::Shared { subplan, columns } = &*rows.node.op
            && let [(column, _)] = columns[..]
            && self.optimised
        {
            return Ok(Expr::new(ExprKind::Scalar(*subplan), self.columns[column].ty, span));
        }
        let value = self.only_value(rows, span)?;
        self.needs_optimiser("a subquery", span)?;
        Ok(value)
    }

    /// `row comparison ANY (query)`.
    pub(super) fn any_of_query(
        &mut self,
        comparison: Comparison,
        row: Vec<Arg>,
        query: &ast::Query,
        span: Span,
    ) -> Result<Expr> {
        let rows = self.subquery(query, span)?;
        self.any_of_rows(comparison, row, rows, span)
    }

    /// The same, of a query that is bound.
    pub fn any_of_rows(
        &mut self,
        comparison: Comparison,
        mut row: Vec<Arg>,
        Relation { node, scope }: Relation,
        span: Span,
    ) -> Result<Expr> {
        let values: Vec<Arg> = scope.visible().map(|field| self.field_value(field, node.span)).collect();
        if row.len() != values.len() {
            return Err(different_widths(row.len(), values.len(), span));
        }
        if row.len() > 1 {
            return match comparison {
                Comparison::Equal => self.row_in(row, values, node, span),
                _ => Err(unsupported(span, "comparing a row with ANY or ALL, other than by `= ANY` or `<> ALL`,")),
            };
        }
        row.extend(values);
        let mut pair = catalog::unify_compared(row, span)?;
        let operand = pair.remove(0);
        let (query, columns) = self.columns_for(node, pair);
        Ok(subquery(Subquery::Any { operand, comparison, query, column: columns[0] }, SqlType::Boolean, span))
    }

    /// True if a row is equal; else NULL if one differs only where either side is NULL; else false.
    fn row_in(&mut self, row: Vec<Arg>, values: Vec<Arg>, rows: Node, span: Span) -> Result<Expr> {
        let has_null = |side: &[Arg]| any(side.iter().map(|value| is_null(value.expr.clone(), span)).collect(), span);
        let guards = [has_null(&row), has_null(&values)];
        let equal = row.into_iter().zip(values).map(|(left, right)| compare(Comparison::Equal, left, right, span));
        let equal: Vec<Expr> = equal.collect::<Result<_>>()?;
        self.count_copied(3 * (walk::node_size(&rows) + equal.iter().map(walk::size).sum::<usize>()), span)?;
        let is_false = Expr::compare(Comparison::Same, all(equal.clone(), span), Expr::boolean(false, span));
        let unknown =
            guards.map(|guard| exists(filter(rows.clone(), vec![guard, not(is_false.clone(), span)], span), span));
        let unknown = all(vec![any(unknown.into(), span), Expr::literal(Value::Null, SqlType::Boolean, span)], span);
        Ok(any(vec![exists(filter(rows, equal, span), span), unknown], span))
    }

    /// The value in the only row and column of `rows`.
    pub fn only_value(&mut self, rows: Relation, span: Span) -> Result<Expr> {
        match rows.scope.columns()[..] {
            [column] => Ok(subquery(Subquery::Scalar(rows.node, column), self.columns[column].ty, span)),
            ref columns => {
                Err(Diagnostic::new(span, format!("a value needs one column, but this gives {}", columns.len())))
            }
        }
    }

    fn subquery(&mut self, query: &ast::Query, span: Span) -> Result<Relation> {
        self.needs_optimiser("a subquery", span)?;
        self.query(query)
    }
}

/// Drops from `a OR (b AND NULL)` the part that is never true, so that a row-valued IN can run as a semi join.
pub(super) fn where_unknown_is_false(mut condition: Expr) -> Expr {
    if let ExprKind::Or(terms) = &mut condition.kind
        && let [Expr { kind: ExprKind::Subquery(_), .. }, Expr { kind: ExprKind::And(unknown), .. }] = &terms[..]
        && unknown.last().and_then(Expr::as_literal) == Some(&Value::Null)
    {
        return terms.swap_remove(0);
    }
    condition
}

/// Whether there is any of `rows`.
pub fn exists(rows: Node, span: Span) -> Expr {
    subquery(Subquery::Exists(rows), SqlType::Boolean, span)
}

fn subquery(subquery: Subquery, ty: SqlType, span: Span) -> Expr {
    Expr::new(ExprKind::Subquery(Box::new(subquery)), ty, span)
}
