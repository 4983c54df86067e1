//! The index against a reader that goes a byte at a time, with chunks so small that everything straddles them.

use std::io::Write;
use std::sync::Arc;

use planrun_abi::{ColumnSchema, Physical, Result, SqlType, Str, TableSchema};
use planrun_batch::{Column, Input, Scan};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::masks::{Findings, Masks, State, classify, scan, scan_with};
use super::{Dialect, open_in_chunks};
use crate::text::BLOCK;

type Cell = Option<String>;

/// Reads the columns from `first` on of a file whose columns are `c0`, `c1` and so on.
fn read(text: &str, width: usize, first: usize, chunk: usize) -> Result<Vec<Vec<Cell>>> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let column = |index| ColumnSchema { name: format!("c{index}"), ty: SqlType::Varchar, nullable: true };
    let table =
        TableSchema { name: "t".into(), columns: (0..width).map(column).collect(), options: Default::default() };
    let mut scan = Scan::whole(Arc::new(table));
    scan.columns.drain(..first);
    let input = Input { name: "t.csv".into(), file, len: text.len() as u64 };
    let mut source = open_in_chunks(input, &Arc::new(scan), chunk)?;
    let (mut rows, mut out) = (Vec::new(), Column::new(Physical::Str));
    while let Some(mut part) = source.next_part()? {
        while let Some(count) = part.next_batch()? {
            let start = rows.len();
            rows.resize(start + count, Vec::new());
            for column in 0..width - first {
                part.read(column, None, &mut out)?;
                for (index, row) in rows[start..].iter_mut().enumerate() {
                    // SAFETY: the batch is still the current one.
                    let bytes = out.flat().get(index).map(|cell| unsafe { cell.get::<Str>().bytes() }.to_vec());
                    row.push(bytes.map(|bytes| String::from_utf8(bytes).unwrap()));
                }
            }
        }
    }
    Ok(rows)
}

fn written(cell: &Cell, always_quote: bool) -> String {
    match cell {
        None => String::new(),
        Some(text) if always_quote || text.is_empty() || text.starts_with('"') || text.contains([',', '\r', '\n']) => {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        Some(text) => text.clone(),
    }
}

fn tables() -> impl Strategy<Value = Vec<Vec<(Cell, bool)>>> {
    let piece =
        prop::sample::select(vec!["a", "é", "\"", ",", "\n", "\r\n", " ", "some longer run of plain text, or so"]);
    let text = prop_oneof![9 => prop::collection::vec(piece.clone(), 0..4), 1 => prop::collection::vec(piece, 0..40)];
    let cell = (prop::option::weighted(0.8, text.prop_map(|pieces| pieces.concat())), prop::bool::weighted(0.2));
    prop_oneof![1..5usize, Just(40)].prop_flat_map(move |width| {
        prop::collection::vec(prop::collection::vec(cell.clone(), width), 1..60 / width + 3)
    })
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_is_read_back(
        table in tables(),
        newline in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        final_newline: bool,
        blocks in prop::sample::select(vec![1, 2, 5, 64]),
        last_only: bool,
    ) {
        let width = table[0].len();
        let header: Vec<_> = (0..width).map(|index| format!("c{index}")).collect();
        let line = |row: &Vec<(Cell, bool)>| row.iter().map(|(cell, quote)| written(cell, *quote)).collect::<Vec<_>>();
        let lines: Vec<_> = std::iter::once(header).chain(table.iter().map(line)).map(|cells| cells.join(",")).collect();
        let text = lines.join(newline) + if final_newline { newline } else { "" };
        let is_blank = |row: &Vec<(Cell, bool)>| row.iter().all(|(cell, _)| cell.is_none());
        let last = table.iter().rposition(|row| !is_blank(row)).map_or(0, |last| last + 1);
        let first = if last_only { width - 1 } else { 0 };
        let kept = table[..last].iter().filter(|row| width == 1 || !is_blank(row));
        let expected: Vec<Vec<Cell>> = kept.map(|row| row[first..].iter().map(|(cell, _)| cell.clone()).collect()).collect();
        prop_assert_eq!(read(&text, width, first, blocks * BLOCK), Ok(expected));
    }

    #[test]
    fn the_size_of_chunks_changes_neither_rows_nor_whether_a_file_is_refused(
        pieces in prop::collection::vec(prop::sample::select(vec!["a,b\n", "\"x\",", "y\n", "\"", ",", "\r\n", " ", "plain text"]), 0..40),
        header in prop::sample::select(vec!["c0,c1\n", "c0, c1\r\n", "title\n\nc1,c0\n"]),
    ) {
        let text = header.to_owned() + &"1,2\n".repeat(12) + &pieces.concat();
        prop_assert_eq!(read(&text, 2, 0, BLOCK).ok(), read(&text, 2, 0, 64 * BLOCK).ok());
    }

    #[test]
    fn masks_agree_with_the_states_of_each_byte(
        pieces in prop::collection::vec(prop::sample::select(vec![",\"a,\n\",", "\"\"", "5\" x", ",", "\n", "\r", " ", "text"]), 60..90),
        padded: bool,
        quoted in prop::bool::weighted(0.9),
    ) {
        let dialect = Dialect { delimiter: b',', quote: quoted.then_some(b'"'), padded };
        let mut text = Vec::new();
        let mut expected = Vec::new();
        let mut state = State::LineStart;
        for byte in pieces.concat().into_bytes() {
            let Some(next) = state.after(byte, dialect) else { continue };
            let is_end = next == State::LineStart && state != State::LineStart;
            expected.push((is_end || next == State::FieldStart && byte == b',', is_end));
            text.push(byte);
            state = next;
        }
        let blocks = text.len() / BLOCK;
        let (mut fastest, mut portable) = (vec![Masks::default(); blocks], vec![Masks::default(); blocks]);
        let found = &mut Findings::default();
        scan(&text, &mut fastest, 0..blocks, dialect, State::LineStart, found);
        scan_with(&text, &mut portable, 0..blocks, dialect, State::LineStart, found, |block| classify(block, dialect));
        let bits = |masks: &Masks, bit: usize| (masks.separators >> bit & 1 == 1, masks.ends >> bit & 1 == 1);
        let actual: Vec<_> = (0..blocks * BLOCK).map(|at| bits(&fastest[at / BLOCK], at % BLOCK)).collect();
        prop_assert_eq!(&actual, &expected[..blocks * BLOCK]);
        prop_assert_eq!(fastest, portable);
    }
}

#[test]
fn faults_name_their_line_wherever_chunks_are_cut() {
    let good = "c0,c1\r\n".to_owned() + &"\"two\r\nlines\",x\r\n\r\n".repeat(20);
    for (bad, problem) in
        [("a,b,c", "3 fields, not 2"), ("a,\"b\"c", "follows a closing quote"), ("a,\"b", "never closed")]
    {
        for blocks in [1, 2, 3, 100] {
            let error = read(&format!("{good}{bad}\r\n{}", "y,z\r\n".repeat(40)), 2, 0, blocks * BLOCK).unwrap_err();
            assert!(error.message.starts_with("t.csv, line 62: ") && error.message.contains(problem), "{error}");
        }
    }
}
