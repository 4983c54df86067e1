//! Chooses the steps that give a window's results. Calls share a frame, and aggregates a pass, where they can.

use planc_plan::{AggregateCall, AggregateFunction, Column, ColumnId, Expr, Facts, Result, SortKey, WindowFunction};
use planrun_abi::{Physical, SlotId, SqlType, WindowArray, WindowStep};

use super::operands::Extent;
use super::pass::{Edge, Fold, Motion, Pass};
use crate::layout::{Field, Layout};
use crate::list::{Fields, bind_fields};
use crate::lowering::Lowering;
use crate::stream::Stream;
use crate::{Accumulator, Action, Body, OrderKey};

/// A window's steps so far.
pub struct Steps<'l, 'a> {
    pub list: Vec<WindowStep>,
    pub words: [usize; WindowArray::COUNT],
    /// What the rows hold, results included.
    pub fields: Fields,
    lowering: &'l mut Lowering<'a>,
    layout: &'l mut Layout,
    /// Binds the fields to the rows of a bucket.
    bucket: Stream,
    rows: SlotId,
    /// The columns that the last ranking was by.
    ranked: Option<Vec<Expr>>,
    /// The row's number, once an aggregate has needed it.
    position: Option<Expr>,
}

impl<'l, 'a> Steps<'l, 'a> {
    pub fn new(lowering: &'l mut Lowering<'a>, layout: &'l mut Layout, fields: Fields, heat: f64) -> Self {
        let (mut bucket, rows) = (Stream::new(heat), lowering.slot(Physical::Row));
        bind_fields(&mut bucket, &fields, rows);
        let mut words = [0; WindowArray::COUNT];
        words[WindowArray::Partitions as usize] = 1;
        Self { list: Vec::new(), words, fields, lowering, layout, bucket, rows, ranked: None, position: None }
    }

    /// Adds the steps of some calls, each with its column and its frame if it has one.
    pub fn add(&mut self, calls: Vec<(ColumnId, WindowFunction, Option<Extent>)>) -> Result<()> {
        for (extent, calls) in grouped(calls.into_iter().map(|(column, function, extent)| (extent, (column, function))))
        {
            if let Some(Extent { edges, motion, .. }) = extent.clone() {
                self.pass("frames", Pass::Frames { edges, is_steady: motion != Motion::Jumping })?;
            }
            let mut folded = Vec::new();
            for (column, function) in calls {
                match (function, &extent) {
                    (WindowFunction::Aggregate(call), Some(extent)) if is_tallied(&call, extent) => {
                        self.tally(column, call, extent)?;
                    }
                    (WindowFunction::Aggregate(call), _) => folded.push((distinct_by(&call), (column, call))),
                    (function, _) => self.function(column, function)?,
                }
            }
            for (distinct_by, calls) in grouped(folded) {
                self.fold(calls, distinct_by, extent.as_ref().expect("an aggregate has a frame"))?;
            }
        }
        Ok(())
    }

    fn function(&mut self, column: ColumnId, mut function: WindowFunction) -> Result<()> {
        use WindowFunction::*;
        let place = |nullable| Facts { nullable, range: Some((1, i64::MAX.into())) };
        if let Shift { value, ignore_nulls, .. } | Nth { value, ignore_nulls, .. } = &mut function {
            *ignore_nulls &= self.facts(value).nullable;
            self.ranked.take_if(|_| *ignore_nulls);
        }
        let facts = match &function {
            RowNumber | Rank | DenseRank => place(false),
            Ntile(buckets) => place(self.facts(buckets).nullable),
            Shift { value, offset, default, .. } => {
                let facts = self.facts(value).or(self.facts(default));
                Facts { nullable: facts.nullable || self.facts(offset).nullable, ..facts }
            }
            Nth { value, .. } => Facts { nullable: true, ..self.facts(value) },
            PercentRank | CumeDist => Facts::of(SqlType::Double, false),
            Aggregate(_) => unreachable!("an aggregate is folded or tallied"),
        };
        let result = self.result(column, facts);
        self.pass("window", Pass::Function(function, result))
    }

    fn tally(&mut self, column: ColumnId, call: AggregateCall, extent: &Extent) -> Result<()> {
        self.rank(columns(call.filter.iter().chain(&call.args[..1])));
        let is_steady = extent.motion != Motion::Jumping;
        if !is_steady {
            self.step(WindowStep::VisitNearby, [(WindowArray::Visits, 1)]);
        }
        let result = self.result(column, Facts::of(call.ty, true));
        self.pass("tally", Pass::Tally { call, result, is_steady })
    }

    fn fold(
        &mut self,
        calls: Vec<(ColumnId, AggregateCall)>,
        distinct_by: Option<Vec<Expr>>,
        extent: &Extent,
    ) -> Result<()> {
        let is_distinct = distinct_by.is_some();
        let mut fold = Fold { calls: Vec::new(), results: Vec::new(), width: 0, is_distinct, motion: extent.motion };
        let mut layout = Layout::default();
        for (column, mut call) in calls {
            if matches!(call.function, AggregateFunction::First | AggregateFunction::StringAgg) && call.order.is_empty()
            {
                call.order.push(SortKey::ascending(self.position()?));
            }
            let args: Vec<_> = call.args.iter().map(|arg| self.facts(arg)).collect();
            let (accumulator, facts) = Accumulator::new(&mut layout, &call, &args, !extent.has_own_row)?;
            fold.calls.push((call, accumulator));
            fold.results.push(self.result(column, facts));
        }
        fold.width = layout.finish().width;
        if let Some(values) = distinct_by {
            self.rank(values);
            if extent.motion == Motion::Jumping {
                self.step(WindowStep::VisitByStart, [(WindowArray::Visits, 1)]);
            }
        }
        self.pass("fold", Pass::Fold(fold))
    }

    fn position(&mut self) -> Result<Expr> {
        if let Some(position) = &self.position {
            return Ok(position.clone());
        }
        let column = self.lowering.out.columns.push(Column { name: "_position".into(), ty: SqlType::BigInt });
        self.function(column, WindowFunction::RowNumber)?;
        Ok(self.position.insert(self.lowering.column(column)).clone())
    }

    fn rank(&mut self, values: Vec<Expr>) {
        if self.ranked.replace(values.clone()).is_some_and(|ranked| ranked == values) {
            return;
        }
        let key = |value: Expr| {
            let stored = self.fields.iter().find(|(column, ..)| value.as_column() == Some(*column));
            let &(_, field, facts) = stored.expect("every operand is stored");
            (field, OrderKey { value, facts, descending: false, nulls_first: false })
        };
        let compare =
            self.lowering.kernel("compare", self.bucket.heat, Body::Compare(values.into_iter().map(key).collect()));
        self.step(WindowStep::Rank(compare), WindowArray::RANKED.map(|array| (array, 1)));
    }

    /// The field of a result. It holds nothing while rows move, so the layout does not list it among its strings.
    fn result(&mut self, column: ColumnId, facts: Facts) -> Field {
        let ty = self.lowering.out.columns[column].ty;
        let offset = self.layout.bytes(ty.physical().width());
        let field = Field { ty, offset, valid: facts.nullable.then(|| self.layout.bytes(1)) };
        bind_fields(&mut self.bucket, &vec![(column, field, facts)], self.rows);
        self.fields.push((column, field, facts));
        field
    }

    fn pass(&mut self, role: &'static str, pass: Pass) -> Result<()> {
        let arrays = pass.arrays();
        let call = self.lowering.call(role, &self.bucket, vec![Action::Window { rows: self.rows, pass }])?;
        self.step(WindowStep::Call(call.kernel), arrays);
        Ok(())
    }

    fn step(&mut self, step: WindowStep, arrays: impl IntoIterator<Item = (WindowArray, usize)>) {
        self.list.push(step);
        for (array, words) in arrays {
            self.words[array as usize] = self.words[array as usize].max(words);
        }
    }

    fn facts(&self, operand: &Expr) -> Facts {
        self.lowering.judge(&self.bucket, operand).facts
    }
}

/// Whether the aggregate's accumulator would go through all its values for each row.
fn is_tallied(call: &AggregateCall, extent: &Extent) -> bool {
    use AggregateFunction::{Mode, QuantileCont, QuantileDisc};
    matches!(call.function, Mode | QuantileCont | QuantileDisc) && extent.edges != [Edge::Partition, Edge::Partition]
}

/// The columns that tell whether a row repeats another, where that matters to the aggregate.
fn distinct_by(call: &AggregateCall) -> Option<Vec<Expr>> {
    use AggregateFunction::{BitAnd, BitOr, Max, Min};
    let matters = call.distinct && !matches!(call.function, Min | Max | BitAnd | BitOr);
    matters.then(|| columns(call.filter.iter().chain(&call.args)))
}

/// The operands that differ from row to row.
fn columns<'e>(operands: impl Iterator<Item = &'e Expr>) -> Vec<Expr> {
    operands.filter(|operand| operand.as_column().is_some()).cloned().collect()
}

/// The items of each key, in the order in which the keys first appear.
fn grouped<K: PartialEq, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
