//! Keeps the first rows of each partition, and drops others as they arrive.

use std::cmp::Ordering;

use planrun_abi::{GroupTable, Result, RowLayout, WindowKeys, WindowSpec};

use super::steps::Comparison;
use super::workspace::Workspace;
use crate::caller::Caller;
use crate::groups::GroupMemory;
use crate::memory::{Account, pointer};
use crate::rows::{Row, RowList};

/// A worker gathers at least this many rows beyond the leaders before it looks for them again.
const SLACK: usize = 2 << 10;
/// More leaders than this would not stay in the cache, so that rows are no longer dropped early.
const MOST_LEADERS: usize = 64 << 10;

/// What one worker knows of the rows that can still be within a window's limit.
pub struct Leaders<'a> {
    spec: &'a WindowSpec,
    layout: &'a RowLayout,
    account: &'a Account,
    order: Comparison,
    limit: u64,
    /// For each bucket, in order, the last leader of each partition that has enough.
    cutoffs: Vec<Vec<Row>>,
    /// The rows that were left when the leaders were last found, and those added since.
    kept: usize,
    added: usize,
    workspace: Workspace,
}

/// Moves the sorted rows whose rank is within a limit to the front, and returns how many they are.
///
/// `cut` is told the new position of each row whose number in its partition is the limit.
pub fn trim(order: Comparison, keys: WindowKeys, limit: u64, rows: &mut [Row], mut cut: impl FnMut(usize)) -> usize {
    let (mut kept, mut number, mut rank, mut earlier) = (0, 0, 0, None);
    for position in 0..rows.len() {
        let row = rows[position];
        let tied = earlier.replace(row).map(|earlier| order.tied_keys(earlier, row));
        number = if tied.is_some_and(|tied| tied >= keys.partition) { number + 1 } else { 1 };
        rank = if tied.is_some_and(|tied| tied >= keys.peers) { rank } else { number };
        if number == limit {
            cut(kept);
        }
        rows[kept] = row;
        kept += usize::from(rank <= limit);
    }
    kept
}

impl<'a> Leaders<'a> {
    pub fn new(
        spec: &'a WindowSpec,
        layout: &'a RowLayout,
        account: &'a Account,
        order: Comparison,
        limit: u64,
    ) -> Self {
        let (cutoffs, workspace) = (vec![Vec::new(); GroupTable::PARTITIONS], Workspace::new(account));
        Self { spec, layout, account, order, limit, cutoffs, kept: 0, added: 0, workspace }
    }

    /// Whether dropping rows early still pays.
    pub fn are_few(&self) -> bool {
        self.kept <= MOST_LEADERS
    }

    /// Copies rows into their buckets, but for those that come after their partition's cutoff.
    ///
    /// # Safety
    /// The rows are alive and have the window's layout. `memory` is the same in every call.
    pub unsafe fn offer(
        &mut self,
        caller: &mut Caller<'_>,
        rows: impl Iterator<Item = (usize, Row)>,
        memory: &mut GroupMemory,
    ) -> Result<()> {
        for (bucket, row) in rows {
            if !self.is_outdone(bucket, row) {
                // SAFETY: the caller vouches for the row.
                unsafe { self.copy(row, bucket, memory)? };
                self.added += 1;
            }
        }
        if self.added > self.kept + SLACK {
            *memory = self.prune(caller, memory)?;
        }
        Ok(())
    }

    fn is_outdone(&self, bucket: usize, row: Row) -> bool {
        let (keys, mut is_outdone) = (self.spec.keys, false);
        let found = self.cutoffs[bucket].binary_search_by(|&cutoff| {
            let order = self.order.of(cutoff, row);
            if (1..=keys.partition).contains(&order.unsigned_abs()) {
                return order.cmp(&0);
            }
            is_outdone = order < 0 && order.unsigned_abs() <= keys.peers;
            Ordering::Equal
        });
        found.is_ok() && is_outdone
    }

    /// New memory that has the leaders alone.
    fn prune(&mut self, caller: &mut Caller<'_>, memory: &GroupMemory) -> Result<GroupMemory> {
        let mut fresh = GroupMemory::new(self.account, self.layout.width);
        (self.kept, self.added) = (0, 0);
        for bucket in 0..GroupTable::PARTITIONS {
            let (rows, _) =
                self.workspace.sort(caller, self.spec, &RowList::new(self.layout.width, memory.runs(bucket)))?;
            let mut cuts = Vec::new();
            let kept = trim(self.order, self.spec.keys, self.limit, rows, |position| cuts.push(position));
            // SAFETY: the old memory still owns the rows.
            let copies =
                self.workspace.sorted()[..kept].iter().map(|&row| unsafe { self.copy(row, bucket, &mut fresh) });
            let copies = copies.collect::<Result<Vec<_>>>()?;
            self.cutoffs[bucket] = cuts.into_iter().map(|position| copies[position]).collect();
            self.kept += kept;
        }
        Ok(fresh)
    }

    /// # Safety
    /// The row is alive and has the window's layout.
    unsafe fn copy(&self, row: Row, bucket: usize, memory: &mut GroupMemory) -> Result<Row> {
        let copy = memory.add(bucket)?;
        // SAFETY: the caller vouches for the row, and the copy is new.
        unsafe {
            pointer::<u8>(copy.0).copy_from_nonoverlapping(pointer(row.0), self.layout.width);
            memory.store.keep_strings(std::iter::once(copy), &self.layout.strings)?;
        }
        Ok(copy)
    }
}
