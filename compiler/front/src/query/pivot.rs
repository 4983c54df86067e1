//! PIVOT and UNPIVOT.

use std::collections::{HashMap, HashSet};

use planc_catalog::Arg;
use planc_plan::{ColumnId, Comparison, Diagnostic, Expr, Node, Op, Result, Span};
use planrun_abi::{SqlType, Value};
use sqlparser::ast::{self, ExprWithAlias, NullInclusion, PivotValueSource, TableFactor};
use sqlparser::keywords::Keyword;

use super::{Grouping, Item, filter};
use crate::binder::Binder;
use crate::expr::{Computed, all, big_int, compare, is_null, not, pick, text, unify};
use crate::scope::{Relation, Scope, counted};
use crate::syntax::{PIVOT_GROUPS, span_of, unsupported, unwrapped};

impl Binder<'_, '_> {
    /// Applies the PIVOT or UNPIVOT of `factor` to `input`.
    pub(super) fn reshape(&mut self, input: Relation, factor: &TableFactor) -> Result<Relation> {
        let rows = match factor {
            TableFactor::Pivot { aggregate_functions, value_column, value_source, default_on_null, .. } => {
                let first = aggregate_functions.first().map_or(self.here, |first| self.span(&first.expr));
                let span = self.schemas.places.word_before(first, Keyword::PIVOT);
                let PivotValueSource::List(values) = value_source else {
                    return Err(unsupported(span, "PIVOT without listed values")
                        .with_help("the result's columns are fixed when it is compiled"));
                };
                self.pivot(input, aggregate_functions, value_column, values, default_on_null.as_ref(), span)?
            }
            TableFactor::Unpivot { value, name, columns, null_inclusion, .. } => {
                let span = self.schemas.places.word_before(span_of(name.span), Keyword::UNPIVOT);
                self.unpivot(
                    input,
                    &name.value,
                    value,
                    columns,
                    *null_inclusion == Some(NullInclusion::IncludeNulls),
                    span,
                )?
            }
            _ => input,
        };
        Ok(Relation { node: rows.node, scope: rows.scope.aliased(None, &[])? })
    }

    /// A column for each value and aggregate, grouped by the columns that are not otherwise used.
    fn pivot(
        &mut self,
        input: Relation,
        aggregates: &[ExprWithAlias],
        on: &[ast::Expr],
        values: &[ExprWithAlias],
        default: Option<&ast::Expr>,
        span: Span,
    ) -> Result<Relation> {
        self.check_width(aggregates.len() * values.len(), span)?;
        let groups = default
            .map(|default| self.as_call(default))
            .transpose()?
            .flatten()
            .filter(|call| call.name == PIVOT_GROUPS);
        let default = default.filter(|_| groups.is_none());
        let (mut calls, mut keys) = (Vec::new(), None);
        let ((mut cells, used), block) = self.within(input.scope, |binder| {
            if let Some(groups) = &groups {
                keys = Some(
                    groups.positional()?.into_iter().map(|key| binder.unnamed_item(key)).collect::<Result<Vec<_>>>()?,
                );
            }
            let on = binder.args(on)?;
            let mut used: HashSet<ColumnId> = on.iter().flat_map(|on| on.expr.mentions()).collect();
            let mut cells = Vec::new();
            for value in values {
                let (label, condition) = binder.pivot_value(&on, value)?;
                binder.forbid(&condition, Computed::Aggregate, "the values of a PIVOT", span)?;
                for aggregate in aggregates {
                    let mut cell = binder.arg(&aggregate.expr)?;
                    if let Some(default) = default {
                        let args = vec![cell, binder.arg(default)?];
                        cell = binder.call("coalesce", args, span)?.into();
                    }
                    let name = match &aggregate.alias {
                        Some(alias) => format!("{label}_{}", alias.value),
                        None if aggregates.len() > 1 => format!("{label}_{}", binder.heading(&aggregate.expr)),
                        None => label.clone(),
                    };
                    cells.push(Item::new(name, cell));
                }
                binder.block().aggregate_columns.clear();
                for (column, mut call) in std::mem::take(&mut binder.block().aggregates) {
                    used.extend(call.exprs().flat_map(Expr::mentions));
                    call.filter = Some(all([condition.clone()].into_iter().chain(call.filter).collect(), span));
                    calls.push((column, call));
                }
            }
            Ok((cells, used))
        })?;
        block.allow_only(&[Computed::Aggregate], "PIVOT")?;
        if calls.is_empty() || !block.groupings.is_empty() {
            return Err(Diagnostic::new(span, "PIVOT needs an aggregate, such as `sum(amount)`"));
        }
        let mut items = keys.unwrap_or_else(|| self.others(&block.scope, &used, span));
        if let Some(key) =
            items.iter().find(|key| key.value.expr.mentions().iter().any(|column| block.computed.contains_key(column)))
        {
            return Err(Diagnostic::new(key.value.expr.span, "an aggregate cannot be used in GROUP BY"));
        }
        let grouping = Grouping::plain(items.iter().map(|item| item.value.expr.clone()).collect(), span);
        let (node, grouped) = self.aggregate(input.node, grouping, calls, &HashMap::new())?;
        items.append(&mut cells);
        items.iter_mut().try_for_each(|item| grouped.lift(&mut item.value.expr, &block.scope, &self.columns))?;
        self.project(node, items, span)
    }

    /// The heading for a listed value, and the condition that a row has it. A bare name is text.
    fn pivot_value(&mut self, on: &[Arg], value: &ExprWithAlias) -> Result<(String, Expr)> {
        let (span, written) = (self.span(&value.expr), members(&value.expr));
        if written.len() != on.len() {
            return Err(Diagnostic::new(
                span,
                format!("this has {} for {}", counted(written.len(), "value"), counted(on.len(), "column")),
            ));
        }
        let (mut labels, mut conditions) = (Vec::new(), Vec::new());
        for (on, written) in on.iter().zip(written) {
            let listed =
                if let ast::Expr::Identifier(name) = written { text(&name.value, span) } else { self.arg(written)? };
            labels.push(match listed.expr.as_literal() {
                Some(Value::Null) | None => self.heading(written),
                Some(constant) => planrun_value::to_text(constant, listed.expr.ty),
            });
            conditions.push(compare(Comparison::Same, self.copy(on, span)?, listed, span)?);
        }
        Ok((value.alias.as_ref().map_or(labels.join("_"), |alias| alias.value.clone()), all(conditions, span)))
    }

    /// Each row once for each entry of `columns`, with the entry's name and values.
    fn unpivot(
        &mut self,
        mut input: Relation,
        name: &str,
        value: &ast::Expr,
        columns: &[ExprWithAlias],
        keep_nulls: bool,
        span: Span,
    ) -> Result<Relation> {
        let headings = members(value);
        let (mut labels, mut values) = (Vec::new(), vec![Vec::new(); headings.len()]);
        self.row_by_row(&mut input.scope, "UNPIVOT", |binder| {
            for entry in columns {
                let items = members(&entry.expr)
                    .iter()
                    .map(|written| binder.unnamed_item(written))
                    .collect::<Result<Vec<_>>>()?;
                if items.len() != headings.len() {
                    return Err(Diagnostic::new(
                        binder.span(&entry.expr),
                        format!("each entry needs {}", counted(headings.len(), "column")),
                    ));
                }
                let joined = || items.iter().map(|item| item.name.as_str()).collect::<Vec<_>>().join("_");
                labels.push(text(&entry.alias.as_ref().map_or_else(joined, |alias| alias.value.clone()), span).expr);
                values.iter_mut().zip(items).for_each(|(values, item)| values.push(item.value));
            }
            Ok(())
        })?;
        let used = values.iter().flatten().flat_map(|value| value.expr.mentions()).collect();
        let mut items = self.others(&input.scope, &used, span);
        let index = self.define("entry", SqlType::BigInt);
        items.push(Item::new(name, pick(&self.column(index, span), labels)));
        let first_value = items.len();
        for (heading, values) in headings.iter().zip(values) {
            items.push(Item::new(self.heading(heading), pick(&self.column(index, span), unify(values, span)?)));
        }
        let repeated = Node::new(Op::Repeat { input: input.node, count: big_int(columns.len(), span), index }, span);
        let Relation { node, scope } = self.project(repeated, items, span)?;
        let nullable = scope.fields()[first_value..].iter().filter(|_| !keep_nulls);
        let present = nullable.map(|field| not(is_null(self.column(field.column, span), span), span)).collect();
        Ok(Relation { node: filter(node, present, span), scope })
    }

    fn others(&self, scope: &Scope, used: &HashSet<ColumnId>, span: Span) -> Vec<Item> {
        scope
            .visible()
            .filter(|field| !used.contains(&field.column))
            .map(|field| self.field_item(field, span))
            .collect()
    }
}

fn members(expr: &ast::Expr) -> &[ast::Expr] {
    if let ast::Expr::Tuple(members) = unwrapped(expr) { members } else { std::slice::from_ref(expr) }
}
