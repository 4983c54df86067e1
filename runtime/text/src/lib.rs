//! The CSV, JSON Lines and xlsx readers.
//!
//! Each format turns a file into batches of records whose fields are spans of text. One conversion then makes values
//! of the fields that a scan asks for, and one judge finds the types of a file that has no declaration.

mod convert;
mod csv;
mod describe;
mod header;
mod json;
mod records;
mod source;
mod text;
mod xlsx;

pub use csv::{describe_csv, open_csv};
pub use json::{describe_json_lines, open_json_lines};
pub use xlsx::{describe_xlsx, open_xlsx};
