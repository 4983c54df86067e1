//! Records as a [`Source`] of typed columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use planrun_abi::Result;
use planrun_batch::{Column, Location, Part, Scan, Source};

use crate::convert::{Columns, Workspace};
use crate::records::{Piece, Pieces, Records, Table};

/// The rows of `table`, where `fields` gives the field that holds each of the scan's columns.
pub fn source(table: Table, scan: &Arc<Scan>, fields: impl IntoIterator<Item = usize>) -> Box<dyn Source> {
    let columns = Arc::new(Columns::new(scan, fields, table.syntax, table.reread));
    Box::new(TextSource { pieces: table.pieces, position: table.position, columns })
}

struct TextSource {
    pieces: Pieces,
    position: Option<Arc<AtomicU64>>,
    columns: Arc<Columns>,
}

impl Source for TextSource {
    fn next_part(&mut self) -> Result<Option<Box<dyn Part>>> {
        let Some(piece) = self.pieces.next().transpose()? else { return Ok(None) };
        let columns = Arc::clone(&self.columns);
        Ok(Some(Box::new(TextPart {
            piece: Some(piece),
            records: None,
            columns,
            workspace: Workspace::new(),
            rows: 0,
        })))
    }

    fn position(&self) -> Option<u64> {
        Some(self.position.as_ref()?.load(Ordering::Relaxed))
    }
}

struct TextPart {
    piece: Option<Piece>,
    records: Option<Box<dyn Records>>,
    columns: Arc<Columns>,
    workspace: Workspace,
    rows: usize,
}

impl Part for TextPart {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        if let Some(piece) = self.piece.take() {
            self.records = piece()?;
        }
        let Some(records) = &mut self.records else { return Ok(None) };
        self.workspace.strings.clear();
        Ok(records.next_batch()?.inspect(|&rows| self.rows = rows))
    }

    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()> {
        let records = self.records.as_deref().expect("there is a batch");
        let count = rows.map_or(self.rows, <[u32]>::len);
        self.columns.read(column, records, rows, count, &mut self.workspace, out.write_flat())
    }

    fn locate(&mut self, row: usize) -> Location {
        self.records.as_ref().expect("there is a batch").locate(row)
    }
}
