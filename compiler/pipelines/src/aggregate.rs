//! Aggregations.

use planc_plan::{Aggregate, AggregateCall, AggregateFunction, Column, ColumnId, Facts, Node, Result};
use planrun_abi::{Accumulation, Call, GroupsSpec, Physical, SlotId, SqlType, StateKind};

use crate::layout::{Field, Layout};
use crate::list::{Fields, Stored, bind_fields};
use crate::lowering::{Lowering, Needed, Sieve, copied, renamed, rows, with_columns_of};
use crate::stream::Stream;
use crate::{Accumulator, Action, Body, Collected, Method, Place, Term};

/// Aggregates with their state. Calls that prove to be equal share it.
#[derive(Default)]
struct Accumulators {
    distinct: Vec<(AggregateCall, Accumulator)>,
    facts: Vec<Facts>,
    /// Each column, with its position among the distinct calls.
    columns: Vec<(ColumnId, usize)>,
}

impl Lowering<'_> {
    pub fn aggregate(&mut self, node: &Node, aggregate: &Aggregate, sieves: &[Sieve]) -> Result<Stream> {
        let below = with_columns_of(&Needed::new(), node.exprs());
        let mut stream =
            self.lower(&aggregate.input, &below, &renamed(sieves, |column| copied(&aggregate.keys, column)))?;
        let keys =
            aggregate.keys.iter().map(|(_, key)| self.column_for(&mut stream, key)).collect::<Result<Vec<_>>>()?;
        let key_slots = self.slots(&mut stream, &keys)?;

        let mut layout = Layout::after_words(keys.len().min(1));
        let field = |(&key, (column, expr)): (&ColumnId, &(ColumnId, planc_plan::Expr))| {
            let facts = stream.bound[&key].facts;
            (*column, layout.field(expr.ty, facts.nullable), facts)
        };
        let fields: Fields = keys.iter().zip(&aggregate.keys).map(field).collect();
        let key_strings = layout.finish().strings;
        let accumulators = self.accumulators(&mut stream, &mut layout, aggregate)?;
        let (width, heat) =
            (layout.finish().width, if keys.is_empty() { 1.0 } else { rows(node).max(stream.heat / 64.0) });

        let group = (!keys.is_empty()).then(|| self.slot(Physical::Row));
        let accumulation = (group.is_none() || !aggregate.calls.is_empty())
            .then(|| self.accumulation(&stream, group, width, &accumulators, heat));
        let accumulation = accumulation.transpose()?;
        let updated = accumulation.iter().flat_map(|accumulation| &accumulation.update.inputs);
        let reads: Vec<_> =
            updated.copied().filter(|&slot| Some(slot) != group).chain(key_slots.iter().copied()).collect();
        let kind = match (group, accumulation) {
            (Some(group), accumulation) => {
                let (hash, find) = self.find(&mut stream, &keys, &fields, width, group)?;
                let adopt = self.adopt(&fields, width, heat)?;
                StateKind::Groups(GroupsSpec { keys: key_slots, hash, find, adopt, key_strings, accumulation })
            }
            (None, accumulation) => StateKind::Total(accumulation.expect("a total has an accumulation")),
        };
        let feeds = self.sink(stream, reads);
        let stored = Stored { state: self.state(kind, feeds, &layout), columns: fields, heat };
        let (mut stream, row) = self.read(&stored);
        for (column, position) in accumulators.columns {
            let accumulator = accumulators.distinct[position].1.clone();
            stream.bind(column, Place::Result { row, accumulator }, accumulators.facts[position]);
        }
        Ok(stream)
    }

    /// The call that offers existing rows, which start with the hash of their `keys`, to a group table.
    pub fn adopt(&mut self, keys: &Fields, width: usize, heat: f64) -> Result<Call> {
        let (mut rows, row, group) = (Stream::new(heat), self.slot(Physical::Row), self.slot(Physical::Row));
        bind_fields(&mut rows, keys, row);
        let hash = self.hash_column(&mut rows, Place::Field { row, field: Field::word(0), padded: false });
        let keys = keys.iter().map(|&(column, field, _)| (self.column(column), field)).collect();
        self.call("adopt", &rows, vec![Action::Find { hash: self.column(hash), keys, width, adopt: Some(row), group }])
    }

    /// The calls that hash the keys and then find their group.
    fn find(
        &mut self,
        stream: &mut Stream,
        keys: &[ColumnId],
        fields: &Fields,
        width: usize,
        group: SlotId,
    ) -> Result<(Call, Call)> {
        let values: Vec<_> = keys.iter().map(|&key| self.column(key)).collect();
        let slot = self.slot(Physical::I64);
        let hash = self.call(
            "hash",
            stream,
            vec![Action::Output { slot, nullable: false, value: Term::Hash(values.clone()) }],
        )?;
        let column = self.hash_column(stream, Place::Slot(slot));
        let keys = values.into_iter().zip(fields.iter().map(|(_, field, _)| *field)).collect();
        Ok((
            hash,
            self.call(
                "find",
                stream,
                vec![Action::Find { hash: self.column(column), keys, width, adopt: None, group }],
            )?,
        ))
    }

    fn hash_column(&mut self, stream: &mut Stream, place: Place) -> ColumnId {
        let column = self.out.columns.push(Column { name: "_hash".into(), ty: SqlType::BigInt });
        stream.bind(column, place, Facts::of(SqlType::BigInt, false));
        column
    }

    fn accumulators(
        &mut self,
        stream: &mut Stream,
        layout: &mut Layout,
        aggregate: &Aggregate,
    ) -> Result<Accumulators> {
        let mut all = Accumulators::default();
        for (column, call) in &aggregate.calls {
            let mut call = call.clone();
            for expr in call.exprs_mut() {
                *expr = self.fused(stream, expr)?;
            }
            if call.function == AggregateFunction::Count {
                call.args.retain(|arg| self.judge(stream, arg).facts.nullable);
            }
            let position = all.distinct.iter().position(|(known, _)| *known == call).unwrap_or(all.distinct.len());
            if position == all.distinct.len() {
                let args: Vec<_> = call.args.iter().map(|arg| self.judge(stream, arg).facts).collect();
                let (mut accumulator, facts) = Accumulator::new(layout, &call, &args, aggregate.keys.is_empty())?;
                for (earlier, theirs) in &all.distinct {
                    if (earlier.args.first(), &earlier.filter) == (call.args.first(), &call.filter) {
                        accumulator.borrow_values(theirs);
                    }
                }
                all.distinct.push((call, accumulator));
                all.facts.push(facts);
            }
            all.columns.push((*column, position));
        }
        Ok(all)
    }

    fn accumulation(
        &mut self,
        stream: &Stream,
        group: Option<SlotId>,
        width: usize,
        all: &Accumulators,
        heat: f64,
    ) -> Result<Accumulation> {
        let update = self.call("update", stream, vec![Action::Update { group, width, calls: all.distinct.clone() }])?;
        let merge = self.kernel(
            "merge",
            heat,
            Body::Merge(all.distinct.iter().map(|(_, accumulator)| accumulator.clone()).collect()),
        );
        let word_collections = all.distinct.iter().filter_map(|(_, accumulator)| match &accumulator.method {
            Method::Collected(Collected { collection, is_borrowed: false, record: None, .. }) => Some(*collection),
            _ => None,
        });
        Ok(Accumulation { update, merge, word_collections: word_collections.collect() })
    }
}
