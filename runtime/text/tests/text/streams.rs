//! Compression and encodings.

use std::io::Write;

use planrun_abi::Fault;
use planrun_abi::SqlType::{Integer, Varchar};

use crate::harness::{Case, case};

fn cities(bytes: impl AsRef<[u8]>) -> Case {
    case("t.csv", bytes, &[("id", Integer), ("city", Varchar)])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_member_is_read_and_a_short_file_is_refused() {
    let text = "id,city\n".to_owned() + &(0..30_000).map(|id| format!("{id},Kraków\n")).collect::<String>();
    let expected = cities(&text).rows(1).unwrap();
    for compress in [gzip, zstd] {
        let bytes: Vec<u8> = text.as_bytes().chunks(100_001).flat_map(compress).collect();
        assert!(cities(&bytes).rows(3).unwrap() == expected);
        cities(&bytes[..bytes.len() - 3]).fails(&["cut short"]);
    }
    assert!(cities(gzip(&utf16(&text))).rows(2).unwrap() == expected);
    case("t.jsonl", zstd(b"{\"id\":1}"), &[("id", Integer)]).gives(&["1"]);
    cities(gzip(b"id,city\n1,a\nx,b\n")).fails(&["line 3"]);
}

#[test]
fn the_mark_and_then_the_option_give_the_encoding() {
    let latin = |case: Case| case.with(|options| options.encoding = Some("windows-1252".into()));
    latin(cities(b"id,city\n1,Z\xfcrich\n")).gives(&["1|Zürich"]);
    latin(cities("\u{feff}id,city\n1,Zürich\n")).gives(&["1|Zürich"]);
    latin(cities(utf16("id\tcity\r\n1\t東京\r\n"))).gives(&["1|東京"]);
    cities([utf16("id,city\n1,"), vec![0, 0xd8, b'\n', 0]].concat()).fails(&["line 2", "UTF-16LE"]);
    let unknown = cities("id,city\n").with(|options| options.encoding = Some("klingon".into()));
    assert_eq!(unknown.rows(1).unwrap_err().fault, Fault::Plan);
}
