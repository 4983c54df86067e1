//! One declaration from many files.

use planrun_tables::{check, infer};

use crate::{Folder, table};

/// The inferred columns, once the files have been checked against them.
fn inferred(files: &[(&str, &str)]) -> String {
    let folder = Folder::of(files);
    let files = folder.files(&table(&[]));
    let declared = infer("t", &files).unwrap();
    check(&declared, &files).unwrap();
    declared.columns.iter().map(|column| format!("{} {}", column.name, column.ty)).collect::<Vec<_>>().join(", ")
}

#[test]
fn types_widen_and_empty_columns_yield() {
    let first = "big,ratio,at,code,late\n1,1.5,2026-01-01,1,\n";
    let second = "LATE,big,ratio,at,code\n2026-02-01,9000000000,1.5e-300,2026-01-01 10:00:00,x\n";
    let expected = "big BIGINT, ratio DOUBLE, at TIMESTAMP, code VARCHAR, late DATE";
    assert_eq!(inferred(&[("t/1.csv", first), ("t/2.csv", second)]), expected);
}

#[test]
fn decimals_keep_the_larger_scale() {
    assert!(
        inferred(&[("t/1.csv", "n\n123456.5\n"), ("t/2.csv", "n\n0.125\n"), ("t/3.csv", "n\n7\n")]).ends_with(",3)")
    );
}

#[test]
fn only_json_may_lack_a_column() {
    assert_eq!(inferred(&[("t/1.csv", "a,b\nx,y\n"), ("t/2.csv", "c,b\nx,y\n")]), "b VARCHAR");
    assert_eq!(inferred(&[("t/1.jsonl", r#"{"a": "x"}"#), ("t/2.jsonl", r#"{"b": true}"#)]), "a VARCHAR, b BOOLEAN");
    let apart = Folder::of(&[("t/1.csv", "a\nx\n"), ("t/2.csv", "b\nx\n")]);
    assert!(infer("t", &apart.files(&table(&[]))).unwrap_err().message.contains("no column in common"));
}

#[test]
fn folders_are_typed_by_their_spelling() {
    let files = [
        ("t/day=2026-01-31/shop=007/n=1/a.csv", "s\nx\n"),
        ("t/day=__HIVE_DEFAULT_PARTITION__/shop=12/n=-2/a.csv", "s\ny\n"),
    ];
    assert_eq!(inferred(&files), "s VARCHAR, day DATE, shop VARCHAR, n BIGINT");
}
