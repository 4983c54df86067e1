//! Keeps the first rows of an order. A row that cannot be among them is dropped before its other columns are decoded.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use planrun_abi::{Call, Result, SortSpec, State};

use super::order::{Entry, Order};
use crate::execution::Execution;
use crate::memory::Account;
use crate::rows::{RowList, RowStore, Run};
use crate::schedule::Collector;
use crate::worker::Worker;

/// A worker gathers at least this many rows beyond those wanted before it drops any.
const SLACK: usize = 64;

struct Top<'a> {
    state: &'a State,
    spec: &'a SortSpec,
    words: &'a Call,
    order: Order<'a>,
    account: Account,
    count: usize,
    /// Some worker has enough rows whose first word is at most this.
    threshold: AtomicU64,
}

struct Candidates {
    store: RowStore,
    entries: Vec<Entry>,
}

/// Collects rows among which are the first `count`, with what owns them.
pub fn collect(
    execution: &Execution<'_>,
    state: &State,
    spec: &SortSpec,
    words: &Call,
    count: usize,
) -> Result<(RowList, Vec<RowStore>)> {
    let (order, account) = (Order::new(execution, spec), execution.account(state));
    let top = Top { state, spec, words, order, account, count, threshold: AtomicU64::new(u64::MAX) };
    let locals = execution.collect(&state.feeds, &top)?;
    let runs = locals.iter().flat_map(|local| &local.entries).map(|entry| Run { first: entry.row, count: 1 });
    Ok((RowList::new(state.layout.width, runs), locals.into_iter().map(|local| local.store).collect()))
}

impl Top<'_> {
    /// Drops all but the first rows, and frees the memory of the others.
    fn prune(&self, local: &mut Candidates) -> Result<()> {
        let order = |a: &Entry, b: &Entry| a.word.cmp(&b.word).then_with(|| self.order.compare(a.row, b.row));
        let (_, last, _) = local.entries.select_nth_unstable_by(self.count - 1, order);
        self.threshold.fetch_min(last.word, Relaxed);
        local.entries.truncate(self.count);
        let mut store = RowStore::new(&self.account);
        for entry in &mut local.entries {
            // SAFETY: the old store still owns the row.
            entry.row = unsafe { store.copy(entry.row, &self.state.layout)? };
        }
        local.store = store;
        Ok(())
    }
}

impl Collector for Top<'_> {
    type Local = Candidates;

    fn local(&self) -> Candidates {
        Candidates { store: RowStore::new(&self.account), entries: Vec::new() }
    }

    fn take(&self, local: &mut Candidates, worker: &mut Worker<'_>) -> Result<()> {
        worker.caller.argument = 0;
        worker.compute(self.words)?;
        let (slot, rows, threshold) = (self.words.output(), worker.batch.rows(), self.threshold.load(Relaxed));
        worker.selection.select(&worker.batch.flat(slot)?.data::<u64>()[..rows], |word| word <= threshold);
        worker.batch.narrow(&worker.selection, self.spec.store.reads().chain([slot]));
        if worker.batch.rows() == 0 {
            return Ok(());
        }
        let run = local.store.append(worker, &self.spec.store, &self.state.layout)?;
        let words = worker.batch.get(slot).flat().data::<u64>();
        local.entries.extend(run.rows(self.state.layout.width).zip(words).map(|(row, &word)| Entry { word, row }));
        if local.entries.len() >= 2 * self.count + SLACK {
            self.prune(local)?;
        }
        Ok(())
    }
}
