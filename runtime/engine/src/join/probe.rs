//! Looks a batch up in a join table.
//!
//! Where a row has at most one partner, the batch is narrowed in place and its columns stay undecoded. Otherwise its
//! rows and their candidates make new batches of bounded size.

use planrun_abi::{BATCH_ROWS, Emit, Probe, Result, SlotId, Stage};

use super::JoinTable;
use super::candidates::{Candidates, Pairs, link};
use super::key_set::with_integers;
use crate::batch::Held;
use crate::rows::Row;
use crate::worker::{Sink, Worker};

/// Where one partner settles a row, candidates are tested in groups this small, so that few are tested in vain.
const SETTLING_CANDIDATES: usize = 256;

impl<'a> Worker<'a> {
    /// Finds each row's first candidate, and finishes the probe if it makes no new batches. Returns whether it did.
    pub fn probe_in_place(&mut self, probe: &Probe, live: &[SlotId]) -> Result<bool> {
        let table = self.needs.table(probe.table);
        if let Some(table) = &table.on_disk {
            return self.defer(probe, table, live).map(|()| true);
        }
        self.find_heads(probe, table)?;
        let (single, checked) = (table.index.unique, probe.check.is_some());
        match probe.emit {
            _ if table.nearest => self.test_existence(probe, table, live)?,
            Emit::Pairs | Emit::Matched | Emit::Nothing if single => self.keep_only_partners(probe, table, live)?,
            Emit::Pairs => {
                self.keep_candidates(probe, live);
                return Ok(self.batch.rows() == 0);
            }
            Emit::PairsAndUnmatched if single && !checked => self.pad_unmatched(probe, table),
            Emit::PairsAndUnmatched => return Ok(false),
            Emit::Nothing => self.mark_partners(probe, table)?,
            Emit::Matched | Emit::Unmatched | Emit::Flag(_) => self.test_existence(probe, table, live)?,
        }
        Ok(true)
    }

    /// Passes on every pair, after [`Worker::probe_in_place`] has found the first candidates.
    pub fn probe_pairs(&mut self, probe: &Probe, stage: &Stage, sink: Sink<'_, 'a>) -> Result<()> {
        let table = self.needs.table(probe.table);
        let mut matched = vec![false; self.batch.rows()];
        let (held, mut candidates) = self.hold_for_candidates(probe, table, &stage.live)?;
        let mut pairs = Pairs::default();
        while self.is_wanted()? && candidates.next(self, probe, &held, &mut pairs, BATCH_ROWS)? {
            self.check(probe, &held, &mut pairs)?;
            pairs.partners.iter().for_each(|&partner| table.set_mark(partner));
            if probe.emit == Emit::PairsAndUnmatched {
                pairs.rows.iter().for_each(|&row| matched[row as usize] = true);
            }
            self.set_partners(probe, &pairs.partners);
            self.push_expanded(&held, &pairs.rows, stage, sink)?;
        }
        if probe.emit == Emit::PairsAndUnmatched && self.is_wanted()? {
            let unmatched: Vec<u32> =
                (0..).zip(matched).filter_map(|(row, matched)| (!matched).then_some(row)).collect();
            let (partners, valid) = self.batch.column(probe.row).write_flat().nullable_mut();
            partners[..unmatched.len()].fill(self.execution.zeros());
            valid[..unmatched.len()].fill(0);
            self.push_expanded(&held, &unmatched, stage, sink)?;
        }
        self.batch.restore(held);
        Ok(())
    }

    /// Fills the probe's slot with each row's first candidate, or with none.
    pub(super) fn find_heads(&mut self, probe: &Probe, table: &JoinTable) -> Result<()> {
        let rows = self.batch.rows();
        let mut column = self.batch.take(probe.row);
        let heads = &mut column.write_flat().data_mut::<Row>()[..rows];
        if let Some(slot) = probe.word {
            let values = self.batch.flat(slot)?;
            with_integers!(values, rows, |words| table.index.find(words, heads));
            for (head, &valid) in heads.iter_mut().zip(values.valid().unwrap_or_default()) {
                head.0 &= usize::from(valid).wrapping_neg();
            }
        } else {
            table.index.find(&[0i64], heads);
            heads.fill(heads[0]);
        }
        self.batch.put(probe.row, column);
        Ok(())
    }

    pub(super) fn heads(&self, probe: &Probe) -> &[Row] {
        &self.batch.get(probe.row).flat().data()[..self.batch.rows()]
    }

    pub(super) fn set_partners(&mut self, probe: &Probe, partners: &[Row]) {
        self.batch.column(probe.row).write_flat().data_mut()[..partners.len()].copy_from_slice(partners);
    }

    /// Drops the rows without a candidate.
    fn keep_candidates(&mut self, probe: &Probe, live: &[SlotId]) {
        let heads = &self.batch.get(probe.row).flat().data::<Row>()[..self.batch.rows()];
        self.selection.select(heads, |head| head != Row::NONE);
        let checked = probe.tested().filter(|slot| !live.contains(slot));
        self.batch.narrow(&self.selection, live.iter().copied().chain(checked).chain([probe.row]));
    }

    /// Keeps the rows whose only candidate is a partner.
    fn keep_only_partners(&mut self, probe: &Probe, table: &JoinTable, live: &[SlotId]) -> Result<()> {
        self.keep_candidates(probe, live);
        if let Some(check) = probe.check.as_ref().filter(|_| self.batch.rows() > 0) {
            self.select(check)?;
            self.batch.narrow(&self.selection, live.iter().copied().chain([probe.row]));
        }
        if table.mark.is_some() {
            self.heads(probe).iter().for_each(|&partner| table.set_mark(partner));
        }
        Ok(())
    }

    pub(super) fn pad_unmatched(&mut self, probe: &Probe, table: &JoinTable) {
        if table.mark.is_some() {
            self.heads(probe).iter().filter(|&&head| head != Row::NONE).for_each(|&partner| table.set_mark(partner));
        }
        let (rows, zeros) = (self.batch.rows(), self.execution.zeros());
        let (heads, valid) = self.batch.column(probe.row).write_flat().nullable_mut::<Row>();
        for (head, valid) in heads[..rows].iter_mut().zip(valid) {
            *valid = (*head != Row::NONE).into();
            *head = if *head == Row::NONE { zeros } else { *head };
        }
    }

    /// Marks every partner of every row.
    fn mark_partners(&mut self, probe: &Probe, table: &JoinTable) -> Result<()> {
        if probe.check.is_none() {
            // Whoever marked the first row of a chain marks the rest.
            for &head in self.heads(probe).iter().filter(|&&head| head != Row::NONE && !table.is_marked(head)) {
                let linked = |&row: &Row| Some(link(row)).filter(|&next| next != Row::NONE);
                std::iter::successors(Some(head), linked).for_each(|row| table.set_mark(row));
            }
            return Ok(());
        }
        self.keep_candidates(probe, &[]);
        if self.batch.rows() == 0 {
            return Ok(());
        }
        let (held, mut candidates) = self.hold_for_candidates(probe, table, &[])?;
        let mut pairs = Pairs::default();
        while self.is_wanted()? && candidates.next(self, probe, &held, &mut pairs, BATCH_ROWS)? {
            self.check(probe, &held, &mut pairs)?;
            pairs.partners.iter().for_each(|&partner| table.set_mark(partner));
        }
        self.batch.restore(held);
        Ok(())
    }

    /// Finishes a probe in which one partner settles a row.
    fn test_existence(&mut self, probe: &Probe, table: &JoinTable, live: &[SlotId]) -> Result<()> {
        self.find_first_partners(probe, table)?;
        self.settle(probe, table, live);
        Ok(())
    }

    /// Replaces each row's first candidate by its first partner, or by none.
    pub(super) fn find_first_partners(&mut self, probe: &Probe, table: &JoinTable) -> Result<()> {
        if probe.check.is_none() {
            return Ok(());
        }
        let mut found = vec![Row::NONE; self.batch.rows()];
        let (held, mut candidates) = self.hold_for_candidates(probe, table, &[])?;
        let mut pairs = Pairs::default();
        while self.is_wanted()? && candidates.next(self, probe, &held, &mut pairs, SETTLING_CANDIDATES)? {
            self.check(probe, &held, &mut pairs)?;
            pairs.rows.iter().zip(&pairs.partners).rev().for_each(|(&row, &partner)| found[row as usize] = partner);
            candidates.retain(|row| found[row as usize] == Row::NONE);
        }
        self.batch.restore(held);
        self.set_partners(probe, &found);
        Ok(())
    }

    /// Keeps, pads or flags rows by the one partner, or none, that the probe's slot holds for each.
    pub(super) fn settle(&mut self, probe: &Probe, table: &JoinTable, live: &[SlotId]) {
        match probe.emit {
            Emit::Flag(slot) => {
                let mut column = self.batch.take(slot);
                let flags = column.write_flat().data_mut::<u8>();
                flags.iter_mut().zip(self.heads(probe)).for_each(|(flag, &found)| *flag = (found != Row::NONE).into());
                self.batch.put(slot, column);
            }
            Emit::PairsAndUnmatched => self.pad_unmatched(probe, table),
            emit => {
                let found = &self.batch.get(probe.row).flat().data::<Row>()[..self.batch.rows()];
                let wanted = emit != Emit::Unmatched;
                self.selection.select(found, |found| (found != Row::NONE) == wanted);
                let partners = (emit == Emit::Pairs).then_some(probe.row);
                self.batch.narrow(&self.selection, live.iter().copied().chain(partners));
            }
        }
    }

    /// Sets the batch aside, with the `live` slots and those that tests read, and lists its rows' candidates.
    fn hold_for_candidates<'t>(
        &mut self,
        probe: &'t Probe,
        table: &'t JoinTable,
        live: &[SlotId],
    ) -> Result<(Held, Candidates<'t>)> {
        let heads = self.heads(probe).to_vec();
        let held = self.batch.hold(live.iter().copied().chain(probe.tested()))?;
        let candidates = Candidates::new(self, probe, table, &held, heads)?;
        Ok((held, candidates))
    }

    /// Keeps the pairs that pass the probe's check.
    fn check(&mut self, probe: &Probe, held: &Held, pairs: &mut Pairs) -> Result<()> {
        let Some(check) = &probe.check else { return Ok(()) };
        self.batch.expand(held, &pairs.rows, |slot| check.inputs.contains(&slot));
        self.set_partners(probe, &pairs.partners);
        self.with_own_strings(|worker| worker.select(check))?;
        for (to, &from) in self.selection.iter().enumerate() {
            (pairs.rows[to], pairs.partners[to]) = (pairs.rows[from as usize], pairs.partners[from as usize]);
        }
        pairs.truncate(self.selection.len());
        Ok(())
    }
}
