//! Skipping rows that cannot meet a scan's bounds. Whatever is unknown or in doubt is read.

mod bloom;
mod order;
mod pages;

use std::cmp::Ordering;
use std::ops::Range;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use planrun_abi::{Result, Value};
use planrun_batch::{Bound, Outcome, Trouble};

use self::order::Order;
use crate::footer::{File, FileColumn, is_all_null};

/// A bound on one column of a file.
pub struct Filter {
    column: FileColumn,
    bound: Bound,
    order: Order,
}

/// What statistics say of some values, in the declared type. Neither end need be one of the values.
#[derive(Default)]
struct Extent {
    min: Option<Value>,
    max: Option<Value>,
    /// Statistics leave NaN out of `min` and `max`.
    may_hold_nan: bool,
}

/// The rows of `group` that neither a Bloom filter nor a page index rules out, in order.
pub fn useful_rows(file: &File, group: &RowGroupMetaData) -> Result<Vec<Range<u64>>> {
    let mut useful = Vec::from_iter(Some(0..group.num_rows().unsigned_abs()));
    for filter in &file.filters {
        if useful.is_empty() {
            break;
        }
        let rows =
            filter.useful_rows(file, group.column(filter.column.leaf.index)).map_err(|trouble| match trouble {
                Trouble::Other(error) => error,
                _ => {
                    file.input.damaged(format_args!("an index of column {} cannot be read", filter.column.leaf.name()))
                }
            })?;
        if let Some(rows) = rows {
            useful = intersect(&useful, &rows);
        }
    }
    Ok(useful)
}

impl Filter {
    pub fn new(column: FileColumn, bound: &Bound, metadata: &ParquetMetaData) -> Self {
        Self { order: Order::of(&column.leaf, metadata.file_metadata()), column, bound: bound.clone() }
    }

    /// Whether the row group may hold a value of use, going by the footer.
    pub fn admits_group(&self, group: &RowGroupMetaData) -> bool {
        let chunk = group.column(self.column.leaf.index);
        !is_all_null(chunk) && self.admits(&self.extent_of(chunk))
    }

    /// `None` stands for all rows.
    fn useful_rows(&self, file: &File, chunk: &ColumnChunkMetaData) -> Outcome<Option<Vec<Range<u64>>>> {
        if !bloom::admits(self, file, chunk)? {
            return Ok(Some(Vec::new()));
        }
        if self.order == Order::Unknown || self.covers(&self.extent_of(chunk)) {
            return Ok(None);
        }
        pages::useful_rows(self, &file.input, chunk)
    }

    fn extent_of(&self, chunk: &ColumnChunkMetaData) -> Extent {
        match chunk.statistics() {
            Some(known) if self.order.is_trusted(known.is_min_max_deprecated()) => {
                self.extent(known.min_bytes_opt(), known.max_bytes_opt(), known.nan_count_opt() == Some(0))
            }
            _ => self.extent(None, None, false),
        }
    }

    fn extent(&self, min: Option<&[u8]>, max: Option<&[u8]>, free_of_nan: bool) -> Extent {
        let [min, max] = [min, max].map(|bytes| order::value(bytes?, &self.column));
        let may_hold_nan = self.column.leaf.stored.ty.is_float() && !free_of_nan;
        // A writer that lets NaN into one end has compared with it, which spoils the other end too.
        if [&min, &max].into_iter().flatten().any(is_nan) || is_less(max.as_ref(), min.as_ref()) {
            return Extent { may_hold_nan, ..Extent::default() };
        }
        Extent { min, max, may_hold_nan }
    }

    /// Whether any value of the extent may be of use.
    fn admits(&self, extent: &Extent) -> bool {
        let Bound { min, max, only, .. } = &self.bound;
        let meets = |min: Option<&Value>, max: Option<&Value>| {
            (extent.may_hold_nan && max.is_none_or(is_nan))
                || !(is_less(extent.max.as_ref(), min) || is_less(max, extent.min.as_ref()))
        };
        meets(min.as_ref(), max.as_ref())
            && only.as_ref().is_none_or(|only| only.iter().any(|value| meets(Some(value), Some(value))))
    }

    /// Whether the whole extent is of use, so that a closer look would rule out next to nothing.
    fn covers(&self, extent: &Extent) -> bool {
        let Bound { min, max, only, .. } = &self.bound;
        let is_known = extent.min.is_some() && extent.max.is_some();
        is_known
            && only.is_none()
            && !is_less(extent.min.as_ref(), min.as_ref())
            && !is_less(max.as_ref(), extent.max.as_ref())
    }
}

/// Whether both are known, neither is NaN, and `left` comes first.
fn is_less(left: Option<&Value>, right: Option<&Value>) -> bool {
    let order = match (left, right) {
        (Some(Value::Int(left)), Some(Value::Int(right))) => left.partial_cmp(right),
        (Some(Value::Float(left)), Some(Value::Float(right))) => left.partial_cmp(right),
        (Some(Value::Bytes(left)), Some(Value::Bytes(right))) => left.partial_cmp(right),
        _ => None,
    };
    order == Some(Ordering::Less)
}

fn is_nan(value: &Value) -> bool {
    matches!(value, Value::Float(float) if float.is_nan())
}

fn intersect(mut left: &[Range<u64>], mut right: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut both = Vec::new();
    while let (Some(one), Some(other)) = (left.first(), right.first()) {
        both.extend(Some(one.start.max(other.start)..one.end.min(other.end)).filter(|rows| !rows.is_empty()));
        if one.end < other.end { left = &left[1..] } else { right = &right[1..] }
    }
    both
}
