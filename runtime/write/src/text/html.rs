//! One page, with no script and nothing to fetch.

use planrun_abi::{ColumnSchema, SqlType, Str};

use super::Dialect;
use crate::cells::write_visible_char;

const HEAD: &str = concat!(
    "<!doctype html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<style>\n",
    include_str!("page.css"),
    "</style>\n"
);

/// Text of up to this many characters stays on one line, however narrow the window.
const UNWRAPPED: usize = 60;

pub struct Html {
    title: String,
}

impl Html {
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned() }
    }

    pub fn element(&self, out: &mut Vec<u8>, open: &str, text: &str, close: &str) {
        out.extend_from_slice(open.as_bytes());
        self.text(out, text);
        out.extend_from_slice(close.as_bytes());
    }
}

impl Dialect for Html {
    const NULL: &[u8] = b"<i></i>";

    fn head(&self, out: &mut Vec<u8>, columns: &[ColumnSchema]) {
        out.extend_from_slice(HEAD.as_bytes());
        self.element(out, "<title>", &self.title, "</title>\n</head>\n<body>\n");
        self.element(out, "<h1>", &self.title, "</h1>\n<table>\n<thead><tr>");
        for column in columns {
            self.element(out, if column.ty.is_numeric() { "<th class=n>" } else { "<th>" }, &column.name, "</th>");
        }
        out.extend_from_slice(b"</tr></thead>\n<tbody>\n");
    }

    fn begin_value(&self, out: &mut Vec<u8>, column: usize, ty: SqlType) {
        out.extend_from_slice(if column == 0 { b"<tr>" } else { b"</td>" });
        out.extend_from_slice(if ty.is_numeric() { b"<td class=n>" } else { b"<td>" });
    }

    fn text(&self, out: &mut Vec<u8>, text: &str) {
        for (at, character) in text.char_indices() {
            match character {
                '<' => out.extend_from_slice(b"&lt;"),
                '>' => out.extend_from_slice(b"&gt;"),
                '&' => out.extend_from_slice(b"&amp;"),
                '\n' | '\t' => out.push(character as u8),
                '\r' if text[at + 1..].starts_with('\n') => {}
                _ => write_visible_char(out, character),
            }
        }
    }

    fn varchar(&self, out: &mut Vec<u8>, _: &Str, text: &str) {
        if text.chars().nth(UNWRAPPED).is_some() {
            self.element(out, "<div>", text, "</div>")
        } else {
            self.text(out, text)
        }
    }

    fn end_row(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"</td></tr>\n");
    }

    fn tail(&self, out: &mut Vec<u8>, rows: u64) {
        let count = if rows == 1 { "1 row".to_owned() } else { format!("{rows} rows") };
        self.element(out, "</tbody>\n</table>\n<footer>", &count, "</footer>\n</body>\n</html>\n");
    }
}
