//! JSON Lines, and JSON files that hold one array of objects.

mod chunk;
mod keys;
mod parse;
mod token;

use std::sync::Arc;

use planrun_abi::{Result, TableOptions};
use planrun_batch::{Described, Input, Scan, Source};

use crate::describe::{Content, describe, described};
use crate::records::{Syntax, Table};
use crate::source::source;
use crate::text::{CHUNK, Text, is_line_break, pieces};
use keys::Names;

/// Opens a JSON Lines file for a scan.
pub fn open_json_lines(input: Input, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    let text = Text::new(input, &scan.table.options)?;
    let (names, fields) = Names::declared((0..scan.columns.len()).map(|column| scan.schema(column).name.as_str()));
    let size = CHUNK * (scan.table.columns.len() / 32).clamp(1, 16);
    Ok(source(table(text, names, size)?.1, scan, fields))
}

/// The columns of a JSON Lines file, in the order in which their keys first appear.
pub fn describe_json_lines(input: Input, options: &TableOptions) -> Result<Described> {
    let (file, table) = table(Text::new(input, options)?, Names::open(), CHUNK)?;
    let (contents, rows) = describe(table, options)?;
    let columns = file.names.in_order().into_iter().map(|(name, field)| (name, contents[field]));
    Ok(described(columns.filter(|(_, content)| *content != Content::Objects), rows))
}

/// How a file arranges its objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrangement {
    /// One a line, so that any line break ends a record.
    Lines,
    /// One after another, each over several lines.
    Indented,
    /// As the elements of an array.
    Array,
}

struct JsonFile {
    text: Text,
    names: Names,
    arrangement: Arrangement,
}

fn table(text: Text, names: Names, size: usize) -> Result<(Arc<JsonFile>, Table)> {
    let mut chunks = text.chunks()?;
    let head = chunks.next(size)?.load()?;
    let start = head.text().trim_ascii_start();
    let first_line = start.iter().position(|&byte| is_line_break(byte)).map(|end| start[..end].trim_ascii_end());
    let arrangement = match start {
        [b'[', ..] => Arrangement::Array,
        _ if first_line.is_none_or(|line| line.ends_with(b"}")) => Arrangement::Lines,
        _ => Arrangement::Indented,
    };
    let file = Arc::new(JsonFile { text, names, arrangement });
    let again = Arc::clone(&file);
    let reread = move || {
        let mut chunks = again.text.chunks()?;
        let head = chunks.next(size)?.load()?;
        Ok(pieces(Arc::clone(&again), head, chunks, size, chunk::split))
    };
    let position = Some(Arc::clone(&chunks.position));
    let pieces = pieces(Arc::clone(&file), head, chunks, size, chunk::split);
    Ok((file, Table { syntax: Syntax::Json, pieces, position, reread: Box::new(reread) }))
}
