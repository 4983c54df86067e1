//! A file's metadata, checked against the declared table.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::LogicalType;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::schema::types::SchemaDescPtr;
use planrun_abi::{ColumnSchema, Error, Result, SqlType};
use planrun_batch::{Described, Fit, Input, Scan, guard, match_names};

use crate::leaf::Leaf;
use crate::nesting;
use crate::prune::Filter;

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length, then the magic.
const TAIL: u64 = 8;
const DEEPEST_NESTING: usize = 128;
/// A file of up to this many bytes is read at once, which is quicker than reading even a few of its pages.
const SMALL_FILE: u64 = 64 << 10;

/// An open file, and what one scan wants of it.
pub struct File {
    pub input: Arc<Input>,
    /// All the bytes of a small file, and none of a larger one.
    pub whole: Bytes,
    pub metadata: ParquetMetaData,
    /// One for each of the scan's columns.
    pub columns: Vec<FileColumn>,
    /// One for each of the scan's bounds.
    pub filters: Vec<Filter>,
}

/// A leaf, and the way from its values to those of the declared column.
pub struct FileColumn {
    pub leaf: Leaf,
    pub fit: Fit,
}

impl File {
    pub fn open(input: Input, scan: &Scan) -> Result<Self> {
        let whole = Bytes::from_owner(input.read(0, if input.len <= SMALL_FILE { input.len as usize } else { 0 })?);
        let footer = read_footer(&input, &whole)?;
        let schema = decode_schema(&input, &footer)?;
        let leaves = Leaf::all(&schema);
        let positions = match_names(&scan.table, &leaves.iter().map(Leaf::name).collect::<Vec<_>>(), &input.name)?;
        let column = |declared: usize| {
            let (mut leaf, declared) = (leaves[positions[declared]].clone(), &scan.table.columns[declared]);
            if declared.ty == SqlType::Blob {
                leaf.keep_bytes();
            }
            FileColumn { fit: Fit::new(leaf.stored, declared), leaf }
        };
        let bounded: Vec<usize> = scan.bounds.iter().map(|bound| leaves[positions[bound.declared]].index).collect();
        let metadata =
            decode_metadata(&input, &footer, schema, ParquetStatisticsPolicy::skip_except(&bounded), &leaves)?;
        let columns = scan.columns.iter().map(|wanted| column(wanted.declared)).collect();
        let filters = scan.bounds.iter().map(|bound| Filter::new(column(bound.declared), bound, &metadata)).collect();
        Ok(Self { input: Arc::new(input), whole, metadata, columns, filters })
    }
}

pub fn describe(input: &Input) -> Result<Described> {
    let footer = read_footer(input, &Bytes::new())?;
    let schema = decode_schema(input, &footer)?;
    let leaves = Leaf::all(&schema);
    let metadata = decode_metadata(input, &footer, schema, ParquetStatisticsPolicy::KeepAll, &leaves)?;
    let groups = metadata.row_groups();
    let rows = groups.iter().map(|group| group.num_rows().unsigned_abs()).sum();
    let is_untyped = |leaf: &Leaf| leaf.descriptor.logical_type_ref() == Some(&LogicalType::Unknown);
    let column = |leaf: &Leaf| ColumnSchema {
        name: leaf.name(),
        ty: if is_untyped(leaf) { SqlType::Varchar } else { leaf.stored.ty },
        nullable: leaf.descriptor.max_def_level() > 0,
    };
    let all_null =
        |leaf| is_untyped(leaf) || rows > 0 && groups.iter().all(|group| is_all_null(group.column(leaf.index)));
    Ok(Described {
        columns: leaves.iter().map(column).collect(),
        all_null: leaves.iter().map(all_null).collect(),
        rows,
    })
}

/// Whether a chunk's statistics say that it has no value.
pub fn is_all_null(chunk: &ColumnChunkMetaData) -> bool {
    let nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt());
    nulls.unwrap_or(0) == chunk.num_values().unsigned_abs()
}

/// Where a chunk's pages lie. Some writers give an offset of 0 to a page that is not there.
pub fn page_bytes(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    let offsets = chunk.dictionary_page_offset().into_iter().chain([chunk.data_page_offset()]);
    let start = offsets.filter(|&offset| offset > 0).min()?.unsigned_abs();
    Some(start..start + u64::try_from(chunk.compressed_size()).ok()?)
}

fn read_footer(input: &Input, whole: &Bytes) -> Result<Bytes> {
    let read = |offset: u64, len: usize| match whole.get(offset as usize..offset as usize + len) {
        Some(bytes) => Ok(whole.slice_ref(bytes)),
        None => input.read(offset, len).map(Bytes::from_owner),
    };
    let name = &input.name;
    let tail = read(input.len.saturating_sub(TAIL), input.len.min(TAIL) as usize)?;
    match tail.split_first_chunk() {
        Some((&len, MAGIC)) => {
            let len = u32::from_le_bytes(len);
            let start = input.len.checked_sub(TAIL + u64::from(len));
            read(start.ok_or_else(|| input.damaged("its footer claims to be longer than the file"))?, len as usize)
        }
        Some((_, ENCRYPTED_MAGIC)) => {
            Err(Error::data(format!("{name} is encrypted\nwrite it again without encryption")))
        }
        _ if *read(0, MAGIC.len().min(input.len as usize))? == *MAGIC => {
            Err(input.damaged("it starts as Parquet but has no footer, so it is cut short or still being written"))
        }
        _ => Err(Error::data(format!("{name} is not a Parquet file\nname its real format with the option `format`"))),
    }
}

fn decode_schema(input: &Input, footer: &[u8]) -> Result<SchemaDescPtr> {
    if nesting::depth(footer).ok_or_else(|| input.damaged("its schema cannot be read"))? > DEEPEST_NESTING {
        return Err(Error::data(format!(
            "{} nests its columns more than {DEEPEST_NESTING} deep\nwrite it again without those columns",
            input.name
        )));
    }
    guard(|| ParquetMetaDataReader::decode_schema(footer)).map_err(|detail| unreadable(input, &detail))
}

fn decode_metadata(
    input: &Input,
    footer: &[u8],
    schema: SchemaDescPtr,
    statistics: ParquetStatisticsPolicy,
    leaves: &[Leaf],
) -> Result<ParquetMetaData> {
    let options = ParquetMetaDataOptions::new()
        .with_schema(schema)
        .with_column_stats_policy(statistics)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata = guard(|| ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)))
        .map_err(|detail| unreadable(input, &detail))?;
    check_groups(input, &metadata, leaves)?;
    Ok(metadata)
}

fn unreadable(input: &Input, detail: &str) -> Error {
    input.damaged(format_args!("its footer cannot be read ({detail})"))
}

/// Checks that every flat column has a chunk within the file in each row group, with a value for each row.
fn check_groups(input: &Input, metadata: &ParquetMetaData, leaves: &[Leaf]) -> Result<()> {
    let mut total_rows = 0i64;
    for (number, group) in (1..).zip(metadata.row_groups()) {
        let rows = group.num_rows();
        let total = total_rows.checked_add(rows).filter(|_| rows >= 0);
        total_rows = total.ok_or_else(|| input.damaged(format_args!("row group {number} claims {rows} rows")))?;
        for leaf in leaves {
            let problem = match group.columns().get(leaf.index) {
                None => "is missing",
                Some(_) if rows == 0 => continue,
                Some(chunk) if chunk.file_path().is_some_and(|path| !path.is_empty()) => "lies in another file",
                Some(chunk) if chunk.num_values() != rows => "does not have one value for each row",
                Some(chunk) if page_bytes(chunk).is_none_or(|bytes| bytes.end > input.len) => "lies outside the file",
                Some(_) => continue,
            };
            return Err(input.damaged(format_args!("column {} of row group {number} {problem}", leaf.name())));
        }
    }
    Ok(())
}
