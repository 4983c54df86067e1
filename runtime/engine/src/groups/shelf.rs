//! The words of a [`Collection`] that are on disk, so that a quantile can be of more values than memory holds.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use planrun_abi::{Collection, Result, RowLayout, Str};

use crate::execution::Execution;
use crate::lock;
use crate::memory::{Account, pointer};
use crate::rows::{Row, RowStore};
use crate::spill::{Extent, SpillFile};

/// Fewer bytes than this stay with their row.
const LEAST_SHELVED: usize = 4 << 10;
/// One pass over the words narrows the range of a wanted one by this many bits.
const DIGIT_BITS: u32 = 16;
/// So few words are loaded, to be selected from in memory.
const LOADED_WORDS: u64 = 1 << 16;

/// Keeps shelved words until the run ends, since copies of their rows may outlive any state.
#[derive(Default)]
pub struct Shelves(Mutex<Vec<Arc<Shelf>>>);

/// Moves one state's words to disk.
pub struct Shelver<'a> {
    shelves: &'a Shelves,
    /// The offset of each collection of words in a row.
    offsets: &'a [usize],
    threads: usize,
    account: Account,
    file: Arc<SpillFile>,
}

/// Some words of one collection. [`Collection::shelved`] is the address of the first in a list of these.
struct Shelf {
    file: Arc<SpillFile>,
    account: Account,
    extents: Vec<Extent>,
    range: (i64, i64),
    next: AtomicU64,
}

impl<'a> Shelver<'a> {
    pub fn new(execution: &'a Execution<'_>, account: Account, offsets: &'a [usize]) -> Self {
        let layout = RowLayout { width: size_of::<i64>(), strings: Vec::new() };
        let file = Arc::new(SpillFile::new(execution.settings.spill_folder.clone(), &layout));
        Self { shelves: &execution.shelves, offsets, threads: execution.settings.threads, account, file }
    }

    /// The memory to keep free for collections to grow and merge in, where one worker's groups take `size` bytes.
    pub fn headroom(&self, size: usize) -> usize {
        if self.offsets.is_empty() { 0 } else { size * self.threads }
    }

    /// Moves the words of a row's large collections to disk, and leaves those without room.
    ///
    /// # Safety
    /// The row is a live one of the state, which no other thread is using.
    pub unsafe fn shelve(&self, row: Row) -> Result<()> {
        for &offset in self.offsets {
            // SAFETY: the caller vouches for the row, which has a collection there.
            let collection = unsafe { &mut *pointer::<Collection>(row.0 + offset) };
            if collection.used as usize >= LEAST_SHELVED {
                // SAFETY: the row's strings are alive.
                let bytes = unsafe { &collection.room.bytes()[..collection.used as usize] };
                let shelf = Arc::new(Shelf {
                    file: Arc::clone(&self.file),
                    account: self.account.clone(),
                    extents: self.file.write_plain(bytes)?,
                    range: words(bytes).fold((i64::MAX, i64::MIN), |range, word| hull(range, (word, word))),
                    next: AtomicU64::new(collection.shelved),
                });
                let shelved = Arc::as_ptr(&shelf).expose_provenance() as u64;
                *collection = Collection { room: Str::default(), used: 0, count: collection.count, shelved };
                lock(&self.shelves.0).push(shelf);
            }
        }
        Ok(())
    }
}

/// Adds the shelved words of a collection, which is not used again, to those of another.
pub fn merge(into: &mut Collection, from: &Collection) {
    if let Some(last) = shelves(from).last() {
        last.next.store(into.shelved, Relaxed);
        into.shelved = from.shelved;
    }
}

/// The word at a rank from 0, and the next or else the same, of a collection that has shelved some. The others are
/// the bytes `in_memory`.
pub fn select(collection: &Collection, in_memory: &[u8], mut rank: u64) -> Result<[i64; 2]> {
    let for_each_piece = |visit: &mut dyn FnMut(&[u8])| -> Result<()> {
        visit(in_memory);
        for (shelf, &extent) in shelves(collection).flat_map(|shelf| shelf.extents.iter().map(move |at| (shelf, at))) {
            let mut store = RowStore::new(&shelf.account);
            let run = shelf.file.read(extent, &mut store)?;
            // SAFETY: the store owns what was just read.
            visit(unsafe { std::slice::from_raw_parts(pointer(run.first.0), extent.bytes) });
        }
        Ok(())
    };
    let ranges = shelves(collection).map(|shelf| shelf.range).chain(words(in_memory).map(|word| (word, word)));
    let ((mut low, mut high), mut within) = (ranges.fold((i64::MAX, i64::MIN), hull), collection.count);
    while within > LOADED_WORDS && low < high {
        let span = high.abs_diff(low);
        let shift = (span.ilog2() + 1).saturating_sub(DIGIT_BITS);
        let mut counts = vec![0u64; (span >> shift) as usize + 1];
        for_each_piece(&mut |bytes| {
            let distances = words(bytes).map(|word| word.wrapping_sub(low) as u64);
            distances
                .filter(|&distance| distance <= span)
                .for_each(|distance| counts[(distance >> shift) as usize] += 1);
        })?;
        let mut digit = 0;
        while rank >= counts[digit] {
            rank -= counts[digit];
            digit += 1;
        }
        low = low.wrapping_add_unsigned((digit as u64) << shift);
        (high, within) = (high.min(low.saturating_add((1 << shift) - 1)), counts[digit]);
    }
    if low == high && rank + 1 < within {
        return Ok([low; 2]);
    }

    // The words within the range, of which one is enough if they are alike, and the least above it.
    let (mut near, mut above) = (Vec::from_iter((low == high).then_some(low)), None::<i64>);
    for_each_piece(&mut |bytes| {
        near.extend(words(bytes).filter(|word| low < high && (low..=high).contains(word)));
        above = words(bytes).filter(|&word| word > high).chain(above).min();
    })?;
    let (_, &mut word, later) = near.select_nth_unstable(if low == high { 0 } else { rank as usize });
    Ok([word, later.iter().copied().min().or(above).unwrap_or(word)])
}

fn shelves(collection: &Collection) -> impl Iterator<Item = &Shelf> {
    // SAFETY: these addresses are 0 or of shelves, which live until the run ends.
    let at = |address: u64| unsafe { pointer::<Shelf>(address as usize).as_ref() };
    std::iter::successors(at(collection.shelved), move |shelf| at(shelf.next.load(Relaxed)))
}

fn words(bytes: &[u8]) -> impl Iterator<Item = i64> {
    bytes.as_chunks().0.iter().map(|&word| i64::from_ne_bytes(word))
}

fn hull(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    (a.0.min(b.0), a.1.max(b.1))
}
