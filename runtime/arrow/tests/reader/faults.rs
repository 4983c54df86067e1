//! Damaged files give errors, never a panic.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, Int64Array, RecordBatch, StringArray, StringViewArray};
use arrow_ipc::CompressionType;
use planrun_abi::{Fault, Value};

use crate::{drain, file, input, scan, stream};

fn sample() -> [RecordBatch; 1] {
    let texts = [Some("é"), None, Some("longer than twelve bytes")];
    let columns: [(&str, ArrayRef); 4] = [
        ("plain", Arc::new(StringArray::from_iter(texts))),
        ("view", Arc::new(StringViewArray::from_iter(texts))),
        ("coded", Arc::new(DictionaryArray::<Int8Type>::from_iter(texts))),
        ("number", Arc::new(Int64Array::from(vec![Some(1), None, Some(3)]))),
    ];
    [RecordBatch::try_from_iter(columns).unwrap()]
}

#[test]
fn any_changed_byte_gives_an_error_or_valid_values() {
    let batches = sample();
    let scan = scan(planrun_arrow::columns(&batches[0].schema()));
    for (bytes, mask) in [
        (file(&batches, None), 0xff),
        (stream(&batches, None), 4),
        (stream(&batches, Some(CompressionType::ZSTD)), 0x40),
    ] {
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= mask;
            match drain(planrun_arrow::open(input(&changed), &scan), &scan, 1) {
                Ok(columns) => assert!(
                    !columns
                        .concat()
                        .iter()
                        .any(|value| matches!(value, Value::Bytes(text) if str::from_utf8(text).is_err()))
                ),
                Err(error) => assert!(error.fault == Fault::Data && error.message.contains("t.arrow"), "{error}"),
            }
        }
    }
}

#[test]
fn a_file_that_is_cut_short_or_is_not_arrow_is_told_apart() {
    let batches = sample();
    let scan = scan(planrun_arrow::columns(&batches[0].schema()));
    let message = |bytes: &[u8]| drain(planrun_arrow::open(input(bytes), &scan), &scan, 1).unwrap_err().message;
    for bytes in [file(&batches, None), stream(&batches, None)] {
        assert!(message(&bytes[..bytes.len() - 20]).contains("cut short"));
    }
    for other in [&b""[..], b"a,b\n1,2\n3,4\n"] {
        assert!(message(other).starts_with("t.arrow is not an Arrow file"));
    }
}
