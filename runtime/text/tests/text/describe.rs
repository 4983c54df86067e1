//! Columns found without a declaration. Each description is also used to read its file.

use crate::harness::{Case, case};

fn csv(text: impl AsRef<[u8]>) -> Case {
    case("t.csv", text, &[])
}

#[test]
fn a_type_keeps_every_value() {
    for (values, ty) in [
        (&["1", "-20", "NA", "0"][..], "BIGINT"),
        (&["00420", "10115"], "VARCHAR"),
        (&["+4412345"], "VARCHAR"),
        (&["12E3", "45"], "VARCHAR"),
        (&["10.200.100.100"], "VARCHAR"),
        (&["20250131", "2025-01-31"], "VARCHAR"),
        (&["9223372036854775808"], "DECIMAL(38,0)"),
        (&["12.5", "0.07", "3"], "DECIMAL(18,2)"),
        (&["1.234", "5"], "DECIMAL(18,3)"),
        (&["$1,234.50", "($3)"], "DECIMAL(18,2)"),
        (&["$1", "€2"], "VARCHAR"),
        (&["1,234", "5"], "BIGINT"),
        (&["1.5", "2,5"], "VARCHAR"),
        (&["0.30000000000000004"], "DOUBLE"),
        (&["1.5e-7", "inf", "2"], "DOUBLE"),
        (&["TRUE", "false"], "BOOLEAN"),
        (&["NA"], "VARCHAR"),
        (&["2025-01-31", "31/01/2025", "3 Mar 2025"], "DATE"),
        (&["03/04/2025"], "VARCHAR"),
        (&["10:30:00", "3:04 PM"], "TIME"),
        (&["2025-01-31", "2025-01-31T10:00:00.5"], "TIMESTAMP"),
        (&["2025-01-31 10:00:00+05:30"], "TIMESTAMPTZ"),
    ] {
        let rows: String = values.iter().map(|value| format!("x,\"{value}\"\n")).collect();
        csv(format!("k,v\n{rows}")).describes(&format!("k VARCHAR, v {ty}"));
    }
}

#[test]
fn titles_and_delimiters_are_found() {
    for text in [
        "sku,amount\nA,1.50\n",
        "Stock, March\n\nsku;amount;\nA;1,50;\nB;1.200;\n;;\n",
        "Stock,\n,\nsku,amount\nA,1.50\n",
        "# Exported: today, 10:00\n# Source: x\nsku,amount\nA,1.50\n",
        "sku\tamount\na, b, c\t1.50\n",
        "sep=|\nsku|amount\nA|1.50\n",
        "sku, amount\n\"A, B\", 1.50\n",
    ] {
        csv(text).describes("sku VARCHAR, amount DECIMAL(18,2)");
    }
    csv(",a,A\n0,x,y\n").describes("column1 BIGINT, a_1 VARCHAR, A_2 VARCHAR");
    csv("a,,c\nx,y,z\nx,y,z\n").describes("a VARCHAR, column2 VARCHAR, c VARCHAR");
    csv("1,a\n").with(|options| options.header = Some(false)).describes("column1 BIGINT, column2 VARCHAR");
}

#[test]
fn a_row_of_data_is_not_taken_for_the_header() {
    assert!(csv("1.5,7\n2,8\n").describe().unwrap_err().message.contains("header = false"));
    assert!(csv("a,b\n1,2,\n3,4,\n").describe().unwrap_err().message.contains("line 2"));
}

#[test]
fn the_last_row_of_a_large_file_counts() {
    let text = format!("a,b,c\n{}0.5,x,\n", "1234567890,1234567890,\n".repeat(60_000));
    let described = csv(text).describes("a DECIMAL(18,1), b VARCHAR, c VARCHAR").describe().unwrap();
    assert_eq!((described.rows, described.all_null), (60_001, vec![false, false, true]));
}

#[test]
fn json_gives_leaves_in_order_and_strings_stay_text() {
    let text = r#"{"id":1,"user":{"zip":"10115","at":"2025-01-31T10:00:00Z"},"tags":[1]}
        {"id":2,"user":null,"price":1.234,"ok":true,"big":1e3}"#;
    case("t.jsonl", text, &[]).describes(
        "id BIGINT, user.zip VARCHAR, user.at TIMESTAMPTZ, tags VARCHAR, price DECIMAL(18,3), ok BOOLEAN, big DOUBLE",
    );
}
