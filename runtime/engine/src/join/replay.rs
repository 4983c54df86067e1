//! Probes a table on disk: one load at a time, with the rows that were put off for it.
//!
//! Where a load comes in pieces, its rows probe each in turn. If what becomes of a row depends on all its partners, it
//! carries its best so far from piece to piece, and is settled after the last.

use std::sync::Arc;

use planrun_abi::{Emit, Feed, Origin, Probe, Result, RowLayout, StageId, StateId, StateKind, Step, TableSpec};

use super::deferred::Deferred;
use super::partitioned::Partitioned;
use crate::execution::{Built, Execution, Needs};
use crate::lock;
use crate::rows::Row;
use crate::schedule::{Entrance, Schedule};
use crate::sort::Order;
use crate::worker::{Sink, Worker};

/// What stands for the records in a feed's needs.
const RECORDS: StateId = StateId(u32::MAX);

/// Runs a feed that is not a scan into the collector at hand.
pub type Runner<'r> = &'r dyn Fn(&Feed, &Needs, Entrance<'_>) -> Result<()>;

/// The probe of one piece of a table.
struct Pass<'p> {
    stage: StageId,
    probe: &'p Probe,
    spec: &'p TableSpec,
    table: &'p Partitioned,
    from: &'p Deferred,
    /// Whether the records carry partners from earlier pieces.
    is_carrying: bool,
    /// Takes the rows and their partners, if another piece follows that needs those.
    onward: Option<&'p Deferred>,
}

/// Takes the rows that a feed put off through the rest of its stages, where later probes may put them off again.
pub fn replay(
    execution: &Execution<'_>,
    feed: &Feed,
    mut needs: Needs,
    schedule: &Schedule,
    run: Runner<'_>,
) -> Result<()> {
    let graph = execution.graph;
    for stage in std::iter::successors(Some(feed.first), |&stage| graph.stages[stage].next) {
        let Step::Probe(probe) = &graph.stages[stage].step else { continue };
        let whole = Arc::clone(needs.table(probe.table));
        let Some(table) = &whole.on_disk else { continue };
        let Some(deferred) = lock(&table.deferred).take() else { continue };
        deferred.finish(table)?;
        let state = &graph.states[probe.table];
        let StateKind::Table(spec) = &state.kind else { unreachable!("only a join table is probed") };
        let rest = Feed { origin: Origin::Rows { state: RECORDS, slot: probe.row }, first: stage, ..*feed };
        needs.keep_only(&execution.read_by(&rest));

        let carries = whole.nearest || !matches!(probe.emit, Emit::Pairs | Emit::Nothing);
        let partner = if whole.nearest { state.layout.clone() } else { RowLayout::default() };
        for (load, pieces) in table.loads.iter().enumerate() {
            let mut carried: Option<Deferred> = None;
            for (index, piece) in pieces.iter().enumerate() {
                let from = carried.as_ref().unwrap_or(&deferred);
                let records = from.of_load(execution, load);
                if records.len() == 0 || !schedule.wants_more() {
                    break;
                }
                let onward = (carries && index + 1 < pieces.len())
                    .then(|| Deferred::new(execution, probe, &graph.stages[stage].live, Some(partner.clone())));
                let is_carrying = carried.is_some();
                let pass = Pass { stage, probe, spec, table, from, is_carrying, onward: onward.as_ref() };
                table.with_piece(execution, (state, spec), piece.clone(), |piece| {
                    let needs =
                        needs.with([(probe.table, Built::Table(piece)), (RECORDS, Built::Rows(Arc::new(records)))]);
                    run(&rest, &needs, &|worker, sink| pass.enter(worker, sink))
                })?;
                onward.iter().try_for_each(|onward| onward.finish(table))?;
                carried = onward;
            }
        }
    }
    Ok(())
}

impl Pass<'_> {
    /// Takes a batch of the records' addresses, in the probe's slot, through the probe and the stages after it.
    fn enter<'a>(&self, worker: &mut Worker<'a>, sink: Sink<'_, 'a>) -> Result<()> {
        let (probe, stage) = (self.probe, &worker.graph.stages[self.stage]);
        let records = worker.heads(probe).to_vec();
        // SAFETY: the origin reads these records, and keeps them until its next batch.
        let unpack = |worker: &mut Worker<'_>| unsafe { self.from.records.unpack(&mut worker.batch, &records) };
        unpack(worker);
        if !self.is_carrying && self.onward.is_none() {
            return worker.push(Some(self.stage), sink);
        }

        let piece = worker.needs.table(probe.table);
        let gives_pairs = probe.emit == Emit::PairsAndUnmatched && !piece.nearest;
        if gives_pairs {
            let pairs = Probe { emit: Emit::Pairs, ..probe.clone() };
            if worker.probe_in_place(&pairs, &stage.live)? {
                worker.push(stage.next, sink)?;
            } else {
                worker.probe_pairs(&pairs, stage, sink)?;
            }
            unpack(worker);
        }
        let partners = self.best_partners(worker)?;
        worker.set_partners(probe, &partners);
        if let Some(onward) = self.onward {
            let valid = worker.batch.column(probe.row).flatten(records.len()).nullable_mut::<Row>().1;
            valid.iter_mut().zip(&partners).for_each(|(valid, &partner)| *valid = (partner != Row::NONE).into());
            return onward.add(worker, probe, self.table);
        }
        if gives_pairs {
            worker.selection.select(&partners, |partner| partner == Row::NONE);
            worker.batch.narrow(&worker.selection, stage.live.iter().copied().chain([probe.row]));
        }
        worker.settle(probe, piece, &stage.live);
        worker.push(stage.next, sink)
    }

    /// Each row's partner in this piece or an earlier one, the nearest if that matters, or none.
    fn best_partners(&self, worker: &mut Worker<'_>) -> Result<Vec<Row>> {
        let (probe, piece) = (self.probe, worker.needs.table(self.probe.table));
        let mut best = vec![Row::NONE; worker.batch.rows()];
        if self.is_carrying {
            let carried = worker.heads(probe).iter().zip(worker.batch.get(probe.row).flat().valid_from(0));
            best.iter_mut().zip(carried).for_each(|(best, (&row, &valid))| best.0 = row.0 * usize::from(valid));
        }
        worker.find_heads(probe, piece)?;
        worker.find_first_partners(probe, piece)?;
        let order = self.spec.order.as_ref().filter(|order| order.nearest);
        let order = order.map(|order| Order::new(worker.execution, &order.sort));
        for (best, &found) in best.iter_mut().zip(worker.heads(probe)).filter(|(_, found)| **found != Row::NONE) {
            if *best == Row::NONE || order.as_ref().is_some_and(|order| order.compare(found, *best).is_gt()) {
                *best = found;
            }
        }
        Ok(best)
    }
}
