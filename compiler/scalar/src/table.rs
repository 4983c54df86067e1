//! Constant tables of literals, which keep long lists out of the instructions.

use std::cmp::Ordering;

use planc_machine::{Code, Int, Ty, Val};
use planc_plan::{Facts, bounds};
use planrun_abi::{Physical, SqlType, Str, Value};

use crate::compare::interval_length;
use crate::step::WIDE;
use crate::{SqlValue, View, equal, less};

/// Integer keys index a table directly if it has at most this many slots a key.
const MAX_SLOTS_A_KEY: i128 = 64;

/// The literal at `index`, which must be in range.
pub(crate) fn pick<'c>(code: &Code<'_, 'c>, index: Val<'c>, values: &[&Value], ty: SqlType) -> SqlValue<'c> {
    let width = ty.physical().width();
    let (mut cells, mut long_strings) = (Vec::new(), Vec::new());
    for value in values {
        cells.extend(&value.to_cell(ty).0[..width]);
        if let Value::Bytes(bytes) = value
            && bytes.len() > Str::INLINE
        {
            // An offset in place of the address spares the loader a relocation for each string.
            cells.splice(cells.len() - 8.., (long_strings.len() as u64).to_le_bytes());
            long_strings.extend(bytes);
        }
    }
    let facts = values.iter().map(|value| Facts::of_literal(value, ty)).reduce(Facts::or).expect("a table has entries");
    let mut value = SqlValue::load(code, ty, code.element(code.bytes(&cells), index, width), None, facts.range);
    if !long_strings.is_empty() {
        let view = View::split(code, value.data);
        let address = code.add(view.tail, code.bitcast(code.bytes(&long_strings), Ty::I64));
        value.data = View { tail: code.select(view.is_long(code), address, view.tail), ..view }.join(code);
    }
    if facts.nullable {
        let valid: Vec<u8> = values.iter().map(|value| u8::from(**value != Value::Null)).collect();
        value.valid = Some(code.is_set(code.load(Ty::I8, code.offset(code.bytes(&valid), index))));
    }
    value
}

/// The position of the first of `keys` that equals `subject`, or else their number, in 32 bits.
///
/// There is at least one key, and none is NULL. The validity of `subject` is ignored.
pub(crate) fn position<'c>(code: &Code<'_, 'c>, subject: &SqlValue<'c>, keys: &[&Value]) -> Val<'c> {
    let is_short = |key: &&Value| matches!(key, Value::Bytes(bytes) if bytes.len() <= Str::INLINE);
    if keys.iter().all(is_short) {
        // Short strings are equal exactly when their views are, and integers compare without a branch.
        let views: Vec<_> = keys.iter().map(|key| Value::Int(*key.to_cell(subject.ty).get())).collect();
        let subject = SqlValue { ty: WIDE, range: Some(bounds::signed(128)), ..*subject };
        return binary_search(code, &subject, &views.iter().collect::<Vec<_>>());
    }
    let ints = keys.iter().map(|key| if let Value::Int(int) = key { Some(*int) } else { None });
    let direct = ints.collect::<Option<Vec<_>>>().and_then(|ints| index_directly(code, subject, &ints));
    direct.unwrap_or_else(|| binary_search(code, subject, keys))
}

fn index_directly<'c>(code: &Code<'_, 'c>, subject: &SqlValue<'c>, keys: &[i128]) -> Option<Val<'c>> {
    let (least, most) = (*keys.iter().min()?, *keys.iter().max()?);
    let slots = most.checked_sub(least).filter(|span| *span < MAX_SLOTS_A_KEY * keys.len() as i128)? + 1;
    let mut positions = vec![keys.len(); slots as usize + 1];
    for (position, key) in keys.iter().enumerate().rev() {
        positions[(key - least) as usize] = position;
    }
    let wide = subject.integer(code, if subject.ty.physical() == Physical::I128 { Ty::I128 } else { Ty::I64 });
    let (slot, beyond) = (code.sub(wide, code.like(wide, least)), code.like(wide, slots));
    Some(pick_position(code, code.select(code.icmp(Int::ULT, slot, beyond), slot, beyond), &positions))
}

fn binary_search<'c>(code: &Code<'_, 'c>, subject: &SqlValue<'c>, keys: &[&Value]) -> Val<'c> {
    let mut positions: Vec<usize> = (0..keys.len()).collect();
    positions.sort_by(|&a, &b| sql_order(keys[a], keys[b]));
    positions.dedup_by(|a, b| sql_order(keys[*a], keys[*b]).is_eq());
    let sorted: Vec<_> = positions.iter().map(|&position| keys[position]).collect();
    let key_at = |index| pick(code, index, &sorted, subject.ty);

    // The last key that is not above the subject is among the `count` from `first`, if there is one.
    let (first, count) = (code.variable(code.i64(0)), code.variable(code.i64(sorted.len() as i64)));
    code.repeat(|done| {
        let half = code.lshr(count.get(code), code.i64(1));
        let middle = code.add(first.get(code), half);
        let is_below = less(code, subject, &key_at(middle));
        first.set(code, code.select(is_below, first.get(code), middle));
        count.set(code, code.sub(count.get(code), half));
        code.leave_if(code.eq(count.get(code), code.i64(1)), done);
    });
    let found = equal(code, subject, &key_at(first.get(code)));
    code.select(found, pick_position(code, first.get(code), &positions), code.i32(keys.len() as i32))
}

fn pick_position<'c>(code: &Code<'_, 'c>, index: Val<'c>, positions: &[usize]) -> Val<'c> {
    let most = positions.iter().copied().max().unwrap_or_default();
    let width = [1, 2].into_iter().find(|width| most >> (8 * width) == 0).unwrap_or(4);
    let bytes: Vec<u8> = positions.iter().flat_map(|position| position.to_le_bytes().into_iter().take(width)).collect();
    code.zext(code.load(Ty::Int(8 * width as u32), code.element(code.bytes(&bytes), index, width)), Ty::I32)
}

/// Orders two literals of one type as [`less`] does.
fn sql_order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        (Value::Interval(a), Value::Interval(b)) => interval_length(*a).cmp(&interval_length(*b)),
        _ => unreachable!("keys have one type and are not NULL"),
    }
}
