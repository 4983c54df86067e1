//! The batch in flight: its columns, and which of them have yet to be decoded.

use planrun_abi::{Id, IdVec, Physical, Result, SlotId};
use planrun_batch::{Column, Location, Part, Values};

/// Columns that no slot is using, to spare allocating and clearing new ones.
#[derive(Default)]
pub struct SpareColumns([Vec<Column>; Physical::Row as usize + 1]);

/// The rows that a worker is taking through a pipeline.
pub struct Batch<'a> {
    rows: usize,
    physical: &'a IdVec<SlotId, Physical>,
    columns: Vec<Option<Column>>,
    /// For each slot, the column of the part that it has yet to be read from.
    pending: Vec<Option<u32>>,
    /// The row of the part's batch that each row came from, unless those are the same.
    origin: Option<Vec<u32>>,
    spare_origin: Vec<u32>,
    pub part: Option<Box<dyn Part>>,
    spare: SpareColumns,
}

/// Columns set aside while batches made from their rows pass through the same slots.
pub struct Held {
    rows: usize,
    columns: Vec<(SlotId, Column)>,
    origin: Option<Vec<u32>>,
}

impl SpareColumns {
    fn take(&mut self, physical: Physical) -> Column {
        self.0[physical as usize].pop().unwrap_or_else(|| Column::new(physical))
    }

    fn put(&mut self, column: Option<Column>) {
        if let Some(column) = column {
            self.0[column.physical() as usize].push(column);
        }
    }
}

impl<'a> Batch<'a> {
    pub fn new(physical: &'a IdVec<SlotId, Physical>, spare: SpareColumns) -> Self {
        let (columns, pending) = (physical.iter().map(|_| None).collect(), vec![None; physical.len()]);
        Self { rows: 0, physical, columns, pending, origin: None, spare_origin: Vec::new(), part: None, spare }
    }

    /// Gives up every column.
    pub fn take_columns(&mut self) -> SpareColumns {
        self.columns.iter_mut().for_each(|column| self.spare.put(column.take()));
        std::mem::take(&mut self.spare)
    }

    /// Begins a batch in which the `unread` slots stand for the part's columns, in order.
    pub fn start(&mut self, rows: usize, unread: &[SlotId]) {
        self.rows = rows;
        self.set_origin(None);
        for (column, slot) in unread.iter().enumerate() {
            self.pending[slot.index()] = Some(column as u32);
        }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A slot's column, to be filled.
    #[inline]
    pub fn column(&mut self, slot: SlotId) -> &mut Column {
        self.columns[slot.index()].get_or_insert_with(|| self.spare.take(self.physical[slot]))
    }

    /// A slot's column, decoded now if it has not been.
    #[inline]
    pub fn load(&mut self, slot: SlotId) -> Result<&mut Column> {
        let column = self.columns[slot.index()].get_or_insert_with(|| self.spare.take(self.physical[slot]));
        if let (Some(unread), Some(part)) = (self.pending[slot.index()].take(), &mut self.part) {
            part.read(unread as usize, self.origin.as_deref(), column)?;
        }
        Ok(column)
    }

    /// A slot's values, decoded and flat.
    #[inline]
    pub fn flat(&mut self, slot: SlotId) -> Result<&mut Values> {
        let rows = self.rows;
        Ok(self.load(slot)?.flatten(rows))
    }

    /// The column of a slot that has been filled or loaded.
    #[inline]
    pub fn get(&self, slot: SlotId) -> &Column {
        self.columns[slot.index()].as_ref().expect("the slot is filled")
    }

    /// Takes a slot's column out, for the caller to fill from other slots and then [`Batch::put`] back.
    pub fn take(&mut self, slot: SlotId) -> Column {
        self.columns[slot.index()].take().unwrap_or_else(|| self.spare.take(self.physical[slot]))
    }

    pub fn put(&mut self, slot: SlotId, column: Column) {
        self.spare.put(self.columns[slot.index()].replace(column));
    }

    /// Keeps the given rows, which strictly increase, in the slots that are `live`. Those are distinct.
    pub fn narrow(&mut self, keep: &[u32], live: impl IntoIterator<Item = SlotId>) {
        if keep.len() == self.rows {
            return;
        }
        assert!(keep.last().is_none_or(|&last| (last as usize) < self.rows));
        self.rows = keep.len();
        if keep.is_empty() {
            return;
        }
        for slot in live {
            if self.pending[slot.index()].is_none() {
                let mut narrowed = self.spare.take(self.physical[slot]);
                // SAFETY: the rows increase, and the last is in use.
                unsafe { narrowed.gather(self.get(slot), keep) };
                self.put(slot, narrowed);
            }
        }
        let before = self.origin.take();
        self.trace(before.as_deref(), keep);
        self.spare_origin = before.unwrap_or_default();
    }

    /// Decodes slots and sets them aside. Until they are restored, no other slot may be decoded.
    pub fn hold(&mut self, slots: impl IntoIterator<Item = SlotId>) -> Result<Held> {
        let mut columns: Vec<(SlotId, Column)> = Vec::new();
        for slot in slots {
            if columns.iter().all(|(held, _)| *held != slot) {
                self.load(slot)?;
                columns.push((slot, self.take(slot)));
            }
        }
        Ok(Held { rows: self.rows, columns, origin: self.origin.take() })
    }

    /// Makes a batch of held rows, which may repeat, in those of the held slots that are `wanted`.
    pub fn expand(&mut self, held: &Held, rows: &[u32], wanted: impl Fn(SlotId) -> bool) {
        assert!(rows.iter().fold(0, |most, &row| row.max(most)) < held.rows as u32);
        self.rows = rows.len();
        for (slot, column) in held.columns.iter().filter(|(slot, _)| wanted(*slot)) {
            // SAFETY: every row is one of those held.
            unsafe { self.column(*slot).gather(column, rows) };
        }
        self.set_origin(None);
        self.trace(held.origin.as_deref(), rows);
    }

    /// Goes back to the batch as it was when it was held.
    pub fn restore(&mut self, held: Held) {
        self.rows = held.rows;
        self.set_origin(held.origin);
        held.columns.into_iter().for_each(|(slot, column)| self.put(slot, column));
    }

    /// Where a row came from, if that is a file.
    pub fn locate(&mut self, row: usize) -> Option<Location> {
        let row = self.origin.as_ref().map_or(Some(row), |origin| origin.get(row).map(|&row| row as usize))?;
        Some(self.part.as_mut()?.locate(row))
    }

    fn set_origin(&mut self, origin: Option<Vec<u32>>) {
        if let Some(old) = std::mem::replace(&mut self.origin, origin) {
            self.spare_origin = old;
        }
    }

    fn trace(&mut self, before: Option<&[u32]>, rows: &[u32]) {
        let mut origin = std::mem::take(&mut self.spare_origin);
        origin.clear();
        match before {
            Some(before) => origin.extend(rows.iter().map(|&row| before[row as usize])),
            None => origin.extend_from_slice(rows),
        }
        self.origin = Some(origin);
    }
}
