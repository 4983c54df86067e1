//! The reader, on files that the `parquet` crate writes.

mod faults;
mod layouts;
mod skipping;
mod types;

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use planrun_abi::{ColumnSchema, Result, SqlType, TableSchema, Value};
use planrun_batch::{Column, Input, Part, Scan};

fn write(columns: Vec<(&str, ArrayRef)>, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let nullable = |array: &ArrayRef| array.logical_null_count() > 0;
    let columns = columns.into_iter().map(|(name, array)| (name, array.clone(), nullable(&array)));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn defaults() -> WriterPropertiesBuilder {
    WriterProperties::builder()
}

fn input(bytes: &[u8]) -> Input {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Input { name: "t.parquet".into(), file, len: bytes.len() as u64 }
}

/// A scan of nullable columns, but for those whose name ends in `!`.
fn scan(columns: &[(&str, SqlType)]) -> Scan {
    let column = |&(name, ty): &(&str, SqlType)| ColumnSchema {
        name: name.trim_end_matches('!').into(),
        ty,
        nullable: !name.ends_with('!'),
    };
    let columns = columns.iter().map(column).collect();
    Scan::whole(Arc::new(TableSchema { name: "t".into(), columns, options: Default::default() }))
}

fn parts(input: Input, scan: &Scan) -> Result<Vec<Box<dyn Part>>> {
    let mut source = planrun_parquet::open(input, &Arc::new(scan.clone()))?;
    std::iter::from_fn(|| source.next_part().transpose()).collect()
}

/// The values of one column in the current batch.
fn values(part: &mut dyn Part, scan: &Scan, column: usize, rows: Option<&[u32]>, len: usize) -> Result<Vec<Value>> {
    let ty = scan.schema(column).ty;
    let mut out = Column::new(ty.physical());
    part.read(column, rows, &mut out)?;
    let flat = out.flatten(len);
    let value = |row| match flat.get(row) {
        // SAFETY: the batch is current.
        Some(cell) => unsafe { Value::from_cell(&cell, ty) },
        None => {
            let width = ty.physical().width();
            assert!(flat.data::<u8>()[row * width..][..width].iter().all(|&byte| byte == 0));
            Value::Null
        }
    };
    Ok((0..len).map(value).collect())
}

/// Every value of every column.
fn read(bytes: &[u8], scan: &Scan) -> Result<Vec<Vec<Value>>> {
    let mut columns = vec![Vec::new(); scan.columns.len()];
    for mut part in parts(input(bytes), scan)? {
        while let Some(len) = part.next_batch()? {
            for (index, column) in columns.iter_mut().enumerate() {
                column.extend(values(&mut *part, scan, index, None, len)?);
            }
        }
    }
    Ok(columns)
}

const fn decimal(precision: u8, scale: u8) -> SqlType {
    SqlType::Decimal { precision, scale }
}

/// A seeded SplitMix64 generator.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}
