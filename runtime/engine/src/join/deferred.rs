//! The rows that reached the probe of a table on disk. They wait on disk too, by the load that has their partners.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use planrun_abi::{Probe, Result, RowLayout, SlotId};

use super::key_set::{widen, with_integers};
use super::partitioned::{Partitioned, scatter};
use super::record::{Records, layout_of};
use crate::execution::Execution;
use crate::lock;
use crate::memory::Account;
use crate::overflow::{SpilledList, buffer_bytes};
use crate::rows::{RowList, RowStore, Run};
use crate::spill::{Extent, SpillFile};
use crate::worker::Worker;

/// Batches that are put off. Any thread may add one.
pub struct Deferred {
    pub records: Records,
    account: Account,
    file: Arc<SpillFile>,
    /// Those that no thread is filling.
    buffers: Mutex<Vec<(RowStore, Vec<Run>)>>,
    written: Mutex<Vec<(u8, Extent)>>,
}

impl Deferred {
    /// Room for the slots that a probe reads or that are `live` after it, and for so much of a `partner`, if any.
    pub fn new(execution: &Execution<'_>, probe: &Probe, live: &[SlotId], partner: Option<RowLayout>) -> Self {
        let graph = execution.graph;
        let slots: BTreeSet<_> = live.iter().copied().chain(probe.tested()).chain(probe.word).collect();
        let slots = slots.into_iter().map(|slot| (slot, layout_of(graph, slot)));
        let records = Records::new(graph, probe.word, slots.chain(partner.map(|saved| (probe.row, saved))).collect());
        Self {
            file: Arc::new(SpillFile::new(execution.settings.spill_folder.clone(), &records.layout)),
            records,
            account: execution.account(&graph.states[probe.table]),
            buffers: Mutex::default(),
            written: Mutex::default(),
        }
    }

    /// Adds the worker's batch.
    pub fn add(&self, worker: &mut Worker<'_>, probe: &Probe, table: &Partitioned) -> Result<()> {
        let spare = lock(&self.buffers).pop();
        let (mut store, mut runs) = spare.unwrap_or_else(|| (RowStore::new(&self.account), Vec::new()));
        let run = self.records.pack(&mut worker.batch, &mut store)?;
        if let Some(slot) = probe.word {
            let (values, records) = (worker.batch.flat(slot)?, run.rows(self.records.layout.width));
            with_integers!(values, run.count, |words| for (record, &word) in records.zip(words) {
                // SAFETY: the record is new, and starts with room for a word.
                unsafe { record.write(0, widen(word)) };
            });
        }
        runs.push(run);
        if store.used() > buffer_bytes(worker.execution) / 2 {
            return self.write(&runs, table);
        }
        lock(&self.buffers).push((store, runs));
        Ok(())
    }

    /// Writes the rows that are still in memory. No more may be added.
    pub fn finish(&self, table: &Partitioned) -> Result<()> {
        std::mem::take(&mut *lock(&self.buffers)).iter().try_for_each(|(_, runs)| self.write(runs, table))
    }

    /// The records for one load of the table.
    pub fn of_load(&self, execution: &Execution<'_>, load: usize) -> SpilledList {
        let written = lock(&self.written);
        let extents = written.iter().filter(|(theirs, _)| usize::from(*theirs) == load).map(|(_, extent)| *extent);
        SpilledList::new(execution, self.account.clone(), Arc::clone(&self.file), extents.collect(), 0..usize::MAX)
    }

    /// Callers keep the runs' store alive.
    fn write(&self, runs: &[Run], table: &Partitioned) -> Result<()> {
        let rows = RowList::new(self.records.layout.width, runs.iter().copied());
        // SAFETY: these are live records, with their words.
        let written = unsafe { scatter(&self.file, &rows, |word| table.load_of(word))? };
        lock(&self.written).extend(written);
        Ok(())
    }
}

impl Worker<'_> {
    /// Puts the batch off until its feed has ended, which leaves it empty.
    pub(super) fn defer(&mut self, probe: &Probe, table: &Partitioned, live: &[SlotId]) -> Result<()> {
        let new = || Arc::new(Deferred::new(self.execution, probe, live, None));
        let deferred = Arc::clone(lock(&table.deferred).get_or_insert_with(new));
        deferred.add(self, probe, table)?;
        self.batch.narrow(&[], []);
        Ok(())
    }
}
