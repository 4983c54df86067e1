//! JSON and JSON Lines: an object for each row, on a line of its own.

use planrun_abi::{ColumnSchema, SqlType, Str};

use super::Dialect;
use super::plain::copy_if_plain;
use crate::cells::{Datum, unique_names};

pub struct Json {
    is_array: bool,
    /// All that comes before each column's value.
    keys: Vec<Vec<u8>>,
}

impl Json {
    pub fn array(columns: &[ColumnSchema]) -> Self {
        Self::new(columns, true)
    }

    pub fn lines(columns: &[ColumnSchema]) -> Self {
        Self::new(columns, false)
    }

    fn new(columns: &[ColumnSchema], is_array: bool) -> Self {
        let key = |(index, name): (usize, String)| {
            let mut key = Vec::from(match (index, is_array) {
                (0, true) => ",\n{",
                (0, false) => "{",
                _ => ",",
            });
            write_string(&mut key, &name);
            key.push(b':');
            key
        };
        Self { is_array, keys: unique_names(columns).into_iter().enumerate().map(key).collect() }
    }
}

impl Dialect for Json {
    const NULL: &[u8] = b"null";

    fn head(&self, out: &mut Vec<u8>, _: &[ColumnSchema]) {
        out.extend(self.is_array.then_some(b'['));
    }

    #[inline(always)]
    fn begin_value(&self, out: &mut Vec<u8>, column: usize, _: SqlType) {
        out.extend_from_slice(&self.keys[column]);
    }

    fn text(&self, out: &mut Vec<u8>, text: &str) {
        write_string(out, text);
    }

    #[inline(always)]
    fn varchar(&self, out: &mut Vec<u8>, view: &Str, text: &str) {
        out.push(b'"');
        if !copy_if_plain(out, view, text, needs_escape) {
            write_escaped(out, text);
        }
        out.push(b'"');
    }

    #[inline(always)]
    fn plain(&self, out: &mut Vec<u8>, value: &Datum, ty: SqlType) {
        // JSON has no number for NaN or the infinities.
        let is_string = match ty {
            SqlType::Real => !value.get::<f32>().is_finite(),
            SqlType::Double => !value.get::<f64>().is_finite(),
            _ => ty != SqlType::Boolean && !ty.is_exact(),
        };
        if is_string {
            out.push(b'"');
        }
        value.write(out);
        if is_string {
            out.push(b'"');
        }
    }

    #[inline(always)]
    fn end_row(&self, out: &mut Vec<u8>) {
        out.push(b'}');
        if !self.is_array {
            out.push(b'\n');
        }
    }

    fn separator_len(&self) -> usize {
        self.is_array.into()
    }

    fn tail(&self, out: &mut Vec<u8>, rows: u64) {
        if self.is_array {
            out.extend_from_slice(if rows == 0 { b"]\n" } else { b"\n]\n" });
        }
    }
}

#[inline(always)]
fn needs_escape(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_escaped(out, text);
    out.push(b'"');
}

fn write_escaped(out: &mut Vec<u8>, text: &str) {
    let mut rest = text.as_bytes();
    while let Some(at) = rest.iter().position(|&byte| needs_escape(byte)) {
        out.extend_from_slice(&rest[..at]);
        match rest[at] {
            byte @ (b'"' | b'\\' | b'\n' | b'\r' | b'\t') => out.extend(byte.escape_ascii()),
            byte => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
        }
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
}
