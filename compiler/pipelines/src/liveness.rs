//! Finds the slots that are still needed after each stage.

use std::collections::BTreeSet;

use planrun_abi::{Emit, Feed, Graph, Id, Origin, SlotId, StateKind, Step};

/// Fills in each stage's live slots, and drops from each origin what no stage reads.
///
/// A sink's live slots are those it reads, and are set already.
pub fn settle(graph: &mut Graph) {
    let mut live_before = vec![BTreeSet::new(); graph.stages.len()];
    // A stage is always made before the one that follows it.
    for id in graph.stages.ids().rev() {
        let stage = &mut graph.stages[id];
        let (read, written) = effects(&stage.step);
        let mut live =
            stage.next.map_or_else(|| stage.live.iter().copied().collect(), |next| live_before[next.index()].clone());
        live.retain(|slot| !written.contains(slot));
        stage.live = live.iter().copied().collect();
        live.extend(read.into_iter().filter(|slot| !written.contains(slot)));
        live_before[id.index()] = live;
    }

    let mut feeds: Vec<&mut Feed> = graph.feeds.iter_mut().collect();
    feeds.extend(graph.scalars.iter_mut().flat_map(|scalar| &mut scalar.feeds));
    for state in graph.states.iter_mut() {
        feeds.extend(&mut state.feeds);
        if let StateKind::Recursion(spec) = &mut state.kind {
            feeds.extend(&mut spec.step);
        }
    }
    for feed in feeds {
        let live: &BTreeSet<SlotId> = &live_before[feed.first.index()];
        match &mut feed.origin {
            Origin::Scan { columns, .. } => columns.retain(|column| live.contains(&column.slot)),
            Origin::Marked { slot, nulls, .. } => *nulls = live.iter().copied().filter(|live| live != slot).collect(),
            Origin::Literals { .. } | Origin::Rows { .. } | Origin::Working { .. } => {}
        }
    }
}

/// The slots that a step reads, and those it writes.
fn effects(step: &Step) -> (Vec<SlotId>, Vec<SlotId>) {
    match step {
        Step::Pass | Step::Sink => (Vec::new(), Vec::new()),
        Step::Compute(call) => (call.inputs.clone(), call.outputs.iter().map(|(slot, _)| *slot).collect()),
        Step::Gates(gates) => (gates.iter().flat_map(|gate| gate.inputs()).copied().collect(), Vec::new()),
        Step::Repeat { count, index } => (vec![*count], vec![*index]),
        Step::Probe(probe) => {
            let flag = if let Emit::Flag(slot) = probe.emit { Some(slot) } else { None };
            (probe.word.into_iter().chain(probe.tested()).collect(), flag.into_iter().chain([probe.row]).collect())
        }
    }
}
