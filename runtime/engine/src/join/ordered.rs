//! The rows of a join table in order, for probes that search them by inequalities.
//!
//! The rows with one word lie side by side, and each one's link says where. A second inequality is served by a Fenwick
//! tree over them: the row at place `p` of its word, counted from 1, ends a block as long as the lowest set bit of `p`.
//! A block's champion is its likeliest row to pass, so where that one fails the whole block is skipped.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use planrun_abi::{Compare, Error, Result, TableOrder, TableSpec};

use super::JoinTable;
use super::key_set::scramble;
use crate::execution::Execution;
use crate::memory::{Account, Array, Slab, pointer};
use crate::rows::{Row, RowList, Run};
use crate::sort;

/// The bytes for each row that putting a table in order takes.
pub const ORDER_BYTES: usize = 32;
/// Following a chain shorter than this is as quick as searching it.
const LONG_CHAIN: usize = 16;
/// A word that a sample holds fewer times than this may be there by chance.
const SURE_SIGHTINGS: usize = 8;

/// The rows that can be found, in order.
pub struct Ordered {
    pub rows: Array<Row>,
    /// The address of a champion for each row, and what owns them.
    champions: Option<(usize, Slab)>,
    second: Option<Compare>,
}

/// The places of the rows that share a word.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Places {
    pub start: u32,
    /// Never 0, so that this differs from [`TableSpec::NULL_KEY`].
    pub end: u32,
}

impl Ordered {
    /// Puts the rows of a linked table in order, unless its chains are short. This overwrites their links.
    pub fn build(
        execution: &Execution<'_>,
        account: &Account,
        order: &TableOrder,
        rows: &RowList,
    ) -> Result<Option<Self>> {
        if !order.nearest && !has_long_chain(rows) {
            return Ok(None);
        }
        if u32::try_from(rows.len()).is_err() {
            return Err(Error::system(format!("a join by inequalities can search at most {} rows at once", u32::MAX)));
        }
        let all = rows.runs(0..rows.len()).flat_map(|run| run.rows(rows.width()));
        let findable = all.filter(|&row| word(row).is_some()).map(|first| Run { first, count: 1 });
        let entries = sort::entries(execution, account, &order.sort, &RowList::new(rows.width(), findable))?;
        let mut rows = account.array::<Row>(entries.len())?;
        rows.iter_mut().zip(entries.iter()).for_each(|(row, entry)| *row = entry.row);
        drop(entries);

        let mut slab = account.slab();
        let has_champions = order.second.is_some() || order.marks_only;
        let champions = if has_champions { Some((slab.allocate(8 * rows.len())?, slab)) } else { None };
        // SAFETY: the graph says that this kernel is a comparison.
        let second = order.second.map(|kernel| unsafe { execution.program.kernel(kernel) });
        let ordered = Self { rows, champions, second };
        let mut start = 0;
        for alike in ordered.rows.chunk_by(|&a, &b| word(a) == word(b)) {
            let places = Places { start, end: start + alike.len() as u32 };
            for (&row, end) in alike.iter().zip(start + 1..) {
                // SAFETY: the table is linked, and no other thread has it yet.
                unsafe { row.write(TableSpec::LINK, places) };
                if has_champions {
                    let inner = inner_blocks(start, end).map(|end| Row(ordered.cell(end).load(Relaxed)));
                    ordered.cell(end).store(inner.fold(row, |a, b| ordered.likelier(a, b)).0, Relaxed);
                }
            }
            start = places.end;
        }
        Ok(Some(ordered))
    }

    /// Where the rows are that have the word of a row that was found.
    #[inline]
    pub fn places(&self, row: Row) -> Places {
        // SAFETY: the links of an ordered table hold this, and no longer change.
        unsafe { row.read(TableSpec::LINK) }
    }

    pub fn has_champions(&self) -> bool {
        self.champions.is_some()
    }

    /// The champion of the block that ends at `end`, among the rows of a word from `start`.
    ///
    /// Where the probe only marks, marked rows do not count, and so there may be none. Threads may race to note a new
    /// champion: marks are never cleared, so each is as likely to pass as any row that is left.
    pub fn champion(&self, table: &JoinTable, start: u32, end: u32) -> Row {
        let known = Row(self.cell(end).load(Relaxed));
        if known == Row::NONE || !table.is_spent(known) {
            return known;
        }
        let own = Some(self.rows[end as usize - 1]).filter(|&row| !table.is_spent(row));
        let inner = inner_blocks(start, end).map(|end| self.champion(table, start, end));
        let champion = inner.filter(|&row| row != Row::NONE).chain(own).reduce(|a, b| self.likelier(a, b));
        let champion = champion.unwrap_or(Row::NONE);
        self.cell(end).store(champion.0, Relaxed);
        champion
    }

    fn likelier(&self, a: Row, b: Row) -> Row {
        // SAFETY: both are live rows of the table that the kernel was generated for.
        if self.second.is_some_and(|compare| unsafe { compare(pointer(a.0), pointer(b.0)) } > 0) { b } else { a }
    }

    #[inline]
    fn cell(&self, end: u32) -> &AtomicUsize {
        let (first, _) = self.champions.as_ref().expect("the table has champions");
        assert!((1..=self.rows.len()).contains(&(end as usize)));
        // SAFETY: the slab has an aligned word for each row, which is only ever used as an atomic.
        unsafe { AtomicUsize::from_ptr(pointer(first + 8 * (end as usize - 1))) }
    }
}

/// The length of the block that ends at `end`, among the rows of a word from `start`.
#[inline]
pub fn block_len(start: u32, end: u32) -> u32 {
    1 << (end - start).trailing_zeros()
}

/// The ends of the blocks that make up a block, but for its last row.
fn inner_blocks(start: u32, end: u32) -> impl Iterator<Item = u32> {
    (0..block_len(start, end).ilog2()).map(move |level| end - (1 << level))
}

/// A row's word, if it can be found.
fn word(row: Row) -> Option<i64> {
    // SAFETY: the row is of a linked table that no other thread has yet.
    unsafe { (row.read::<usize>(TableSpec::LINK) != TableSpec::NULL_KEY).then(|| row.read(0)) }
}

/// Whether a sample shows many rows with one word. A chain that it misses has a few hundred rows at most.
fn has_long_chain(rows: &RowList) -> bool {
    let stride = (rows.len() / 4096).clamp(1, 16);
    let (mut sample, mut next, mut passed) = (Vec::new(), 0, 0);
    for run in rows.runs(0..rows.len()) {
        while next < passed + run.count {
            sample.extend(word(Row(run.first.0 + (next - passed) * rows.width())));
            // Uneven steps fall in with no period in the data.
            next += 1 + scramble(next as i64) as usize % (2 * stride - 1);
        }
        passed += run.count;
    }
    sample.sort_unstable();
    sample.chunk_by(|a, b| a == b).any(|alike| alike.len() >= SURE_SIGHTINGS.max(LONG_CHAIN / stride))
}
