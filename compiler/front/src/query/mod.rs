//! Binds queries, and builds the nodes that SQL and JSON have in common.

mod from;
mod group;
mod items;
mod join;
mod named;
mod order;
mod pivot;
mod select;
mod set;

use std::collections::HashSet;

pub use group::Grouping;
pub use items::Item;
pub use named::Named;
pub use order::row_count;
use planc_catalog::Arg;
use planc_plan::{ColumnId, Diagnostic, Expr, Node, Op, Result, Span};
use planrun_abi::SqlType;
use sqlparser::ast::{self, SetExpr};
use sqlparser::keywords::Keyword;

use crate::binder::Binder;
use crate::expr::unify;
use crate::scope::{Field, Relation, Scope, counted};
use crate::syntax::{span_of, unsupported};

/// The rows of `input` that meet the conjuncts.
pub fn filter(input: Node, conjuncts: Vec<Expr>, span: Span) -> Node {
    if conjuncts.is_empty() { input } else { Node::new(Op::Filter { input, conjuncts }, span) }
}

/// One row of no columns.
pub fn unit(span: Span) -> Relation {
    Relation {
        node: Node::new(Op::Values { columns: Vec::new(), rows: vec![Vec::new()] }, span),
        scope: Scope::default(),
    }
}

impl Binder<'_, '_> {
    /// Binds a query, which sees the columns of the blocks around it.
    pub fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        self.query_with(query, |binder| match &*query.body {
            SetExpr::Select(select) => binder.select(select, Some(query)),
            body => {
                let rows = binder.body(body)?;
                binder.order_result(rows, query)
            }
        })
    }

    /// Runs `bind` where the WITH clause of `query` is visible.
    fn query_with(&mut self, query: &ast::Query, bind: impl FnOnce(&mut Self) -> Result<Relation>) -> Result<Relation> {
        let span = self.schemas.places.query(query).unwrap_or(self.here);
        if !query.locks.is_empty() || query.for_clause.is_some() {
            return Err(unsupported(self.schemas.places.word_after(span, Keyword::FOR), "a FOR clause"));
        }
        let outside = self.visible.named.len();
        let rows = self.nested(1, span, |binder| {
            query.with.iter().try_for_each(|with| binder.with(with)).and_then(|()| bind(binder))
        });
        self.visible.named.truncate(outside);
        rows
    }

    fn body(&mut self, body: &SetExpr) -> Result<Relation> {
        let span = self.schemas.places.body(body).unwrap_or(self.here);
        match body {
            SetExpr::Select(select) => self.select(select, None),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { .. } => self.set_operations(body),
            SetExpr::Values(values) => {
                let rows = self.row_by_row(&mut Scope::default(), "VALUES", |binder| {
                    let rows = values.rows.iter().map(|row| {
                        let span = span_of(row.opening_token.0.span).to(span_of(row.closing_token.0.span));
                        Ok((binder.args(&row.content)?, span))
                    });
                    rows.collect::<Result<Vec<_>>>()
                })?;
                let width = rows.first().map_or(0, |(row, _)| row.len());
                self.values((0..width).map(|position| (format!("col{position}"), None)).collect(), rows, span)
            }
            SetExpr::Table(table) => {
                let name = table.table_name.as_ref().ok_or_else(|| Diagnostic::new(span, "TABLE needs a name"))?;
                self.table(&name.value, span.to(span_of(name.span)))
            }
            _ => Err(unsupported(span, "changing a table")),
        }
    }

    /// Rows that are written out. A column without a declared type takes the one that suits its values.
    pub fn values(
        &mut self,
        columns: Vec<(String, Option<SqlType>)>,
        rows: Vec<(Vec<Arg>, Span)>,
        span: Span,
    ) -> Result<Relation> {
        self.check_width(columns.len(), span)?;
        if let Some((row, span)) = rows.iter().find(|(row, _)| row.len() != columns.len()) {
            return Err(Diagnostic::new(
                *span,
                format!("this row has {} for {}", counted(row.len(), "value"), counted(columns.len(), "column")),
            ));
        }
        let mut written: Vec<_> = rows.into_iter().map(|(row, _)| row.into_iter()).collect();
        let mut rows = vec![Vec::new(); written.len()];
        let mut scope = Scope::default();
        for (name, declared) in columns {
            let cells: Vec<Arg> = written.iter_mut().filter_map(Iterator::next).collect();
            let untyped = declared.is_none() && cells.iter().all(items::is_untyped_null);
            let cells = match declared {
                Some(ty) => cells.into_iter().map(|cell| self.assign(cell, ty)).collect::<Result<_>>()?,
                None => unify(cells, span)?,
            };
            let ty = declared.or(cells.first().map(|cell| cell.ty)).unwrap_or(SqlType::Integer);
            scope.extend([Field { untyped, ..Field::new(&name, self.define(&name, ty)) }]);
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        Ok(Relation { node: Node::new(Op::Values { columns: scope.columns(), rows }, span), scope })
    }

    /// Converts a value as a cast would, if its type is another.
    pub fn assign(&self, value: Arg, ty: SqlType) -> Result<Expr> {
        let span = value.expr.span;
        if value.expr.ty == ty { Ok(value.expr) } else { planc_catalog::cast(value, ty, span) }
    }

    /// The columns of `input`, and then these.
    pub fn append(&self, input: Node, columns: Vec<(ColumnId, Expr)>) -> Node {
        let Some(span) = columns.first().map(|(_, expr)| expr.span) else { return input };
        let kept = input.columns().into_iter().map(|column| (column, self.column(column, span)));
        Node::new(Op::Project { columns: kept.chain(columns).collect(), input }, span)
    }

    /// Rows that have a column for each of `exprs`, and those columns.
    pub fn columns_for(&mut self, input: Node, exprs: Vec<Expr>) -> (Node, Vec<ColumnId>) {
        let given: HashSet<ColumnId> = input.columns().into_iter().collect();
        let mut added = Vec::new();
        let columns = exprs.into_iter().map(|expr| {
            expr.as_column().filter(|column| given.contains(column)).unwrap_or_else(|| {
                let column = self.define("value", expr.ty);
                added.push((column, expr));
                column
            })
        });
        let columns = columns.collect();
        (self.append(input, added), columns)
    }
}
