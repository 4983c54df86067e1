//! The arguments of `planrun`, and of an executable that is `planrun` with an image attached.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Args, Command, CommandFactory, FromArgMatches, Parser, ValueHint};
use clap_complete::Shell;

use super::describe::describe_param;
use super::{DataOptions, MessageFormat, RunOptions};
use crate::{Image, Plan};

/// Runs a compiled query plan on data files
#[derive(Parser)]
#[command(name = "planrun", version, disable_help_flag = true, override_usage = "planrun IMAGE [OPTIONS]")]
pub struct Arguments {
    /// An image from `planc compile`
    #[arg(required_unless_present_any = ["help", "completions"], value_hint = ValueHint::FilePath)]
    pub image: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}

/// All but the image.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// The plan to run, where the image holds several
    #[arg(long, value_name = "NAME")]
    pub plan: Option<String>,
    /// Print the names of the image's plans
    #[arg(long)]
    pub list: bool,
    #[command(flatten)]
    pub data: DataOptions,
    #[command(flatten)]
    pub run: RunOptions,
    /// How to print errors
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub message_format: MessageFormat,
    /// Print the completion script for a shell
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<Shell>,
    /// Print help, with the tables, parameters and output of the image's plans
    #[arg(short, long)]
    pub help: bool,
}

/// Marks the arguments that stand for parameters. No field has such a name.
const PARAMETER: &str = "$";

/// The command line of `planrun`.
pub fn command() -> Command {
    Arguments::command()
}

/// The command line of an executable. Each parameter is a flag too, unless `planrun` has a flag of that name.
pub fn executable_command(name: String, image: &Image) -> Command {
    let command = Command::new(name).version(env!("CARGO_PKG_VERSION")).disable_help_flag(true);
    let mut command = Flags::augment_args(command).about("A compiled query plan");
    for param in image.plans().iter().flat_map(Plan::params) {
        let name = param.name.to_lowercase();
        let flag = name.replace('_', "-");
        let is_taken = flag == "version" || command.get_arguments().any(|other| other.get_long() == Some(&flag));
        if !is_taken && flag.starts_with(char::is_alphanumeric) && !flag.contains('=') {
            let spellings = std::collections::BTreeSet::from([name.clone(), param.name.clone()]);
            let argument = Arg::new(format!("{PARAMETER}{name}"))
                .aliases(spellings.into_iter().filter(|spelling| *spelling != flag))
                .long(flag)
                .value_name("VALUE")
                .allow_hyphen_values(true)
                .help(describe_param(param))
                .help_heading("Parameters");
            command = command.arg(argument);
        }
    }
    command
}

/// The flags of an executable, with its parameters among those of `--param`.
pub fn executable_flags(matches: &ArgMatches) -> Flags {
    let mut flags = Flags::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let given = matches.ids().filter_map(|id| {
        let name = id.as_str().strip_prefix(PARAMETER)?;
        Some((name.to_owned(), matches.get_one::<String>(id.as_str())?.clone()))
    });
    flags.run.params.extend(given);
    flags
}

/// The script that completes a command in a shell.
pub fn completions(shell: Shell, mut command: Command) -> Vec<u8> {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    script
}
