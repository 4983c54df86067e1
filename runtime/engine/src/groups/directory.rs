//! The runtime's side of a [`GroupTable`]: its size.

use planrun_abi::{BATCH_ROWS, GroupTable, KernelId, Page, Result};

use crate::caller::Caller;
use crate::memory::{Account, Array, prefetch};
use crate::rows::{Row, RowList};

/// Finds a group's row from its hash.
pub struct Directory {
    account: Account,
    entries: Array<u64>,
    len: usize,
    added: Vec<Row>,
}

/// What became of one batch of rows that were offered to a directory.
pub struct Adopted<'a> {
    /// The rows offered.
    pub rows: &'a mut [Row],
    /// The row that now stands for each one's key.
    pub groups: &'a mut [Row],
    /// Those that stand for themselves.
    pub added: &'a [Row],
}

impl Directory {
    pub fn new(account: Account) -> Result<Self> {
        Ok(Self { entries: account.array(1)?, account, len: 0, added: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.entries.fill(0);
        self.len = 0;
    }

    /// Makes room for `more` groups. Kernels probe linearly, so at least half of the entries stay empty.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        if 2 * (self.len + more) <= self.entries.len() {
            return Ok(());
        }
        let mut grown = self.account.array::<u64>((2 * (self.len + more)).next_power_of_two())?;
        let (entries, mask) = (&*self.entries, grown.len() - 1);
        let slots = &mut *grown;
        let row = |entry: u64| Row((entry & !GroupTable::TAG) as usize);
        for (index, &entry) in entries.iter().enumerate() {
            prefetch(row(entries[(index + 32) & (entries.len() - 1)]).0);
            if entry != 0 {
                // SAFETY: an entry holds the address of a live row, which starts with its hash.
                let mut position = unsafe { row(entry).read::<u64>(0) } as usize & mask;
                while slots[position] != 0 {
                    position = (position + 1) & mask;
                }
                slots[position] = entry;
            }
        }
        self.entries = grown;
        Ok(())
    }

    /// The table for a kernel that may add `rows` groups. [`Directory::added`] must follow the call.
    pub fn prepare(&mut self, rows: usize, pages: *mut Page) -> Result<GroupTable> {
        self.reserve(rows)?;
        self.added.resize(self.added.len().max(rows), Row::NONE);
        Ok(GroupTable {
            directory: self.entries.as_mut_ptr(),
            mask: self.entries.len() as u64 - 1,
            added: self.added.as_mut_ptr().cast(),
            added_count: 0,
            pages,
        })
    }

    /// Takes note of the rows that a kernel added, and returns them.
    pub fn added(&mut self, table: &GroupTable) -> &[Row] {
        self.len += table.added_count as usize;
        &self.added[..table.added_count as usize]
    }

    /// Offers existing rows, a batch at a time. The first with each key becomes its group.
    ///
    /// # Safety
    /// `adopt` is the kernel of that name for these rows, and they stay alive while the directory holds them.
    pub unsafe fn adopt(
        &mut self,
        caller: &mut Caller<'_>,
        adopt: KernelId,
        list: &RowList,
        mut then: impl FnMut(&mut Caller<'_>, Adopted<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut groups) =
            (vec![Row::NONE; list.len().min(BATCH_ROWS)], vec![Row::NONE; list.len().min(BATCH_ROWS)]);
        for start in (0..list.len()).step_by(BATCH_ROWS) {
            let count = BATCH_ROWS.min(list.len() - start);
            let (rows, groups) = (&mut rows[..count], &mut groups[..count]);
            list.fill(start, rows);
            let mut table = self.prepare(count, std::ptr::null_mut())?;
            caller.state.0 = (&raw mut table).cast();
            // SAFETY: the caller vouches for the kernel, and the table has room for the batch.
            unsafe { caller.call_on(adopt, [rows.as_mut_ptr().cast(), groups.as_mut_ptr().cast()], count)? };
            then(caller, Adopted { rows, groups, added: self.added(&table) })?;
        }
        Ok(())
    }
}
