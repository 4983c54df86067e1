//! Excel workbooks.

mod cell;
mod sheet;

use std::io::Cursor;
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use planrun_abi::{Error, Result, SqlType, TableOptions};
use planrun_batch::{Buffer, Described, Input, Scan, Source, guard, name_key};

use crate::describe::{describe, without_unnamed_blanks};
use crate::header::{self, SEARCHED_LINES, Search, filled};
use crate::records::Table;
use crate::source::source;
use sheet::Sheet;

/// The columns of a worksheet.
const MOST_COLUMNS: u32 = 16_384;
/// How many rows show the header where nothing is declared.
const SAMPLE: usize = 200;

/// Opens a workbook for a scan, at the worksheet that the table names or else the first that has its columns.
pub fn open_xlsx(input: Input, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    let options = &scan.table.options;
    let mut book = Workbook::open(input)?;
    let mut search = Search::new(&scan.table);
    for name in book.candidates(options)? {
        let place = book.place(&name);
        let mut header = None;
        let mut width = scan.table.columns.len();
        if options.header == Some(false) {
            header = Some((options.skip.unwrap_or(0), (0..scan.table.columns.len()).collect()));
        } else {
            book.top_rows(&name, options, |number, cells| {
                width = cells.len();
                header = search.consider(&cells, &place)?.map(|fields| (number + 1, fields));
                Ok(header.is_none())
            })?;
        }
        let Some((first_row, fields)): Option<(u32, Vec<usize>)> = header else { continue };
        let mut types = vec![Wanted::No; width];
        for column in &scan.columns {
            types[fields[column.declared]] = Wanted::As(scan.table.columns[column.declared].ty);
        }
        let table = book.load(&name, first_row, &types)?;
        return Ok(source(table, scan, scan.columns.iter().map(|column| fields[column.declared])));
    }
    Err(search.failure(&book.input.name, "header and sheet"))
}

/// The columns of the worksheet that the options name, or else of the first that looks like a table.
pub fn describe_xlsx(input: Input, options: &TableOptions) -> Result<Described> {
    let mut book = Workbook::open(input)?;
    let mut chosen: Option<(String, u32, Vec<String>)> = None;
    for name in book.candidates(options)? {
        let (mut numbers, mut rows) = (Vec::new(), Vec::new());
        book.top_rows(&name, options, |number, cells| {
            if numbers.last().is_some_and(|last| last + 1 < number) {
                numbers.push(number - 1);
                rows.push(Vec::new());
            }
            numbers.push(number);
            rows.push(cells);
            Ok(rows.len() < SAMPLE)
        })?;
        let Some(header) = header::guess(&rows) else { continue };
        let is_table = filled(&rows[header]) > 1;
        let width = rows[header..].iter().map(Vec::len).max().unwrap_or(0);
        let (first_row, mut cells) = match options.header {
            Some(false) => (numbers[0], Vec::new()),
            _ => (numbers[header] + 1, rows.swap_remove(header)),
        };
        cells.resize(width, String::new());
        if is_table || chosen.is_none() {
            chosen = Some((name, first_row, cells));
        }
        if is_table {
            break;
        }
    }
    let (name, first_row, cells) = chosen.ok_or_else(|| header::empty(&book.input.name))?;
    header::check_is_names(&cells, &book.place(&name))?;
    let (contents, rows) = describe(book.load(&name, first_row, &vec![Wanted::AsItIs; cells.len()])?, options)?;
    Ok(without_unnamed_blanks(&cells, contents, rows))
}

/// Whether a column's cells are kept.
#[derive(Clone, Copy)]
enum Wanted {
    No,
    AsItIs,
    As(SqlType),
}

struct Workbook {
    input: Input,
    xlsx: Xlsx<Cursor<Buffer>>,
}

impl Workbook {
    fn open(input: Input) -> Result<Self> {
        let bytes = input.read(0, input.len as usize)?;
        let xlsx = guard(|| Xlsx::new(Cursor::new(bytes))).map_err(|reason| {
            Error::data(format!(
                "{} cannot be read as an xlsx workbook: {reason}\nsave it again as .xlsx, without a password",
                input.name
            ))
        })?;
        Ok(Self { input, xlsx })
    }

    /// The worksheet that the options name, or else all, with the hidden ones last.
    fn candidates(&self, options: &TableOptions) -> Result<Vec<String>> {
        let mut sheets: Vec<_> =
            self.xlsx.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
        sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
        let names: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
        let Some(wanted) = &options.sheet else { return Ok(names) };
        let exact = names.iter().find(|name| *name == wanted);
        match exact.or(names.iter().find(|name| name_key(name) == name_key(wanted))) {
            Some(name) => Ok(vec![name.clone()]),
            None => Err(Error::data(format!(
                "{} has no worksheet {wanted:?}\nset the table option sheet to one of {names:?}",
                self.input.name
            ))),
        }
    }

    fn place(&self, sheet: &str) -> String {
        format!("{}, sheet {sheet:?}", self.input.name)
    }

    /// Shows `visit` the number and the cells of each row that could be the header, while it returns true.
    fn top_rows(
        &mut self,
        sheet: &str,
        options: &TableOptions,
        mut visit: impl FnMut(u32, Vec<String>) -> Result<bool>,
    ) -> Result<()> {
        let (mut current, mut cells, mut rows) = (0, Vec::new(), 0);
        let mut outcome = Ok(true);
        self.cells(sheet, options.skip.unwrap_or(0), &mut |row, column, value| {
            if row != current && !cells.is_empty() {
                rows += 1;
                outcome = visit(current, std::mem::take(&mut cells));
                if outcome != Ok(true) || rows == SEARCHED_LINES {
                    return Ok(false);
                }
            }
            current = row;
            let mut text = Vec::new();
            cell::write(&mut text, value, None);
            cells.resize(cells.len().max(column as usize + 1), String::new());
            cells[column as usize] = String::from_utf8_lossy(&text).into_owned();
            Ok(true)
        })?;
        if outcome? && !cells.is_empty() {
            visit(current, cells)?;
        }
        Ok(())
    }

    /// The rows from `first_row` on.
    fn load(&mut self, name: &str, first_row: u32, types: &[Wanted]) -> Result<Table> {
        let mut sheet = Sheet::new(self.place(name), types.len());
        self.cells(name, first_row, &mut |row, column, value| {
            // What stands to the right of the table makes no row of it.
            if let Some(wanted) = types.get(column as usize) {
                sheet.enter_row(row);
                match *wanted {
                    Wanted::No => {}
                    Wanted::AsItIs => sheet.add(column, value, None)?,
                    Wanted::As(ty) => sheet.add(column, value, Some(ty))?,
                }
            }
            Ok(true)
        })?;
        Ok(sheet.into_table())
    }

    /// Shows `visit` the row, column and value of each cell that holds something, while it returns true.
    fn cells(&mut self, sheet: &str, first_row: u32, visit: &mut Visit) -> Result<()> {
        let walk = || -> Result<(), Box<dyn std::error::Error>> {
            let mut reader = self.xlsx.worksheet_cells_reader(sheet)?;
            while let Some(cell) = reader.next_cell()? {
                let ((row, column), value) = (cell.get_position(), cell.get_value());
                if column >= MOST_COLUMNS || row == u32::MAX {
                    return Err("a cell lies outside the worksheet".into());
                }
                let is_empty = *value == DataRef::Empty || cell::text_of(value) == Some("");
                if row >= first_row && !is_empty && !visit(row, column, value)? {
                    break;
                }
            }
            Ok(())
        };
        guard(walk).map_err(|reason| self.input.damaged(reason))
    }
}

type Visit<'a> = dyn FnMut(u32, u32, &DataRef) -> Result<bool, &'static str> + 'a;
