//! Arrow's types, in and out.

use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type, UInt16Type};
use arrow_array::*;
use arrow_buffer::{IntervalDayTime, i256};
use arrow_schema::{DataType, Field};
use planrun_abi::{ColumnSchema, Interval, SqlType, Value};
use planrun_arrow::BatchBuilder;
use planrun_batch::Values;

use crate::{file, input, read};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap()
}

fn declare(name: &str, ty: SqlType) -> ColumnSchema {
    ColumnSchema { name: name.into(), ty, nullable: true }
}

fn fitted(array: impl Array + 'static, ty: SqlType) -> Result<Vec<Value>, String> {
    let outcome = read(&[batch(vec![("c", Arc::new(array))])], vec![declare("C", ty)]);
    outcome.map(|mut columns| columns.remove(0)).map_err(|error| error.message)
}

fn only(array: impl Array + 'static, ty: SqlType) -> Value {
    fitted(array, ty).unwrap().remove(0)
}

#[test]
fn every_sql_type_comes_back_from_a_built_batch() {
    let interval = Value::Interval(Interval { months: -1, days: 2, micros: 3 });
    let samples = [
        (SqlType::Boolean, Value::Int(1)),
        (SqlType::TinyInt, Value::Int(-128)),
        (SqlType::SmallInt, Value::Int(300)),
        (SqlType::Integer, Value::Int(-70_000)),
        (SqlType::BigInt, Value::Int(1 << 40)),
        (SqlType::Real, Value::Float(0.25)),
        (SqlType::Double, Value::Float(0.1)),
        (SqlType::Decimal { precision: 15, scale: 2 }, Value::Int(-12_345)),
        (SqlType::Decimal { precision: 38, scale: 0 }, Value::Int(-1 << 100)),
        (SqlType::Varchar, Value::text("short é")),
        (SqlType::Blob, Value::text("more than twelve bytes")),
        (SqlType::Date, Value::Int(-5)),
        (SqlType::Time, Value::Int(7)),
        (SqlType::Timestamp, Value::Int(-9)),
        (SqlType::TimestampTz, Value::Int(9)),
        (SqlType::Interval, interval),
    ];
    for (ty, value) in samples {
        let columns = vec![declare("c", ty)];
        let (mut builder, mut expected) = (BatchBuilder::new(&columns), Vec::new());
        for (rows, null_every) in [(5, usize::MAX), (150, 7), (70, usize::MAX)] {
            let mut values = Values::new(ty.physical(), rows);
            for row in 0..rows {
                let is_valid = (row + 1) % null_every != 0;
                values.set(row, is_valid.then(|| value.to_cell(ty)));
                expected.push(if is_valid { value.clone() } else { Value::Null });
            }
            builder.append(&[&values], rows).unwrap();
        }
        let built = builder.finish();
        assert_eq!(planrun_arrow::columns(&built.schema()), columns);
        assert_eq!(read(&[built], columns).unwrap(), [expected], "{ty}");
    }
}

#[test]
fn other_widths_and_units_fit_where_the_value_survives() {
    let cents = SqlType::Decimal { precision: 9, scale: 2 };
    assert_eq!(only(UInt8Array::from(vec![200]), SqlType::SmallInt), Value::Int(200));
    assert_eq!(only(Decimal32Array::from(vec![-5]).with_precision_and_scale(3, -1).unwrap(), cents), Value::Int(-5000));
    assert_eq!(only(Decimal64Array::from(vec![1230]).with_precision_and_scale(9, 3).unwrap(), cents), Value::Int(123));
    let wide = Decimal256Array::from(vec![i256::from_i128(-7)]).with_precision_and_scale(60, 2).unwrap();
    assert_eq!(only(wide, cents), Value::Int(-7));
    assert_eq!(only(Date64Array::from(vec![-86_400_000]), SqlType::Date), Value::Int(-1));
    assert_eq!(only(Time32SecondArray::from(vec![2]), SqlType::Time), Value::Int(2_000_000));
    assert_eq!(
        only(TimestampSecondArray::from(vec![2]).with_timezone("+01:00"), SqlType::TimestampTz),
        Value::Int(2_000_000)
    );
    let interval = |months, days, micros| Value::Interval(Interval { months, days, micros });
    assert_eq!(only(DurationMillisecondArray::from(vec![-4]), SqlType::Interval), interval(0, 0, -4000));
    assert_eq!(only(IntervalYearMonthArray::from(vec![14]), SqlType::Interval), interval(14, 0, 0));
    assert_eq!(
        only(IntervalDayTimeArray::from(vec![IntervalDayTime::new(1, 2)]), SqlType::Interval),
        interval(0, 1, 2000)
    );
    assert_eq!(
        only(FixedSizeBinaryArray::try_from_iter([b"abc"].into_iter()).unwrap(), SqlType::Varchar),
        Value::text("abc")
    );
    assert_eq!(only(NullArray::new(1), SqlType::Date), Value::Null);

    let hidden = Int64Array::new(vec![i64::MAX, 1, 128].into(), Some(vec![false, true, true].into()));
    let error = fitted(hidden, SqlType::TinyInt).unwrap_err();
    assert!(error.starts_with("t.arrow, row 3, column C: 128 does not fit TINYINT"), "{error}");
    assert!(fitted(BinaryViewArray::from(vec![&b"\xff"[..]]), SqlType::Varchar).unwrap_err().contains("not UTF-8"));
}

#[test]
fn every_layout_of_strings_is_read_across_sliced_batches() {
    let texts: Vec<_> = (0..5000).map(|row| (row % 11 != 0).then(|| format!("é{}", "ab".repeat(row % 13)))).collect();
    let texts = || texts.iter().map(Option::as_deref);
    let whole = batch(vec![
        ("plain", Arc::new(StringArray::from_iter(texts()))),
        ("large", Arc::new(LargeStringArray::from_iter(texts()))),
        ("view", Arc::new(StringViewArray::from_iter(texts()))),
        ("coded", Arc::new(DictionaryArray::<UInt16Type>::from_iter(texts()))),
    ]);
    let batches = [whole.slice(0, 3), whole.slice(3, 0), whole.slice(3, 4500), whole.slice(4503, 497)];
    let expected: Vec<_> = texts().map(|text| text.map_or(Value::Null, Value::text)).collect();
    assert_eq!(read(&batches, planrun_arrow::columns(&whole.schema())).unwrap(), vec![expected; 4]);
}

#[test]
fn dictionaries_grow_and_an_unused_entry_need_not_fit() {
    let coded = |keys: Vec<Option<i8>>, values: Vec<i32>| {
        let array = DictionaryArray::<Int8Type>::new(keys.into(), Arc::new(Int32Array::from(values)));
        batch(vec![("c", Arc::new(array))])
    };
    let batches = [coded(vec![Some(0), None], vec![5]), coded(vec![Some(2), Some(0)], vec![5, 1000, 6])];
    let found = read(&batches, vec![declare("c", SqlType::TinyInt)]).unwrap();
    assert_eq!(found, [[Value::Int(5), Value::Null, Value::Int(6), Value::Int(5)]]);
    let required = ColumnSchema { nullable: false, ..declare("c", SqlType::Integer) };
    assert!(read(&batches, vec![required]).unwrap_err().message.starts_with("t.arrow, row 2, column c: NULL"));
}

#[test]
fn struct_leaves_have_dotted_names_and_lists_are_left_out() {
    let open: ArrayRef = Arc::new(BooleanArray::from(vec![Some(false), Some(true), None, Some(true)]));
    let fields = vec![Field::new("open", DataType::Boolean, true)];
    let shop = StructArray::new(fields.into(), vec![open], Some(vec![true, true, true, false].into()));
    let tags = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), Some(2)]); 4]);
    let whole =
        batch(vec![("tags", Arc::new(tags)), ("shop", Arc::new(shop)), ("note", Arc::new(StringArray::new_null(4)))]);
    let batches = [whole.slice(1, 3)];
    let described = planrun_arrow::describe(input(&file(&batches, None)), &Default::default()).unwrap();
    assert_eq!(described.columns, [declare("shop.open", SqlType::Boolean), declare("note", SqlType::Varchar)]);
    assert_eq!((described.all_null, described.rows), (vec![false, true], 3));
    assert_eq!(read(&batches, described.columns).unwrap()[0], [Value::Int(1), Value::Null, Value::Null]);
}

#[test]
fn a_large_record_batch_is_cut_into_parts() {
    let batches = [batch(vec![("c", Arc::new(Int32Array::from_iter_values(0..200_000)))])];
    let scan = crate::scan(vec![declare("c", SqlType::Integer)]);
    let mut source = crate::in_memory(&batches, &scan).unwrap();
    assert_eq!(std::iter::from_fn(|| source.next_part().unwrap()).count(), 3);
    let found = crate::drain(planrun_arrow::open(input(&file(&batches, None)), &scan), &scan, 1000).unwrap();
    assert_eq!(found, [(0..200_000).step_by(1000).map(Value::Int).collect::<Vec<_>>()]);
}
