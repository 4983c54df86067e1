//! Cutting a sequence of record batches into parts.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use planrun_abi::{BATCH_ROWS, Result};
use planrun_batch::{Column, Fit, Location, Part, Scan, Source, match_names};

use crate::array::{Array, Rows};
use crate::column::ColumnReader;
use crate::leaf::Leaf;

/// Smaller record batches are joined, and those of twice as many rows are cut.
const PART_ROWS: usize = 64 << 10;
/// A record batch costs memory however few its rows are.
const MOST_PIECES: usize = 256;

/// What one scan wants of some record batches.
pub struct Table {
    pub name: String,
    /// One for each of the scan's columns.
    pub columns: Vec<TableColumn>,
}

/// A leaf, and the way from its values to those of the declared column.
pub struct TableColumn {
    pub leaf: Leaf,
    pub fit: Fit,
}

/// A record batch, with an array for each of a [`Table`]'s columns.
pub struct Batch {
    pub rows: usize,
    pub arrays: Vec<Array>,
}

pub trait Batches: Send {
    fn next_batch(&mut self) -> Result<Option<Batch>>;
}

pub struct BatchSource {
    batches: Box<dyn Batches>,
    table: Arc<Table>,
    /// What is left of a record batch that is being cut.
    rest: Option<Piece>,
    rows_seen: u64,
}

/// Some rows of a record batch.
#[derive(Clone)]
struct Piece {
    batch: Arc<Batch>,
    rows: Range<usize>,
    /// The rows of the record batches before.
    rows_before: u64,
}

struct BatchPart {
    table: Arc<Table>,
    pieces: VecDeque<Piece>,
    /// The rows of the first piece that make the current batch.
    current: Range<usize>,
    readers: Vec<ColumnReader>,
}

impl Table {
    pub fn new(name: &str, leaves: &[Leaf], scan: &Scan) -> Result<Self> {
        let positions = match_names(&scan.table, &leaves.iter().map(|leaf| &leaf.name).collect::<Vec<_>>(), name)?;
        let columns = scan.columns.iter().map(|column| {
            let leaf = leaves[positions[column.declared]].clone();
            TableColumn { fit: Fit::new(leaf.stored, &scan.table.columns[column.declared]), leaf }
        });
        Ok(Self { name: name.to_owned(), columns: columns.collect() })
    }
}

impl BatchSource {
    pub fn new(batches: Box<dyn Batches>, table: Arc<Table>) -> Self {
        Self { batches, table, rest: None, rows_seen: 0 }
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        while self.rest.is_none() {
            let Some(batch) = self.batches.next_batch()? else { return Ok(None) };
            let rows_before = self.rows_seen;
            self.rows_seen += batch.rows as u64;
            self.rest = (batch.rows > 0).then(|| Piece { rows: 0..batch.rows, batch: Arc::new(batch), rows_before });
        }
        Ok(match &mut self.rest {
            Some(rest) if rest.rows.len() >= 2 * PART_ROWS => {
                rest.rows.start += PART_ROWS;
                Some(Piece { rows: rest.rows.start - PART_ROWS..rest.rows.start, ..rest.clone() })
            }
            rest => rest.take(),
        })
    }
}

impl Source for BatchSource {
    fn next_part(&mut self) -> Result<Option<Box<dyn Part>>> {
        let (mut pieces, mut rows) = (VecDeque::new(), 0);
        while rows < PART_ROWS / 2
            && pieces.len() < MOST_PIECES
            && let Some(piece) = self.next_piece()?
        {
            rows += piece.rows.len();
            pieces.push_back(piece);
        }
        let readers = self.table.columns.iter().map(|_| ColumnReader::default()).collect();
        let part = BatchPart { table: Arc::clone(&self.table), pieces, current: 0..0, readers };
        Ok((rows > 0).then(|| Box::new(part) as _))
    }
}

impl BatchPart {
    fn location(&self, row_of_batch: usize) -> Location {
        let rows_before = self.pieces.front().map_or(0, |piece| piece.rows_before);
        Location { file: self.table.name.clone(), unit: "row", number: rows_before + row_of_batch as u64 + 1 }
    }
}

impl Part for BatchPart {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        self.pieces.pop_front_if(|piece| piece.rows.is_empty());
        let Some(Piece { rows, .. }) = self.pieces.front_mut() else { return Ok(None) };
        self.current = rows.start..rows.end.min(rows.start + BATCH_ROWS);
        rows.start = self.current.end;
        Ok(Some(self.current.len()))
    }

    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()> {
        let (wanted, rows) = (&self.table.columns[column], Rows::new(self.current.clone(), rows));
        let outcome = self.readers[column].read(wanted, &self.pieces[0].batch.arrays[column], rows, out);
        outcome.map_err(|trouble| trouble.error(wanted.fit.declared(), |index| self.location(rows.row(index))))
    }

    fn locate(&mut self, row: usize) -> Location {
        self.location(self.current.start + row)
    }
}
