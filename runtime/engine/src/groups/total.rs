//! Aggregation without keys: one row a worker, merged at the end.

use std::sync::Arc;

use planrun_abi::{Accumulation, Result, RowLayout, State};

use super::pages::GroupMemory;
use super::shelf::Shelver;
use crate::caller::Caller;
use crate::execution::Execution;
use crate::list::List;
use crate::memory::{Account, pointer};
use crate::origin::RowSource;
use crate::overflow::buffer_bytes;
use crate::rows::{Row, RowList, Run};
use crate::schedule::Collector;
use crate::worker::Worker;

/// Strings that the row no longer holds, such as an outdone maximum, are dropped when there are about this many bytes.
const SLACK_BYTES: usize = 1 << 20;

struct Totalling<'a> {
    layout: &'a RowLayout,
    accumulation: &'a Accumulation,
    account: Account,
    shelver: Shelver<'a>,
    zeros: Row,
}

struct Total {
    memory: GroupMemory,
    row: Row,
    /// The size of the memory when it held nothing but the row.
    tidy_size: usize,
}

pub fn total(execution: &Execution<'_>, state: &State, accumulation: &Accumulation) -> Result<Arc<dyn RowSource>> {
    let account = execution.account(state);
    let shelver = Shelver::new(execution, account.clone(), &accumulation.word_collections);
    let totalling = Totalling { layout: &state.layout, accumulation, account, shelver, zeros: execution.zeros() };
    let mut totals: Vec<Total> = execution.collect(&state.feeds, &totalling)?.into_iter().flatten().collect();
    let mut sum = totals.pop().map_or_else(|| totalling.copy(totalling.zeros), Ok)?;
    let mut caller = Caller::new(execution);
    caller.state.1 = &raw mut sum.memory;
    for total in &mut totals {
        // SAFETY: both are live rows of the state that the kernel was generated for.
        unsafe { caller.call_on(accumulation.merge, [(&raw mut sum.row).cast(), (&raw mut total.row).cast()], 1)? };
    }
    let rows = RowList::new(state.layout.width, [Run { first: sum.row, count: 1 }]);
    Ok(Arc::new(List { rows, _owner: (sum, totals) }))
}

impl Totalling<'_> {
    fn copy(&self, row: Row) -> Result<Total> {
        let mut memory = GroupMemory::new(&self.account, self.layout.width);
        // SAFETY: the row is a total of this state, or zeros, which are one too.
        let row = unsafe { memory.store.copy(row, self.layout)? };
        Ok(Total { tidy_size: memory.store.size(), memory, row })
    }
}

impl Collector for Totalling<'_> {
    type Local = Option<Total>;

    fn local(&self) -> Self::Local {
        None
    }

    fn take(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()> {
        let total = match local {
            Some(total) => total,
            none => none.insert(self.copy(self.zeros)?),
        };
        worker.caller.state = (pointer(total.row.0), &raw mut total.memory);
        worker.call(&self.accumulation.update)?;
        let size = total.memory.store.size();
        let headroom = self.shelver.headroom(size);
        if headroom > 0 && size > buffer_bytes(worker.execution) && self.account.budget().is_tight_with(headroom) {
            // SAFETY: the row is this worker's own.
            unsafe { self.shelver.shelve(total.row)? };
            *total = self.copy(total.row)?;
        } else if size > 4 * total.tidy_size + SLACK_BYTES {
            *total = self.copy(total.row)?;
        }
        Ok(())
    }
}
