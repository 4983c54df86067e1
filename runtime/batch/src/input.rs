//! What a reader is given, and what it can tell of a file without a declaration.

use std::fs::File;

use planrun_abi::ColumnSchema;

/// One data file, open for reading.
pub struct Input {
    /// The file as the user named it, for messages.
    pub name: String,
    /// A regular file, to be read by offset: other scans may share its position.
    pub file: File,
    /// Its length when it was opened.
    pub len: u64,
}

/// What a file holds, judged from the whole of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Described {
    /// Its flat columns, each with the narrowest usual type that keeps every value.
    pub columns: Vec<ColumnSchema>,
    /// For each column, whether it holds nothing but NULLs, so that its type is only a guess.
    pub all_null: Vec<bool>,
    /// The number of rows.
    pub rows: u64,
}
