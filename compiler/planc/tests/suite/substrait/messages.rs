//! Short ways to write Substrait messages.

use serde_json::{Value, json};

/// The functions that every plan declares. Each one's anchor is its position.
const FUNCTIONS: &str = "equal gt add divide sum avg count rank lag extract substring concat like shuffle";

/// A plan whose result is `input`, with the space-separated `names`.
pub fn plan(input: Value, names: &str) -> Value {
    let declare =
        |(anchor, name)| json!({"extensionFunction": {"functionAnchor": anchor, "name": format!("{name}:any")}});
    let extensions: Vec<_> = FUNCTIONS.split(' ').enumerate().map(declare).collect();
    json!({"extensions": extensions, "relations": [{"root": {"input": input, "names": names.split(' ').collect::<Vec<_>>()}}]})
}

/// The same plan, as DataFusion would sign it.
pub fn from_datafusion(mut plan: Value) -> Value {
    plan["version"] = json!({"minorNumber": 85, "producer": "datafusion"});
    plan
}

/// A call of a function on values. A string stands for a value of an enumeration.
pub fn invocation(name: &str, arguments: &[Value]) -> Value {
    let argument = |value: &Value| if value.is_string() { json!({"enum": value}) } else { json!({"value": value}) };
    let anchor = FUNCTIONS.split(' ').position(|known| known == name).unwrap();
    json!({"functionReference": anchor, "arguments": arguments.iter().map(argument).collect::<Vec<_>>()})
}

pub fn call(name: &str, arguments: &[Value]) -> Value {
    json!({"scalarFunction": invocation(name, arguments)})
}

/// `message` with the fields of `more`.
pub fn with(mut message: Value, more: Value) -> Value {
    message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    message
}

pub fn field(position: usize) -> Value {
    json!({"selection": {"directReference": {"structField": {"field": position}}, "rootReference": {}}})
}

pub fn outer_field(position: usize, reference: Value) -> Value {
    json!({"selection": {"directReference": {"structField": {"field": position}}, "outerReference": reference}})
}

pub fn int(value: i32) -> Value {
    json!({"literal": {"i32": value}})
}

pub fn text(value: &str) -> Value {
    json!({"literal": {"string": value}})
}

/// A virtual table of one `i32` column, in which 0 stands for NULL.
pub fn numbers(values: &[i32]) -> Value {
    let cell = |&value: &i32| if value == 0 { json!({"literal": {"null": {"i32": {}}}}) } else { int(value) };
    let rows: Vec<_> = values.iter().map(|value| json!({"fields": [cell(value)]})).collect();
    json!({"read": {"baseSchema": {"names": ["n"], "struct": {"types": [{"i32": {}}]}}, "virtualTable": {"expressions": rows}}})
}

/// Just the `expressions`, over an `input` of one column.
pub fn project(input: Value, expressions: &[Value]) -> Value {
    let emit = json!({"outputMapping": (1..=expressions.len()).collect::<Vec<_>>()});
    json!({"project": {"common": {"emit": emit}, "input": input, "expressions": expressions}})
}

pub fn filter(input: Value, condition: Value) -> Value {
    json!({"filter": {"input": input, "condition": condition}})
}

/// The order of the first column.
pub fn ascending() -> Value {
    json!([{"expr": field(0), "direction": "SORT_DIRECTION_ASC_NULLS_LAST"}])
}

pub fn sorted(input: Value) -> Value {
    json!({"sort": {"input": input, "sorts": ascending()}})
}
