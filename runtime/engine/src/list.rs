//! Collects rows in the order of their morsels, and stops once a limit is met.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use planrun_abi::{Limit, Result, State, Store};

use crate::execution::Execution;
use crate::lock;
use crate::memory::Account;
use crate::origin::{RowReader, RowSource, read_range};
use crate::overflow::{Kept, SpilledList, Spiller, gather};
use crate::rows::{RowList, RowStore, Run, morsel_range};
use crate::schedule::Collector;
use crate::spill::{Extent, SpillFile};
use crate::worker::Worker;

/// Rows in order, with whatever owns them.
pub struct List<Owner> {
    pub rows: RowList,
    pub _owner: Owner,
}

/// Writes batches into rows.
pub struct Gathering<'a> {
    state: &'a State,
    store: &'a Store,
    account: Account,
    /// The rows that are of use, counted from the first.
    wanted: usize,
    tally: Mutex<Tally>,
}

/// The rows that one worker wrote.
pub struct Gathered {
    pub store: RowStore,
    /// Each run, after its morsel's number.
    pub runs: Vec<(u64, Run)>,
    in_morsel: usize,
}

/// Writes rows to disk, each extent after its morsel's number.
struct ListWriter(Arc<SpillFile>);

/// Counts the rows of the morsels that have ended without a gap before them.
#[derive(Default)]
struct Tally {
    next: u64,
    rows: usize,
    ahead: BTreeMap<u64, usize>,
}

pub fn build(
    execution: &Execution<'_>,
    state: &State,
    store: &Store,
    limit: Option<&Limit>,
) -> Result<Arc<dyn RowSource>> {
    let kept = limit.map_or(Ok(0..usize::MAX), |limit| execution.limit(limit))?;
    let gathering = Gathering { wanted: kept.end, ..Gathering::new(execution, state, store) };
    let writer = ListWriter(Arc::new(SpillFile::new(execution.settings.spill_folder.clone(), &state.layout)));
    let gathered =
        if kept.is_empty() { Kept::InMemory(Vec::new()) } else { gather(execution, state, &gathering, &writer)? };
    let mut locals = match gathered {
        Kept::InMemory(locals) => locals,
        Kept::OnDisk(mut written) => {
            written.sort_by_key(|(morsel, _)| *morsel);
            let extents = written.into_iter().map(|(_, extent)| extent).collect();
            return Ok(Arc::new(SpilledList::new(execution, gathering.account, writer.0, extents, kept)));
        }
    };
    let all = in_order(&mut locals, state.layout.width);
    Ok(Arc::new(List { rows: RowList::new(all.width(), all.runs(kept)), _owner: locals }))
}

/// Takes the runs that workers have gathered so far, and lists them in the order of their morsels.
pub fn in_order(locals: &mut [Gathered], width: usize) -> RowList {
    let mut runs: Vec<_> = locals.iter_mut().flat_map(|local| local.runs.drain(..)).collect();
    runs.sort_by_key(|(morsel, _)| *morsel);
    RowList::new(width, runs.into_iter().map(|(_, run)| run))
}

impl<'a> Gathering<'a> {
    pub fn new(execution: &Execution<'_>, state: &'a State, store: &'a Store) -> Self {
        Self { state, store, account: execution.account(state), wanted: usize::MAX, tally: Mutex::default() }
    }
}

impl Collector for Gathering<'_> {
    type Local = Gathered;

    fn local(&self) -> Gathered {
        Gathered { store: RowStore::new(&self.account), runs: Vec::new(), in_morsel: 0 }
    }

    fn take(&self, local: &mut Gathered, worker: &mut Worker<'_>) -> Result<()> {
        let run = local.store.append(worker, self.store, &self.state.layout)?;
        local.runs.push((worker.morsel, run));
        local.in_morsel += run.count;
        worker.satisfied = local.in_morsel >= self.wanted;
        Ok(())
    }

    fn end_morsel(&self, local: &mut Gathered, worker: &mut Worker<'_>) -> Result<()> {
        let rows = std::mem::take(&mut local.in_morsel);
        if self.wanted < usize::MAX {
            let tally = &mut *lock(&self.tally);
            tally.ahead.insert(worker.morsel, rows);
            while let Some(rows) = tally.ahead.remove(&tally.next) {
                tally.rows += rows;
                if tally.rows >= self.wanted {
                    worker.schedule.end_with(tally.next);
                }
                tally.next += 1;
            }
        }
        Ok(())
    }
}

impl Spiller for ListWriter {
    type Written = (u64, Extent);

    fn overhead(&self) -> usize {
        0
    }

    fn spill(&self, rows: &Gathered) -> Result<Vec<(u64, Extent)>> {
        let (morsels, width) = (rows.runs.chunk_by(|a, b| a.0 == b.0), self.0.width());
        let morsels = morsels.map(|runs| (runs[0].0, runs.iter().flat_map(move |(_, run)| run.rows(width))));
        // SAFETY: the rows are the list's, and the worker still owns them.
        unsafe { self.0.write_groups(morsels) }
    }
}

impl<Owner: Send + Sync> RowSource for List<Owner> {
    fn morsels(&self) -> usize {
        self.rows.morsels()
    }

    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_> {
        read_range(morsel_range(morsel, self.rows.len()), |start, out| self.rows.fill(start, out))
    }
}
