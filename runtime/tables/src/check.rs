//! Reading every value of a table, to find what a query would meet only by chance.

use std::sync::{Arc, Mutex, PoisonError};

use planrun_abi::{Error, Result, TableSchema};
use planrun_batch::{Column, Part, Scan, Source};

use crate::{Files, on_all_cores};

/// Checks every value of every file against the declaration, on all cores, and counts the rows.
///
/// Of several faults, the one in the earliest part of the files is reported.
pub fn check(table: &TableSchema, files: &Files) -> Result<u64> {
    let source = files.open(Scan::whole(Arc::new(table.clone())), &Arc::default())?;
    let shared = Mutex::new(Shared { source, parts: 0, rows: 0, failure: None });
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    on_all_cores(usize::MAX, &|| {
        let mut columns: Vec<Column> = table.columns.iter().map(|column| Column::new(column.ty.physical())).collect();
        loop {
            let Some((number, part)) = lock().next_part() else { return };
            let rows = read_all(part, &mut columns);
            lock().record(number, rows);
        }
    });
    let mut shared = lock();
    shared.failure.take().map_or(Ok(shared.rows), |(_, error)| Err(error))
}

struct Shared {
    source: Box<dyn Source>,
    parts: usize,
    rows: u64,
    failure: Option<(usize, Error)>,
}

impl Shared {
    fn next_part(&mut self) -> Option<(usize, Box<dyn Part>)> {
        if self.failure.is_some() {
            return None;
        }
        self.parts += 1;
        match self.source.next_part() {
            Ok(part) => Some((self.parts, part?)),
            Err(error) => {
                self.record(self.parts, Err(error));
                None
            }
        }
    }

    fn record(&mut self, number: usize, rows: Result<u64>) {
        match rows {
            Ok(rows) => self.rows += rows,
            Err(_) if self.failure.as_ref().is_some_and(|(earlier, _)| *earlier < number) => {}
            Err(error) => self.failure = Some((number, error)),
        }
    }
}

fn read_all(mut part: Box<dyn Part>, columns: &mut [Column]) -> Result<u64> {
    let mut total = 0;
    while let Some(rows) = part.next_batch()? {
        columns.iter_mut().enumerate().try_for_each(|(index, column)| part.read(index, None, column))?;
        total += rows as u64;
    }
    Ok(total)
}
