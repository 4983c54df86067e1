//! Hashing, by multiplications whose high and low halves are folded together.

use planc_machine::{Code, Int, Ty, Val};
use planrun_abi::Physical;

use crate::compare::emit_interval_length;
use crate::string::least;
use crate::{SqlValue, View};

/// Odd numbers with no pattern: the first 64 bits of the fractions of the square roots of 2, 3, 5 and 7.
const KEYS: [u64; 4] = [0x6a09_e667_f3bc_c909, 0xbb67_ae85_84ca_a73b, 0x3c6e_f372_fe94_f82b, 0xa54f_f53a_5f1d_36f1];
/// 2^64 over the golden ratio, whose multiples spread consecutive integers most evenly.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// 64 bits, all well mixed, that depend on `seed` and on `value`. Values that are the [`same`](crate::same) get the
/// same hash, whatever is known of their ranges.
pub fn hash<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>, seed: Val<'c>) -> Val<'c> {
    // One fold leaves some bits of evenly spaced keys in a pattern, so every value goes through two.
    let mix = |word| fold(code, code.xor(word, key(code, 0)), key(code, 2));
    let digest = match value.ty.physical() {
        Physical::Str => string_digest(code, View::split(code, value.data)),
        Physical::F32 | Physical::F64 => {
            mix(code.zext(code.bitcast(value.canonical(code).data, Ty::Int(value.data.ty().bits())), Ty::I64))
        }
        Physical::Interval => mix(integer_word(code, emit_interval_length(code, value.data))),
        _ => mix(integer_word(code, value.narrowest(code))),
    };
    let digest = value.valid.map_or(digest, |valid| code.select(valid, digest, key(code, 3)));
    fold(code, code.xor(digest, seed), code.i64(GOLDEN as i64))
}

/// A 128-bit integer in 64 bits, which are its own if it fits them.
fn integer_word<'c>(code: &Code<'_, 'c>, integer: Val<'c>) -> Val<'c> {
    if integer.ty() == Ty::I64 {
        return integer;
    }
    let (low, high) = halves(code, integer);
    code.add(low, code.mul(code.sub(high, code.ashr(low, code.i64(63))), key(code, 1)))
}

fn string_digest<'c>(code: &Code<'_, 'c>, view: View<'c>) -> Val<'c> {
    let long = || {
        let helper = code.module().helper("hash_string", &[Ty::Ptr, Ty::I64], Some(Ty::I64), long_string_digest);
        code.call(helper, &[view.address(code), view.length(code)], Ty::I64)
    };
    let short = || fold(code, code.xor(view.head, key(code, 1)), code.xor(view.tail, key(code, 2)));
    code.choose(view.is_long(code), long, short)
}

/// Defines the digest of at least 8 bytes. It takes 32 a round, and loads near the end start early.
fn long_string_digest(code: &Code<'_, '_>) {
    let [bytes, length] = code.params();
    let last = code.sub(length, code.i64(8));
    let offset = code.variable(code.i64(0));
    let lanes = [code.variable(code.xor(code.mul(length, key(code, 3)), key(code, 0))), code.variable(key(code, 3))];
    code.repeat(|done| {
        let start = offset.get(code);
        let word = |at| code.load(Ty::I64, code.offset(bytes, least(code, code.add(start, code.i64(at)), last)));
        for (index, lane) in lanes.iter().enumerate() {
            let at = 16 * index as i64;
            lane.set(
                code,
                fold(code, code.xor(word(at), lane.get(code)), code.xor(word(at + 8), key(code, 1 + index))),
            );
        }
        offset.set(code, code.add(start, code.i64(32)));
        code.leave_if(code.icmp(Int::SGE, offset.get(code), length), done);
    });
    code.finish(Some(code.xor(lanes[0].get(code), lanes[1].get(code))));
}

fn fold<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
    let (low, high) = halves(code, code.mul(code.zext(a, Ty::I128), code.zext(b, Ty::I128)));
    code.xor(low, high)
}

fn halves<'c>(code: &Code<'_, 'c>, wide: Val<'c>) -> (Val<'c>, Val<'c>) {
    let View { head, tail } = View::split(code, wide);
    (head, tail)
}

fn key<'c>(code: &Code<'_, 'c>, index: usize) -> Val<'c> {
    code.i64(KEYS[index] as i64)
}
