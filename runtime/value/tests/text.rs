//! Spellings of every type, and that each value reads back from its own text.

use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;
use planrun_value::Rounding::{self, Nearest, Refuse};
use planrun_value::calendar::{civil_from_days, days_from_civil};
use planrun_value::{ParseError, parse, to_text, write_result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const fn decimal(precision: u8, scale: u8) -> SqlType {
    Decimal { precision, scale }
}

/// Each case is a text, and either what it becomes or the kind of error.
#[track_caller]
fn check(ty: SqlType, rounding: Rounding, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let got = match parse(text, ty, rounding) {
            Ok(value) => to_text(&value, ty),
            Err(ParseError::Spelling(_)) => "spelling".into(),
            Err(ParseError::Overflow(_)) => "overflow".into(),
            Err(ParseError::Inexact(_)) => "inexact".into(),
            Err(ParseError::Offset(_)) => "offset".into(),
        };
        assert_eq!(got, *expected, "{text:?} as {ty}");
    }
}

#[test]
fn exact_numbers() {
    check(
        Integer,
        Nearest,
        &[("2.5", "3"), ("-2.5", "-3"), ("15e-1", "2"), (" +12 ", "12"), (".5", "1"), ("5e-2", "0")],
    );
    check(Integer, Nearest, &[("0x10", "16"), ("0b11", "3"), ("1_000", "1000"), ("1__0", "spelling")]);
    check(Integer, Nearest, &[("", "spelling"), (".", "spelling"), ("1e", "spelling"), ("1 2", "spelling")]);
    check(Integer, Refuse, &[("2.5", "inexact"), ("4.0", "4"), ("1.5e3", "1500"), ("0x10", "spelling")]);
    check(Integer, Refuse, &[("1e999999999", "overflow"), ("0e999999999", "0"), ("1e-999999999", "inexact")]);
    check(TinyInt, Nearest, &[("-128", "-128"), ("128", "overflow"), ("127.5", "overflow")]);
    check(decimal(3, 1), Refuse, &[("2.50", "2.5"), ("2.55", "inexact"), ("100", "overflow")]);
    check(decimal(5, 2), Nearest, &[("-0.001", "0.00"), ("1e2", "100.00"), ("999.995", "overflow")]);
    check(decimal(2, 2), Nearest, &[("-0.5", "-.50")]);
    check(Boolean, Refuse, &[("Yes", "true"), ("F", "false"), ("2", "spelling")]);
    assert!(ParseError::Overflow(Integer).to_string().contains("overflow"));
}

#[test]
fn floats() {
    check(Double, Nearest, &[("1e20", "1e+20"), ("100", "100.0"), ("1e15", "1000000000000000.0"), ("1e16", "1e+16")]);
    check(Double, Nearest, &[("0.0001", "0.0001"), ("0.00001", "1e-05"), ("-0", "-0.0"), ("1.5e-300", "1.5e-300")]);
    check(Double, Nearest, &[("-NaN", "nan"), ("-Infinity", "-inf"), ("1e400", "inf"), ("1_0.5", "10.5")]);
    check(Double, Refuse, &[("1e400", "overflow"), ("inf", "inf"), ("1,5", "spelling")]);
    check(Double, Refuse, &[("1286065912525275.25", "1286065912525275.2"), ("9999999999999998", "9999999999999998.0")]);
    check(
        Real,
        Nearest,
        &[("0.1", "0.1"), ("1e15", "1000000000000000.0"), ("9e11", "900000000000.0"), ("1e16", "1e+16")],
    );
}

#[test]
fn dates_and_times() {
    check(Date, Nearest, &[("2024/1/5", "2024-01-05"), ("2023-02-29", "spelling"), ("24-01-05", "0024-01-05")]);
    check(Date, Nearest, &[("-0001-01-01", "0002-01-01 (BC)"), ("12345-01-01", "12345-01-01")]);
    check(Date, Nearest, &[("2024-01-05T23:00-05", "2024-01-05"), ("9999999-01-01", "overflow")]);
    check(
        Date,
        Refuse,
        &[("24-01-05", "spelling"), ("2024-01-05 00:00", "2024-01-05"), ("2024-01-05 1:00", "inexact")],
    );
    check(Time, Refuse, &[("1:2", "01:02:00"), ("24:00:00", "24:00:00"), ("24:00:01", "spelling")]);
    check(Time, Refuse, &[("10:00:00.1234569", "10:00:00.123456"), ("10:00+02", "offset"), ("1:00 PM", "spelling")]);
    check(
        Timestamp,
        Nearest,
        &[("2024-01-05T10:00:00.120+02", "2024-01-05 10:00:00.12"), ("294247-01-11", "overflow")],
    );
    check(Timestamp, Refuse, &[("2024-01-05T10:00Z", "2024-01-05 10:00:00"), ("2024-01-05 10:00+02", "offset")]);
    let cases = [
        ("2024-01-05 10:00:00+0230", "2024-01-05 07:30:00+00"),
        ("2024-01-05 23:00:00 -01:30", "2024-01-06 00:30:00+00"),
        ("2024-07-05 10:00 Europe/Paris", "2024-07-05 08:00:00+00"),
        ("2025-03-30 02:30 Europe/Paris", "2025-03-30 01:30:00+00"),
        ("2025-10-26 02:30 Europe/Paris", "2025-10-26 01:30:00+00"),
        ("20000-07-05 10:00 Europe/Paris", "20000-07-05 08:00:00+00"),
        ("2024-07-05 10:00 Nowhere", "spelling"),
    ];
    check(TimestampTz, Refuse, &cases);
}

#[test]
fn intervals_and_blobs() {
    let cases = [
        ("14 mons", "1 year 2 months"),
        ("90 DAYS", "90 days"),
        ("1.5h", "01:30:00"),
        ("1 day 2 ms ago", "-1 day -00:00:00.002"),
        ("1.55 years", "1 year 7 months"),
        ("1.55 months", "1 month 16 days 12:00:00"),
        ("-100:30", "-100:30:00"),
        ("5", "00:00:05"),
        ("0 days", "00:00:00"),
        ("1 day 5", "spelling"),
        ("", "spelling"),
        ("99999999999999999999999999999999999999999 hours", "overflow"),
    ];
    check(Interval, Nearest, &cases);
    check(Blob, Nearest, &[(r"a\x00\xff'", r"a\x00\xFF\x27"), (r"\x4", "spelling"), ("é", "spelling")]);
}

#[test]
fn results_keep_the_leading_zero_and_six_digits() {
    for (value, ty, expected) in [(-50, decimal(2, 2), "-0.50"), (500_000, Timestamp, "1970-01-01 00:00:00.500000")] {
        let mut out = Vec::new();
        // SAFETY: neither type is a string.
        unsafe { write_result(&mut out, &Value::Int(value).to_cell(ty).0, ty) };
        assert_eq!(out, expected.as_bytes());
    }
}

#[track_caller]
fn reads_back(value: Value, ty: SqlType) {
    assert_eq!(parse(&to_text(&value, ty), ty, Refuse), Ok(value));
}

#[test]
fn the_ends_of_every_range_read_back() {
    for ty in [TinyInt, BigInt, decimal(18, 18), decimal(38, 0), decimal(38, 38), Date, Time, Timestamp, TimestampTz] {
        let range = ty.range().unwrap();
        reads_back(Value::Int(*range.start()), ty);
        reads_back(Value::Int(*range.end()), ty);
    }
    reads_back(Value::Interval(planrun_abi::Interval { months: i32::MIN, days: i32::MIN, micros: i64::MIN }), Interval);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn decimals_agree_with_the_standard_library(bits: i128, shift in 2..128u32, scale in 0..38u8) {
        let (value, unit) = (bits >> shift, 10u128.pow(scale.into()));
        let (whole, fraction, width) = (value.unsigned_abs() / unit, value.unsigned_abs() % unit, usize::from(scale));
        let sign = if value < 0 { "-" } else { "" };
        let expected = if scale == 0 { value.to_string() } else { format!("{sign}{whole}.{fraction:0width$}") };
        prop_assert_eq!(to_text(&Value::Int(value), decimal(38, scale)), expected);
        prop_assert_eq!(to_text(&Value::Int((value as i64).into()), BigInt), (value as i64).to_string());
        reads_back(Value::Int(value), decimal(38, scale));
    }

    #[test]
    fn the_calendar_agrees_with_jiff(days in -4_000_000..2_900_000) {
        let date = jiff::civil::date(1970, 1, 1) + jiff::SignedDuration::from_hours(i64::from(days) * 24);
        let (year, month, day) = (date.year().into(), date.month() as u32, date.day() as u32);
        prop_assert_eq!(civil_from_days(days), (year, month, day));
        prop_assert_eq!(days_from_civil(year, month, day), days.into());
    }

    #[test]
    fn values_read_back(months: i32, days: i32, micros: i64, float: f64, real: f32, bytes: Vec<u8>) {
        reads_back(Value::Int(days.into()), Date);
        reads_back(Value::Int(micros.into()), Timestamp);
        reads_back(Value::Interval(planrun_abi::Interval { months, days, micros }), Interval);
        reads_back(Value::Float(float), Double);
        reads_back(Value::Float(real.into()), Real);
        reads_back(Value::Bytes(bytes), Blob);
    }

    #[test]
    fn what_is_not_refused_is_not_rounded(text in "[0-9]{0,4}([-:. eT+][0-9]{1,20}){0,6}") {
        for ty in [BigInt, decimal(38, 10), Double, Date, Time, Timestamp, TimestampTz, Interval] {
            let nearest = parse(&text, ty, Nearest);
            prop_assert!(parse(&text, ty, Refuse).ok().is_none_or(|value| nearest == Ok(value)));
        }
    }
}
