//! Decoding the wanted rows of one column, a batch at a time.

use std::ops::Range;

use planrun_abi::{BATCH_ROWS, Result};
use planrun_batch::{Buffer, Column, Outcome, Values};

use crate::chunk::{Chunk, PageCursor};
use crate::decode::{Picks, SLACK, spread, spread_values};
use crate::page::{Body, DataPage, OpenPage};

/// One part's state for one column. It costs nothing until the column is read.
#[derive(Default)]
pub struct ColumnReader {
    cursor: Option<PageCursor>,
    /// The pages that hold the rows last wanted, and so their strings.
    pages: Vec<OpenPage>,
    stored: Option<Values>,
    /// Once set it stays so, and the part keeps to one dictionary.
    met_null: bool,
}

/// The rows of a batch to decode.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    batch_start: u64,
    rows: Option<&'a [u32]>,
    len: usize,
}

/// Working memory that a part's columns take turns at.
pub struct Scratch(Buffer);

const ROOM: usize = BATCH_ROWS + SLACK;

struct Work<'a> {
    positions: &'a mut [u32],
    codes: &'a mut [u32],
    unpacked: &'a mut [u32],
    valid: &'a mut [u8],
}

impl ColumnReader {
    pub fn read(&mut self, chunk: Chunk, wanted: Wanted, scratch: &mut Scratch, out: &mut Column) -> Result<()> {
        self.decode(chunk, wanted, scratch.work(), out).map_err(|trouble| {
            // Codes may be half written.
            out.write_flat();
            trouble.error(chunk.column.fit.declared(), |index| chunk.group.locate(wanted.row(index)))
        })
    }

    fn decode(&mut self, chunk: Chunk, wanted: Wanted, work: Work, out: &mut Column) -> Outcome<()> {
        self.open_pages(chunk, wanted)?;
        let fit = &chunk.column.fit;
        let Work { positions, codes, unpacked, valid } = work;
        let has_levels = self.pages.iter().any(|open| open.page.validity.is_some());
        self.met_null |= has_levels && fit.declared().nullable;
        let mut segments = Segments { wanted, done: 0, values: 0, positions, valid, has_levels };

        if self.pages.iter().all(|open| matches!(open.page.body, Body::Codes(_))) {
            let dictionary = chunk.dictionary()?;
            if let Some(entries) = dictionary.coded(fit, self.met_null) {
                // SAFETY: `decode` checks each code, a NULL gets the entry for it, and `read` undoes this on failure.
                let codes = unsafe { out.write_codes(entries) };
                for OpenPage { page, cursor } in &mut self.pages {
                    let (at, picks) = segments.next(page);
                    let Body::Codes(hybrid) = &page.body else { unreachable!("every page has codes") };
                    hybrid.decode(cursor, picks, dictionary.entries(), unpacked, &mut codes[at..])?;
                }
                if let Some(valid) = segments.nulls() {
                    fit.check_nulls(Some(valid))?;
                    spread(codes, segments.values, valid, dictionary.entries() as u32);
                }
                return Ok(());
            }
        }

        let out = out.write_flat();
        let target = fit.target(&mut self.stored, out);
        let mut known_text = true;
        for OpenPage { page, cursor } in &mut self.pages {
            let (at, picks) = segments.next(page);
            match &page.body {
                Body::Plain(plain) => known_text &= plain.decode(cursor, picks, target, at)?,
                Body::Codes(hybrid) => {
                    let dictionary = chunk.dictionary()?;
                    hybrid.decode(cursor, picks, dictionary.entries(), unpacked, codes)?;
                    dictionary.decode(&codes[..picks.len()], target, at)?;
                    known_text = false;
                }
            }
        }
        if let Some(valid) = segments.nulls() {
            spread_values(target, segments.values, valid);
        }
        // SAFETY: the strings lie in open pages or the dictionary, and `decode` tells whether they are UTF-8.
        unsafe { fit.finish(&self.stored, out, wanted.len, known_text) }
    }

    /// Leaves open exactly the pages that hold a wanted row.
    fn open_pages(&mut self, chunk: Chunk, wanted: Wanted) -> Outcome<()> {
        self.pages.retain(|open| wanted.row(0) < open.page.rows.end);
        let mut covered = self.pages.last().map_or(0, |open| wanted.before(open.page.rows.end));
        while covered < wanted.len {
            let row = wanted.row(covered);
            let page = chunk.page(&mut self.cursor, row)?;
            covered = wanted.before(page.rows.end);
            self.pages.push(OpenPage::new(page, row));
        }
        Ok(())
    }
}

/// Divides the wanted rows among their pages.
struct Segments<'a> {
    wanted: Wanted<'a>,
    /// The wanted rows in the pages so far, and how many of them are not NULL.
    done: usize,
    values: usize,
    positions: &'a mut [u32],
    /// A byte for each wanted row, written only if some page `has_levels`.
    valid: &'a mut [u8],
    has_levels: bool,
}

impl Segments<'_> {
    /// How many values the pages before gave, and which of this page's values are wanted.
    fn next(&mut self, page: &DataPage) -> (usize, Picks<'_>) {
        let Wanted { batch_start, rows, .. } = self.wanted;
        let (start, end) = (self.done, self.wanted.before(page.rows.end));
        let shift = batch_start.wrapping_sub(page.rows.start) as u32;
        let rows = match rows {
            Some(rows) => Picks::Listed { positions: &rows[start..end], shift },
            None => Picks::Run { start: shift.wrapping_add(start as u32) as usize, len: end - start },
        };
        let picks = match &page.validity {
            Some(validity) => validity.select(rows, &mut self.valid[start..], self.positions),
            None if self.has_levels => {
                self.valid[start..end].fill(1);
                rows
            }
            None => rows,
        };
        self.done = end;
        self.values += picks.len();
        (self.values - picks.len(), picks)
    }

    /// The validity bytes of the wanted rows, if any of them is NULL.
    fn nulls(&self) -> Option<&[u8]> {
        (self.values < self.done).then(|| &self.valid[..self.done])
    }
}

impl<'a> Wanted<'a> {
    pub fn new(batch: &Range<u64>, rows: Option<&'a [u32]>) -> Self {
        let batch_rows = (batch.end - batch.start) as usize;
        let rows = rows.filter(|rows| rows.len() < batch_rows);
        Self { batch_start: batch.start, rows, len: rows.map_or(batch_rows, <[u32]>::len) }
    }

    /// The row of the group that is wanted at `index`.
    fn row(&self, index: usize) -> u64 {
        self.batch_start + self.rows.map_or(index as u64, |rows| rows[index].into())
    }

    /// How many wanted rows come before row `end` of the group.
    fn before(&self, end: u64) -> usize {
        let end = end - self.batch_start;
        match self.rows {
            _ if end >= BATCH_ROWS as u64 => self.len,
            Some(rows) => rows.partition_point(|&row| u64::from(row) < end),
            None => self.len.min(end as usize),
        }
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self(Buffer::new(3 * ROOM * size_of::<u32>() + ROOM))
    }
}

impl Scratch {
    fn work(&mut self) -> Work<'_> {
        let (words, valid) = self.0.split_at_mut(3 * ROOM * size_of::<u32>());
        let (positions, words) = bytemuck::cast_slice_mut(words).split_at_mut(ROOM);
        let (codes, unpacked) = words.split_at_mut(ROOM);
        Work { positions, codes, unpacked, valid }
    }
}
