//! Bounds skip row groups and pages, and never a row of use.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Float64Array, Int64Array, StringArray, UInt32Array};
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use planrun_abi::{SqlType, Value};
use planrun_batch::Bound;

use crate::{decimal, defaults, read, scan, write};

fn delivered(array: ArrayRef, ty: SqlType, properties: WriterPropertiesBuilder, bound: Bound) -> Vec<Value> {
    let mut scan = scan(&[("c", ty)]);
    scan.bounds.push(bound);
    read(&write(vec![("c", array)], properties), &scan).unwrap().remove(0)
}

fn between(min: Option<Value>, max: Option<Value>) -> Bound {
    Bound { declared: 0, min, max, only: None }
}

fn groups_of(rows: usize) -> WriterPropertiesBuilder {
    defaults().set_max_row_group_row_count(Some(rows))
}

#[test]
fn row_groups_and_pages_outside_a_range_are_skipped() {
    let properties = groups_of(10_000).set_data_page_row_count_limit(1000).set_write_batch_size(1000);
    let bound = between(Some(Value::Int(18_999)), Some(Value::Int(21_000)));
    let found = delivered(Arc::new(Int64Array::from_iter_values(0..40_000)), SqlType::BigInt, properties, bound);
    assert_eq!(found, (18_000..22_000).map(Value::Int).collect::<Vec<_>>());
}

#[test]
fn bloom_filters_skip_row_groups_without_any_listed_value() {
    let properties = || groups_of(2).set_bloom_filter_enabled(true).set_statistics_enabled(EnabledStatistics::None);
    let only = |value| Bound { only: Some(vec![value]), ..between(None, None) };
    let numbers = Arc::new(Int64Array::from(vec![1, 9, -2, 8]));
    assert_eq!(delivered(numbers, SqlType::Integer, properties(), only(Value::Int(-2))), [-2, 8].map(Value::Int));
    let names = Arc::new(StringArray::from(vec!["a", "z", "b", "y"]));
    assert_eq!(delivered(names, SqlType::Varchar, properties(), only(Value::text("z"))), ["a", "z"].map(Value::text));
}

#[test]
fn nan_is_above_any_maximum_and_zeros_are_equal() {
    let floats = || Arc::new(Float64Array::from(vec![1.0, f64::NAN, -0.0, -0.0, 5.0, 6.0]));
    let found = |bound| delivered(floats(), SqlType::Double, groups_of(2), bound);
    assert!(found(between(Some(Value::Float(100.0)), None)).contains(&Value::Float(f64::NAN)));
    assert_eq!(found(between(Some(Value::Float(0.0)), Some(Value::Float(0.0)))), [-0.0, -0.0].map(Value::Float));
}

#[test]
fn statistics_are_read_in_the_stored_order_and_the_declared_unit() {
    let from = |min| between(Some(min), None);
    let unsigned = Arc::new(UInt32Array::from(vec![1, 2, 3, u32::MAX]));
    assert_eq!(
        delivered(unsigned, SqlType::BigInt, groups_of(2), from(Value::Int(9))),
        [3, 0xffff_ffff].map(Value::Int)
    );
    let tenths = Arc::new(Decimal128Array::from(vec![-20, -10, -5, 30]).with_precision_and_scale(25, 1).unwrap());
    assert_eq!(delivered(tenths, decimal(9, 2), groups_of(2), from(Value::Int(200))), [-50, 300].map(Value::Int));
    let names = Arc::new(StringArray::from(vec!["apple", "apricot", "peach", "pear tree"]));
    let truncated = groups_of(2).set_statistics_truncate_length(Some(3));
    assert_eq!(delivered(names, SqlType::Varchar, truncated, from(Value::text("pear"))).len(), 2);
}

#[test]
fn a_row_group_of_nulls_meets_no_bound() {
    let array = Arc::new(Int64Array::from(vec![None, None, None, Some(1)]));
    assert_eq!(delivered(array, SqlType::BigInt, groups_of(2), between(None, None)), [Value::Null, Value::Int(1)]);
}
