//! The accumulator that estimates how many values differ: a HyperLogLog [`Sketch`].

use planc_machine::{Code, Ty, Val};
use planc_scalar::SqlValue;
use planrun_abi::Sketch;

use crate::frame::STATE;

const REGISTERS: usize = size_of::<Sketch>();

/// Adds a value to the sketch at `sketch`, where `counts` holds.
pub fn add<'c>(code: &Code<'_, 'c>, sketch: Val<'c>, value: &SqlValue<'c>, counts: Val<'c>) {
    let hash = planc_scalar::hash(code, value, code.i64(0));
    let index_bits = code.i64(REGISTERS as i64 - 1);
    let zeros = code.intrinsic("llvm.ctlz", &[Ty::I64], &[code.or(hash, index_bits), code.bool(true)]);
    let rank = code.select(counts, code.trunc(code.add(zeros, code.i64(1)), Ty::I8), code.zero(Ty::I8));
    raise(code, code.offset(sketch, code.and(hash, index_bits)), rank);
}

pub fn merge<'c>(code: &Code<'_, 'c>, into: Val<'c>, from: Val<'c>) {
    code.for_range(code.i64(0), code.i64(REGISTERS as i64), |index| {
        raise(code, code.offset(into, index), code.load(Ty::I8, code.offset(from, index)));
    });
}

fn raise<'c>(code: &Code<'_, 'c>, register: Val<'c>, rank: Val<'c>) {
    code.in_region(STATE, || {
        code.store(register, code.intrinsic("llvm.umax", &[Ty::I8], &[code.load(Ty::I8, register), rank]))
    });
}
