//! Converters against the library's parser.

use planc_machine::{Architecture, Context, Effort, Module, Target};
use planc_scalar::emit_converter;
use planrun_abi::{Converter, FieldSpan, SqlType, TEXT_PADDING, Value};
use planrun_value::{Rounding, parse, to_text};

/// A small, seeded generator.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((u128::from(self.0) * u128::from(limit)) >> 64) as u64
    }

    /// `text`, or something near it.
    fn spoil(&mut self, text: &str) -> String {
        let mut text: Vec<char> = text.chars().collect();
        let others: Vec<char> = "0123456789012-.+:/ TZe,é\u{11}".chars().collect();
        let (at, other) = (self.below(text.len() as u64) as usize, others[self.below(others.len() as u64) as usize]);
        match self.below(24) {
            0..4 => text[at] = other,
            4 => text.insert(at, other),
            5 => text.push(other),
            6 => drop(text.remove(at)),
            7 => text.truncate(at),
            _ => {}
        }
        text.into_iter().collect()
    }
}

/// Checks that every `plain` spelling is converted, and that whatever is converted is converted rightly.
fn check(ty: SqlType, plain: impl FnMut(&mut Dice) -> String) {
    check_some(ty, true, plain);
}

fn check_some(ty: SqlType, must_convert: bool, mut plain: impl FnMut(&mut Dice) -> String) {
    let context = Context::create();
    let module = Module::new(&context, "convert", &Target::baseline(Architecture::HOST), &[]);
    emit_converter(&module, "convert", ty);
    let jit = module.jit(Effort::Loops);
    // SAFETY: that is the function's signature.
    let converter = unsafe { std::mem::transmute::<*const (), Converter>(jit.address("convert")) };
    let dice = &mut Dice(7);
    for round in 0..1500 {
        let (mut text, mut spans) = ("9".repeat(TEXT_PADDING), Vec::new());
        let mut fields: Vec<_> = (0..dice.below(20)).map(|_| (plain(dice), must_convert)).collect();
        for (field, is_plain) in &mut fields {
            if dice.below(1 + round % 8) == 0 {
                (*field, *is_plain) = (dice.spoil(field), false);
            }
            spans.push(FieldSpan { start: text.len() as u32, end: (text.len() + field.len()) as u32 });
            text += field;
            text += ["", ",", ".", "-"][dice.below(4) as usize];
        }
        text += &"9".repeat(TEXT_PADDING);
        let width = ty.physical().width();
        let (mut values, mut converted) = (vec![7; (fields.len() + 1) * width], vec![7; fields.len() + 1]);
        // SAFETY: the text is padded, and there is room for every field.
        let left = unsafe {
            converter(text.as_ptr(), spans.as_ptr(), spans.len() as u32, values.as_mut_ptr(), converted.as_mut_ptr())
        };
        assert_eq!((converted.pop(), values[fields.len() * width]), (Some(7), 7));
        assert_eq!(left as usize, converted.iter().filter(|&&flag| flag != 1).count());
        for (((field, is_plain), value), flag) in fields.iter().zip(values.chunks(width)).zip(converted) {
            assert!(flag == 1 || flag == 0 && !is_plain, "{ty} leaves {field:?}");
            let expected = if flag == 1 { parse(field, ty, Rounding::Refuse) } else { Ok(Value::Null) };
            assert_eq!(
                Ok(value),
                expected.map(|value| value.to_cell(ty)).as_ref().map(|cell| &cell.0[..width]),
                "{ty} {field:?}"
            );
            let places = field.split_once('.').map_or(0, |(_, places)| places.len());
            assert!(flag == 0 || !ty.is_exact() || places <= ty.scale().into(), "{ty} takes {field:?}");
        }
    }
}

fn digits(dice: &mut Dice, count: u64) -> String {
    (0..count).map(|_| char::from(b'0' + dice.below(10) as u8)).collect()
}

/// A number with up to so many digits before its point, and mostly all of `places` after it.
fn number(dice: &mut Dice, whole: u64, places: u64) -> String {
    let sign = if dice.below(4) == 0 { "-" } else { "" };
    let limit = if dice.below(12) == 0 { whole } else { whole.min(4) };
    let count = 1 + dice.below(limit);
    let whole = if whole == 0 { "0".into() } else { digits(dice, count) };
    let places = if dice.below(20) == 0 { dice.below(places + 1) } else { places };
    format!("{sign}{whole}{}{}", if places > 0 { "." } else { "" }, digits(dice, places))
}

#[test]
fn integers() {
    for (ty, whole) in [(SqlType::TinyInt, 2), (SqlType::SmallInt, 4), (SqlType::Integer, 9), (SqlType::BigInt, 18)] {
        let most = *ty.range().unwrap().end();
        check(ty, |dice| if dice.below(50) == 0 { most.to_string() } else { number(dice, whole, 0) });
    }
}

#[test]
fn decimals() {
    for (precision, scale) in [(15, 2), (3, 3), (9, 0), (18, 7), (18, 8), (18, 11), (18, 18), (38, 2), (38, 19)] {
        check(SqlType::Decimal { precision, scale }, |dice| {
            number(dice, (precision - scale).min(19).into(), scale.into())
        });
    }
}

#[test]
fn floats() {
    check(SqlType::Double, |dice| number(dice, 9, 6));
    check(SqlType::Real, |dice| number(dice, 4, 3));
}

#[test]
fn doubles_with_all_their_digits() {
    // Any of these may be left, since some lie halfway between two doubles.
    check_some(SqlType::Double, false, |dice| {
        let count = 16 + dice.below(4);
        let mut text = match dice.below(3) {
            0 => format!("{}5", (1 << 52) + dice.below(1 << 52)),
            _ => digits(dice, count),
        };
        text.insert(if dice.below(2) == 0 { text.len() - 1 } else { 1 + dice.below(15) as usize }, '.');
        text
    });
}

#[test]
fn booleans() {
    check(SqlType::Boolean, |dice| ["true", "FALSE", "True", "t", "F", "0", "1"][dice.below(7) as usize].into());
}

fn date(dice: &mut Dice) -> String {
    let year = if dice.below(3) == 0 { 100 * (1 + dice.below(99)) } else { 1 + dice.below(9999) };
    let day = if dice.below(3) == 0 { 57 + dice.below(4) } else { dice.below(365) };
    to_text(
        &Value::Int((planrun_value::calendar::days_from_civil(year as i32, 1, 1) + day as i64).into()),
        SqlType::Date,
    )
}

fn time(dice: &mut Dice) -> String {
    let unit = 10u64.pow(dice.below(7) as u32);
    to_text(&Value::Int((dice.below(86_400_000_000) / unit * unit).into()), SqlType::Time)
}

#[test]
fn dates_and_times() {
    check(SqlType::Date, date);
    check(SqlType::Time, time);
    for ty in [SqlType::Timestamp, SqlType::TimestampTz] {
        check(ty, |dice| {
            let (joint, zone) =
                ([" ", "T"][dice.below(2) as usize], ["", "Z", "+00", "+00:00"][dice.below(4) as usize]);
            format!("{}{joint}{}{zone}", date(dice), time(dice))
        });
    }
}
