//! What is written as a result reads back as a table.

use planrun_abi::SqlType::{self, *};
use planrun_write::Format::{self, Arrow, Csv, JsonLines, Parquet, Tsv, Xlsx};

use crate::{Folder, table};

/// Describes each format in which the rows come back changed.
fn changes(formats: &[Format], columns: &[(&str, SqlType)], rows: &[&[&str]]) -> Vec<String> {
    let expected = rows.iter().map(|row| row.join(",")).collect::<Vec<_>>().join(" ");
    let change = |&format: &Format| {
        let folder = Folder::of(&[]);
        folder.write_rows(&format!("t.{format}"), format, &table(columns), rows);
        let got = folder.read(&table(columns));
        (got != expected).then(|| format!("{format}: {expected:?} became {got:?}"))
    };
    formats.iter().filter_map(change).collect()
}

#[test]
fn every_type_reads_back() {
    let cases: [(SqlType, &[&str]); 14] = [
        (Boolean, &["true", "false"]),
        (TinyInt, &["-128", "127"]),
        (BigInt, &["-9223372036854775808", "1000000000000000000", "0"]),
        (Real, &["0.1", "3.4028235e+38", "nan"]),
        (Double, &["0.30000000000000004", "1e-07", "-inf", "nan"]),
        (Decimal { precision: 1, scale: 0 }, &["-9"]),
        (Decimal { precision: 12, scale: 3 }, &["1.234", "-0.005"]),
        (Decimal { precision: 38, scale: 2 }, &["999999999999999999999999999999999999.99"]),
        (Blob, &[r"a,\x00\x22\xFF"]),
        (Date, &["2026-01-31", "1899-12-31", "0044-03-15 (BC)", "12345-01-01"]),
        (Time, &["00:00:00", "23:59:59.5", "24:00:00"]),
        (Timestamp, &["2026-01-31 12:34:56.789", "1600-03-01 00:00:00"]),
        (TimestampTz, &["2026-01-31 12:34:56+00"]),
        (Interval, &["1 year 2 months", "-3 days -00:00:00.000001"]),
    ];
    let mut changed = Vec::new();
    for (ty, values) in cases {
        let rows: Vec<[&str; 2]> = values.iter().chain(&["NULL"]).map(|&value| ["1", value]).collect();
        let rows: Vec<&[&str]> = rows.iter().map(|row| &row[..]).collect();
        changed.extend(changes(&[Csv, Tsv, JsonLines, Arrow, Parquet, Xlsx], &[("n", Integer), ("v", ty)], &rows));
    }
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn awkward_text_reads_back() {
    let mut changed = Vec::new();
    for text in
        ["", " ", "\t", " a ", ";", "|", "a;b", "a\tb", ",", "\"", "a\r\nb", "\r", "NA", r"\N", "\u{feff}", "s", "\0"]
    {
        let formats = [Csv, Tsv, JsonLines, Parquet, Arrow];
        changed.extend(changes(&formats, &[("s", Varchar)], &[&[text], &["NULL"], &[text]]));
        changed.extend(changes(&formats, &[("a; b", Varchar), ("c|d", Varchar)], &[&[text, text], &["NULL", text]]));
    }
    assert!(changed.is_empty(), "{changed:#?}");
}
