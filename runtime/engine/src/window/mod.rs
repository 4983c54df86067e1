//! Windows.
//!
//! Rows go straight into buckets by the hash of their partition. A bucket is a morsel: whoever reads it sorts it and
//! fills in its results, while it is in the cache. Only a bucket too large for that is sorted beforehand, by all threads.

mod dealing;
mod leaders;
mod steps;
mod workspace;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use planrun_abi::{GroupTable, Result, State, WindowSpec};

use self::dealing::Buckets;
use self::workspace::Workspace;
use crate::caller::Caller;
use crate::execution::Execution;
use crate::groups::GroupMemory;
use crate::lock;
use crate::memory::{Account, Array};
use crate::origin::{RowReader, RowSource, read_range};
use crate::rows::{MORSEL_ROWS, Row, morsel_range};

/// A bucket is large if it has this many rows,
const LARGE_ROWS: usize = 4 * MORSEL_ROWS;
/// and more than one in this many of all.
const LARGE_SHARE: usize = 16;

/// A window's rows. No two threads read one morsel at once.
struct Windows {
    spec: WindowSpec,
    account: Account,
    buckets: Buckets,
    /// The rows of each large bucket in order, with the memory of their results.
    finished: Vec<(Array<Row>, GroupMemory)>,
    morsels: Vec<Morsel>,
    spare: Mutex<Vec<Workspace>>,
}

enum Morsel {
    Bucket(usize),
    /// Some rows of a large bucket.
    Finished(usize, Range<usize>),
}

struct Reader<'a> {
    windows: &'a Windows,
    /// Taken when its results have been filled in.
    bucket: Option<usize>,
    /// Holds what was read from disk, and what the steps allocate.
    memory: GroupMemory,
    workspace: Option<Workspace>,
    unread: Range<usize>,
}

pub fn build(execution: &Execution<'_>, state: &State, spec: &WindowSpec) -> Result<Arc<dyn RowSource>> {
    let account = execution.account(state);
    let buckets = dealing::collect(execution, state, spec, &account)?;
    let sizes: Vec<_> = (0..GroupTable::PARTITIONS).map(|bucket| buckets.size(bucket)).collect();
    let large = LARGE_ROWS.max(sizes.iter().sum::<usize>() / LARGE_SHARE);
    let (large, small): (Vec<_>, Vec<_>) = (0..sizes.len())
        .filter(|&bucket| sizes[bucket] > 0)
        .partition(|&bucket| sizes[bucket] >= large && !buckets.has_spilled());
    let mut finished = Vec::new();
    for bucket in large {
        let mut memory = GroupMemory::new(&account, state.layout.width);
        let rows = buckets.rows(bucket, &mut memory.store)?;
        finished.push((workspace::sort_in_parallel(execution, spec, &account, &rows)?, memory));
    }
    let kept = execution.parallel(finished.iter_mut(), |(rows, memory)| {
        steps::run(&mut Caller::new(execution), spec, rows, &mut workspace::Arrays::new(&account), memory)
    })?;
    let cut = |(index, rows): (usize, usize)| {
        (0..rows.div_ceil(MORSEL_ROWS)).map(move |morsel| Morsel::Finished(index, morsel_range(morsel, rows)))
    };
    let morsels = small.into_iter().map(Morsel::Bucket).chain(kept.into_iter().enumerate().flat_map(cut)).collect();
    Ok(Arc::new(Windows { spec: spec.clone(), account, buckets, finished, morsels, spare: Mutex::default() }))
}

impl RowSource for Windows {
    fn morsels(&self) -> usize {
        self.morsels.len()
    }

    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_> {
        match &self.morsels[morsel] {
            &Morsel::Bucket(bucket) => {
                let memory = GroupMemory::new(&self.account, self.buckets.width);
                Box::new(Reader { windows: self, bucket: Some(bucket), memory, workspace: None, unread: 0..0 })
            }
            Morsel::Finished(index, range) => read_range(range.clone(), |start, out: &mut [Row]| {
                out.copy_from_slice(&self.finished[*index].0[start..][..out.len()]);
            }),
        }
    }
}

impl RowReader for Reader<'_> {
    fn next(&mut self, caller: &mut Caller<'_>, out: &mut [Row]) -> Result<usize> {
        let Windows { spec, account, buckets, spare, .. } = self.windows;
        let workspace =
            self.workspace.get_or_insert_with(|| lock(spare).pop().unwrap_or_else(|| Workspace::new(account)));
        if let Some(bucket) = self.bucket.take() {
            let (rows, arrays) = workspace.sort(caller, spec, &buckets.rows(bucket, &mut self.memory.store)?)?;
            self.unread = 0..steps::run(caller, spec, rows, arrays, &mut self.memory)?;
        }
        let count = out.len().min(self.unread.len());
        out[..count].copy_from_slice(&workspace.sorted()[self.unread.start..][..count]);
        self.unread.start += count;
        Ok(count)
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        lock(&self.windows.spare).extend(self.workspace.take());
    }
}
