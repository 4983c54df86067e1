//! Hive partitions: folders named `key=value`, each of which gives a column to the files below it.

use std::cmp::Ordering;
use std::path::Path;

use percent_encoding::percent_decode;
use planrun_abi::{ColumnSchema, Error, Result, SqlType, Value};
use planrun_batch::{Bound, name_key};
use planrun_value::Rounding;

const NULL_MARKER: &[u8] = b"__HIVE_DEFAULT_PARTITION__";

/// One `key=value` folder, percent-decoded.
pub struct Partition {
    pub name: String,
    /// The name as it is matched.
    pub key: String,
    value: Vec<u8>,
}

/// The partitions among the folders of a file's path, the outermost first. Of two with one key the inner stays.
pub fn of_path(file: &Path) -> Vec<Partition> {
    let mut partitions: Vec<Partition> = Vec::new();
    for folder in file.parent().into_iter().flatten() {
        let mut halves = folder.as_encoded_bytes().splitn(2, |&byte| byte == b'=');
        if let (Some(name @ [_, ..]), Some(value)) = (halves.next(), halves.next()) {
            let name = percent_decode(name).decode_utf8_lossy().into_owned();
            let key = name_key(&name);
            partitions.retain(|outer| outer.key != key);
            partitions.push(Partition { name, key, value: percent_decode(value).collect() });
        }
    }
    partitions
}

impl Partition {
    /// The value that the folder gives `column` of `file`.
    pub fn value(&self, column: &ColumnSchema, file: &Path) -> Result<Value> {
        let fail = |problem: &dyn std::fmt::Display| {
            let (file, name, value) = (file.display(), &column.name, String::from_utf8_lossy(&self.value));
            Error::data(format!(
                "{file}: column {name}: the folder's value {value:?}: {problem}\n\
                 rename the folder, or change the column's declaration"
            ))
        };
        let is_string = matches!(column.ty, SqlType::Varchar | SqlType::Blob);
        if self.value == NULL_MARKER || !is_string && matches!(&self.value[..], b"" | b"NULL") {
            return if column.nullable { Ok(Value::Null) } else { Err(fail(&"NULL in a NOT NULL column")) };
        }
        if column.ty == SqlType::Blob {
            return Ok(Value::Bytes(self.value.clone()));
        }
        let text = str::from_utf8(&self.value).map_err(|_| fail(&"not valid UTF-8"))?;
        planrun_value::parse(text, column.ty, Rounding::Refuse).map_err(|error| fail(&error))
    }

    /// A type whose value is spelt just as the folder's is, so that `007` stays text; or `None` for NULL.
    pub fn natural_type(&self) -> Option<SqlType> {
        let text = String::from_utf8_lossy(&self.value);
        let spells = |&ty: &SqlType| {
            planrun_value::parse(&text, ty, Rounding::Refuse)
                .is_ok_and(|value| planrun_value::to_text(&value, ty) == text)
        };
        let typed = [SqlType::BigInt, SqlType::Date, SqlType::Timestamp, SqlType::Boolean].into_iter().find(spells);
        (self.value != NULL_MARKER).then(|| typed.unwrap_or(SqlType::Varchar))
    }
}

/// Whether rows that all hold `value` are certainly of no use.
pub fn is_excluded(value: &Value, bound: &Bound) -> bool {
    let is = |other: &Option<Value>, order| other.as_ref().is_some_and(|other| compare(value, other) == Some(order));
    let differs = |other| compare(value, other).is_some_and(Ordering::is_ne);
    *value == Value::Null
        || is(&bound.min, Ordering::Less)
        || is(&bound.max, Ordering::Greater)
        || bound.only.as_ref().is_some_and(|only| only.iter().all(differs))
}

/// `None` where the plain order may not be SQL's: for NaN and for intervals.
fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        _ => None,
    }
}
