//! What holds of every native.

use planrun_abi::{Cell, Interval, Outcome, SqlType, Value};

use crate::{Native, Scratch, natives};

/// How many combinations of arguments are tried on one native.
const TRIALS: usize = 600;

#[test]
fn no_argument_makes_a_native_panic_or_break_its_declaration() {
    // Generated code alone calls the conversions, with precisions and scales that it has checked.
    let conversions = || crate::casts::NATIVES.iter().chain(crate::wide::NATIVES);
    for native in natives().filter(|&native| conversions().all(|conversion| conversion != native)) {
        let choices: Vec<_> = native.params.iter().map(|&ty| edge_values(ty)).collect();
        let combinations: usize = choices.iter().map(Vec::len).product();
        let scratch = &mut Scratch::default();
        for trial in 0..combinations.min(TRIALS) {
            // A prime stride reaches every combination, and spreads the first few over all of them.
            let mut rest = trial * 1_000_003 % combinations;
            let args = choices.iter().map(|values| {
                let value = &values[rest % values.len()];
                rest /= values.len();
                value
            });
            scratch.strings.clear();
            check(native, &args.collect::<Vec<_>>(), scratch);
        }
    }
}

fn check(native: &Native, args: &[&Value], scratch: &mut Scratch) {
    let cells: Vec<_> = args.iter().zip(native.params).map(|(value, &ty)| value.to_cell(ty)).collect();
    let mut result = Cell::default();
    // SAFETY: the cells hold live values of the native's types.
    let call =
        || unsafe { (native.code)((&raw mut *scratch).cast(), 0, cells.as_ptr(), cells.len() as u32, &mut result) };
    let is_as_declared = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)) {
        Err(_) => false,
        Ok(Outcome::Null) => native.can_be_null,
        Ok(Outcome::Failed) => native.can_fail,
        // SAFETY: a string result lies in `scratch` or in an argument.
        Ok(Outcome::Value) => match unsafe { Value::from_cell(&result, native.result) } {
            Value::Bytes(bytes) if native.result == SqlType::Varchar => str::from_utf8(&bytes).is_ok(),
            Value::Int(micros) if native.result == SqlType::Time => SqlType::Time.range().unwrap().contains(&micros),
            _ => true,
        },
    };
    assert!(is_as_declared, "{} of {args:?}", native.symbol());
}

fn edge_values(ty: SqlType) -> Vec<Value> {
    let texts = [
        "",
        "é",
        "a,日本語 and more",
        "month",
        "isoyear",
        "second",
        "%-",
        "%Y%z",
        "[\\",
        "\\Qé",
        "9.0",
        "$[",
        "[1]",
        "+9",
    ];
    let span = |months, days, micros| Value::Interval(Interval { months, days, micros });
    match ty.range() {
        Some(range) => [*range.start(), -1, 0, 1, 12, *range.end()]
            .into_iter()
            .filter(|int| range.contains(int))
            .map(Value::Int)
            .collect(),
        None if ty.is_float() => [f64::NEG_INFINITY, -0.5, 0.0, 1e300, 2.0, f64::NAN].map(Value::Float).into(),
        None if ty == SqlType::Interval => {
            vec![
                span(0, 0, 0),
                span(0, 0, -1),
                span(120_000, 0, 0),
                span(i32::MIN, i32::MIN, i64::MIN),
                span(i32::MAX, i32::MAX, i64::MAX),
            ]
        }
        None => texts.map(Value::text).into(),
    }
}
