//! Runs a kernel of one column on a dictionary's entries, where they are fewer than the rows.

use std::sync::Arc;

use planrun_abi::{BATCH_ROWS, Call, Id, Result};
use planrun_batch::{Dictionary, Values};

use crate::worker::{Worker, input_vector, output_vector};

/// What a kernel made of the last dictionary it saw.
#[derive(Default)]
pub struct Memo {
    source: u64,
    /// The rows that came with that dictionary so far.
    rows: usize,
    /// Set once the kernel has run on the entries: `None` if it failed on one, which no row need have.
    mapped: Option<Option<Arc<Dictionary>>>,
}

/// A dictionary is worth mapping once it has come with this share of its entries in rows, since more will follow.
const ENTRIES_PER_ROW_SEEN: usize = 4;

impl Worker<'_> {
    /// Runs a kernel that has no effect but its outputs.
    pub fn compute(&mut self, call: &Call) -> Result<()> {
        if !call.suits_dictionary {
            return self.call(call);
        }
        let (input, output, rows) = (call.inputs[0], call.output(), self.batch.rows());
        let Some((source, _)) = self.batch.load(input)?.coded() else { return self.call(call) };
        let memo = &mut self.memos[call.kernel.index()];
        if memo.source != source.id() {
            *memo = Memo { source: source.id(), ..Memo::default() };
        }
        memo.rows += rows;
        if memo.mapped.is_none() && source.entries() <= memo.rows * ENTRIES_PER_ROW_SEEN {
            let source = Arc::clone(source);
            self.memos[call.kernel.index()].mapped = Some(self.map(call, source));
        }
        let Some(Some(mapped)) = &self.memos[call.kernel.index()].mapped else { return self.call(call) };
        let mut column = self.batch.take(output);
        if let Some((_, codes)) = self.batch.get(input).coded() {
            // SAFETY: the mapped dictionary has an entry for each of the source's.
            unsafe { column.write_codes(mapped)[..rows].copy_from_slice(&codes[..rows]) };
        }
        self.batch.put(output, column);
        Ok(())
    }

    fn map(&mut self, call: &Call, source: Arc<Dictionary>) -> Option<Arc<Dictionary>> {
        let (output, nullable) = call.outputs[0];
        let mut values = Values::new(self.graph.slots[output], source.entries());
        self.caller.demand(&call.scalars);
        self.with_own_strings(|worker| {
            for start in (0..source.entries()).step_by(BATCH_ROWS) {
                let vectors = [input_vector(source.values(), start), output_vector(&mut values, nullable, start)];
                let rows = BATCH_ROWS.min(source.entries() - start);
                // SAFETY: the vectors have the types of the call's slots, and that many rows from `start`.
                unsafe { worker.caller.call(call.kernel, &vectors, rows) }.ok()?;
            }
            // A computed string may be a view of the source's bytes.
            let strings = (std::mem::take(&mut worker.caller.scratch.strings), source);
            Some(Dictionary::new(values, Some(Box::new(strings))))
        })
    }
}
