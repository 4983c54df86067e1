//! Columns that come from a file's path, and the scan that is left for its reader.

use std::sync::{Arc, Mutex, PoisonError};

use planrun_abi::{Fault, FileFormat, Result, SqlType, TableSchema, Value};
use planrun_batch::{Bound, Dictionary, Scan, ScanColumn, Values, name_key};

use crate::file::DataFile;
use crate::format;
use crate::partition::is_excluded;

const FILENAME: &str = "filename";

/// The declared columns that have one value throughout a file, by position, in order.
pub type Constants = Vec<(usize, Value)>;

/// Where one of [`Scan::columns`] comes from.
pub enum Origin {
    /// This column of the reader's scan.
    File(usize),
    /// The one entry of this dictionary.
    Path(Arc<Dictionary>),
}

/// Divides one scan between the paths of files and their readers.
pub struct Divider {
    scan: Arc<Scan>,
    /// Each declared name, as it is matched.
    keys: Vec<String>,
    filename: Option<usize>,
    /// For each set of columns that has been taken out, what is left. A table seldom needs more than one.
    narrowed: Mutex<Vec<(Vec<usize>, Arc<Scan>)>>,
}

impl Divider {
    pub fn new(scan: Scan) -> Self {
        let columns = &scan.table.columns;
        let keys: Vec<String> = columns.iter().map(|column| name_key(&column.name)).collect();
        let filename = keys.iter().position(|key| key == FILENAME).filter(|&at| columns[at].ty == SqlType::Varchar);
        Self { scan: Arc::new(scan), keys, filename, narrowed: Mutex::default() }
    }

    /// What the folders of `file` say, or `None` if that rules out all its rows.
    pub fn partition_values(&self, file: &DataFile) -> Result<Option<Constants>> {
        let mut constants = Constants::new();
        for partition in &file.partitions {
            if let Some(declared) = self.keys.iter().position(|key| *key == partition.key) {
                constants.push((declared, partition.value(&self.scan.table.columns[declared], &file.path)?));
            }
        }
        constants.sort_by_key(|&(declared, _)| declared);
        Ok((!self.excludes(&constants)).then_some(constants))
    }

    /// The scan for the reader of `file`, and the origin of each column; or `None` if its name rules out its rows.
    pub fn divide(&self, file: &DataFile, mut constants: Constants) -> Result<Option<(Arc<Scan>, Vec<Origin>)>> {
        if let Some(declared) = self.filename
            && let Err(at) = position(&constants, declared)
            && !has_filename_column(file, &self.without(&constants))?
        {
            constants.insert(at, (declared, Value::text(&file.name())));
            if self.excludes(&constants) {
                return Ok(None);
            }
        }
        let mut read = 0;
        let origins = self.scan.columns.iter().map(|column| match position(&constants, column.declared) {
            Ok(at) => Origin::Path(dictionary_of(&constants[at].1, self.scan.table.columns[column.declared].ty)),
            Err(_) => {
                read += 1;
                Origin::File(read - 1)
            }
        });
        Ok(Some((self.without(&constants), origins.collect())))
    }

    fn excludes(&self, constants: &Constants) -> bool {
        let excludes =
            |bound: &Bound| position(constants, bound.declared).is_ok_and(|at| is_excluded(&constants[at].1, bound));
        self.scan.bounds.iter().any(excludes)
    }

    /// The scan of a table that never declared `constants`.
    fn without(&self, constants: &Constants) -> Arc<Scan> {
        if constants.is_empty() {
            return Arc::clone(&self.scan);
        }
        let removed: Vec<usize> = constants.iter().map(|&(declared, _)| declared).collect();
        let mut narrowed = self.narrowed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, scan)) = narrowed.iter().find(|(known, _)| *known == removed) {
            return Arc::clone(scan);
        }
        let moved = |declared: usize| Some(declared - removed.binary_search(&declared).err()?);
        let Scan { table, columns, bounds } = &*self.scan;
        let kept = table.columns.iter().enumerate().filter_map(|(at, column)| moved(at).map(|_| column.clone()));
        let scan = Arc::new(Scan {
            table: Arc::new(TableSchema {
                name: table.name.clone(),
                columns: kept.collect(),
                options: table.options.clone(),
            }),
            columns: columns
                .iter()
                .filter_map(|old| Some(ScanColumn { declared: moved(old.declared)?, ..*old }))
                .collect(),
            bounds: bounds
                .iter()
                .filter_map(|old| Some(Bound { declared: moved(old.declared)?, ..old.clone() }))
                .collect(),
        });
        narrowed.push((removed, Arc::clone(&scan)));
        scan
    }
}

fn position(constants: &Constants, declared: usize) -> Result<usize, usize> {
    constants.binary_search_by_key(&declared, |&(declared, _)| declared)
}

/// Whether `file` holds a column of its own for the `filename` that `scan` declares.
fn has_filename_column(file: &DataFile, scan: &Arc<Scan>) -> Result<bool> {
    let (format, input) = file.open()?;
    let options = &scan.table.options;
    match format {
        FileFormat::Csv | FileFormat::Xlsx if options.header == Some(false) => Ok(false),
        // Their header is whichever line holds the declared names, so only opening them can tell.
        FileFormat::Csv | FileFormat::Xlsx => match format::open(format, input, scan) {
            Err(error) if error.fault == Fault::Data => Ok(false),
            opened => opened.map(|_| true),
        },
        FileFormat::Parquet | FileFormat::Arrow | FileFormat::JsonLines => {
            Ok(format::describe(format, input, options)?
                .columns
                .iter()
                .any(|column| name_key(&column.name) == FILENAME))
        }
    }
}

fn dictionary_of(value: &Value, ty: SqlType) -> Arc<Dictionary> {
    let value = Box::new(value.clone());
    let mut values = Values::new(ty.physical(), 1);
    values.set(0, (*value != Value::Null).then(|| value.to_cell(ty)));
    Dictionary::new(values, Some(value))
}
