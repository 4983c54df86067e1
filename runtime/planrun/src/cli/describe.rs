//! What a plan takes and gives, in words.

use planrun_abi::{ColumnSchema, ParamSchema, PlanManifest};

/// A plan's tables, parameters and output, as indented lines.
pub fn describe(plan: &PlanManifest) -> String {
    let mut lines = vec![format!("plan {}", plan.name)];
    let mut section = |heading: String, items: Vec<String>| {
        if !items.is_empty() {
            lines.push(format!("  {heading}"));
            lines.extend(items.iter().map(|item| format!("    {item}")));
        }
    };
    for table in &plan.tables {
        let path = table.options.path.as_ref().map(|path| format!(", from {path}")).unwrap_or_default();
        section(format!("table {}{path}", table.name), table.columns.iter().map(column).collect());
    }
    let param = |param: &ParamSchema| format!("{} {}", param.name, describe_param(param));
    section("parameters".into(), plan.params.iter().map(param).collect());
    section("output".into(), plan.output.iter().map(column).collect());
    lines.join("\n") + "\n"
}

/// A parameter's type, and its default if it has one.
pub(super) fn describe_param(param: &ParamSchema) -> String {
    match default_text(param) {
        Some(default) => format!("{}, by default {default}", param.ty),
        None => format!("{}, required", param.ty),
    }
}

/// The default of a parameter, as text.
pub fn default_text(param: &ParamSchema) -> Option<String> {
    Some(match param.default.as_ref()? {
        planrun_abi::Value::Null => "NULL".into(),
        value => planrun_value::to_text(value, param.ty),
    })
}

fn column(column: &ColumnSchema) -> String {
    format!("{} {}{}", column.name, column.ty, if column.nullable { "" } else { " NOT NULL" })
}
