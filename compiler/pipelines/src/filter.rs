//! Filters and sieves, as gates.
//!
//! Conditions that cannot fail share a stage, whose gates the runtime may reorder. One that can fail stays behind
//! those written before it, in a stage of its own.

use std::collections::BTreeSet;

use planc_plan::{Expr, ExprKind, Function, Node, Op, Primitive, Result};
use planrun_abi::{Gate, Physical, SlotId, SqlType, Step};

use crate::Term;
use crate::lowering::{Lowering, Needed, Sieve, rows, with_columns_of};
use crate::stream::Stream;

impl Lowering<'_> {
    pub fn filter(
        &mut self,
        node: &Node,
        input: &Node,
        conjuncts: &[Expr],
        needed: &Needed,
        sieves: &[Sieve],
    ) -> Result<Stream> {
        let mut stream = self.lower(input, &with_columns_of(needed, conjuncts), sieves)?;
        if let Op::Scan { columns, .. } = &*input.op {
            self.bound_scan(&mut stream, columns, conjuncts)?;
        }
        self.require(&mut stream, conjuncts, rows(node) / rows(input))?;
        Ok(stream)
    }

    /// Keeps the rows for which every conjunct is true, which should be about the share `passing`.
    pub fn require(&mut self, stream: &mut Stream, conjuncts: &[Expr], passing: f64) -> Result<()> {
        let mut rest = conjuncts;
        while let Some(first) = rest.first() {
            let safe = rest.iter().take_while(|conjunct| !conjunct.can_fail()).count();
            let together = rest.split_off(..safe.max(1)).expect("there is a conjunct");
            together.iter().try_for_each(|conjunct| self.prepare(stream, conjunct))?;
            let mut gates = Vec::new();
            for mut condition in self.by_slots(stream, together) {
                if self.coded_source(stream, [&condition]).is_none() {
                    self.hoist_coded(stream, &mut condition)?;
                }
                let cost = cost(&condition);
                gates.push(Gate::Predicate {
                    call: self.term("filter", stream, Term::IsTrue(condition), Physical::I8)?,
                    cost,
                });
            }
            let each = passing.min(1.0).powf(1.0 / gates.len() as f64);
            if first.can_fail() {
                self.stage(stream, Step::Gates(gates));
            } else {
                gates.into_iter().for_each(|gate| self.add_gate(stream, gate, each));
            }
            together.iter().for_each(|conjunct| stream.assume(conjunct));
        }
        Ok(())
    }

    /// Drops rows that the joins above would not find.
    pub fn sieve(&mut self, stream: &mut Stream, sieves: &[Sieve]) -> Result<()> {
        let mut sieves: Vec<_> = sieves.iter().filter(|sieve| stream.bound.contains_key(&sieve.column)).collect();
        sieves.sort_by_key(|sieve| (sieve.key.table, sieve.key.key, sieve.column));
        sieves.dedup_by_key(|sieve| (sieve.key, sieve.column));
        let slots = self.slots(stream, &sieves.iter().map(|sieve| sieve.column).collect::<Vec<_>>())?;
        for (sieve, slot) in sieves.into_iter().zip(slots) {
            self.add_gate(stream, Gate::Sieve { key: sieve.key, slot }, sieve.passing);
        }
        Ok(())
    }

    /// Adds a gate that cannot fail, before those of its stage that should do more work for each row they drop.
    fn add_gate(&mut self, stream: &mut Stream, gate: Gate, passing: f64) {
        let (stage, mut ranks) =
            stream.open_gates.take().unwrap_or_else(|| (self.stage(stream, Step::Gates(Vec::new())), Vec::new()));
        let rank = f64::from(Gate::rank(gate.cost(), passing.min(0.99) as f32));
        let position = ranks.partition_point(|&other| other <= rank);
        ranks.insert(position, rank);
        if let Step::Gates(gates) = &mut self.out.graph.stages[stage].step {
            gates.insert(position, gate);
        }
        stream.open_gates = Some((stage, ranks));
    }

    /// Joins the conjuncts that read the same slots of a scan, and all those that read none, into one condition each.
    fn by_slots(&self, stream: &Stream, conjuncts: &[Expr]) -> Vec<Expr> {
        let mut groups: Vec<(BTreeSet<SlotId>, Vec<Expr>)> = Vec::new();
        for conjunct in conjuncts {
            let slots = conjunct.columns().into_iter().map(|column| stream.bound[&column].place.slot());
            let slots: BTreeSet<_> = slots.filter(|slot| self.coded.contains_key(slot)).collect();
            match groups.iter_mut().find(|(theirs, _)| *theirs == slots) {
                Some((_, group)) => group.push(conjunct.clone()),
                None => groups.push((slots, vec![conjunct.clone()])),
            }
        }
        groups.into_iter().filter_map(|(_, group)| all_of(group)).collect()
    }
}

/// The conjunction of some conditions, if there are any.
pub fn all_of(mut conditions: Vec<Expr>) -> Option<Expr> {
    let span = conditions.first()?.span;
    if conditions.len() == 1 {
        conditions.pop()
    } else {
        Some(Expr::new(ExprKind::And(conditions), SqlType::Boolean, span))
    }
}

/// The work of evaluating a condition for one row, where comparing two numbers is 1.
fn cost(condition: &Expr) -> f32 {
    let mut cost = 0.0;
    condition.walk(&mut |part| {
        cost += match &part.kind {
            ExprKind::Call(Function::Native(_), _) => 40.0,
            ExprKind::Call(Function::Primitive(Primitive::Like), _) => 20.0,
            ExprKind::Column(_) if part.ty.physical() == Physical::Str => 6.0,
            ExprKind::Column(_) => 1.0,
            _ => 0.1,
        }
    });
    cost
}
