//! From fields to values. Generated code takes the plain spellings, and [`Spelling`] whatever it leaves.

pub mod moment;
pub mod number;
mod problem;
pub mod spelling;
mod strings;
mod survey;

use std::sync::{Arc, OnceLock};

use planrun_abi::{BATCH_ROWS, ColumnSchema, Converter, Error, FieldSpan, Result, SqlType, TEXT_PADDING};
use planrun_batch::{Arena, Buffer, Scan, Values, vectorised};

use crate::records::{Pieces, Records, Syntax, spanned};
use problem::Problem;
use spelling::{Reading, Spelling, Verdict};

/// How one scan converts the columns of one file.
pub struct Columns {
    scan: Arc<Scan>,
    columns: Vec<FileColumn>,
    syntax: Syntax,
    reread: Box<dyn Fn() -> Result<Pieces> + Send + Sync>,
}

struct FileColumn {
    field: usize,
    verdict: OnceLock<Result<Verdict>>,
}

/// A part's memory for conversion.
pub struct Workspace {
    /// The strings of the batch that are not in the file as they stand.
    pub strings: Arena,
    spans: Buffer,
    unescaped: Vec<u8>,
    respelled: [Vec<u8>; 2],
}

/// One column of one batch.
struct Fields<'a> {
    records: &'a dyn Records,
    syntax: Syntax,
    schema: &'a ColumnSchema,
    rows: Option<&'a [u32]>,
    spans: &'a [FieldSpan],
}

impl Workspace {
    pub fn new() -> Self {
        let spans = Buffer::new(2 * BATCH_ROWS * size_of::<FieldSpan>());
        Self { strings: Arena::default(), spans, unescaped: Vec::new(), respelled: Default::default() }
    }
}

impl Columns {
    pub fn new(
        scan: &Arc<Scan>,
        fields: impl IntoIterator<Item = usize>,
        syntax: Syntax,
        reread: Box<dyn Fn() -> Result<Pieces> + Send + Sync>,
    ) -> Self {
        let columns = fields.into_iter().map(|field| FileColumn { field, verdict: OnceLock::new() }).collect();
        Self { scan: Arc::clone(scan), columns, syntax, reread }
    }

    /// Converts `count` fields of one of the scan's columns: those of `rows`, or all the batch's.
    pub fn read(
        &self,
        column: usize,
        records: &dyn Records,
        rows: Option<&[u32]>,
        count: usize,
        workspace: &mut Workspace,
        out: &mut Values,
    ) -> Result<()> {
        let schema = self.scan.schema(column);
        let (spans, spare) = bytemuck::cast_slice_mut(&mut workspace.spans).split_at_mut(BATCH_ROWS);
        let spans = &mut spans[..count];
        self.find(column, records, rows, spans);
        let fields = Fields { records, syntax: self.syntax, schema, rows, spans };
        let nulls = vectorised(
            #[inline(always)]
            || spans.iter().map(|span| u32::from(span.start == span.end)).sum::<u32>(),
        );
        let mut has_nulls = nulls > 0;
        if matches!(schema.ty, SqlType::Varchar | SqlType::Blob) {
            strings::convert(&fields, &mut workspace.strings, &mut workspace.unescaped, out)?;
        } else {
            let spelling = Spelling::new(schema.ty, &self.scan.table.options, self.syntax);
            let left = match self.converter(column, &spelling, &fields)? {
                Some(converter) => fields.convert_plain(converter, &mut spare[..count], out),
                None => {
                    let (values, valid) = out.nullable_mut::<u8>();
                    values[..count * schema.ty.physical().width()].fill(0);
                    valid[..count].fill(0);
                    count as u32
                }
            };
            if left > nulls {
                let verdict = || self.verdict(column, &spelling);
                let scratch = (&mut workspace.unescaped, &mut workspace.respelled);
                has_nulls |= fields.convert_rest(&spelling, &verdict, scratch, out)?;
            }
        }
        if !has_nulls {
            out.set_all_valid();
        } else if !schema.nullable {
            let index = out.valid().and_then(|valid| valid.iter().position(|&valid| valid == 0));
            return Err(fields.fault(index.expect("a value is NULL"), Problem::Null));
        }
        Ok(())
    }

    /// Finds a column's fields, and empties those that the `null` option names.
    fn find(&self, column: usize, records: &dyn Records, rows: Option<&[u32]>, spans: &mut [FieldSpan]) {
        records.spans(self.columns[column].field, rows, spans);
        if let Some(null) = &self.scan.table.options.null {
            let trim = !matches!(self.scan.schema(column).ty, SqlType::Varchar | SqlType::Blob);
            empty_nulls(records.text(), spans, null, self.syntax, trim);
        }
    }

    /// The column's generated converter, unless its plain spellings mean something else here.
    fn converter(&self, column: usize, spelling: &Spelling, fields: &Fields) -> Result<Option<Converter>> {
        let Some(converter) = self.scan.columns[column].converter.filter(|_| spelling.keeps_plain_meanings()) else {
            return Ok(None);
        };
        let text = fields.records.text();
        let doubtful = |&span: &FieldSpan| {
            let quoted = u32::from(span.start < span.end && Some(text[span.start as usize]) == self.syntax.quote());
            spelling.doubts(spanned(text, FieldSpan { start: span.start + quoted, end: span.end - quoted }))
        };
        let plain = |verdict| matches!(verdict, Verdict::Only(Reading::First) | Verdict::Either);
        let trusted = !spelling.doubts_converter()
            || matches!(self.columns[column].verdict.get(), Some(&Ok(verdict)) if plain(verdict))
            || !fields.spans.iter().any(doubtful)
            || plain(self.verdict(column, spelling)?);
        Ok(trusted.then_some(converter))
    }

    /// Which readings the file's column allows. The first worker to ask surveys it.
    fn verdict(&self, column: usize, spelling: &Spelling) -> Result<Verdict> {
        let find = |records: &dyn Records, spans: &mut [FieldSpan]| self.find(column, records, None, spans);
        let survey = || survey::survey((self.reread)()?, &find, self.syntax, spelling);
        self.columns[column].verdict.get_or_init(survey).clone()
    }
}

/// Empties the fields that spell `null`. In CSV, quotes keep a field from being NULL.
pub fn empty_nulls(text: &[u8], spans: &mut [FieldSpan], null: &str, syntax: Syntax, trim: bool) {
    for span in spans {
        let field = match spanned(text, *span) {
            [b'"', inside @ .., _] if syntax.delimiter().is_none() => inside,
            field => field,
        };
        if field == null.as_bytes() || trim && field.trim_ascii() == null.as_bytes() {
            span.end = span.start;
        }
    }
}

impl Fields<'_> {
    /// Runs a generated converter, marks what it converts as valid, and returns how many fields it left.
    fn convert_plain(&self, converter: Converter, spare: &mut [FieldSpan], out: &mut Values) -> u32 {
        let text = self.records.text();
        let is_quoted =
            |span: &FieldSpan| (span.start < span.end) & (Some(text[span.start as usize]) == self.syntax.quote());
        // Quotes around plain spellings are a habit of whole columns. An odd one takes the general path.
        let mut spans = self.spans;
        if spans.iter().find(|span| span.start < span.end).is_some_and(is_quoted) {
            for (inside, span) in spare.iter_mut().zip(spans) {
                let quoted = u32::from(is_quoted(span));
                *inside = FieldSpan { start: span.start + quoted, end: span.end - quoted };
            }
            spans = spare;
        }
        debug_assert!(spans.iter().all(|span| {
            span.start as usize >= TEXT_PADDING
                && span.start <= span.end
                && span.end as usize + TEXT_PADDING <= text.len()
        }));
        assert!(out.physical() == self.schema.ty.physical() && out.capacity() >= spans.len());
        let (values, valid) = out.nullable_mut::<u8>();
        // SAFETY: `Records` pads every span, and `out` has room for as many values of the converter's type.
        unsafe { converter(text.as_ptr(), spans.as_ptr(), spans.len() as u32, values.as_mut_ptr(), valid.as_mut_ptr()) }
    }

    /// Converts every field that is not empty and not yet valid, and tells whether any of those is NULL.
    fn convert_rest(
        &self,
        spelling: &Spelling,
        verdict: &dyn Fn() -> Result<Verdict>,
        (unescaped, respelled): (&mut Vec<u8>, &mut [Vec<u8>; 2]),
        out: &mut Values,
    ) -> Result<bool> {
        let text = self.records.text();
        let width = out.physical().width();
        let (values, valid) = out.nullable_mut::<u8>();
        let mut has_nulls = false;
        for (index, (&span, valid)) in self.spans.iter().zip(valid).enumerate() {
            if *valid != 0 || span.start == span.end {
                continue;
            }
            let field = self.syntax.decode(spanned(text, span), unescaped).ok_or(Problem::Escape);
            match field.and_then(|field| spelling.convert(field, verdict, respelled)) {
                Ok(Some(cell)) => {
                    values[index * width..][..width].copy_from_slice(&cell.0[..width]);
                    *valid = 1;
                }
                Ok(None) => has_nulls = true,
                Err(problem) => return Err(self.fault(index, problem)),
            }
        }
        Ok(has_nulls)
    }

    #[cold]
    fn fault(&self, index: usize, problem: Problem) -> Error {
        let raw = spanned(self.records.text(), self.spans[index]);
        let mut scratch = Vec::new();
        let value = self.syntax.decode(raw, &mut scratch).map_or(raw, |field| field.text);
        let row = self.rows.map_or(index, |rows| rows[index] as usize);
        problem.into_error(|| self.records.locate(row), self.schema, value)
    }
}
