//! A pipeline under construction, and where its columns are.
//!
//! A projection adds no stage. Its expressions wait, and fuse into the loop that finally uses them, unless a stage
//! before that needs their values in a slot.

use std::collections::BTreeMap;

use planc_plan::{Column, ColumnId, Expr, ExprKind, Facts, Function, Judgement, Node, Result};
use planrun_abi::{Feed, OperatorId, Physical, SlotId, StageId, Step};

use crate::lowering::{Lowering, Needed, Sieve, copied, renamed, with_columns_of};
use crate::{Action, Binding, Place, Term, global_facts};

/// An expression with more nodes than this is computed at once, so that copies of copies stay small.
const LARGEST_WAITING: usize = 200;

/// Feeds whose stages have open ends.
pub struct Stream {
    pub feeds: Vec<Feed>,
    /// The stages that the next one follows.
    pub ends: Vec<StageId>,
    /// The operators whose rows the next stage takes.
    pub uncounted: Vec<OperatorId>,
    /// The columns that have a place.
    pub bound: BTreeMap<ColumnId, Binding>,
    /// The others, as expressions of those.
    pub waiting: BTreeMap<ColumnId, Expr>,
    /// How many rows may well pass.
    pub heat: f64,
    /// The last stage, if more gates can join it, with the share of rows that each of its gates should pass.
    pub open_gates: Option<(StageId, Vec<f64>)>,
}

impl Stream {
    pub fn new(heat: f64) -> Self {
        Self {
            feeds: Vec::new(),
            ends: Vec::new(),
            uncounted: Vec::new(),
            bound: BTreeMap::new(),
            waiting: BTreeMap::new(),
            heat,
            open_gates: None,
        }
    }

    pub fn bind(&mut self, column: ColumnId, place: Place, facts: Facts) {
        self.waiting.remove(&column);
        self.bound.insert(column, Binding { place, facts });
    }

    /// The expression with waiting columns replaced by their own.
    pub fn expanded(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.rewrite(&mut |leaf| {
            if let Some(waiting) = leaf.as_column().and_then(|column| self.waiting.get(&column)) {
                *leaf = waiting.clone();
            }
        });
        expr
    }

    /// Takes note that a predicate is true of every row from here on.
    pub fn assume(&mut self, predicate: &Expr) {
        for (column, facts) in predicate.implied() {
            if let Some(binding) = self.bound.get_mut(&column) {
                binding.facts = binding.facts.and(facts);
            }
        }
    }

    fn is_worked_out(&self, column: ColumnId) -> bool {
        self.bound.get(&column).is_some_and(|binding| !matches!(binding.place, Place::Result { .. }))
    }

    fn slot_of(&self, column: ColumnId) -> Option<SlotId> {
        if let Place::Slot(slot) = self.bound.get(&column)?.place { Some(slot) } else { None }
    }
}

impl Lowering<'_> {
    pub fn project(
        &mut self,
        input: &Node,
        columns: &[(ColumnId, Expr)],
        needed: &Needed,
        sieves: &[Sieve],
    ) -> Result<Stream> {
        let used = || columns.iter().filter(|(column, _)| needed.contains(column));
        let below = with_columns_of(&Needed::new(), used().map(|(_, expr)| expr));
        let mut stream = self.lower(input, &below, &renamed(sieves, |column| copied(columns, column)))?;
        for (column, expr) in used().filter(|(column, expr)| expr.as_column() != Some(*column)) {
            self.define(&mut stream, *column, expr)?;
        }
        Ok(stream)
    }

    /// A column that has an expression's value.
    pub fn column_for(&mut self, stream: &mut Stream, expr: &Expr) -> Result<ColumnId> {
        if let Some(column) = expr.as_column() {
            return Ok(column);
        }
        let column = self.out.columns.push(Column { name: format!("_{}", self.out.columns.len()), ty: expr.ty });
        self.define(stream, column, expr)?;
        Ok(column)
    }

    /// What is known of an expression whose columns are bound.
    pub fn judge(&self, stream: &Stream, expr: &Expr) -> Judgement {
        expr.judge(&|leaf| {
            leaf.as_column().map_or_else(|| global_facts(self.plan, leaf), |column| stream.bound[&column].facts)
        })
    }

    /// An expression for the last loop of a pipeline, with waiting columns fused in.
    pub fn fused(&mut self, stream: &mut Stream, expr: &Expr) -> Result<Expr> {
        let mut expr = stream.expanded(expr);
        self.hoist_coded(stream, &mut expr)?;
        Ok(expr)
    }

    /// Works out an expression's columns, so that loops after the one that evaluates it need not do so again.
    pub fn prepare(&mut self, stream: &mut Stream, expr: &Expr) -> Result<()> {
        self.work_out(stream, expr.columns())
    }

    /// Gives columns a slot, unless they are in one or in a field.
    pub fn work_out(&mut self, stream: &mut Stream, columns: impl IntoIterator<Item = ColumnId>) -> Result<()> {
        let columns: Vec<_> = columns.into_iter().filter(|&column| !stream.is_worked_out(column)).collect();
        self.slots(stream, &columns).map(drop)
    }

    /// Puts columns into slots. Those that a dictionary could serve get a loop each, and the others share one.
    pub fn slots(&mut self, stream: &mut Stream, columns: &[ColumnId]) -> Result<Vec<SlotId>> {
        let (mut actions, mut computed) = (Vec::new(), BTreeMap::new());
        for &column in columns {
            if stream.slot_of(column).is_some() || computed.contains_key(&column) {
                continue;
            }
            let mut expr = stream.expanded(&self.column(column));
            let facts = self.judge(stream, &expr).facts;
            if self.coded_source(stream, [&expr]).is_some() {
                let slot = self.compute(stream, Term::Value(expr.clone()), expr.ty.physical())?;
                stream.bind(column, Place::Slot(slot), facts);
                continue;
            }
            self.hoist_coded(stream, &mut expr)?;
            let slot = self.slot(expr.ty.physical());
            computed.insert(column, (slot, facts));
            actions.push((slot, facts.nullable, expr));
        }
        self.compute_all(stream, actions)?;
        computed.into_iter().for_each(|(column, (slot, facts))| stream.bind(column, Place::Slot(slot), facts));
        Ok(columns.iter().filter_map(|&column| stream.slot_of(column)).collect())
    }

    /// Adds a stage that writes a term to a new slot.
    pub fn compute(&mut self, stream: &mut Stream, term: Term, physical: Physical) -> Result<SlotId> {
        let call = self.term("compute", stream, term, physical)?;
        let slot = call.output();
        self.stage(stream, Step::Compute(call));
        Ok(slot)
    }

    /// Adds a stage that writes expressions to the given slots, each with whether it is nullable.
    pub fn compute_all(&mut self, stream: &mut Stream, outputs: Vec<(SlotId, bool, Expr)>) -> Result<()> {
        if !outputs.is_empty() {
            let output = |(slot, nullable, expr)| Action::Output { slot, nullable, value: Term::Value(expr) };
            let call = self.call("compute", stream, outputs.into_iter().map(output).collect())?;
            self.stage(stream, Step::Compute(call));
        }
        Ok(())
    }

    /// The bindings for a term that may run on a dictionary, whose entries need not have passed earlier filters.
    pub fn dictionary_view(&self, stream: &Stream, term: &Term) -> Option<Stream> {
        let slot = self.coded_source(stream, term.exprs())?;
        let mut view = Stream::new(stream.heat);
        for column in term.exprs().into_iter().flat_map(Expr::columns) {
            view.bind(column, Place::Slot(slot), stream.bound[&column].facts.or(self.coded[&slot]));
        }
        Some(view)
    }

    /// Gives a loop of their own to the costly parts of an expression that a dictionary could serve.
    pub fn hoist_coded(&mut self, stream: &mut Stream, expr: &mut Expr) -> Result<()> {
        if expr.operands().is_empty() {
            return Ok(());
        }
        if self.coded_source(stream, [&*expr]).is_some() && is_costly(expr) && !expr.can_fail() {
            let column = self.column_for(stream, expr)?;
            self.slots(stream, &[column])?;
            *expr = Expr::column(column, expr.ty, expr.span);
            return Ok(());
        }
        expr.operands_mut().into_iter().try_for_each(|operand| self.hoist_coded(stream, operand))
    }

    /// The only slot that expressions read, if it may hold codes.
    pub fn coded_source<'e>(&self, stream: &Stream, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<SlotId> {
        let mut slots = exprs.into_iter().flat_map(Expr::columns).map(|column| stream.bound[&column].place.slot());
        let first = slots.next().filter(|slot| self.coded.contains_key(slot))?;
        slots.all(|slot| slot == first).then_some(first)
    }

    fn define(&mut self, stream: &mut Stream, column: ColumnId, expr: &Expr) -> Result<()> {
        let expr = stream.expanded(expr);
        if let Some(Binding { place, facts }) = expr.as_column().map(|source| stream.bound[&source].clone()) {
            stream.bind(column, place, facts);
            return Ok(());
        }
        let mut size = 0;
        expr.walk(&mut |_| size += 1);
        stream.waiting.insert(column, expr);
        if size > LARGEST_WAITING { self.slots(stream, &[column]).map(drop) } else { Ok(()) }
    }
}

/// Whether an expression works on strings or calls a native function.
fn is_costly(expr: &Expr) -> bool {
    let mut costly = false;
    expr.walk(&mut |part| {
        costly |= part.ty.physical() == Physical::Str || matches!(part.kind, ExprKind::Call(Function::Native(_), _))
    });
    costly && !matches!(&expr.kind, ExprKind::IsNull(operand) if operand.as_column().is_some())
}
