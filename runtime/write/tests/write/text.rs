//! The formats that are text, byte for byte.

use planrun_abi::SqlType::{Integer, Varchar};
use planrun_write::Format;

use crate::{MONEY, Rows, every_type};

fn strings(values: &[&str]) -> Rows {
    Rows::new(&[("s", Varchar, values)])
}

#[test]
fn csv_spells_every_type() {
    let expected = [
        "b,i8,i16,i32,i64,r,d,money,wide,s,blob,day,time,at,utc,span\n",
        "true,-128,300,2026,9007199254740993,0.1,100.0,1234.50,12345678901234567890123.4,=1+1,\"a,\\x00\",",
        "2026-01-31,06:00:00,2026-01-31 12:00:00,2026-01-31 06:00:00+00,1 year 2 months\n",
        "false,7,0,-1,1000000000000000000,nan,1e+20,-0.05,2.0,\"\",z,",
        "1899-12-31,24:00:00,1600-03-01 00:00:00.250000,1970-01-01 00:00:00+00,-00:00:00.000001\n",
        ",,,,,,,,,,,,,,,\n",
    ];
    assert_eq!(every_type().text(Format::Csv), expected.concat());
}

#[test]
fn json_spells_every_type() {
    let expected = concat!(
        r#"{"b":false,"i8":7,"i16":0,"i32":-1,"i64":1000000000000000000,"r":"nan","d":1e+20,"money":-0.05,"wide":2.0,"#,
        r#""s":"","blob":"z","day":"1899-12-31","time":"24:00:00","at":"1600-03-01 00:00:00.250000","#,
        r#""utc":"1970-01-01 00:00:00+00","span":"-00:00:00.000001"}"#
    );
    let lines = every_type().text(Format::JsonLines);
    assert_eq!(lines.lines().nth(1), Some(expected));
    assert_eq!(every_type().text(Format::Json), format!("[\n{}\n]\n", lines.trim_end().replace('\n', ",\n")));
}

#[test]
fn a_special_character_is_noticed_at_every_place_of_every_length() {
    let mut texts = Vec::new();
    for len in 0..36 {
        for special in ["", ",", "\"", "\n", "\r", "\t", "\\", "\0", "\u{1f}", "é"] {
            texts.extend((0..=len).map(|at| format!("{}{special}{}", "x".repeat(at), "y".repeat(len - at))));
        }
    }
    let rows = strings(&texts.iter().map(String::as_str).collect::<Vec<_>>());
    for (format, delimiter) in [(Format::Csv, ','), (Format::Tsv, '\t')] {
        let field = |text: &String| match text.is_empty() || text.contains([delimiter, '"', '\n', '\r']) {
            true => format!("\"{}\"\n", text.replace('"', "\"\"")),
            false => format!("{text}\n"),
        };
        assert!(rows.text(format) == format!("s\n{}", texts.iter().map(field).collect::<String>()), "{format}");
    }
    let object = |text: &String| format!("{}\n", serde_json::json!({ "s": text }));
    assert!(rows.text(Format::JsonLines) == texts.iter().map(object).collect::<String>());
}

#[test]
fn excel_csv_keeps_text_from_being_a_formula() {
    let rows = Rows::new(&[("=n", Integer, &["-1", "2", "3", "4"]), ("s", Varchar, &["=A1", " @x", "a;b", "a-b"])]);
    assert_eq!(rows.text(Format::ExcelCsv), "\u{feff}\"'=n\",s\r\n-1,\"'=A1\"\r\n2,\"' @x\"\r\n3,\"a;b\"\r\n4,a-b\r\n");
}

#[test]
fn markdown_keeps_text_from_being_markup() {
    let rows = Rows::new(&[("unit_price", MONEY, &["1", "NULL"]), ("a|b", Varchar, &["*x* <b>&", "_[y]_\r\n\x1b"])]);
    let expected =
        [r"| unit_price | a\|b |", r"| ---: | --- |", r"| 1.00 | \*x\* &lt;b>&amp; |", r"|  | \_\[y\]\_<br>\u{1b} |"];
    assert_eq!(rows.text(Format::Markdown).lines().collect::<Vec<_>>(), expected);
}

#[test]
fn html_keeps_text_from_being_markup() {
    let page = Rows::new(&[("<n>", Integer, &["NULL"]), ("s", Varchar, &["</td><script>&"])]).text(Format::Html);
    assert!(page.contains("<title>Q1: &lt;sales&gt;</title>"));
    assert!(page.contains("<tr><th class=n>&lt;n&gt;</th><th>s</th></tr>"));
    assert!(page.contains("<tr><td class=n><i></i></td><td>&lt;/td&gt;&lt;script&gt;&amp;</td></tr>"));
    assert!(page.ends_with("<footer>1 row</footer>\n</body>\n</html>\n"));
}

#[test]
fn a_table_is_aligned_and_harmless() {
    let rows = Rows::new(&[
        ("city", Varchar, &["東京", "a\x1b\n", "NULL"]),
        ("sum", MONEY, &["1234.5", "NULL", "2"]),
        ("note", Varchar, &["x", "", "\u{202e}"]),
    ]);
    let expected = [
        r"city           sum  note",
        r"─────────  ───────  ────────",
        r"東京       1234.50  x",
        r"a\u{1b}\n     NULL",
        r"NULL          2.00  \u{202e}",
    ];
    assert_eq!(rows.text(Format::Table).lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_long_table_has_one_header_and_every_row() {
    let text = String::from_utf8(Rows::counting(25_000).bytes_in_chunks(Format::Table, 4000, 1).unwrap()).unwrap();
    assert!(text.starts_with("    n\n─────\n    0\n"));
    assert!(text.lines().skip(2).map(|line| line.trim().parse::<i32>().unwrap()).eq(0..25_000));
}

#[test]
fn no_rows_and_repeated_names() {
    let named = |values| Rows::new(&[("a", Integer, values), ("A", Integer, values), ("a_1", Integer, values)]);
    assert_eq!(named(&["1"]).text(Format::JsonLines), "{\"a\":1,\"A_2\":1,\"a_1\":1}\n");
    assert!(named(&[]).text(Format::Html).contains("<tbody>\n</tbody>\n</table>\n<footer>0 rows"));
    for (format, expected) in [
        (Format::Csv, "a,A,a_1\n"),
        (Format::Tsv, "a\tA\ta_1\n"),
        (Format::Json, "[]\n"),
        (Format::JsonLines, ""),
        (Format::Table, "a  A  a_1\n─  ─  ───\n"),
        (Format::Markdown, "| a | A | a_1 |\n| ---: | ---: | ---: |\n"),
    ] {
        assert_eq!(named(&[]).text(format), expected);
    }
}
