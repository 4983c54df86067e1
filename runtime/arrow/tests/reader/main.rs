//! The same record batches in memory and in each IPC form give the same values.

mod faults;
mod types;

use std::io::Write;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{DictionaryHandling, FileWriter, IpcWriteOptions, StreamWriter};
use planrun_abi::{ColumnSchema, Result, TableSchema, Value};
use planrun_batch::{Column, Input, Scan, Source};

fn scan(columns: Vec<ColumnSchema>) -> Arc<Scan> {
    Arc::new(Scan::whole(Arc::new(TableSchema { name: "t".into(), columns, options: Default::default() })))
}

fn input(bytes: &[u8]) -> Input {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Input { name: "t.arrow".into(), file, len: bytes.len() as u64 }
}

fn options(codec: Option<CompressionType>) -> IpcWriteOptions {
    IpcWriteOptions::default().try_with_compression(codec).unwrap().with_dictionary_handling(DictionaryHandling::Delta)
}

fn file(batches: &[RecordBatch], codec: Option<CompressionType>) -> Vec<u8> {
    let mut writer = FileWriter::try_new_with_options(Vec::new(), &batches[0].schema(), options(codec)).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

fn stream(batches: &[RecordBatch], codec: Option<CompressionType>) -> Vec<u8> {
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), &batches[0].schema(), options(codec)).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

fn in_memory(batches: &[RecordBatch], scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    let owned: Vec<_> = batches.iter().cloned().map(Ok).collect();
    planrun_arrow::source(Box::new(RecordBatchIterator::new(owned, batches[0].schema())), "t.arrow", scan)
}

/// Each column's values in the rows whose position is a multiple of `step`.
fn drain(source: Result<Box<dyn Source>>, scan: &Scan, step: u64) -> Result<Vec<Vec<Value>>> {
    let (mut source, mut columns) = (source?, vec![Vec::new(); scan.columns.len()]);
    while let Some(mut part) = source.next_part()? {
        while let Some(len) = part.next_batch()? {
            let first = part.locate(0).number - 1;
            let rows: Vec<u32> = (0..len as u32).filter(|&row| (first + u64::from(row)) % step == 0).collect();
            for (column, found) in columns.iter_mut().enumerate().filter(|_| !rows.is_empty()) {
                let ty = scan.schema(column).ty;
                let mut out = Column::new(ty.physical());
                part.read(column, (step > 1).then_some(&rows), &mut out)?;
                let flat = out.flatten(rows.len());
                // SAFETY: the batch is current.
                let value = |row| flat.get(row).map_or(Value::Null, |cell| unsafe { Value::from_cell(&cell, ty) });
                found.extend((0..rows.len()).map(value));
            }
        }
    }
    Ok(columns)
}

/// Reads the batches in every form, all rows and some, and returns the one answer.
fn read(batches: &[RecordBatch], columns: Vec<ColumnSchema>) -> Result<Vec<Vec<Value>>> {
    let scan = scan(columns);
    let whole = drain(in_memory(batches, &scan), &scan, 1);
    let forms = [
        file(batches, None),
        file(batches, Some(CompressionType::LZ4_FRAME)),
        stream(batches, None),
        stream(batches, Some(CompressionType::ZSTD)),
    ];
    for bytes in &forms {
        assert_eq!(drain(planrun_arrow::open(input(bytes), &scan), &scan, 1), whole);
    }
    for (step, columns) in [3, 41].into_iter().zip(whole.iter().cycle()) {
        let some: Vec<Vec<Value>> =
            columns.iter().map(|values| values.iter().step_by(step).cloned().collect()).collect();
        assert_eq!(drain(in_memory(batches, &scan), &scan, step as u64).unwrap(), some);
        assert_eq!(drain(planrun_arrow::open(input(&forms[0]), &scan), &scan, step as u64).unwrap(), some);
    }
    whole
}
