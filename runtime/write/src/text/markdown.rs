//! A table in GitHub-flavoured Markdown.

use planrun_abi::{ColumnSchema, SqlType};

use super::Dialect;
use crate::cells::write_visible_char;

pub struct Markdown;

impl Dialect for Markdown {
    const NULL: &[u8] = b"";

    fn head(&self, out: &mut Vec<u8>, columns: &[ColumnSchema]) {
        for (index, column) in columns.iter().enumerate() {
            self.begin_value(out, index, column.ty);
            self.text(out, &column.name);
        }
        self.end_row(out);
        for (index, column) in columns.iter().enumerate() {
            self.begin_value(out, index, column.ty);
            out.extend_from_slice(if column.ty.is_numeric() { b"---:" } else { b"---" });
        }
        self.end_row(out);
    }

    fn begin_value(&self, out: &mut Vec<u8>, column: usize, _: SqlType) {
        out.extend_from_slice(if column == 0 { b"| " } else { b" | " });
    }

    fn text(&self, out: &mut Vec<u8>, text: &str) {
        let is_letter = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        for (at, character) in text.char_indices() {
            match character {
                // Inside a word an underscore emphasises nothing.
                '_' if is_letter(at.wrapping_sub(1)) && is_letter(at + 1) => out.push(b'_'),
                '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend([b'\\', character as u8]),
                // Not every renderer honours a backslash before these.
                '<' => out.extend_from_slice(b"&lt;"),
                '&' => out.extend_from_slice(b"&amp;"),
                '\n' => out.extend_from_slice(b"<br>"),
                '\r' if text[at + 1..].starts_with('\n') => {}
                _ => write_visible_char(out, character),
            }
        }
    }

    fn end_row(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b" |\n");
    }
}
