//! Finds groups by array index, where every key arrives as codes into a small dictionary.

use planrun_abi::{GroupsSpec, Result};
use planrun_batch::vectorised;

use crate::rows::Row;
use crate::worker::Worker;

const MOST_COMBINATIONS: usize = 1 << 17;

/// The group of each combination of codes seen so far with the current dictionaries.
#[derive(Default)]
pub struct CodeCache {
    dictionaries: Vec<u64>,
    groups: Vec<Row>,
    combinations: Vec<u32>,
    missing: Vec<u32>,
}

impl CodeCache {
    /// Does what `find` does, but calls it only for the rows whose codes are new.
    pub fn find(
        &mut self,
        worker: &mut Worker<'_>,
        spec: &GroupsSpec,
        find: impl FnOnce(&mut Worker<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.combine(worker, spec)? {
            return find(worker);
        }
        let slot = spec.find.output();
        if self.look_up(worker.batch.column(slot).write_flat().data_mut()) {
            return Ok(());
        }

        // One row stands for each new combination, which is marked as taken meanwhile.
        const TAKEN: Row = Row(1);
        self.missing.clear();
        for (row, &combination) in self.combinations.iter().enumerate() {
            if self.groups[combination as usize] == Row::NONE {
                self.groups[combination as usize] = TAKEN;
                self.missing.push(row as u32);
            }
        }
        let held = worker.batch.hold(spec.keys.iter().copied())?;
        worker.batch.expand(&held, &self.missing, |_| true);
        find(worker)?;
        worker.batch.restore(held);
        let found = worker.batch.column(slot).write_flat().data_mut::<Row>();
        for (&row, &group) in self.missing.iter().zip(&*found) {
            self.groups[self.combinations[row as usize] as usize] = group;
        }
        self.look_up(found);
        Ok(())
    }

    /// Numbers each row's combination of codes, if the keys allow it.
    fn combine(&mut self, worker: &mut Worker<'_>, spec: &GroupsSpec) -> Result<bool> {
        let (mut count, mut changed) = (1usize, self.dictionaries.len() != spec.keys.len());
        for (position, &key) in spec.keys.iter().enumerate() {
            let Some((dictionary, _)) = worker.batch.load(key)?.coded() else { return Ok(false) };
            count = count.saturating_mul(dictionary.entries());
            changed |= self.dictionaries.get(position) != Some(&dictionary.id());
        }
        if count > MOST_COMBINATIONS {
            return Ok(false);
        }
        let keys = || spec.keys.iter().filter_map(|&key| worker.batch.get(key).coded());
        if changed {
            self.dictionaries = keys().map(|(dictionary, _)| dictionary.id()).collect();
            self.groups.clear();
            self.groups.resize(count, Row::NONE);
        }
        self.combinations.clear();
        for (dictionary, codes) in keys() {
            let (codes, entries) = (&codes[..worker.batch.rows()], dictionary.entries() as u32);
            if self.combinations.is_empty() {
                self.combinations.extend_from_slice(codes);
                continue;
            }
            let pairs = self.combinations.iter_mut().zip(codes);
            vectorised(
                #[inline(always)]
                || pairs.for_each(|(combination, code)| *combination = *combination * entries + code),
            );
        }
        Ok(true)
    }

    /// Writes each row's group, and returns whether all have one.
    fn look_up(&self, found: &mut [Row]) -> bool {
        // An address has its top bit clear, so only a missing group sets that bit here.
        let mut missing = 0;
        for (found, &combination) in found.iter_mut().zip(&self.combinations) {
            // SAFETY: each code is less than its dictionary's entries, whose product is the length of `groups`.
            *found = unsafe { *self.groups.get_unchecked(combination as usize) };
            missing |= found.0.wrapping_sub(1);
        }
        missing as isize >= 0
    }
}
