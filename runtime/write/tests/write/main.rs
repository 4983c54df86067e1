//! Every format's bytes or values, and how files come to be.

mod binary;
mod destination;
mod text;

use planrun_abi::{BATCH_ROWS, ColumnSchema, Result, SqlType, Value};
use planrun_batch::{Chunk, Sink, Values};
use planrun_value::Rounding;
use planrun_write::{Destination, Format, Writer};

/// A column's name, type and values, where `NULL` is NULL.
type Spelt<'a> = (&'a str, SqlType, &'a [&'a str]);

/// A result, a column at a time.
struct Rows {
    schema: Vec<ColumnSchema>,
    columns: Vec<Vec<Value>>,
}

impl Rows {
    fn new(columns: &[Spelt]) -> Self {
        let parse = |text: &str, ty| match text {
            "NULL" => Value::Null,
            _ => planrun_value::parse(text, ty, Rounding::Refuse).unwrap(),
        };
        Self {
            schema: columns
                .iter()
                .map(|&(name, ty, _)| ColumnSchema { name: name.into(), ty, nullable: true })
                .collect(),
            columns: columns.iter().map(|(_, ty, texts)| texts.iter().map(|text| parse(text, *ty)).collect()).collect(),
        }
    }

    /// One BIGINT column, counting from 0.
    fn counting(rows: i128) -> Self {
        Self { columns: vec![(0..rows).map(Value::Int).collect()], ..Self::new(&[("n", SqlType::BigInt, &[])]) }
    }

    fn len(&self) -> usize {
        self.columns[0].len()
    }

    /// A sealed chunk of up to `rows` rows from `start`.
    fn chunk<'a>(&self, writer: &'a Writer, start: usize, rows: usize) -> Result<Box<dyn Chunk + 'a>> {
        let (mut chunk, end) = (writer.chunk(), self.len().min(start + rows));
        for start in (start..end).step_by(BATCH_ROWS) {
            let rows = BATCH_ROWS.min(end - start);
            let batch = |(schema, column): (&ColumnSchema, &Vec<Value>)| {
                let mut values = Values::new(schema.ty.physical(), rows);
                for (row, value) in column[start..][..rows].iter().enumerate() {
                    values.set(row, (*value != Value::Null).then(|| value.to_cell(schema.ty)));
                }
                values
            };
            let columns: Vec<Values> = self.schema.iter().zip(&self.columns).map(batch).collect();
            chunk.append(&columns.iter().collect::<Vec<_>>(), rows)?;
        }
        chunk.seal()?;
        Ok(chunk)
    }

    /// Writes chunks of `chunk_rows`, filling `ahead` of them before any is committed.
    fn write_to(&self, out: Destination, format: Format, chunk_rows: usize, ahead: usize) -> Result<()> {
        let writer = Writer::new(format, "Q1: <sales>", &self.schema, out)?;
        let starts: Vec<usize> = (0..self.len()).step_by(chunk_rows).collect();
        for starts in starts.chunks(ahead) {
            let chunks: Result<Vec<_>> = starts.iter().map(|&start| self.chunk(&writer, start, chunk_rows)).collect();
            chunks?.into_iter().try_for_each(Chunk::commit)?;
        }
        writer.finish()
    }

    fn bytes_in_chunks(&self, format: Format, chunk_rows: usize, ahead: usize) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        self.write_to(Destination::file(&path)?, format, chunk_rows, ahead)?;
        Ok(std::fs::read(path).unwrap())
    }

    fn bytes(&self, format: Format) -> Vec<u8> {
        self.bytes_in_chunks(format, 2, 1).unwrap()
    }

    fn text(&self, format: Format) -> String {
        String::from_utf8(self.bytes(format)).unwrap()
    }
}

const MONEY: SqlType = SqlType::Decimal { precision: 12, scale: 2 };
const WIDE: SqlType = SqlType::Decimal { precision: 38, scale: 1 };

/// Two rows of every type, and a row of NULLs.
fn every_type() -> Rows {
    Rows::new(&[
        ("b", SqlType::Boolean, &["true", "false", "NULL"]),
        ("i8", SqlType::TinyInt, &["-128", "7", "NULL"]),
        ("i16", SqlType::SmallInt, &["300", "0", "NULL"]),
        ("i32", SqlType::Integer, &["2026", "-1", "NULL"]),
        ("i64", SqlType::BigInt, &["9007199254740993", "1000000000000000000", "NULL"]),
        ("r", SqlType::Real, &["0.1", "nan", "NULL"]),
        ("d", SqlType::Double, &["100", "1e20", "NULL"]),
        ("money", MONEY, &["1234.5", "-0.05", "NULL"]),
        ("wide", WIDE, &["12345678901234567890123.4", "2", "NULL"]),
        ("s", SqlType::Varchar, &["=1+1", "", "NULL"]),
        ("blob", SqlType::Blob, &["a,\\x00", "z", "NULL"]),
        ("day", SqlType::Date, &["2026-01-31", "1899-12-31", "NULL"]),
        ("time", SqlType::Time, &["06:00", "24:00", "NULL"]),
        ("at", SqlType::Timestamp, &["2026-01-31 12:00", "1600-03-01 00:00:00.25", "NULL"]),
        ("utc", SqlType::TimestampTz, &["2026-01-31 08:00+02", "1970-01-01", "NULL"]),
        ("span", SqlType::Interval, &["14 months", "-1 us", "NULL"]),
    ])
}

#[test]
fn formats_are_found_by_name_and_extension() {
    for format in Format::ALL {
        assert_eq!(format.name().parse(), Ok(format));
    }
    assert!("xls".parse::<Format>().unwrap_err().message.contains("xlsx"));
    assert_eq!(Format::from_path("out/Report.XLSX"), Some(Format::Xlsx));
    assert_eq!(Format::from_path("report.csv.gz"), None);
}

#[test]
fn bytes_do_not_depend_on_when_chunks_are_filled() {
    for format in Format::ALL {
        let rows = Rows::counting(if format == Format::Parquet { 750_000 } else { 3000 });
        let bytes = |ahead| rows.bytes_in_chunks(format, rows.len() / 30, ahead).unwrap();
        assert!(bytes(1) == bytes(30), "{format}");
    }
}
