//! Estimates of how many rows each node gives, and of the values in them.

mod join;
mod selectivity;
mod signature;
mod spread;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

pub use join::{join, key_selectivity, pair_domain};
use planc_plan::{ColumnId, Expr, Node, Op, Plan, TableId};
use planrun_abi::Id;
pub use signature::signature;
pub use spread::{Spread, thinned};

use crate::Settings;
use crate::exprs::unique;
use crate::projections::is_join;
use crate::statistics::number;

/// The rows of a table without statistics.
const UNKNOWN_ROWS: f64 = 1e6;

/// How often a row is repeated, or a recursion goes round, where nothing tells.
const UNKNOWN_REPEATS: f64 = 10.0;

/// Keeps products of estimates finite.
const MOST_ROWS: f64 = 1e30;

/// What is expected of a node's rows.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// How many there are.
    pub rows: f64,
    /// The values of each column. An ordered map keeps sums of floats, and so plans, the same from run to run.
    pub columns: BTreeMap<ColumnId, Spread>,
}

/// Estimates the nodes of one plan.
pub struct Estimator<'a> {
    /// The plan's tables, columns and sub-plans.
    pub plan: &'a Plan,
    settings: &'a Settings<'a>,
    subplans: RefCell<HashMap<usize, Estimate>>,
}

/// Sets [`Node::rows`] on every node.
pub fn annotate(plan: &mut Plan, settings: &Settings) {
    let mut annotated = plan.clone();
    let estimator = Estimator::new(plan, settings);
    for root in annotated.subplans.iter_mut().map(|subplan| &mut subplan.root).chain([&mut annotated.root]) {
        estimator.annotate(root);
    }
    *plan = annotated;
}

impl<'a> Estimator<'a> {
    /// An estimator for nodes that belong to `plan`.
    pub fn new(plan: &'a Plan, settings: &'a Settings<'a>) -> Self {
        Self { plan, settings, subplans: Default::default() }
    }

    /// What is expected of `node`.
    pub fn node(&self, node: &Node) -> Estimate {
        self.step(node, node.inputs().into_iter().map(|input| self.node(input)).collect())
    }

    /// The rows that the scans and readers of sub-plans under `node` give.
    pub fn rows_read(&self, node: &Node) -> f64 {
        let inputs = node.inputs();
        if inputs.is_empty() {
            self.node(node).rows
        } else {
            inputs.into_iter().map(|input| self.rows_read(input)).sum()
        }
    }

    /// The rows that an earlier run saw for the node with this signature.
    pub fn observed(&self, signature: impl FnOnce() -> u64) -> Option<f64> {
        self.settings.observed?.get(&signature()).map(|&rows| rows as f64)
    }

    fn annotate(&self, node: &mut Node) -> Estimate {
        let inputs = node.inputs_mut().into_iter().map(|input| self.annotate(input)).collect();
        let estimate = self.step(node, inputs);
        node.rows = Some(estimate.rows.ceil());
        estimate
    }

    fn step(&self, node: &Node, mut inputs: Vec<Estimate>) -> Estimate {
        let mut estimate = match &*node.op {
            Op::Scan { table, columns } => self.scan(node, *table, columns),
            Op::Shared { subplan, columns } => {
                let source = &self.plan.subplans[*subplan];
                let known = self.subplans.borrow().get(&subplan.index()).cloned();
                let whole = known.unwrap_or_else(|| self.node(&source.root));
                self.subplans.borrow_mut().insert(subplan.index(), whole.clone());
                let read = |(id, at): &(ColumnId, usize)| Some((*id, *whole.columns.get(&source.output[*at])?));
                Estimate { rows: whole.rows, columns: columns.iter().filter_map(read).collect() }
            }
            Op::Values { rows, .. } => Estimate { rows: rows.len() as f64, ..Estimate::default() },
            Op::Working { .. } => Estimate { rows: UNKNOWN_REPEATS.powi(3), ..Estimate::default() },
            Op::Recursive(_) => Estimate { rows: inputs[0].rows * UNKNOWN_REPEATS, ..Estimate::default() },
            Op::Union { columns, inputs: branches } => union(columns, branches, &inputs),
            Op::Join(join) => join::join(join.kind, &join.on, inputs.remove(0), inputs.remove(0)),
            _ => unary(node, inputs.remove(0)),
        };
        if let Some(rows) = self.observed(|| signature(self.plan, node)) {
            estimate.set_rows(rows);
        }
        estimate.rows = estimate.rows.min(MOST_ROWS);
        for id in node.defined() {
            estimate.columns.entry(id).or_insert(Spread::unknown(id, self.plan.columns[id].ty, estimate.rows));
        }
        estimate
    }

    fn scan(&self, node: &Node, table: TableId, columns: &[(ColumnId, usize)]) -> Estimate {
        let table = &self.plan.tables[table];
        let known = self.settings.statistics.and_then(|statistics| statistics.table(&table.schema.name));
        let counted = known.map_or(UNKNOWN_ROWS, |known| (known.rows as f64).max(1.0));
        let rows = self.observed(|| signature(self.plan, node)).unwrap_or(counted).max(1.0);
        let spread = |&(id, position): &(ColumnId, usize)| {
            let declared = &table.schema.columns[position];
            let mut spread = Spread::unknown(columns[0].0, declared.ty, rows);
            if let Some(column) = known.and_then(|known| known.column(&declared.name)) {
                spread = spread.measured(column, counted);
            } else if table.keys.contains(&vec![position]) {
                spread = Spread { distinct: rows, is_measured: true, ..spread };
            }
            (id, spread)
        };
        Estimate { rows, columns: columns.iter().map(spread).collect() }
    }
}

fn unary(node: &Node, mut input: Estimate) -> Estimate {
    let literal = |expr: &Expr| number(expr.as_literal()?, 0).map(|count| count.max(0.0));
    match &*node.op {
        Op::Filter { input: source, conjuncts } => {
            // A conjunct over one table that stays above its joins has a copy below them.
            let is_join = is_join(source);
            let origins =
                |expr: &Expr| unique(expr.columns().iter().map(|id| input.columns.get(id).map(|own| own.origin))).len();
            let counted: Vec<_> =
                conjuncts.iter().filter(|expr| !(is_join && expr.can_fail() && origins(expr) == 1)).collect();
            input.filter(counted);
        }
        Op::Project { columns, .. } => {
            input.columns = columns.iter().map(|(id, value)| (*id, input.of(value))).collect()
        }
        Op::Repeat { count, .. } => input.rows *= literal(count).unwrap_or(UNKNOWN_REPEATS),
        Op::Limit { count: Some(count), .. } => input.set_rows(input.rows.min(literal(count).unwrap_or(1000.0))),
        Op::Aggregate(aggregate) => {
            let rows = input.groups(aggregate.keys.iter().map(|(_, key)| key));
            input = Estimate { rows, columns: aggregate.keys.iter().map(|(id, key)| (*id, input.of(key))).collect() };
        }
        _ => {}
    }
    input
}

fn union(columns: &[ColumnId], branches: &[(Node, Vec<ColumnId>)], inputs: &[Estimate]) -> Estimate {
    let rows = inputs.iter().map(|input| input.rows).sum();
    let merged = |(position, id): (usize, &ColumnId)| {
        let spreads = branches.iter().zip(inputs).filter_map(|((_, given), input)| input.columns.get(&given[position]));
        let spread = spreads.copied().reduce(Spread::merged)?;
        Some((*id, Spread { origin: columns[0], origin_rows: rows, survivors: rows, ..spread }))
    };
    Estimate { rows, columns: columns.iter().enumerate().filter_map(merged).collect() }
}

impl Estimate {
    /// The values of an expression over these rows.
    pub fn of(&self, expr: &Expr) -> Spread {
        spread::of(expr, self)
    }

    /// How many different combinations of `keys` the rows hold.
    pub fn groups<'e>(&self, keys: impl IntoIterator<Item = &'e Expr>) -> f64 {
        // Columns of one table have no more combinations than it has rows left.
        let mut by_origin = BTreeMap::new();
        for key in keys.into_iter().map(|key| self.of(key)) {
            let product = by_origin.entry(key.origin).or_insert(1.0);
            let values = key.distinct + f64::from(key.nulls > 0.0);
            *product = f64::min(*product * values, key.survivors.max(values).max(*product));
        }
        by_origin.values().product::<f64>().min(self.rows).max(1.0)
    }

    /// Narrows it to the rows that pass `conjuncts`, and returns their share.
    pub fn filter<'e>(&mut self, conjuncts: impl IntoIterator<Item = &'e Expr>) -> f64 {
        let before = self.rows;
        let mut share = 1.0;
        for conjunct in conjuncts {
            let passing = selectivity::narrow(self, conjunct);
            // The column that it tests is narrowed already.
            let tested = conjunct.columns();
            let narrowed = tested.first().filter(|_| tested.len() == 1).and_then(|id| self.columns.get(id)).copied();
            self.set_rows(self.rows * passing);
            if let Some(narrowed) = narrowed {
                self.columns.entry(tested[0]).and_modify(|own| own.distinct = narrowed.distinct);
            }
            share *= passing;
        }
        self.rows = self.rows.max(before.min(1.0));
        share
    }

    /// Changes the number of rows. If they get fewer, those that go are taken at random.
    pub fn set_rows(&mut self, rows: f64) {
        if rows < self.rows {
            for spread in self.columns.values_mut() {
                spread.distinct = thinned(spread.distinct, self.rows, rows / self.rows);
                spread.survivors = thinned(spread.survivors, self.rows, rows / self.rows);
            }
        }
        self.rows = rows;
    }
}
