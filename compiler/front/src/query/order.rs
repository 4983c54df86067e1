//! ORDER BY, LIMIT and DISTINCT.

use planc_catalog::{self as catalog, Arg};
use planc_plan::{
    Aggregate, Comparison, Diagnostic, Expr, Frame, Node, Op, Result, Sort, SortKey, Span, Window, WindowCall,
    WindowFunction,
};
use planrun_abi::{SqlType, Value};
use sqlparser::ast::{self, LimitClause, OrderByKind};
use sqlparser::keywords::Keyword;

use super::{Item, filter};
use crate::binder::Binder;
use crate::expr::{big_int, sort_key};
use crate::scope::{Relation, Scope, counted, same_name};
use crate::syntax::{unsupported, unwrapped};

/// A number of rows, as a BIGINT.
pub fn row_count(count: Arg) -> Result<Expr> {
    let span = count.expr.span;
    let count = if count.expr.ty.is_numeric() {
        catalog::cast(count, SqlType::BigInt, span)?
    } else {
        catalog::coerce(count, SqlType::BigInt)?
    };
    match count.as_literal() {
        Some(Value::Int(..0)) => Err(Diagnostic::new(span, "a number of rows cannot be negative")),
        _ => Ok(count),
    }
}

/// The item that a term counts to, if it is a whole number.
pub(super) fn ordinal<'i>(term: &ast::Expr, items: &'i [Item], span: Span) -> Result<Option<&'i Item>> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) = unwrapped(term) else {
        return Ok(None);
    };
    let Ok(number) = digits.parse::<usize>() else { return Ok(None) };
    let item = number.checked_sub(1).and_then(|position| items.get(position));
    item.map(Some).ok_or_else(|| {
        Diagnostic::new(span, format!("there is no column {number}: the result has {}", counted(items.len(), "column")))
    })
}

impl Binder<'_, '_> {
    /// Applies the ORDER BY and LIMIT of `query` to its finished rows.
    pub(super) fn order_result(&mut self, mut rows: Relation, query: &ast::Query) -> Result<Relation> {
        let mut keys = Vec::new();
        if query.order_by.is_some() {
            let items: Vec<Item> = rows.scope.visible().map(|field| self.field_item(field, self.here)).collect();
            keys = self.row_by_row(&mut rows.scope, "this ORDER BY", |binder| {
                binder.order_by(query.order_by.as_ref(), &items)
            })?;
        }
        Ok(Relation { node: self.sort_and_limit(rows.node, keys, query)?, scope: rows.scope })
    }

    /// Binds an ORDER BY that may name or count to `items`.
    pub fn order_by(&mut self, written: Option<&ast::OrderBy>, items: &[Item]) -> Result<Vec<SortKey>> {
        match written.map(|order| &order.kind) {
            None => Ok(Vec::new()),
            Some(OrderByKind::All(options)) => {
                items.iter().map(|item| sort_key(item.value.expr.clone(), options)).collect()
            }
            Some(OrderByKind::Expressions(terms)) => {
                terms.iter().map(|term| sort_key(self.order_term(&term.expr, items)?, &term.options)).collect()
            }
        }
    }

    /// A number counts to an item, and a bare name means an item before it means a column of the input.
    pub fn order_term(&mut self, term: &ast::Expr, items: &[Item]) -> Result<Expr> {
        let span = self.span(term);
        let item = match unwrapped(term) {
            ast::Expr::Identifier(name) => {
                let named: Vec<&Item> = items.iter().filter(|item| same_name(&item.name, &name.value)).collect();
                let agreed = named.first().filter(|first| named.iter().all(|item| item.value.expr == first.value.expr));
                named.iter().rfind(|item| item.aliased).or(agreed).copied()
            }
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::SingleQuotedString(_), .. }) => {
                return Err(Diagnostic::new(span, "ordering by a text constant has no effect")
                    .with_help("put a column's name in double quotes"));
            }
            _ => ordinal(term, items, span)?,
        };
        match item {
            Some(item) => Ok(Expr { span, ..self.copy(&item.value, span)?.expr }),
            None => Ok(self.arg(term)?.expr),
        }
    }

    /// Binds the count of a LIMIT or OFFSET.
    pub fn limit_term(&mut self, written: &ast::Expr) -> Result<Expr> {
        let count = self.row_by_row(&mut Scope::default(), "a limit", |binder| binder.arg(written))?;
        if !count.expr.mentions().is_empty() {
            return Err(Diagnostic::new(count.expr.span, "a limit cannot depend on a column")
                .with_help("filter on `row_number()`"));
        }
        row_count(count)
    }

    pub(super) fn sort_and_limit(&mut self, mut input: Node, keys: Vec<SortKey>, query: &ast::Query) -> Result<Node> {
        let (count, offset) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
        };
        let mut count = count.map(|count| self.limit_term(count)).transpose()?;
        let offset = offset.map(|offset| self.limit_term(offset)).transpose()?;
        if let Some(fetch) = &query.fetch {
            let fetched =
                fetch.quantity.as_ref().map_or(Ok(big_int(1, self.here)), |quantity| self.limit_term(quantity))?;
            let span = fetched.span;
            match fetch {
                _ if count.is_some() => return Err(Diagnostic::new(span, "a query takes LIMIT or FETCH, not both")),
                ast::Fetch { percent: true, .. } => return Err(unsupported(span, "a limit in PERCENT")),
                ast::Fetch { with_ties: true, .. } if keys.is_empty() => {
                    return Err(Diagnostic::new(span, "WITH TIES needs an ORDER BY"));
                }
                ast::Fetch { with_ties: true, .. } => {
                    let last = offset.iter().try_fold(fetched, |sum, offset| {
                        self.call("+", vec![sum.into(), offset.clone().into()], span)
                    })?;
                    input = self.best_ranked(input, WindowFunction::Rank, Vec::new(), keys.clone(), last);
                }
                _ => count = Some(fetched),
            }
        }
        if let Some(first) = keys.first() {
            let span = match query.order_by.as_ref().map(|order| &order.kind) {
                Some(OrderByKind::Expressions(terms)) if !terms.is_empty() => {
                    self.schemas.places.word_before(self.span(&terms[0].expr), Keyword::ORDER)
                }
                _ => self.schemas.places.word_after(first.expr.span, Keyword::ORDER),
            };
            input = Node::new(Op::Sort(Sort { input, keys, ties: None }), span);
        }
        Ok(match count.as_ref().or(offset.as_ref()).map(|first| first.span) {
            Some(span) => Node::new(Op::Limit { input, count, offset }, span),
            None => input,
        })
    }

    /// One of each different row.
    pub fn distinct(&mut self, rows: Relation, span: Span) -> Relation {
        let scope: Scope = rows.scope.visible().map(|field| self.define_like(field)).collect();
        let keys = scope
            .columns()
            .into_iter()
            .zip(rows.scope.visible().map(|field| self.column(field.column, span)))
            .collect();
        Relation {
            node: Node::new(Op::Aggregate(Aggregate { input: rows.node, keys, calls: Vec::new(), sets: None }), span),
            scope,
        }
    }

    /// The first row by `order` for each different `partition`.
    pub fn first_of_each(&mut self, input: Node, partition: Vec<Expr>, order: Vec<SortKey>, span: Span) -> Node {
        self.best_ranked(input, WindowFunction::RowNumber, partition, order, big_int(1, span))
    }

    fn best_ranked(
        &mut self,
        input: Node,
        function: WindowFunction,
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        last: Expr,
    ) -> Node {
        let (place, span) = (self.define("place", SqlType::BigInt), last.span);
        let calls = vec![(place, WindowCall { function, frame: Frame::default() })];
        let ranked = Node::new(Op::Window(Window { input, partition, order, ties: None, calls, limit: None }), span);
        filter(ranked, vec![Expr::compare(Comparison::LessOrEqual, self.column(place, span), last)], span)
    }
}
