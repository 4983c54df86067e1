//! How far the scans of a run have come.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// Counters that scans advance and any thread may watch.
#[derive(Default)]
pub struct Progress {
    planned: AtomicU64,
    done: AtomicU64,
    files: Option<Mutex<Vec<Arc<Tally>>>>,
}

/// What one scan read of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileRows {
    /// The table, as declared.
    pub table: String,
    /// The file, as messages name it.
    pub file: String,
    /// The rows that its reader delivered. Those that were skipped unread do not count.
    pub rows: u64,
}

/// A [`FileRows`] that is still being counted.
pub(crate) struct Tally {
    table: String,
    file: String,
    pub rows: AtomicU64,
}

impl Progress {
    /// Counters that also keep the rows of each file, if `per_file`.
    pub fn new(per_file: bool) -> Self {
        Self { files: per_file.then(Mutex::default), ..Self::default() }
    }

    /// The bytes of the files of every scan that has been opened.
    pub fn planned(&self) -> u64 {
        self.planned.load(Relaxed)
    }

    /// How many of those bytes have been read or passed over.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// The files of each scan, in order, if they are kept. Partitions that were pruned are not among them.
    pub fn files(&self) -> Vec<FileRows> {
        let Some(files) = &self.files else { return Vec::new() };
        let rows = |tally: &Arc<Tally>| FileRows {
            table: tally.table.clone(),
            file: tally.file.clone(),
            rows: tally.rows.load(Relaxed),
        };
        files.lock().unwrap_or_else(PoisonError::into_inner).iter().map(rows).collect()
    }

    /// Adds a file to the work ahead.
    pub(crate) fn plan(self: &Arc<Self>, table: &str, file: &crate::file::DataFile) -> Meter {
        self.planned.fetch_add(file.len, Relaxed);
        let tally = self.files.as_ref().map(|files| {
            let tally = Arc::new(Tally { table: table.to_owned(), file: file.name(), rows: AtomicU64::new(0) });
            files.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&tally));
            tally
        });
        Meter { progress: Arc::clone(self), tally, len: file.len, reported: AtomicU64::new(0), rows: AtomicU64::new(0) }
    }
}

/// One scan's way through one file. Whatever is left of the file counts as done when this is dropped.
pub(crate) struct Meter {
    progress: Arc<Progress>,
    tally: Option<Arc<Tally>>,
    len: u64,
    reported: AtomicU64,
    rows: AtomicU64,
}

impl Meter {
    /// Counts `rows` more, of a file that holds `total` if that is known.
    pub fn add_rows(&self, rows: u64, total: Option<u64>) {
        let so_far = self.rows.fetch_add(rows, Relaxed) + rows;
        if let Some(tally) = &self.tally {
            tally.rows.fetch_add(rows, Relaxed);
        }
        if let Some(total) = total {
            self.reach((self.len as f64 * so_far as f64 / total as f64) as u64);
        }
    }

    /// Counts the first `bytes` of the file as done.
    pub fn reach(&self, bytes: u64) {
        let bytes = bytes.min(self.len);
        self.progress.done.fetch_add(bytes.saturating_sub(self.reported.fetch_max(bytes, Relaxed)), Relaxed);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.reach(self.len);
    }
}
