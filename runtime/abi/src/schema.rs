//! Declared tables.

use serde::{Deserialize, Serialize};

use crate::SqlType;

/// A table's last column may have this name. It is in no file: it is a BIGINT that grows from each row to the next,
/// by which the optimiser restores the order of rows that have passed through a join.
pub const POSITION_COLUMN: &str = "@position";

/// A declared table: the contract that each of its files must meet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    /// As declared. Names match in any letter case.
    pub name: String,
    /// Every declared column, read or not.
    pub columns: Vec<ColumnSchema>,
    /// How to find and read its files.
    pub options: TableOptions,
}

/// A column of a table or of a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnSchema {
    /// As declared.
    pub name: String,
    /// The type of its values.
    pub ty: SqlType,
    /// False for NOT NULL.
    pub nullable: bool,
}

/// The options of `CREATE TABLE ... WITH (...)`. What is unset is settled for each file by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableOptions {
    /// A file, folder or glob, relative to `--data` if that is given.
    pub path: Option<String>,
    /// The format, where the files' names do not tell it.
    pub format: Option<FileFormat>,
    /// The ASCII character between fields.
    pub delimiter: Option<u8>,
    /// The ASCII character around fields; 0 where nothing is quoted.
    pub quote: Option<u8>,
    /// Whether a line names the columns. Without one they come in the declared order.
    pub header: Option<bool>,
    /// Lines to pass over at the top of each file.
    pub skip: Option<u32>,
    /// The label of the text encoding, for files without a byte-order mark.
    pub encoding: Option<String>,
    /// The unquoted text that means NULL.
    pub null: Option<String>,
    /// The decimal mark.
    pub decimal: Option<char>,
    /// The mark between groups of digits.
    pub thousands: Option<char>,
    /// A `strptime` pattern for DATE columns.
    pub date_format: Option<String>,
    /// A `strptime` pattern for TIMESTAMP and TIMESTAMPTZ columns.
    pub timestamp_format: Option<String>,
    /// The worksheet of an xlsx file.
    pub sheet: Option<String>,
}

/// A format that tables are read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileFormat {
    /// Delimited text, TSV included.
    Csv,
    /// Apache Parquet.
    Parquet,
    /// An Arrow IPC file or stream.
    Arrow,
    /// One JSON object a line.
    JsonLines,
    /// An Excel workbook.
    Xlsx,
}

impl TableSchema {
    /// The table as its files hold it, without a [`POSITION_COLUMN`].
    pub fn as_stored(&self) -> Self {
        let mut stored = self.clone();
        stored.columns.pop_if(|last| last.name == POSITION_COLUMN && last.ty == SqlType::BigInt);
        stored
    }
}

impl FileFormat {
    /// The format that a file extension or a `format` option names, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "txt" | "psv" => Self::Csv,
            "parquet" | "parq" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "ipc" | "feather" => Self::Arrow,
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            "xlsx" | "xlsm" => Self::Xlsx,
            _ => return None,
        })
    }

    /// The name that the `format` option takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
            Self::JsonLines => "jsonl",
            Self::Xlsx => "xlsx",
        }
    }
}
