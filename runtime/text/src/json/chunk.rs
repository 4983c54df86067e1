//! The objects that end in one chunk.

use std::cell::OnceCell;
use std::sync::Arc;

use planrun_abi::{BATCH_ROWS, FieldSpan, Result};
use planrun_batch::Location;

use super::keys::Member;
use super::parse::{Parser, Record, absent};
use super::token::{Parsed, Unexpected, skip_spaces, unexpected};
use super::{Arrangement, JsonFile};
use crate::records::Records;
use crate::text::{Chunk, Relay, Rest, is_line_break, shown};

/// How far into an object the text so far has come, where line breaks do not tell.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    braces: usize,
    in_string: bool,
    escaped: bool,
    /// Whether any object has ended.
    after_first: bool,
}

/// Cuts a chunk after its last whole object.
pub(super) fn split(
    file: Arc<JsonFile>,
    mut chunk: Chunk,
    relay: &mut Relay<Nesting>,
) -> Result<Option<Box<dyn Records>>> {
    let Rest { bytes: before, state: mut nesting } = relay.receive()?;
    let place = if nesting.after_first { Place::AfterElement } else { Place::Start };
    let len = match file.arrangement {
        _ if chunk.last => Some(chunk.text().len()),
        Arrangement::Lines => memchr::memrchr2(b'\n', b'\r', chunk.text()),
        _ => nesting.last_end(chunk.text()),
    };
    let Some(len) = len else { return relay.send_whole(before, &chunk, nesting, &file.text).map(|()| None) };
    let rest = chunk.text()[len..].to_vec();
    let rest_len = rest.len();
    relay.send(rest, nesting);
    if !chunk.prepend(&before) {
        chunk.merge(&before);
    }
    chunk.cut(chunk.end - rest_len, 0);
    let (parser, position) = (Parser::new(&file.names), chunk.start);
    Ok(Some(Box::new(JsonRecords {
        file,
        chunk,
        parser,
        position,
        place,
        starts: Vec::new(),
        is_utf8: OnceCell::new(),
    })))
}

impl Nesting {
    /// Moves past `text`, and returns the end of the last outermost object in it.
    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        let mut last = None;
        let mut escaped_at = if self.escaped { 0 } else { usize::MAX };
        for (group, bytes) in text.as_chunks::<8>().0.iter().enumerate() {
            let flags = bytes.map(|byte| u8::from((byte == b'"') | (byte == b'\\') | (byte == b'{') | (byte == b'}')));
            let mut marks = u64::from_le_bytes(flags);
            while marks != 0 {
                let position = group * 8 + marks.trailing_zeros() as usize / 8;
                marks &= marks - 1;
                match text[position] {
                    _ if position == escaped_at => {}
                    b'"' => self.in_string = !self.in_string,
                    b'\\' => escaped_at = position + 1,
                    _ if self.in_string => {}
                    b'{' => self.braces += 1,
                    _ => {
                        self.braces = self.braces.saturating_sub(1);
                        last = if self.braces == 0 { Some(position + 1) } else { last };
                    }
                }
            }
        }
        self.escaped = escaped_at == text.len();
        self.after_first |= last.is_some();
        last
    }
}

/// Where the parser is in a file's array.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    AfterBracket,
    AfterComma,
    AfterElement,
    End,
}

struct JsonRecords {
    file: Arc<JsonFile>,
    chunk: Chunk,
    parser: Parser,
    position: usize,
    place: Place,
    /// Where each row of the batch starts.
    starts: Vec<usize>,
    is_utf8: OnceCell<bool>,
}

impl JsonRecords {
    fn parse_batch(&mut self) -> Parsed<()> {
        while self.starts.len() < BATCH_ROWS && self.find_object()? {
            let record = Record { chunk: &self.chunk, names: &self.file.names, row: self.starts.len() };
            self.starts.push(self.position);
            self.position = self.parser.object(&record, self.position, Member::ROOT)?;
        }
        Ok(())
    }

    /// Moves to the next object, if the chunk has another.
    fn find_object(&mut self) -> Parsed<bool> {
        let is_array = self.file.arrangement == Arrangement::Array;
        loop {
            self.position = skip_spaces(self.chunk.bytes(), self.position);
            if self.position == self.chunk.end {
                let is_cut_short = is_array && self.chunk.last && self.place != Place::End;
                return if is_cut_short { unexpected(self.position, "the rest of the array") } else { Ok(false) };
            }
            self.place = match (self.chunk.bytes()[self.position], self.place) {
                (b'{', _) if !is_array => return Ok(true),
                _ if !is_array => return unexpected(self.position, "an object"),
                (b'{', Place::AfterBracket | Place::AfterComma) => {
                    self.place = Place::AfterElement;
                    return Ok(true);
                }
                (b'[', Place::Start) => Place::AfterBracket,
                (b',', Place::AfterElement) => Place::AfterComma,
                (b']', Place::AfterBracket | Place::AfterElement) => Place::End,
                (_, Place::AfterElement) => return unexpected(self.position, "a comma or a closing bracket"),
                (_, Place::End) => return unexpected(self.position, "nothing after the array"),
                _ => return unexpected(self.position, "an object"),
            };
            self.position += 1;
        }
    }

    #[cold]
    fn fault(&self, Unexpected { position, expected }: Unexpected) -> planrun_abi::Error {
        let text = &self.chunk.bytes()[..self.chunk.end];
        let mut position = position.min(text.len());
        if self.file.arrangement == Arrangement::Lines {
            // A line that is cut short is at fault, not the line that seems to go on with it.
            let line = text[self.position..].iter().position(|&byte| is_line_break(byte));
            position = position.min(line.map_or(position, |len| self.position + len));
        }
        let found = match text[position..].split(|&byte| is_line_break(byte)).next() {
            Some([]) | None => "the end of the line".to_owned(),
            Some(rest) => shown(rest),
        };
        let remedy = "write one JSON object a line, or one array of objects";
        self.file
            .text
            .fault(self.chunk.offset(position), format_args!("expected {expected}, but found {found}\n{remedy}"))
    }
}

impl Records for JsonRecords {
    fn next_batch(&mut self) -> Result<Option<usize>> {
        self.starts.clear();
        self.parser.has_escapes = false;
        self.parser.columns.iter_mut().for_each(Vec::clear);
        self.parse_batch().map_err(|unexpected| self.fault(unexpected))?;
        Ok(Some(self.starts.len()).filter(|&rows| rows > 0))
    }

    fn fields(&self) -> usize {
        self.parser.columns.len()
    }

    fn spans(&self, field: usize, rows: Option<&[u32]>, spans: &mut [FieldSpan]) {
        let column = self.parser.columns.get(field).map_or(&[][..], Vec::as_slice);
        for (index, span) in spans.iter_mut().enumerate() {
            let row = rows.map_or(index, |rows| rows[index] as usize);
            *span = column.get(row).copied().unwrap_or(absent(&self.chunk));
        }
    }

    fn text(&self) -> &[u8] {
        self.chunk.bytes()
    }

    fn is_utf8(&self) -> bool {
        *self.is_utf8.get_or_init(|| simdutf8::basic::from_utf8(self.chunk.text()).is_ok())
    }

    fn has_escapes(&self) -> bool {
        self.parser.has_escapes
    }

    fn locate(&self, row: usize) -> Location {
        self.file.text.locate(self.chunk.offset(self.starts[row]))
    }
}
