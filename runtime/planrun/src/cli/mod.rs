//! The command line of `planrun`, parts of which `planc` shares.

mod arguments;
mod depfile;
mod describe;
mod messages;
mod options;
mod overwrite;
mod progress;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Command, Parser};
use planrun_abi::{Error, Result};
use planrun_tables::Progress;
use planrun_write::{Destination, Format};

use self::arguments::{Arguments, Flags};
pub use self::arguments::{command, completions};
pub use self::depfile::depfile;
pub use self::describe::{default_text, describe};
pub use self::messages::{MessageFormat, report_json};
pub use self::options::{DataOptions, RunOptions};
pub use self::overwrite::check_outputs;
use crate::{Image, Plan, attached};

/// All of `planrun`, and of an executable that planc made from it.
pub fn main() -> ExitCode {
    prepare_process();
    let (outcome, messages) = match attached::own_image() {
        Ok(None) => {
            let Arguments { image: path, flags } = Arguments::parse();
            let loaded = path.map(|path| Ok((Image::load(&path)?, path))).transpose();
            (loaded.and_then(|loaded| execute(loaded, &flags, command)), flags.message_format)
        }
        Ok(Some(image)) => {
            let path = std::env::current_exe().unwrap_or_default();
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let mut command = arguments::executable_command(name, &image);
            let flags = arguments::executable_flags(&command.get_matches_mut());
            (execute(Some((image, path)), &flags, || command), flags.message_format)
        }
        Err(error) => (Err(error), MessageFormat::Human),
    };
    outcome.map_or_else(|error| messages.report(&error), |()| ExitCode::SUCCESS)
}

/// Makes a file-size limit an error to report, where it would kill the process.
pub fn prepare_process() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Runs a plan as a command line asks. `origins` are the files that the plan came from.
pub fn run(plan: &Plan, data: &DataOptions, options: &RunOptions, origins: &[&Path]) -> Result<()> {
    let progress = Arc::new(Progress::new(options.verbose));
    let run = options.apply(plan.run().locations(data.locations()))?.with_progress(Arc::clone(&progress));
    let inputs = run.inputs()?;
    let path = options.output.as_deref().filter(|path| *path != Path::new("-"));
    let files = inputs.files();
    let tables = files.iter().flat_map(|files| files.paths().chain(files.folders()));
    let read: Vec<_> = origins.iter().copied().chain(tables).collect();
    check_outputs(
        &[path, options.depfile.as_deref(), options.profile.as_deref()].into_iter().flatten().collect::<Vec<_>>(),
        &read,
    )?;
    let rules = options.depfile.as_deref().map(|rules| depfile(rules, path, &read)).transpose()?;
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
    let write =
        |run: &crate::Run| progress::while_showing(shows_bar, &progress, || run.write_from(&inputs, format, out));
    match options.profile.as_deref().map(Destination::file).transpose()? {
        Some(mut file) => {
            file.put(run.profile(write)?.1.to_json().as_bytes())?;
            file.commit()?;
        }
        None => write(&run)?,
    }
    rules.map_or(Ok(()), Destination::commit)?;
    if options.verbose {
        progress::list_files(&progress);
    }
    Ok(())
}

/// Does what the flags ask with an image and its path, which only help and completions can do without.
fn execute(loaded: Option<(Image, PathBuf)>, flags: &Flags, command: impl FnOnce() -> Command) -> Result<()> {
    if let Some(shell) = flags.completions {
        return print(&completions(shell, command()));
    }
    let Some((image, path)) = loaded else { return print(command().render_help().to_string().as_bytes()) };
    if flags.help {
        let chosen = flags.plan.as_deref().map(|name| image.plan(Some(name))).transpose()?;
        let plans = chosen.map_or(image.plans(), std::slice::from_ref);
        let described = plans.iter().map(|plan| describe(plan.program.plan()));
        let parts: Vec<_> = [command().render_help().to_string()].into_iter().chain(described).collect();
        return print(parts.join("\n").as_bytes());
    }
    if flags.list {
        return print(image.plans().iter().flat_map(|plan| [plan.name(), "\n"]).collect::<String>().as_bytes());
    }
    flags.data.check_names(image.plans().iter().flat_map(Plan::tables).map(|table| table.name.as_str()))?;
    run(image.plan(flags.plan.as_deref())?, &flags.data, &flags.run, &[&path])
}

fn print(text: &[u8]) -> Result<()> {
    let mut out = Destination::stdout()?;
    out.put(text)?;
    out.commit()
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
