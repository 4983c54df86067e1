//! Turns a batch into rows that can go to disk, and back.
//!
//! A slot of addresses is saved as the rows it points to, and comes back pointing at those copies. So a record depends
//! on no other state.

use planrun_abi::{Feed, Graph, Origin, Physical, Result, RowLayout, SlotId, StateKind, Step};

use crate::batch::Batch;
use crate::memory::pointer;
use crate::rows::{Row, RowStore, Run};

/// Where some slots are in a record. A record starts with 8 bytes for a word.
pub struct Records {
    pub layout: RowLayout,
    fields: Vec<Field>,
}

struct Field {
    slot: SlotId,
    offset: usize,
    width: usize,
    /// The offset of a byte that is 0 for NULL.
    valid: usize,
    is_row: bool,
}

impl Records {
    /// Lays out distinct slots, each with the layout of what is saved of it. The `word` slot has the first bytes.
    pub fn new(graph: &Graph, word: Option<SlotId>, mut slots: Vec<(SlotId, RowLayout)>) -> Self {
        // Widths are powers of two or multiples of 8, so this aligns every field.
        slots.sort_by_key(|(_, saved)| std::cmp::Reverse(saved.width));
        let (mut layout, mut fields) = (RowLayout { width: 8, strings: Vec::new() }, Vec::new());
        for (slot, saved) in slots {
            let offset = if Some(slot) == word { 0 } else { layout.width };
            layout.width = layout.width.max(offset + saved.width);
            layout.strings.extend(saved.strings.iter().map(|string| offset + string));
            let is_row = graph.slots[slot] == Physical::Row;
            fields.push(Field { slot, offset, width: saved.width, valid: 0, is_row });
        }
        fields.iter_mut().zip(layout.width..).for_each(|(field, valid)| field.valid = valid);
        layout.width = (layout.width + fields.len()).next_multiple_of(8);
        Self { layout, fields }
    }

    /// Writes the batch into new records, in which all that is NULL or unused is zeros.
    pub fn pack(&self, batch: &mut Batch<'_>, store: &mut RowStore) -> Result<Run> {
        let (count, width) = (batch.rows(), self.layout.width);
        let run = Run { first: Row(store.rows.allocate(count * width)?), count };
        // SAFETY: the bytes were just allocated, and are set before they are borrowed.
        let records = unsafe {
            pointer::<u8>(run.first.0).write_bytes(0, count * width);
            std::slice::from_raw_parts_mut(pointer::<u8>(run.first.0), count * width)
        };
        for field in &self.fields {
            let values = batch.flat(field.slot)?;
            let (bytes, addresses) = (values.data::<u8>(), values.data::<Row>());
            let rows = records.chunks_exact_mut(width).zip(values.valid_from(0)).enumerate();
            for (row, (record, _)) in rows.filter(|(_, (_, valid))| **valid != 0) {
                let value = if field.is_row {
                    // SAFETY: an address that is not NULL is of a live row, at least as wide as what is saved of it.
                    unsafe { std::slice::from_raw_parts(pointer(addresses[row].0), field.width) }
                } else {
                    &bytes[row * field.width..][..field.width]
                };
                copy(value, &mut record[field.offset..][..field.width]);
                record[field.valid] = 1;
            }
        }
        // SAFETY: the records are new, and their strings are the batch's.
        unsafe { store.keep_strings(run.rows(width), &self.layout.strings)? };
        Ok(run)
    }

    /// Starts a batch of records.
    ///
    /// # Safety
    /// They have this layout, and stay alive while the batch is in use.
    pub unsafe fn unpack(&self, batch: &mut Batch<'_>, records: &[Row]) {
        batch.start(records.len(), &[]);
        for field in &self.fields {
            let values = batch.column(field.slot).write_flat();
            if field.is_row {
                values.data_mut().iter_mut().zip(records).for_each(|(to, record)| *to = Row(record.0 + field.offset));
            } else {
                for (to, record) in values.data_mut::<u8>().chunks_exact_mut(field.width).zip(records) {
                    // SAFETY: the caller vouches for the records.
                    copy(unsafe { std::slice::from_raw_parts(pointer(record.0 + field.offset), field.width) }, to);
                }
            }
            let valid = &mut values.nullable_mut::<u8>().1[..records.len()];
            // SAFETY: as above.
            valid.iter_mut().zip(records).for_each(|(valid, record)| *valid = unsafe { record.read(field.valid) });
            if !valid.contains(&0) {
                values.set_all_valid();
            }
        }
    }
}

/// The layout of one of a slot's values, or of the row that it is the address of.
pub fn layout_of(graph: &Graph, slot: SlotId) -> RowLayout {
    let physical = graph.slots[slot];
    if physical != Physical::Row {
        return RowLayout {
            width: physical.width(),
            strings: Vec::from_iter((physical == Physical::Str).then_some(0)),
        };
    }
    let probed = graph.stages.iter().find_map(|stage| match &stage.step {
        Step::Probe(probe) if probe.row == slot => Some(probe.table),
        _ => None,
    });
    let read = || {
        feeds(graph).find_map(|feed| match feed.origin {
            Origin::Rows { state, slot: filled } | Origin::Working { state, slot: filled } if filled == slot => {
                Some(state)
            }
            _ => None,
        })
    };
    graph.states[probed.or_else(read).expect("addresses come from a probe or an origin")].layout.clone()
}

fn feeds(graph: &Graph) -> impl Iterator<Item = &Feed> {
    let of_states = graph.states.iter().flat_map(|state| {
        let step = if let StateKind::Recursion(spec) = &state.kind { &spec.step[..] } else { &[] };
        state.feeds.iter().chain(step)
    });
    graph.feeds.iter().chain(graph.scalars.iter().flat_map(|scalar| &scalar.feeds)).chain(of_states)
}

/// Copies the common widths without a call.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8]) {
    match from.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        16 => to[..16].copy_from_slice(&from[..16]),
        _ => to.copy_from_slice(from),
    }
}
