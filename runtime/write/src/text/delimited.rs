//! CSV, TSV, and CSV for spreadsheets.

use planrun_abi::{ColumnSchema, SqlType, Str};

use super::Dialect;
use super::plain::copy_if_plain;

/// Fields parted by `DELIMITER`, and quoted only where they must be.
pub struct Delimited<const DELIMITER: u8, const EXCEL: bool>;

impl<const DELIMITER: u8, const EXCEL: bool> Delimited<DELIMITER, EXCEL> {
    #[inline(always)]
    fn needs_quotes(byte: u8) -> bool {
        // A spreadsheet may split on any of the usual separators, by its locale.
        let splits = (byte == DELIMITER) | EXCEL & ((byte == b';') | (byte == b'\t'));
        splits | (byte == b'"') | (byte == b'\n') | (byte == b'\r')
    }

    fn write_quoted(out: &mut Vec<u8>, prefix: &[u8], text: &str) {
        out.push(b'"');
        out.extend_from_slice(prefix);
        let mut start = 0;
        for quote in memchr::memchr_iter(b'"', text.as_bytes()) {
            // The quote ends one piece and starts the next, which doubles it.
            out.extend_from_slice(&text.as_bytes()[start..=quote]);
            start = quote;
        }
        out.extend_from_slice(&text.as_bytes()[start..]);
        out.push(b'"');
    }
}

impl<const DELIMITER: u8, const EXCEL: bool> Dialect for Delimited<DELIMITER, EXCEL> {
    const NULL: &[u8] = b"";

    fn head(&self, out: &mut Vec<u8>, columns: &[ColumnSchema]) {
        if EXCEL {
            out.extend_from_slice("\u{feff}".as_bytes());
        }
        for (index, column) in columns.iter().enumerate() {
            self.begin_value(out, index, column.ty);
            self.text(out, &column.name);
        }
        self.end_row(out);
    }

    #[inline(always)]
    fn begin_value(&self, out: &mut Vec<u8>, column: usize, _: SqlType) {
        if column > 0 {
            out.push(DELIMITER);
        }
    }

    fn text(&self, out: &mut Vec<u8>, text: &str) {
        if EXCEL && is_like_formula(text) {
            Self::write_quoted(out, b"'", text);
        } else if text.is_empty() || text.bytes().any(Self::needs_quotes) {
            Self::write_quoted(out, b"", text);
        } else {
            out.extend_from_slice(text.as_bytes());
        }
    }

    #[inline(always)]
    fn varchar(&self, out: &mut Vec<u8>, view: &Str, text: &str) {
        if EXCEL && is_like_formula(text) {
            Self::write_quoted(out, b"'", text);
        } else if text.is_empty() || !copy_if_plain(out, view, text, Self::needs_quotes) {
            Self::write_quoted(out, b"", text);
        }
    }

    #[inline(always)]
    fn end_row(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(if EXCEL { b"\r\n" } else { b"\n" });
    }
}

/// Whether a spreadsheet might evaluate `text`. Some pass over leading spaces, and take full-width signs too.
fn is_like_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
