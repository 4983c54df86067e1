//! Rows of state: their addresses, the memory that owns them, and lists of them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use planrun_abi::{Result, RowLayout, Store, Str};

use crate::memory::{Account, Slab, pointer};
use crate::worker::Worker;

/// The rows in a morsel of state. It is fixed so that a result is cut into the same chunks on every run.
pub const MORSEL_ROWS: usize = 32 << 10;

/// The address of a row, or 0 for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Row(pub usize);

/// Rows that lie side by side.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub first: Row,
    pub count: usize,
}

/// Owns the rows that one worker wrote, and their long strings.
pub struct RowStore {
    pub rows: Slab,
    pub strings: Slab,
}

/// Runs of rows, seen as one sequence.
#[derive(Default)]
pub struct RowList {
    width: usize,
    /// Each run, after the number of rows before it.
    runs: Vec<(usize, Run)>,
    len: usize,
}

impl Row {
    pub const NONE: Self = Self(0);

    /// # Safety
    /// The row is alive and has a `T` at `offset`, which no other thread is writing.
    #[inline]
    pub unsafe fn read<T: Pod>(self, offset: usize) -> T {
        // SAFETY: the caller vouches for the field.
        unsafe { pointer::<T>(self.0 + offset).read_unaligned() }
    }

    /// # Safety
    /// The row is alive and has a `T` at `offset`, which no other thread is using.
    #[inline]
    pub unsafe fn write<T: Pod>(self, offset: usize, value: T) {
        // SAFETY: the caller vouches for the field.
        unsafe { pointer::<T>(self.0 + offset).write_unaligned(value) }
    }
}

impl Run {
    #[inline]
    pub fn rows(self, width: usize) -> impl Iterator<Item = Row> + Clone {
        (0..self.count).map(move |index| Row(self.first.0 + index * width))
    }

    pub fn slice(self, range: Range<usize>, width: usize) -> Self {
        Self { first: Row(self.first.0 + range.start * width), count: range.len() }
    }
}

impl RowStore {
    pub fn new(account: &Account) -> Self {
        Self { rows: account.slab(), strings: account.slab() }
    }

    /// The bytes it holds.
    pub fn size(&self) -> usize {
        self.rows.size() + self.strings.size()
    }

    /// The bytes that its rows and strings take.
    pub fn used(&self) -> usize {
        self.rows.used() + self.strings.used()
    }

    /// Ends the life of every row, and frees the memory.
    pub fn clear(&mut self) {
        *self = Self::new(self.rows.account());
    }

    /// Writes the worker's batch into new rows.
    pub fn append(&mut self, worker: &mut Worker<'_>, store: &Store, layout: &RowLayout) -> Result<Run> {
        let count = worker.batch.rows();
        let run = Run { first: Row(self.rows.allocate(count * layout.width)?), count };
        let addresses = worker.batch.column(store.rows).write_flat().data_mut();
        addresses.iter_mut().zip(run.rows(layout.width)).for_each(|(address, row)| *address = row);
        worker.call(&store.call)?;
        // SAFETY: the kernel has filled the rows, and the batch's strings are still alive.
        unsafe { self.keep_strings(run.rows(layout.width), &layout.strings)? };
        Ok(run)
    }

    /// A copy of a row that owns its strings.
    ///
    /// # Safety
    /// The row is alive and has the layout.
    pub unsafe fn copy(&mut self, row: Row, layout: &RowLayout) -> Result<Row> {
        let copy = Row(self.rows.allocate(layout.width)?);
        // SAFETY: the caller vouches for the row, and the copy is new.
        unsafe {
            pointer::<u8>(copy.0).copy_from_nonoverlapping(pointer(row.0), layout.width);
            self.keep_strings(std::iter::once(copy), &layout.strings)?;
        }
        Ok(copy)
    }

    /// Copies the long strings of rows here, and points the rows at the copies.
    ///
    /// # Safety
    /// Each row has a view of live bytes at each offset, and no other thread uses it.
    #[inline]
    pub unsafe fn keep_strings(&mut self, rows: impl Iterator<Item = Row>, offsets: &[usize]) -> Result<()> {
        if offsets.is_empty() {
            return Ok(());
        }
        for row in rows {
            for &offset in offsets {
                // SAFETY: the caller vouches for the view, and the copy's bytes are new.
                unsafe {
                    let view: Str = row.read(offset);
                    if !view.is_inline() {
                        let copy = pointer::<u8>(self.strings.allocate(view.len())?);
                        copy.copy_from_nonoverlapping(view.bytes().as_ptr(), view.len());
                        row.write(offset, view.moved_to(copy));
                    }
                }
            }
        }
        Ok(())
    }
}

impl RowList {
    pub fn new(width: usize, runs: impl IntoIterator<Item = Run>) -> Self {
        let mut list = Self { width, runs: Vec::new(), len: 0 };
        for run in runs.into_iter().filter(|run| run.count > 0) {
            match list.runs.last_mut() {
                Some((_, last)) if last.first.0 + last.count * width == run.first.0 => last.count += run.count,
                _ => list.runs.push((list.len, run)),
            }
            list.len += run.count;
        }
        list
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of morsels that the rows make.
    pub fn morsels(&self) -> usize {
        self.len.div_ceil(MORSEL_ROWS)
    }

    /// The runs that make up a range of the rows.
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = Run> + Clone {
        let first = self.runs.partition_point(|(start, run)| start + run.count <= range.start);
        let within = self.runs[first..].iter().take_while(move |(start, _)| *start < range.end);
        within.map(move |&(start, run)| {
            run.slice(range.start.saturating_sub(start)..run.count.min(range.end - start), self.width)
        })
    }

    /// Calls `visit` on each row of a morsel.
    #[inline(always)]
    pub fn for_each_in(&self, morsel: usize, mut visit: impl FnMut(Row)) {
        for run in self.runs(morsel_range(morsel, self.len)) {
            for row in run.rows(self.width) {
                visit(row);
            }
        }
    }

    /// Fills `out` with the rows from `start`.
    pub fn fill(&self, start: usize, mut out: &mut [Row]) {
        for run in self.runs(start..start + out.len()) {
            let filled = out.split_off_mut(..run.count).expect("the runs cover no more than the range");
            filled.iter_mut().zip(run.rows(self.width)).for_each(|(out, row)| *out = row);
        }
    }
}

/// The rows, out of `len`, that make up a morsel.
pub fn morsel_range(morsel: usize, len: usize) -> Range<usize> {
    morsel * MORSEL_ROWS..len.min((morsel + 1) * MORSEL_ROWS)
}
