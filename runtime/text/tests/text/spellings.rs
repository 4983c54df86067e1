//! Other spellings of numbers, dates, times and booleans.

use planrun_abi::SqlType::{self, Boolean, Date, Double, Integer, Time, Timestamp, TimestampTz};

use crate::harness::{Case, MONEY, case};

/// A file with these values in its column `v`.
fn column(delimiter: char, ty: SqlType, values: &[&str]) -> Case {
    let rows: String = values.iter().map(|value| format!("x{delimiter}\"{value}\"\n")).collect();
    case("t.csv", format!("k{delimiter}v\n{rows}"), &[("v", ty)])
}

#[test]
fn nulls_and_booleans() {
    column(',', Integer, &["NA", "n/a", " NULL ", "\\N", "", " 7 "])
        .gives(&["NULL", "NULL", "NULL", "NULL", "NULL", "7"]);
    column(',', Boolean, &["TRUE", "no", "Y", "0", "On"]).gives(&["true", "false", "true", "false", "true"]);
    column(',', Boolean, &["maybe"]).fails(&["maybe", "BOOLEAN"]);
}

#[test]
fn numbers_with_one_reading() {
    column(';', MONEY, &["1.200", "1250,5", "-17", "1\u{a0}234,50"])
        .gives(&["1200.00", "1250.50", "-17.00", "1234.50"]);
    column(';', Double, &["1.234", "2,5"]).gives(&["1234.0", "2.5"]);
    column(',', MONEY, &["1,234.50", "(5)", "$-3", "12,34,567", "7-", "\u{2212}1", "1.5E+2", "1.200"]).gives(&[
        "1234.50",
        "-5.00",
        "-3.00",
        "1234567.00",
        "-7.00",
        "-1.00",
        "150.00",
        "1.20",
    ]);
    column(',', Integer, &["1,000", "12.0"]).gives(&["1000", "12"]);
    column(',', MONEY, &["1.500", "2.250"]).gives(&["1.50", "2.25"]);
    column(';', Double, &["1.234"]).gives(&["1.234"]);
}

#[test]
fn numbers_are_never_guessed() {
    column(',', Double, &["1,234"]).fails(&["line 2", "1,234", "decimal = ','"]);
    column(';', Integer, &["1.000", "950"]).fails(&["1.000", "decimal"]);
    column(';', MONEY, &["1.5", "2,5"]).fails(&["line 3", "mixes"]);
    column('\t', Double, &["1.234", "2,5"]).fails(&["line 3", "decimal"]);
    column(',', MONEY, &["1.005"]).fails(&["1.005", "digits after the point"]);
    for bad in ["1,23,4", "--1", "(-1)", "5%", "$", "1 2", "about 5"] {
        column(',', MONEY, &[bad]).fails(&[bad]);
    }
}

#[test]
fn options_settle_numbers() {
    column(',', Double, &["1,234", "1.234", "inf"])
        .with(|options| options.decimal = Some(','))
        .gives(&["1.234", "1234.0", "inf"]);
    column(';', Integer, &["1.000"]).with(|options| options.thousands = Some('.')).gives(&["1000"]);
    column(';', Double, &["1,234"]).with(|options| options.thousands = Some(',')).gives(&["1234.0"]);
    column(';', Double, &["1.5"]).with(|options| options.decimal = Some(',')).fails(&["1.5"]);
}

#[test]
fn dates_and_times_with_one_reading() {
    column(',', Date, &["03/04/2025", "31.01.2025"]).gives(&["2025-04-03", "2025-01-31"]);
    column(',', Date, &["3/4/2025", "1/31/2025 0:00"]).gives(&["2025-03-04", "2025-01-31"]);
    let spellings = ["2025/03/03", "20250303", "3 Mar 2025", "Monday, March 3rd, 2025", "03-MAR-2025", "3/3/2025"];
    column(',', Date, &spellings).gives(&["2025-03-03"; 6]);
    column(',', Time, &["3:04 PM", "12 am", "9:05:01,5"]).gives(&["15:04:00", "00:00:00", "09:05:01.5"]);
    column(',', Timestamp, &["1/31/2025 12:30:00 AM"]).gives(&["2025-01-31 00:30:00"]);
    column(',', TimestampTz, &["Fri, 31 Jan 2025 10:00:00 +0100"]).gives(&["2025-01-31 09:00:00+00"]);
}

#[test]
fn dates_are_never_guessed() {
    column(',', Date, &["03/04/2025", "03/05/2025"]).fails(&["line 2", "03/04/2025", "date_format = '%d/%m/%Y'"]);
    column(',', Timestamp, &["03.04.2025 10:00"]).fails(&["timestamp_format"]);
    column(',', Date, &["13/01/2025", "01/13/2025"]).fails(&["mixes"]);
    for bad in ["31/01/25", "45000", "30/02/2025"] {
        column(',', Date, &[bad]).fails(&[bad, "date_format"]);
    }
}

#[test]
fn a_value_far_down_settles_those_above() {
    let mut values = vec!["03/04/2025"; 30_000];
    values.push("03/13/2025");
    assert_eq!(column(',', Date, &values).rows(3).unwrap()[0], "2025-03-04");
}

#[test]
fn patterns_settle_dates() {
    let dates = |values| column(',', Date, values).with(|options| options.date_format = Some("%m/%d/%y".into()));
    dates(&["03/04/25", "2025-01-02", "NA"]).gives(&["2025-03-04", "2025-01-02", "NULL"]);
    dates(&["13/04/25"]).fails(&["13/04/25", "does not match date_format"]);
    for (pattern, value) in [("%s", "1738314000"), ("%d.%m.%Y %H:%M %z", "31.01.2025 14:30 +0530")] {
        let case = column(',', TimestampTz, &[value]).with(|options| options.timestamp_format = Some(pattern.into()));
        case.gives(&["2025-01-31 09:00:00+00"]);
    }
}
