//! SQL functions that generated code calls.
//!
//! Each is a safe Rust function inside its file's `natives!` list, which derives its signature from its Rust types.

#[macro_use]
mod declare;

mod arithmetic;
mod calendar;
mod call;
mod casts;
mod control;
mod encodings;
mod field;
mod json;
mod like;
mod limits;
mod maths;
mod part;
mod picture;
mod regexp;
mod rewriting;
mod rounding;
mod rows;
mod similarity;
mod statistics;
#[cfg(test)]
mod tests;
mod text;
mod time_format;
mod types;
mod wide;
mod zones;

use std::any::Any;

pub use call::{Call, Site};
pub use like::LikeToken;
use limits::{check_length, quoted};
pub use part::Part;
use planrun_abi::{NativeFn, SqlType};
use planrun_batch::Arena;
pub use rounding::RoundingMode;
pub use types::{Answer, Argument, Bytes, Date, Decimal, Rest, Result, Text, Time, Timestamp, TimestampTz};

/// One overload of a SQL function written in Rust. It is NULL if any argument is.
#[derive(Debug)]
pub struct Native {
    /// The name that SQL calls it by. One that starts with `_` is for the compiler's own use.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// The names of its arguments.
    pub param_names: &'static [&'static str],
    /// The types of its arguments.
    pub params: &'static [SqlType],
    /// Whether the last argument may repeat.
    pub variadic: bool,
    /// The type of its result.
    pub result: SqlType,
    /// Whether it can be NULL although no argument is.
    pub can_be_null: bool,
    /// Whether it can fail.
    pub can_fail: bool,
    /// One line for the reference page.
    pub doc: &'static str,
    /// Its code.
    pub code: NativeFn,
}

/// Every native function, under its heading in the reference page.
pub static SECTIONS: &[(&str, &[Native])] = &[
    ("Numbers", maths::NATIVES),
    ("Numbers", statistics::NATIVES),
    ("Text", rewriting::NATIVES),
    ("Text", similarity::NATIVES),
    ("Text", rows::NATIVES),
    ("Patterns", regexp::NATIVES),
    ("Dates and times", arithmetic::NATIVES),
    ("Dates and times", calendar::NATIVES),
    ("Dates and times", zones::NATIVES),
    ("Formatting", field::NATIVES),
    ("Formatting", picture::NATIVES),
    ("Formatting", time_format::NATIVES),
    ("JSON", json::NATIVES),
    ("Hashes and encodings", encodings::NATIVES),
    ("Numbers", rounding::NATIVES),
    ("Text", text::NATIVES),
    ("Patterns", like::NATIVES),
    ("Dates and times", control::NATIVES),
    ("Conversion", casts::NATIVES),
    ("Wide arithmetic", wide::NATIVES),
];

/// Every native function.
pub fn natives() -> impl Iterator<Item = &'static Native> {
    SECTIONS.iter().flat_map(|(_, natives)| *natives)
}

impl Native {
    /// The name that an image imports it by, such as `lpad(VARCHAR,BIGINT,VARCHAR)`.
    pub fn symbol(&self) -> String {
        let params: Vec<_> = self.params.iter().map(SqlType::to_string).collect();
        format!("{}({})", self.name, params.join(","))
    }
}

impl PartialEq for Native {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.params) == (other.name, other.params)
    }
}

impl Eq for Native {}

impl std::hash::Hash for Native {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.name, self.params).hash(state);
    }
}

/// One worker's memory for the calls it makes.
#[derive(Default)]
pub struct Scratch {
    /// Holds the long strings that functions return. The engine clears it between batches.
    pub strings: Arena,
    /// Why the last call that failed did so.
    pub failure: String,
    /// The instant that `now()` gives throughout the run, in microseconds.
    pub now: i64,
    /// What each call site keeps between rows, such as a compiled pattern.
    pub sites: Vec<Option<Box<dyn Any + Send>>>,
    /// Where a function builds a VARCHAR.
    pub text: String,
    /// Where a function builds a BLOB.
    pub bytes: Vec<u8>,
}
