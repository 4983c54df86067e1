//! Turns the origin of a feed into morsels and batches.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use planrun_abi::{BATCH_ROWS, Constant, Demand, Feed, Origin, Physical, Result, ScanBound, SlotId, SqlType, Value};
use planrun_batch::{Bound, Part, Scan, ScanColumn, Source};

use crate::caller::{Caller, catch};
use crate::execution::{Execution, Needs};
use crate::lock;
use crate::position::Positioned;
use crate::rows::Row;
use crate::schedule::Schedule;
use crate::worker::Worker;

/// A state whose rows can be read.
pub trait RowSource: Send + Sync {
    fn morsels(&self) -> usize;

    /// A reader of one morsel. Any work is left to the reader, since this is called under a lock.
    fn read(&self, morsel: usize) -> Box<dyn RowReader + '_>;
}

/// Reads one morsel of a state.
pub trait RowReader {
    /// Fills the start of `out` with the next rows, and returns how many: 0 after the last.
    fn next(&mut self, caller: &mut Caller<'_>, out: &mut [Row]) -> Result<usize>;
}

/// The morsels of one feed.
pub struct Morsels<'a> {
    pub operator: planrun_abi::OperatorId,
    origin: &'a Origin,
    needs: &'a Needs,
    /// For a scan, the slot of each of its columns.
    unread: Vec<SlotId>,
    /// What the address of a NULL row points to.
    zeros: Row,
    cursor: Mutex<Cursor>,
    exhausted: AtomicBool,
}

enum Cursor {
    Parts(Box<dyn Source>),
    Numbers(Range<usize>),
}

/// A share of a feed's rows.
pub enum Morsel<'a> {
    /// `None` once the worker's batch has it.
    Part(Option<Box<dyn Part>>),
    Literals(&'a [Vec<Value>]),
    Rows(Box<dyn RowReader + 'a>),
}

impl Execution<'_> {
    /// Opens the feed's table, if it scans one.
    pub fn open(&self, feed: &Feed, needs: &mut Needs) -> Result<Option<Box<dyn Source>>> {
        let Origin::Scan { table, columns, bounds } = &feed.origin else { return Ok(None) };
        let column = |column: &planrun_abi::ScannedColumn| ScanColumn {
            declared: column.declared,
            converter: column.converter.map(|kernel| self.program.converter(kernel)),
        };
        let schema = &self.program.tables[*table];
        let is_stored = |declared: usize| declared < schema.columns.len();
        let bounds = bounds.iter().filter(|bound| is_stored(bound.declared)).map(|bound| self.bound(bound, needs));
        let scan = Scan {
            table: Arc::clone(schema),
            columns: columns.iter().filter(|column| is_stored(column.declared)).map(column).collect(),
            bounds: bounds.filter_map(Result::transpose).collect::<Result<_>>()?,
        };
        if let Some(meters) = self.settings.meters.as_ref().filter(|_| !scan.bounds.is_empty()) {
            let whole = self.tables.open(*table, Scan { columns: Vec::new(), bounds: Vec::new(), ..scan.clone() })?;
            meters.of(feed.operator).table_rows.store(whole.rows().unwrap_or(0), Relaxed);
        }
        let mut source = self.tables.open(*table, scan)?;
        if let Some(position) = columns.iter().position(|column| !is_stored(column.declared)) {
            source = Box::new(Positioned::new(source, position));
        }
        needs.rows = source.rows();
        Ok(Some(source))
    }

    fn bound(&self, bound: &ScanBound, needs: &Needs) -> Result<Option<Bound>> {
        // A constant that fails is left to the filter, which raises its error if any row gets that far.
        let known = |constant: &Constant| self.constant(constant).ok().filter(|value| *value != Value::Null);
        let (min, max, only) = match &bound.demand {
            Demand::AtLeast(least) => (known(least), None, None),
            Demand::AtMost(most) => (None, known(most), None),
            Demand::OneOf(values) => {
                let values = values.iter().map(known).collect::<Option<Vec<_>>>();
                let all = || values.iter().flatten().cloned();
                (all().min_by(order), all().max_by(order), values.clone())
            }
            Demand::Key(key) => {
                let (min, max) = needs.table(key.table).key_range(self, key.key)?;
                (Some(Value::Int(min.into())), Some(Value::Int(max.into())), None)
            }
        };
        Ok((min.is_some() || max.is_some()).then_some(Bound { declared: bound.declared, min, max, only }))
    }
}

/// Orders integers, or strings. The compiler demands a list of nothing else.
fn order(a: &Value, b: &Value) -> std::cmp::Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        _ => unreachable!("a list holds integers or strings"),
    }
}

impl<'a> Morsels<'a> {
    pub fn new(execution: &Execution<'_>, feed: &'a Feed, source: Option<Box<dyn Source>>, needs: &'a Needs) -> Self {
        let (count, unread) = match &feed.origin {
            Origin::Scan { columns, .. } => (0, columns.iter().map(|column| column.slot).collect()),
            Origin::Literals { rows, .. } => (rows.len().min(1), Vec::new()),
            Origin::Rows { state, .. } | Origin::Working { state, .. } => {
                (needs.row_source(*state).morsels(), Vec::new())
            }
            Origin::Marked { table, .. } => (needs.table(*table).morsels(), Vec::new()),
        };
        let cursor = Mutex::new(source.map_or(Cursor::Numbers(0..count), Cursor::Parts));
        Self {
            operator: feed.operator,
            origin: &feed.origin,
            needs,
            unread,
            zeros: execution.zeros(),
            cursor,
            exhausted: AtomicBool::new(false),
        }
    }

    /// Whether another thread could find a morsel.
    pub fn may_have_more(&self) -> bool {
        !self.exhausted.load(Relaxed)
    }

    /// Whether it is already plain that the work is worth another thread.
    pub fn is_large(&self) -> bool {
        !matches!(self.origin, Origin::Scan { .. }) || self.needs.rows.is_some_and(|rows| rows > 4 * BATCH_ROWS as u64)
    }

    /// The next morsel that is of use, with its number.
    pub fn next(&self, schedule: &Schedule) -> Option<(u64, Result<Morsel<'a>>)> {
        let mut cursor = lock(&self.cursor);
        if !self.may_have_more() || !schedule.wants_more() {
            return None;
        }
        let (morsel, more) = match &mut *cursor {
            Cursor::Parts(source) => {
                let part = catch(|| source.next_part()).transpose();
                let more = matches!(part, Some(Ok(_)));
                (part.map(|part| part.map(|part| Morsel::Part(Some(part)))), more)
            }
            Cursor::Numbers(numbers) => {
                (numbers.next().map(|number| Ok(self.numbered(number))), numbers.start < numbers.end)
            }
        };
        self.exhausted.store(!more, Relaxed);
        morsel.map(|morsel| (schedule.number(), morsel))
    }

    /// Gives a part to the worker's batch, which reads from it late.
    pub fn begin(&self, mut morsel: Morsel<'a>, worker: &mut Worker<'_>) -> Morsel<'a> {
        if let Morsel::Part(part) = &mut morsel {
            worker.batch.part = part.take();
        }
        morsel
    }

    /// Starts the worker's next batch, unless the morsel has ended.
    pub fn next_batch(&self, morsel: &mut Morsel<'_>, worker: &mut Worker<'_>) -> Result<bool> {
        worker.caller.scratch.strings.clear();
        let rows = match (morsel, self.origin) {
            (Morsel::Literals(rows), Origin::Literals { columns, .. }) => {
                let batch = rows.split_off(..rows.len().min(BATCH_ROWS)).unwrap_or_default();
                fill_literals(worker, columns, batch);
                batch.len()
            }
            (
                Morsel::Rows(reader),
                Origin::Rows { slot, .. } | Origin::Working { slot, .. } | Origin::Marked { slot, .. },
            ) => {
                let addresses = worker.batch.column(*slot).write_flat().data_mut();
                reader.next(&mut worker.caller, &mut addresses[..BATCH_ROWS])?
            }
            _ => worker.batch.part.as_mut().map_or(Ok(None), |part| part.next_batch())?.unwrap_or(0),
        };
        worker.batch.start(rows, &self.unread);
        if let Origin::Marked { nulls, .. } = self.origin {
            nulls.iter().for_each(|&slot| self.fill_nulls(worker, slot, rows));
        }
        Ok(rows > 0)
    }

    fn numbered(&self, number: usize) -> Morsel<'a> {
        match self.origin {
            Origin::Literals { rows, .. } => Morsel::Literals(rows),
            Origin::Rows { state, .. } | Origin::Working { state, .. } => {
                Morsel::Rows(self.needs.row_source(*state).read(number))
            }
            Origin::Marked { table, marked, .. } => Morsel::Rows(self.needs.table(*table).read_marked(number, *marked)),
            Origin::Scan { .. } => unreachable!("a scan has parts"),
        }
    }

    fn fill_nulls(&self, worker: &mut Worker<'_>, slot: SlotId, rows: usize) {
        let values = worker.batch.column(slot).write_flat();
        values.nullable_mut::<u8>().1[..rows].fill(0);
        match values.physical() {
            Physical::Row => values.data_mut()[..rows].fill(self.zeros),
            physical => values.data_mut::<u8>()[..rows * physical.width()].fill(0),
        }
    }
}

fn fill_literals(worker: &mut Worker<'_>, columns: &[(SlotId, SqlType)], rows: &[Vec<Value>]) {
    for (position, &(slot, ty)) in columns.iter().enumerate() {
        let values = worker.batch.column(slot).write_flat();
        for (row, value) in rows.iter().map(|row| &row[position]).enumerate() {
            values.set(row, (*value != Value::Null).then(|| value.to_cell(ty)));
        }
    }
}

/// Reads a range of any sequence of rows, which `fill` copies from a position.
pub fn read_range<'a>(mut range: Range<usize>, fill: impl Fn(usize, &mut [Row]) + 'a) -> Box<dyn RowReader + 'a> {
    Box::new(move |_: &mut Caller<'_>, out: &mut [Row]| {
        let count = out.len().min(range.len());
        fill(range.start, &mut out[..count]);
        range.start += count;
        Ok(count)
    })
}

impl<F: FnMut(&mut Caller<'_>, &mut [Row]) -> Result<usize>> RowReader for F {
    fn next(&mut self, caller: &mut Caller<'_>, out: &mut [Row]) -> Result<usize> {
        self(caller, out)
    }
}
