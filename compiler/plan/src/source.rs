//! Source files and places in them.

use std::ops::Range;
use std::sync::OnceLock;

use planrun_abi::{IdVec, id};

id!(
    /// A file that went into a compilation.
    SourceId
);

/// The files that went into a compilation.
pub type Sources = IdVec<SourceId, SourceFile>;

/// A plan, query or schema file.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Its path, as messages show it.
    pub name: String,
    /// Its whole text.
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

/// A range of bytes in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The file.
    pub source: SourceId,
    /// The offset of the first byte.
    pub start: u32,
    /// The offset past the last byte.
    pub end: u32,
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl SourceFile {
    /// A file called `name` that holds `text`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() }
    }

    /// The offset at which each line starts.
    pub fn line_starts(&self) -> &[usize] {
        let later = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(later()).collect())
    }

    /// The position of the byte at `offset`.
    pub fn position(&self, offset: u32) -> Position {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset as usize);
        let before = self.text.get(starts[line - 1]..offset as usize).unwrap_or_default();
        Position { line: line as u32, column: before.chars().count() as u32 + 1 }
    }
}

impl Span {
    /// The offsets it covers.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The least span that covers both, or `self` if they are in different files.
    pub fn to(self, other: Self) -> Self {
        if self.source != other.source {
            return self;
        }
        Self { source: self.source, start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Where it starts, as `file:line:column`.
    pub fn place(self, sources: &Sources) -> String {
        let file = &sources[self.source];
        let Position { line, column } = file.position(self.start);
        format!("{}:{line}:{column}", file.name)
    }

    /// The text it covers, on one line and cut short after `longest` characters.
    pub fn quote(self, sources: &Sources, longest: usize) -> String {
        let words = self.text(sources).split_whitespace();
        let mut characters = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
        let mut text: String = characters.by_ref().take(longest).collect();
        text.extend(characters.next().map(|_| '…'));
        text
    }

    /// The text it covers.
    pub fn text(self, sources: &Sources) -> &str {
        sources[self.source].text.get(self.range()).unwrap_or_default()
    }
}
