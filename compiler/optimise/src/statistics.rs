//! What is known of the tables' contents, and the query that finds it out.

use std::collections::BTreeMap;

use planrun_abi::{ColumnSchema, SqlType, TableSchema, Value};
use serde::{Deserialize, Serialize};

/// The results of the analysis for each column: its values, least, greatest, mean length and distinct values.
const FIGURES: usize = 5;

/// A statistics file. It steers speed only, so it may be stale, partial or taken from a sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statistics {
    /// Always [`Self::VERSION`].
    pub version: u32,
    /// By name, in any letter case.
    pub tables: BTreeMap<String, TableStatistics>,
}

/// What is known of one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableStatistics {
    /// How many rows it has.
    pub rows: u64,
    /// By name, in any letter case.
    #[serde(default)]
    pub columns: BTreeMap<String, ColumnStatistics>,
}

/// What is known of one column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnStatistics {
    /// How many rows are NULL.
    #[serde(default)]
    pub nulls: u64,
    /// About how many different values the others hold.
    pub distinct: u64,
    /// The least value: a number, days since 1970 for a DATE, or microseconds for a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The greatest value, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// The mean length of text or a blob, in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub width: Option<f64>,
}

impl Default for Statistics {
    fn default() -> Self {
        Self { version: Self::VERSION, tables: BTreeMap::new() }
    }
}

impl Statistics {
    /// The version of the format.
    pub const VERSION: u32 = 1;

    /// Reads a statistics file, or says what is wrong with it.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let malformed = |error| format!("not a statistics file: {error}; `planc analyze` writes one");
        let Header { version } = serde_json::from_str(text).map_err(malformed)?;
        if version != Self::VERSION {
            return Err(format!("statistics of version {version} cannot be read; run `planc analyze` again"));
        }
        serde_json::from_str(text).map_err(malformed)
    }

    /// The text of a statistics file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("maps with text keys are JSON") + "\n"
    }

    /// What is known of the table called `name`.
    pub fn table(&self, name: &str) -> Option<&TableStatistics> {
        find(&self.tables, name)
    }
}

impl TableStatistics {
    /// The statistics in `row`, the only row of the result of [`analysis_sql`].
    pub fn from_row(table: &TableSchema, row: &[Value]) -> Self {
        let count = |value: &Value| number(value, 0).map_or(0, |count| count.round() as u64);
        let rows = row.first().map_or(0, count);
        let column = |(column, figures): (&ColumnSchema, &[Value])| {
            let (values, scale) = (count(&figures[0]), column.ty.scale());
            let statistics = ColumnStatistics {
                nulls: rows.saturating_sub(values),
                distinct: count(&figures[4]).min(values),
                min: number(&figures[1], scale),
                max: number(&figures[2], scale),
                width: number(&figures[3], 0).map(|width| (width * 10.0).round() / 10.0),
            };
            (column.name.clone(), statistics)
        };
        let figures = row.get(1..).unwrap_or_default().chunks_exact(FIGURES);
        Self { rows, columns: table.columns.iter().zip(figures).map(column).collect() }
    }

    /// What is known of the column called `name`.
    pub fn column(&self, name: &str) -> Option<&ColumnStatistics> {
        find(&self.columns, name)
    }
}

/// A query whose one row [`TableStatistics::from_row`] reads. It scans the table once, in constant memory.
pub fn analysis_sql(table: &TableSchema) -> String {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let figures = |column: &ColumnSchema| {
        let name = quoted(&column.name);
        let by_type = match column.ty {
            SqlType::Varchar => format!("NULL, NULL, avg(strlen({name}))"),
            SqlType::Blob => format!("NULL, NULL, avg(octet_length({name}))"),
            SqlType::Interval => "NULL, NULL, NULL".into(),
            _ => format!("min({name}), max({name}), NULL"),
        };
        format!(",\n  count({name}), {by_type}, estimate_distinct({name})")
    };
    format!("SELECT count(*){}\nFROM {}\n", table.columns.iter().map(figures).collect::<String>(), quoted(&table.name))
}

fn find<'a, T>(items: &'a BTreeMap<String, T>, name: &str) -> Option<&'a T> {
    let name = name.to_lowercase();
    items.iter().find(|(own, _)| own.to_lowercase() == name).map(|(_, item)| item)
}

/// A finite number, from a value that is stored with `scale` digits after the point.
pub(crate) fn number(value: &Value, scale: u8) -> Option<f64> {
    match value {
        Value::Int(int) => Some(*int as f64 / 10f64.powi(scale.into())),
        Value::Float(float) => Some(*float).filter(|float| float.is_finite()),
        _ => None,
    }
}
