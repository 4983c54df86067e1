//! Joins.
//!
//! Generated code reduces a key to a 64-bit word, and tests the candidates. What lies between depends on the data and
//! not on the query, so it is here: once the build side is known, its words get whichever index suits them.

mod index;
mod key_set;
mod probe;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use planrun_abi::{Error, Physical, Result, State, TableSpec};

use self::index::Index;
use self::key_set::{KeySet, Keys};
use crate::caller::Caller;
use crate::execution::Execution;
use crate::list::{Gathered, Gathering, in_order};
use crate::memory::{Account, pointer};
use crate::origin::RowReader;
use crate::rows::{Row, RowList, morsel_range};
use crate::schedule::Collector;
use crate::worker::Worker;

/// The built side of a join.
pub struct JoinTable {
    rows: RowList,
    linked: bool,
    mark: Option<usize>,
    index: Index,
    sieves: Vec<Sieve>,
    account: Account,
    _owners: Vec<Gathered>,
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
        let mut owners = execution.collect(&state.feeds, &building)?;
        let rows = in_order(&mut owners, state.layout.width);
        let account = execution.account(state);
        let words = Keys { rows: &rows, linked: spec.linked, offset: 0, physical: Physical::I64 };
        let range = words.range(execution)?;
        let index = Index::build(execution, &account, words, range)?;
        let sieve = |&(offset, physical): &(usize, Physical)| {
            let range = if offset == 0 { OnceLock::from(Ok(range)) } else { OnceLock::new() };
            Sieve { offset, physical, range, set: OnceLock::new() }
        };
        let sieves = spec.sieves.iter().map(sieve).collect();
        Ok(Self { rows, linked: spec.linked, mark: spec.mark, index, sieves, account, _owners: owners })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 0
    }

    pub fn morsels(&self) -> usize {
        self.rows.morsels()
    }

    /// Reads the rows of a morsel that probes have marked, or the others.
    pub fn read_marked(&self, morsel: usize, marked: bool) -> Box<dyn RowReader + '_> {
        let mut rows =
            self.rows.runs(morsel_range(morsel, self.rows.len())).flat_map(|run| run.rows(self.rows.width()));
        Box::new(move |_: &mut Caller<'_>, out: &mut [Row]| {
            let wanted = rows.by_ref().filter(|&row| self.is_marked(row) == marked);
            Ok(out.iter_mut().zip(wanted).map(|(out, row)| *out = row).count())
        })
    }

    /// The least and the greatest value of a key.
    pub fn key_range(&self, execution: &Execution<'_>, key: usize) -> Result<(i64, i64)> {
        self.sieves[key].range.get_or_init(|| self.keys(key).range(execution)).clone()
    }

    /// The values of a key, unless finding them would cost more than it can save on `probing` rows.
    fn key_set(&self, execution: &Execution<'_>, key: usize, probing: Option<u64>) -> Result<Option<&KeySet>> {
        let sieve = &self.sieves[key];
        if let (0, Some(set)) = (sieve.offset, self.index.key_set()) {
            return Ok(Some(set));
        }
        if probing.is_some_and(|probing| probing < 2 * self.rows.len() as u64) {
            return Ok(None);
        }
        let build = || KeySet::build(execution, &self.account, self.keys(key), self.key_range(execution, key)?);
        sieve.set.get_or_init(build).as_ref().map(Some).map_err(Error::clone)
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
