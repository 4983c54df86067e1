//! A join table on disk, partitioned by word.
//!
//! Neighbouring partitions make a load, which fits in memory. A partition that does not, as where one key has most of
//! the rows, is a load of its own that comes in several pieces.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use planrun_abi::{Physical, Result, State, TableSpec};

use super::JoinTable;
use super::deferred::Deferred;
use super::key_set::{KeySet, Keys, scramble};
use super::ordered::ORDER_BYTES;
use crate::execution::Execution;
use crate::list::Gathered;
use crate::lock;
use crate::memory::Account;
use crate::overflow::{SpilledList, Spiller};
use crate::rows::{Row, RowList, RowStore, Run};
use crate::spill::{Extent, SpillFile};

const PARTITIONS: usize = 256;
/// The bytes that an index takes for each row, about.
const INDEX_BYTES: usize = 16;
/// One piece of a table may take one part in this many of the run's memory.
const PIECE_SHARE: usize = 6;

/// Writes a table's rows by partition.
pub struct Partitioner<'a> {
    spec: &'a TableSpec,
    file: SpillFile,
    /// The least and the greatest value so far of each key that has a sieve.
    ranges: Mutex<Vec<(i64, i64)>>,
}

/// The rows of a table that does not fit.
pub struct Partitioned {
    pub rows: SpilledList,
    /// The extents that make each piece of each load.
    pub loads: Vec<Vec<Range<usize>>>,
    pub ranges: Vec<(i64, i64)>,
    /// The probing rows of the feed that is running.
    pub deferred: Mutex<Option<Arc<Deferred>>>,
    load_of: [u8; PARTITIONS],
}

impl<'a> Partitioner<'a> {
    pub fn new(execution: &Execution<'_>, state: &State, spec: &'a TableSpec) -> Self {
        let file = SpillFile::new(execution.settings.spill_folder.clone(), &state.layout);
        Self { spec, file, ranges: Mutex::new(vec![(i64::MAX, i64::MIN); spec.sieves.len()]) }
    }

    pub fn finish(self, execution: &Execution<'_>, account: Account, mut written: Vec<(u8, Extent)>) -> Partitioned {
        written.sort_by_key(|(partition, _)| *partition);
        let room = account.budget().limit() / PIECE_SHARE;
        let size = |(_, extent): &(u8, Extent)| extent.bytes + extent.rows * self.overhead();
        let (mut loads, mut load_of) = (Vec::<Vec<Range<usize>>>::new(), [0; PARTITIONS]);
        let (mut taken, mut next) = (0, 0);
        for extents in written.chunk_by(|a, b| a.0 == b.0) {
            let fits = taken + extents.iter().map(size).sum::<usize>() <= room;
            if !fits || loads.last().is_none_or(|pieces| pieces.len() > 1) {
                loads.push(Vec::new());
            }
            load_of[usize::from(extents[0].0)] = (loads.len() - 1) as u8;
            let pieces = loads.last_mut().expect("there is a load");
            for extent in extents {
                match pieces.last_mut() {
                    Some(piece) if taken + size(extent) <= room => piece.end += 1,
                    _ => {
                        pieces.push(next..next + 1);
                        taken = 0;
                    }
                }
                (taken, next) = (taken + size(extent), next + 1);
            }
        }
        let ranges =
            lock(&self.ranges).iter().map(|&(min, max)| if min <= max { (min, max) } else { (0, 0) }).collect();
        let extents = written.into_iter().map(|(_, extent)| extent).collect();
        let rows = SpilledList::new(execution, account, Arc::new(self.file), extents, 0..usize::MAX);
        Partitioned { rows, loads, ranges, deferred: Mutex::default(), load_of }
    }
}

impl Spiller for Partitioner<'_> {
    type Written = (u8, Extent);

    fn overhead(&self) -> usize {
        INDEX_BYTES + if self.spec.order.is_some() { ORDER_BYTES } else { 0 }
    }

    fn spill(&self, gathered: &Gathered) -> Result<Vec<(u8, Extent)>> {
        let rows = RowList::new(self.file.width(), gathered.runs.iter().map(|(_, run)| *run));
        for (key, &(offset, physical)) in self.spec.sieves.iter().enumerate() {
            let (mut min, mut max) = (i64::MAX, i64::MIN);
            let keys = Keys { rows: &rows, linked: self.spec.linked, offset, physical };
            (0..rows.morsels())
                .for_each(|morsel| keys.for_each_in(morsel, |_, key| (min, max) = (min.min(key), max.max(key))));
            let range = &mut lock(&self.ranges)[key];
            *range = (range.0.min(min), range.1.max(max));
        }
        // SAFETY: the rows are the table's, and the worker still owns them.
        unsafe { scatter(&self.file, &rows, partition) }
    }
}

impl Partitioned {
    /// The load that has all the rows with a word.
    #[inline]
    pub fn load_of(&self, word: i64) -> u8 {
        self.load_of[usize::from(partition(word))]
    }

    /// Makes a table in memory of one piece, and runs `probe` with it.
    pub fn with_piece(
        &self,
        execution: &Execution<'_>,
        (state, spec): (&State, &TableSpec),
        piece: Range<usize>,
        probe: impl FnOnce(Arc<JoinTable>) -> Result<()>,
    ) -> Result<()> {
        let (account, mut extents, file) =
            (execution.account(state), self.rows.extents[piece].to_vec(), &self.rows.file);
        extents.sort_unstable_by_key(|extent| extent.offset);
        let shares =
            execution.parallel(extents.chunks(extents.len().div_ceil(execution.settings.threads)), |share| {
                let mut store = RowStore::new(&account);
                Ok((file.read_all(share, &mut store)?, store))
            })?;
        let (runs, owners): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
        let runs = runs.concat();
        let rows = RowList::new(file.width(), runs.iter().copied());
        let table = Arc::new(JoinTable::index(execution, account, spec, rows, owners)?);
        probe(Arc::clone(&table))?;
        if spec.mark.is_some() {
            // SAFETY: the table owns the rows that were read from these extents, and its probes have ended.
            extents.iter().zip(runs).try_for_each(|(&extent, run)| unsafe { file.rewrite(extent, run) })?;
        }
        Ok(())
    }

    /// Whether there is room to make a set of one key.
    pub fn has_room_for_keys(&self, account: &Account) -> bool {
        self.rows.len() * size_of::<i64>() <= account.budget().limit() / PIECE_SHARE
    }

    /// The values of the key that `key` describes, whatever rows it names.
    pub fn key_set(
        &self,
        execution: &Execution<'_>,
        account: &Account,
        key: Keys<'_>,
        range: (i64, i64),
    ) -> Result<KeySet> {
        let (mut values, mut count) = (account.array::<i64>(self.rows.len())?, 0);
        let all = &mut *values;
        for &extent in &self.rows.extents {
            let mut store = RowStore::new(account);
            let rows = &RowList::new(self.rows.file.width(), [self.rows.file.read(extent, &mut store)?]);
            for morsel in 0..rows.morsels() {
                Keys { rows, ..key }.for_each_in(morsel, |_, value| {
                    all[count] = value;
                    count += 1;
                });
            }
        }
        let rows = &RowList::new(size_of::<i64>(), [Run { first: Row(values.as_ptr().expose_provenance()), count }]);
        KeySet::build(execution, account, Keys { rows, linked: false, offset: 0, physical: Physical::I64 }, range)
    }
}

/// Writes rows in groups, by a number that follows from their word.
///
/// # Safety
/// The rows are alive, start with a word, and have the file's layout.
pub unsafe fn scatter(file: &SpillFile, rows: &RowList, group: impl Fn(i64) -> u8) -> Result<Vec<(u8, Extent)>> {
    let mut written = Vec::new();
    // So many rows are still in the cache when they are copied.
    let share = ((2 << 20) / rows.width()).max(1);
    let mut groups = vec![Vec::new(); PARTITIONS];
    for start in (0..rows.len()).step_by(share) {
        groups.iter_mut().for_each(Vec::clear);
        for row in rows.runs(start..rows.len().min(start + share)).flat_map(|run| run.rows(rows.width())) {
            // SAFETY: the caller vouches for the word.
            groups[usize::from(group(unsafe { row.read(0) }))].push(row);
        }
        // SAFETY: the caller vouches for the rows.
        written
            .extend(unsafe { file.write_groups((0..=u8::MAX).zip(groups.iter().map(|rows| rows.iter().copied())))? });
    }
    Ok(written)
}

/// The bits of the hash that it takes are used by no index.
#[inline]
fn partition(word: i64) -> u8 {
    (scramble(word) >> 32) as u8
}
