//! Deals a window's rows into buckets, which go to disk when memory is tight.

use planrun_abi::{GroupTable, Result, State, WindowSpec};

use super::leaders::Leaders;
use super::steps::Comparison;
use crate::execution::Execution;
use crate::groups::GroupMemory;
use crate::memory::{Account, prefetch};
use crate::rows::{Row, RowList, RowStore, Run};
use crate::schedule::Collector;
use crate::spill::{Extent, SpillFile};
use crate::worker::Worker;

/// Rows in no order, with all those of a partition in one bucket.
pub struct Buckets {
    pub width: usize,
    shares: Vec<Share>,
    spill: SpillFile,
}

/// One worker's rows.
struct Share {
    memory: GroupMemory,
    /// For each bucket, its rows on disk.
    spilled: Vec<Vec<Extent>>,
}

struct Dealing<'a> {
    state: &'a State,
    spec: &'a WindowSpec,
    account: &'a Account,
    order: Comparison,
    spill: SpillFile,
    /// The memory that one worker may always use.
    allowance: usize,
}

struct Local<'a> {
    share: Share,
    leaders: Option<Leaders<'a>>,
    /// The bucket of each row of the batch.
    buckets: Vec<usize>,
    /// Holds the batch's rows while the leaders are chosen.
    offered: Vec<u64>,
}

pub fn collect(execution: &Execution<'_>, state: &State, spec: &WindowSpec, account: &Account) -> Result<Buckets> {
    let dealing = Dealing {
        state,
        spec,
        account,
        order: Comparison::new(execution, spec.sort.compare),
        spill: SpillFile::new(execution.settings.spill_folder.clone(), &state.layout),
        allowance: account.budget().limit() / (16 * execution.settings.threads),
    };
    let mut shares: Vec<_> = execution.collect(&state.feeds, &dealing)?.into_iter().map(|local| local.share).collect();
    if shares.iter().any(|share| !share.spilled.is_empty()) {
        execution.parallel(shares.iter_mut(), |share| dealing.spill(share))?;
    }
    Ok(Buckets { width: state.layout.width, shares, spill: dealing.spill })
}

impl Buckets {
    pub fn has_spilled(&self) -> bool {
        self.shares.iter().any(|share| !share.spilled.is_empty())
    }

    /// The number of rows in a bucket.
    pub fn size(&self, bucket: usize) -> usize {
        self.runs(bucket).map(|run| run.count).chain(self.extents(bucket).map(|extent| extent.rows)).sum()
    }

    /// The rows of a bucket. Those on disk are read into a store.
    pub fn rows(&self, bucket: usize, store: &mut RowStore) -> Result<RowList> {
        let read = self.extents(bucket).map(|extent| self.spill.read(extent, store)).collect::<Result<Vec<_>>>()?;
        Ok(RowList::new(self.width, self.runs(bucket).chain(read)))
    }

    fn runs(&self, bucket: usize) -> impl Iterator<Item = Run> {
        self.shares.iter().flat_map(move |share| share.memory.runs(bucket))
    }

    fn extents(&self, bucket: usize) -> impl Iterator<Item = Extent> {
        self.shares.iter().filter_map(move |share| share.spilled.get(bucket)).flatten().copied()
    }
}

impl Dealing<'_> {
    fn spill(&self, share: &mut Share) -> Result<()> {
        let width = self.state.layout.width;
        // SAFETY: the rows are this state's, and the memory still owns them.
        unsafe { self.spill.write_partitions(&share.memory, &mut share.spilled)? };
        share.memory = GroupMemory::new(self.account, width);
        Ok(())
    }
}

impl<'a> Collector for Dealing<'a> {
    type Local = Local<'a>;

    fn local(&self) -> Local<'a> {
        let layout = &self.state.layout;
        Local {
            share: Share { memory: GroupMemory::new(self.account, layout.width), spilled: Vec::new() },
            leaders: self.spec.limit.map(|limit| Leaders::new(self.spec, layout, self.account, self.order, limit)),
            buckets: Vec::new(),
            offered: Vec::new(),
        }
    }

    fn take(&self, local: &mut Local<'a>, worker: &mut Worker<'_>) -> Result<()> {
        let Local { share, leaders, buckets, offered } = local;
        let (count, layout, store) = (worker.batch.rows(), &self.state.layout, &self.spec.sort.store);
        buckets.clear();
        if let Some(slot) = self.spec.hash {
            let hashes = &worker.batch.flat(slot)?.data::<u64>()[..count];
            buckets.extend(
                hashes.iter().map(|hash| (hash >> GroupTable::PARTITION_SHIFT) as usize % GroupTable::PARTITIONS),
            );
        }
        buckets.resize(count, 0);
        let addresses = &mut worker.batch.column(store.rows).write_flat().data_mut::<Row>()[..count];
        if let Some(leaders) = leaders {
            offered.resize(count * layout.width / 8, 0);
            let rows = Run { first: Row(offered.as_mut_ptr().expose_provenance()), count }.rows(layout.width);
            addresses.iter_mut().zip(rows.clone()).for_each(|(address, row)| *address = row);
            worker.call(&store.call)?;
            // SAFETY: the kernel has filled the rows, and the batch's strings are still alive.
            unsafe { leaders.offer(&mut worker.caller, buckets.iter().copied().zip(rows), &mut share.memory)? };
        } else {
            for (address, &bucket) in addresses.iter_mut().zip(&*buckets) {
                *address = share.memory.add(bucket)?;
                prefetch(address.0 + layout.width - 1);
            }
            worker.call(&store.call)?;
            let rows = worker.batch.get(store.rows).flat().data::<Row>()[..count].iter().copied();
            // SAFETY: as above.
            unsafe { share.memory.store.keep_strings(rows, &layout.strings)? };
        }
        let must_spill = self.account.budget().is_tight() && share.memory.store.used() > self.allowance;
        leaders.take_if(|leaders| must_spill || !leaders.are_few());
        if must_spill { self.spill(share) } else { Ok(()) }
    }
}
