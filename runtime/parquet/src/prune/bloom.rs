//! Bloom filters, which can tell that a chunk holds none of a few values.

use std::slice;

use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::ColumnChunkMetaData;
use planrun_abi::Value;
use planrun_batch::Outcome;

use super::Filter;
use crate::decode::Form;
use crate::file_bytes::FileBytes;
use crate::footer::File;

/// Whether the chunk may hold a value of use.
pub fn admits(filter: &Filter, file: &File, chunk: &ColumnChunkMetaData) -> Outcome<bool> {
    let Some(keys) = chunk.bloom_filter_offset().filter(|&offset| offset > 0).and_then(|_| keys(filter)) else {
        return Ok(true);
    };
    let bytes = FileBytes::new(file, 0);
    bytes.guard(|| {
        let bloom = Sbbf::read_from_column_chunk(chunk, &bytes)?;
        Ok(bloom.is_none_or(|bloom| keys.iter().any(|key| bloom.check(&key[..]))))
    })
}

/// The bytes that the writer hashed for each value of use, if there are few values and each has one spelling.
fn keys(filter: &Filter) -> Option<Vec<Vec<u8>>> {
    let bound = &filter.bound;
    let values = match (&bound.only, &bound.min) {
        (Some(only), _) => only,
        (None, Some(min)) if bound.min == bound.max => slice::from_ref(min),
        _ => return None,
    };
    // Writers disagree on the width at which they hash integers of fewer than 32 bits.
    let is_narrow = filter.column.leaf.stored.ty.physical().width() < 4 || filter.column.leaf.stored.unsigned;
    let key = |value: &Value| match (value, filter.column.leaf.form) {
        (Value::Bytes(bytes), Form::PrefixedBytes | Form::FixedBytes(_)) => Some(bytes.clone()),
        (Value::Int(int), Form::Native(len)) if filter.column.fit.keeps_unit() && !is_narrow => {
            Some(int.to_le_bytes()[..len].to_vec())
        }
        _ => None,
    };
    values.iter().map(key).collect()
}
