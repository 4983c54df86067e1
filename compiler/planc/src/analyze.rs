//! Gathers statistics, by compiling a query for each table and running it.

use planc_optimise::{Statistics, TableStatistics, analysis_sql};
use planrun::{Locations, TableSchema};

use crate::{Emit, Options, Project, Result, Source};

/// The statistics of some tables, from their files.
pub fn analyze(tables: &[TableSchema], locations: &Locations) -> Result<Statistics> {
    let mut statistics = Statistics::default();
    if tables.is_empty() {
        return Ok(statistics);
    }
    let source = |(position, table)| Source {
        name: format!("analysis_{position}.sql"),
        text: format!("{}\n{}", planc_front::print_table(table), analysis_sql(table)),
    };
    let project = Project::new(tables.iter().enumerate().map(source).collect(), Vec::new(), &Options::default())?;
    let image = planrun::Image::from_bytes(&project.emit(Emit::SharedObject)?)?;
    for (table, plan) in tables.iter().zip(image.plans()) {
        let row = plan.run().locations(locations.clone()).rows()?.concat();
        statistics.tables.insert(table.name.clone(), TableStatistics::from_row(table, &row));
    }
    Ok(statistics)
}
