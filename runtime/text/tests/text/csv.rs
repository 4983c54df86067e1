//! The layout of CSV files.

use planrun_abi::SqlType::{Blob, Integer, Varchar};

use crate::harness::{Case, case, values};

fn pair(text: impl AsRef<[u8]>) -> Case {
    case("t.csv", text, &[("id", Integer), ("name", Varchar)])
}

#[test]
fn the_header_settles_the_delimiter_and_skips_titles() {
    for text in [
        "id,name\n1,a b\n",
        "\u{feff}NAME\t Id \textra\r\na b\t1\tx",
        "Stock, March;;\r;;\rid;name;\r1;a b;\r;;\r",
        "# the \"id\" of each, and a \"name\n\n\"id\"|\"name\"\n\"1\"|\"a b\"  \n   \n",
        "sep=:\nid:name\n1:a b\n",
        "id, name\n1, a b\n, \n",
        "\"id\", \"name\"\n\"1\", \"a b\"\n",
        "\"two\nlines\",id,name\nx,1,a b\n",
    ] {
        pair(text).gives(&["1|a b"]);
    }
    pair("id,name\r\n").gives(&[]);
    pair("id,name").gives(&[]);
}

#[test]
fn text_is_kept_as_it_stands() {
    pair("id,name\n1,\n2,\"\"\n3,NA\n4, x \n5,5\" pipe\n6,\"a \"\"b\"\",\r\nc\"\n\"\",\0\n").gives(&[
        "1|NULL",
        "2|",
        "3|NA",
        "4| x ",
        "5|5\" pipe",
        "6|a \"b\",\r\nc",
        "NULL|\0",
    ]);
    case("t.csv", "b\n\\x00a\n", &[("b", Blob)]).gives(&["\\x00a"]);
}

#[test]
fn a_blank_line_in_a_file_of_one_column_is_null() {
    case("t.csv", "n\r\n\r\n1\r\n\r\n2\r\n\r\n", &[("n", Integer)]).gives(&["NULL", "1", "NULL", "2"]);
    case("t.csv", "n\n1\n\n2\n", &[("n!", Integer)]).fails(&["line 3", "NOT NULL"]);
    case("t.tsv", "s\n,\n\na,b\n", &[("s", Varchar)]).gives(&[",", "NULL", "a,b"]);
}

#[test]
fn options_override_the_search() {
    pair("1;a\n2;b\n").with(|options| options.header = Some(false)).gives(&["1|a", "2|b"]);
    pair("1|a|\n2||\n").with(|options| options.header = Some(false)).gives(&["1|a", "2|NULL"]);
    pair("1|a|\n2|b|c\n").with(|options| options.header = Some(false)).fails(&["line 2", "does not end"]);
    pair("").with(|options| options.header = Some(false)).gives(&[]);
    pair("x\ny\n1,a").with(|options| (options.header, options.skip) = (Some(false), Some(2))).gives(&["1|a"]);
    pair("id, name\n1, a\n").with(|options| options.delimiter = Some(b',')).gives(&["1| a"]);
    pair("id,name\n1,'a,''b'\n").with(|options| options.quote = Some(b'\'')).gives(&["1|a,'b"]);
    pair("id,name\n1,\"a\n2,b\"\n").with(|options| options.quote = Some(0)).gives(&["1|\"a", "2|b\""]);
    pair("id,name\n -9 ,-9\n1,\"-9\"\n").with(|options| options.null = Some("-9".into())).gives(&["NULL|NULL", "1|-9"]);
}

#[test]
fn faults_name_the_place_the_value_and_the_remedy() {
    pair("").fails(&["empty"]);
    pair("title\nid,label\n1,a\n").fails(&["column name is missing", "\"label\""]);
    pair("1,a\n").fails(&["column id is missing", "header"]);
    pair("ID,Id,name\n").fails(&["2 columns are named id"]);
    pair("id,name\n1,a\n2\n").fails(&["line 3", "1 field, not 2"]);
    pair("id,name\n1,\"a\nb\"\n2.5,c\n").fails(&["line 4", "column id", "\"2.5\""]);
    pair(b"id,name\n1,Z\xfcrich\n").fails(&["line 2", "column name", "encoding"]);
    pair("id,name\n1,\"a \\\"b\\\"\"\n").fails(&["line 2", "quote"]);
    case("t.csv", "a,b\n1,2\nNA,3\n", &[("a!", Integer)]).fails(&["line 3", "column a", "NOT NULL"]);
}

#[test]
fn only_the_rows_asked_for_are_converted() {
    let mut source = pair("name,id\na,1\nb,bad\nc,3\n").open().unwrap();
    let mut part = source.next_part().unwrap().unwrap();
    assert_eq!(part.next_batch(), Ok(Some(3)));
    assert_eq!(values(&mut *part, 0, Integer, Some(&[0, 2]), 2).unwrap(), ["1", "3"]);
    assert_eq!(part.locate(2).to_string(), "t.csv, line 4");
}

#[test]
fn workers_agree_on_quoted_lines_that_look_like_rows() {
    let name = |id: usize| format!("{id},x\n").repeat(if id == 500 { 200_000 } else { id % 40 });
    let text: String = (0..5000).map(|id| format!("{id},\"{}\"\n", name(id))).collect();
    let expected: Vec<_> = (0..5000).map(|id| format!("{id}|{}", name(id))).collect();
    assert!(pair(format!("id,name\n{text}")).rows(4).unwrap() == expected);
}

#[test]
fn a_part_does_not_wait_for_one_that_was_dropped() {
    let mut source = pair("id,name\n".to_owned() + &"1,a\n".repeat(100_000)).open().unwrap();
    drop(source.next_part());
    assert!(source.next_part().unwrap().unwrap().next_batch().is_err());
}

#[test]
fn a_header_may_be_longer_than_a_chunk() {
    let names: Vec<_> = (0..2000).map(|index| format!("{index:a>150}")).collect();
    let row: Vec<_> = (0..2000).map(|index| index.to_string()).collect();
    let text = format!("{}\n{}\n", names.join(","), row.join(","));
    case("t.csv", text, &[(&names[1999], Integer), (&names[7], Integer)]).gives(&["1999|7"]);
}
