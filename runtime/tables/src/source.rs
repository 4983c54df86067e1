//! The files of a table as one source.
//!
//! A large file is opened in its turn, and its parts are handed out singly. A small one is a single part that opens
//! the file itself, so that many are opened side by side. Either way a file is open only while it is being read.

use std::sync::Arc;

use planrun_abi::Result;
use planrun_batch::{Column, Location, Part, Scan, Source};

use crate::constant::{Constants, Divider, Origin};
use crate::progress::Meter;
use crate::{Files, Progress, format};

/// A file is small up to this length, if it is also too small a share of its table to keep one worker late.
const SMALL_BYTES: u64 = 8 << 20;
const SMALL_SHARE: u64 = 32;

pub fn open(files: &Files, scan: Scan, progress: &Arc<Progress>) -> Result<Box<dyn Source>> {
    let name = scan.table.name.clone();
    let table = Arc::new(Table { files: files.clone(), divider: Divider::new(scan) });
    let mut waiting = Vec::new();
    for (index, file) in files.all().iter().enumerate() {
        if let Some(constants) = table.divider.partition_values(file)? {
            waiting.push(Waiting { table: Arc::clone(&table), index, constants, meter: progress.plan(&name, file) });
        }
    }
    let small = (waiting.iter().map(Waiting::len).sum::<u64>() / SMALL_SHARE).min(SMALL_BYTES);
    // A lone file is opened at once, since it may know its rows.
    let current = if waiting.len() == 1 { waiting.remove(0).open()? } else { None };
    let rows = current.as_ref().and_then(|file| file.shared.rows);
    Ok(Box::new(TableSource { waiting: waiting.into_iter(), current, small, rows }))
}

struct Table {
    files: Files,
    divider: Divider,
}

struct TableSource {
    waiting: std::vec::IntoIter<Waiting>,
    current: Option<OpenFile>,
    small: u64,
    rows: Option<u64>,
}

impl Source for TableSource {
    fn next_part(&mut self) -> Result<Option<Box<dyn Part>>> {
        loop {
            if let Some(file) = &mut self.current
                && let Some(part) = file.next_part()?
            {
                return Ok(Some(Box::new(part)));
            }
            self.current = None;
            let Some(next) = self.waiting.next() else { return Ok(None) };
            if next.len() <= self.small {
                return Ok(Some(Box::new(SmallFile { part: None, file: None, waiting: Some(next) })));
            }
            self.current = next.open()?;
        }
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }
}

/// A file whose turn has not come.
struct Waiting {
    table: Arc<Table>,
    index: usize,
    constants: Constants,
    meter: Meter,
}

impl Waiting {
    fn len(&self) -> u64 {
        self.table.files.all()[self.index].len
    }

    /// `None` if none of its rows is of use.
    fn open(self) -> Result<Option<OpenFile>> {
        let file = &self.table.files.all()[self.index];
        let Some((scan, origins)) = self.table.divider.divide(file, self.constants)? else { return Ok(None) };
        let (format, input) = file.open()?;
        let source = format::open(format, input, &scan)?;
        Ok(Some(OpenFile { shared: Arc::new(Shared { origins, meter: self.meter, rows: source.rows() }), source }))
    }
}

struct OpenFile {
    source: Box<dyn Source>,
    shared: Arc<Shared>,
}

/// What the parts of one file have in common.
struct Shared {
    origins: Vec<Origin>,
    meter: Meter,
    rows: Option<u64>,
}

impl OpenFile {
    fn next_part(&mut self) -> Result<Option<FilePart>> {
        let part = self.source.next_part()?;
        Ok(part.map(|part| FilePart { part, shared: Arc::clone(&self.shared), batch_rows: 0, all_rows: 0 }))
    }
}

/// A reader's part, with the columns that the file's path gives.
struct FilePart {
    part: Box<dyn Part>,
    shared: Arc<Shared>,
    batch_rows: usize,
    all_rows: u64,
}

impl Part for FilePart {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        let rows = self.part.next_batch()?;
        self.batch_rows = rows.unwrap_or(0);
        self.all_rows += self.batch_rows as u64;
        Ok(rows)
    }

    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()> {
        match &self.shared.origins[column] {
            Origin::File(column) => self.part.read(*column, rows, out),
            Origin::Path(dictionary) => {
                // SAFETY: every code in use is set to 0, the dictionary's one entry.
                let codes = unsafe { out.write_codes(dictionary) };
                codes[..rows.map_or(self.batch_rows, <[u32]>::len)].fill(0);
                Ok(())
            }
        }
    }

    fn locate(&mut self, row: usize) -> Location {
        self.part.locate(row)
    }
}

impl Drop for FilePart {
    fn drop(&mut self) {
        self.shared.meter.add_rows(self.all_rows, self.shared.rows);
    }
}

/// All the parts of one file, one after another.
struct SmallFile {
    part: Option<FilePart>,
    file: Option<OpenFile>,
    waiting: Option<Waiting>,
}

impl SmallFile {
    fn current(&mut self) -> &mut FilePart {
        self.part.as_mut().expect("a batch is read only after it has been moved to")
    }
}

impl Part for SmallFile {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        if let Some(waiting) = self.waiting.take() {
            self.file = waiting.open()?;
        }
        while let Some(file) = &mut self.file {
            if let Some(part) = &mut self.part
                && let Some(rows) = part.next_batch()?
            {
                return Ok(Some(rows));
            }
            // The next part may wait for this one to go.
            self.part = None;
            self.part = file.next_part()?;
            if self.part.is_none() {
                self.file = None;
            }
        }
        Ok(None)
    }

    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()> {
        self.current().read(column, rows, out)
    }

    fn locate(&mut self, row: usize) -> Location {
        self.current().locate(row)
    }
}
