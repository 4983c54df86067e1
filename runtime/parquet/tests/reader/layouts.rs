//! Any selection of rows gives the values written, whatever the pages, encodings and codec.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int32Array, Int64Array, StringArray};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterPropertiesBuilder, WriterVersion};
use planrun_abi::{SqlType, Value};

use crate::{Random, decimal, defaults, input, parts, scan, values, write};

const COLUMNS: [(&str, SqlType); 7] = [
    ("int", SqlType::Integer),
    ("widened", SqlType::BigInt),
    ("long", SqlType::BigInt),
    ("float", SqlType::Double),
    ("flag", SqlType::Boolean),
    ("money", decimal(24, 2)),
    ("text", SqlType::Varchar),
];

fn text(key: i64) -> String {
    let repeats = if key % 101 == 0 { 90 } else { key.unsigned_abs() as usize % 7 };
    format!("{}{key}", if key % 5 == 0 { "né" } else { "ab" }.repeat(repeats))
}

fn expected(column: usize, key: Option<i64>) -> Value {
    key.map_or(Value::Null, |key| match COLUMNS[column].0 {
        "float" => Value::Float(key as f64 / 4.0),
        "flag" => Value::Int((key & 1).into()),
        "text" => Value::text(&text(key)),
        _ => Value::Int(key.into()),
    })
}

fn file(keys: &[Option<i64>], properties: WriterPropertiesBuilder) -> Vec<u8> {
    let keys = || keys.iter().copied();
    let ints: ArrayRef = Arc::new(Int32Array::from_iter(keys().map(|key| Some(key? as i32))));
    let money = Decimal128Array::from_iter(keys().map(|key| key.map(i128::from))).with_precision_and_scale(24, 2);
    let arrays: [ArrayRef; 7] = [
        ints.clone(),
        ints,
        Arc::new(Int64Array::from_iter(keys())),
        Arc::new(Float64Array::from_iter(keys().map(|key| Some(key? as f64 / 4.0)))),
        Arc::new(BooleanArray::from_iter(keys().map(|key| Some(key? & 1 == 1)))),
        Arc::new(money.unwrap()),
        Arc::new(StringArray::from_iter(keys().map(|key| key.map(text)))),
    ];
    write(COLUMNS.iter().map(|column| column.0).zip(arrays).collect(), properties)
}

/// Stretches that differ in how often they repeat a key and in how many are NULL.
fn keys(random: &mut Random, rows: usize) -> Vec<Option<i64>> {
    let (distinct, has_nulls) = (random.pick(&[1, 2, 7, 300, 6000, 1 << 30]), random.below(3) > 0);
    let mut keys = Vec::new();
    while keys.len() < rows {
        let nulls = if has_nulls { random.pick(&[0, 0, 4, 50, 100]) } else { 0 };
        let longest_run = random.pick(&[1, 1, 20, 700]);
        for _ in 0..random.below(3000) / longest_run + 1 {
            let key = (random.below(100) >= nulls).then(|| random.below(distinct) as i64 - 3);
            keys.extend(std::iter::repeat_n(key, random.below(longest_run) as usize + 1));
        }
    }
    keys.truncate(rows);
    keys
}

fn properties(random: &mut Random) -> WriterPropertiesBuilder {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::SNAPPY,
        Compression::ZSTD(Default::default()),
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
    ];
    let page_rows = random.pick(&[100, 777, 2048, 20_000]);
    defaults()
        .set_compression(random.pick(&codecs))
        .set_writer_version(random.pick(&[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]))
        .set_dictionary_enabled(random.below(4) > 0)
        .set_dictionary_page_size_limit(random.pick(&[2000, 1 << 20]))
        .set_data_page_row_count_limit(page_rows)
        .set_write_batch_size(page_rows)
        .set_max_row_group_row_count(Some(random.pick(&[3000, 1 << 20])))
        .set_column_encoding("float".into(), random.pick(&[Encoding::PLAIN, Encoding::BYTE_STREAM_SPLIT]))
        .set_column_encoding(
            "text".into(),
            random.pick(&[
                Encoding::PLAIN,
                Encoding::PLAIN,
                Encoding::DELTA_LENGTH_BYTE_ARRAY,
                Encoding::DELTA_BYTE_ARRAY,
            ]),
        )
}

/// Reads the parts in any order, and a different selection of each column of each batch.
fn check(random: &mut Random, keys: &[Option<i64>], bytes: &[u8]) -> usize {
    let scan = scan(&COLUMNS);
    let mut parts = parts(input(bytes), &scan).unwrap();
    let (count, mut rows_seen) = (parts.len(), 0);
    while !parts.is_empty() {
        let mut part = parts.swap_remove(random.below(parts.len() as u64) as usize);
        while let Some(len) = part.next_batch().unwrap() {
            let first = part.locate(0).number as usize - 1;
            rows_seen += len;
            for (column, (name, _)) in COLUMNS.iter().enumerate() {
                let permille = random.pick(&[0, 2, 60, 500, 990, 1000, 1000]);
                let rows: Vec<u32> = (0..len as u32).filter(|_| random.below(1000) < permille).collect();
                if rows.is_empty() {
                    continue;
                }
                let found = values(&mut *part, &scan, column, (permille < 1000).then_some(&rows), rows.len()).unwrap();
                for (row, found) in rows.iter().map(|&row| first + row as usize).zip(found) {
                    assert_eq!(found, expected(column, keys[row]), "row {row} of {name}");
                }
            }
        }
    }
    assert_eq!(rows_seen, keys.len());
    count
}

#[test]
fn selections_of_random_layouts_give_what_was_written() {
    for seed in 0..60 {
        let random = &mut Random(seed);
        let rows = random.pick(&[0, 1, 2048, 2049, 5000, 9000]);
        let keys = keys(random, rows);
        let bytes = file(&keys, properties(random));
        check(random, &keys, &bytes);
    }
}

#[test]
fn one_large_row_group_is_read_as_several_parts_that_share_pages() {
    for (seed, page_rows) in [(1, 7000), (2, 1 << 20), (3, 1 << 20)] {
        let random = &mut Random(seed);
        let keys = keys(random, 100_000);
        let properties = defaults()
            .set_dictionary_enabled(seed != 2)
            .set_data_page_row_count_limit(page_rows)
            .set_data_page_size_limit(1 << 30);
        assert_eq!(check(random, &keys, &file(&keys, properties)), 3);
    }
}
