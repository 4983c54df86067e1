//! How the engine reads a table, whatever its format.

use std::fmt;
use std::sync::Arc;

use planrun_abi::{ColumnSchema, Converter, Result, TableSchema, Value};

use crate::Column;

/// What one scan wants of a table.
#[derive(Clone)]
pub struct Scan {
    /// The declared table. Every declared column must be in every file, read or not.
    pub table: Arc<TableSchema>,
    /// The columns that may be read. There are none where only rows are counted.
    pub columns: Vec<ScanColumn>,
    /// Rows outside any of these are of no use. A reader may skip them or deliver them.
    pub bounds: Vec<Bound>,
}

/// A column that a scan may read.
#[derive(Clone, Copy)]
pub struct ScanColumn {
    /// Its position among the table's declared columns.
    pub declared: usize,
    /// The image's fast conversion from text to the column's type, if it has one.
    pub converter: Option<Converter>,
}

/// The values of one column that a scan can use. NULL is never among them.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    /// Its position among the table's declared columns.
    pub declared: usize,
    /// The least value of use, in the column's declared type. NaN is above all numbers.
    pub min: Option<Value>,
    /// The greatest value of use.
    pub max: Option<Value>,
    /// The only values of use, if they are few.
    pub only: Option<Vec<Value>>,
}

/// The rows of a file or a whole table, handed out in order as parts.
///
/// Workers take turns at [`Source::next_part`], so it leaves whatever it can to the part. Where the parts are cut
/// depends on the data alone, never on threads or timing.
pub trait Source: Send {
    /// The next part, or `None` after the last.
    fn next_part(&mut self) -> Result<Option<Box<dyn Part>>>;

    /// The rows in all, if they are known without reading them.
    fn rows(&self) -> Option<u64> {
        None
    }

    /// How many of the file's bytes lie before the next part, if that is known.
    fn position(&self) -> Option<u64> {
        None
    }
}

/// A morsel: a run of rows that one worker reads, a batch at a time.
///
/// The worker that takes a part calls [`Part::next_batch`] at once, or drops the part. So a part may wait for what
/// the part before it does in its first call, provided that dropping that part also ends the wait.
pub trait Part {
    /// Moves to the next batch and returns its rows, 1 to [`BATCH_ROWS`](planrun_abi::BATCH_ROWS), or `None` after
    /// the last. The strings of the batch before it die.
    fn next_batch(&mut self) -> Result<Option<usize>>;

    /// Decodes one of [`Scan::columns`] for the batch's `rows`, or for all its rows, densely into `out`.
    ///
    /// `rows` is not empty and strictly increases. Each column is read at most once a batch, in any order, and often
    /// not at all: a column that is not read should cost next to nothing.
    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()>;

    /// Where a row of the batch came from. It is called only to report an error, so it may be slow.
    fn locate(&mut self, row: usize) -> Location;
}

/// A place in a data file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file as the user named it.
    pub file: String,
    /// "line" or "row".
    pub unit: &'static str,
    /// Counted from 1.
    pub number: u64,
}

impl Scan {
    /// A scan of every row and column, with no generated converters.
    pub fn whole(table: Arc<TableSchema>) -> Self {
        let columns = (0..table.columns.len()).map(|declared| ScanColumn { declared, converter: None }).collect();
        Self { table, columns, bounds: Vec::new() }
    }

    /// The declaration of one of [`Scan::columns`].
    pub fn schema(&self, column: usize) -> &ColumnSchema {
        &self.table.columns[self.columns[column].declared]
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} {}", self.file, self.unit, self.number)
    }
}
