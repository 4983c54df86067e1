//! An Excel workbook of one sheet. Rows go to a temporary file as they come, and are zipped at the end.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use planrun_abi::{ColumnSchema, Error, Result, SqlType};
use planrun_batch::{Chunk, Sink, Values};
use planrun_value::calendar::MICROS_PER_DAY;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, FormatBorder, Workbook, XlsxError};
use unicode_width::UnicodeWidthStr;

use crate::cells::{Cells, Datum};
use crate::destination::Blame;
use crate::{Destination, Encoder, into_inner, lock};

/// Excel's limits. The header takes one of a sheet's 2^20 rows.
const MOST_ROWS: usize = (1 << 20) - 1;
const MOST_COLUMNS: usize = 1 << 14;
const MOST_CHARACTERS: usize = 32_767;
const MOST_DIGITS: usize = 15;
const MOST_DECIMAL_PLACES: u8 = 30;
const LONGEST_SHEET_NAME: usize = 31;

/// Excel's number for 1970-01-01.
const EPOCH_SERIAL: f64 = 25_569.0;
/// From 1900-03-01 to the end of 9999. Excel counts a 29 February 1900, so programs disagree on earlier days.
const SERIALS: std::ops::Range<f64> = 61.0..2_958_466.0;

const WIDEST_COLUMN: usize = 60;
/// What a header needs beyond its text, for bold type and the filter's button.
const HEADER_MARGIN: usize = 3;

pub fn encoder(title: &str, columns: &[ColumnSchema], out: Destination) -> Result<Box<dyn Encoder>> {
    if columns.len() > MOST_COLUMNS {
        return Err(too_large(&format!(
            "the result has more than the {MOST_COLUMNS} columns that an xlsx sheet holds"
        )));
    }
    let blame = out.blame();
    let workbook = start(title, columns).map_err(|error| blame.explain(error))?;
    let widths = columns.iter().map(|column| column.name.width() + HEADER_MARGIN).collect();
    let sheet = Mutex::new(Sheet { workbook, rows: 0, widths });
    Ok(Box::new(XlsxEncoder { columns: columns.to_vec(), sheet, appended: AtomicUsize::new(0), out, blame }))
}

fn start(title: &str, columns: &[ColumnSchema]) -> Result<Workbook, XlsxError> {
    let mut workbook = Workbook::new();
    // The default is the present time, which would make every run's bytes differ.
    workbook.set_properties(&DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?));
    let sheet = workbook.add_worksheet_with_constant_memory()?;
    sheet.set_name(sheet_name(title))?.set_freeze_panes(1, 0)?;
    let header = Format::new().set_bold().set_background_color(0xE9_EEF5).set_border_bottom(FormatBorder::Thin);
    for (index, column) in (0..).zip(columns) {
        if let Some(pattern) = number_format(column.ty) {
            sheet.set_column_format(index, &Format::new().set_num_format(pattern))?;
        }
        sheet.write_string_with_format(0, index, &column.name, &header)?;
    }
    Ok(workbook)
}

/// The title, within Excel's rules for the name of a sheet.
fn sheet_name(title: &str) -> String {
    let allowed =
        |character: char| !character.is_control() && character.len_utf16() == 1 && !r"[]:*?/\'".contains(character);
    let name: String =
        title.chars().take(LONGEST_SHEET_NAME).map(|found| if allowed(found) { found } else { '_' }).collect();
    // Excel keeps the name History for itself.
    if name.trim().is_empty() || name.eq_ignore_ascii_case("history") { "Result".to_owned() } else { name }
}

fn number_format(ty: SqlType) -> Option<String> {
    Some(match ty {
        SqlType::Decimal { scale: scale @ 1.., .. } => {
            format!("#,##0.{}", "0".repeat(scale.min(MOST_DECIMAL_PLACES).into()))
        }
        // Years and ids are integers, so these get no separators.
        _ if ty.is_exact() => "0".to_owned(),
        SqlType::Date => "yyyy-mm-dd".to_owned(),
        SqlType::Time => "hh:mm:ss".to_owned(),
        SqlType::Timestamp | SqlType::TimestampTz => "yyyy-mm-dd hh:mm:ss".to_owned(),
        _ => return None,
    })
}

fn too_large(problem: &str) -> Error {
    Error::data(format!("{problem}\nmake the result smaller, or write it as csv or parquet"))
}

struct XlsxEncoder {
    columns: Vec<ColumnSchema>,
    sheet: Mutex<Sheet>,
    /// Counted ahead of the slow commits, so that too many are refused early.
    appended: AtomicUsize,
    out: Destination,
    blame: Blame,
}

struct Sheet {
    workbook: Workbook,
    rows: u32,
    widths: Vec<usize>,
}

impl Sink for XlsxEncoder {
    fn chunk(&self) -> Box<dyn Chunk + '_> {
        Box::new(XlsxChunk { encoder: self, contents: Vec::new(), widths: vec![0; self.columns.len()] })
    }
}

impl Encoder for XlsxEncoder {
    fn finish(mut self: Box<Self>) -> Result<Destination> {
        into_inner(self.sheet).save(&mut self.out).map_err(|error| self.blame.explain(error))?;
        Ok(self.out)
    }
}

impl Sheet {
    fn add(&mut self, contents: Vec<Content>) -> Result<(), XlsxError> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        for (content, column) in contents.into_iter().zip((0..self.widths.len() as u16).cycle()) {
            self.rows += u32::from(column == 0);
            match content {
                Content::Blank => continue,
                Content::Boolean(boolean) => sheet.write_boolean(self.rows, column, boolean)?,
                Content::Number(number) => sheet.write_number(self.rows, column, number)?,
                Content::Text(text) => sheet.write_string(self.rows, column, text)?,
            };
        }
        Ok(())
    }

    fn save(mut self, out: &mut Destination) -> Result<(), XlsxError> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        for (column, width) in (0..).zip(&self.widths) {
            sheet.set_column_width(column, (*width).min(WIDEST_COLUMN) as f64 + 1.5)?;
        }
        sheet.autofilter(0, 0, self.rows, self.widths.len().saturating_sub(1) as u16)?;
        self.workbook.save_to_writer(Unfailing(out))
    }
}

/// Hides write errors from the zip library, which would print them. The destination reports them at its commit.
struct Unfailing<'a>(&'a mut Destination);

impl Write for Unfailing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.0.write(bytes).unwrap_or(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Content {
    Blank,
    Boolean(bool),
    Number(f64),
    Text(Box<str>),
}

struct XlsxChunk<'a> {
    encoder: &'a XlsxEncoder,
    contents: Vec<Content>,
    widths: Vec<usize>,
}

impl Chunk for XlsxChunk<'_> {
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        if self.encoder.appended.fetch_add(rows, Ordering::Relaxed) + rows > MOST_ROWS {
            return Err(too_large(&format!("the result has more than the {MOST_ROWS} rows that an xlsx sheet holds")));
        }
        let (columns, mut scratch) = (Cells::of(&self.encoder.columns, columns), Vec::new());
        for row in 0..rows {
            for ((column, widest), schema) in columns.iter().zip(&mut self.widths).zip(&self.encoder.columns) {
                let Some(value) = column.get(row) else {
                    self.contents.push(Content::Blank);
                    continue;
                };
                let text = value.text(&mut scratch);
                if text.len() > MOST_CHARACTERS && text.encode_utf16().count() > MOST_CHARACTERS {
                    let name = &schema.name;
                    return Err(too_large(&format!(
                        "a value of column {name} has more than the {MOST_CHARACTERS} characters that an xlsx cell holds"
                    )));
                }
                let content = content(&value, column.ty, text);
                *widest = shown_width(&content, column.ty, text).max(*widest);
                self.contents.push(content);
            }
        }
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let mut sheet = lock(&self.encoder.sheet);
        sheet.widths.iter_mut().zip(self.widths).for_each(|(widest, width)| *widest = width.max(*widest));
        sheet.add(self.contents).map_err(|error| self.encoder.blame.explain(error))
    }
}

/// A value as Excel can hold it, which is as its `text` wherever a number would change it.
fn content(value: &Datum, ty: SqlType, text: &str) -> Content {
    let days = || *value.get::<i64>() as f64 / MICROS_PER_DAY as f64;
    let serial = |days: f64| Some(days + EPOCH_SERIAL).filter(|serial| SERIALS.contains(serial));
    let significant = || text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let number = match ty {
        SqlType::Boolean => return Content::Boolean(*value.get::<u8>() != 0),
        SqlType::Date => serial((*value.get::<i32>()).into()),
        SqlType::Time => Some(days()).filter(|&days| days < 1.0),
        SqlType::Timestamp | SqlType::TimestampTz => serial(days()),
        // Going by the text keeps a REAL's 0.1 from becoming 0.10000000149.
        _ if ty.is_float() || ty.is_exact() && significant() <= MOST_DIGITS => text.parse().ok(),
        _ => None,
    };
    number.filter(|number: &f64| number.is_finite()).map_or_else(|| Content::Text(text.into()), Content::Number)
}

/// About how many digits wide a cell is, in its column's number format.
fn shown_width(content: &Content, ty: SqlType, text: &str) -> usize {
    match (content, ty) {
        (Content::Number(_), SqlType::Decimal { .. }) => text.len() + text.find('.').unwrap_or(0) / 3,
        (Content::Number(_), SqlType::Real | SqlType::Double) => text.len().min("-1.23457E+100".len()),
        (Content::Number(_), SqlType::Time) => "hh:mm:ss".len(),
        (Content::Number(_), SqlType::Timestamp | SqlType::TimestampTz) => "yyyy-mm-dd hh:mm:ss".len(),
        _ => text.width(),
    }
}
