//! A declaration that all of a table's files meet.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use planrun_abi::{ColumnSchema, Error, FileFormat, Result, SqlType, TableOptions, TableSchema};
use planrun_batch::{Described, name_key};

use crate::file::DataFile;
use crate::{Files, format, on_all_cores};

/// How many files are described before their columns are merged, which bounds the memory that they take.
const FILES_AT_ONCE: usize = 512;

/// Declares table `name` from the whole of every file, with the options that the files were found under.
///
/// Each type is widened to hold the values of every file. A column that some file lacks is left out, as that file
/// could not be read otherwise; but JSON Lines files lack none, since an absent key is NULL.
pub fn infer(name: &str, files: &Files) -> Result<TableSchema> {
    let mut merged = Merged::default();
    for group in files.all().chunks(FILES_AT_ONCE) {
        let described: Vec<OnceLock<_>> = group.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        on_all_cores(group.len(), &|| {
            let jobs = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < group.len());
            for at in jobs {
                described[at].get_or_init(|| describe(&group[at], &files.options));
            }
        });
        for file in described.into_iter().filter_map(OnceLock::into_inner) {
            merged.add(file?);
        }
    }
    let columns = merged.columns();
    if columns.is_empty() {
        let problem = match files.all() {
            [file] => format!("{} has no columns", file.name()),
            _ => "its files have no column in common".to_owned(),
        };
        return Err(Error::data(format!("table {name}: {problem}\npick other files, or declare the table")));
    }
    Ok(TableSchema { name: name.to_owned(), columns, options: TableOptions::clone(&files.options) })
}

/// The columns of a file and of its folders.
fn describe(file: &DataFile, options: &TableOptions) -> Result<(FileFormat, Described)> {
    let (format, input) = file.open()?;
    let mut described = format::describe(format, input, options)?;
    for partition in &file.partitions {
        let ty = partition.natural_type();
        let from_folder =
            ColumnSchema { name: partition.name.clone(), ty: ty.unwrap_or(SqlType::Varchar), nullable: true };
        // The folder's value is the one that is read, but a type that the file states says more than its spelling.
        match described.columns.iter().position(|column| name_key(&column.name) == partition.key) {
            Some(at) if !described.all_null[at] && partition.value(&described.columns[at], &file.path).is_ok() => {}
            Some(at) => (described.columns[at], described.all_null[at]) = (from_folder, ty.is_none()),
            None => {
                described.columns.push(from_folder);
                described.all_null.push(ty.is_none());
            }
        }
    }
    Ok((format, described))
}

#[derive(Default)]
struct Merged {
    seen: Vec<Seen>,
    /// By name, and by how many columns before it in its file match that name too.
    positions: HashMap<(String, usize), usize>,
    files: usize,
    /// The files that must hold every declared column.
    strict_files: usize,
}

struct Seen {
    column: ColumnSchema,
    all_null: bool,
    files: usize,
    strict_files: usize,
}

impl Merged {
    fn add(&mut self, (format, described): (FileFormat, Described)) {
        let strict = usize::from(format != FileFormat::JsonLines);
        self.files += 1;
        self.strict_files += strict;
        let mut repeats: HashMap<String, usize> = HashMap::new();
        for (column, all_null) in described.columns.into_iter().zip(described.all_null) {
            let key = name_key(&column.name);
            let repeat = *repeats.entry(key.clone()).and_modify(|count| *count += 1).or_default();
            let at = *self.positions.entry((key, repeat)).or_insert_with(|| {
                self.seen.push(Seen { column: column.clone(), all_null, files: 0, strict_files: 0 });
                self.seen.len() - 1
            });
            let seen = &mut self.seen[at];
            if !all_null {
                seen.column.ty = if seen.all_null { column.ty } else { widen(seen.column.ty, column.ty) };
            }
            seen.column.nullable |= column.nullable;
            seen.all_null &= all_null;
            seen.files += 1;
            seen.strict_files += strict;
        }
    }

    fn columns(self) -> Vec<ColumnSchema> {
        let everywhere = self.seen.into_iter().filter(|seen| seen.strict_files == self.strict_files);
        everywhere
            .map(|seen| ColumnSchema { nullable: seen.column.nullable || seen.files < self.files, ..seen.column })
            .collect()
    }
}

/// A type for the values of both.
fn widen(a: SqlType, b: SqlType) -> SqlType {
    use SqlType::*;
    match (a, b) {
        _ if a == b => a,
        _ if a.is_integer() && b.is_integer() => std::cmp::max_by_key(a, b, |ty| ty.physical().width()),
        _ if a.is_exact() && b.is_exact() => {
            let scale = a.scale().max(b.scale());
            // Past the limit, the check of each value still refuses one that does not fit.
            let precision = (whole_digits(a).max(whole_digits(b)) + scale).min(SqlType::MAX_PRECISION);
            Decimal { precision, scale }
        }
        _ if a.is_numeric() && b.is_numeric() => Double,
        (Date | Timestamp, Date | Timestamp) => Timestamp,
        (Date | Timestamp | TimestampTz, Date | Timestamp | TimestampTz) => TimestampTz,
        (Blob, _) | (_, Blob) => Blob,
        _ => Varchar,
    }
}

/// The most digits before the point that a value of an exact type has.
fn whole_digits(ty: SqlType) -> u8 {
    ty.range().map_or(0, |range| range.end().ilog10() as u8 + 1) - ty.scale()
}
