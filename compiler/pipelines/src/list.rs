//! Operators that pass rows on as they are: values, repeats, unions, limits, sub-plans and recursions.

use planc_plan::{ColumnId, Expr, Facts, Node, Op, RecursionId, Recursive, Result, SubPlanId};
use planrun_abi::{Constant, Limit, Origin, Physical, RecursionSpec, SlotId, StateId, StateKind, Step, Store, Value};

use crate::layout::{Field, Layout};
use crate::lowering::{Lowering, Needed, Sieve, renamed, rows, with_columns_of};
use crate::stream::Stream;
use crate::{Action, Place, Term};

/// Columns in the rows of a state, each with what is known of it.
pub type Fields = Vec<(ColumnId, Field, Facts)>;

/// A state, and the columns in its rows.
#[derive(Clone)]
pub struct Stored {
    pub state: StateId,
    pub columns: Fields,
    pub heat: f64,
}

impl Stored {
    /// Binds the columns to the rows whose addresses are in a slot.
    pub fn bind(&self, stream: &mut Stream, row: SlotId) {
        bind_fields(stream, &self.columns, row);
    }

    /// The same rows, with new columns for those that are at some positions of `output`.
    fn renamed(&self, output: &[ColumnId], columns: &[(ColumnId, usize)]) -> Self {
        let rename = |&(column, position): &(ColumnId, usize)| {
            let &(_, field, facts) = self.columns.iter().find(|(stored, ..)| *stored == output[position])?;
            Some((column, field, facts))
        };
        Self { columns: columns.iter().filter_map(rename).collect(), ..*self }
    }
}

/// Binds columns to the rows whose addresses are in a slot.
pub fn bind_fields(stream: &mut Stream, fields: &Fields, row: SlotId) {
    for &(column, field, facts) in fields {
        stream.bind(column, Place::Field { row, field, padded: false }, facts);
    }
}

impl Lowering<'_> {
    /// Lays out fields for columns, and makes the call that fills those and the `extra` fields of new rows.
    pub fn store(
        &mut self,
        stream: &mut Stream,
        layout: &mut Layout,
        columns: &Needed,
        extra: Vec<(Field, Term)>,
    ) -> Result<(Store, Fields)> {
        let (mut values, mut fields) = (extra, Vec::new());
        for &column in columns {
            let value = self.fused(stream, &self.column(column))?;
            let facts = self.judge(stream, &value).facts;
            let field = layout.field(value.ty, facts.nullable);
            values.push((field, Term::Value(value)));
            fields.push((column, field, facts));
        }
        let rows = self.slot(Physical::Row);
        let actions = values.into_iter().map(|(field, value)| Action::Store { row: rows, field, value }).collect();
        Ok((Store { rows, call: self.call("store", stream, actions)? }, fields))
    }

    /// A stream of a state's rows, and the slot of their addresses.
    pub fn read(&mut self, stored: &Stored) -> (Stream, SlotId) {
        let slot = self.slot(Physical::Row);
        let mut stream = self.start(Origin::Rows { state: stored.state, slot }, stored.heat);
        stored.bind(&mut stream, slot);
        (stream, slot)
    }

    pub fn values(&mut self, columns: &[ColumnId], rows: &[Vec<Expr>]) -> Result<Stream> {
        let literals = |row: &Vec<Expr>| row.iter().map(|expr| expr.as_literal().cloned()).collect::<Option<Vec<_>>>();
        let slots = self.slots_like(columns);
        let typed: Vec<_> =
            slots.iter().zip(columns).map(|(&slot, &column)| (slot, self.out.columns[column].ty)).collect();
        let mut stream = Stream::new(rows.len() as f64);
        for run in rows.chunk_by(|a, b| literals(a).is_some() && literals(b).is_some()) {
            let branch = match run.iter().map(literals).collect() {
                Some(rows) => self.start(Origin::Literals { columns: typed.clone(), rows }, run.len() as f64),
                None => {
                    let mut branch = self.start(Origin::Literals { columns: Vec::new(), rows: vec![Vec::new()] }, 1.0);
                    self.meet(&mut branch, &slots, run[0].iter().cloned())?;
                    branch
                }
            };
            stream.feeds.extend(branch.feeds);
            stream.ends.extend(branch.ends);
        }
        for (position, (&column, &(slot, ty))) in columns.iter().zip(&typed).enumerate() {
            let facts = rows.iter().map(|row| self.judge(&stream, &row[position]).facts).reduce(Facts::or);
            stream.bind(column, Place::Slot(slot), facts.unwrap_or(Facts::of(ty, true)));
        }
        Ok(stream)
    }

    pub fn repeat(
        &mut self,
        input: &Node,
        count: &Expr,
        index: ColumnId,
        needed: &Needed,
        sieves: &[Sieve],
    ) -> Result<Stream> {
        let mut below = with_columns_of(needed, [count]);
        below.remove(&index);
        let mut stream = self.lower(input, &below, sieves)?;
        let count = self.column_for(&mut stream, count)?;
        let (count, slot) = (self.slots(&mut stream, &[count])?[0], self.slot(Physical::I64));
        // What each copy shares is computed once, before there are copies.
        self.work_out(&mut stream, needed.iter().copied().filter(|column| below.contains(column)))?;
        self.stage(&mut stream, Step::Repeat { count, index: slot });
        stream.bind(index, Place::Slot(slot), Facts { nullable: false, range: Some((0, i128::from(i64::MAX) - 1)) });
        Ok(stream)
    }

    pub fn union(
        &mut self,
        columns: &[ColumnId],
        inputs: &[(Node, Vec<ColumnId>)],
        needed: &Needed,
        sieves: &[Sieve],
    ) -> Result<Stream> {
        let used: Vec<_> = (0..columns.len()).filter(|&position| needed.contains(&columns[position])).collect();
        let slots = self.slots_like(&used.iter().map(|&position| columns[position]).collect::<Vec<_>>());
        let (mut stream, mut all_facts) = (Stream::new(0.0), vec![None; used.len()]);
        for (input, theirs) in inputs {
            let sieves =
                renamed(sieves, |sieved| columns.iter().position(|&column| column == sieved).map(|at| theirs[at]));
            let theirs: Vec<_> = used.iter().map(|&position| theirs[position]).collect();
            let (branch, facts) = self.branch(input, &theirs, &slots, &sieves)?;
            for (all, facts) in all_facts.iter_mut().zip(facts) {
                *all = Some(all.map_or(facts, |all: Facts| all.or(facts)));
            }
            stream.feeds.extend(branch.feeds);
            stream.ends.extend(branch.ends);
            stream.heat += branch.heat;
        }
        for ((position, slot), facts) in used.into_iter().zip(slots).zip(all_facts) {
            let column = columns[position];
            stream.bind(column, Place::Slot(slot), facts.unwrap_or(Facts::of(self.out.columns[column].ty, true)));
        }
        Ok(stream)
    }

    pub fn limit(&mut self, node: &Node, input: &Node, bounds: [&Option<Expr>; 2], needed: &Needed) -> Result<Stream> {
        let [count, offset] =
            bounds.map(|bound| bound.as_ref().map_or(Ok(Constant::Literal(Value::Null)), |bound| self.constant(bound)));
        let limit = Limit { count: count?, offset: offset? };
        if let Op::Sort(sort) = &*input.op {
            return self.sort(node, sort, Some(limit), needed, &[]);
        }
        let stored = self.list(input, needed, Some(limit))?;
        Ok(self.read(&Stored { heat: rows(node), ..stored }).0)
    }

    pub fn read_shared(&mut self, id: SubPlanId, columns: &[(ColumnId, usize)], sieves: &[Sieve]) -> Result<Stream> {
        let subplan = &self.plan.subplans[id];
        if !self.shared.contains_key(&id) {
            let stored =
                self.once(|lowering| lowering.list(&subplan.root, &subplan.output.iter().copied().collect(), None))?;
            self.shared.insert(id, stored);
        }
        let (mut stream, _) = self.read(&self.shared[&id].renamed(&subplan.output, columns));
        self.sieve(&mut stream, sieves)?;
        Ok(stream)
    }

    pub fn recursive(&mut self, node: &Node, recursive: &Recursive) -> Result<Stream> {
        let columns = &recursive.columns;
        let slots = self.slots_like(columns);
        let mut met = Stream::new(rows(node));
        for (&column, &slot) in columns.iter().zip(&slots) {
            met.bind(column, Place::Slot(slot), Facts::of(self.out.columns[column].ty, true));
        }
        let mut layout = Layout::after_words(recursive.distinct.into());
        let hash = recursive
            .distinct
            .then(|| (Field::word(0), Term::Hash(columns.iter().map(|&column| self.column(column)).collect())));
        let (store, mut fields) =
            self.store(&mut met, &mut layout, &columns.iter().copied().collect(), Vec::from_iter(hash))?;
        fields.sort_by_key(|(stored, ..)| columns.iter().position(|column| column == stored));
        let adopt = recursive.distinct.then(|| self.adopt(&fields, layout.finish().width, met.heat)).transpose()?;

        let base = self.branch(&recursive.base.0, &recursive.base.1, &slots, &[])?.0;
        let feeds = self.sink(base, store.reads());
        let spec = RecursionSpec { store: store.clone(), step: Vec::new(), resets: Vec::new(), adopt };
        let stored =
            Stored { state: self.state(StateKind::Recursion(spec), feeds, &layout), columns: fields, heat: met.heat };

        let first = self.rounds.states.len();
        self.rounds.open.push((recursive.id, stored.clone()));
        let step = self.branch(&recursive.step.0, &recursive.step.1, &slots, &[])?.0;
        self.rounds.open.pop();
        let step = self.sink(step, store.reads());
        if let StateKind::Recursion(spec) = &mut self.out.graph.states[stored.state].kind {
            (spec.step, spec.resets) = (step, self.rounds.states[first..].to_vec());
        }
        Ok(self.read(&stored).0)
    }

    pub fn read_working(&mut self, node: &Node, recursion: RecursionId, columns: &[(ColumnId, usize)]) -> Stream {
        self.rounds.reads += 1;
        let (_, stored) =
            self.rounds.open.iter().rfind(|(id, _)| *id == recursion).expect("a working table is in its recursion");
        let stored = stored.renamed(&stored.columns.iter().map(|(column, ..)| *column).collect::<Vec<_>>(), columns);
        let slot = self.slot(Physical::Row);
        let mut stream = self.start(Origin::Working { state: stored.state, slot }, rows(node));
        stored.bind(&mut stream, slot);
        stream
    }

    /// Collects a node's rows in order.
    fn list(&mut self, input: &Node, columns: &Needed, limit: Option<Limit>) -> Result<Stored> {
        let mut stream = self.lower(input, columns, &[])?;
        let mut layout = Layout::default();
        let (store, columns) = self.store(&mut stream, &mut layout, columns, Vec::new())?;
        let heat = stream.heat;
        let feeds = self.sink(stream, store.reads());
        Ok(Stored { state: self.state(StateKind::List { store, limit }, feeds, &layout), columns, heat })
    }

    /// A node's stream with some of its columns copied to slots that other streams fill too.
    fn branch(
        &mut self,
        input: &Node,
        columns: &[ColumnId],
        slots: &[SlotId],
        sieves: &[Sieve],
    ) -> Result<(Stream, Vec<Facts>)> {
        let mut stream = self.lower(input, &columns.iter().copied().collect(), sieves)?;
        let values: Vec<_> = columns.iter().map(|&column| self.column(column)).collect();
        let facts = self.meet(&mut stream, slots, values)?;
        Ok((stream, facts))
    }

    fn meet(
        &mut self,
        stream: &mut Stream,
        slots: &[SlotId],
        values: impl IntoIterator<Item = Expr>,
    ) -> Result<Vec<Facts>> {
        let values = values.into_iter().map(|value| self.fused(stream, &value)).collect::<Result<Vec<_>>>()?;
        let facts: Vec<_> = values.iter().map(|value| self.judge(stream, value).facts).collect();
        let outputs = slots.iter().zip(&facts).zip(values).map(|((&slot, facts), value)| (slot, facts.nullable, value));
        self.compute_all(stream, outputs.collect())?;
        Ok(facts)
    }

    fn slots_like(&mut self, columns: &[ColumnId]) -> Vec<SlotId> {
        columns.iter().map(|&column| self.slot(self.out.columns[column].ty.physical())).collect()
    }
}
