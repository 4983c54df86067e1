//! Sort keys: the words that order most rows, and the comparison that orders all.

use std::mem::offset_of;

use planc_machine::{Code, Int, Ty, Val};
use planc_pipelines::{Field, OrderKey, OrderWord, Piece};
use planc_scalar::{Evaluator, SqlValue};
use planrun_abi::Context;

use crate::frame::{Frame, load_field};

/// The body of a [`Compare`](planrun_abi::Compare).
pub fn compare(code: &Code<'_, '_>, keys: &[(Field, OrderKey)]) {
    let rows = code.params::<2>();
    for (number, (field, key)) in (1..).zip(keys) {
        let [a, b] = rows.map(|row| load_field(code, row, *field, key.facts));
        let order = order(code, key, &a, &b);
        code.when(code.is_set(order), || code.finish(Some(code.mul(order, code.i32(number)))));
    }
    code.finish(Some(code.i32(0)));
}

/// -1, 0 or 1 in 32 bits, as `a` comes before, with or after `b` under a key.
pub fn order<'c>(code: &Code<'_, 'c>, key: &OrderKey, a: &SqlValue<'c>, b: &SqlValue<'c>) -> Val<'c> {
    let by_value = if key.descending { planc_scalar::order(code, b, a) } else { planc_scalar::order(code, a, b) };
    if a.valid.is_none() && b.valid.is_none() {
        return by_value;
    }
    let [a, b] = [a, b].map(|value| value.is_valid(code));
    let (a_rank, b_rank) = (code.zext(a, Ty::I32), code.zext(b, Ty::I32));
    let by_null = if key.nulls_first { code.sub(a_rank, b_rank) } else { code.sub(b_rank, a_rank) };
    code.select(code.and(a, b), by_value, by_null)
}

/// One word of the row in hand's sort key.
pub fn word<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    evaluator: &mut Evaluator<'c>,
    word: &OrderWord,
) -> Val<'c> {
    // A key's own range, not whatever is known here, makes its bits the same in every kernel.
    let mut evaluate = |frame: &mut Frame<'_, 'c>, key: &OrderKey| SqlValue {
        range: key.facts.range,
        ..evaluator.evaluate(code, frame, &key.value)
    };
    match word {
        OrderWord::Bits(pieces) => pieces
            .iter()
            .fold(code.i64(0), |word, piece| code.or(word, placed(code, piece, &evaluate(frame, &piece.key)))),
        OrderWord::Clamped(key) => {
            let value = evaluate(frame, key);
            let narrow = code.trunc(value.data, Ty::I64);
            let nearest = code.select(
                code.icmp(Int::SLT, value.data, code.like(value.data, 0)),
                code.i64(i64::MIN),
                code.i64(i64::MAX),
            );
            let clamped = code.select(code.eq(code.sext(narrow, value.data.ty()), value.data), narrow, nearest);
            whole(code, key, &value, code.xor(clamped, code.i64(i64::MIN)))
        }
        OrderWord::Text(key) => {
            let (value, offset) =
                (evaluate(frame, key), frame.context_field(code, Ty::I64, offset_of!(Context, argument)));
            whole(code, key, &value, code.add(planc_scalar::string_word(code, &value, offset), code.i64(1)))
        }
    }
}

/// A word that one key has to itself, turned the key's way, with NULL at the key's end of it.
fn whole<'c>(code: &Code<'_, 'c>, key: &OrderKey, value: &SqlValue<'c>, ascending: Val<'c>) -> Val<'c> {
    let word = if key.descending { code.not(ascending) } else { ascending };
    code.select(value.is_valid(code), word, code.i64(if key.nulls_first { 0 } else { -1 }))
}

fn placed<'c>(code: &Code<'_, 'c>, Piece { key, is_null_bit, shift }: &Piece, value: &SqlValue<'c>) -> Val<'c> {
    let bits = if *is_null_bit {
        code.zext(code.eq(value.is_valid(code), code.bool(key.nulls_first)), Ty::I64)
    } else {
        let ty = if key.bits() > 64 { Ty::I128 } else { Ty::I64 };
        let ascending = code.zext(planc_scalar::order_bits(code, value).0, ty);
        if key.descending {
            code.xor(ascending, code.int(ty, (u128::MAX >> (128 - key.bits())) as i128))
        } else {
            ascending
        }
    };
    let distance = code.like(bits, shift.abs().into());
    code.trunc(if *shift >= 0 { code.shl(bits, distance) } else { code.lshr(bits, distance) }, Ty::I64)
}
