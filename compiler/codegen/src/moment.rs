//! The accumulator of a variance or covariance: a count, and reproducible sums of values and of their products.

use std::mem::offset_of;

use planc_machine::{Code, Int, Ty, Val};
use planc_pipelines::Moments;
use planc_scalar::SqlValue;
use planrun_abi::{Runtime, SqlType};

use crate::accumulate::increase;
use crate::float_sum;
use crate::frame::Frame;
use crate::term::plain;

/// Adds a row's one or two values.
pub fn add<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, moments: &Moments, group: Val<'c>, args: &[SqlValue<'c>]) {
    let (x, y) = (args[0].data, args[args.len() - 1].data);
    increase(code, code.at(group, moments.count), code.i64(1));
    if moments.is_integral {
        let [x, y] = [x, y].map(|value| code.to_int(value, Ty::I64));
        let second = (moments.y != moments.x).then_some((moments.y, y));
        for (sum, value) in [(moments.x, x), (moments.products, code.mul(x, y))].into_iter().chain(second) {
            increase(code, code.at(group, sum), code.sext(value, Ty::I128));
        }
        return;
    }
    let (product, error) = exact_product(code, x, y);
    let second = (moments.y != moments.x).then_some((moments.y, y));
    for (sum, value) in
        [(moments.x, x), (moments.products, product), (moments.products, error)].into_iter().chain(second)
    {
        float_sum::add(code, frame, code.at(group, sum), value);
    }
}

pub fn merge<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, moments: &Moments, into: Val<'c>, from: Val<'c>) {
    increase(code, code.at(into, moments.count), code.load(Ty::I64, code.at(from, moments.count)));
    for sum in [moments.x, moments.products].into_iter().chain((moments.y != moments.x).then_some(moments.y)) {
        if moments.is_integral {
            increase(code, code.at(into, sum), code.load(Ty::I128, code.at(from, sum)));
        } else {
            float_sum::merge(code, frame, code.at(into, sum), code.at(from, sum));
        }
    }
}

pub fn finish<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, moments: &Moments, group: Val<'c>) -> SqlValue<'c> {
    let count = code.load(Ty::I64, code.at(group, moments.count));
    let freedom = code.sub(count, code.i64(moments.is_sample.into()));
    let divisor = code.fmul(code.to_float(count, Ty::F64), code.to_float(freedom, Ty::F64));
    let [x, y, products] = [moments.x, moments.y, moments.products].map(|sum| code.at(group, sum));
    let mut value = if moments.is_integral {
        code.fdiv(exact_numerator(code, count, [x, y, products]), divisor)
    } else {
        code.call(frame.runtime(code, offset_of!(Runtime, covariance)), &[count, x, y, products, divisor], Ty::F64)
    };
    if moments.x == moments.y {
        // Addends far below the largest are cut short, which could leave a variance just under zero.
        value = code.intrinsic("llvm.fabs", &[Ty::F64], &[value]);
    }
    SqlValue { valid: Some(code.icmp(Int::SGT, freedom, code.i64(0))), ..plain(SqlType::Double, value) }
}

/// `count * products - x * y` as a double, from the addresses of 128-bit sums. Nothing is rounded before the difference.
fn exact_numerator<'c>(code: &Code<'_, 'c>, count: Val<'c>, sums: [Val<'c>; 3]) -> Val<'c> {
    const WIDE: Ty = Ty::Int(192);
    let [x, y, products] = sums.map(|sum| code.sext(code.load(Ty::I128, sum), WIDE));
    let exact = code.sub(code.mul(code.zext(count, WIDE), products), code.mul(x, y));
    let limb = |index: i128| code.trunc(code.lshr(exact, code.int(WIDE, 32 * index)), Ty::I32);
    (0..5).rev().fold(code.to_float(limb(5), Ty::F64), |above, index| {
        code.fadd(
            code.fmul(above, code.float(Ty::F64, 2f64.powi(32))),
            code.to_float(code.zext(limb(index), Ty::I64), Ty::F64),
        )
    })
}

/// The rounded product and its rounding error, by Dekker's method, which needs no fused multiply-add.
fn exact_product<'c>(code: &Code<'_, 'c>, x: Val<'c>, y: Val<'c>) -> (Val<'c>, Val<'c>) {
    let halves = |value| {
        let spread = code.fmul(value, code.float(Ty::F64, f64::from((1 << 27) + 1)));
        let high = code.fsub(spread, code.fsub(spread, value));
        (high, code.fsub(value, high))
    };
    let ((x_high, x_low), (y_high, y_low), product) = (halves(x), halves(y), code.fmul(x, y));
    let parts = [(x_high, y_high), (x_high, y_low), (x_low, y_high), (x_low, y_low)];
    (product, parts.into_iter().fold(code.fneg(product), |error, (a, b)| code.fadd(error, code.fmul(a, b))))
}
