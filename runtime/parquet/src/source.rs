//! Cutting a file into parts.

use std::sync::Arc;

use planrun_abi::{BATCH_ROWS, Result};
use planrun_batch::{Part, Source};

use crate::footer::File;
use crate::group::Group;
use crate::part::GroupPart;

/// A row group is cut only if it holds two parts of this many rows, since its parts wait for one dictionary.
const PART_ROWS: u64 = 128 << 10;
/// A small file has smaller parts, down to this many rows, so that it still has several.
const LEAST_PART_ROWS: u64 = 32 << 10;
const LEAST_PARTS: u64 = 8;

pub struct FileSource {
    file: Arc<File>,
    /// The row groups that statistics do not rule out, each with the number of rows before it.
    groups: std::vec::IntoIter<(usize, u64)>,
    rows: u64,
    part_rows: u64,
    /// The row group being handed out, and its next part.
    current: Option<(Arc<Group>, u64)>,
}

impl FileSource {
    pub fn new(file: File) -> Self {
        let (mut groups, mut total_rows, mut rows) = (Vec::new(), 0, 0);
        for (index, group) in file.metadata.row_groups().iter().enumerate() {
            let group_rows = group.num_rows().unsigned_abs();
            if group_rows > 0 && file.filters.iter().all(|filter| filter.admits_group(group)) {
                groups.push((index, total_rows));
                rows += group_rows;
            }
            total_rows += group_rows;
        }
        let part_rows = (total_rows / LEAST_PARTS).clamp(LEAST_PART_ROWS, PART_ROWS);
        Self { file: Arc::new(file), groups: groups.into_iter(), rows, part_rows, current: None }
    }

    fn next_group(&mut self) -> Option<Arc<Group>> {
        let (index, rows_before) = self.groups.next()?;
        let rows = self.file.metadata.row_group(index).num_rows().unsigned_abs();
        let part_rows = rows.div_ceil((rows / self.part_rows).max(1)).next_multiple_of(BATCH_ROWS as u64);
        Some(Arc::new(Group::new(Arc::clone(&self.file), index, rows_before, part_rows)))
    }
}

impl Source for FileSource {
    fn next_part(&mut self) -> Result<Option<Box<dyn Part>>> {
        let Some((group, part)) = self.current.take().or_else(|| Some((self.next_group()?, 0))) else {
            return Ok(None);
        };
        if part + 1 < group.parts() {
            self.current = Some((Arc::clone(&group), part + 1));
        }
        Ok(Some(Box::new(GroupPart::new(group, part))))
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows)
    }
}
