//! Rows on disk, in a file without a name that vanishes however the process ends.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use planrun_abi::{Error, Result, RowLayout, Str};

use crate::memory::pointer;
use crate::rows::{Row, RowStore, Run};

/// Rows are written in pieces of about this many bytes.
const PIECE_BYTES: usize = 256 << 10;

/// One state's spilled rows. Any thread may write and read.
pub struct SpillFile {
    folder: PathBuf,
    layout: RowLayout,
    file: OnceLock<Result<File>>,
    len: AtomicU64,
}

/// Rows in a spill file, followed by their long strings in order.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    offset: u64,
    pub rows: usize,
    string_bytes: usize,
}

impl SpillFile {
    /// The file is made when it is first written.
    pub fn new(folder: PathBuf, layout: &RowLayout) -> Self {
        Self { folder, layout: layout.clone(), file: OnceLock::new(), len: AtomicU64::new(0) }
    }

    /// Writes rows, and adds to `extents` where they went.
    ///
    /// # Safety
    /// The rows are alive and have this file's layout.
    pub unsafe fn write(&self, rows: impl Iterator<Item = Row>, extents: &mut Vec<Extent>) -> Result<()> {
        let (mut fixed, mut strings) = (Vec::new(), Vec::new());
        let mut rows = rows.peekable();
        while let Some(row) = rows.next() {
            // SAFETY: the caller vouches for the row, and so for its strings.
            unsafe {
                fixed.extend_from_slice(std::slice::from_raw_parts(pointer(row.0), self.layout.width));
                for view in
                    self.layout.strings.iter().map(|&offset| row.read::<Str>(offset)).filter(|view| !view.is_inline())
                {
                    strings.extend_from_slice(view.bytes());
                }
            }
            if fixed.len() + strings.len() >= PIECE_BYTES || rows.peek().is_none() {
                let (rows, string_bytes) = (fixed.len() / self.layout.width, strings.len());
                fixed.append(&mut strings);
                let offset = self.len.fetch_add(fixed.len() as u64, Relaxed);
                self.file()?.write_all_at(&fixed, offset).map_err(|error| self.error("write", &error))?;
                extents.push(Extent { offset, rows, string_bytes });
                fixed.clear();
            }
        }
        Ok(())
    }

    /// Reads rows back into a store.
    pub fn read(&self, extent: Extent, store: &mut RowStore) -> Result<Run> {
        let fixed = extent.rows * self.layout.width;
        let len = fixed + extent.string_bytes;
        let run = Run { first: Row(store.rows.allocate(len.next_multiple_of(8))?), count: extent.rows };
        // SAFETY: the bytes were just allocated, and are only written.
        let bytes = unsafe { std::slice::from_raw_parts_mut(pointer(run.first.0), len) };
        self.file()?.read_exact_at(bytes, extent.offset).map_err(|error| self.error("read", &error))?;
        let mut next = run.first.0 + fixed;
        for row in run.rows(self.layout.width) {
            for &offset in &self.layout.strings {
                // SAFETY: the row is as it was written, with this layout.
                let view: Str = unsafe { row.read(offset) };
                if !view.is_inline() {
                    // SAFETY: as above.
                    unsafe { row.write(offset, view.moved_to(pointer(next))) };
                    next += view.len();
                }
            }
        }
        Ok(run)
    }

    fn file(&self) -> Result<&File> {
        let create = || tempfile::tempfile_in(&self.folder).map_err(|error| self.error("create", &error));
        self.file.get_or_init(create).as_ref().map_err(Error::clone)
    }

    fn error(&self, action: &str, error: &std::io::Error) -> Error {
        Error::system(format!(
            "cannot {action} a temporary file in {}: {error}\nhelp: point TMPDIR at a folder with room, or raise --memory-limit",
            self.folder.display()
        ))
    }
}
