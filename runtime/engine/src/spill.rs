//! Rows on disk, in a file without a name that vanishes however the process ends.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use planrun_abi::{Error, GroupTable, Result, RowLayout, Str};

use crate::groups::GroupMemory;
use crate::memory::{pointer, prefetch};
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

/// Rows in a spill file, followed by their long strings in order, and by padding to a multiple of 8 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub offset: u64,
    pub rows: usize,
    pub bytes: usize,
}

impl SpillFile {
    /// The file is made when it is first written.
    pub fn new(folder: PathBuf, layout: &RowLayout) -> Self {
        Self { folder, layout: layout.clone(), file: OnceLock::new(), len: AtomicU64::new(0) }
    }

    pub fn layout(&self) -> &RowLayout {
        &self.layout
    }

    pub fn width(&self) -> usize {
        self.layout.width
    }

    /// Writes the rows of each partition, and adds to its `extents` where they went.
    ///
    /// # Safety
    /// The rows are alive and have this file's layout.
    pub unsafe fn write_partitions(&self, memory: &GroupMemory, extents: &mut Vec<Vec<Extent>>) -> Result<()> {
        let rows = |partition| (partition, memory.runs(partition).flat_map(|run| run.rows(self.layout.width)));
        extents.resize(GroupTable::PARTITIONS, Vec::new());
        // SAFETY: the caller vouches for the rows.
        let written = unsafe { self.write_groups((0..GroupTable::PARTITIONS).map(rows))? };
        written.into_iter().for_each(|(partition, extent)| extents[partition].push(extent));
        Ok(())
    }

    /// Writes groups of rows, each with a label, and returns where they went. No extent has rows of two groups.
    ///
    /// # Safety
    /// The rows are alive and have this file's layout.
    pub unsafe fn write_groups<Label: Copy>(
        &self,
        groups: impl Iterator<Item = (Label, impl Iterator<Item = Row>)>,
    ) -> Result<Vec<(Label, Extent)>> {
        let (mut written, mut flushed) = (Vec::new(), 0);
        let (mut buffer, mut waiting) = (Vec::new(), Vec::new());
        for (label, mut rows) in groups {
            loop {
                let start = buffer.len();
                // SAFETY: the caller vouches for the rows.
                let count = unsafe { self.encode(&mut rows, &mut waiting, &mut buffer) };
                if count == 0 {
                    break;
                }
                written.push((label, Extent { offset: start as u64, rows: count, bytes: buffer.len() - start }));
                if buffer.len() >= PIECE_BYTES {
                    self.flush(&mut buffer, &mut written[flushed..])?;
                    flushed = written.len();
                }
            }
        }
        self.flush(&mut buffer, &mut written[flushed..])?;
        Ok(written)
    }

    /// Writes rows that have no strings and lie side by side.
    pub fn write_plain(&self, rows: &[u8]) -> Result<Vec<Extent>> {
        let write = |piece: &[u8]| {
            Ok(Extent { offset: self.append(piece)?, rows: piece.len() / self.layout.width, bytes: piece.len() })
        };
        rows.chunks(PIECE_BYTES.next_multiple_of(self.layout.width)).map(write).collect()
    }

    /// Writes the rows of an extent again, after they have been read and changed in anything but their strings.
    ///
    /// # Safety
    /// The run is alive, and is what was read from the extent.
    pub unsafe fn rewrite(&self, extent: Extent, run: Run) -> Result<()> {
        // SAFETY: the caller vouches for the run.
        let bytes = unsafe { std::slice::from_raw_parts(pointer(run.first.0), run.count * self.layout.width) };
        self.file()?.write_all_at(bytes, extent.offset).map_err(|error| self.error("write", &error))
    }

    /// Reads rows back into a store.
    pub fn read(&self, extent: Extent, store: &mut RowStore) -> Result<Run> {
        Ok(self.read_all(&[extent], store)?[0])
    }

    /// Reads extents back into a store, at rising addresses.
    pub fn read_all(&self, extents: &[Extent], store: &mut RowStore) -> Result<Vec<Run>> {
        let mut next = store.rows.allocate(extents.iter().map(|extent| extent.bytes).sum())?;
        let mut runs = Vec::with_capacity(extents.len());
        for adjacent in extents.chunk_by(|a, b| a.offset + a.bytes as u64 == b.offset) {
            let len = adjacent.iter().map(|extent| extent.bytes).sum();
            // SAFETY: the bytes were just allocated, and are only written.
            let bytes = unsafe { std::slice::from_raw_parts_mut(pointer(next), len) };
            self.file()?.read_exact_at(bytes, adjacent[0].offset).map_err(|error| self.error("read", &error))?;
            for extent in adjacent {
                let run = Run { first: Row(next), count: extent.rows };
                // SAFETY: the extent is as it was written, with this layout.
                unsafe { self.relink(run) };
                runs.push(run);
                next += extent.bytes;
            }
        }
        Ok(runs)
    }

    /// Appends an extent of the next rows, and returns how many those are.
    unsafe fn encode(&self, rows: impl Iterator<Item = Row>, waiting: &mut Vec<Row>, buffer: &mut Vec<u8>) -> usize {
        let long_strings = |row: Row| {
            // SAFETY: the caller vouches for the row.
            let views = self.layout.strings.iter().map(move |&offset| unsafe { row.read::<Str>(offset) });
            views.filter(|view| !view.is_inline())
        };
        // Rows in sorted order lie anywhere, so all are fetched before any is copied.
        let mut bytes = 0;
        waiting.clear();
        for row in rows {
            prefetch(row.0);
            waiting.push(row);
            bytes += self.layout.width + long_strings(row).map(|view| view.len()).sum::<usize>();
            if bytes >= PIECE_BYTES {
                break;
            }
        }
        // SAFETY: the caller vouches for the rows, and so for their strings.
        unsafe {
            for row in &*waiting {
                buffer.extend_from_slice(std::slice::from_raw_parts(pointer(row.0), self.layout.width));
            }
            waiting.iter().flat_map(|&row| long_strings(row)).for_each(|view| buffer.extend_from_slice(view.bytes()));
        }
        buffer.resize(buffer.len().next_multiple_of(8), 0);
        waiting.len()
    }

    /// Writes a buffer at the end of the file, and moves the offsets of its extents there.
    fn flush<Label>(&self, buffer: &mut Vec<u8>, extents: &mut [(Label, Extent)]) -> Result<()> {
        if !buffer.is_empty() {
            let offset = self.append(buffer)?;
            extents.iter_mut().for_each(|(_, extent)| extent.offset += offset);
            buffer.clear();
        }
        Ok(())
    }

    /// Writes bytes at the end of the file, and returns their offset.
    fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.len.fetch_add(bytes.len() as u64, Relaxed);
        self.file()?.write_all_at(bytes, offset).map_err(|error| self.error("write", &error))?;
        Ok(offset)
    }

    /// Points the long strings of an extent that has just been read at the bytes after its rows.
    unsafe fn relink(&self, run: Run) {
        let mut next = run.first.0 + run.count * self.layout.width;
        for row in run.rows(self.layout.width).filter(|_| !self.layout.strings.is_empty()) {
            for &offset in &self.layout.strings {
                // SAFETY: the caller vouches for the row.
                let view: Str = unsafe { row.read(offset) };
                if !view.is_inline() {
                    // SAFETY: as above.
                    unsafe { row.write(offset, view.moved_to(pointer(next))) };
                    next += view.len();
                }
            }
        }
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
