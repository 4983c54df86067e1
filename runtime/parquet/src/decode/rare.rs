//! Every other encoding, which the `parquet` crate turns into the plain one.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, Repetition, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
};
use parquet::errors::ParquetError;
use parquet::schema::types::{self, ColumnDescriptor};
use planrun_abi::{BATCH_ROWS, Str};
use planrun_batch::{Outcome, guard};

use super::{Plain, varint};
use crate::leaf::Leaf;

/// The `count` values that `bytes` holds in `encoding`.
pub fn transcode(bytes: Bytes, encoding: Encoding, count: usize, leaf: &Leaf) -> Outcome<Plain> {
    // The crate makes room for as many lengths as these runs claim to hold.
    let runs_of_lengths = match encoding {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => 0,
    };
    (0..runs_of_lengths)
        .try_fold(0, |at, _| skip_deltas(&bytes, at, count))
        .ok_or("a page does not hold one length for each of its values")?;
    let page = Page::DataPage {
        buf: bytes,
        num_values: count as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let column = &leaf.descriptor;
    let plain = guard(|| match column.physical_type() {
        Type::INT32 => plain_bytes::<Int32Type>(page, column),
        Type::INT64 => plain_bytes::<Int64Type>(page, column),
        Type::FLOAT => plain_bytes::<FloatType>(page, column),
        Type::DOUBLE => plain_bytes::<DoubleType>(page, column),
        Type::BYTE_ARRAY => plain_bytes::<ByteArrayType>(page, column),
        Type::FIXED_LEN_BYTE_ARRAY => plain_bytes::<FixedLenByteArrayType>(page, column),
        ty @ (Type::BOOLEAN | Type::INT96) => {
            Err(ParquetError::General(format!("{ty} cannot be encoded as {encoding}")))
        }
    })?;
    Plain::new(plain.into(), leaf.form, count)
}

fn plain_bytes<T: DataType>(page: Page, column: &ColumnDescriptor) -> Result<Vec<u8>, ParquetError> {
    let required = types::Type::primitive_type_builder(column.name(), column.physical_type())
        .with_repetition(Repetition::REQUIRED)
        .with_length(column.type_length());
    let required = ColumnDescriptor::new(Arc::new(required.build()?), 0, 0, column.path().clone());
    let mut reader = ColumnReaderImpl::<T>::new(Arc::new(required), Box::new(OnePage(Some(page))));
    let (mut plain, mut values) = (Vec::new(), Vec::new());
    while reader.read_records(BATCH_ROWS, None, None, &mut values)?.1 > 0 {
        match T::get_physical_type() {
            Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => {
                for bytes in values.iter().map(AsBytes::as_bytes) {
                    if plain.len() + bytes.len() > Str::MAX_LEN {
                        return Err(ParquetError::General("a page holds more than 2 GiB of strings".into()));
                    }
                    if T::get_physical_type() == Type::BYTE_ARRAY {
                        plain.extend((bytes.len() as u32).to_le_bytes());
                    }
                    plain.extend_from_slice(bytes);
                }
            }
            _ => plain.extend_from_slice(parquet::data_type::SliceAsBytes::slice_as_bytes(&values)),
        }
        values.clear();
    }
    Ok(plain)
}

/// Where the delta-encoded integers at `at` end, provided that there are `count` of them.
fn skip_deltas(bytes: &[u8], mut at: usize, count: usize) -> Option<usize> {
    let mut field = || varint(bytes, &mut at).map(|field| field as usize);
    let (block, miniblocks, total, _first) = (field()?, field()?, field()?, field()?);
    let miniblock = block.checked_div(miniblocks).filter(|&values| values > 0 && total == count)?;
    let mut left = count - 1;
    while left > 0 {
        let _least_delta = varint(bytes, &mut at)?;
        let widths = bytes.get(at..at.checked_add(miniblocks)?)?;
        at += miniblocks;
        for &width in widths.iter().take(left.div_ceil(miniblock)) {
            at = at.checked_add(miniblock.checked_mul(width.into())? / 8)?;
        }
        left = left.saturating_sub(miniblock * miniblocks);
    }
    Some(at)
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        let levels = self.0.as_ref().map(|page| page.num_values() as usize);
        Ok(levels.map(|levels| PageMetadata { num_rows: None, num_levels: Some(levels), is_dict: false }))
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        self.0 = None;
        Ok(())
    }
}
