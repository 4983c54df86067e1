//! From a table's name and options to its files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planrun_abi::{Error, FileFormat, Result, TableOptions, TableSchema};
use planrun_batch::{Scan, Source, name_key};

use crate::file::DataFile;
use crate::format::{self, table_name};
use crate::walk::{Listing, is_skipped, names_in};
use crate::{Progress, source};

const NAMES_SHOWN: usize = 12;

/// Where the user said that tables are.
#[derive(Clone, Debug, Default)]
pub struct Locations {
    /// `--data DIR`.
    pub data: Option<PathBuf>,
    /// Each `--table NAME=PATH`, in order.
    pub tables: Vec<(String, String)>,
    /// What a `path` option is relative to without `--data`, if not the current folder.
    pub base: Option<PathBuf>,
}

/// The files of one table, at least one, in the order that they are read. Clones share the list.
#[derive(Clone)]
pub struct Files {
    listing: Arc<Listing>,
    pub(crate) options: Arc<TableOptions>,
}

/// Lists the files of `table`: by `--table`, else by its `path` option, else by its name under `--data`.
///
/// A pipe is read to its end here. It is not read again while the result is alive, nor standard input ever.
pub fn find(table: &TableSchema, at: &Locations) -> Result<Files> {
    let (name, format) = (&table.name, table.options.format);
    let mut listing = Listing::default();
    let mut add = |root: Option<&PathBuf>, location: &Path| {
        let added = listing.add(root.map_or(Path::new(""), PathBuf::as_path), location, format);
        added.map_err(|error| Error { message: format!("table {name}: {error}"), ..error })
    };
    let given: Vec<_> = at.tables.iter().filter(|(given, _)| name_key(given) == name_key(name)).collect();
    if !given.is_empty() {
        given.iter().try_for_each(|(_, location)| add(None, Path::new(location)))?;
    } else if let Some(path) = &table.options.path {
        add(at.data.as_ref().or(at.base.as_ref()), Path::new(path))?;
    } else if let Some(data) = &at.data {
        add(Some(data), Path::new(&entry_for(name, format, data)?))?;
    } else {
        let hint = did_you_mean(name, at.tables.iter().map(|(given, _)| given.as_str()))
            .map_or(String::new(), |given| format!("\n--table names {given}: did you mean {name}?"));
        return Err(Error::usage(format!(
            "no data is given for table {name}\npass --data DIR or --table {name}=PATH{hint}"
        )));
    }
    listing.folders.sort_unstable();
    listing.folders.dedup();
    Ok(Files { listing: Arc::new(listing), options: Arc::new(table.options.clone()) })
}

/// The names of the tables that `--data` would find in `data`, in order.
pub fn table_names(data: &Path) -> Result<Vec<String>> {
    let entries = names_in(data)?.into_iter().filter(|entry| !is_skipped(entry));
    let entries =
        entries.filter(|entry| format::named_by(&entry.to_string_lossy()).is_some() || data.join(entry).is_dir());
    let mut names: Vec<String> = entries.map(|entry| table_name(&data.join(entry))).collect();
    names.sort_by_cached_key(|name| name_key(name));
    names.dedup_by_key(|name| name_key(name));
    Ok(names)
}

impl Files {
    /// The rows of all the files. Each call reads them afresh.
    pub fn open(&self, scan: Scan, progress: &Arc<Progress>) -> Result<Box<dyn Source>> {
        source::open(self, scan, progress)
    }

    /// The files, but for standard input and pipes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.all().iter().filter(|file| file.copy.is_none()).map(|file| file.path.as_path())
    }

    /// The folders where a new file could join the table. The `--data` folder itself is not among them.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.listing.folders.iter().map(PathBuf::as_path)
    }

    /// The length of all the files together, as they are stored.
    pub fn bytes(&self) -> u64 {
        self.all().iter().map(|file| file.len).sum()
    }

    pub(crate) fn all(&self) -> &[DataFile] {
        &self.listing.files
    }
}

/// The one file or folder in `data` that is named after the table.
fn entry_for(table: &str, format: Option<FileFormat>, data: &Path) -> Result<OsString> {
    let key = name_key(table);
    let (mut likely, mut possible) = (Vec::new(), Vec::new());
    for entry in names_in(data)? {
        let name = entry.to_string_lossy();
        let named = format::named_by(&name);
        let is_folder = || data.join(&entry).is_dir();
        if name_key(&name) == key && is_folder() {
            likely.push(entry);
        } else if name_key(format::split_name(&name).0) == key {
            if named.is_some() && format.is_none_or(|format| named == Some(format)) {
                likely.push(entry);
            } else if format.is_some() && !matches!(format::split_name(&name).1, Some("sql" | "so" | "o" | "d")) {
                possible.push(entry);
            }
        }
    }
    let mut candidates = if likely.is_empty() { possible } else { likely };
    if candidates.len() > 1 {
        let paths: Vec<_> = candidates.iter().map(|entry| data.join(entry).display().to_string()).collect();
        return Err(Error::usage(format!(
            "table {table} is ambiguous: it could be {}\nremove all but one, or choose with --table {table}=PATH",
            paths.join(" or ")
        )));
    }
    candidates.pop().ok_or_else(|| missing(table, data))
}

fn missing(table: &str, data: &Path) -> Error {
    let names = table_names(data).unwrap_or_default();
    let hint = match (did_you_mean(table, names.iter().map(String::as_str)), names.len()) {
        (Some(near), _) => format!("did you mean {near}?\n"),
        (None, 1..=NAMES_SHOWN) => format!("it holds {}\n", names.join(", ")),
        (None, _) => String::new(),
    };
    Error::system(format!(
        "table {table} is not in {}\n{hint}\
         add a file such as {table}.csv or {table}.parquet, or a folder {table}/, or pass --table {table}=PATH",
        data.display()
    ))
}

fn did_you_mean<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&name_key(name), &name_key(other));
    others.filter(|other| likeness(other) >= 0.6).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
