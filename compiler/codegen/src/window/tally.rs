//! Quantiles and modes of moving frames, from a count of each ranked value in the frame.

use planc_machine::{Code, Ty, Val};
use planc_pipelines::Field;
use planc_plan::{AggregateCall, AggregateFunction};
use planc_scalar::SqlValue;
use planrun_abi::{Value, WindowArray};

use super::bucket::{Bucket, below, clamp, greater_of, plus, repeat_while, word};
use crate::collect::{interpolate, quantile_rank};
use crate::term::plain;

/// A complete binary tree with a leaf for each rank. Node `n` has the children `2n` and `2n + 1`, and holds the sum
/// of their counts, or for a mode the greater.
struct Tally<'t, 'c> {
    call: &'t AggregateCall,
    nodes: Val<'c>,
    /// The number of the first leaf.
    leaves: Val<'c>,
    /// The rows of each rank, which for DISTINCT its leaf counts as one.
    counts: Val<'c>,
}

pub fn emit<'c>(
    code: &Code<'_, 'c>,
    bucket: &mut Bucket<'_, '_, 'c>,
    call: &AggregateCall,
    result: Field,
    is_steady: bool,
) {
    let tally = Tally::new(code, bucket, call);
    let [low, high] = [(); 2].map(|()| code.variable(code.i64(0)));
    bucket.for_each_frame(code, is_steady, |bucket, position, [start, end]| {
        // Rows enter before any leave, so that no count is ever negative.
        for (edge, target, is_end, enters) in
            [(high, end, true, true), (low, start, false, true), (low, start, false, false), (high, end, true, false)]
        {
            let (from, rises) = (edge.get(code), is_end == enters);
            if rises || !is_steady {
                let (first, last) = if rises { (from, target) } else { (target, from) };
                code.for_range(first, last, |row| tally.change(code, bucket, row, if enters { 1 } else { -1 }));
                edge.set(code, code.select(below(code, first, last), target, from));
            }
        }
        let total = tally.node(code, code.i64(1));
        let null = || planc_scalar::literal(code, &Value::Null, call.ty).data;
        let data = code.choose(code.is_set(total), || tally.pick(code, bucket, total, position), null);
        bucket.store(code, position, result, &SqlValue { valid: Some(code.is_set(total)), ..plain(call.ty, data) });
    });
}

impl<'t, 'c> Tally<'t, 'c> {
    fn new(code: &Code<'_, 'c>, bucket: &Bucket<'_, '_, 'c>, call: &'t AggregateCall) -> Self {
        let zeros = code.intrinsic("llvm.ctlz", &[Ty::I64], &[plus(code, bucket.len, -1), code.bool(false)]);
        let leaves = code.shl(code.i64(1), code.sub(code.i64(64), zeros));
        let words = code.add(bucket.len, code.add(leaves, leaves));
        code.for_range(code.i64(0), words, |index| bucket.set(code, WindowArray::States, index, code.i64(0)));
        let counts = bucket.array(WindowArray::States);
        Self { call, nodes: code.element(counts, bucket.len, 8), leaves, counts }
    }

    fn node(&self, code: &Code<'_, 'c>, node: Val<'c>) -> Val<'c> {
        word(code, self.nodes, node)
    }

    /// Counts the row at a position in or out, unless the aggregate skips it.
    fn change(&self, code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, position: Val<'c>, by: i64) {
        let passes = self
            .call
            .filter
            .as_ref()
            .map_or(code.bool(true), |filter| bucket.evaluate(code, filter, position).is_true(code));
        code.when(code.and(passes, bucket.evaluate(code, &self.call.args[0], position).is_valid(code)), || {
            let (rank, one) = (bucket.get(code, WindowArray::Ranks, position), code.i64(1));
            let count = plus(code, word(code, self.counts, rank), by);
            code.store(code.element(self.counts, rank, 8), count);
            let node = code.variable(code.add(self.leaves, rank));
            let held = code.variable(if self.call.distinct { clamp(code, count, code.i64(0), one) } else { count });
            code.repeat(|done| {
                code.store(code.element(self.nodes, node.get(code), 8), held.get(code));
                code.leave_if(code.eq(node.get(code), one), done);
                let (own, sibling) = (held.get(code), self.node(code, code.xor(node.get(code), one)));
                let is_mode = self.call.function == AggregateFunction::Mode;
                held.set(code, if is_mode { greater_of(code, own, sibling) } else { code.add(own, sibling) });
                node.set(code, code.lshr(node.get(code), one));
            });
        });
    }

    /// The result for the row at a position, where the root holds a `total` that is not 0.
    fn pick(&self, code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, total: Val<'c>, position: Val<'c>) -> Val<'c> {
        if self.call.function == AggregateFunction::Mode {
            return self.descend(code, bucket, |left| below(code, left, total));
        }
        let fraction = bucket.evaluate(code, &self.call.args[1], position).data;
        let (rank, weight) =
            quantile_rank(code, total, fraction, self.call.function == AggregateFunction::QuantileCont);
        let mut value_at = |rank| {
            let before = code.variable(rank);
            self.descend(code, bucket, |left| {
                let is_right = code.not(below(code, before.get(code), left));
                before.set(code, code.sub(before.get(code), code.select(is_right, left, code.i64(0))));
                is_right
            })
        };
        let value = value_at(rank);
        let next = clamp(code, plus(code, rank, 1), rank, plus(code, total, -1));
        weight.map_or(value, |weight| interpolate(code, value, value_at(next), weight))
    }

    /// The value of the leaf that a walk from the root ends at. `turns_right` is given what the left child holds.
    fn descend(
        &self,
        code: &Code<'_, 'c>,
        bucket: &mut Bucket<'_, '_, 'c>,
        turns_right: impl FnOnce(Val<'c>) -> Val<'c>,
    ) -> Val<'c> {
        let node = code.variable(code.i64(1));
        let step = || {
            let left = code.shl(node.get(code), code.i64(1));
            node.set(code, code.add(left, code.zext(turns_right(self.node(code, left)), Ty::I64)));
        };
        repeat_while(code, || below(code, node.get(code), self.leaves), step);
        let position = bucket.get(code, WindowArray::Listed, code.sub(node.get(code), self.leaves));
        bucket.evaluate(code, &self.call.args[0], position).canonical(code).data
    }
}
