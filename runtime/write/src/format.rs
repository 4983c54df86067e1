//! The output formats and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use planrun_abi::Error;

/// A format that results are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Comma-separated values.
    Csv,
    /// Aligned columns, for a terminal.
    Table,
    /// Tab-separated values, quoted as CSV is.
    Tsv,
    /// An array of objects.
    Json,
    /// One object a line.
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// The Arrow IPC file format.
    Arrow,
    /// An Excel workbook of one sheet.
    Xlsx,
    /// CSV that is safe to open in a spreadsheet.
    ExcelCsv,
    /// A GitHub-flavoured Markdown table.
    Markdown,
    /// One self-contained page.
    Html,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 11] = [
        Self::Csv,
        Self::Table,
        Self::Tsv,
        Self::Json,
        Self::JsonLines,
        Self::Parquet,
        Self::Arrow,
        Self::Xlsx,
        Self::ExcelCsv,
        Self::Markdown,
        Self::Html,
    ];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        self.spellings().0
    }

    /// The name of every format.
    pub fn names() -> [&'static str; Self::ALL.len()] {
        Self::ALL.map(Self::name)
    }

    /// The format that a file's extension asks for, in any letter case.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        let extension = path.as_ref().extension()?;
        Self::ALL
            .into_iter()
            .find(|format| format.spellings().1.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    /// Whether it is anything but text, and so unfit for a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::Xlsx)
    }

    /// The name, and the file extensions.
    fn spellings(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Csv => ("csv", &["csv"]),
            Self::Table => ("table", &["txt"]),
            Self::Tsv => ("tsv", &["tsv", "tab"]),
            Self::Json => ("json", &["json"]),
            Self::JsonLines => ("jsonl", &["jsonl", "ndjson"]),
            Self::Parquet => ("parquet", &["parquet", "parq", "pq"]),
            Self::Arrow => ("arrow", &["arrow", "feather", "ipc"]),
            Self::Xlsx => ("xlsx", &["xlsx"]),
            Self::ExcelCsv => ("excel-csv", &[]),
            Self::Markdown => ("markdown", &["md", "markdown"]),
            Self::Html => ("html", &["html", "htm"]),
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|format| name.eq_ignore_ascii_case(format.name()));
        found.ok_or_else(|| {
            Error::usage(format!("unknown format {name:?}\nthe formats are {}", Self::names().join(", ")))
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
