//! The memory of one worker's groups, in pages that each belong to one partition.

use planrun_abi::{GroupTable, Page, Result};

use crate::memory::Account;
use crate::rows::{Row, RowStore, Run};

const PAGE_BYTES: usize = 16 << 10;

/// What aggregate kernels allocate from.
pub struct GroupMemory {
    pub store: RowStore,
    width: usize,
    /// The free part of each partition's last page. Both lists are empty until there is a row.
    free: Vec<Page>,
    pages: Vec<Vec<Run>>,
}

impl GroupMemory {
    pub fn new(account: &Account, width: usize) -> Self {
        Self { store: RowStore::new(account), width, free: Vec::new(), pages: Vec::new() }
    }

    /// What [`GroupTable::pages`] points to.
    pub fn pages(&mut self) -> *mut Page {
        self.free.resize(GroupTable::PARTITIONS, Page::default());
        self.pages.resize(GroupTable::PARTITIONS, Vec::new());
        self.free.as_mut_ptr()
    }

    /// Gives a partition a new page, twice the size of its last up to a bound.
    pub fn refill(&mut self, partition: usize) -> Result<()> {
        let pages = &mut self.pages[partition];
        // An odd number of rows keeps the pages that fill side by side out of each other's cache sets.
        let count = pages.last().map_or(1, |last| 2 * last.count).min(PAGE_BYTES / self.width) | 1;
        let next = self.store.rows.allocate(count * self.width)?;
        pages.push(Run { first: Row(next), count });
        self.free[partition] = Page { next, end: next + count * self.width };
        Ok(())
    }

    /// The address of a new row in a partition.
    #[inline]
    pub fn add(&mut self, partition: usize) -> Result<Row> {
        if self.free.get(partition).is_none_or(|page| page.next == page.end) {
            self.pages();
            self.refill(partition)?;
        }
        let next = &mut self.free[partition].next;
        Ok(Row(std::mem::replace(next, *next + self.width)))
    }

    /// The rows of a partition.
    pub fn runs(&self, partition: usize) -> impl Iterator<Item = Run> {
        let pages = self.pages.get(partition).map_or(&[][..], Vec::as_slice);
        pages.iter().enumerate().map(move |(index, &page)| {
            let is_last = index + 1 == pages.len();
            if is_last { Run { count: (self.free[partition].next - page.first.0) / self.width, ..page } } else { page }
        })
    }
}
