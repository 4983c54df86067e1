//! The command line of `planc`.

mod arguments;
mod compile;
mod manual;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use planc_front::Schemas;
use planc_plan::{Diagnostic, SourceFile, Sources};
use planrun::cli::{DataOptions, MessageFormat, check_outputs, report_json};
use planrun::{Destination, Fault, Locations, TableSchema};

use self::arguments::{Arguments, Command, Input};
use crate::error::within;
use crate::inference::infer;
use crate::{Emit, Error, Inspection, Options, Project, Result, Source, analyze};

/// All of `planc`.
pub fn main() -> ExitCode {
    let Arguments { command, message_format } = Arguments::parse();
    planrun::cli::prepare_process();
    match crate::with_deep_stack(|| execute(command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Other(error)) => message_format.report(&error),
        Err(Error::Mistake(diagnostic, sources)) => report_mistake(message_format, &diagnostic, &sources),
    }
}

fn report_mistake(format: MessageFormat, diagnostic: &Diagnostic, sources: &Sources) -> ExitCode {
    if format == MessageFormat::Human {
        // Nothing is left to tell of a failure to write this.
        let _ = writeln!(anstream::stderr(), "{}", diagnostic.render(sources, true));
        return ExitCode::from(Fault::Plan as u8);
    }
    let Diagnostic { message, span, help } = diagnostic;
    let file = &sources[span.source];
    let (start, end) = (file.position(span.start), file.position(span.end));
    let place = serde_json::json!({
        "file": file.name,
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    });
    report_json(Fault::Plan, message, help.as_deref(), Some(place), &diagnostic.render(sources, false))
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::Compile(compile) => compile.execute(),
        Command::Check(input) => check(&input),
        Command::Explain { input, profile, html, output } => {
            explain(&input, profile.as_deref(), html, output.as_deref())
        }
        Command::Run { input, plan, run } => {
            let project = Project::open(&input.sources, &input.options())?;
            input.data.check_names(project.tables().iter().map(|table| table.name.as_str()))?;
            let image = planrun::Image::from_bytes(&project.emit(Emit::SharedObject)?)?;
            Ok(planrun::cli::run(image.plan(plan.as_deref())?, &input.data, &run, &project.inputs())?)
        }
        Command::Schema { paths } => {
            let tables = paths.iter().map(|path| declaration(path)).collect::<Result<Vec<_>>>()?;
            write(None, tables.join("\n").as_bytes())
        }
        Command::Analyze { schemas, data, output } => write_statistics(&schemas, &data, output.as_deref()),
        Command::Inspect { image, json } => {
            let inspection = Inspection::read(&image)?;
            write(None, if json { inspection.to_json() } else { inspection.to_string() }.as_bytes())
        }
        Command::Completions { shell } => write(None, &planrun::cli::completions(shell, Arguments::command())),
        Command::Man { folder } => manual::write_pages(&folder),
    }
}

fn write(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    let mut out = path.map_or_else(Destination::stdout, Destination::file)?;
    out.put(bytes)?;
    Ok(out.commit()?)
}

fn explain(input: &Input, profile: Option<&Path>, html: bool, output: Option<&Path>) -> Result<()> {
    let project = Project::open(&input.sources, &Options { analyze: true, ..input.options() })?;
    check_outputs(output.as_slice(), &[&project.inputs(), profile.as_slice()].concat())?;
    let profile = profile.map(|path| project.read_profile(path)).transpose()?;
    let html = html || output.and_then(planrun::Format::from_path) == Some(planrun::Format::Html);
    let picture = if html { project.explain_as_html(profile.as_ref()) } else { project.explain(profile.as_ref()) };
    write(output, picture?.as_bytes())
}

/// Checks the plans, and where data is given, every value of the tables that they read.
fn check(input: &Input) -> Result<()> {
    let options = input.options();
    let project = Project::open(&input.sources, &options)?;
    project.explain(None)?;
    if options.has_data() {
        for table in project.tables() {
            planrun_tables::check(&table, &planrun_tables::find(&table, &options.locations)?)?;
        }
    }
    Ok(())
}

/// CREATE TABLE for the files at a path. It has no `path` option, which would take precedence over `--data`.
fn declaration(path: &Path) -> Result<String> {
    let name = planrun_tables::table_name(path);
    let locations = Locations { tables: vec![(name.clone(), path.display().to_string())], ..Locations::default() };
    Ok(planc_front::print_table(&infer(&name, &locations)?.0))
}

fn write_statistics(schemas: &[PathBuf], data: &DataOptions, output: Option<&Path>) -> Result<()> {
    let locations = data.locations();
    let tables = tables_to_analyze(schemas, &locations)?;
    let files = tables.iter().map(|table| planrun_tables::find(table, &locations));
    let files = files.collect::<planrun::Result<Vec<_>>>()?;
    let inputs = schemas.iter().map(PathBuf::as_path).chain(files.iter().flat_map(|files| files.paths()));
    check_outputs(output.as_slice(), &inputs.collect::<Vec<_>>())?;
    write(output, analyze(&tables, &locations)?.to_json().as_bytes())
}

/// The tables that schema files declare, or without any, all that there are files for.
fn tables_to_analyze(schemas: &[PathBuf], locations: &Locations) -> Result<Vec<TableSchema>> {
    if schemas.is_empty() {
        let mut names = locations.data.as_deref().map_or(Ok(Vec::new()), planrun_tables::table_names)?;
        names.extend(locations.tables.iter().map(|(name, _)| name.clone()));
        names.sort();
        names.dedup();
        return names.iter().map(|name| Ok(infer(name, locations)?.0)).collect();
    }
    let read = |path: &PathBuf| Source::read(path).map(|source| SourceFile::new(source.name, source.text));
    let (sources, mut declared) = (schemas.iter().map(read).collect::<Result<Sources>>()?, Schemas::default());
    sources.ids().try_for_each(|file| within(&sources, declared.add_file(&sources, file)))?;
    Ok(declared.tables().cloned().collect())
}
