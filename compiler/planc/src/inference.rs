//! Takes the tables that nothing declares from their files.

use planrun::{Locations, TableSchema};
use planrun_abi::TableOptions;
use planrun_tables::Files;

use crate::Source;

/// The tables that have been taken from files so far.
pub struct Inference<'a> {
    locations: &'a Locations,
    tables: Vec<(TableSchema, Files)>,
    /// The positions of those that the plan in hand has asked for.
    asked: Vec<usize>,
    /// A fault in the data, which is reported as that and not as a mistake in the plan.
    failure: Option<planrun::Error>,
}

impl<'a> Inference<'a> {
    pub fn new(locations: &'a Locations) -> Self {
        Self { locations, tables: Vec::new(), asked: Vec::new(), failure: None }
    }

    /// The table of this name, if there are files for it and they can be read.
    pub fn table(&mut self, name: &str) -> Option<TableSchema> {
        let is_it = |other: &str| other.to_lowercase() == name.to_lowercase();
        let position = self.tables.iter().position(|(table, _)| is_it(&table.name)).unwrap_or(self.tables.len());
        if position == self.tables.len() {
            if self.locations.data.is_none() && !self.locations.tables.iter().any(|(given, _)| is_it(given)) {
                return None;
            }
            let found = infer(name, self.locations);
            self.tables.push(found.map_err(|error| self.failure = Some(error)).ok()?);
        }
        if !self.asked.contains(&position) {
            self.asked.push(position);
        }
        Some(self.tables[position].0.clone())
    }

    /// Ends a plan, and returns the declarations of the tables that it asked for.
    pub fn finish_plan(&mut self) -> planrun::Result<Option<Source>> {
        self.failure.take().map_or(Ok(()), Err)?;
        let text: String = self.asked.drain(..).map(|at| planc_front::print_table(&self.tables[at].0)).collect();
        Ok((!text.is_empty()).then(|| Source { name: "inferred.sql".into(), text }))
    }

    /// The files that were read.
    pub fn into_files(self) -> Vec<Files> {
        self.tables.into_iter().map(|(_, files)| files).collect()
    }
}

/// The declaration of a table, from its files.
pub fn infer(name: &str, locations: &Locations) -> planrun::Result<(TableSchema, Files)> {
    let options = TableOptions::default();
    let files = planrun_tables::find(&TableSchema { name: name.into(), columns: Vec::new(), options }, locations)?;
    Ok((planrun_tables::infer(name, &files)?, files))
}
