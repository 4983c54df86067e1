//! Gathers a state's rows in memory while they fit and on disk once they do not, and reads those back.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use planrun_abi::{BATCH_ROWS, Result, State};

use crate::caller::Caller;
use crate::execution::Execution;
use crate::list::Gathered;
use crate::lock;
use crate::memory::Account;
use crate::origin::{RowReader, RowSource};
use crate::rows::{MORSEL_ROWS, Row, RowList, RowStore, morsel_range};
use crate::schedule::Collector;
use crate::spill::{Extent, SpillFile};
use crate::worker::Worker;

/// Rows that are bound for the disk anyway gain nothing from waiting in more memory than this.
const LARGEST_BUFFER: usize = 4 << 20;

/// How a state's rows go to disk.
pub trait Spiller: Sync {
    /// What says where some rows went.
    type Written: Send;
    /// Whether it pays to write as many rows at once as memory allows.
    const WANTS_LONG_RUNS: bool = false;

    /// The bytes that each row needs beside its own, if the state stays in memory.
    fn overhead(&self) -> usize;

    /// Writes the rows that one worker holds.
    fn spill(&self, rows: &Gathered) -> Result<Vec<Self::Written>>;
}

/// Where all of a state's rows are.
pub enum Kept<Written> {
    InMemory(Vec<Gathered>),
    OnDisk(Vec<Written>),
}

/// Rows on disk, in order.
pub struct SpilledList {
    pub file: Arc<SpillFile>,
    pub extents: Vec<Extent>,
    /// The number of rows before each extent, and then of all.
    starts: Vec<usize>,
    kept: Range<usize>,
    step: usize,
    account: Account,
}

struct Overflowing<'a, C, S: Spiller> {
    gathering: &'a C,
    spiller: &'a S,
    account: Account,
    /// The memory that one worker may always use.
    allowance: usize,
    /// The rows that all workers hold.
    held: AtomicUsize,
    has_spilled: AtomicBool,
    written: Mutex<Vec<S::Written>>,
}

/// Runs a state's feeds into a collector, whose rows the spiller takes whenever they crowd the run's memory.
pub fn gather<S: Spiller>(
    execution: &Execution<'_>,
    state: &State,
    gathering: &impl Collector<Local = Gathered>,
    spiller: &S,
) -> Result<Kept<S::Written>> {
    let account = execution.account(state);
    let overflowing = Overflowing {
        gathering,
        spiller,
        allowance: account.budget().limit() / (if S::WANTS_LONG_RUNS { 6 } else { 16 } * execution.settings.threads),
        account,
        held: AtomicUsize::new(0),
        has_spilled: AtomicBool::new(false),
        written: Mutex::default(),
    };
    let mut locals = execution.collect(&state.feeds, &overflowing)?;
    if !overflowing.has_spilled.load(Relaxed) {
        return Ok(Kept::InMemory(locals.into_iter().map(|(rows, _)| rows).collect()));
    }
    execution.parallel(locals.iter_mut(), |local| overflowing.spill(local))?;
    Ok(Kept::OnDisk(std::mem::take(&mut lock(&overflowing.written))))
}

/// The bytes of rows that one worker holds on their way to or from the disk.
pub fn buffer_bytes(execution: &Execution<'_>) -> usize {
    (execution.settings.memory_limit / (16 * execution.settings.threads)).min(LARGEST_BUFFER)
}

/// How many rows of some extents a reader loads at once: whole batches, as rows in memory come in.
pub fn step<'e>(execution: &Execution<'_>, extents: impl Iterator<Item = &'e Extent>) -> usize {
    let (rows, bytes) = extents.fold((0, 1), |(rows, bytes), extent| (rows + extent.rows, bytes + extent.bytes));
    (buffer_bytes(execution) / bytes.div_ceil(rows.max(1))).clamp(BATCH_ROWS, MORSEL_ROWS) / BATCH_ROWS * BATCH_ROWS
}

/// Reads a morsel of the `kept` rows of a sequence, which `load` brings into a store, `step` rows at a time.
pub fn read_in_steps<'a>(
    account: &'a Account,
    (kept, morsel): (&Range<usize>, usize),
    step: usize,
    load: impl Fn(&mut Caller<'_>, Range<usize>, &mut RowStore) -> Result<Vec<Row>> + 'a,
) -> Box<dyn RowReader + 'a> {
    let within = morsel_range(morsel, kept.len());
    let mut unread = kept.start + within.start..kept.start + within.end;
    let (mut store, mut loaded) = (RowStore::new(account), Vec::new().into_iter());
    Box::new(move |caller: &mut Caller<'_>, out: &mut [Row]| {
        if loaded.len() == 0 && !unread.is_empty() {
            let range = unread.start..unread.end.min(unread.start + step);
            unread.start = range.end;
            store.clear();
            loaded = load(caller, range, &mut store)?.into_iter();
        }
        Ok(out.iter_mut().zip(&mut loaded).map(|(out, row)| *out = row).count())
    })
}

impl SpilledList {
    /// The rows of some extents, as far as their positions are `kept`.
    pub fn new(
        execution: &Execution<'_>,
        account: Account,
        file: Arc<SpillFile>,
        extents: Vec<Extent>,
        kept: Range<usize>,
    ) -> Self {
        let mut starts = vec![0];
        extents.iter().for_each(|extent| starts.push(starts[starts.len() - 1] + extent.rows));
        let len = starts[extents.len()];
        let kept = kept.start.min(len)..kept.end.min(len);
        Self { step: step(execution, extents.iter()), file, extents, starts, kept, account }
    }

    pub fn len(&self) -> usize {
        self.kept.len()
    }
}

impl RowSource for SpilledList {
    fn morsels(&self) -> usize {
        self.len().div_ceil(MORSEL_ROWS)
    }

    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_> {
        read_in_steps(&self.account, (&self.kept, morsel), self.step, |_, range, store| {
            let first = self.starts.partition_point(|&start| start <= range.start) - 1;
            let end = self.starts.partition_point(|&start| start < range.end);
            let loaded = RowList::new(self.file.width(), self.file.read_all(&self.extents[first..end], store)?);
            let mut rows = vec![Row::NONE; range.len()];
            loaded.fill(range.start - self.starts[first], &mut rows);
            Ok(rows)
        })
    }
}

impl<C, S: Spiller> Overflowing<'_, C, S> {
    fn is_due(&self, (rows, count): &(Gathered, usize), execution: &Execution<'_>) -> bool {
        let overhead = self.spiller.overhead();
        if !S::WANTS_LONG_RUNS && self.has_spilled.load(Relaxed) {
            return rows.store.used() > buffer_bytes(execution);
        }
        rows.store.used() + count * overhead > self.allowance
            && self.account.budget().is_tight_with(self.held.load(Relaxed) * overhead)
    }

    fn spill(&self, (rows, count): &mut (Gathered, usize)) -> Result<()> {
        self.has_spilled.store(true, Relaxed);
        if *count > 0 {
            let written = self.spiller.spill(rows)?;
            lock(&self.written).extend(written);
        }
        rows.store.clear();
        rows.runs.clear();
        self.held.fetch_sub(std::mem::take(count), Relaxed);
        Ok(())
    }
}

impl<C: Collector<Local = Gathered>, S: Spiller> Collector for Overflowing<'_, C, S> {
    /// The rows in memory, and how many they are.
    type Local = (Gathered, usize);

    fn local(&self) -> Self::Local {
        (self.gathering.local(), 0)
    }

    fn take(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()> {
        self.gathering.take(&mut local.0, worker)?;
        local.1 += worker.batch.rows();
        self.held.fetch_add(worker.batch.rows(), Relaxed);
        if self.is_due(local, worker.execution) { self.spill(local) } else { Ok(()) }
    }

    fn end_morsel(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()> {
        self.gathering.end_morsel(&mut local.0, worker)
    }
}
