//! Stored types, the declared types that they fit, and names.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::{DataType, Field};
use parquet::data_type::{ByteArray, ByteArrayType, FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use planrun_abi::{Interval, SqlType, Value};

use crate::{decimal, defaults, input, read, scan, write};

/// Reads the array with a dictionary and without, which must agree.
fn fitted(array: impl Array + 'static, ty: SqlType) -> Result<Vec<Value>, String> {
    let array: ArrayRef = Arc::new(array);
    let [coded, plain] = [true, false].map(|dictionary| {
        let bytes = write(vec![("c", array.clone())], defaults().set_dictionary_enabled(dictionary));
        read(&bytes, &scan(&[("c", ty)])).map(|mut columns| columns.remove(0)).map_err(|error| error.message)
    });
    assert_eq!(coded, plain);
    plain
}

fn ints<const N: usize>(values: [i128; N]) -> Result<Vec<Value>, String> {
    Ok(values.map(Value::Int).into())
}

fn first_line(outcome: Result<Vec<Value>, String>) -> String {
    outcome.unwrap_err().lines().next().unwrap().to_owned()
}

/// A file of one required column, for the types that no Arrow array is written as.
fn write_raw<T: parquet::data_type::DataType>(column: &str, values: &[T::T]) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type(&format!("message m {{ required {column}; }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn numbers_fit_wherever_they_survive() {
    let cents =
        |values: Vec<i128>, precision| Decimal128Array::from(values).with_precision_and_scale(precision, 2).unwrap();
    assert_eq!(fitted(Int64Array::from(vec![-128, 127]), SqlType::TinyInt), ints([-128, 127]));
    assert_eq!(fitted(Int8Array::from(vec![-3]), decimal(30, 20)), ints([-3 * 10i128.pow(20)]));
    assert_eq!(fitted(UInt32Array::from(vec![u32::MAX]), SqlType::BigInt), ints([u32::MAX.into()]));
    assert_eq!(fitted(UInt64Array::from(vec![1, u64::MAX]), decimal(20, 0)), ints([1, u64::MAX.into()]));
    assert_eq!(fitted(cents(vec![-150], 5), decimal(12, 4)), ints([-15_000]));
    assert_eq!(fitted(cents(vec![-1200], 30), SqlType::Integer), ints([-12]));
    assert_eq!(fitted(cents(vec![-(10i128.pow(29))], 30), decimal(30, 2)), ints([-(10i128.pow(29))]));
    assert_eq!(fitted(Float64Array::from(vec![7.0, -0.0]), SqlType::Integer), ints([7, 0]));
    assert_eq!(fitted(Float64Array::from(vec![19.99]), decimal(10, 3)), ints([19_990]));
    assert_eq!(fitted(cents(vec![1999], 9), SqlType::Double), Ok(vec![Value::Float(19.99)]));
    assert_eq!(fitted(Float32Array::from(vec![0.5]), SqlType::Double), Ok(vec![Value::Float(0.5)]));
}

#[test]
fn a_value_that_does_not_survive_is_named_with_its_row() {
    let place = "t.parquet, row 2, column c:";
    let refused = |outcome, problem: &str| assert_eq!(first_line(outcome), format!("{place} {problem}"));
    let cents = |values: Vec<i128>| Decimal128Array::from(values).with_precision_and_scale(9, 2).unwrap();
    refused(fitted(Int32Array::from(vec![None, Some(128)]), SqlType::TinyInt), "128 does not fit TINYINT");
    refused(fitted(UInt32Array::from(vec![1, 1 << 31]), SqlType::Integer), "2147483648 does not fit INTEGER");
    refused(fitted(UInt64Array::from(vec![1, 1 << 63]), SqlType::BigInt), "9223372036854775808 does not fit BIGINT");
    refused(fitted(cents(vec![110, 125]), decimal(9, 1)), "1.25 does not fit DECIMAL(9,1)");
    refused(fitted(cents(vec![999, 1000]), decimal(3, 2)), "10.00 does not fit DECIMAL(3,2)");
    refused(fitted(Float64Array::from(vec![1.0, 1.5]), SqlType::BigInt), "1.5 does not fit BIGINT");
    refused(fitted(Float64Array::from(vec![0.5, 0.1]), SqlType::Real), "0.1 does not fit REAL");
    refused(fitted(Int64Array::from(vec![1, (1 << 53) + 1]), SqlType::Double), "9007199254740993 does not fit DOUBLE");
    refused(fitted(StringArray::from(vec![None, Some("7")]), SqlType::Integer), "\"7\" does not fit INTEGER");
    refused(fitted(BinaryArray::from(vec![&b"ok"[..], b"\xff"]), SqlType::Varchar), "\"\u{fffd}\" is not UTF-8");
}

#[test]
fn a_character_split_between_a_string_and_the_next_length_is_not_text() {
    let array = BinaryArray::from(vec![&b"\xc3"[..], &[b'a'; 0xa9]]);
    assert!(first_line(fitted(array, SqlType::Varchar)).ends_with("is not UTF-8"));
}

#[test]
fn times_change_unit_and_finer_time_is_cut() {
    assert_eq!(fitted(TimestampNanosecondArray::from(vec![1999, -1]), SqlType::Timestamp), ints([1, -1]));
    assert_eq!(fitted(TimestampMillisecondArray::from(vec![-2]), SqlType::TimestampTz), ints([-2000]));
    assert_eq!(fitted(TimestampMillisecondArray::from(vec![86_400_000]), SqlType::Date), ints([1]));
    assert_eq!(fitted(Date32Array::from(vec![-1]), SqlType::Timestamp), ints([-86_400_000_000]));
    assert_eq!(fitted(Time32MillisecondArray::from(vec![5]), SqlType::Time), ints([5000]));
    assert!(fitted(TimestampMillisecondArray::from(vec![1]), SqlType::Date).is_err());
    assert!(fitted(TimestampMillisecondArray::from(vec![i64::MAX]), SqlType::Timestamp).is_err());
    assert!(fitted(Time32MillisecondArray::from(vec![-1]), SqlType::Time).is_err());
}

#[test]
fn types_that_arrow_does_not_write() {
    let only = |bytes: Vec<u8>, ty| read(&bytes, &scan(&[("c", ty)])).unwrap().remove(0).remove(0);
    let fixed = |column, bytes: &[u8]| write_raw::<FixedLenByteArrayType>(column, &[bytes.to_vec().into()]);
    let far_day = write_raw::<Int96Type>("int96 c", &[Int96::from(vec![5000, 0, 5_373_484])]);
    assert_eq!(only(far_day, SqlType::Timestamp), Value::Int(2_932_896 * 86_400_000_000 + 5));
    let prefixed = write_raw::<ByteArrayType>("binary c (DECIMAL(9,1))", &[ByteArray::from(vec![0xff, 0x00])]);
    assert_eq!(only(prefixed, decimal(9, 1)), Value::Int(-256));
    assert_eq!(
        only(fixed("fixed_len_byte_array(3) c (DECIMAL(6,1))", &[0xff, 0xff, 0xfe]), decimal(6, 1)),
        Value::Int(-2)
    );
    assert_eq!(
        only(fixed("fixed_len_byte_array(20) c (DECIMAL(45,0))", &[0xff; 20]), SqlType::Integer),
        Value::Int(-1)
    );
    assert_eq!(only(fixed("fixed_len_byte_array(2) c (FLOAT16)", &[0x00, 0xc1]), SqlType::Real), Value::Float(-2.5));
    let uuid = || fixed("fixed_len_byte_array(16) c (UUID)", b"0123456789:;<=>?");
    assert_eq!(only(uuid(), SqlType::Varchar), Value::text("30313233-3435-3637-3839-3a3b3c3d3e3f"));
    assert_eq!(only(uuid(), SqlType::Blob), Value::text("0123456789:;<=>?"));
    let interval = fixed("fixed_len_byte_array(12) c (INTERVAL)", &[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
    assert_eq!(only(interval, SqlType::Interval), Value::Interval(Interval { months: 1, days: 2, micros: 3000 }));
}

#[test]
fn nulls_fit_any_nullable_type_and_no_other() {
    assert_eq!(fitted(NullArray::new(2), SqlType::Date), Ok(vec![Value::Null; 2]));
    assert_eq!(fitted(StringArray::new_null(2), decimal(5, 2)), Ok(vec![Value::Null; 2]));
    assert_eq!(fitted(Float64Array::new_null(2), SqlType::Varchar), Ok(vec![Value::Null; 2]));
    for dictionary in [true, false] {
        let array = Arc::new(Int32Array::from(vec![Some(1), Some(2), None]));
        let bytes = write(vec![("c", array)], defaults().set_dictionary_enabled(dictionary));
        let error = read(&bytes, &scan(&[("c!", SqlType::Integer)])).unwrap_err();
        assert!(error.message.starts_with("t.parquet, row 3, column c: NULL in a column declared NOT NULL"));
    }
}

#[test]
fn a_dictionary_entry_that_no_wanted_row_uses_need_not_fit() {
    let bytes = write(vec![("c", Arc::new(Int32Array::from(vec![1, 1000, 2])))], defaults());
    let scan = scan(&[("c", SqlType::TinyInt)]);
    let mut part = crate::parts(input(&bytes), &scan).unwrap().remove(0);
    part.next_batch().unwrap();
    assert_eq!(crate::values(&mut *part, &scan, 0, Some(&[0, 2]), 2).map_err(|error| error.message), ints([1, 2]));
}

#[test]
fn struct_leaves_have_dotted_names_and_lists_are_left_out() {
    let zip: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), None, Some(3)]));
    let fields = vec![Field::new("Zip", DataType::Int32, true)];
    let address = StructArray::new(fields.into(), vec![zip], Some(vec![true, true, false].into()));
    let tags = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), Some(2)]); 3]);
    let columns: Vec<(&str, ArrayRef)> = vec![
        ("tags", Arc::new(tags)),
        ("address", Arc::new(address)),
        (" id ", Arc::new(UInt8Array::from(vec![7, 8, 9]))),
        ("nothing", Arc::new(NullArray::new(3))),
    ];
    let bytes = write(columns, defaults());
    let found = read(&bytes, &scan(&[("ID", SqlType::Integer), ("address.zip", SqlType::Integer)])).unwrap();
    assert_eq!(found, [ints([7, 8, 9]).unwrap(), vec![Value::Int(1), Value::Null, Value::Null]]);
    let missing = read(&bytes, &scan(&[("tags", SqlType::Integer)])).unwrap_err();
    assert!(missing.message.starts_with("t.parquet: column tags is missing"));

    let described = planrun_parquet::describe(input(&bytes), &Default::default()).unwrap();
    let declared =
        scan(&[("address.Zip", SqlType::Integer), (" id !", SqlType::SmallInt), ("nothing", SqlType::Varchar)]);
    assert_eq!(described.columns, declared.table.columns);
    assert_eq!((described.all_null, described.rows), (vec![false, false, true], 3));
}
