//! The command line of `planrun`, parts of which `planc` shares.

mod options;
mod progress;

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use planrun_abi::{Error, Fault, Result};
use planrun_tables::{Files, Progress};
use planrun_write::{Destination, Format};

pub use self::options::{DataOptions, RunOptions};
use crate::{Image, Plan};

/// Runs a compiled query plan on data files
#[derive(Parser)]
#[command(name = "planrun", version)]
struct Arguments {
    /// An image from `planc compile`
    image: PathBuf,
    /// The plan to run, where the image holds several
    #[arg(long, value_name = "NAME")]
    plan: Option<String>,
    #[command(flatten)]
    data: DataOptions,
    #[command(flatten)]
    run: RunOptions,
}

/// All of `planrun`.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    prepare_process();
    let outcome = Image::load(&arguments.image).and_then(|image| {
        let tables = image.plans().iter().flat_map(Plan::tables).map(|table| table.name.as_str());
        arguments.data.check_names(tables)?;
        run(image.plan(arguments.plan.as_deref())?, &arguments.data, &arguments.run)
    });
    outcome.map_or_else(|error| report(&error), |()| ExitCode::SUCCESS)
}

/// Makes a file-size limit an error to report, where it would kill the process.
pub fn prepare_process() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Prints an error, and returns the exit status for it.
pub fn report(error: &Error) -> ExitCode {
    if error.fault != Fault::ClosedPipe {
        // Nothing is left to tell of a failure to write this.
        let _ = writeln!(std::io::stderr(), "error: {error}");
    }
    ExitCode::from(error.fault as u8)
}

/// Runs a plan as a command line asks.
pub fn run(plan: &Plan, data: &DataOptions, options: &RunOptions) -> Result<()> {
    let progress = Arc::new(Progress::new(options.verbose));
    let run = options.apply(plan.run().locations(data.locations()))?.with_progress(Arc::clone(&progress));
    let inputs = run.inputs()?;
    let path = options.output.as_deref().filter(|path| *path != Path::new("-"));
    path.map_or(Ok(()), |path| check_not_an_input(path, &inputs.files))?;
    let named = options
        .format
        .map_or_else(|| path.map(format_of).transpose().map(Option::flatten), |format| Ok(Some(format)))?;
    let out = path.map_or_else(Destination::stdout, Destination::file)?;
    let format = named.unwrap_or(if out.is_terminal() { Format::Table } else { Format::Csv });
    if format.is_binary() && out.is_terminal() {
        return Err(Error::usage(format!(
            "{} is not text, and this is a terminal\nhelp: write it to a file with -o",
            format.name()
        )));
    }
    // A result on the same terminal would run into the bar.
    let shows_bar = !out.is_terminal();
    progress::while_showing(shows_bar, &progress, || run.write_from(&inputs, format, out))?;
    if options.verbose {
        progress::list_files(&progress);
    }
    Ok(())
}

/// The format that a path's extension asks for, if it has one.
fn format_of(path: &Path) -> Result<Option<Format>> {
    let Some(extension) = path.extension() else { return Ok(None) };
    Format::from_path(path).map(Some).ok_or_else(|| {
        Error::usage(format!(
            "the extension `.{}` names no format\nhelp: choose one with --format: {}",
            extension.display(),
            Format::names().join(", ")
        ))
    })
}

fn check_not_an_input(output: &Path, tables: &[Files]) -> Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()));
    let Some(replaced) = identity(output) else { return Ok(()) };
    match tables.iter().flat_map(Files::paths).find(|input| identity(input) == Some(replaced)) {
        Some(input) => Err(Error::usage(format!(
            "the output would replace the input {}\nhelp: write it elsewhere",
            input.display()
        ))),
        None => Ok(()),
    }
}
