//! Parsing objects into the spans of their fields.

use std::collections::HashMap;

use planrun_abi::FieldSpan;

use super::keys::{MOST_FIELDS, Member, Names};
use super::token::{Parsed, key, nested_end, scalar_end, skip_spaces, string_end, unexpected};
use crate::records::Syntax;
use crate::text::Chunk;

/// What a parser has learnt of a chunk's keys, and the fields of its current batch.
pub struct Parser {
    /// For each field, its spans up to the last row that has it.
    pub columns: Vec<Vec<FieldSpan>>,
    pub has_escapes: bool,
    members: Vec<Member>,
    /// For each member that holds an object, its members by their text.
    by_text: HashMap<usize, HashMap<Vec<u8>, usize>>,
    closers: Vec<u8>,
}

/// The record being parsed.
pub struct Record<'a> {
    pub chunk: &'a Chunk,
    pub names: &'a Names,
    pub row: usize,
}

impl Parser {
    pub fn new(names: &Names) -> Self {
        let columns = vec![Vec::new(); names.count()];
        Self {
            columns,
            has_escapes: false,
            members: vec![Member::root()],
            by_text: HashMap::new(),
            closers: Vec::new(),
        }
    }

    /// Parses the object at `position`, which is the value of the member `parent`, and returns its end.
    pub fn object(&mut self, record: &Record, mut position: usize, parent: usize) -> Parsed {
        let text = record.chunk.bytes();
        let mut previous = None;
        let mut member = self.members[parent].first;
        loop {
            if !self.members[member].starts(&text[position..]) {
                let after = skip_spaces(text, position + usize::from(previous.is_none()));
                if text[after] == b'}' {
                    return Ok(after + 1);
                }
                member = self.find_member(record, position, parent, previous, member)?;
            }
            let found = &self.members[member];
            let (field, holds_fields, next) = (found.field, found.holds_fields, found.next);
            let mut start = position + found.text.len();
            if text[start] <= b' ' {
                start = skip_spaces(text, start);
            }
            position = match text[start] {
                b'"' => string_end(text, start, &mut self.has_escapes)?,
                b'{' if holds_fields => self.object(record, start, member)?,
                b'{' | b'[' => nested_end(text, start, &mut self.closers)?,
                _ => scalar_end(text, start)?,
            };
            if let Some(field) = field {
                let column = &mut self.columns[field];
                if column.len() > record.row {
                    return unexpected(
                        start - self.members[member].text.len(),
                        "a key that the record does not have yet",
                    );
                }
                if column.len() < record.row {
                    column.resize(record.row, absent(record.chunk));
                }
                let end = if text[start] == b'n' { start } else { position };
                column.push(FieldSpan { start: start as u32, end: end as u32 });
            }
            (previous, member) = (Some(member), next);
        }
    }

    /// The member at `position`, where another was `predicted`.
    #[inline(never)]
    fn find_member(
        &mut self,
        record: &Record,
        position: usize,
        parent: usize,
        previous: Option<usize>,
        predicted: usize,
    ) -> Parsed {
        /// How many absent keys in a row are stepped over before a key is looked up.
        const SKIPS: usize = 4;
        let text = record.chunk.bytes();
        let mut later =
            std::iter::successors(Some(predicted), |&member| Some(self.members[member].next)).skip(1).take(SKIPS);
        if let Some(member) = later.find(|&member| self.members[member].starts(&text[position..])) {
            return Ok(member);
        }
        let mark = skip_spaces(text, position);
        if previous.is_some() && text[mark] != b',' {
            return unexpected(mark, "a comma or a closing brace");
        }
        let (quoted, value) = key(text, mark + 1)?;
        let written = &text[position..value];
        let siblings = self.by_text.entry(parent).or_default();
        let member = match siblings.get(written) {
            Some(&member) => member,
            None => {
                let mut scratch = Vec::new();
                let Some(key) = Syntax::Json.decode(quoted, &mut scratch) else {
                    return unexpected(mark + 1, "a key with valid escapes");
                };
                let key = String::from_utf8_lossy(key.text);
                let name = match parent {
                    Member::ROOT => key.trim().to_owned(),
                    _ => format!("{}.{}", self.members[parent].name, key.trim()),
                };
                let member = record.names.member(name, written, record.chunk.offset(position));
                if let Some(field) = member.field.filter(|&field| field >= self.columns.len()) {
                    if field >= MOST_FIELDS {
                        return unexpected(mark + 1, "at most 10,000 different keys in a table that is not declared");
                    }
                    self.columns.resize(field + 1, Vec::new());
                }
                siblings.insert(written.to_vec(), self.members.len());
                self.members.push(member);
                self.members.len() - 1
            }
        };
        match previous {
            Some(previous) => self.members[previous].next = member,
            None => self.members[parent].first = member,
        }
        Ok(member)
    }
}

/// The span of a key that a record lacks.
pub fn absent(chunk: &Chunk) -> FieldSpan {
    FieldSpan { start: chunk.start as u32, end: chunk.start as u32 }
}
