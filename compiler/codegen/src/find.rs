//! Finds each row's group in a [`GroupTable`], or adds it.

use std::mem::offset_of;

use planc_machine::{Code, Int, Ty, Val, Variable};
use planc_pipelines::Field;
use planc_plan::Expr;
use planc_scalar::{Environment, Evaluator, SqlValue};
use planrun_abi::{Context, GroupTable, Page, Runtime, SlotId};

use crate::frame::{Frame, load_field, store_field};

/// A group's row is fetched this many rows ahead, and its directory entry twice as many.
const AHEAD: i64 = 20;

/// The loop that finds groups, with the parts of the table that it keeps in registers.
pub struct Finder<'a, 'c> {
    hash: &'a Expr,
    keys: &'a [(Expr, Field)],
    width: usize,
    adopt: Option<SlotId>,
    table: Val<'c>,
    directory: Val<'c>,
    mask: Val<'c>,
    added: Val<'c>,
    added_count: Variable<'c>,
}

impl<'a, 'c> Finder<'a, 'c> {
    pub fn new(
        code: &Code<'_, 'c>,
        frame: &Frame<'_, 'c>,
        hash: &'a Expr,
        keys: &'a [(Expr, Field)],
        width: usize,
        adopt: Option<SlotId>,
    ) -> Self {
        let table = frame.context_field(code, Ty::Ptr, offset_of!(Context, state));
        let field = |ty, offset| code.load(ty, code.at(table, offset));
        Self {
            hash,
            keys,
            width,
            adopt,
            table,
            directory: field(Ty::Ptr, offset_of!(GroupTable, directory)),
            mask: field(Ty::I64, offset_of!(GroupTable, mask)),
            added: field(Ty::Ptr, offset_of!(GroupTable, added)),
            added_count: code.variable(code.i64(0)),
        }
    }

    pub fn emit(&self, code: &Code<'_, 'c>, frame: &mut Frame<'_, 'c>, output: SlotId) {
        frame.for_each_row(code, |frame| {
            code.when(code.icmp(Int::UGT, self.mask, code.i64(GroupTable::PREFETCH_MASK as i64)), || {
                self.prefetch(code, frame)
            });
            let mut evaluator = Evaluator::new();
            let hash = evaluator.evaluate(code, frame, self.hash).data;
            let keys: Vec<_> = self.keys.iter().map(|(key, _)| evaluator.evaluate(code, frame, key)).collect();
            let tag = code.and(hash, code.i64(GroupTable::TAG as i64));
            let (position, group) = (code.variable(hash), code.variable(code.zero(Ty::Ptr)));
            code.repeat(|found| {
                let place = self.entry(code, position.get(code));
                let entry = code.load(Ty::I64, place);
                code.when(code.is_zero(entry), || {
                    let row = self.add(code, frame, hash, &keys);
                    code.store(place, code.or(tag, code.bitcast(row, Ty::I64)));
                    group.set(code, row);
                    code.jump(found);
                });
                let address = code.xor(entry, tag);
                let other = code.block("other");
                code.leave_if(code.is_set(code.and(address, code.i64(GroupTable::TAG as i64))), other);
                group.set(code, code.bitcast(address, Ty::Ptr));
                for (key, (expr, field)) in keys.iter().zip(self.keys) {
                    let theirs = load_field(code, group.get(code), *field, frame.leaf_facts(expr));
                    code.leave_if(code.not(planc_scalar::same(code, key, &theirs)), other);
                }
                code.jump(found);
                code.enter(other);
                position.set(code, code.add(position.get(code), code.i64(1)));
            });
            frame.output(code, output, group.get(code), None);
        });
        code.store(code.at(self.table, offset_of!(GroupTable, added_count)), self.added_count.get(code));
    }

    fn entry(&self, code: &Code<'_, 'c>, position: Val<'c>) -> Val<'c> {
        code.element(self.directory, code.and(position, self.mask), 8)
    }

    fn prefetch(&self, code: &Code<'_, 'c>, frame: &mut Frame<'_, 'c>) {
        let (row, last) = (frame.row, code.sub(frame.rows, code.i64(1)));
        let [near, far] = [AHEAD, 2 * AHEAD].map(|ahead| {
            frame.row = code.intrinsic("llvm.smin", &[Ty::I64], &[code.add(row, code.i64(ahead)), last]);
            self.entry(code, Evaluator::new().evaluate(code, frame, self.hash).data)
        });
        frame.row = row;
        code.prefetch(far);
        let group = code.bitcast(code.and(code.load(Ty::I64, near), code.i64(!GroupTable::TAG as i64)), Ty::Ptr);
        // A row can straddle two cache lines.
        code.prefetch(group);
        code.prefetch(code.at(group, self.width.min(64) - 1));
    }

    /// The row that becomes the group of a key which has none.
    fn add(&self, code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, hash: Val<'c>, keys: &[SqlValue<'c>]) -> Val<'c> {
        let row = self.adopt.map_or_else(|| self.new_row(code, frame, hash, keys), |slot| frame.address(code, slot));
        let count = self.added_count.get(code);
        code.store(code.element(self.added, count, 8), row);
        self.added_count.set(code, code.add(count, code.i64(1)));
        row
    }

    fn new_row(&self, code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, hash: Val<'c>, keys: &[SqlValue<'c>]) -> Val<'c> {
        let shifted = code.lshr(hash, code.i64(GroupTable::PARTITION_SHIFT.into()));
        let partition = code.and(shifted, code.i64(GroupTable::PARTITIONS as i64 - 1));
        let page = code.element(
            code.load(Ty::Ptr, code.at(self.table, offset_of!(GroupTable, pages))),
            partition,
            size_of::<Page>(),
        );
        let (next, end) = (code.at(page, offset_of!(Page, next)), code.at(page, offset_of!(Page, end)));
        code.rarely(code.eq(code.load(Ty::Ptr, next), code.load(Ty::Ptr, end)), || {
            code.run(frame.runtime(code, offset_of!(Runtime, refill)), &[frame.context, partition]);
        });
        let row = code.load(Ty::Ptr, next);
        code.store(next, code.at(row, self.width));
        // The hardware does not follow so many pages at once.
        code.prefetch(code.at(row, self.width + 64));
        code.clear(row, self.width);
        code.store(row, hash);
        keys.iter().zip(self.keys).for_each(|(key, (_, field))| store_field(code, row, *field, &key.canonical(code)));
        row
    }
}
