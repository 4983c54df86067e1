//! Page indexes: the statistics and the first row of each page.

use std::ops::Range;

use parquet::data_type::AsBytes;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::{ColumnIndexMetaData, PrimitiveColumnIndex};
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use planrun_batch::{Input, Outcome, guard};

use super::Filter;

/// A chunk with fewer rows seldom has several pages.
const LEAST_ROWS: i64 = 4096;

/// The rows of the pages that may hold a value of use. `None` stands for all.
pub fn useful_rows(filter: &Filter, input: &Input, chunk: &ColumnChunkMetaData) -> Outcome<Option<Vec<Range<u64>>>> {
    let locate =
        |offset: Option<i64>, len: Option<i32>| Some((u64::try_from(offset?).ok()?, usize::try_from(len?).ok()?));
    let statistics = locate(chunk.column_index_offset(), chunk.column_index_length());
    let locations = locate(chunk.offset_index_offset(), chunk.offset_index_length());
    let Some((statistics, locations)) = statistics.zip(locations).filter(|_| chunk.num_values() >= LEAST_ROWS) else {
        return Ok(None);
    };
    let bytes = input.read(statistics.0, statistics.1)?;
    let useful: Vec<bool> = guard(|| {
        let index = decode_column_index(&bytes, chunk.column_type());
        index.map(|index| (0..index.num_pages() as usize).map(|page| admits(filter, &index, page)).collect())
    })?;
    if !useful.contains(&false) {
        return Ok(None);
    }

    let bytes = input.read(locations.0, locations.1)?;
    let index = guard(|| decode_offset_index(&bytes))?;
    let starts: Vec<i64> =
        index.page_locations().iter().map(|page| page.first_row_index).chain([chunk.num_values()]).collect();
    if starts.len() != useful.len() + 1 || starts[0] != 0 || !starts.is_sorted() {
        return Err("its pages do not divide the row group".into());
    }
    let mut rows: Vec<Range<u64>> = Vec::new();
    for (&[start, end], _) in starts.array_windows().zip(useful).filter(|(_, useful)| *useful) {
        match rows.last_mut() {
            Some(last) if last.end == start.unsigned_abs() => last.end = end.unsigned_abs(),
            _ if start == end => {}
            _ => rows.push(start.unsigned_abs()..end.unsigned_abs()),
        }
    }
    Ok(Some(rows))
}

fn admits(filter: &Filter, index: &ColumnIndexMetaData, page: usize) -> bool {
    fn ends<T: AsBytes>(index: &PrimitiveColumnIndex<T>, page: usize) -> (Option<&[u8]>, Option<&[u8]>) {
        (index.min_value(page).map(T::as_bytes), index.max_value(page).map(T::as_bytes))
    }
    if index.is_null_page(page) {
        // Some writers mark a page so when they have no statistics for it, but they do not count NULLs in it.
        return index.null_count(page).is_none_or(|nulls| nulls <= 0) || filter.column.leaf.stored.ty.is_float();
    }
    let (min, max) = match index {
        ColumnIndexMetaData::BOOLEAN(index) => ends(index, page),
        ColumnIndexMetaData::INT32(index) => ends(index, page),
        ColumnIndexMetaData::INT64(index) => ends(index, page),
        ColumnIndexMetaData::FLOAT(index) => ends(index, page),
        ColumnIndexMetaData::DOUBLE(index) => ends(index, page),
        ColumnIndexMetaData::INT96(_) => (None, None),
        ColumnIndexMetaData::BYTE_ARRAY(index) | ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(index) => {
            (index.min_value(page), index.max_value(page))
        }
    };
    filter.admits(&filter.extent(min, max, index.nan_count(page) == Some(0)))
}
