//! The rows of a join table that may be partners of a batch's rows, in batches of bounded size.

use planrun_abi::{Call, Probe, Result, Search, TableSpec};

use super::JoinTable;
use super::ordered::{Ordered, block_len};
use crate::batch::Held;
use crate::memory::prefetch;
use crate::rows::Row;
use crate::worker::Worker;

/// Where probes only mark, so few rows walk at once, since each would try what the others are about to mark.
const MARKING_WALKS: usize = 32;

/// Rows of a held batch, each beside a row of the table.
#[derive(Default)]
pub struct Pairs {
    pub rows: Vec<u32>,
    pub partners: Vec<Row>,
}

/// The candidates that have yet to be tried.
pub enum Candidates<'t> {
    /// For each row that has any, the next one in its chain.
    Chains {
        open: Pairs,
        /// Whether any row of the table is linked to another.
        linked: bool,
    },
    Walks(Walks<'t>),
}

/// For each row that has any candidates, their places in an ordered table.
pub struct Walks<'t> {
    table: &'t JoinTable,
    ordered: &'t Ordered,
    search: &'t Search,
    open: Vec<Walk>,
    /// The rows and candidates that are being tested.
    tested: Pairs,
}

/// One row's candidates, which are taken from the last to the first.
#[derive(Clone, Copy)]
struct Walk {
    row: u32,
    /// The place of the first row with the word.
    word_start: u32,
    start: u32,
    end: u32,
}

impl Pairs {
    pub fn truncate(&mut self, len: usize) {
        self.rows.truncate(len);
        self.partners.truncate(len);
    }

    #[inline]
    fn push(&mut self, row: u32, partner: Row) {
        self.rows.push(row);
        self.partners.push(partner);
    }

    /// Keeps the pairs that pass a test, which may change the partner.
    #[inline]
    fn retain(&mut self, mut keep: impl FnMut(u32, &mut Row) -> bool) {
        let mut len = 0;
        for index in 0..self.rows.len() {
            let (row, mut partner) = (self.rows[index], self.partners[index]);
            let kept = keep(row, &mut partner);
            (self.rows[len], self.partners[len]) = (row, partner);
            len += usize::from(kept);
        }
        self.truncate(len);
    }

    /// Whether another round, of one candidate for each of `open` rows, is to be taken.
    fn has_room(&self, open: usize, wanted: usize) -> bool {
        open > 0 && (self.rows.is_empty() || self.rows.len() + open <= wanted)
    }
}

impl<'t> Candidates<'t> {
    /// The candidates of the held rows, each of which has a first row with its word in `heads`, or none.
    pub fn new(
        worker: &mut Worker<'_>,
        probe: &'t Probe,
        table: &'t JoinTable,
        held: &Held,
        heads: Vec<Row>,
    ) -> Result<Self> {
        let mut open = Pairs { rows: (0..heads.len() as u32).collect(), partners: heads };
        open.retain(|_, head| *head != Row::NONE);
        match table.ordered.as_ref().zip(probe.search.as_ref()) {
            Some((ordered, search)) if !open.rows.is_empty() => {
                let walk = |(&row, &head)| {
                    let places = ordered.places(head);
                    Walk { row, word_start: places.start, start: places.start, end: places.end }
                };
                let walks = open.rows.iter().zip(&open.partners).map(walk).collect();
                let mut walks = Walks { table, ordered, search, open: walks, tested: open };
                walks.narrow(worker, probe, held)?;
                Ok(Self::Walks(walks))
            }
            _ => Ok(Self::Chains { open, linked: !table.index.unique }),
        }
    }

    /// Takes the next candidate of every row, round after round up to about `wanted`, unless none is left.
    ///
    /// Going on with all the rows side by side lets their cache misses overlap.
    pub fn next(
        &mut self,
        worker: &mut Worker<'_>,
        probe: &Probe,
        held: &Held,
        pairs: &mut Pairs,
        wanted: usize,
    ) -> Result<bool> {
        pairs.truncate(0);
        match self {
            Self::Chains { open, linked } => follow(open, *linked, pairs, wanted),
            Self::Walks(walks) if walks.table.marks_only => {
                while pairs.has_room(walks.open.len(), 0) {
                    walks.prune(worker, probe, held, pairs, MARKING_WALKS)?;
                }
            }
            Self::Walks(walks) if walks.ordered.has_champions() => {
                while pairs.has_room(walks.open.len(), wanted) {
                    walks.prune(worker, probe, held, pairs, usize::MAX)?;
                }
            }
            Self::Walks(walks) => walks.take(pairs, wanted),
        }
        Ok(!pairs.rows.is_empty())
    }

    /// Gives up the candidates of all rows but those that pass a test.
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        match self {
            Self::Chains { open, .. } => open.retain(|row, _| keep(row)),
            Self::Walks(walks) => walks.open.retain(|walk| keep(walk.row)),
        }
    }
}

fn follow(open: &mut Pairs, linked: bool, pairs: &mut Pairs, wanted: usize) {
    while pairs.has_room(open.rows.len(), wanted) {
        pairs.rows.extend_from_slice(&open.rows);
        pairs.partners.extend_from_slice(&open.partners);
        if !linked {
            open.truncate(0);
        }
        open.retain(|_, partner| {
            *partner = link(*partner);
            prefetch(partner.0);
            *partner != Row::NONE
        });
    }
}

#[inline]
pub fn link(row: Row) -> Row {
    // SAFETY: chains are followed only in linked tables, whose links no longer change.
    unsafe { row.read(TableSpec::LINK) }
}

impl Walks<'_> {
    /// Narrows each walk from all the rows with its word to those within the search's bounds.
    fn narrow(&mut self, worker: &mut Worker<'_>, probe: &Probe, held: &Held) -> Result<()> {
        let search = self.search;
        let ends = self.bisect(worker, probe, held, &search.upper, 1)?;
        self.open.iter_mut().zip(ends).for_each(|(walk, end)| walk.end = end);
        self.open.retain(|walk| walk.start < walk.end);
        if let Some(lower) = search.lower.as_ref().filter(|_| !self.open.is_empty()) {
            let starts = self.bisect(worker, probe, held, lower, 0)?;
            self.open.iter_mut().zip(starts).for_each(|(walk, start)| walk.start = start);
            self.open.retain(|walk| walk.start < walk.end);
        }
        Ok(())
    }

    /// For each walk, the place of the first row for which a test does not give `leading`. One call of the test halves
    /// the range of every walk.
    fn bisect(
        &mut self,
        worker: &mut Worker<'_>,
        probe: &Probe,
        held: &Held,
        test: &Call,
        leading: u8,
    ) -> Result<Vec<u32>> {
        let (rows, tested) = (&*self.ordered.rows, &mut self.tested);
        tested.truncate(0);
        self.open.iter().for_each(|walk| tested.push(walk.row, Row::NONE));
        worker.batch.expand(held, &tested.rows, |slot| test.inputs.contains(&slot));
        let (mut starts, mut lens): (Vec<u32>, Vec<u32>) =
            self.open.iter().map(|walk| (walk.start, walk.end - walk.start)).unzip();
        loop {
            for ((middle, start), len) in tested.partners.iter_mut().zip(&starts).zip(&lens) {
                *middle = rows[(start + len / 2) as usize];
                prefetch(middle.0 + TableSpec::LINK + 8);
            }
            let is_last = lens.iter().fold(0, |all, len| all | len) == 1;
            let flags = worker.test(probe, test, &tested.partners)?;
            for ((start, len), &flag) in starts.iter_mut().zip(&mut lens).zip(flags) {
                let step = if is_last { 1 } else { *len / 2 };
                *start += step * u32::from(flag == leading);
                *len -= *len / 2;
            }
            if is_last {
                return Ok(starts);
            }
        }
    }

    /// Takes an equal share of every walk's candidates.
    fn take(&mut self, pairs: &mut Pairs, wanted: usize) {
        let share = (wanted / self.open.len().max(1)).max(1) as u32;
        self.open.retain_mut(|walk| {
            let from = walk.start.max(walk.end.saturating_sub(share));
            self.ordered.rows[from as usize..walk.end as usize].iter().rev().for_each(|&row| pairs.push(walk.row, row));
            walk.end = from;
            walk.start < walk.end
        });
    }

    /// Takes a step of up to `most` walks: each skips the block it is at, or else takes that block's last row.
    fn prune(
        &mut self,
        worker: &mut Worker<'_>,
        probe: &Probe,
        held: &Held,
        pairs: &mut Pairs,
        most: usize,
    ) -> Result<()> {
        let (table, ordered, tested) = (self.table, self.ordered, &mut self.tested);
        let mut walks = self.open.split_off(self.open.len().saturating_sub(most));
        tested.truncate(0);
        walks.retain_mut(|walk| {
            while walk.start < walk.end {
                match ordered.champion(table, walk.word_start, walk.end) {
                    Row::NONE => walk.end -= block_len(walk.word_start, walk.end),
                    champion => {
                        tested.push(walk.row, champion);
                        return true;
                    }
                }
            }
            false
        });
        let mut flags = None;
        if let Some(second) = self.search.second.as_ref().filter(|_| !walks.is_empty()) {
            worker.batch.expand(held, &tested.rows, |slot| second.inputs.contains(&slot));
            flags = Some(worker.test(probe, second, &tested.partners)?);
        }
        for (index, mut walk) in walks.into_iter().enumerate() {
            if flags.is_some_and(|flags| flags[index] == 0) {
                walk.end -= block_len(walk.word_start, walk.end);
            } else {
                walk.end -= 1;
                let last = ordered.rows[walk.end as usize];
                if !table.is_spent(last) {
                    pairs.push(walk.row, last);
                }
            }
            if walk.start < walk.end {
                self.open.push(walk);
            }
        }
        Ok(())
    }
}

impl Worker<'_> {
    /// The byte that a test gives for each row of the batch beside a row of the table.
    fn test(&mut self, probe: &Probe, test: &Call, partners: &[Row]) -> Result<&[u8]> {
        self.set_partners(probe, partners);
        self.with_own_strings(|worker| worker.call(test))?;
        Ok(self.batch.get(test.output()).flat().data())
    }
}
