//! Sorts more rows than memory holds.
//!
//! Workers write sorted runs in small blocks, and keep a copy of each block's first row: its fence. With all fences in
//! order, the blocks that hold any range of ranks can be told without reading them. So there is no merge for threads
//! to wait on: each reader loads the blocks around its ranks, and sorts those in the cache.
//!
//! Rows that tie are ordered by their run and their place in it, so that all readers agree on every rank.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use planrun_abi::{Result, SortSpec, State};

use super::order::{Entry, Order};
use super::parallel::sort_in_cache;
use crate::caller::Caller;
use crate::execution::Execution;
use crate::list::Gathered;
use crate::lock;
use crate::memory::{Account, Array};
use crate::origin::{RowReader, RowSource};
use crate::overflow::{self, Spiller};
use crate::rows::{MORSEL_ROWS, Row, RowList, RowStore, Run};
use crate::spill::{Extent, SpillFile};

/// The least size of a block. Blocks grow with the rows written, so that the fences stay a small share of the memory.
const BLOCK_BYTES: usize = 2 << 10;
/// The bytes that a block takes in memory, beside its fence.
const BLOCK_OVERHEAD: usize = 80;

/// Writes sorted runs.
pub struct RunWriter<'a> {
    execution: &'a Execution<'a>,
    state: &'a State,
    spec: &'a SortSpec,
    account: Account,
    file: SpillFile,
    fences: Mutex<RowStore>,
    written: AtomicUsize,
}

/// The blocks of one run, each with its fence.
pub type SortedRun = Vec<(Extent, Row)>;

/// Sorted runs, read as one order.
pub struct Runs {
    spec: SortSpec,
    account: Account,
    file: SpillFile,
    runs: Vec<SpilledRun>,
    /// For each number of fences passed, the rows of those blocks.
    opened: Vec<usize>,
    /// The same without the last such block of each run. All these rows come before the next fence.
    closed: Vec<usize>,
    kept: Range<usize>,
    step: usize,
}

struct SpilledRun {
    blocks: Vec<Extent>,
    /// The place of each block's fence among all.
    places: Vec<usize>,
}

impl<'a> RunWriter<'a> {
    pub fn new(execution: &'a Execution<'a>, state: &'a State, spec: &'a SortSpec) -> Self {
        let account = execution.account(state);
        let file = SpillFile::new(execution.settings.spill_folder.clone(), &state.layout);
        let fences = Mutex::new(RowStore::new(&account));
        Self { execution, state, spec, account, file, fences, written: AtomicUsize::new(0) }
    }

    /// The rows of the runs whose ranks are `kept`.
    pub fn finish(self, written: Vec<SortedRun>, kept: Range<usize>) -> Runs {
        let order = Order::new(self.execution, self.spec);
        let fences = written.iter().enumerate().flat_map(|(run, blocks)| blocks.iter().map(move |block| (run, block)));
        let mut fences: Vec<_> = fences.collect();
        fences.sort_by(|(_, a), (_, b)| order.compare(a.1, b.1));
        let mut runs: Vec<_> = written.iter().map(|_| SpilledRun { blocks: Vec::new(), places: Vec::new() }).collect();
        let (mut opened, mut closed) = (vec![0], vec![0]);
        for (place, (run, &(block, _))) in fences.into_iter().enumerate() {
            opened.push(opened[place] + block.rows);
            closed.push(closed[place] + runs[run].blocks.last().map_or(0, |before| before.rows));
            runs[run].blocks.push(block);
            runs[run].places.push(place);
        }
        let len = self.written.into_inner();
        Runs {
            spec: self.spec.clone(),
            account: self.account,
            file: self.file,
            step: overflow::step(self.execution, runs.iter().flat_map(|run| &run.blocks)),
            runs,
            opened,
            closed,
            kept: kept.start.min(len)..kept.end.min(len),
        }
    }
}

impl Spiller for RunWriter<'_> {
    type Written = SortedRun;
    const WANTS_LONG_RUNS: bool = true;

    fn overhead(&self) -> usize {
        2 * size_of::<Entry>()
    }

    fn spill(&self, rows: &Gathered) -> Result<Vec<SortedRun>> {
        let layout = &self.state.layout;
        let runs = RowList::new(layout.width, rows.runs.iter().map(|(_, run)| *run));
        let order = Order::new(self.execution, self.spec);
        let entries = sorted(&order, &mut Caller::new(self.execution), &self.account, &runs)?;

        let row_bytes = rows.store.used().div_ceil(entries.len());
        let written = self.written.fetch_add(entries.len(), Relaxed) + entries.len();
        let most_fences = (self.account.budget().limit() / 16).div_ceil(row_bytes + BLOCK_OVERHEAD);
        let block_rows = BLOCK_BYTES.div_ceil(row_bytes).max(written / most_fences);
        let blocks = entries.chunks(block_rows).map(|block| ((), block.iter().map(|entry| entry.row)));
        // SAFETY: the rows are this state's, and the worker still owns them.
        let blocks = unsafe { self.file.write_groups(blocks)? };

        let (mut fences, mut first) = (lock(&self.fences), 0);
        let fenced = |((), block): ((), Extent)| {
            // SAFETY: as above.
            let fence = unsafe { fences.copy(entries[first].row, layout)? };
            first += block.rows;
            Ok((block, fence))
        };
        Ok(vec![blocks.into_iter().map(fenced).collect::<Result<_>>()?])
    }
}

impl Runs {
    /// The rows of some ranks, in order.
    fn load(&self, caller: &mut Caller<'_>, ranks: Range<usize>, store: &mut RowStore) -> Result<Vec<Row>> {
        // No wanted row comes before the fence at `low`, nor at or after the one at `high`.
        let low = self.opened.partition_point(|&rows| rows <= ranks.start) - 1;
        let high = self.closed.partition_point(|&rows| rows < ranks.end);
        let before = |run: &SpilledRun, fence: usize| run.places.partition_point(|&place| place < fence);
        let blocks =
            self.runs.iter().flat_map(|run| &run.blocks[before(run, low).saturating_sub(1)..before(run, high)]);
        let loaded: Vec<Run> = self.file.read_all(&blocks.copied().collect::<Vec<_>>(), store)?;

        let order = Order::new(caller.execution, &self.spec);
        let mut entries = sorted(&order, caller, &self.account, &RowList::new(self.file.width(), loaded))?;
        let wanted = ranks.start - self.closed[low]..ranks.end - self.closed[low];
        // Addresses follow runs and places, and only the ties that are cut through need agree with other readers.
        for edge in [wanted.start, wanted.end - 1] {
            let row = entries[edge].row;
            let start = entries.partition_point(|entry| order.compare(entry.row, row).is_lt());
            let end = entries.partition_point(|entry| order.compare(entry.row, row).is_le());
            entries[start..end].sort_unstable_by_key(|entry| entry.row.0);
        }
        Ok(entries[wanted].iter().map(|entry| entry.row).collect())
    }
}

impl RowSource for Runs {
    fn morsels(&self) -> usize {
        self.kept.len().div_ceil(MORSEL_ROWS)
    }

    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_> {
        overflow::read_in_steps(&self.account, (&self.kept, morsel), self.step, |caller, ranks, store| {
            self.load(caller, ranks, store)
        })
    }
}

/// An entry for each row, put in order by this thread.
fn sorted(order: &Order<'_>, caller: &mut Caller<'_>, account: &Account, rows: &RowList) -> Result<Array<Entry>> {
    let (mut from, mut to) = (account.array::<Entry>(rows.len())?, account.array(rows.len())?);
    let all = rows.runs(0..rows.len()).flat_map(|run| run.rows(rows.width()));
    all.zip(from.iter_mut()).for_each(|(row, entry)| entry.row = row);
    sort_in_cache(order, caller, &mut from, &mut to)?;
    Ok(to)
}
