//! Sorts buckets, in memory that is kept from one to the next.

use bytemuck::Pod;
use planrun_abi::{Result, WindowArray, WindowSpec};

use crate::caller::Caller;
use crate::execution::Execution;
use crate::memory::{Account, Array};
use crate::rows::{MORSEL_ROWS, Row, RowList};
use crate::sort::{self, Entry, Order};

/// What one thread needs to finish a bucket.
pub struct Workspace {
    entries: Room,
    rows: Room,
    arrays: Arrays,
}

/// Room for each [`WindowArray`].
pub struct Arrays([Room; WindowArray::COUNT]);

/// Words of no particular value, which grow in number on demand.
struct Room {
    account: Account,
    words: Option<Array<u64>>,
}

/// The rows of a large bucket in order.
pub fn sort_in_parallel(
    execution: &Execution<'_>,
    spec: &WindowSpec,
    account: &Account,
    rows: &RowList,
) -> Result<Array<Row>> {
    let entries = (spec.keys.all > 0).then(|| sort::entries(execution, account, &spec.sort, rows)).transpose()?;
    let mut sorted = account.array::<Row>(rows.len())?;
    execution.parallel(sorted.chunks_mut(MORSEL_ROWS).enumerate(), |(morsel, out)| {
        match &entries {
            Some(entries) => copy_rows(&entries[morsel * MORSEL_ROWS..], out),
            None => rows.fill(morsel * MORSEL_ROWS, out),
        }
        Ok(())
    })?;
    Ok(sorted)
}

impl Workspace {
    pub fn new(account: &Account) -> Self {
        Self { entries: Room::new(account), rows: Room::new(account), arrays: Arrays::new(account) }
    }

    /// Puts rows in order on this thread.
    pub fn sort(
        &mut self,
        caller: &mut Caller<'_>,
        spec: &WindowSpec,
        rows: &RowList,
    ) -> Result<(&mut [Row], &mut Arrays)> {
        let sorted = self.rows.take::<Row>(rows.len())?;
        rows.fill(0, sorted);
        if spec.keys.all > 0 && sorted.len() > 1 {
            let (from, to) = self.entries.take::<Entry>(2 * sorted.len())?.split_at_mut(sorted.len());
            from.iter_mut().zip(&*sorted).for_each(|(entry, &row)| entry.row = row);
            sort::sort_in_cache(&Order::new(caller.execution, &spec.sort), caller, from, to)?;
            copy_rows(to, sorted);
        }
        Ok((sorted, &mut self.arrays))
    }

    /// Starts with the rows that were last put in order.
    pub fn sorted(&self) -> &[Row] {
        self.rows.words.as_deref().map_or(&[], bytemuck::cast_slice)
    }
}

impl Arrays {
    pub fn new(account: &Account) -> Self {
        Self(std::array::from_fn(|_| Room::new(account)))
    }

    /// The arrays for a bucket of so many rows.
    pub fn take(&mut self, spec: &WindowSpec, rows: usize) -> Result<[&mut [i64]; WindowArray::COUNT]> {
        let mut arrays: [&mut [i64]; WindowArray::COUNT] = Default::default();
        for ((array, room), words) in arrays.iter_mut().zip(&mut self.0).zip(spec.words) {
            *array = room.take(words * (rows + 1))?;
        }
        Ok(arrays)
    }
}

impl Room {
    fn new(account: &Account) -> Self {
        Self { account: account.clone(), words: None }
    }

    fn take<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        let needed = len * size_of::<T>() / 8;
        let held = self.words.as_ref().map_or(0, |words| words.len());
        if held < needed {
            self.words = None;
            self.words = Some(self.account.array(needed.max(held + held / 4))?);
        }
        Ok(self.words.as_deref_mut().map_or(&mut [], |words| bytemuck::cast_slice_mut(&mut words[..needed])))
    }
}

fn copy_rows(entries: &[Entry], out: &mut [Row]) {
    out.iter_mut().zip(entries).for_each(|(out, entry)| *out = entry.row);
}
