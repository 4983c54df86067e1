//! The names of types.

use planc_plan::{Diagnostic, Result, Span};
use planrun_abi::SqlType::{self, *};
use sqlparser::ast::DataType;
use sqlparser::parser::Parser;

use crate::syntax::{Parsed, since, unsupported, upcoming};

const NAMES: &[(SqlType, &[&str])] = &[
    (Boolean, &["BOOLEAN", "BOOL", "LOGICAL"]),
    (TinyInt, &["TINYINT", "INT1"]),
    (SmallInt, &["SMALLINT", "INT2", "INT16", "SHORT", "UTINYINT", "UINT8"]),
    (Integer, &["INTEGER", "INT", "INT4", "INT32", "SIGNED", "MEDIUMINT", "SERIAL", "USMALLINT", "UINT16"]),
    (BigInt, &["BIGINT", "INT8", "INT64", "LONG", "BIGSERIAL", "UINTEGER", "UINT32"]),
    (Decimal { precision: 20, scale: 0 }, &["UBIGINT", "UINT64"]),
    (Decimal { precision: 38, scale: 0 }, &["HUGEINT", "INT128"]),
    (Decimal { precision: 18, scale: 3 }, &["DECIMAL", "NUMERIC", "DEC"]),
    (Real, &["REAL", "FLOAT", "FLOAT4", "FLOAT32"]),
    (Double, &["DOUBLE", "DOUBLE PRECISION", "FLOAT8", "FLOAT64"]),
    (Varchar, &["VARCHAR", "TEXT", "STRING", "CHAR", "CHARACTER", "CHARACTER VARYING", "CHAR VARYING", "BPCHAR"]),
    (Varchar, &["NVARCHAR", "NCHAR", "CLOB", "JSON", "JSONB", "UUID"]),
    (Blob, &["BLOB", "BYTEA", "BINARY", "VARBINARY"]),
    (Date, &["DATE"]),
    (Time, &["TIME", "TIME WITHOUT TIME ZONE"]),
    (Timestamp, &["TIMESTAMP", "DATETIME", "TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP_US", "TIMESTAMP_NTZ"]),
    (TimestampTz, &["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"]),
    (Interval, &["INTERVAL"]),
];

/// Reads the name of a type.
pub fn read_type(parser: &mut Parser) -> Parsed<SqlType> {
    let start = upcoming(parser);
    let written = parser.parse_data_type()?;
    Ok(sql_type(&written, since(start, parser))?)
}

/// The type that a name stands for. The length of text and the precision of a time limit nothing.
pub fn sql_type(written: &DataType, span: Span) -> Result<SqlType> {
    if matches!(written, DataType::Array(_) | DataType::Struct(..) | DataType::Map(..) | DataType::Union(_)) {
        return Err(unsupported(span, "a nested type").with_help("declare a struct's leaves by their dotted names"));
    }
    let written = written.to_string().to_uppercase();
    let (name, sizes) = match written.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?))) {
        Some((before, (sizes, after))) => (format!("{before}{after}"), sizes),
        None => (written.clone(), ""),
    };
    let Some(&(ty, aliases)) = NAMES.iter().find(|(_, names)| names.contains(&name.as_str())) else {
        let known = NAMES.iter().flat_map(|(_, names)| names.iter().copied());
        return Err(Diagnostic::new(span, format!("there is no type `{name}`")).suggesting(&name, known));
    };
    if sizes.is_empty() {
        return Ok(ty);
    }
    let sizes: Vec<Option<u8>> = sizes.split(',').map(|size| size.trim().parse().ok()).collect();
    let decimal = |precision, scale| {
        ((1..=SqlType::MAX_PRECISION).contains(&precision) && scale <= precision)
            .then_some(Decimal { precision, scale })
    };
    match (aliases[0], &sizes[..]) {
        ("DECIMAL", sizes) => match *sizes {
            [Some(precision)] => decimal(precision, 0),
            [Some(precision), Some(scale)] => decimal(precision, scale),
            _ => None,
        }
        .ok_or_else(|| {
            Diagnostic::new(span, format!("`{written}` is out of range"))
                .with_help("a decimal has 1 to 38 digits, and no more of them after the point than in all")
        }),
        ("REAL", [Some(25..)]) => Ok(Double),
        (_, [_]) => Ok(ty),
        _ => Err(Diagnostic::new(span, format!("`{name}` takes no scale"))
            .with_help("use DECIMAL for a fixed number of places")),
    }
}
