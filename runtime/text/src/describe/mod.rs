//! The types of a file's columns, judged from every value.

mod evidence;

use std::sync::Mutex;

use planrun_abi::{BATCH_ROWS, ColumnSchema, Error, FieldSpan, Result, SqlType, TableOptions};
use planrun_batch::Described;

use crate::convert::empty_nulls;
use crate::header::column_names;
use crate::records::{Piece, Pieces, Syntax, Table, spanned};
use evidence::{Evidence, Judge};

/// What a column turned out to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Nulls,
    /// Nothing but JSON objects, whose members are columns of their own.
    Objects,
    Values(SqlType),
}

/// How many pieces one thread reads before others are started.
const PIECES_ALONE: usize = 4;

/// The content of each field, and the number of rows.
pub fn describe(table: Table, options: &TableOptions) -> Result<(Vec<Content>, u64)> {
    let queue = Mutex::new(Queue { pieces: table.pieces, taken: 0, failure: None });
    let work = |pieces| Tally::of(&queue, pieces, table.syntax, options);
    let mut tally = work(PIECES_ALONE);
    if queue.lock().expect("no worker panics").taken == PIECES_ALONE {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(|| work(usize::MAX))).collect();
            tally.merge(work(usize::MAX));
            others.into_iter().for_each(|other| tally.merge(other.join().expect("no worker panics")));
        });
    }
    match queue.into_inner().expect("no worker panics").failure {
        Some((_, error)) => Err(error),
        None => Ok((tally.columns.iter().map(|column| column.content(table.syntax)).collect(), tally.rows)),
    }
}

/// A description from named contents.
pub fn described(columns: impl Iterator<Item = (String, Content)>, rows: u64) -> Described {
    let column = |(name, content)| {
        let ty = if let Content::Values(ty) = content { ty } else { SqlType::Varchar };
        (ColumnSchema { name, ty, nullable: true }, content == Content::Nulls)
    };
    let (columns, all_null) = columns.map(column).unzip();
    Described { columns, all_null, rows }
}

/// A description from the cells of a header. A column with neither a name nor a value is left out.
pub fn without_unnamed_blanks(header: &[String], mut contents: Vec<Content>, rows: u64) -> Described {
    contents.resize(header.len(), Content::Nulls);
    let columns = column_names(header).into_iter().zip(contents).zip(header);
    described(
        columns
            .filter(|((_, content), cell)| *content != Content::Nulls || !cell.trim().is_empty())
            .map(|(column, _)| column),
        rows,
    )
}

struct Queue {
    pieces: Pieces,
    taken: usize,
    /// The error of the earliest piece that failed.
    failure: Option<(usize, Error)>,
}

#[derive(Default)]
struct Tally {
    columns: Vec<Evidence>,
    rows: u64,
}

impl Tally {
    /// Reads up to `most` pieces.
    fn of(queue: &Mutex<Queue>, most: usize, syntax: Syntax, options: &TableOptions) -> Self {
        let lock = || queue.lock().expect("no worker panics");
        let mut tally = Self::default();
        for _ in 0..most {
            let mut taking = lock();
            let Some(piece) = taking.failure.is_none().then(|| taking.pieces.next()).flatten() else { break };
            taking.taken += 1;
            let index = taking.taken;
            drop(taking);
            if let Err(error) = piece.and_then(|piece| tally.add(piece, syntax, options)) {
                let failure = &mut lock().failure;
                if failure.as_ref().is_none_or(|(earliest, _)| index < *earliest) {
                    *failure = Some((index, error));
                }
            }
        }
        tally
    }

    fn add(&mut self, piece: Piece, syntax: Syntax, options: &TableOptions) -> Result<()> {
        let Some(mut records) = piece()? else { return Ok(()) };
        let mut spans = vec![FieldSpan::default(); BATCH_ROWS];
        let (mut judge, mut unescaped) = (Judge::new(syntax, options), Vec::new());
        while let Some(rows) = records.next_batch()? {
            self.rows += rows as u64;
            self.widen(records.fields());
            let (text, spans) = (records.text(), &mut spans[..rows]);
            for (field, evidence) in self.columns.iter_mut().enumerate().filter(|(_, evidence)| !evidence.is_text()) {
                records.spans(field, None, spans);
                if let Some(null) = &options.null {
                    empty_nulls(text, spans, null, syntax, false);
                }
                for &span in spans.iter().filter(|span| span.start < span.end) {
                    judge.add(syntax.decode(spanned(text, span), &mut unescaped), evidence);
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.widen(other.columns.len());
        self.columns.iter_mut().zip(other.columns).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    fn widen(&mut self, fields: usize) {
        self.columns.resize(self.columns.len().max(fields), Evidence::default());
    }
}
