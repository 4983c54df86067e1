//! Sorting, and keeping the first rows of an order.

mod external;
mod order;
mod parallel;
mod top;

use std::ops::Range;
use std::sync::Arc;

use planrun_abi::{Result, SortSpec, State};

use self::external::RunWriter;
pub use self::order::{Entry, Order};
pub use self::parallel::sort_in_cache;
use crate::execution::Execution;
use crate::list::{Gathering, in_order};
use crate::memory::{Account, Array};
use crate::origin::{RowReader, RowSource, read_range};
use crate::overflow::{Kept, gather};
use crate::rows::{MORSEL_ROWS, Row, RowList, RowStore, morsel_range};

/// A limit beyond this many rows gains nothing from dropping rows early.
const LARGEST_TOP: usize = 1 << 20;

/// Rows in order.
struct Sorted {
    entries: Array<Entry>,
    kept: Range<usize>,
    _owners: Vec<RowStore>,
}

pub fn build(execution: &Execution<'_>, state: &State, spec: &SortSpec) -> Result<Arc<dyn RowSource>> {
    let kept = spec.top.as_ref().map_or(Ok(0..usize::MAX), |(limit, _)| execution.limit(limit))?;
    // Each worker holds up to three times the rows wanted, and their strings may well take as much again.
    let affordable = execution.settings.memory_limit / (16 * execution.settings.threads);
    let largest_top = LARGEST_TOP.min(affordable / (state.layout.width + size_of::<Entry>()));
    let (rows, owners) = match &spec.top {
        _ if kept.is_empty() => (RowList::default(), Vec::new()),
        Some((_, words)) if kept.end <= largest_top => top::collect(execution, state, spec, words, kept.end)?,
        _ => {
            let writer = RunWriter::new(execution, state, spec);
            let mut locals = match gather(execution, state, &Gathering::new(execution, state, &spec.store), &writer)? {
                Kept::InMemory(locals) => locals,
                Kept::OnDisk(runs) => return Ok(Arc::new(writer.finish(runs, kept))),
            };
            (in_order(&mut locals, state.layout.width), locals.into_iter().map(|local| local.store).collect())
        }
    };
    let entries = entries(execution, &execution.account(state), spec, &rows)?;
    let kept = kept.start.min(rows.len())..kept.end.min(rows.len());
    Ok(Arc::new(Sorted { entries, kept, _owners: owners }))
}

/// An entry for each row, in order.
pub fn entries(execution: &Execution<'_>, account: &Account, spec: &SortSpec, rows: &RowList) -> Result<Array<Entry>> {
    let mut entries = account.array::<Entry>(rows.len())?;
    execution.parallel(entries.chunks_mut(MORSEL_ROWS).enumerate(), |(morsel, entries)| {
        let mut entries = entries.iter_mut();
        rows.for_each_in(morsel, |row| entries.next().expect("an entry for each row").row = row);
        Ok(())
    })?;
    parallel::sort(&Order::new(execution, spec), account, &mut entries)?;
    Ok(entries)
}

impl RowSource for Sorted {
    fn morsels(&self) -> usize {
        self.kept.len().div_ceil(MORSEL_ROWS)
    }

    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_> {
        let entries = &self.entries[self.kept.clone()];
        read_range(morsel_range(morsel, entries.len()), move |start, out: &mut [Row]| {
            out.iter_mut().zip(&entries[start..]).for_each(|(out, entry)| *out = entry.row);
        })
    }
}
