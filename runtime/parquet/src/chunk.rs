//! Finding the pages of a column chunk, with no work repeated among the parts that read it.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use planrun_batch::Outcome;

use crate::dictionary::DictionaryPage;
use crate::file_bytes::FileBytes;
use crate::footer::{FileColumn, page_bytes};
use crate::group::Group;
use crate::page::DataPage;
use crate::page_reader::PageReader;

/// One column of one row group.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub group: &'a Group,
    pub column: &'a FileColumn,
    pub shared: &'a SharedChunk,
}

#[derive(Default)]
pub struct SharedChunk {
    dictionary: OnceLock<Outcome<DictionaryPage>>,
    /// The first row and the file offset of each data page that any part has come across.
    directory: Mutex<Vec<(u64, u64)>>,
    /// Pages whose rows lie in several parts. The first part to want one decompresses it.
    pages: Mutex<Vec<(Range<u64>, Arc<PageSlot>)>>,
}

type PageSlot = OnceLock<Outcome<Arc<DataPage>>>;

/// One part's place among a chunk's pages.
pub struct PageCursor {
    reader: PageReader,
    /// The first row of the reader's next data page.
    next_row: u64,
}

impl<'a> Chunk<'a> {
    pub fn dictionary(self) -> Outcome<&'a DictionaryPage> {
        let load = || {
            let mut reader = self.reader(None, false)?;
            if reader.peek()?.rows.is_some() {
                return Err("a page refers to a dictionary that is not there".into());
            }
            DictionaryPage::new(reader.read()?, self.column.leaf.form)
        };
        self.shared.dictionary.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// The page that holds `row`, which lies after any page that `cursor` gave before.
    pub fn page(self, cursor: &mut Option<PageCursor>, row: u64) -> Outcome<Arc<DataPage>> {
        let cursor = self.approach(cursor, row)?;
        let rows = self.find(cursor, row)?;
        let mut load = || DataPage::new(cursor.reader.read()?, rows.clone(), &self.column.leaf).map(Arc::new);
        let parts = self.group.parts_of(&rows);
        if parts.end - parts.start == 1 {
            return load();
        }
        let slot = self.shared.slot(&rows);
        let mut loaded_here = false;
        let page = slot.get_or_init(|| {
            loaded_here = true;
            load()
        });
        if !loaded_here {
            cursor.reader.skip()?;
        }
        page.clone()
    }

    /// Jumps to the last page known to start at or before `row`.
    fn approach(self, cursor: &mut Option<PageCursor>, row: u64) -> Outcome<&mut PageCursor> {
        let known = {
            let directory = lock(&self.shared.directory);
            directory[..directory.partition_point(|&(first_row, _)| first_row <= row)].last().copied()
        };
        let (next_row, offset) = (known.map_or(0, |(first_row, _)| first_row), known.map(|(_, offset)| offset));
        Ok(match cursor.take().filter(|cursor| cursor.next_row >= next_row) {
            Some(near) => cursor.insert(near),
            None => cursor.insert(PageCursor { reader: self.reader(offset, true)?, next_row }),
        })
    }

    /// Passes over pages, by their headers alone, to the one that holds `row`. Returns its rows.
    fn find(self, cursor: &mut PageCursor, row: u64) -> Outcome<Range<u64>> {
        loop {
            let header = cursor.reader.peek()?;
            let rows = cursor.next_row..cursor.next_row.saturating_add(header.rows.unwrap_or(0));
            if rows.end > self.group.rows() {
                return Err("its pages hold more rows than the row group".into());
            }
            if header.rows.is_none() && rows.start > 0 {
                return Err("a dictionary comes after a data page".into());
            }
            if !rows.is_empty() {
                let mut directory = lock(&self.shared.directory);
                if directory.last().is_none_or(|&(first_row, _)| first_row < rows.start) {
                    directory.push((rows.start, header.offset));
                }
            }
            cursor.next_row = rows.end;
            if row < rows.end {
                return Ok(rows);
            }
            cursor.reader.skip()?;
        }
    }

    /// A reader of the pages from `offset`, or else of all.
    fn reader(self, offset: Option<u64>, reads_ahead: bool) -> Outcome<PageReader> {
        let metadata = self.group.metadata().column(self.column.leaf.index);
        let bytes = page_bytes(metadata).ok_or("it has no pages")?;
        let file = FileBytes::new(&self.group.file, if reads_ahead { bytes.end } else { 0 });
        PageReader::new(file, metadata, offset.unwrap_or(bytes.start)..bytes.end)
    }
}

impl SharedChunk {
    pub fn keep_pages(&self, is_wanted: impl Fn(&Range<u64>) -> bool) {
        lock(&self.pages).retain(|(rows, _)| is_wanted(rows));
    }

    fn slot(&self, rows: &Range<u64>) -> Arc<PageSlot> {
        let mut pages = lock(&self.pages);
        let position = pages.iter().position(|(held, _)| held == rows).unwrap_or_else(|| {
            pages.push((rows.clone(), Arc::default()));
            pages.len() - 1
        });
        Arc::clone(&pages[position].1)
    }
}

/// Nothing under these locks is left half done by a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
