//! Merges the workers' groups, a few partitions at a time, as they are read.

use std::ops::Range;
use std::sync::Mutex;

use planrun_abi::{GroupTable, GroupsSpec, KernelId, Result};

use super::directory::{Adopted, Directory};
use super::pages::GroupMemory;
use crate::caller::Caller;
use crate::lock;
use crate::memory::Account;
use crate::origin::{RowReader, RowSource};
use crate::rows::{Row, RowList, RowStore, Run};
use crate::spill::{Extent, SpillFile};

/// Partitions are taken together until they have about this many rows.
const ROWS_PER_MORSEL: usize = 8 << 10;
/// The bytes that merging takes for each row, beside the row.
const MERGING_BYTES: usize = 40;
/// The values of the bits of the hash, next below those of the partition, that pick a slice.
const MOST_SLICES: usize = 256;

/// Groups in which a key may have several rows, all in one partition. Each morsel is read once.
pub struct Partitions {
    /// Each worker's rows in memory and, by partition, on disk.
    shares: Vec<(GroupMemory, Vec<Vec<Extent>>)>,
    spill: SpillFile,
    account: Account,
    adopt: KernelId,
    merge: Option<KernelId>,
    width: usize,
    per_morsel: usize,
    /// The morsels that each partition makes, where a whole one is too large to merge.
    slices: usize,
    spare: Mutex<Vec<Directory>>,
}

struct Reader<'a> {
    partitions: &'a Partitions,
    /// Emptied when they have been merged.
    unmerged: Range<usize>,
    slice: usize,
    /// Holds what was read from disk, and what merging allocates.
    memory: GroupMemory,
    groups: Vec<Row>,
    read: usize,
}

impl Partitions {
    pub fn new(
        shares: Vec<(GroupMemory, Vec<Vec<Extent>>)>,
        spill: SpillFile,
        account: Account,
        spec: &GroupsSpec,
        allowance: usize,
    ) -> Self {
        // Long strings and collected values are work too.
        let rows = shares.iter().map(|(memory, _)| memory.store.size()).sum::<usize>() / spill.width();
        let has_spilled = shares.iter().any(|(_, spilled)| !spilled.is_empty());
        let per_morsel = if has_spilled { 1 } else { ROWS_PER_MORSEL * GroupTable::PARTITIONS / rows.max(1) };
        let extents = shares.iter().flat_map(|(_, spilled)| spilled).flatten();
        let on_disk: usize = extents.map(|extent| extent.bytes + MERGING_BYTES * extent.rows).sum();
        Self {
            slices: (on_disk / GroupTable::PARTITIONS).div_ceil(4 * allowance.max(1)).clamp(1, MOST_SLICES),
            width: spill.width(),
            shares,
            spill,
            account,
            adopt: spec.adopt.kernel,
            merge: spec.accumulation.as_ref().map(|accumulation| accumulation.merge),
            per_morsel: per_morsel.clamp(1, GroupTable::PARTITIONS),
            spare: Mutex::default(),
        }
    }
}

impl RowSource for Partitions {
    fn morsels(&self) -> usize {
        GroupTable::PARTITIONS.div_ceil(self.per_morsel) * self.slices
    }

    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_> {
        let (morsel, slice) = (morsel / self.slices, morsel % self.slices);
        let unmerged = morsel * self.per_morsel..GroupTable::PARTITIONS.min((morsel + 1) * self.per_morsel);
        let memory = GroupMemory::new(&self.account, self.width);
        Box::new(Reader { partitions: self, unmerged, slice, memory, groups: Vec::new(), read: 0 })
    }
}

impl Reader<'_> {
    /// Reads those rows of an extent that belong to this reader's slice.
    fn read_slice(&mut self, extent: Extent, runs: &mut Vec<Run>) -> Result<()> {
        let Partitions { spill, account, slices, .. } = self.partitions;
        if *slices == 1 {
            runs.push(spill.read(extent, &mut self.memory.store)?);
            return Ok(());
        }
        let mut whole = RowStore::new(account);
        for row in spill.read(extent, &mut whole)?.rows(spill.width()) {
            // SAFETY: the row was just read, and starts with its hash.
            unsafe {
                let bits = (row.read::<u64>(0) >> (GroupTable::PARTITION_SHIFT - MOST_SLICES.ilog2())) as usize;
                if bits % MOST_SLICES * slices / MOST_SLICES == self.slice {
                    runs.push(Run { first: self.memory.store.copy(row, spill.layout())?, count: 1 });
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, caller: &mut Caller<'_>) -> Result<()> {
        let partitions = self.partitions;
        let mut runs = Vec::new();
        for partition in std::mem::take(&mut self.unmerged) {
            for (memory, spilled) in &partitions.shares {
                runs.extend(memory.runs(partition));
                for &extent in spilled.get(partition).into_iter().flatten() {
                    self.read_slice(extent, &mut runs)?;
                }
            }
        }
        let rows = RowList::new(partitions.width, runs);
        let spare = lock(&partitions.spare).pop();
        let mut directory = spare.map_or_else(|| Directory::new(partitions.account.clone()), Ok)?;
        directory.clear();
        directory.reserve(rows.len())?;
        self.groups.reserve(rows.len());
        caller.state.1 = &raw mut self.memory;
        let groups = &mut self.groups;
        // SAFETY: the kernel is this state's, and its rows outlive the reader. No other reader has these partitions.
        unsafe {
            directory.adopt(caller, partitions.adopt, &rows, |caller, adopted| {
                groups.extend_from_slice(adopted.added);
                partitions.merge.map_or(Ok(()), |merge| merge_repeats(caller, merge, adopted))
            })?;
        }
        lock(&partitions.spare).push(directory);
        Ok(())
    }
}

/// Adds each row that did not become a group to the one that did.
fn merge_repeats(caller: &mut Caller<'_>, merge: KernelId, Adopted { rows, groups, .. }: Adopted<'_>) -> Result<()> {
    let mut repeats = 0;
    for index in 0..rows.len() {
        let (row, group) = (rows[index], groups[index]);
        (rows[repeats], groups[repeats]) = (row, group);
        repeats += usize::from(row != group);
    }
    // SAFETY: both arrays hold rows of the state that the kernel was generated for.
    unsafe { caller.call_on(merge, [groups.as_mut_ptr().cast(), rows.as_mut_ptr().cast()], repeats) }
}

impl RowReader for Reader<'_> {
    fn next(&mut self, caller: &mut Caller<'_>, out: &mut [Row]) -> Result<usize> {
        if !self.unmerged.is_empty() {
            self.merge(caller)?;
        }
        let count = out.len().min(self.groups.len() - self.read);
        out[..count].copy_from_slice(&self.groups[self.read..][..count]);
        self.read += count;
        Ok(count)
    }
}
