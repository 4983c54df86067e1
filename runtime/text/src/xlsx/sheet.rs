//! The cells below a header, held as text.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use calamine::DataRef;
use planrun_abi::{BATCH_ROWS, FieldSpan, Result, SqlType, TEXT_PADDING};
use planrun_batch::Location;

use super::cell;
use crate::records::{Piece, Pieces, Records, Syntax, Table, advance, map_rows};
use crate::text::LONGEST_RECORD;

const PIECE_ROWS: usize = 8 * BATCH_ROWS;
const EMPTY: FieldSpan = FieldSpan { start: TEXT_PADDING as u32, end: TEXT_PADDING as u32 };

/// The rows of a worksheet that are not blank.
pub struct Sheet {
    /// The file and the worksheet, for messages.
    name: String,
    fields: usize,
    text: Vec<u8>,
    rows: Vec<Row>,
    /// Each cell's column and text, by row and then column.
    cells: Vec<(u32, FieldSpan)>,
    /// The text of the workbook's shared strings by their address, so that each is held once.
    shared: HashMap<usize, FieldSpan>,
}

struct Row {
    /// Counted from 0.
    number: u32,
    cells: Range<usize>,
}

impl Sheet {
    pub fn new(name: String, fields: usize) -> Self {
        Self { name, fields, text: vec![0; TEXT_PADDING], rows: Vec::new(), cells: Vec::new(), shared: HashMap::new() }
    }

    /// Starts a row, unless it is the current one.
    pub fn enter_row(&mut self, number: u32) {
        if self.rows.last().is_none_or(|row| row.number != number) {
            self.rows.push(Row { number, cells: self.cells.len()..self.cells.len() });
        }
    }

    /// Adds a cell to the current row.
    pub fn add(&mut self, column: u32, value: &DataRef, ty: Option<SqlType>) -> Result<(), &'static str> {
        let address = if let DataRef::SharedString(text) = value { Some(text.as_ptr().addr()) } else { None };
        let span = address.and_then(|address| self.shared.get(&address).copied()).unwrap_or_else(|| {
            let start = self.text.len() as u32;
            let quote = cell::text_of(value).map(|_| b'"');
            self.text.extend(quote);
            cell::write(&mut self.text, value, ty);
            if quote.is_none() && self.text.get(start as usize) == Some(&b'"') {
                self.text.insert(start as usize, b' ');
            }
            self.text.extend(quote);
            let span = FieldSpan { start, end: self.text.len() as u32 };
            self.shared.extend(address.map(|address| (address, span)));
            span
        });
        self.cells.push((column, span));
        self.rows.last_mut().expect("a row is entered first").cells.end += 1;
        if self.text.len() > 2 * LONGEST_RECORD {
            Err("a worksheet holds more than the limit of 2 GiB of text")
        } else {
            Ok(())
        }
    }

    pub fn into_table(mut self) -> Table {
        self.text.resize(self.text.len() + TEXT_PADDING, 0);
        self.shared = HashMap::new();
        for row in &self.rows {
            self.cells[row.cells.clone()].sort_by_key(|&(column, _)| column);
        }
        let sheet = Arc::new(self);
        let pieces = move || -> Pieces {
            let sheet = Arc::clone(&sheet);
            Box::new((0..sheet.rows.len()).step_by(PIECE_ROWS).map(move |start| -> Result<Piece> {
                let end = sheet.rows.len().min(start + PIECE_ROWS);
                let records = SheetRecords { sheet: Arc::clone(&sheet), batch: start..start, end };
                Ok(Box::new(|| Ok(Some(Box::new(records)))))
            }))
        };
        Table { syntax: Syntax::Sheet, pieces: pieces(), position: None, reread: Box::new(move || Ok(pieces())) }
    }
}

struct SheetRecords {
    sheet: Arc<Sheet>,
    batch: Range<usize>,
    end: usize,
}

impl Records for SheetRecords {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        Ok(advance(&mut self.batch, self.end))
    }

    fn fields(&self) -> usize {
        self.sheet.fields
    }

    fn spans(&self, field: usize, rows: Option<&[u32]>, spans: &mut [FieldSpan]) {
        map_rows(&self.sheet.rows[self.batch.clone()], rows, spans, |row| {
            let cells = &self.sheet.cells[row.cells.clone()];
            cells.binary_search_by_key(&field, |&(column, _)| column as usize).map_or(EMPTY, |index| cells[index].1)
        });
    }

    fn text(&self) -> &[u8] {
        &self.sheet.text
    }

    fn is_utf8(&self) -> bool {
        true
    }

    fn has_escapes(&self) -> bool {
        false
    }

    fn locate(&self, row: usize) -> Location {
        let number = u64::from(self.sheet.rows[self.batch.start + row].number) + 1;
        Location { file: self.sheet.name.clone(), unit: "row", number }
    }
}
