//! Booleans, integers, decimals and floats.

use planc_machine::{Int, Ty, Val};
use planrun_abi::SqlType;

use super::fields::{Converted, Fields, repeated, word};

/// The most digits of a number in a vector: two words.
pub(super) const VECTOR_DIGITS: u8 = 16;
/// The most digits that always fit 64 bits without a sign.
const RUN_DIGITS: i128 = 19;
/// How many characters are searched for a point.
const SEARCHED: u32 = 32;

/// `true`, `false`, `t` or `f` in any letter case, `1` or `0`.
pub(super) fn boolean<'c>(fields: &Fields<'_, 'c>) -> Converted<'c> {
    let code = fields.code;
    let text = fields.words(&fields.starts, 0);
    let lower = code.or(text, fields.constant(text, repeated(b' ')));
    let is = |spelling: &&[u8]| {
        let text = if spelling[0].is_ascii_digit() { text } else { lower };
        code.and(fields.matches(text, spelling), fields.is(fields.len, Int::EQ, spelling.len() as i128))
    };
    let is_any =
        |spellings: [&[u8]; 3]| spellings.iter().map(is).reduce(|a, b| code.or(a, b)).expect("three spellings");
    let is_true = is_any([b"true", b"t", b"1"]);
    Converted { value: code.zext(is_true, fields.ty(8)), valid: code.or(is_true, is_any([b"false", b"f", b"0"])) }
}

/// Integers, and decimals with just as many places as their type, so that the point is at a known place.
pub(super) fn exact_at_scale<'c>(fields: &Fields<'_, 'c>, ty: SqlType) -> Converted<'c> {
    let code = fields.code;
    let count = fields.plus(fields.len, -i128::from(ty.scale() > 0));
    let in_words = |words| signed_in_words(fields, ty, count, words);
    let is_short = fields.all(fields.is(count, Int::SLE, 8));
    let value = if ty.scale() < 8 { code.choose(is_short, || in_words(1), || in_words(2)) } else { in_words(2) };
    Converted { value, valid: fields.is(value, Int::NE, INVALID) }
}

/// What no field of [`VECTOR_DIGITS`] can be.
const INVALID: i128 = i64::MIN as i128;

/// The value of fields that have `count` characters besides their point, or [`INVALID`].
fn signed_in_words<'c>(fields: &Fields<'_, 'c>, ty: SqlType, count: Val<'c>, words: i64) -> Val<'c> {
    let (code, scale) = (fields.code, i64::from(ty.scale()));
    let zero = code.zero(count.ty());
    let (mut magnitude, mut wrong, mut minus) = (zero, zero, zero);
    let mut conditions = Vec::new();
    for index in (0..words).rev() {
        let mut text = fields.words(&fields.ends, -8 * index - 8);
        let places = scale - 8 * index;
        if scale > 0 && places < 8 {
            if places >= 0 {
                let mut pattern = *b"________";
                pattern[7 - places as usize] = b'.';
                conditions.push(fields.matches(text, &pattern));
            }
            // The digits before the point move up over it.
            let whole = u64::MAX >> (8 * places.max(0));
            text = code.or(fields.mask(text, !whole), fields.mask(fields.words(&fields.ends, -8 * index - 9), whole));
        }
        let here = fields.plus(count, (-8 * index).into());
        let kept = fields.last(here);
        let digits = code.and(fields.digits(text), kept);
        let leading = code.and(kept, code.not(fields.shl(kept, 8)));
        let sign = fields.mask(leading, repeated(b'-' ^ b'0'));
        let mut is_sign = code.eq(code.and(digits, leading), sign);
        if index + 1 < words {
            is_sign = code.and(is_sign, fields.is(here, Int::SLE, 8));
        }
        let sign = code.select(is_sign, sign, zero);
        let digits = code.xor(digits, sign);
        minus = code.or(minus, sign);
        wrong = code.or(wrong, fields.non_digits(digits));
        magnitude = code.add(fields.times(fields.mask(magnitude, u32::MAX.into()), 100_000_000), fields.number(digits));
    }
    // All ones where there is a sign.
    let negative = code.sext(code.is_set(minus), count.ty());
    conditions.push(code.is_zero(wrong));
    conditions.push(fields.is(code.add(count, negative), Int::SGT, scale.into()));
    if words > 1 {
        conditions.push(fields.is(count, Int::SLE, (8 * words).into()));
    }
    let most = *ty.range().expect("the type is exact").end();
    if most < 10i128.pow(8 * words as u32) - 1 {
        conditions.push(fields.is(magnitude, Int::SLE, most));
    }
    let value = code.sub(code.xor(magnitude, negative), negative);
    code.select(fields.every(&conditions), value, code.like(value, INVALID))
}

/// One integer, or one decimal with at most the places of its type.
pub(super) fn exact<'c>(fields: &Fields<'_, 'c>, ty: SqlType) -> Converted<'c> {
    let (code, scale) = (fields.code, u32::from(ty.scale()));
    let number = Number::scan(fields, scale > 0);
    let stored = Ty::Int((8 * ty.physical().width() as u32).max(64));
    let widen = |value| code.zext(value, stored);
    let unit = 10i128.pow(scale);
    let fits = fields.is(number.places, Int::ULE, scale.into());
    let powers: Vec<u8> = (0..=scale).rev().flat_map(|power| 10i128.pow(power).to_le_bytes()).collect();
    let padding =
        code.load(stored, code.element(code.bytes(&powers), code.select(fits, number.places, code.i64(0)), 16));
    let magnitude = code.add(fields.times(widen(number.whole), unit), code.mul(widen(number.fraction), padding));
    let most = ty.range().expect("the type is exact").end() / unit;
    let in_range = fields.is(widen(number.whole), Int::ULE, most);
    let value = code.select(number.negative, code.neg(magnitude), magnitude);
    Converted { value, valid: fields.every(&[number.valid, fits, in_range]) }
}

/// One float. Where its digits and its power of ten are both exact, one division rounds it correctly.
pub(super) fn float<'c>(fields: &Fields<'_, 'c>, ty: SqlType) -> Converted<'c> {
    let code = fields.code;
    let (float, exact_bits, most_places) = if ty == SqlType::Real { (Ty::F32, 24, 10) } else { (Ty::F64, 53, 18) };
    let number = Number::scan(fields, true);
    let fits =
        code.and(fields.is(number.places, Int::ULE, most_places), fields.is(number.digits, Int::ULE, RUN_DIGITS));
    let places = code.select(fits, number.places, code.i64(0));
    let unit = look_up(fields, places, |places| 10u64.pow(places));
    let digits = code.add(code.mul(number.whole, unit), number.fraction);
    let bits = Ty::Int(float.bits());
    let mut value = code.bitcast(code.fdiv(code.to_float(digits, float), code.to_float(unit, float)), bits);
    let mut is_right = fields.is(digits, Int::ULE, 1 << exact_bits);
    if ty == SqlType::Double {
        // Most columns have no number with more digits than a double holds exactly.
        let (best, right) = (code.variable(value), code.variable(is_right));
        code.when(code.not(is_right), || {
            let long = long_double(fields, digits, places);
            best.set(code, long.value);
            right.set(code, long.valid);
        });
        (value, is_right) = (best.get(code), right.get(code));
    }
    let sign = fields.shl(code.zext(number.negative, bits), (float.bits() - 1).into());
    Converted { value: code.bitcast(code.or(value, sign), float), valid: fields.every(&[number.valid, fits, is_right]) }
}

/// The bits of the double nearest `digits / 10^places`, unless that lies too near halfway between two to tell.
fn long_double<'c>(fields: &Fields<'_, 'c>, digits: Val<'c>, places: Val<'c>) -> Converted<'c> {
    const HALF: i128 = 1 << 10;
    let code = fields.code;
    let normalise = |value| {
        let zeros = code.intrinsic("llvm.ctlz", &[Ty::I64], &[code.or(value, code.i64(1)), code.bool(true)]);
        (code.shl(value, zeros), zeros)
    };
    // Each reciprocal is scaled to fill 64 bits, and falls short by less than 1.
    let scaling = |places| 63 + 10u128.pow(places).next_power_of_two().ilog2();
    let reciprocal = look_up(fields, places, |places| ((1 << scaling(places)) / 10u128.pow(places)) as u64);
    let (digits, first_zeros) = normalise(digits);
    let product = code.mul(code.zext(digits, Ty::I128), code.zext(reciprocal, Ty::I128));
    // The high half falls short by less than 2, and so by less than 4 after a shift of at most one bit.
    let (quotient, second_zeros) = normalise(code.trunc(fields.shr(product, 64), Ty::I64));
    let is_near_half = fields.within(fields.mask(quotient, 2 * HALF as u64 - 1), HALF - 4, HALF);
    let significand = fields.shr(fields.plus(fields.shr(quotient, 10), 1), 1);
    // The significand's leading bit adds the last 1 to the exponent, and a carry out of it another.
    let exponent = look_up(fields, places, |places| (1022 + 127 - scaling(places)).into());
    let exponent = code.sub(exponent, code.add(first_zeros, second_zeros));
    Converted { value: code.add(fields.shl(exponent, 52), significand), valid: code.not(is_near_half) }
}

/// The entry for a number of `places` below [`RUN_DIGITS`], from a constant table.
fn look_up<'c>(fields: &Fields<'_, 'c>, places: Val<'c>, entry: impl Fn(u32) -> u64) -> Val<'c> {
    let table: Vec<u8> = (0..RUN_DIGITS as u32).flat_map(|places| entry(places).to_le_bytes()).collect();
    fields.code.load(Ty::I64, fields.code.element(fields.code.bytes(&table), places, size_of::<u64>()))
}

/// One field as a sign, digits, and perhaps a point and more digits.
struct Number<'c> {
    valid: Val<'c>,
    negative: Val<'c>,
    whole: Val<'c>,
    fraction: Val<'c>,
    /// How many digits follow the point, and how many there are in all.
    places: Val<'c>,
    digits: Val<'c>,
}

impl<'c> Number<'c> {
    fn scan(fields: &Fields<'_, 'c>, may_have_point: bool) -> Self {
        let (code, start, len) = (fields.code, fields.starts[0], fields.len);
        let negative = fields.is(code.load(Ty::I8, start), Int::EQ, word(b"-").into());
        let mut point = len;
        if may_have_point {
            let text = code.load(Ty::Vector { bits: 8, lanes: SEARCHED }, start);
            let points = code.bitcast(fields.is(text, Int::EQ, word(b".").into()), Ty::Int(SEARCHED));
            let first = code.intrinsic("llvm.cttz", &[points.ty()], &[points, code.bool(false)]);
            point = code.intrinsic("llvm.umin", &[Ty::I64], &[code.zext(first, Ty::I64), len]);
        }
        let before = code.sub(point, code.zext(negative, Ty::I64));
        let places = code.intrinsic("llvm.usub.sat", &[Ty::I64], &[len, fields.plus(point, 1)]);
        let whole = run(fields, code.offset(start, point), before);
        let fraction = match may_have_point {
            true => run(fields, fields.ends[0], places),
            false => Converted { value: code.i64(0), valid: code.bool(true) },
        };
        let valid = fields.every(&[whole.valid, fraction.valid, fields.is(before, Int::SGT, 0)]);
        Self { valid, negative, whole: whole.value, fraction: fraction.value, places, digits: code.add(before, places) }
    }
}

/// The number that the `count` characters before `end` make.
fn run<'c>(fields: &Fields<'_, 'c>, end: Val<'c>, count: Val<'c>) -> Converted<'c> {
    let code = fields.code;
    let part = |index: i64| {
        let kept = fields.last(fields.plus(count, (-8 * index).into()));
        let digits = code.and(fields.digits(fields.words(&[end], -8 * index - 8)), kept);
        (fields.times(fields.number(digits), 10i128.pow(8 * index as u32)), fields.non_digits(digits))
    };
    let (low, wrong) = part(0);
    let (value, wrong) = (code.variable(low), code.variable(wrong));
    code.when(fields.is(count, Int::SGT, 8), || {
        for (more, more_wrong) in [part(1), part(2)] {
            value.set(code, code.add(value.get(code), more));
            wrong.set(code, code.or(wrong.get(code), more_wrong));
        }
    });
    Converted {
        value: value.get(code),
        valid: code.and(code.is_zero(wrong.get(code)), fields.is(count, Int::SLE, RUN_DIGITS)),
    }
}
