//! Sorts rows on one thread: by their first words, then those that tie by their next, and so on.

use std::cmp::Ordering;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use planrun_abi::{BATCH_ROWS, Compare, Result, SortSpec};

use crate::caller::Caller;
use crate::execution::Execution;
use crate::memory::pointer;
use crate::rows::Row;

/// Strings that agree this far are compared whole.
const LONGEST_PREFIX: u64 = 280;
/// So few rows are quicker to compare than to fetch words for.
const FEW: usize = 8;

/// A row, with the word that it is being sorted by.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub word: u64,
    pub row: Row,
}

/// How far rows are known to tie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Depth {
    level: usize,
    /// Bytes into the level's string.
    offset: u64,
}

/// The order of a state's rows.
pub struct Order<'a> {
    pub execution: &'a Execution<'a>,
    spec: &'a SortSpec,
    compare: Compare,
}

impl<'a> Order<'a> {
    pub fn new(execution: &'a Execution<'a>, spec: &'a SortSpec) -> Self {
        // SAFETY: the graph says that this kernel is a comparison.
        Self { execution, spec, compare: unsafe { execution.program.kernel(spec.compare) } }
    }

    #[inline]
    pub fn compare(&self, a: Row, b: Row) -> Ordering {
        // SAFETY: callers pass live rows of this state.
        unsafe { (self.compare)(pointer(a.0), pointer(b.0)) }.cmp(&0)
    }

    /// Whether rows that tie this far have words left.
    pub fn has_words(&self, depth: Depth) -> bool {
        depth.level < self.spec.levels.len() && depth.offset < LONGEST_PREFIX
    }

    /// How far rows tie, if they also share `word`.
    pub fn after(&self, depth: Depth, word: u64) -> Depth {
        if self.spec.levels[depth.level].continued == Some(word as u8) {
            Depth { offset: depth.offset + 7, ..depth }
        } else {
            Depth { level: depth.level + 1, offset: 0 }
        }
    }

    /// Gives the entries in some ranges their words at a depth.
    pub fn fetch_words(
        &self,
        caller: &mut Caller<'_>,
        entries: &mut [Entry],
        ranges: &[Range<usize>],
        depth: Depth,
    ) -> Result<()> {
        let mut positions = ranges.iter().cloned().flatten();
        let (mut rows, mut words) = (Vec::new(), Vec::new());
        caller.argument = depth.offset;
        loop {
            rows.clear();
            rows.extend(positions.clone().take(BATCH_ROWS).map(|position| entries[position].row));
            if rows.is_empty() {
                return Ok(());
            }
            words.resize(rows.len(), 0u64);
            let arrays = [rows.as_mut_ptr().cast(), words.as_mut_ptr().cast()];
            // SAFETY: the rows are this state's, and there is a word for each.
            unsafe { caller.call_on(self.spec.levels[depth.level].kernel, arrays, rows.len())? };
            words.iter().zip(&mut positions).for_each(|(&word, position)| entries[position].word = word);
        }
    }

    /// Sorts entries that tie up to `depth`.
    pub fn sort(&self, caller: &mut Caller<'_>, entries: &mut [Entry], depth: Depth) -> Result<()> {
        self.refine(caller, entries, vec![(depth, vec![0..entries.len(); 1])])
    }

    /// Finishes the sort of entries that are in order by their words at `depth`.
    pub fn break_ties(&self, caller: &mut Caller<'_>, entries: &mut [Entry], depth: Depth) -> Result<()> {
        let mut work = Vec::new();
        self.find_ties(entries, 0..entries.len(), depth, &mut work);
        self.refine(caller, entries, work)
    }

    /// Sorts ranges of tied rows. Those of one depth get their words together, so that the cache misses overlap.
    fn refine(
        &self,
        caller: &mut Caller<'_>,
        entries: &mut [Entry],
        mut work: Vec<(Depth, Vec<Range<usize>>)>,
    ) -> Result<()> {
        while let Some((depth, ranges)) = work.pop() {
            self.execution.check_cancelled()?;
            if self.is_settled(depth) {
                continue;
            }
            if !self.has_words(depth) || ranges.iter().map(Range::len).sum::<usize>() <= FEW {
                ranges.into_iter().for_each(|range| entries[range].sort_unstable_by(|a, b| self.compare(a.row, b.row)));
                continue;
            }
            self.fetch_words(caller, entries, &ranges, depth)?;
            for range in ranges {
                entries[range.clone()].sort_unstable_by_key(|entry| entry.word);
                self.find_ties(entries, range, depth, &mut work);
            }
        }
        Ok(())
    }

    fn is_settled(&self, depth: Depth) -> bool {
        self.spec.complete && depth.level == self.spec.levels.len()
    }

    fn find_ties(
        &self,
        entries: &[Entry],
        range: Range<usize>,
        depth: Depth,
        work: &mut Vec<(Depth, Vec<Range<usize>>)>,
    ) {
        let mut start = range.start;
        for tied in entries[range].chunk_by(|a, b| a.word == b.word) {
            if tied.len() > 1 {
                let (next, range) = (self.after(depth, tied[0].word), start..start + tied.len());
                match work.iter_mut().rev().find(|(depth, _)| *depth == next) {
                    Some((_, ranges)) => ranges.push(range),
                    None => work.push((next, vec![range; 1])),
                }
            }
            start += tied.len();
        }
    }
}
