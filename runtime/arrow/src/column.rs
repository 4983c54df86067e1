//! Delivering the wanted rows of one column, a batch at a time.

use arrow_buffer::Buffer;
use planrun_abi::{BATCH_ROWS, Physical};
use planrun_batch::{Column, Outcome, Stored, Values};

use crate::array::{Array, Rows};
use crate::leaf::Layout;
use crate::source::TableColumn;

/// One part's state for one column.
#[derive(Default)]
pub struct ColumnReader {
    /// The bytes of the strings last delivered.
    held: Vec<Buffer>,
    stored: Option<Values>,
    keys: Option<Values>,
    codes: Vec<u32>,
}

impl ColumnReader {
    pub fn read(&mut self, column: &TableColumn, array: &Array, rows: Rows, out: &mut Column) -> Outcome<()> {
        let TableColumn { leaf, fit } = column;
        self.held.clear();
        let Some((entries, form)) = array.dictionary.as_ref().zip(leaf.keys) else {
            let out = out.write_flat();
            let known_text = array.decode(leaf.layout, rows, fit.target(&mut self.stored, out), &mut self.held)?;
            // SAFETY: `held` keeps the strings alive, and `decode` tells whether they are UTF-8.
            return unsafe { fit.finish(&self.stored, out, rows.len, known_text) };
        };

        let entries = entries.decoded(column)?;
        let keys = self.keys.get_or_insert_with(|| Values::new(form.physical, BATCH_ROWS));
        array.decode(Layout::Native, rows, keys, &mut self.held)?;
        self.codes.resize(rows.len, 0);
        to_codes(keys, form, entries.len, &mut self.codes).ok_or("a key is not in its dictionary")?;
        if let Some(dictionary) = &entries.coded {
            fit.check_nulls(keys.valid().map(|valid| &valid[..rows.len]))?;
            // SAFETY: the codes are checked, and that of NULL occurs only if the column is nullable and so has it.
            unsafe { out.write_codes(dictionary)[..rows.len].copy_from_slice(&self.codes) };
            return Ok(());
        }
        let out = out.write_flat();
        // SAFETY: the codes are checked, and the array keeps its dictionary's strings alive.
        unsafe {
            fit.target(&mut self.stored, out).gather(&entries.stored, &self.codes);
            fit.finish(&self.stored, out, rows.len, false)
        }
    }
}

/// Fills `codes` with `keys`, and with `entries` for NULL. Fails if a key is not less than `entries`.
fn to_codes(keys: &Values, form: Stored, entries: usize, codes: &mut [u32]) -> Option<()> {
    fn widen<T: Copy + TryInto<u32>>(keys: &[T], codes: &mut [u32]) {
        codes.iter_mut().zip(keys).for_each(|(code, &key)| *code = key.try_into().unwrap_or(u32::MAX));
    }
    match (form.physical, form.unsigned) {
        (Physical::I8, true) => widen::<u8>(keys.data(), codes),
        (Physical::I8, false) => widen::<i8>(keys.data(), codes),
        (Physical::I16, true) => widen::<u16>(keys.data(), codes),
        (Physical::I16, false) => widen::<i16>(keys.data(), codes),
        (Physical::I32, true) => widen::<u32>(keys.data(), codes),
        (Physical::I32, false) => widen::<i32>(keys.data(), codes),
        _ => widen::<u64>(keys.data(), codes),
    }
    let (null, mut stray) = (entries as u32, false);
    for (code, &valid) in codes.iter_mut().zip(keys.valid_from(0)) {
        stray |= (valid != 0) & (*code >= null);
        *code = if valid != 0 { *code } else { null };
    }
    (!stray).then_some(())
}
