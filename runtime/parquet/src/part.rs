//! A run of one row group's rows.

use std::ops::Range;
use std::sync::Arc;

use planrun_abi::{BATCH_ROWS, Result};
use planrun_batch::{Column, Location, Part};

use crate::column::{ColumnReader, Scratch, Wanted};
use crate::group::Group;

pub struct GroupPart {
    group: Arc<Group>,
    part: u64,
    batch: Range<u64>,
    columns: Vec<ColumnReader>,
    scratch: Scratch,
}

impl GroupPart {
    pub fn new(group: Arc<Group>, part: u64) -> Self {
        let start = group.rows_of(part).start;
        let columns = group.file.columns.iter().map(|_| ColumnReader::default()).collect();
        Self { group, part, batch: start..start, columns, scratch: Scratch::default() }
    }
}

impl Part for GroupPart {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        let useful = self.group.useful_rows()?;
        let Some(run) = useful.get(useful.partition_point(|run| run.end <= self.batch.end)) else { return Ok(None) };
        let start = run.start.max(self.batch.end);
        let end = run.end.min(self.group.rows_of(self.part).end).min(start + BATCH_ROWS as u64);
        if start >= end {
            return Ok(None);
        }
        self.batch = start..end;
        Ok(Some((end - start) as usize))
    }

    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()> {
        let wanted = Wanted::new(&self.batch, rows);
        self.columns[column].read(self.group.chunk(column), wanted, &mut self.scratch, out)
    }

    fn locate(&mut self, row: usize) -> Location {
        self.group.locate(self.batch.start + row as u64)
    }
}

impl Drop for GroupPart {
    fn drop(&mut self) {
        self.group.finish(self.part);
    }
}
