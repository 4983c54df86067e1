//! Finding, reading, checking and declaring tables that lie in scratch folders.

mod finding;
mod inferring;
mod reading;
mod round_trip;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use planrun_abi::{ColumnSchema, Result, SqlType, TableOptions, TableSchema, Value};
use planrun_batch::{Column, Scan, Sink, Values};
use planrun_tables::{Files, Locations, Progress};
use planrun_value::Rounding;
use planrun_write::{Destination, Format, Writer};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    /// A folder of files, each given by its path and its text.
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| folder.write(path, text));
        folder
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    /// Writes `rows` of the columns of `table`, where `NULL` is NULL.
    fn write_rows(&self, path: &str, format: Format, table: &TableSchema, rows: &[&[&str]]) {
        let writer = Writer::new(format, "", &table.columns, Destination::file(self.path(path)).unwrap()).unwrap();
        let mut chunk = writer.chunk();
        for row in rows {
            let (mut alive, mut columns) = (Vec::new(), Vec::new());
            for (&text, &ColumnSchema { ty, .. }) in row.iter().zip(&table.columns) {
                let value = (text != "NULL").then(|| planrun_value::parse(text, ty, Rounding::Refuse).unwrap());
                let mut values = Values::new(ty.physical(), 1);
                values.set(0, value.as_ref().map(|value| value.to_cell(ty)));
                alive.push(value);
                columns.push(values);
            }
            chunk.append(&columns.iter().collect::<Vec<_>>(), 1).unwrap();
        }
        chunk.seal().and_then(|()| chunk.commit()).unwrap();
        writer.finish().unwrap();
    }

    /// As `--data`.
    fn data(&self) -> Locations {
        Locations { data: Some(self.0.path().to_owned()), ..Locations::default() }
    }

    /// As `--table T=PATH`, for each of `paths`.
    fn given(&self, paths: &[&str]) -> Locations {
        let tables = paths.iter().map(|path| ("T".to_owned(), self.path(path).display().to_string()));
        Locations { tables: tables.collect(), ..self.data() }
    }

    fn files(&self, table: &TableSchema) -> Files {
        planrun_tables::find(table, &self.data()).unwrap()
    }

    /// The rows of the table, or the error.
    fn read(&self, table: &TableSchema) -> String {
        let rows = read(&self.files(table), Scan::whole(Arc::new(table.clone())), &Arc::default());
        self.relative(&rows.unwrap_or_else(|error| error.message))
    }

    fn relative(&self, text: &str) -> String {
        text.replace(&self.path("").display().to_string(), "")
    }
}

/// Table `t`.
fn table(columns: &[(&str, SqlType)]) -> TableSchema {
    let columns = columns.iter().map(|&(name, ty)| ColumnSchema { name: name.into(), ty, nullable: true });
    TableSchema { name: "t".into(), columns: columns.collect(), options: TableOptions::default() }
}

/// The rows of a scan, with commas between values and spaces between rows.
fn read(files: &Files, scan: Scan, progress: &Arc<Progress>) -> Result<String> {
    let (mut source, mut all) = (files.open(scan.clone(), progress)?, Vec::new());
    while let Some(mut part) = source.next_part()? {
        while let Some(rows) = part.next_batch()? {
            let mut batch = vec![Vec::new(); rows];
            for index in 0..scan.columns.len() {
                let ty = scan.schema(index).ty;
                let mut column = Column::new(ty.physical());
                part.read(index, None, &mut column)?;
                let values = column.flatten(rows);
                for (row, texts) in batch.iter_mut().enumerate() {
                    // SAFETY: the strings live until the next batch.
                    let value = values.get(row).map_or(Value::Null, |cell| unsafe { Value::from_cell(&cell, ty) });
                    texts.push(planrun_value::to_text(&value, ty));
                }
            }
            all.extend(batch.iter().map(|texts| texts.join(",")));
        }
    }
    Ok(all.join(" "))
}
