//! Telling the header from titles and data, in a CSV file or a worksheet.

use std::collections::{HashMap, HashSet};

use planrun_abi::{Error, Result, TableSchema};
use planrun_batch::{match_names, name_key};

/// How many lines from the top the header may lie.
pub const SEARCHED_LINES: usize = 1000;

/// A search for the first row that holds every declared name.
pub struct Search<'a> {
    table: &'a TableSchema,
    wanted: HashSet<String>,
    /// The row that came nearest, and how near.
    nearest: Option<((usize, usize), Vec<String>)>,
}

impl<'a> Search<'a> {
    pub fn new(table: &'a TableSchema) -> Self {
        Self { table, wanted: table.columns.iter().map(|column| name_key(&column.name)).collect(), nearest: None }
    }

    /// The position of each declared column, if `cells` is the header.
    pub fn consider(&mut self, cells: &[String], file: &str) -> Result<Option<Vec<usize>>> {
        let as_declared = |(cell, column): (&String, &planrun_abi::ColumnSchema)| *cell == column.name;
        if cells.len() == self.table.columns.len() && cells.iter().zip(&self.table.columns).all(as_declared) {
            return Ok(Some((0..cells.len()).collect()));
        }
        // A declaration may name a repeated or empty cell as `describe` does.
        for names in [cells, &column_names(cells)] {
            let held: HashSet<String> = names.iter().map(|name| name_key(name)).collect();
            let matched = held.intersection(&self.wanted).count();
            if matched == self.wanted.len() {
                return match_names(self.table, names, file).map(Some);
            }
            let nearness = (matched, filled(cells).min(2));
            if self.nearest.as_ref().is_none_or(|(nearest, _)| nearness > *nearest) {
                self.nearest = Some((nearness, cells.to_vec()));
            }
        }
        Ok(None)
    }

    /// Why no row was the header. `options` names those that could mend a file in which no name was found at all.
    pub fn failure(self, file: &str, options: &str) -> Error {
        let Some(((matched, 1..), cells)) = self.nearest else { return empty(file) };
        let cells: Vec<String> = cells.iter().map(|cell| cell.chars().take(60).collect()).collect();
        let mut error = match_names(self.table, &cells, file).err().unwrap_or_else(|| empty(file));
        if matched == 0 {
            error.message += &format!("\nno line holds any declared name: see the table options {options}");
        }
        error
    }
}

pub fn empty(file: &str) -> Error {
    Error::data(format!("{file} is empty: it has no header\nwrite or copy the file again"))
}

/// A name for each cell of a header: `column3` for an empty third cell, and `a_1` and `a_2` for two named `a`.
pub fn column_names(cells: &[String]) -> Vec<String> {
    let mut counts: HashMap<String, (usize, usize)> = HashMap::new();
    for cell in cells {
        counts.entry(name_key(cell)).or_default().0 += 1;
    }
    let name = |(position, cell): (usize, &String)| {
        let (total, seen) = counts.get_mut(&name_key(cell)).expect("every cell is counted");
        *seen += 1;
        let mut name = match cell.trim() {
            "" => format!("column{}", position + 1),
            name if *total == 1 => return name.to_owned(),
            name => format!("{name}_{seen}"),
        };
        while counts.contains_key(&name_key(&name)) {
            name.push('_');
        }
        name
    };
    cells.iter().enumerate().map(name).collect()
}

/// Which of the first `rows` of a file is its header, where nothing is declared.
///
/// A row is a title if a fuller one follows it that looks more like a header.
pub fn guess(rows: &[Vec<String>]) -> Option<usize> {
    let mut filled_rows = (0..rows.len()).filter(|&row| filled(&rows[row]) > 0);
    let mut header = filled_rows.next()?;
    while let Some(fuller) = filled_rows.find(|&row| filled(&rows[row]) > filled(&rows[header])) {
        let (cells, next) = (&rows[fuller], rows.get(fuller + 1).map_or(&[][..], Vec::as_slice));
        let is_all_names = !cells.iter().any(|cell| is_value(cell));
        let is_comment = rows[header][0].starts_with('#');
        let is_apart = rows[header..fuller].iter().any(|cells| filled(cells) == 0);
        let is_slight = filled(&rows[header]) * 2 < filled(cells);
        // The header of an exported index column lacks just its first name.
        let lacks_first = rows[header][0].trim().is_empty() && filled(&rows[header]) + 1 == filled(cells);
        let is_title = match is_all_names {
            true if next.iter().any(|cell| is_value(cell)) => true,
            true => is_comment || is_apart || is_slight || filled(&rows[header]) == 1 && !lacks_first,
            false => is_comment || is_slight && cells.iter().any(|cell| !is_value(cell) && !cell.trim().is_empty()),
        };
        if !is_title {
            break;
        }
        header = fuller;
    }
    // Comments above the header may hold as many delimiters as it does.
    let is_remark = |row: &Vec<String>| filled(row) == 0 || row[0].starts_with("# ");
    let after_remarks = (header..rows.len()).find(|&row| !is_remark(&rows[row]));
    Some(after_remarks.filter(|&row| !rows[row].iter().any(|cell| is_value(cell))).unwrap_or(header))
}

/// Refuses a header that is plainly a row of data, which would otherwise go missing.
pub fn check_is_names(cells: &[String], file: &str) -> Result<()> {
    let numbers: Option<Vec<i64>> = cells.iter().map(|cell| cell.trim().parse().ok()).collect();
    let is_series =
        numbers.is_some_and(|numbers| numbers.len() > 1 && numbers.is_sorted_by(|a, b| a.abs_diff(*b) == 1 && a < b));
    if is_series || !cells.iter().all(|cell| is_value(cell)) {
        return Ok(());
    }
    Err(Error::data(format!(
        "{file} starts with values, not with a header\ndeclare its columns, with the table option header = false"
    )))
}

/// How many cells hold something.
pub fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// Whether a cell looks like a number, a date or a time.
fn is_value(cell: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_digit() || b" +-.,/:".contains(&byte);
    cell.bytes().all(is_part) && cell.bytes().any(|byte| byte.is_ascii_digit())
}
