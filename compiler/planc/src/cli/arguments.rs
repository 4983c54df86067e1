//! The commands and options of `planc`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;
use planrun::cli::{DataOptions, MessageFormat, RunOptions};

use crate::{Emit, Optimisation, Options};

/// Compiles query plans and SQL to native images
#[derive(Parser)]
#[command(name = "planc", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// How to print errors
    #[arg(long, global = true, value_name = "FORMAT", value_enum, default_value_t, display_order = 100)]
    pub message_format: MessageFormat,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile plans into an image for planrun
    Compile(Compile),
    /// Report the mistakes in plans, and with --data or --table, in every value of their tables
    Check(Input),
    /// Draw plans, and show the pipelines that they compile to
    Explain {
        #[command(flatten)]
        input: Input,
        /// Show what `planrun --profile` measured
        #[arg(long, value_name = "FILE")]
        profile: Option<PathBuf>,
        /// Draw a page of HTML [default: if -o ends in .html]
        #[arg(long)]
        html: bool,
        /// Where to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Compile and run at once
    Run {
        #[command(flatten)]
        input: Input,
        /// The plan to run, where there are several
        #[arg(long, value_name = "NAME")]
        plan: Option<String>,
        #[command(flatten)]
        run: RunOptions,
    },
    /// Print CREATE TABLE for data files, judged from the whole of each
    Schema {
        /// A file, folder or glob for each table
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Write the statistics of tables, for --stats
    Analyze {
        /// A file of CREATE TABLE statements; may repeat [default: every table that has files]
        #[arg(long = "schema", value_name = "FILE")]
        schemas: Vec<PathBuf>,
        #[command(flatten)]
        data: DataOptions,
        /// Where to write [default: standard output]
        #[arg(short, long, value_name = "STATS.json")]
        output: Option<PathBuf>,
    },
    /// Show what an image holds, without loading it
    Inspect {
        /// An image, object or executable from `planc compile`
        image: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write the man pages of planc and planrun
    Man {
        /// The folder to write them in
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub input: Input,
    /// Where to write, or - for standard output [default: beside the source]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Replan from the rows that `planrun --profile` saw
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    pub emit: Emit,
    /// With --emit obj, write a C header too
    #[arg(long, value_name = "FILE")]
    pub header: Option<PathBuf>,
    /// With --emit exe, the planrun to copy [default: the one beside planc]
    #[arg(long, value_name = "FILE")]
    pub runtime: Option<PathBuf>,
    /// Write a rule for make or ninja that lists what the output was made from
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,
    /// The machine to compile for [default: this one]
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// The CPU levels to generate code for [default: x86-64,x86-64-v3]
    #[arg(long, value_name = "LEVEL", value_delimiter = ',')]
    pub cpu: Vec<String>,
    /// Leave out debug information and the names of functions
    #[arg(long)]
    pub strip: bool,
    /// Move those to OUT.debug, where a debugger finds them
    #[arg(long)]
    pub split_debug: bool,
}

#[derive(Args)]
pub struct Input {
    /// A JSON plan, a .sql file, or an image to compile again; several make one image
    #[arg(required = true, value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// A file of CREATE TABLE and CREATE VIEW statements; may repeat
    #[arg(long = "schema", value_name = "FILE")]
    pub schemas: Vec<PathBuf>,
    /// Statistics from `planc analyze`, which steer speed only
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    #[command(flatten)]
    pub data: DataOptions,
    /// How hard to optimise generated code
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3), overrides_with = "level")]
    pub level: u8,
    /// Let a result without ORDER BY come in any order, which spares sorting it
    #[arg(long)]
    pub any_order: bool,
}

impl Input {
    pub fn options(&self) -> Options {
        let levels = [Optimisation::None, Optimisation::Light, Optimisation::Default, Optimisation::Full];
        Options {
            schemas: self.schemas.clone(),
            statistics: self.stats.clone(),
            locations: self.data.locations(),
            any_order: self.any_order,
            optimisation: levels[usize::from(self.level)],
            ..Options::default()
        }
    }
}
