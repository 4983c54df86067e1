//! JSON Lines and arrays of objects.

use planrun_abi::SqlType::{self, BigInt, Date, Double, Varchar};
use serde_json::json;

use crate::harness::{Case, case};

fn pair(text: impl AsRef<[u8]>) -> Case {
    case("t.jsonl", text, &[("id", BigInt), ("name", Varchar)])
}

#[test]
fn keys_come_in_any_order_or_not_at_all() {
    let text = "\u{feff}{\"id\":9007199254740993,\"name\":\"caf\\u00e9 \\ud83d\\udce6\\\"\"}\r\n\r\n  \n\
        { \"x\" : {\"id\":1,\"y\":[\"}\", [], {}, -1e3]}, \"NAME\" : \"\" , \"\\u0069d\": \"2\" }\n{}\n{\"name\":null,\"id\":3}";
    pair(text).gives(&["9007199254740993|café 📦\"", "2|", "NULL|NULL", "3|NULL"]);
    pair("").gives(&[]);
}

#[test]
fn numbers_keep_their_digits_and_structs_give_their_leaves() {
    let wide = SqlType::Decimal { precision: 20, scale: 2 };
    let text = r#"{"a":{"b":{"c":1234567890123456.78},"on":"31/01/2025"},"x":NaN,"list":[1, 2]}
        {"a":null,"a.b.c":1e2,"x":1.234,"list":1.10}"#;
    let columns = [("a.b.c", wide), ("A.on", Date), ("x", Double), ("list", Varchar)];
    let expected = ["1234567890123456.78|2025-01-31|nan|[1, 2]", "100.00|NULL|1.234|1.10"];
    case("t.jsonl", text, &columns).gives(&expected);
    case("t.jsonl", text, &columns).with(|options| options.decimal = Some(',')).gives(&expected);
}

#[test]
fn lines_arrays_and_indented_objects_give_the_same_rows() {
    let name = |id: usize| ["}\\", "\"{", "é\n", "plain"][id % 4].repeat(if id == 7 { 150_000 } else { id % 9 });
    let object = |id| match id % 3 {
        0 => json!({"id": id, "name": name(id)}),
        1 => json!({"a key that is longer than thirty-two bytes": [{"id": 0}], "name": name(id), "id": id}),
        _ => json!({"id": id, format!("k{}", id % 50): true, "name": name(id)}),
    };
    let objects: Vec<_> = (0..9000).map(object).collect();
    let expected: Vec<_> = (0..9000).map(|id| format!("{id}|{}", name(id))).collect();
    let lines: String = objects.iter().map(|object| format!("{object}\n")).collect();
    let indented: String = objects.iter().map(|object| format!("{object:#}\n")).collect();
    for text in [lines, indented, json!(objects).to_string(), format!("{:#}", json!(objects))] {
        assert!(pair(text).rows(3).unwrap() == expected);
    }
    pair(" [ ] ").gives(&[]);
}

#[test]
fn faults_name_their_line() {
    let deep = format!("{{\"x\":{}}}", "[".repeat(100_000));
    for bad in [
        "{\"id\":2",
        "{\"id\":2,}",
        "{\"id\" 2}",
        "{id:2}",
        "[2]",
        "{\"x\":tru}",
        "{\"x\":[1}}",
        "{\"x\":1 2}",
        "{\"x\":\"a",
        "{\"id\":2,\"ID\":3}",
        "{\"id\":2.5}",
        "{\"id\":1x}",
        "{\"name\":\"\\q\"}",
        "{\"name\":\"\\ud800\"}",
        "{\"x\":\"\\",
        &deep,
    ] {
        pair(format!("{{\"id\":1}}\n{bad}\n{{\"id\":3}}\n")).fails(&["line 2"]);
        pair(format!("{{\"id\":1}}\n{bad}")).fails(&["line 2"]);
    }
    pair("[{\"id\":1},\n{\"id\":2}").fails(&["line 2", "rest of the array"]);
    pair("[{\"id\":1}\n{\"id\":2}]").fails(&["line 2", "comma"]);
    pair(b"{\"name\":\"\xfc\"}").fails(&["UTF-8"]);
    case("t.jsonl", "{\"id\":1}\n{}", &[("id!", BigInt)]).fails(&["line 2", "NOT NULL"]);
}
