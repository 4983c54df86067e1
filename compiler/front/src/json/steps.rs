//! The steps that have one input, or none.

use std::collections::HashMap;

use planc_plan::{ColumnId, Diagnostic, Expr, Node, Op, Result, Sort, SortKey};
use planrun_abi::SqlType;
use sqlparser::tokenizer::Token;

use super::Parts;
use super::read::{Json, Record};
use crate::binder::Binder;
use crate::declare::read_type;
use crate::expr::{Computed, PendingWindow, sort_key};
use crate::query::{Grouping, Item, unit};
use crate::scope::{Field, Relation, Scope, same_name, unknown};

impl Binder<'_, '_> {
    /// The rows of a list of steps.
    pub(super) fn steps<'d>(&mut self, list: Json<'d>, parts: &mut Parts<'d>) -> Result<Relation> {
        let mut rows = None;
        for step in list.list()? {
            let step = step.step()?;
            self.count_step(step.span)?;
            let mut next = self.nested(1, step.span, |binder| binder.step(&step, rows, parts))?;
            if let Some(estimate) = step.get("estimate") {
                next.node.rows = Some(estimate.number::<f64>("a number of rows")?.clamp(0.0, f64::MAX));
            }
            if let Some(alias) = step.text("as")? {
                next.scope = next.scope.aliased(Some(alias), &[])?;
            }
            rows = Some(next);
        }
        rows.ok_or_else(|| Diagnostic::new(list.span(), "there are no steps here").with_help("start with a \"scan\""))
    }

    /// The fields that a list of `column` and `column AS name` picks from `scope`.
    pub(super) fn chosen(&mut self, scope: &Scope, list: Json) -> Result<Scope> {
        let scope = &mut scope.fields().iter().map(|field| Field { untyped: false, ..field.clone() }).collect();
        let mut chosen = Scope::default();
        for entry in list.list()? {
            for item in self.row_by_row(scope, "a list of columns", |binder| binder.json_items(&[entry]))? {
                let column = item.value.expr.as_column().filter(|column| scope.contains(*column));
                let refusal = || {
                    Diagnostic::new(entry.span(), "expected the name of a column")
                        .with_help("compute it in a \"project\" step")
                };
                chosen.extend([item.field(column.ok_or_else(refusal)?)]);
            }
        }
        Ok(chosen)
    }

    /// A string's terms that AND joins, or each string of a list as it stands.
    pub(super) fn json_conjuncts(&mut self, json: Json) -> Result<Vec<Expr>> {
        let Ok(list) = json.list() else {
            let written = self.parse_expr(json)?;
            return self.conjuncts(&written);
        };
        let conjuncts = list.into_iter().map(|json| self.parse_expr(json).and_then(|written| self.condition(&written)));
        conjuncts.collect()
    }

    fn step<'d>(&mut self, step: &Record<'d>, input: Option<Relation>, parts: &mut Parts<'d>) -> Result<Relation> {
        let (name, span) = (step.name, step.span);
        let Relation { node: input, mut scope } = match (name, input) {
            ("scan", None) => return self.scan_step(step),
            ("values", None) => return self.values_step(step),
            ("scan" | "values", Some(_)) => {
                return Err(Diagnostic::new(span, format!("`{name}` can only be the first step"))
                    .with_help("put it in the \"with\" of a join or union"));
            }
            ("expand", None) => unit(span),
            (_, None) => {
                return Err(Diagnostic::new(span, format!("`{name}` has no rows to work on"))
                    .with_help("start with a \"scan\""));
            }
            (_, Some(input)) => input,
        };
        let place = &format!("a `{name}` step");
        let op = match name {
            "filter" => Op::Filter {
                input,
                conjuncts: self.row_by_row(&mut scope, place, |binder| binder.json_conjuncts(step.at("where")))?,
            },
            "project" => {
                let items = self.row_by_row(&mut scope, place, |binder| binder.json_items(&step.list("columns")?))?;
                return self.project(input, items, span);
            }
            "repeat" => {
                let written = self.parse_expr(step.at("count"))?;
                let count = self.row_by_row(&mut scope, place, |binder| {
                    planc_catalog::coerce(binder.arg(&written)?, SqlType::BigInt)
                })?;
                let index = self.define(step.text("index")?.unwrap_or("index"), SqlType::BigInt);
                scope.extend(step.text("index")?.map(|name| Field::new(name, index)));
                Op::Repeat { input, count, index }
            }
            "sort" => Op::Sort(Sort {
                input,
                keys: self.json_order(&mut scope, step.list("by")?, place)?,
                ties: self.ties(step, &scope)?,
            }),
            "limit" => {
                let mut term =
                    |key| step.get(key).map(|json| self.parse_expr(json).and_then(|written| self.limit_term(&written)));
                Op::Limit { input, count: term("count").transpose()?, offset: term("offset").transpose()? }
            }
            "distinct" if step.get("on").is_none() && step.get("order").is_none() => {
                return Ok(self.distinct(Relation { node: input, scope }, span));
            }
            "distinct" => {
                self.needs_optimiser("a `distinct` step with a key", span)?;
                let on = step.get("on").ok_or_else(|| Diagnostic::new(span, "\"order\" needs \"on\""))?.list()?;
                let on = self
                    .row_by_row(&mut scope, place, |binder| binder.json_items(&on))?
                    .into_iter()
                    .map(|item| item.value.expr);
                let order = self.json_order(&mut scope, step.list("order")?, place)?;
                return Ok(Relation { node: self.first_of_each(input, on.collect(), order, span), scope });
            }
            "aggregate" => return self.aggregate_step(step, input, scope),
            "window" | "expand" => return self.appending_step(step, input, scope, place),
            _ => return self.combine(step, Relation { node: input, scope }, parts),
        };
        Ok(Relation { node: Node::new(op, span), scope })
    }

    fn json_items(&mut self, list: &[Json]) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for &json in list {
            let written = self.parse(json, |parser| Ok(parser.parse_select_item()?))?;
            items.extend(self.items(&written)?);
            self.check_width(items.len(), json.span())?;
        }
        Ok(items)
    }

    fn json_order(&mut self, scope: &mut Scope, terms: Vec<Json>, place: &str) -> Result<Vec<SortKey>> {
        let items: Vec<Item> = scope.visible().map(|field| self.field_item(field, self.here)).collect();
        self.row_by_row(scope, place, |binder| {
            let keys = terms.into_iter().map(|json| {
                let term = binder.parse(json, |parser| Ok(parser.parse_order_by_expr()?))?;
                sort_key(binder.order_term(&term.expr, &items)?, &term.options)
            });
            keys.collect()
        })
    }

    fn ties(&mut self, step: &Record, scope: &Scope) -> Result<Option<Vec<ColumnId>>> {
        match step.get("ties") {
            Some(ties) => Ok(Some(self.chosen(scope, ties)?.columns())),
            None => Ok(self.optimised.then(Vec::new)),
        }
    }

    fn scan_step(&mut self, step: &Record) -> Result<Relation> {
        let mut rows = self.table(step.at("table").text()?, step.at("table").span())?;
        let Some(list) = step.get("columns") else { return Ok(rows) };
        rows.scope = self.chosen(&rows.scope, list)?;
        if let Op::Scan { columns, .. } | Op::Shared { columns, .. } | Op::Working { columns, .. } = &mut *rows.node.op
        {
            let positions: HashMap<ColumnId, usize> = columns.drain(..).collect();
            let read = rows.scope.into_iter().map(|old| {
                let new = self.define_like(&old);
                columns.push((new.column, positions[&old.column]));
                new
            });
            rows.scope = read.collect();
        }
        Ok(rows)
    }

    fn values_step(&mut self, step: &Record) -> Result<Relation> {
        let mut columns = Vec::new();
        for column in step.list("columns")? {
            columns.push(self.parse(column, |parser| {
                let name = parser.parse_identifier()?.value;
                Ok((name, (parser.peek_token_ref().token != Token::EOF).then(|| read_type(parser)).transpose()?))
            })?);
        }
        let rows = self.row_by_row(&mut Scope::default(), "a `values` step", |binder| {
            let mut rows = Vec::new();
            for row in step.list("rows")? {
                let cells =
                    row.list()?.into_iter().map(|cell| binder.parse_cell(cell).and_then(|cell| binder.arg(&cell)));
                rows.push((cells.collect::<Result<_>>()?, row.span()));
            }
            Ok(rows)
        })?;
        self.values(columns, rows, step.span)
    }

    fn aggregate_step(&mut self, step: &Record, input: Node, scope: Scope) -> Result<Relation> {
        let ((keys, mut computed), mut block) = self.within(scope, |binder| {
            let keys = binder.json_items(&step.list("by")?)?;
            keys.iter().try_for_each(|key| {
                binder.forbid(&key.value.expr, Computed::Aggregate, "\"by\"", key.value.expr.span)
            })?;
            Ok((keys, binder.json_items(&step.list("compute")?)?))
        })?;
        block.allow_only(&[Computed::Aggregate], "an `aggregate` step")?;
        let sets = step.get("sets").map(|sets| self.grouping_sets(sets, &keys)).transpose()?;
        let grouping =
            Grouping { keys: keys.iter().map(|key| key.value.expr.clone()).collect(), sets, span: step.span };
        let (node, grouped) =
            self.aggregate(input, grouping, std::mem::take(&mut block.aggregates), &block.groupings)?;
        computed.iter_mut().try_for_each(|item| grouped.lift(&mut item.value.expr, &block.scope, &self.columns))?;
        let keys = keys
            .into_iter()
            .zip(&grouped.keys)
            .map(|(key, &column)| Item { value: self.column(column, key.value.expr.span).into(), ..key });
        let mut items: Vec<Item> = keys.chain(computed).collect();
        if let Some(name) = step.get("set_column") {
            let set = grouped.set.ok_or_else(|| Diagnostic::new(name.span(), "\"set_column\" needs \"sets\""))?;
            items.push(Item::new(name.text()?, self.column(set, name.span())));
        }
        let defined = node.defined();
        Ok(self.named_results(node, Scope::default(), items, defined))
    }

    fn grouping_sets(&self, sets: Json, keys: &[Item]) -> Result<Vec<Vec<usize>>> {
        self.needs_optimiser("grouping sets", sets.span())?;
        let Ok(listed) = sets.list() else {
            let units: Vec<Vec<usize>> = (0..keys.len()).map(|position| vec![position]).collect();
            let is_cube = sets.word("kind of grouping sets", &["rollup", "cube"])? == "cube";
            return if is_cube { Grouping::cube(&units, sets.span()) } else { Grouping::rollup(&units, sets.span()) };
        };
        if !(1..=crate::limits::GROUPING_SETS).contains(&listed.len()) {
            return Err(Diagnostic::new(
                sets.span(),
                format!("expected 1 to {} grouping sets", crate::limits::GROUPING_SETS),
            ));
        }
        let position = |json: Json| {
            let name = json.text()?;
            let found = keys.iter().position(|key| same_name(&key.name, name));
            found.ok_or_else(|| unknown("key", name, json.span(), keys.iter().map(|key| key.name.as_str())))
        };
        listed.into_iter().map(|set| set.list()?.into_iter().map(position).collect()).collect()
    }

    fn appending_step(&mut self, step: &Record, input: Node, scope: Scope, place: &str) -> Result<Relation> {
        let ties = self.ties(step, &scope)?;
        let limit = step.get("limit").map(|limit| match self.optimised {
            true => limit.number::<u64>("a rank"),
            false => Err(Diagnostic::new(limit.span(), "only an optimised plan has a \"limit\" here")
                .with_help("add a \"filter\" step")),
        });
        let (items, block) = self.within(scope, |binder| binder.json_items(&step.list("compute")?))?;
        block.allow_only(&[if step.name == "window" { Computed::Window } else { Computed::Series }], place)?;
        let mut node = PendingWindow::apply(block.windows, input, ties, limit.transpose()?);
        if let Some(series) = block.series {
            node = self.apply_series(series, node)?;
        }
        let defined = node.columns().into_iter().filter(|column| !block.scope.contains(*column)).collect();
        Ok(self.named_results(node, block.scope, items, defined))
    }

    /// Adds `items` to `scope`. One that is just a column among those that the step `defined` gives that its name.
    fn named_results(&mut self, node: Node, mut scope: Scope, items: Vec<Item>, defined: Vec<ColumnId>) -> Relation {
        let mut unnamed: std::collections::HashSet<ColumnId> = defined.into_iter().collect();
        let mut added = Vec::new();
        for item in items {
            let column = item.value.expr.as_column().filter(|column| unnamed.remove(column)).unwrap_or_else(|| {
                let column = self.define(&item.name, item.value.expr.ty);
                added.push((column, item.value.expr.clone()));
                column
            });
            self.columns[column].name.clone_from(&item.name);
            scope.extend([item.field(column)]);
        }
        Relation { node: self.append(node, added), scope }
    }
}
