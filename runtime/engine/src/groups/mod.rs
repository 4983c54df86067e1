//! Aggregation.
//!
//! Each worker adds to a table of its own, whose rows go straight into partitions by their hash. A table that fills
//! up starts afresh, and grows only where keys prove to come back. Partitions are merged as they are read.

mod code_cache;
pub mod collection;
mod directory;
mod merge;
mod pages;
mod shelf;
pub mod sketch;
mod total;

use std::collections::HashSet;
use std::sync::Arc;

use planrun_abi::{GroupTable, GroupsSpec, Result, State};

use self::code_cache::CodeCache;
pub use self::directory::Directory;
use self::merge::Partitions;
pub use self::pages::GroupMemory;
use self::shelf::Shelver;
pub use self::shelf::Shelves;
pub use self::total::total;
use crate::execution::Execution;
use crate::list::List;
use crate::memory::Account;
use crate::origin::RowSource;
use crate::rows::RowList;
use crate::schedule::Collector;
use crate::spill::{Extent, SpillFile};
use crate::worker::Worker;

/// The groups that a worker's table holds at first: few enough for the cache nearest but one.
const CACHED_GROUPS: usize = 16 << 10;
/// It holds more where a row has more bytes than this, since a second row for a key costs more the wider it is.
const NARROW_ROW: usize = 32;
/// The groups that it may grow to hold.
const MOST_GROUPS: usize = 4 << 20;

struct Grouping<'a> {
    state: &'a State,
    spec: &'a GroupsSpec,
    account: Account,
    spill: SpillFile,
    shelver: Shelver<'a>,
    /// The memory that one worker may always use.
    allowance: usize,
}

/// One worker's groups.
struct Local {
    memory: GroupMemory,
    directory: Option<Directory>,
    /// The groups at which the directory starts afresh.
    capacity: usize,
    /// Whether a key may have more than one row.
    restarted: bool,
    /// The hashes in the first partition, as a sample of all, and the rows of it that they came from.
    sample: (HashSet<u64>, usize),
    cache: CodeCache,
    /// For each partition, its rows on disk.
    spilled: Vec<Vec<Extent>>,
}

pub fn build(execution: &Execution<'_>, state: &State, spec: &GroupsSpec) -> Result<Arc<dyn RowSource>> {
    let account = execution.account(state);
    let collections = spec.accumulation.as_ref().map_or(&[][..], |accumulation| &accumulation.word_collections);
    let grouping = Grouping {
        state,
        spec,
        spill: SpillFile::new(execution.settings.spill_folder.clone(), &state.layout),
        shelver: Shelver::new(execution, account.clone(), collections),
        allowance: account.budget().limit() / (16 * execution.settings.threads),
        account,
    };
    let mut locals = execution.collect(&state.feeds, &grouping)?;
    locals.retain_mut(|local| local.directory.take().is_some() || local.restarted);
    if locals.iter().any(|local| !local.spilled.is_empty()) {
        execution.parallel(locals.iter_mut(), |local| grouping.spill(local))?;
    }
    let width = state.layout.width;
    if let [] | [Local { restarted: false, .. }] = &locals[..] {
        let memory = locals.pop().map(|local| local.memory);
        let runs = memory.iter().flat_map(|memory| (0..GroupTable::PARTITIONS).flat_map(|index| memory.runs(index)));
        return Ok(Arc::new(List { rows: RowList::new(width, runs), _owner: memory }));
    }
    let shares = locals.into_iter().map(|local| (local.memory, local.spilled)).collect();
    Ok(Arc::new(Partitions::new(shares, grouping.spill, grouping.account, spec, grouping.allowance)))
}

impl Grouping<'_> {
    /// Fills the slot that the update reads with the address of each row's group.
    fn find(&self, local: &mut Local, worker: &mut Worker<'_>) -> Result<()> {
        if local.directory.as_ref().is_some_and(|directory| directory.len() >= local.capacity) {
            self.restart(local);
        }
        let directory = match &mut local.directory {
            Some(directory) => directory,
            none => none.insert(Directory::new(self.account.clone())?),
        };
        worker.call(&self.spec.hash)?;
        let mut table = directory.prepare(worker.batch.rows(), local.memory.pages())?;
        worker.caller.state = ((&raw mut table).cast(), &raw mut local.memory);
        worker.call(&self.spec.find)?;
        let added = directory.added(&table).iter().copied();
        // SAFETY: the kernel wrote the keys of these rows, whose strings are the batch's.
        unsafe { local.memory.store.keep_strings(added, &self.spec.key_strings) }
    }

    /// Empties a full directory, or lets it grow if a quarter of its new keys had been in an earlier one.
    fn restart(&self, local: &mut Local) {
        let (hashes, sampled) = &mut local.sample;
        let (known, before) = (hashes.len(), *sampled);
        let sample = RowList::new(self.state.layout.width, local.memory.runs(0));
        for run in sample.runs(before..sample.len()) {
            // SAFETY: a group's row starts with its hash.
            hashes.extend(run.rows(sample.width()).map(|row| unsafe { row.read::<u64>(0) }));
        }
        *sampled = sample.len();
        let recurring = 4 * (hashes.len() - known) < 3 * (*sampled - before);
        if recurring && !self.account.budget().is_tight() {
            let wanted = 2 * hashes.len() * GroupTable::PARTITIONS;
            local.capacity = wanted.min(MOST_GROUPS).min(self.allowance / 32).max(local.capacity);
        }
        if let Some(directory) = local.directory.as_mut().filter(|directory| directory.len() >= local.capacity) {
            directory.clear();
            local.restarted = true;
        }
    }

    fn spill(&self, local: &mut Local) -> Result<()> {
        // SAFETY: the rows are this state's, and the memory still owns them.
        unsafe {
            let runs = (0..GroupTable::PARTITIONS).flat_map(|partition| local.memory.runs(partition));
            runs.flat_map(|run| run.rows(self.state.layout.width)).try_for_each(|row| self.shelver.shelve(row))?;
            self.spill.write_partitions(&local.memory, &mut local.spilled)?;
        }
        *local = Local { spilled: std::mem::take(&mut local.spilled), restarted: true, ..self.local() };
        Ok(())
    }
}

impl Collector for Grouping<'_> {
    type Local = Local;

    fn local(&self) -> Local {
        Local {
            memory: GroupMemory::new(&self.account, self.state.layout.width),
            directory: None,
            capacity: CACHED_GROUPS * self.state.layout.width.div_ceil(NARROW_ROW).min(4).pow(2),
            restarted: false,
            sample: Default::default(),
            cache: CodeCache::default(),
            spilled: Vec::new(),
        }
    }

    fn take(&self, local: &mut Local, worker: &mut Worker<'_>) -> Result<()> {
        let mut cache = std::mem::take(&mut local.cache);
        cache.find(worker, self.spec, |worker| self.find(local, worker))?;
        local.cache = cache;
        if let Some(accumulation) = &self.spec.accumulation {
            worker.caller.state.1 = &raw mut local.memory;
            worker.call(&accumulation.update)?;
        }
        let size = local.memory.store.used();
        if size > self.allowance && self.account.budget().is_tight_with(self.shelver.headroom(size)) {
            self.spill(local)?;
        }
        Ok(())
    }
}
