//! Finds where each row's frame starts and ends.

use std::mem::offset_of;

use planc_machine::{Code, Float, Ty, Val, Variable};
use planc_pipelines::window::{Edge, Target};
use planc_plan::{DAY, SortKey};
use planc_scalar::SqlValue;
use planrun_abi::{Context, Interval, SqlType, Value, WindowArray};

use super::bucket::{Bucket, Run, below, clamp, greater_of, plus, repeat_while};

/// Microseconds beyond those of any date.
const BEYOND_TIME: i128 = 1 << 100;

/// The search for the first row past a value of the order's key.
struct Search<'k, 'c> {
    key: &'k SortKey,
    /// What the value measures.
    target: Val<'c>,
    /// Whether rows that have the value itself are passed too.
    is_end: bool,
}

pub fn emit<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, edges: &[Edge; 2], is_steady: bool) {
    let [partitions, groups] = [WindowArray::Partitions, WindowArray::Groups].map(|array| bucket.runs(code, array));
    let group_count = bucket.frame.context_field(code, Ty::I64, offset_of!(Context, argument));
    let cursors = [(); 2].map(|()| code.variable(code.i64(0)));
    bucket.for_each(code, |bucket, position| {
        let (partition, mut known_peers) = (partitions.at(code, position), None);
        let mut peers = || *known_peers.get_or_insert_with(|| groups.at(code, position));
        let [start, end] = [false, true].map(|is_end| {
            let side = |run: Run<'c>| if is_end { run.end } else { run.start };
            match &edges[usize::from(is_end)] {
                Edge::Partition => side(partition),
                Edge::Counted { offset, in_groups, backwards } => {
                    let offset = clamp(code, bucket.evaluate(code, offset, position).data, code.i64(0), bucket.len);
                    let offset = plus(code, if *backwards { code.neg(offset) } else { offset }, is_end.into());
                    let edge = if *in_groups {
                        let group = clamp(code, code.add(peers().index, offset), code.i64(0), group_count);
                        bucket.get(code, WindowArray::Groups, group)
                    } else {
                        code.add(position, offset)
                    };
                    clamp(code, edge, partition.start, partition.end)
                }
                Edge::Reached { key, target, is_lower } => {
                    let (peers, own) = (peers(), bucket.evaluate(code, &key.expr, position));
                    let search = || {
                        let target = reach(code, bucket, position, &own, target, *is_lower);
                        let search = Search { key, target, is_end };
                        if is_steady {
                            search.onwards(code, bucket, partition, cursors[usize::from(is_end)])
                        } else {
                            search.by_halves(code, bucket, partition)
                        }
                    };
                    code.choose(own.is_valid(code), search, || side(peers))
                }
            }
        });
        bucket.set(code, WindowArray::Starts, position, start);
        bucket.set(code, WindowArray::Ends, position, greater_of(code, start, end));
    });
}

impl<'c> Search<'_, 'c> {
    /// Goes on from where the search for the row before ended.
    fn onwards(
        &self,
        code: &Code<'_, 'c>,
        bucket: &mut Bucket<'_, '_, 'c>,
        partition: Run<'c>,
        cursor: Variable<'c>,
    ) -> Val<'c> {
        cursor.set(code, greater_of(code, cursor.get(code), partition.start));
        code.repeat(|done| {
            let position = cursor.get(code);
            code.leave_if(code.eq(position, partition.end), done);
            code.leave_if(code.not(self.passes(code, bucket, position)), done);
            cursor.set(code, plus(code, position, 1));
        });
        cursor.get(code)
    }

    fn by_halves(&self, code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, partition: Run<'c>) -> Val<'c> {
        let (low, high) = (code.variable(partition.start), code.variable(partition.end));
        let halve = || {
            let middle = code.lshr(code.add(low.get(code), high.get(code)), code.i64(1));
            let passes = self.passes(code, bucket, middle);
            low.set(code, code.select(passes, plus(code, middle, 1), low.get(code)));
            high.set(code, code.select(passes, high.get(code), middle));
        };
        repeat_while(code, || below(code, low.get(code), high.get(code)), halve);
        low.get(code)
    }

    /// Whether the row at a position comes before the one that is sought.
    fn passes(&self, code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, position: Val<'c>) -> Val<'c> {
        let value = bucket.evaluate(code, &self.key.expr, position);
        let less = |a, b| match value.ty.is_float() {
            true => planc_scalar::less(code, &SqlValue { data: a, ..value }, &SqlValue { data: b, ..value }),
            false => below(code, a, b),
        };
        let precedes = |a, b| if self.key.descending { less(b, a) } else { less(a, b) };
        let measured = measure(code, &value);
        let passes =
            if self.is_end { code.not(precedes(self.target, measured)) } else { precedes(measured, self.target) };
        code.select(value.is_valid(code), passes, code.bool(self.key.nulls_first))
    }
}

/// The measure of the value that the frame of a row, whose key is `own`, reaches.
fn reach<'c>(
    code: &Code<'_, 'c>,
    bucket: &mut Bucket<'_, '_, 'c>,
    position: Val<'c>,
    own: &SqlValue<'c>,
    target: &Target,
    is_lower: bool,
) -> Val<'c> {
    let (Target::Distance(expr) | Target::Time(expr)) = target;
    let value = bucket.evaluate(code, expr, position);
    let (from, measured) = (measure(code, own), measure(code, &value));
    if let Target::Time(_) = target {
        let beyond = code.like(measured, if is_lower { -BEYOND_TIME } else { BEYOND_TIME });
        return code.select(value.is_valid(code), measured, beyond);
    }
    if !own.ty.is_float() {
        return if is_lower { code.sub(from, measured) } else { code.add(from, measured) };
    }
    // An infinite distance reaches the other infinity, even from an infinite key.
    let reached = if is_lower { code.fsub(from, measured) } else { code.fadd(from, measured) };
    let is_lost = code.and(code.fcmp(Float::UNO, reached, reached), code.fcmp(Float::ORD, from, from));
    code.select(is_lost, code.float(from.ty(), if is_lower { f64::NEG_INFINITY } else { f64::INFINITY }), reached)
}

/// A float itself, or else an integer so wide that adding a distance cannot overflow. Times count microseconds.
fn measure<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>) -> Val<'c> {
    match value.ty {
        SqlType::Real | SqlType::Double => value.data,
        SqlType::Date => code.mul(code.sext(value.data, Ty::I128), code.int(Ty::I128, DAY)),
        SqlType::Interval => {
            let none =
                planc_scalar::literal(code, &Value::Interval(Interval { months: 0, days: 0, micros: 0 }), value.ty);
            code.sub(planc_scalar::order_bits(code, value).0, planc_scalar::order_bits(code, &none).0)
        }
        _ => code.sext(value.data, Ty::Int(2 * value.data.ty().bits().max(32))),
    }
}
