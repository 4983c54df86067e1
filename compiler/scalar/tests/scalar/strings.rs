//! LIKE, and casts from and to text.

use planc_plan::Primitive;
use planrun_abi::SqlType::{self, Boolean, Varchar};
use planrun_abi::{Failure, Value};
use planrun_value::{Rounding, parse, to_text};

use crate::harness::{call, cast, check, column, constant, truth};
use crate::samples::{Samples, TYPES, decimal};

fn matches(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| matches(&text[skipped..], rest)),
        ['_', rest @ ..] => !text.is_empty() && matches(&text[1..], rest),
        ['\\', wanted, rest @ ..] | [wanted, rest @ ..] => text.first() == Some(wanted) && matches(&text[1..], rest),
    }
}

#[test]
fn like_matches_as_its_definition_does() {
    let mut samples = Samples(1);
    for round in 0..150 {
        let longest = samples.pick(&[1, 3, 6, 14, 40]);
        let parts: Vec<_> = (0..1 + samples.below(4)).map(|_| samples.text(&["a", "b", "é", "%"], longest)).collect();
        let escaped: Vec<_> = parts.iter().map(|part| part.replace('%', "\\%")).collect();
        let [before, after] = [(); 2].map(|()| samples.pick(&["", "%", "%"]));
        let pattern = format!("{before}{}{after}", escaped.join(if round % 10 == 0 { "_" } else { "%" }));

        // Texts hold most of the parts, between fillers of many lengths.
        let mut text = || {
            let (mut text, gap) = (String::new(), samples.pick(&[0, 1, 2, 8, 30, 90]));
            for part in parts.iter().map(String::as_str).chain([""]) {
                text += &samples.text(&["x", "x", "x", "a", "b"], gap).repeat(samples.below(2));
                text += samples.pick(&[part, part, part, part, "", &part.replacen('a', "b", 1)]);
            }
            vec![Value::text(&text)]
        };
        let rows: Vec<_> = (0..200 + round % 2).map(|_| text()).chain([vec![Value::Null]]).collect();
        let like = call(Primitive::Like, &[column(0, Varchar), constant(Value::text(&pattern), Varchar)], Boolean);
        let chars = |text: &str| text.chars().collect::<Vec<_>>();
        check(&like, &[Varchar], &rows, |row| match &row[0] {
            Value::Bytes(text) => Ok(truth(matches(&chars(str::from_utf8(text).unwrap()), &chars(&pattern)))),
            _ => Ok(Value::Null),
        });
    }
}

#[test]
fn every_type_goes_to_text_and_back() {
    use SqlType::{Date, SmallInt, Time, Timestamp, TimestampTz};
    let mut samples = Samples(2);
    for ty in TYPES.into_iter().chain([SmallInt, decimal(4, 4), decimal(18, 3), Date, Time, Timestamp, TimestampTz]) {
        let spell =
            |row: &[Value]| if row[0] == Value::Null { Value::Null } else { Value::text(&to_text(&row[0], ty)) };
        let rows = samples.rows(&[ty], 100);
        check(&cast(column(0, ty), Varchar), &[ty], &rows, |row| Ok(spell(row)));

        let texts: Vec<_> =
            rows.iter().map(|row| spell(row)).chain([Value::text("é")]).map(|text| vec![text]).collect();
        check(&cast(column(0, Varchar), ty), &[Varchar], &texts, |row| match &row[0] {
            Value::Bytes(text) => parse(str::from_utf8(text).unwrap(), ty, Rounding::Nearest).or(Err(Failure::Native)),
            _ => Ok(Value::Null),
        });
    }
}
