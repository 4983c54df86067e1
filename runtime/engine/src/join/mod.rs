//! Joins.
//!
//! Generated code reduces a key to a 64-bit word, and tests the candidates. What lies between depends on the data and
//! not on the query, so it is here: once the build side is known, its words get whichever index suits them.

mod candidates;
mod deferred;
mod index;
mod key_set;
mod ordered;
mod partitioned;
mod probe;
mod record;
mod replay;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use planrun_abi::{Error, Physical, Result, State, TableSpec};

use self::index::Index;
use self::key_set::{KeySet, Keys};
use self::ordered::Ordered;
use self::partitioned::{Partitioned, Partitioner};
pub use self::replay::replay;
use crate::caller::Caller;
use crate::execution::Execution;
use crate::list::{Gathered, Gathering, in_order};
use crate::memory::{Account, pointer};
use crate::origin::{RowReader, RowSource, read_range};
use crate::overflow::{Kept, gather};
use crate::rows::{MORSEL_ROWS, Row, RowList, RowStore, morsel_range};
use crate::schedule::Collector;
use crate::worker::Worker;

/// The built side of a join.
pub struct JoinTable {
    rows: RowList,
    linked: bool,
    mark: Option<usize>,
    /// Whether a marked row is of no more use to probes.
    marks_only: bool,
    /// Whether a probe's only partner is the last in the table's order.
    nearest: bool,
    index: Index,
    ordered: Option<Ordered>,
    sieves: Vec<Sieve>,
    account: Account,
    /// The rows, if they do not fit in memory. The rest then describes a table without any.
    on_disk: Option<Partitioned>,
    _owners: Vec<RowStore>,
}

/// What is known of one key, each part found when a scan first asks for it.
struct Sieve {
    offset: usize,
    physical: Physical,
    range: OnceLock<Result<(i64, i64)>>,
    set: OnceLock<Result<KeySet>>,
}

struct Building<'a> {
    spec: &'a TableSpec,
    gathering: Gathering<'a>,
}

impl JoinTable {
    pub fn build(execution: &Execution<'_>, state: &State, spec: &TableSpec) -> Result<Self> {
        let building = Building { spec, gathering: Gathering::new(execution, state, &spec.store) };
        let (partitioner, account) = (Partitioner::new(execution, state, spec), execution.account(state));
        match gather(execution, state, &building, &partitioner)? {
            Kept::InMemory(mut locals) => {
                let rows = in_order(&mut locals, state.layout.width);
                Self::index(execution, account, spec, rows, locals.into_iter().map(|local| local.store).collect())
            }
            Kept::OnDisk(written) => {
                let on_disk = partitioner.finish(execution, account.clone(), written);
                let mut table = Self::index(execution, account, spec, RowList::default(), Vec::new())?;
                for (sieve, &range) in table.sieves.iter_mut().zip(&on_disk.ranges) {
                    sieve.range = OnceLock::from(Ok(range));
                }
                Ok(Self { on_disk: Some(on_disk), ..table })
            }
        }
    }

    fn index(
        execution: &Execution<'_>,
        account: Account,
        spec: &TableSpec,
        rows: RowList,
        owners: Vec<RowStore>,
    ) -> Result<Self> {
        let words = Keys { rows: &rows, linked: spec.linked, offset: 0, physical: Physical::I64 };
        let range = words.range(execution)?;
        let index = Index::build(execution, &account, words, range)?;
        let order = spec.order.as_ref().filter(|_| !index.unique);
        let ordered = order.map_or(Ok(None), |order| Ordered::build(execution, &account, order, &rows))?;
        let sieve = |&(offset, physical): &(usize, Physical)| {
            let range = if offset == 0 { OnceLock::from(Ok(range)) } else { OnceLock::new() };
            Sieve { offset, physical, range, set: OnceLock::new() }
        };
        let sieves = spec.sieves.iter().map(sieve).collect();
        let (marks_only, nearest) =
            spec.order.as_ref().map_or((false, false), |order| (order.marks_only, order.nearest));
        let (linked, mark) = (spec.linked, spec.mark);
        Ok(Self {
            rows,
            linked,
            mark,
            marks_only,
            nearest,
            index,
            ordered,
            sieves,
            account,
            on_disk: None,
            _owners: owners,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn morsels(&self) -> usize {
        self.len().div_ceil(MORSEL_ROWS)
    }

    /// Reads the rows of a morsel that probes have marked, or the others.
    pub fn read_marked(&self, morsel: usize, marked: bool) -> Box<dyn RowReader + '_> {
        let mut all = match &self.on_disk {
            Some(on_disk) => on_disk.rows.read(morsel),
            None => read_range(morsel_range(morsel, self.rows.len()), |start, out| self.rows.fill(start, out)),
        };
        Box::new(move |caller: &mut Caller<'_>, out: &mut [Row]| {
            loop {
                let (count, mut kept) = (all.next(caller, out)?, 0);
                for index in 0..count {
                    out[kept] = out[index];
                    kept += usize::from(self.is_marked(out[index]) == marked);
                }
                if kept > 0 || count == 0 {
                    return Ok(kept);
                }
            }
        })
    }

    /// The least and the greatest value of a key.
    pub fn key_range(&self, execution: &Execution<'_>, key: usize) -> Result<(i64, i64)> {
        self.sieves[key].range.get_or_init(|| self.keys(key).range(execution)).clone()
    }

    /// The values of a key, unless finding them would cost more than it can save on `probing` rows.
    fn key_set(&self, execution: &Execution<'_>, key: usize, probing: Option<u64>) -> Result<Option<&KeySet>> {
        let sieve = &self.sieves[key];
        if let (0, Some(set), None) = (sieve.offset, self.index.key_set(), &self.on_disk) {
            return Ok(Some(set));
        }
        // Each row that passes on to a table on disk is written there, which costs more than any sieve.
        let is_worthwhile = match &self.on_disk {
            Some(on_disk) => on_disk.has_room_for_keys(&self.account),
            None => probing.is_none_or(|probing| probing >= 2 * self.rows.len() as u64),
        };
        if !is_worthwhile {
            return Ok(None);
        }
        let build = || match (&self.on_disk, self.key_range(execution, key)?) {
            (Some(on_disk), range) => on_disk.key_set(execution, &self.account, self.keys(key), range),
            (None, range) => KeySet::build(execution, &self.account, self.keys(key), range),
        };
        sieve.set.get_or_init(build).as_ref().map(Some).map_err(Error::clone)
    }

    fn len(&self) -> usize {
        self.on_disk.as_ref().map_or(self.rows.len(), |on_disk| on_disk.rows.len())
    }

    fn keys(&self, key: usize) -> Keys<'_> {
        Keys {
            rows: &self.rows,
            linked: self.linked,
            offset: self.sieves[key].offset,
            physical: self.sieves[key].physical,
        }
    }

    #[inline]
    fn is_marked(&self, row: Row) -> bool {
        self.mark_of(row).is_some_and(|mark| mark.load(Relaxed) != 0)
    }

    /// Whether no probe need try a row again.
    #[inline]
    fn is_spent(&self, row: Row) -> bool {
        self.marks_only && self.is_marked(row)
    }

    /// Notes that a row has a partner, if the join cares.
    #[inline]
    fn set_mark(&self, row: Row) {
        // Reading first keeps the cache line shared among cores.
        if let Some(mark) = self.mark_of(row).filter(|mark| mark.load(Relaxed) == 0) {
            mark.store(1, Relaxed);
        }
    }

    #[inline]
    fn mark_of(&self, row: Row) -> Option<&AtomicU8> {
        // SAFETY: callers pass rows of this table, which have a byte there that is only ever used as an atomic.
        self.mark.map(|offset| unsafe { AtomicU8::from_ptr(pointer(row.0 + offset)) })
    }
}

impl Collector for Building<'_> {
    type Local = Gathered;

    fn local(&self) -> Gathered {
        self.gathering.local()
    }

    fn take(&self, local: &mut Gathered, worker: &mut Worker<'_>) -> Result<()> {
        if let Some(slot) = self.spec.set_of {
            let rows = worker.batch.rows();
            let values = worker.batch.flat(slot)?;
            key_set::with_integers!(values, rows, |keys| worker.selection.select_changes(keys));
            worker.batch.narrow(&worker.selection, [slot]);
        }
        self.gathering.take(local, worker)
    }
}
