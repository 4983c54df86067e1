//! One SELECT, with the ORDER BY and LIMIT that follow it.

use planc_plan::{Diagnostic, Expr, Node, Result, SortKey, Span};
use sqlparser::ast::{self, Distinct, SelectFlavor, SelectItem};
use sqlparser::keywords::Keyword;

use super::{Grouping, Item, filter};
use crate::binder::Binder;
use crate::expr::{Block, Computed, PendingWindow};
use crate::scope::Relation;
use crate::syntax::{span_of, unsupported};

/// The clauses after FROM, bound to its columns and to those that stand for calls.
struct Clauses {
    items: Vec<Item>,
    selection: Vec<Expr>,
    grouping: Option<Grouping>,
    having: Vec<Expr>,
    qualify: Vec<Expr>,
    distinct_on: Vec<Expr>,
    order: Vec<SortKey>,
}

impl Binder<'_, '_> {
    /// Binds a SELECT that is the whole body of `query`, or else part of a set operation.
    pub(super) fn select(&mut self, select: &ast::Select, query: Option<&ast::Query>) -> Result<Relation> {
        let span = Some(span_of(select.select_token.0.span)).filter(|span| span.end > 0).unwrap_or(self.here);
        self.count_step(span)?;
        self.refuse_other_clauses(select, span)?;
        let input = self.from(&select.from, span)?;
        let (mut clauses, mut block) = self.within(input.scope, |binder| binder.clauses(select, query, span))?;
        let selection = std::mem::take(&mut clauses.selection);
        let node = self.filter_clause(input.node, selection, Keyword::WHERE);
        let node = self.compute(node, &mut clauses, &mut block, span)?;
        let Clauses { mut items, distinct_on, mut order, .. } = clauses;
        let width = items.len();
        let mut position_of = |expr: &Expr| {
            items.iter().position(|item| item.value.expr == *expr).unwrap_or_else(|| {
                items.push(Item::new("key", expr.clone()));
                items.len() - 1
            })
        };
        let order_positions: Vec<usize> = order.iter().map(|key| position_of(&key.expr)).collect();
        let mut on_positions: Vec<usize> = distinct_on.iter().map(position_of).collect();
        let mut rows = self.project(node, items, span)?;
        if select.distinct == Some(Distinct::Distinct) {
            match rows.scope.fields().len() > width {
                true => on_positions = (0..width).collect(),
                false => rows = self.distinct(rows, span),
            }
        }
        let columns = rows.scope.columns();
        order
            .iter_mut()
            .zip(order_positions)
            .for_each(|(key, position)| key.expr = self.column(columns[position], key.expr.span));
        if !on_positions.is_empty() {
            let partition = on_positions.into_iter().map(|position| self.column(columns[position], span)).collect();
            rows.node = self.first_of_each(rows.node, partition, order.clone(), span);
        }
        let node = if let Some(query) = query { self.sort_and_limit(rows.node, order, query)? } else { rows.node };
        Ok(Relation { node, scope: rows.scope.into_iter().take(width).collect() })
    }

    fn refuse_other_clauses(&self, select: &ast::Select, span: Span) -> Result<()> {
        let others = [
            (select.into.is_some(), Keyword::INTO, "SELECT INTO"),
            (!select.lateral_views.is_empty(), Keyword::LATERAL, "LATERAL VIEW"),
            (!select.connect_by.is_empty(), Keyword::CONNECT, "CONNECT BY"),
            (!select.cluster_by.is_empty(), Keyword::CLUSTER, "CLUSTER BY"),
            (!select.distribute_by.is_empty(), Keyword::DISTRIBUTE, "DISTRIBUTE BY"),
            (!select.sort_by.is_empty(), Keyword::SORT, "SORT BY"),
            (select.prewhere.is_some(), Keyword::PREWHERE, "PREWHERE"),
            (select.exclude.is_some(), Keyword::EXCLUDE, "EXCLUDE other than after `*`"),
            (select.value_table_mode.is_some(), Keyword::AS, "SELECT AS"),
        ];
        match others.into_iter().find(|(written, ..)| *written) {
            Some((_, word, name)) => Err(unsupported(self.schemas.places.word_after(span, word), name)),
            None => Ok(()),
        }
    }

    fn clauses(&mut self, select: &ast::Select, query: Option<&ast::Query>, span: Span) -> Result<Clauses> {
        let everything = [SelectItem::Wildcard(ast::WildcardAdditionalOptions::default())];
        let mut items = Vec::new();
        for written in
            if select.flavor == SelectFlavor::FromFirstNoSelect { &everything[..] } else { &select.projection }
        {
            self.name_windows(&select.named_window)?;
            items.extend(self.items(written)?);
            self.check_width(items.len(), span)?;
        }
        if items.is_empty() {
            return Err(Diagnostic::new(span, "this SELECT has no columns"));
        }
        self.name_windows(&select.named_window)?;
        let selection = self.clause(select.selection.as_ref(), Computed::Aggregate, "WHERE")?;
        let grouping = self.group_by(&select.group_by, &items, span)?;
        self.block().having_keys =
            Some(grouping.iter().flat_map(|grouping| &grouping.keys).filter_map(Expr::as_column).collect());
        let having = self.clause(select.having.as_ref(), Computed::Window, "HAVING")?;
        self.block().having_keys = None;
        let qualify = self.clause(select.qualify.as_ref(), Computed::Series, "QUALIFY")?;
        let distinct_on = match &select.distinct {
            Some(Distinct::On(terms)) => {
                terms.iter().map(|term| self.order_term(term, &items)).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };
        let order = self.order_by(query.and_then(|query| query.order_by.as_ref()), &items)?;
        Ok(Clauses { items, selection, grouping, having, qualify, distinct_on, order })
    }

    fn clause(&mut self, written: Option<&ast::Expr>, earliest_forbidden: Computed, name: &str) -> Result<Vec<Expr>> {
        let Some(written) = written else { return Ok(Vec::new()) };
        let (conjuncts, span) = (self.conjuncts(written)?, self.span(written));
        conjuncts.iter().try_for_each(|conjunct| self.forbid(conjunct, earliest_forbidden, name, span))?;
        Ok(conjuncts)
    }

    fn filter_clause(&self, input: Node, conjuncts: Vec<Expr>, word: Keyword) -> Node {
        let Some(first) = conjuncts.first() else { return input };
        let span = self.schemas.places.word_before(first.span, word);
        filter(input, conjuncts, span)
    }

    /// The nodes between WHERE and the select list.
    fn compute(&mut self, mut node: Node, clauses: &mut Clauses, block: &mut Block, span: Span) -> Result<Node> {
        if clauses.grouping.is_some()
            || !clauses.having.is_empty()
            || !block.aggregates.is_empty()
            || !block.groupings.is_empty()
        {
            let grouping = clauses.grouping.take().unwrap_or_else(|| Grouping::plain(Vec::new(), span));
            let grouped;
            (node, grouped) =
                self.aggregate(node, grouping, std::mem::take(&mut block.aggregates), &block.groupings)?;
            let items = clauses.items.iter_mut().map(|item| &mut item.value.expr);
            let terms = items.chain(&mut clauses.distinct_on).chain(clauses.order.iter_mut().map(|key| &mut key.expr));
            let calls = block
                .windows
                .iter_mut()
                .flat_map(PendingWindow::exprs_mut)
                .chain(block.series.iter_mut().flat_map(|series| series.exprs_mut()));
            for expr in terms.chain(&mut clauses.having).chain(&mut clauses.qualify).chain(calls) {
                grouped.lift(expr, &block.scope, &self.columns)?;
            }
        }
        node = self.filter_clause(node, std::mem::take(&mut clauses.having), Keyword::HAVING);
        node = PendingWindow::apply(std::mem::take(&mut block.windows), node, None, None);
        node = self.filter_clause(node, std::mem::take(&mut clauses.qualify), Keyword::QUALIFY);
        match block.series.take() {
            Some(series) => self.apply_series(series, node),
            None => Ok(node),
        }
    }
}
