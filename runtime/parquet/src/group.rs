//! What the parts of one row group share.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use parquet::file::metadata::RowGroupMetaData;
use planrun_abi::{Error, Result};
use planrun_batch::Location;

use crate::chunk::{Chunk, SharedChunk, lock};
use crate::footer::File;
use crate::prune;

/// A row group. Rows are counted from its start, and all its parts but the last have the same number of them.
pub struct Group {
    pub file: Arc<File>,
    /// One for each of the scan's columns.
    chunks: Vec<SharedChunk>,
    index: usize,
    rows_before: u64,
    part_rows: u64,
    useful: OnceLock<Result<Vec<Range<u64>>>>,
    finished_parts: Mutex<HashSet<u64>>,
}

impl Group {
    pub fn new(file: Arc<File>, index: usize, rows_before: u64, part_rows: u64) -> Self {
        let chunks = file.columns.iter().map(|_| SharedChunk::default()).collect();
        Self { file, chunks, index, rows_before, part_rows, useful: OnceLock::new(), finished_parts: Mutex::default() }
    }

    pub fn metadata(&self) -> &RowGroupMetaData {
        self.file.metadata.row_group(self.index)
    }

    /// The chunk of one of the scan's columns.
    pub fn chunk(&self, column: usize) -> Chunk<'_> {
        Chunk { group: self, column: &self.file.columns[column], shared: &self.chunks[column] }
    }

    pub fn rows(&self) -> u64 {
        self.metadata().num_rows().unsigned_abs()
    }

    pub fn parts(&self) -> u64 {
        self.rows().div_ceil(self.part_rows)
    }

    pub fn rows_of(&self, part: u64) -> Range<u64> {
        part * self.part_rows..self.rows().min((part + 1) * self.part_rows)
    }

    /// The parts that hold any of `rows`.
    pub fn parts_of(&self, rows: &Range<u64>) -> Range<u64> {
        rows.start / self.part_rows..rows.end.div_ceil(self.part_rows)
    }

    /// The rows that neither a Bloom filter nor a page index rules out, in order.
    pub fn useful_rows(&self) -> Result<&[Range<u64>]> {
        self.useful.get_or_init(|| prune::useful_rows(&self.file, self.metadata())).as_deref().map_err(Error::clone)
    }

    /// Lets go of the pages that no part after this one will want.
    pub fn finish(&self, part: u64) {
        if self.parts() == 1 {
            return;
        }
        let mut finished = lock(&self.finished_parts);
        finished.insert(part);
        for chunk in &self.chunks {
            chunk.keep_pages(|rows| self.parts_of(rows).rev().any(|part| !finished.contains(&part)));
        }
    }

    pub fn locate(&self, row: u64) -> Location {
        Location { file: self.file.input.name.clone(), unit: "row", number: self.rows_before + row + 1 }
    }
}
