//! Adds [`POSITION_COLUMN`](planrun_abi::POSITION_COLUMN) to the rows of a table.

use planrun_abi::Result;
use planrun_batch::{Column, Location, Part, Source};

/// A part has fewer rows than two to this power.
const ROW_BITS: u32 = 36;

/// A source, or one of its parts, with the positions as one more column.
pub struct Positioned<Inner> {
    inner: Inner,
    /// Where the positions come among the scan's columns.
    column: usize,
    /// The position of the batch's first row, or of the next part's.
    first: i64,
    rows: usize,
}

impl Positioned<Box<dyn Source>> {
    pub fn new(source: Box<dyn Source>, column: usize) -> Self {
        Self { inner: source, column, first: 0, rows: 0 }
    }
}

impl Source for Positioned<Box<dyn Source>> {
    fn next_part(&mut self) -> Result<Option<Box<dyn Part>>> {
        let first = self.first;
        self.first += 1 << ROW_BITS;
        Ok(self
            .inner
            .next_part()?
            .map(|inner| Box::new(Positioned { inner, column: self.column, first, rows: 0 }) as _))
    }

    fn rows(&self) -> Option<u64> {
        self.inner.rows()
    }
}

impl Part for Positioned<Box<dyn Part>> {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        let rows = self.inner.next_batch()?;
        (self.first, self.rows) = (self.first + self.rows as i64, rows.unwrap_or(0));
        Ok(rows)
    }

    fn read(&mut self, column: usize, rows: Option<&[u32]>, out: &mut Column) -> Result<()> {
        if column != self.column {
            return self.inner.read(column - usize::from(column > self.column), rows, out);
        }
        let positions = &mut out.write_flat().data_mut::<i64>()[..rows.map_or(self.rows, <[u32]>::len)];
        for (index, position) in positions.iter_mut().enumerate() {
            *position = self.first + rows.map_or(index as i64, |rows| rows[index].into());
        }
        Ok(())
    }

    fn locate(&mut self, row: usize) -> Location {
        self.inner.locate(row)
    }
}
