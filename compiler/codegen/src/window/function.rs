//! The window functions that follow from positions: rankings, and values taken from other rows.

use planc_machine::{Code, Ty, Val};
use planc_pipelines::Field;
use planc_plan::{Expr, WindowFunction};
use planc_scalar::SqlValue;
use planrun_abi::{SqlType, WindowArray};

use super::bucket::{Bucket, Run, below, clamp, greater_of, plus};
use crate::term::plain;

/// The rows that a value may be taken from, numbered in order.
struct Candidates<'e> {
    value: &'e Expr,
    /// Whether they are only those where it is not NULL.
    ignore_nulls: bool,
}

pub fn emit<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, function: &WindowFunction, result: Field) {
    use WindowFunction::*;
    if let Shift { value, ignore_nulls: true, .. } | Nth { value, ignore_nulls: true, .. } = function {
        list_values(code, bucket, value);
    }
    let [partitions, groups] = [WindowArray::Partitions, WindowArray::Groups].map(|array| bucket.runs(code, array));
    let first_group = code.variable(code.i64(0));
    bucket.for_each(code, |bucket, position| {
        let partition = partitions.at(code, position);
        let within = |position| code.sub(position, partition.start);
        let place = |before| plain(SqlType::BigInt, plus(code, before, 1));
        let share = |part, whole| {
            plain(SqlType::Double, code.fdiv(code.to_float(part, Ty::F64), code.to_float(whole, Ty::F64)))
        };
        let value = match function {
            RowNumber => place(within(position)),
            Rank => place(within(groups.at(code, position).start)),
            DenseRank => {
                let group = groups.at(code, position).index;
                first_group.set(code, code.select(code.eq(position, partition.start), group, first_group.get(code)));
                place(code.sub(group, first_group.get(code)))
            }
            PercentRank => {
                let others = greater_of(code, plus(code, within(partition.end), -1), code.i64(1));
                share(within(groups.at(code, position).start), others)
            }
            CumeDist => share(within(groups.at(code, position).end), within(partition.end)),
            Ntile(tiles) => {
                let tiles = bucket.evaluate(code, tiles, position);
                SqlValue {
                    valid: tiles.valid,
                    ..place(tile(code, within(position), within(partition.end), tiles.data))
                }
            }
            Shift { backwards, value, offset, default, ignore_nulls } => {
                let candidates = Candidates { value, ignore_nulls: *ignore_nulls };
                let (offset, distance) = distance(code, bucket, offset, position, *backwards);
                let (is_found, value) = candidates.shifted(code, bucket, position, partition, distance);
                let value = SqlValue::select(code, is_found, value, bucket.evaluate(code, default, position));
                only_if(code, offset.is_valid(code), value)
            }
            Nth { backwards, value, position: nth, ignore_nulls } => {
                let candidates = Candidates { value, ignore_nulls: *ignore_nulls };
                let (nth, distance) = distance(code, bucket, nth, position, *backwards);
                let range = bucket.edges(code, position).map(|edge| candidates.before(code, bucket, edge));
                let number = code.add(if *backwards { range[1] } else { plus(code, range[0], -1) }, distance);
                let (is_found, source) = candidates.find(code, bucket, number, range, position);
                only_if(code, code.and(is_found, nth.is_valid(code)), bucket.evaluate(code, value, source))
            }
            Aggregate(_) => unreachable!("an aggregate has a pass of another kind"),
        };
        bucket.store(code, position, result, &value);
    });
}

impl Candidates<'_> {
    /// How many come before a position.
    fn before<'c>(&self, code: &Code<'_, 'c>, bucket: &Bucket<'_, '_, 'c>, position: Val<'c>) -> Val<'c> {
        if self.ignore_nulls { bucket.get(code, WindowArray::Ranks, position) } else { position }
    }

    /// Whether a number is in a range of them, and the position of that candidate if so, else `otherwise`.
    fn find<'c>(
        &self,
        code: &Code<'_, 'c>,
        bucket: &Bucket<'_, '_, 'c>,
        number: Val<'c>,
        [start, end]: [Val<'c>; 2],
        otherwise: Val<'c>,
    ) -> (Val<'c>, Val<'c>) {
        let is_found = code.and(code.not(below(code, number, start)), below(code, number, end));
        if self.ignore_nulls {
            return (is_found, code.choose(is_found, || bucket.get(code, WindowArray::Listed, number), || otherwise));
        }
        (is_found, code.select(is_found, number, otherwise))
    }

    /// Whether the partition has a candidate so far from a row, and its value. At no distance it is the row's own.
    fn shifted<'c>(
        &self,
        code: &Code<'_, 'c>,
        bucket: &mut Bucket<'_, '_, 'c>,
        position: Val<'c>,
        partition: Run<'c>,
        distance: Val<'c>,
    ) -> (Val<'c>, SqlValue<'c>) {
        let [start, end, earlier, so_far] = [partition.start, partition.end, position, plus(code, position, 1)]
            .map(|edge| self.before(code, bucket, edge));
        let from = code.select(below(code, distance, code.i64(0)), earlier, plus(code, so_far, -1));
        let (is_found, source) = self.find(code, bucket, code.add(from, distance), [start, end], position);
        let is_own = code.is_zero(distance);
        (code.or(is_found, is_own), bucket.evaluate(code, self.value, code.select(is_own, position, source)))
    }
}

/// Lists the rows where a value is not NULL, and counts those before each position.
fn list_values<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, value: &Expr) {
    let count = code.variable(code.i64(0));
    bucket.for_each(code, |bucket, position| {
        let before = count.get(code);
        bucket.set(code, WindowArray::Ranks, position, before);
        bucket.set(code, WindowArray::Listed, before, position);
        count.set(code, code.add(before, code.zext(bucket.evaluate(code, value, position).is_valid(code), Ty::I64)));
    });
    bucket.set(code, WindowArray::Ranks, bucket.len, count.get(code));
}

/// A number of rows, and the same as a signed step that is too short to overflow a position.
fn distance<'c>(
    code: &Code<'_, 'c>,
    bucket: &mut Bucket<'_, '_, 'c>,
    rows: &Expr,
    position: Val<'c>,
    backwards: bool,
) -> (SqlValue<'c>, Val<'c>) {
    const FAR: i64 = 1 << 62;
    let rows = bucket.evaluate(code, rows, position);
    let step = clamp(code, rows.data, code.i64(-FAR), code.i64(FAR));
    (rows, if backwards { code.neg(step) } else { step })
}

/// The tile, from 0, of a row with so many before it. The first tiles take a row more where they cannot be even.
fn tile<'c>(code: &Code<'_, 'c>, before: Val<'c>, rows: Val<'c>, tiles: Val<'c>) -> Val<'c> {
    let tiles = clamp(code, tiles, code.i64(1), rows);
    let (small, large_tiles) = (code.udiv(rows, tiles), code.urem(rows, tiles));
    let large = plus(code, small, 1);
    let is_in_large = below(code, before, code.mul(large_tiles, large));
    code.udiv(code.select(is_in_large, before, code.sub(before, large_tiles)), code.select(is_in_large, large, small))
}

/// A value that is NULL unless a condition holds.
fn only_if<'c>(code: &Code<'_, 'c>, condition: Val<'c>, value: SqlValue<'c>) -> SqlValue<'c> {
    SqlValue { valid: Some(code.and(condition, value.is_valid(code))), ..value }
}
