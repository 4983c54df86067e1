//! The accumulators that keep every value until they end: quantiles, modes and joined strings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::offset_of;

use planc_machine::{Code, Float, Int, Ty, Val};
use planc_pipelines::{Collected, Pick, Record};
use planc_plan::Facts;
use planc_scalar::{SqlValue, stored_type};
use planrun_abi::{Collection, Runtime, SqlType};

use crate::accumulate::increase;
use crate::frame::{Frame, store_field};
use crate::order;

/// Adds a row: its arguments, and then its sort keys.
pub fn add<'c>(
    code: &Code<'_, 'c>,
    frame: &Frame<'_, 'c>,
    collected: &Collected,
    group: Val<'c>,
    values: &[SqlValue<'c>],
) {
    if let Pick::Quantile { fraction, .. } = collected.pick {
        code.store(code.at(group, fraction), values[1].data);
    }
    if collected.is_borrowed {
        return;
    }
    let collection = code.at(group, collected.collection);
    let Some(record) = &collected.record else { return add_word(code, frame, collection, to_word(code, &values[0])) };
    let row = code.stack(record.layout.width);
    code.clear(row, record.layout.width);
    record.fields.iter().zip(values).for_each(|(field, value)| store_field(code, row, *field, &value.canonical(code)));
    code.run(
        frame.runtime(code, offset_of!(Runtime, collection_push)),
        &[frame.context, collection, row, shape(code, record)],
    );
}

/// Merges a row that has seen at least one value into another.
pub fn merge<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, collected: &Collected, into: Val<'c>, from: Val<'c>) {
    if let Pick::Quantile { fraction, .. } = collected.pick {
        code.store(code.at(into, fraction), code.load(Ty::F64, code.at(from, fraction)));
    }
    if !collected.is_borrowed {
        let [into, from] = [into, from].map(|row| code.at(row, collected.collection));
        code.run(frame.runtime(code, offset_of!(Runtime, collection_merge)), &[frame.context, into, from]);
    }
}

/// The result of a row that has seen at least one value.
pub fn finish<'c>(
    code: &Code<'_, 'c>,
    frame: &Frame<'_, 'c>,
    collected: &Collected,
    ty: SqlType,
    group: Val<'c>,
) -> Val<'c> {
    let (collection, out) = (code.at(group, collected.collection), code.stack(16));
    let count = code.load(Ty::I64, code.at(collection, offset_of!(Collection, count)));
    let (rank, weight) = match collected.pick {
        Pick::Quantile { fraction, continuous } => {
            quantile_rank(code, count, code.load(Ty::F64, code.at(group, fraction)), continuous)
        }
        Pick::Mode | Pick::Joined => (code.i64(-1), None),
    };
    let Some(record) = &collected.record else {
        code.run(frame.runtime(code, offset_of!(Runtime, collection_select)), &[collection, rank, out]);
        let [value, next] = [0, 8].map(|offset| from_word(code, code.load(Ty::I64, code.at(out, offset)), ty));
        return weight.map_or(value, |weight| interpolate(code, value, next, weight));
    };
    let (shape, compare) = (shape(code, record), comparison(code, record));
    let value = if let Pick::Joined = collected.pick {
        code.run(
            frame.runtime(code, offset_of!(Runtime, collection_join)),
            &[frame.context, collection, shape, compare, out],
        );
        out
    } else {
        code.call(
            frame.runtime(code, offset_of!(Runtime, collection_pick)),
            &[collection, shape, compare, rank],
            Ty::Ptr,
        )
    };
    SqlValue::load(code, ty, value, None, Facts::of(ty, false).range).data
}

/// The rank from 0 of a quantile among `count` values, and if it is continuous, the weight of the value after that.
pub fn quantile_rank<'c>(
    code: &Code<'_, 'c>,
    count: Val<'c>,
    fraction: Val<'c>,
    continuous: bool,
) -> (Val<'c>, Option<Val<'c>>) {
    let (last, whole) = (code.sub(count, code.i64(1)), code.to_float(count, Ty::F64));
    let within = |rank| {
        code.intrinsic("llvm.umin", &[Ty::I64], &[code.intrinsic("llvm.smax", &[Ty::I64], &[rank, code.i64(0)]), last])
    };
    if !continuous {
        return (within(code.sub(last, code.to_int(code.fsub(whole, code.fmul(whole, fraction)), Ty::I64))), None);
    }
    let position = code.fmul(code.to_float(last, Ty::F64), fraction);
    let rank = within(code.to_int(position, Ty::I64));
    (rank, Some(code.fsub(position, code.to_float(rank, Ty::F64))))
}

/// The double that lies `weight` of the way from `value` to `next`.
pub fn interpolate<'c>(code: &Code<'_, 'c>, value: Val<'c>, next: Val<'c>, weight: Val<'c>) -> Val<'c> {
    let rest = code.fsub(code.float(Ty::F64, 1.0), weight);
    let is_exact = code.or(code.fcmp(Float::OEQ, weight, code.zero(Ty::F64)), code.fcmp(Float::OEQ, value, next));
    code.select(is_exact, value, code.fadd(code.fmul(value, rest), code.fmul(next, weight)))
}

fn add_word<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, collection: Val<'c>, word: Val<'c>) {
    let used = code.load(Ty::I64, code.at(collection, offset_of!(Collection, used)));
    let room =
        || planc_scalar::View::split(code, code.load(Ty::I128, code.at(collection, offset_of!(Collection, room))));
    code.rarely(code.icmp(Int::UGT, code.add(used, code.i64(8)), room().length(code)), || {
        code.run(
            frame.runtime(code, offset_of!(Runtime, collection_reserve)),
            &[frame.context, collection, code.i64(8)],
        );
    });
    code.store(code.offset(room().address(code), used), word);
    code.store(code.at(collection, offset_of!(Collection, used)), code.add(used, code.i64(8)));
    increase(code, code.at(collection, offset_of!(Collection, count)), code.i64(1));
}

/// A signed word that sorts as a number of at most 64 bits does.
fn to_word<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>) -> Val<'c> {
    if !value.ty.is_float() {
        return code.sext(value.stored(code), Ty::I64);
    }
    flip_negative(code, code.bitcast(code.to_float(value.canonical(code).data, Ty::F64), Ty::I64))
}

fn from_word<'c>(code: &Code<'_, 'c>, word: Val<'c>, ty: SqlType) -> Val<'c> {
    match ty {
        SqlType::Boolean => code.is_set(word),
        _ if ty.is_float() => {
            code.to_float(code.bitcast(flip_negative(code, word), Ty::F64), stored_type(ty.physical()))
        }
        _ => code.trunc(word, stored_type(ty.physical())),
    }
}

/// Turns a sign and a magnitude into an integer of the same order, and back.
fn flip_negative<'c>(code: &Code<'_, 'c>, bits: Val<'c>) -> Val<'c> {
    code.xor(bits, code.lshr(code.ashr(bits, code.i64(63)), code.i64(1)))
}

fn shape<'c>(code: &Code<'_, 'c>, record: &Record) -> Val<'c> {
    let numbers =
        [record.layout.width, record.layout.strings.len()].into_iter().chain(record.layout.strings.iter().copied());
    code.bytes(&numbers.flat_map(|number| (number as u32).to_le_bytes()).collect::<Vec<_>>())
}

/// A function that compares records, shared by all that compare alike.
fn comparison<'c>(code: &Code<'_, 'c>, record: &Record) -> Val<'c> {
    let mut hasher = DefaultHasher::new();
    record.order.iter().for_each(|(field, key)| {
        (field.ty, field.offset, field.valid, key.descending, key.nulls_first).hash(&mut hasher)
    });
    let name = format!("compare_records_{:x}", hasher.finish());
    code.module().helper(&name, &[Ty::Ptr, Ty::Ptr], Some(Ty::I32), |code| order::compare(code, &record.order))
}
