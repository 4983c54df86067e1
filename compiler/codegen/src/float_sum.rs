//! Adds a double to a [`FloatSum`].

use std::mem::offset_of;

use planc_machine::{Code, Int, Ty, Val};
use planrun_abi::{FloatSum, Runtime};

use crate::frame::{Frame, STATE};

const FRACTION_BITS: i64 = 52;
const NOT_FINITE: i64 = 0x7ff;

/// Adds `value` to the sum at `sum`.
pub fn add<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, sum: Val<'c>, value: Val<'c>) {
    let bits = code.bitcast(value, Ty::I64);
    let exponent = code.and(code.lshr(bits, code.i64(FRACTION_BITS)), code.i64(NOT_FINITE));
    let upper_bin = code.add(code.lshr(exponent, code.i64(6)), code.i64(1));
    let top =
        || code.zext(code.in_region(STATE, || code.load(Ty::I32, code.at(sum, offset_of!(FloatSum, top)))), Ty::I64);
    let done = code.block("added");
    let is_special = code.eq(exponent, code.i64(NOT_FINITE));
    code.rarely(code.or(is_special, code.icmp(Int::UGT, upper_bin, top())), || {
        code.run(frame.runtime(code, offset_of!(Runtime, float_sum_admit)), &[sum, value]);
        code.leave_if(is_special, done);
    });

    let is_normal = code.zext(code.is_set(exponent), Ty::I64);
    let fraction = code.and(bits, code.i64((1 << FRACTION_BITS) - 1));
    let mantissa = code.or(fraction, code.shl(is_normal, code.i64(FRACTION_BITS)));
    let shift = code.and(code.add(exponent, code.xor(is_normal, code.i64(1))), code.i64(63));
    let upper = code.lshr(code.lshr(mantissa, code.i64(1)), code.xor(shift, code.i64(63)));
    let sign = code.sext(code.ashr(bits, code.i64(63)), Ty::I128);

    // A part that falls below the last bin adds zero to that bin, which spares a branch.
    let (depth, last) = (code.sub(top(), upper_bin), code.i64(2));
    for (part, bin) in [(upper, depth), (code.shl(mantissa, shift), code.add(depth, code.i64(1)))] {
        let is_kept = code.icmp(Int::ULE, bin, last);
        let part = code.zext(code.select(is_kept, part, code.i64(0)), Ty::I128);
        let address = code.element(code.at(sum, offset_of!(FloatSum, bins)), code.select(is_kept, bin, last), 16);
        let signed = code.sub(code.xor(part, sign), sign);
        code.in_region(STATE, || code.store(address, code.add(code.load(Ty::I128, address), signed)));
    }
    code.jump(done);
    code.enter(done);
}

/// Adds the sum at `from` to that at `into`.
pub fn merge<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, into: Val<'c>, from: Val<'c>) {
    code.run(frame.runtime(code, offset_of!(Runtime, float_sum_merge)), &[into, from]);
}
