//! Arrow, Parquet and xlsx, read back with other libraries.

use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use bytes::Bytes;
use calamine::{Data, Reader, Xlsx};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::statistics::Statistics;
use planrun_abi::{Fault, SqlType};
use planrun_batch::{Sink, Values};
use planrun_write::{Destination, Format, Writer};

use crate::{Rows, every_type};

fn read_arrow(bytes: Vec<u8>) -> Vec<RecordBatch> {
    arrow_ipc::reader::FileReader::try_new(Cursor::new(bytes), None).unwrap().map(Result::unwrap).collect()
}

fn open_parquet(bytes: Vec<u8>) -> ParquetRecordBatchReaderBuilder<Bytes> {
    ParquetRecordBatchReaderBuilder::try_new(Bytes::from(bytes)).unwrap()
}

fn read_xlsx(bytes: Vec<u8>) -> Vec<Vec<Data>> {
    let sheet = Xlsx::new(Cursor::new(bytes)).unwrap().worksheet_range("Q1_ <sales>").unwrap();
    sheet.rows().map(<[Data]>::to_vec).collect()
}

#[test]
fn arrow_and_parquet_hold_the_same_values() {
    let arrow = read_arrow(every_type().bytes_in_chunks(Format::Arrow, 3, 1).unwrap()).remove(0);
    assert_eq!(
        arrow["money"].as_primitive::<Decimal128Type>().iter().collect::<Vec<_>>(),
        [Some(123_450), Some(-5), None]
    );
    assert_eq!(arrow["s"].as_string::<i32>().iter().collect::<Vec<_>>(), [Some("=1+1"), Some(""), None]);

    let parquet = open_parquet(every_type().bytes(Format::Parquet)).build().unwrap().next().unwrap().unwrap();
    for name in every_type().schema.iter().map(|column| &column.name).filter(|name| *name != "span") {
        assert_eq!(parquet[name].to_data(), arrow[name].to_data(), "{name}");
    }
    let spans: Vec<_> = parquet["span"].as_string::<i32>().iter().collect();
    assert_eq!(spans, [Some("1 year 2 months"), Some("-00:00:00.000001"), None]);
}

#[test]
fn parquet_gathers_small_chunks_into_row_groups_with_statistics() {
    let file = open_parquet(Rows::counting(250_000).bytes_in_chunks(Format::Parquet, 1000, 3).unwrap());
    let ranges = file.metadata().row_groups().iter().map(|group| match group.column(0).statistics() {
        Some(Statistics::Int64(range)) => (*range.min_opt().unwrap(), *range.max_opt().unwrap()),
        other => panic!("{other:?}"),
    });
    assert_eq!(ranges.collect::<Vec<_>>(), [(0, 119_999), (120_000, 239_999), (240_000, 249_999)]);
    let values =
        file.build().unwrap().flat_map(|batch| batch.unwrap()["n"].as_primitive::<Int64Type>().values().to_vec());
    assert!(values.eq(0..250_000));
}

#[test]
fn no_rows_and_repeated_names() {
    let rows = Rows::new(&[("a", SqlType::Date, &[]), ("a", SqlType::Varchar, &[])]);
    assert_eq!(read_arrow(rows.bytes(Format::Arrow)), []);
    assert_eq!(read_xlsx(rows.bytes(Format::Xlsx)), [["a", "a"]]);
    let parquet = open_parquet(rows.bytes(Format::Parquet));
    assert_eq!(parquet.schema().fields().iter().map(|field| field.name()).collect::<Vec<_>>(), ["a", "a_1"]);
    assert_eq!(parquet.metadata().num_row_groups(), 0);
}

#[test]
fn xlsx_has_numbers_and_dates_wherever_they_survive() {
    let spell = |cell: &Data| match cell {
        Data::String(text) => format!("'{text}'"),
        Data::DateTime(moment) => format!("@{}", moment.as_f64()),
        other => other.to_string(),
    };
    let rows = read_xlsx(every_type().bytes(Format::Xlsx));
    let rows: Vec<String> = rows[1..].iter().map(|row| row.iter().map(spell).collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        concat!(
            r"true -128 300 2026 '9007199254740993' 0.1 100 1234.5 '12345678901234567890123.4' '=1+1' 'a,\x00' ",
            "@46053 @0.25 @46053.5 @46053.25 '1 year 2 months'"
        ),
        concat!(
            "false 7 0 -1 1000000000000000000 'nan' 100000000000000000000 -0.05 2  'z' ",
            "'1899-12-31' '24:00:00' '1600-03-01 00:00:00.250000' @25569 '-00:00:00.000001'"
        ),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn xlsx_refuses_what_a_sheet_cannot_hold() {
    let long = "x".repeat(32_768);
    let error = Rows::new(&[("essay", SqlType::Varchar, &[&long])]).bytes_in_chunks(Format::Xlsx, 1, 1).unwrap_err();
    assert!(error.message.contains("column essay has more than the 32767 characters"), "{error}");

    let folder = tempfile::tempdir().unwrap();
    let (out, schema) = (Destination::file(folder.path().join("out")).unwrap(), Rows::counting(0).schema);
    let writer = Writer::new(Format::Xlsx, "", &schema, out).unwrap();
    let mut nulls = Values::new(SqlType::BigInt.physical(), 1 << 20);
    nulls.nullable_mut::<i64>();
    let mut chunk = writer.chunk();
    chunk.append(&[&nulls], (1 << 20) - 1).unwrap();
    let error = chunk.append(&[&nulls], 1).unwrap_err();
    assert_eq!((error.fault, error.message.contains("1048575 rows")), (Fault::Data, true));
}
