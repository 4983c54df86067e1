//! The command line of `planc`.

mod arguments;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use planc_front::Schemas;
use planc_plan::{SourceFile, Sources};
use planrun::{Destination, Locations, TableSchema};
use planrun_abi::TableOptions;

use self::arguments::{Arguments, Command, Input};
use crate::error::within;
use crate::{Emit, Error, Options, Project, Result, Source, Targets, analyze};

/// All of `planc`.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    planrun::cli::prepare_process();
    match crate::with_deep_stack(|| execute(command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Other(error)) => planrun::cli::report(&error),
        Err(ref error @ Error::Mistake(ref diagnostic, ref sources)) => {
            // Nothing is left to tell of a failure to write this.
            let _ = writeln!(anstream::stderr(), "{}", diagnostic.render(sources, true));
            ExitCode::from(error.fault() as u8)
        }
    }
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::Compile { input, output, emit, target, cpu } => {
            let options = Options { targets: Targets::new(target.as_deref(), &cpu)?, analyze: true, ..input.options() };
            let output = output.map_or_else(|| default_output(&input, emit), Ok)?;
            write(Some(&output), &Project::open(&input.sources, &options)?.emit(emit)?)
        }
        Command::Check(input) => check(&input),
        Command::Explain(input) => write(
            None,
            Project::open(&input.sources, &Options { analyze: true, ..input.options() })?.explain()?.as_bytes(),
        ),
        Command::Run { input, plan, run } => {
            let project = Project::open(&input.sources, &input.options())?;
            input.data.check_names(project.tables().iter().map(|table| table.name.as_str()))?;
            let image = planrun::Image::from_bytes(&project.emit(Emit::SharedObject)?)?;
            Ok(planrun::cli::run(image.plan(plan.as_deref())?, &input.data, &run)?)
        }
        Command::Schema { paths } => {
            let tables =
                paths.iter().map(|path| infer(&planrun_tables::table_name(path), Some(path), &Locations::default()));
            let tables =
                tables.map(|table| Ok(planc_front::print_table(&table?) + "\n")).collect::<Result<Vec<_>>>()?;
            write(None, tables.join("\n").as_bytes())
        }
        Command::Analyze { schemas, data, output } => {
            let locations = data.locations();
            write(
                output.as_deref(),
                analyze(&tables_to_analyze(&schemas, &locations)?, &locations)?.to_json().as_bytes(),
            )
        }
    }
}

/// `NAME.EXTENSION` beside the only source.
fn default_output(input: &Input, emit: Emit) -> Result<PathBuf> {
    let [source] = &input.sources[..] else {
        return Err(planrun::Error::usage("several sources need a name for their image\nhelp: give one with -o").into());
    };
    Ok(source.with_extension(emit.extension()))
}

fn write(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    let mut out = path.map_or_else(Destination::stdout, Destination::file)?;
    out.put(bytes)?;
    Ok(out.commit()?)
}

/// Checks the plans, and where data is given, every value of the tables that they read.
fn check(input: &Input) -> Result<()> {
    let options = input.options();
    let project = Project::open(&input.sources, &options)?;
    project.explain()?;
    if options.locations.data.is_some() || !options.locations.tables.is_empty() {
        for table in project.tables() {
            planrun_tables::check(&table, &planrun_tables::find(&table, &options.locations)?)?;
        }
    }
    Ok(())
}

/// The declaration of a table, from its files: those at `path`, or else those that `locations` gives it.
fn infer(name: &str, path: Option<&Path>, locations: &Locations) -> Result<TableSchema> {
    let options = TableOptions { path: path.map(|path| path.display().to_string()), ..TableOptions::default() };
    let files = planrun_tables::find(&TableSchema { name: name.into(), columns: Vec::new(), options }, locations)?;
    Ok(planrun_tables::infer(name, &files)?)
}

/// The tables that schema files declare, or without any, all that there are files for.
fn tables_to_analyze(schemas: &[PathBuf], locations: &Locations) -> Result<Vec<TableSchema>> {
    if schemas.is_empty() {
        let mut names = locations.data.as_deref().map_or(Ok(Vec::new()), planrun_tables::table_names)?;
        names.extend(locations.tables.iter().map(|(name, _)| name.clone()));
        names.sort();
        names.dedup();
        return names.iter().map(|name| infer(name, None, locations)).collect();
    }
    let read = |path: &PathBuf| Source::read(path).map(|source| SourceFile::new(source.name, source.text));
    let (sources, mut declared) = (schemas.iter().map(read).collect::<Result<Sources>>()?, Schemas::default());
    sources.ids().try_for_each(|file| within(&sources, declared.add_file(&sources, file)))?;
    Ok(declared.tables().cloned().collect())
}
