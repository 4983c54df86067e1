//! The options of a table, which SQL and JSON spell alike.

use planc_plan::{Diagnostic, Result, Span};
use planrun_abi::{FileFormat, TableOptions};
use serde_json::Value as Json;

/// One option.
pub struct TableOption {
    /// Its name.
    pub name: &'static str,
    /// The JSON type of its value.
    pub json_type: &'static str,
    /// What its value must be.
    pub takes: &'static str,
    /// Its value, if it is set.
    pub get: fn(&TableOptions) -> Option<Json>,
    set: fn(&mut TableOptions, &str) -> Option<()>,
}

macro_rules! option {
    ($name:ident: $json_type:literal, $takes:literal, $read:expr, $write:expr) => {
        TableOption {
            name: stringify!($name),
            json_type: $json_type,
            takes: $takes,
            get: |options| options.$name.clone().map($write),
            set: |options, value| $read(value).map(|value| options.$name = Some(value)),
        }
    };
}

/// Every option.
pub const OPTIONS: &[TableOption] = &[
    option!(path: "string", "a file, folder or glob", filled, Json::from),
    option!(format: "string", "csv, parquet, arrow, jsonl or xlsx", FileFormat::from_name, |format| format.name().into()),
    option!(delimiter: "string", "one ASCII character", ascii, from_ascii),
    option!(quote: "string", "one ASCII character, or an empty string for none", quote, from_ascii),
    option!(header: "boolean", "true or false", boolean, Json::from),
    option!(skip: "integer", "a number of lines", |value: &str| value.parse().ok(), Json::from),
    option!(encoding: "string", "the label of a text encoding, such as windows-1252", encoding, Json::from),
    option!(null: "string", "the text that means NULL", |value: &str| Some(value.to_owned()), Json::from),
    option!(decimal: "string", "one character that is no digit or sign", mark, |mark| mark.to_string().into()),
    option!(thousands: "string", "one character that is no digit or sign", mark, |mark| mark.to_string().into()),
    option!(date_format: "string", "a strptime pattern, such as %d.%m.%Y", pattern, Json::from),
    option!(timestamp_format: "string", "a strptime pattern, such as %d.%m.%Y %H:%M", pattern, Json::from),
    option!(sheet: "string", "the name of a worksheet", filled, Json::from),
];

/// Sets the option `name` from the text of its value.
pub fn set_option(options: &mut TableOptions, name: (&str, Span), value: (&str, Span)) -> Result<()> {
    let Some(option) = OPTIONS.iter().find(|option| option.name.eq_ignore_ascii_case(name.0)) else {
        let names = || OPTIONS.iter().map(|option| option.name);
        return Err(Diagnostic::new(name.1, format!("there is no table option `{}`", name.0))
            .with_help(format!("the options are {}", names().collect::<Vec<_>>().join(", ")))
            .suggesting(name.0, names()));
    };
    if (option.get)(options).is_some() {
        return Err(Diagnostic::new(name.1, format!("the option `{}` is given twice", option.name)));
    }
    (option.set)(options, value.0)
        .ok_or_else(|| Diagnostic::new(value.1, format!("`{}` takes {}", option.name, option.takes)))?;
    let clash = |pair: &str| Err(Diagnostic::new(value.1, format!("{pair} must differ")));
    match options {
        TableOptions { delimiter: Some(first), quote: Some(second), .. } if first == second => {
            clash("`delimiter` and `quote`")
        }
        TableOptions { decimal: Some(first), thousands: Some(second), .. } if first == second => {
            clash("`decimal` and `thousands`")
        }
        _ => Ok(()),
    }
}

fn filled(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.to_owned())
}

fn ascii(value: &str) -> Option<u8> {
    match value.as_bytes() {
        b"\\t" => Some(b'\t'),
        [byte] if !matches!(byte, 0 | b'\n' | b'\r') => Some(*byte),
        _ => None,
    }
}

fn quote(value: &str) -> Option<u8> {
    if value.is_empty() { Some(0) } else { ascii(value) }
}

fn from_ascii(byte: u8) -> Json {
    if byte == 0 { "".into() } else { char::from(byte).to_string().into() }
}

fn boolean(value: &str) -> Option<bool> {
    value.to_ascii_lowercase().parse().ok()
}

fn encoding(label: &str) -> Option<String> {
    encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(|_| label.to_owned())
}

fn mark(value: &str) -> Option<char> {
    value.parse().ok().filter(|mark| !matches!(mark, '0'..='9' | '+' | '-'))
}

fn pattern(value: &str) -> Option<String> {
    value.contains('%').then(|| value.to_owned())
}
