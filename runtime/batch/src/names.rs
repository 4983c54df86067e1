//! Matching declared columns to the names that a file holds.

use std::collections::HashMap;

use planrun_abi::{Error, Result, TableSchema};

const NAMES_SHOWN: usize = 20;

/// What two names share if they match: letter case and surrounding spaces are ignored.
pub fn name_key(name: &str) -> String {
    name.trim().to_lowercase()
}

/// For each declared column, its position among the `names` of `file`.
///
/// Of several names that match, the one spelt exactly as declared is taken. None, or a tie, is an error.
pub fn match_names(table: &TableSchema, names: &[impl AsRef<str>], file: &str) -> Result<Vec<usize>> {
    let mut positions: HashMap<String, Vec<usize>> = HashMap::with_capacity(names.len());
    for (position, name) in names.iter().enumerate() {
        positions.entry(name_key(name.as_ref())).or_default().push(position);
    }
    let find = |declared: &str| {
        let matching = positions.get(&name_key(declared)).ok_or_else(|| missing(table, declared, names, file))?;
        let mut exact = matching.iter().filter(|&&position| names[position].as_ref() == declared);
        match (&matching[..], exact.next(), exact.next()) {
            ([only], ..) | (_, Some(only), None) => Ok(*only),
            _ => Err(Error::data(format!(
                "{file}: {} columns are named {declared}\nrename all but one of them in the file",
                matching.len()
            ))),
        }
    };
    table.columns.iter().map(|column| find(&column.name)).collect()
}

fn missing(table: &TableSchema, declared: &str, names: &[impl AsRef<str>], file: &str) -> Error {
    let shown: Vec<String> = names.iter().take(NAMES_SHOWN).map(|name| format!("{:?}", name.as_ref())).collect();
    let present = match names.len() {
        0 => "no flat columns".to_owned(),
        1..=NAMES_SHOWN => shown.join(", "),
        count => format!("{} and {} more", shown.join(", "), count - NAMES_SHOWN),
    };
    Error::data(format!(
        "{file}: column {declared} is missing\nthe file has {present}\n\
         correct the name in the declaration of table {}, or leave the column out",
        table.name
    ))
}
