//! Finds the first row with a word. Further rows with the same word follow its link.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use planrun_abi::{Result, TableSpec};
use planrun_batch::vectorised;

use super::key_set::{Bitmap, KeySet, Keys, scramble};
use crate::execution::Execution;
use crate::memory::{Account, Array, prefetch};
use crate::rows::Row;

/// The bits of a directory entry that come from the hash. The others are a row's address.
const TAG: u64 = 0xffff << 48;
/// A directory with more entries than this outgrows the cache.
const CACHED_ENTRIES: usize = 1 << 15;
/// What an index that keeps no rows gives for a word that it holds.
const PRESENT: Row = Row(8);

pub struct Index {
    kind: Kind,
    /// Whether no row has another linked to it.
    pub unique: bool,
}

enum Kind {
    /// Dense words are numbered by their rank in a bitmap. There are no ranks or heads if only presence matters.
    Dense {
        set: KeySet,
        /// The bits set before each word of the bitmap.
        ranks: Array<u32>,
        /// No row, and then the first row for each rank.
        heads: Array<u64>,
    },
    /// An open-addressed table with one entry for each distinct word.
    Hashed(Array<u64>),
}

impl Index {
    pub fn build(execution: &Execution<'_>, account: &Account, words: Keys<'_>, range: (i64, i64)) -> Result<Self> {
        match Bitmap::build(execution, account, words, range)? {
            Some(bitmap) => Self::dense(execution, account, words, bitmap),
            None => Self::hashed(execution, account, words),
        }
    }

    /// The set of the words, if the index has one anyway.
    pub fn key_set(&self) -> Option<&KeySet> {
        if let Kind::Dense { set, .. } = &self.kind { Some(set) } else { None }
    }

    /// Writes the first row with each word, or none. In an unlinked table, it only tells the two apart.
    #[inline(always)]
    pub fn find<T: Copy + Into<i64>>(&self, words: &[T], found: &mut [Row]) {
        vectorised(
            #[inline(always)]
            || match &self.kind {
                Kind::Dense { set: KeySet::Bitmap(bitmap), ranks, heads } => {
                    find_dense(bitmap, ranks, heads, words, found)
                }
                Kind::Dense { .. } => unreachable!("a dense index has a bitmap"),
                Kind::Hashed(directory) => find_hashed(directory, words, found),
            },
        );
    }

    fn dense(execution: &Execution<'_>, account: &Account, words: Keys<'_>, bitmap: Bitmap) -> Result<Self> {
        let mut ranks = account.array::<u32>(if words.linked { bitmap.bits.len() } else { 0 })?;
        let mut distinct = 0;
        vectorised(
            #[inline(always)]
            || {
                for (rank, word) in ranks.iter_mut().zip(bitmap.bits.iter()) {
                    *rank = distinct;
                    distinct += word.count_ones();
                }
            },
        );
        let mut heads = account.array(distinct as usize + 1)?;
        let mut unique = true;
        if words.linked {
            let may_repeat = (distinct as usize) < words.rows.len();
            let (shared, ranks, locate) = (heads.shared(), &*ranks, bitmap.locator());
            let repeats = execution.parallel(0..words.rows.morsels(), |morsel| {
                let mut repeats = false;
                let mut insert = |row: Row, word| {
                    let head = &shared[rank(ranks, locate(word))];
                    if may_repeat {
                        let next = head.swap(row.0 as u64, Relaxed);
                        repeats |= next != 0;
                        // SAFETY: the table is linked, and only this thread writes this row.
                        unsafe { row.write(TableSpec::LINK, next) };
                    } else {
                        head.store(row.0 as u64, Relaxed);
                    }
                };
                vectorised(
                    #[inline(always)]
                    || words.for_each_in(morsel, &mut insert),
                );
                Ok(repeats)
            })?;
            unique = !repeats.contains(&true);
        }
        Ok(Self { kind: Kind::Dense { set: KeySet::Bitmap(bitmap), ranks, heads }, unique })
    }

    fn hashed(execution: &Execution<'_>, account: &Account, words: Keys<'_>) -> Result<Self> {
        // A small directory is kept sparse, which spares mispredicted branches.
        let rows = words.rows.len();
        let mut directory =
            account.array((rows * 3 / 2 + 1).max((8 * rows).min(CACHED_ENTRIES)).next_power_of_two())?;
        let shared = directory.shared();
        let repeats = execution.parallel(0..words.rows.morsels(), |morsel| {
            // Each row waits in a ring while its entry is fetched.
            let (mut waiting, mut count, mut repeats) = ([(Row::NONE, 0); 16], 0, false);
            let mut insert =
                |(row, word)| repeats |= row != Row::NONE && insert_hashed(shared, row, word, words.linked);
            words.for_each_in(morsel, |row, word| {
                prefetch(shared.as_ptr().addr() + 8 * (scramble(word) as usize & (shared.len() - 1)));
                insert(std::mem::replace(&mut waiting[count % 16], (row, word)));
                count += 1;
            });
            waiting.into_iter().for_each(insert);
            Ok(repeats)
        })?;
        Ok(Self { kind: Kind::Hashed(directory), unique: !words.linked || !repeats.contains(&true) })
    }
}

/// The position in `heads` of a word that the bitmap holds.
#[inline(always)]
fn rank(ranks: &[u32], (index, word, bit): (usize, u64, u32)) -> usize {
    (ranks[index] + (word << (63 - bit)).count_ones()) as usize
}

#[inline(always)]
fn find_dense<T: Copy + Into<i64>>(bitmap: &Bitmap, ranks: &[u32], heads: &[u64], words: &[T], found: &mut [Row]) {
    let locate = bitmap.locator();
    let found = &mut found[..words.len()];
    let places = found.iter_mut().zip(words).map(|(found, &word)| (found, locate(word.into())));
    if ranks.is_empty() {
        places.for_each(|(found, (_, word, bit))| *found = Row(PRESENT.0 * (word >> bit & 1) as usize));
    } else {
        // Each step has a pass of its own, so that its cache misses overlap.
        let is_large = heads.len() > CACHED_ENTRIES;
        for (found, place @ (_, word, bit)) in places {
            found.0 = rank(ranks, place) * (word >> bit & 1) as usize;
            if is_large {
                prefetch(heads.as_ptr().addr() + 8 * found.0);
            }
        }
        for found in found {
            *found = Row(heads[found.0] as usize);
            if is_large {
                prefetch(found.0);
            }
        }
    }
}

/// Adds a row, and returns whether its word was there already.
#[inline]
fn insert_hashed(directory: &[AtomicU64], row: Row, word: i64, linked: bool) -> bool {
    let (hash, mask) = (scramble(word), directory.len() - 1);
    let mut position = hash as usize & mask;
    loop {
        let entry = directory[position].load(Relaxed);
        if entry != 0 && !holds(entry, hash, word) {
            position = (position + 1) & mask;
            continue;
        }
        if linked {
            // SAFETY: the table is linked, and only this thread writes this row.
            unsafe { row.write(TableSpec::LINK, entry & !TAG) };
        } else if entry != 0 {
            return true;
        }
        if directory[position].compare_exchange(entry, hash & TAG | row.0 as u64, Relaxed, Relaxed).is_ok() {
            return entry != 0;
        }
    }
}

/// Whether an entry that is not empty is for `word`.
#[inline(always)]
fn holds(entry: u64, hash: u64, word: i64) -> bool {
    // SAFETY: an entry holds the address of a live row, which starts with its word.
    (entry ^ hash) & TAG == 0 && unsafe { Row((entry & !TAG) as usize).read::<i64>(0) } == word
}

#[inline(always)]
fn find_hashed<T: Copy + Into<i64>>(directory: &[u64], words: &[T], found: &mut [Row]) {
    const AHEAD: usize = 16;
    let mask = directory.len() - 1;
    let home = |index: usize| scramble(words[index.min(words.len() - 1)].into()) as usize & mask;
    for (index, (found, &word)) in found.iter_mut().zip(words).enumerate() {
        if directory.len() > CACHED_ENTRIES {
            prefetch(directory.as_ptr().addr() + 8 * home(index + 2 * AHEAD));
            prefetch((directory[home(index + AHEAD)] & !TAG) as usize);
        }
        let hash = scramble(word.into());
        let mut position = hash as usize & mask;
        while directory[position] != 0 && !holds(directory[position], hash, word.into()) {
            position = (position + 1) & mask;
        }
        *found = Row((directory[position] & !TAG) as usize);
    }
}
