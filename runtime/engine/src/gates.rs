//! Filters a batch through gates, the most useful first.
//!
//! The order follows from counts within one morsel, never from time. So which values get decoded, and with that
//! which faults in the data come to light, is the same on every run.

use planrun_abi::{Gate, Id, Result, SlotId, StageId};

use crate::worker::Worker;

/// A sieve is left out while it passes more than this share of its rows.
const USELESS: f32 = 0.75;
/// Every so many batches, the gates that were left out are tried again.
const RETRY_BATCHES: u32 = 32;

/// What one morsel has shown of a stage's gates.
#[derive(Default)]
pub struct GateOrder {
    morsel: Option<u64>,
    batches: u32,
    order: Vec<Record>,
    live: Vec<SlotId>,
}

#[derive(Clone, Copy)]
struct Record {
    gate: usize,
    seen: u32,
    passed: u32,
    /// The work for a row when it last ran.
    cost: f32,
}

impl Record {
    fn pass_rate(self) -> f32 {
        (self.passed as f32 + 1.0) / (self.seen as f32 + 2.0)
    }

    fn rank(self) -> f32 {
        Gate::rank(self.cost, self.pass_rate())
    }
}

impl Worker<'_> {
    /// Narrows the batch to the rows that pass every gate.
    pub fn pass_gates(&mut self, stage: StageId, gates: &[Gate], live: &[SlotId]) -> Result<()> {
        let mut state = std::mem::take(&mut self.gates[stage.index()]);
        if state.morsel.replace(self.morsel) != Some(self.morsel) {
            state.batches = 0;
            state.order.clear();
            state.order.extend((0..gates.len()).map(|gate| Record {
                gate,
                seen: 0,
                passed: 0,
                cost: gates[gate].cost(),
            }));
        } else if state.batches < 4 || state.batches.is_multiple_of(8) {
            state.order.sort_by(|a, b| a.rank().total_cmp(&b.rank()));
        }
        let retry = state.batches.is_multiple_of(RETRY_BATCHES);
        state.batches += 1;

        for position in 0..gates.len() {
            let (record, later) = state.order[position..].split_first_mut().expect("a record for each gate");
            let rows = self.batch.rows();
            match &gates[record.gate] {
                _ if rows == 0 => break,
                Gate::Predicate { call, cost } => {
                    self.select(call)?;
                    record.cost = if self.batch.get(call.output()).coded().is_some() { 0.0 } else { *cost };
                }
                Gate::Sieve { .. } if !retry && record.pass_rate() > USELESS => continue,
                Gate::Sieve { key, slot } if self.sieve(*key, *slot)? => {}
                Gate::Sieve { .. } => continue,
            }
            if retry {
                (record.seen, record.passed) = (record.seen / 8, record.passed / 8);
            }
            record.seen += rows as u32;
            record.passed += self.selection.len() as u32;

            state.live.clear();
            for &slot in later.iter().flat_map(|record| gates[record.gate].inputs()) {
                if !live.contains(&slot) && !state.live.contains(&slot) {
                    state.live.push(slot);
                }
            }
            self.batch.narrow(&self.selection, live.iter().chain(&state.live).copied());
        }
        self.gates[stage.index()] = state;
        Ok(())
    }
}
