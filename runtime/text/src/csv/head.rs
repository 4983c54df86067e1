//! The top of a file: lines to skip, Excel's `sep=` line, titles and the header.

use std::cmp::Reverse;

use planrun_abi::{Error, Result, TableOptions, TableSchema};

use super::masks::State;
use super::{Dialect, Layout};
use crate::header::{self, SEARCHED_LINES, Search, filled};
use crate::records::Syntax;
use crate::text::{Chunk, Chunks, Text, is_line_break, line_break_len};

/// The most text that is searched for a header.
const LONGEST_HEAD: usize = 16 << 20;
/// How many records show the delimiter and the header where nothing is declared.
const SAMPLE: usize = 200;

/// The first text of a file.
pub(super) struct Head<'a> {
    text: &'a [u8],
    /// Whether there is no more to be had.
    whole: bool,
    /// Where the search starts.
    start: usize,
    delimiters: Vec<u8>,
    options: &'a TableOptions,
    file: &'a str,
}

/// Why a search ends without an answer.
pub(super) enum Stop {
    NeedsMoreText,
    Failed(Error),
}

struct Record {
    cells: Vec<String>,
    dialect: Dialect,
    /// The start of the next line.
    end: usize,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Head<'_> {
    /// Runs `search` on as much of the file as it needs, and returns that as the first chunk of a pass.
    pub fn read<T>(
        text: &Text,
        options: &TableOptions,
        size: usize,
        search: impl Fn(&Head) -> Result<(Layout, T), Stop>,
    ) -> Result<(Layout, T, (Chunk, Chunks))> {
        check_marks(options)?;
        let mut chunks = text.chunks()?;
        let mut chunk = chunks.next(size)?.load()?;
        loop {
            let delimiters = options.delimiter.map_or_else(|| delimiters_for(text.name()), |delimiter| vec![delimiter]);
            let mut head =
                Head { text: chunk.text(), whole: chunk.last, start: 0, delimiters, options, file: text.name() };
            match head.skip_preamble().and_then(|()| search(&head)) {
                Ok((layout, found)) => return Ok((layout, found, (chunk, chunks))),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::NeedsMoreText) if head.text.len() < LONGEST_HEAD => chunks.extend(&mut chunk)?,
                Err(Stop::NeedsMoreText) => {
                    return Err(Error::data(format!(
                        "{}: the first 16 MiB hold no whole header\nsee the table options header, quote and format",
                        text.name()
                    )));
                }
            }
        }
    }

    /// The layout of a file of a declared table, and the field of each declared column.
    pub fn find(&self, table: &TableSchema) -> Result<(Layout, Vec<usize>), Stop> {
        if self.options.header == Some(false) {
            return Ok((self.without_header(Some(table.columns.len()))?, (0..table.columns.len()).collect()));
        }
        if table.columns.is_empty() {
            return Ok((self.guess()?.0, Vec::new()));
        }
        let mut search = Search::new(table);
        let mut start = self.start;
        for _ in 0..SEARCHED_LINES {
            for record in self.readings(start)? {
                if let Some(fields) = search.consider(&record.cells, self.file)? {
                    return Ok((record.layout(), fields));
                }
            }
            start = self.next_line(start)?;
            if start == self.text.len() || start > LONGEST_HEAD / 4 {
                break;
            }
        }
        Err(search.failure(self.file, "header, delimiter, encoding and format").into())
    }

    /// The layout of a file of no declared table, and the cells of its header.
    pub fn guess(&self) -> Result<(Layout, Vec<String>), Stop> {
        if self.options.header == Some(false) {
            let layout = self.without_header(None)?;
            return Ok((layout, vec![String::new(); layout.fields]));
        }
        let mut best: Option<(_, Record)> = None;
        for &delimiter in &self.delimiters {
            let mut records = self.sample(delimiter)?;
            let rows: Vec<_> = records.iter().map(|record| record.cells.clone()).collect();
            let Some(header) = header::guess(&rows) else { continue };
            let width = rows[header].len();
            let data = rows[header..].iter().filter(|cells| filled(cells) > 0);
            let fitting = data.clone().filter(|cells| cells.len() == width).count();
            // The best delimiter is one that most rows agree on, and then one that makes fewest rows titles.
            let score = (width > 1).then(|| (100 * fitting / data.count(), Reverse(header), width));
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, records.swap_remove(header)));
            }
        }
        let (_, header) = best.ok_or_else(|| header::empty(self.file))?;
        header::check_is_names(&header.cells, self.file)?;
        if header.cells.iter().any(|cell| cell.contains(['\0', char::REPLACEMENT_CHARACTER])) {
            let remedy = "declare the table with the option encoding, or save the file as UTF-8";
            return Err(Error::data(format!("{}: the header is not UTF-8 text\n{remedy}", self.file)).into());
        }
        Ok((header.layout(), header.cells))
    }

    fn skip_preamble(&mut self) -> Result<(), Stop> {
        for _ in 0..self.options.skip.unwrap_or(0).min(self.text.len() as u32 + 1) {
            self.start = self.next_line(self.start)?;
        }
        let next = self.next_line(self.start)?;
        let line = &self.text[self.start..next];
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, rest @ ..] =
            line.strip_prefix(b"\"").unwrap_or(line)
            && (delimiter.is_ascii_punctuation() || *delimiter == b'\t')
            && rest.iter().all(|byte| b"\"\r\n".contains(byte) || byte == delimiter)
        {
            self.delimiters = vec![self.options.delimiter.unwrap_or(*delimiter)];
            self.start = next;
        }
        Ok(())
    }

    /// The layout that the first row shows. It has the `declared` number of fields, or one more that is empty.
    fn without_header(&self, declared: Option<usize>) -> Result<Layout, Stop> {
        let mut start = self.start;
        let mut readings = self.readings(start)?;
        while start < self.text.len() && readings.first().is_some_and(|record| filled(&record.cells) == 0) {
            start = self.next_line(start)?;
            readings = self.readings(start)?;
        }
        let fits = |record: &&Record| match declared {
            Some(fields) => {
                record.cells.len() == fields || fields > 1 && record.cells.get(fields..) == Some(&[String::new()])
            }
            None => true,
        };
        let fitting = readings.iter().find(fits);
        let dialect = Dialect {
            padded: false,
            ..fitting.or(readings.first()).map_or(self.dialect(self.delimiters[0]), |record| record.dialect)
        };
        let fields = fitting.map_or(declared.unwrap_or(1), |record| record.cells.len());
        Ok(Layout { dialect, data: self.start, fields, closed: declared.is_some_and(|declared| fields > declared) })
    }

    /// The record at `start` under each delimiter that could be meant, those with most fields first.
    fn readings(&self, start: usize) -> Result<Vec<Record>, Stop> {
        let line = &self.text[start..self.next_line(start)?];
        let may_go_on = self.dialect(0).quote.is_some_and(|quote| line.contains(&quote));
        let mut readings = Vec::new();
        for (index, &delimiter) in self.delimiters.iter().enumerate() {
            if index == 0 || may_go_on || line.contains(&delimiter) {
                readings.extend(self.record(start, delimiter)?);
            }
        }
        readings.sort_by_key(|record| Reverse(record.cells.len()));
        Ok(readings)
    }

    /// The first records under one delimiter.
    fn sample(&self, delimiter: u8) -> Result<Vec<Record>, Stop> {
        let mut records = Vec::new();
        let mut start = self.start;
        for _ in 0..SAMPLE {
            if start == self.text.len() {
                break;
            }
            match self.record(start, delimiter) {
                Ok(Some(record)) => {
                    start = record.end;
                    records.push(record);
                }
                // Quotes that are wrong under this delimiter make a row that fits no header.
                Ok(None) => {
                    start = self.next_line(start)?;
                    records.push(Record { cells: vec!["\"".into()], dialect: self.dialect(delimiter), end: start });
                }
                Err(Stop::NeedsMoreText) if records.len() > SAMPLE / 10 || self.text.len() >= LONGEST_HEAD => break,
                Err(stop) => return Err(stop),
            }
        }
        Ok(records)
    }

    /// The record at `start`, unless its quotes are wrong.
    fn record(&self, start: usize, delimiter: u8) -> Result<Option<Record>, Stop> {
        let dialect = Dialect { padded: delimiter != b' ', ..self.dialect(delimiter) };
        let syntax = Syntax::Csv { delimiter, quote: dialect.quote };
        let (mut cells, mut scratch) = (Vec::new(), Vec::new());
        let (mut state, mut field, mut padded) = (State::LineStart, start, self.options.delimiter.is_none());
        let last_break = self.whole.then_some(&b'\n');
        for (&byte, at) in self.text[start..].iter().chain(last_break).zip(start..) {
            let Some(next) = state.after(byte, dialect) else { return Ok(None) };
            state = next;
            if state == State::LineStart || state == State::FieldStart && byte == delimiter {
                let raw = &self.text[field..at];
                padded &= cells.is_empty() || raw.starts_with(b" ") || raw.is_empty() && cells.len() > 1;
                let quoted = Some(raw.trim_ascii()).filter(|text| {
                    text.len() > 1 && text.first() == dialect.quote.as_ref() && text.last() == text.first()
                });
                let text =
                    quoted.and_then(|quoted| syntax.decode(quoted, &mut scratch)).map_or(raw, |field| field.text);
                cells.push(String::from_utf8_lossy(text).into_owned());
                field = at + 1;
            }
            if state == State::LineStart {
                let dialect = Dialect { padded: padded && cells.len() > 1, ..dialect };
                return Ok(Some(Record { cells, dialect, end: self.next_line(at)? }));
            }
        }
        if self.whole || self.text.len() >= LONGEST_HEAD { Ok(None) } else { Err(Stop::NeedsMoreText) }
    }

    /// The start of the line after the one that holds `position`, or the end of the file.
    fn next_line(&self, position: usize) -> Result<usize, Stop> {
        let rest = &self.text[position..];
        let end = memchr::memchr2(b'\n', b'\r', rest).map_or(rest.len(), |end| end + line_break_len(&rest[end..]));
        // At the end of the text, a CR may be half of a line break.
        if end < rest.len() || self.whole { Ok(position + end) } else { Err(Stop::NeedsMoreText) }
    }

    fn dialect(&self, delimiter: u8) -> Dialect {
        Dialect {
            delimiter,
            quote: Some(self.options.quote.unwrap_or(b'"')).filter(|&quote| quote != 0),
            padded: false,
        }
    }
}

/// The index relies on the delimiter, the quote and line breaks being told apart.
fn check_marks(options: &TableOptions) -> Result<()> {
    let quote = options.quote.unwrap_or(b'"');
    let is_delimiter = |delimiter: u8| delimiter.is_ascii() && !is_line_break(delimiter) && delimiter != quote;
    let is_free = options.delimiter.map_or(!b",;\t|".contains(&quote), is_delimiter);
    if is_free && (quote == 0 || quote.is_ascii_graphic()) {
        return Ok(());
    }
    Err(Error::plan("the table options delimiter and quote must be two different ASCII characters, and no line breaks"))
}

/// The delimiters to try. A file of one column has the first, so there the file's name decides.
fn delimiters_for(file: &str) -> Vec<u8> {
    let file = file.to_ascii_lowercase();
    let mut extensions = file.rsplit('.').skip_while(|extension| ["gz", "zst", "zstd"].contains(extension));
    match extensions.next() {
        Some("tsv" | "tab") => b"\t,;|",
        Some("psv") => b"|,;\t",
        _ => b",;\t|",
    }
    .to_vec()
}

impl Record {
    /// The layout of a file with this header.
    fn layout(&self) -> Layout {
        Layout { dialect: self.dialect, data: self.end, fields: self.cells.len(), closed: false }
    }
}
