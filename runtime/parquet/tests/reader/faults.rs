//! Damaged files give errors, never a panic.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array, StringArray};
use parquet::basic::Compression;
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{WriterPropertiesBuilder, WriterVersion};
use planrun_abi::{Fault, SqlType, Value};
use planrun_batch::{Bound, Scan};

use crate::{Random, defaults, input, parts, read, scan, values, write};

fn sample(rows: i64, properties: WriterPropertiesBuilder) -> (Vec<u8>, Scan) {
    let keys = || (0..rows).map(|row| Some(row * row % 23).filter(|key| key % 4 != 0));
    let columns: Vec<(&str, ArrayRef)> = vec![
        ("number", Arc::new(Int64Array::from_iter(keys()))),
        ("text", Arc::new(StringArray::from_iter(keys().map(|key| Some("é".repeat(key? as usize)))))),
        ("flag", Arc::new(BooleanArray::from_iter(keys().map(|key| Some(key? > 9))))),
    ];
    let scan = scan(&[("number", SqlType::Integer), ("text", SqlType::Varchar), ("flag", SqlType::Boolean)]);
    (write(columns, properties), scan)
}

#[test]
fn any_changed_byte_gives_an_error_or_valid_values() {
    let random = &mut Random(7);
    for (version, dictionary, codec) in [
        (WriterVersion::PARQUET_1_0, true, Compression::UNCOMPRESSED),
        (WriterVersion::PARQUET_1_0, false, Compression::SNAPPY),
        (WriterVersion::PARQUET_2_0, false, Compression::UNCOMPRESSED),
        (WriterVersion::PARQUET_2_0, true, Compression::LZ4_RAW),
    ] {
        let properties = defaults().set_writer_version(version).set_dictionary_enabled(dictionary);
        let (bytes, mut scan) = sample(40, properties.set_compression(codec).set_bloom_filter_max_ndv(20));
        scan.bounds.push(Bound { declared: 0, min: None, max: None, only: Some(vec![Value::Int(1)]) });
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] = random.pick(&[0, 0xff, 0x7f, bytes[at] ^ 1, bytes[at] ^ 0x80, bytes[at].wrapping_add(2)]);
            match read(&changed, &scan) {
                Ok(columns) => assert!(columns[1].iter().all(|value| match value {
                    Value::Bytes(bytes) => str::from_utf8(bytes).is_ok(),
                    other => *other == Value::Null,
                })),
                Err(error) => assert!(error.fault == Fault::Data && error.message.contains("t.parquet"), "{error}"),
            }
        }
    }
}

#[test]
fn a_file_that_is_cut_short_or_is_not_parquet_is_told_apart() {
    let (bytes, scan) = sample(40, defaults());
    assert!(read(&bytes[..bytes.len() - 1], &scan).unwrap_err().message.contains("cut short"));
    for other in [&b""[..], b"a,b\n1,2\n3,4\n"] {
        assert!(read(other, &scan).unwrap_err().message.starts_with("t.parquet is not a Parquet file"));
    }
}

#[test]
fn a_file_that_shrinks_is_an_error() {
    let (bytes, scan) = sample(10_000, defaults().set_dictionary_enabled(false));
    let input = input(&bytes);
    let file = input.file.try_clone().unwrap();
    let mut part = parts(input, &scan).unwrap().remove(0);
    let len = part.next_batch().unwrap().unwrap();
    file.set_len(10).unwrap();
    let error = values(&mut *part, &scan, 1, None, len).unwrap_err();
    assert!(error.fault == Fault::System && error.message.starts_with("t.parquet shrank"), "{error}");
}

#[test]
fn pages_without_a_wanted_row_are_not_read() {
    let properties = defaults().set_dictionary_enabled(false).set_data_page_row_count_limit(1).set_write_batch_size(1);
    let names = Arc::new(StringArray::from(vec!["first", "second", "third"]));
    let mut bytes = write(vec![("c", names)], properties);
    let second = bytes.windows(10).position(|window| window == b"\x06\0\0\0second").unwrap();
    bytes[second] = 99;
    let scan = scan(&[("c", SqlType::Varchar)]);
    assert!(read(&bytes, &scan).unwrap_err().message.starts_with("t.parquet is damaged: in column c"));
    let mut part = parts(input(&bytes), &scan).unwrap().remove(0);
    part.next_batch().unwrap();
    assert_eq!(values(&mut *part, &scan, 0, Some(&[0, 2]), 2).unwrap(), ["first", "third"].map(Value::text));
}

/// The crate writes no checksums, so one is put into the header of a file's only page.
#[test]
fn a_page_is_read_only_if_its_checksum_is_right() {
    let properties = defaults().set_dictionary_enabled(false).set_offset_index_disabled(true);
    let bytes = write(vec![("c", Arc::new(Int64Array::from(vec![0])))], properties);
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(bytes.clone())).unwrap();
    let chunk = metadata.row_group(0).column(0).clone();
    let (sizes_end, page_end) = (10, 4 + chunk.compressed_size() as usize);
    // Field 4, then the CRC-32 of eight zeros as a zigzag varint, then field 5.
    let checksum = [0x15, 0xd2, 0xfd, 0x96, 0xd2, 0x0c, 0x1c];
    let mut file = [&bytes[..sizes_end], &checksum, &bytes[sizes_end + 1..page_end]].concat();
    let value_end = file.len();
    let chunk = chunk.into_builder().set_total_compressed_size(value_end as i64 - 4).build().unwrap();
    let group = metadata.row_group(0).clone().into_builder().set_column_metadata(vec![chunk]).build().unwrap();
    ParquetMetaDataWriter::new(&mut file, &metadata.into_builder().set_row_groups(vec![group]).build())
        .finish()
        .unwrap();

    let scan = scan(&[("c", SqlType::BigInt)]);
    assert_eq!(read(&file, &scan).unwrap(), [[Value::Int(0)]]);
    file[value_end - 1] = 1;
    assert!(read(&file, &scan).unwrap_err().message.contains("checksum"));
}

#[test]
fn a_schema_nested_without_end_is_refused() {
    // The version, then a list of 2^17 elements, each a required group named `g` with one child.
    let footer = [&b"\x15\x02\x19\xfc\x80\x80\x08"[..], &b"\x35\x00\x18\x01g\x15\x02\x00".repeat(1 << 17)].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert!(read(&file, &scan(&[])).unwrap_err().message.contains("more than 128 deep"));
}
