//! The options that say where data is, and how to run.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use planrun_abi::{Error, Result};
use planrun_tables::Locations;
use planrun_write::Format;

use crate::Run;

/// More threads than this are refused as a slip.
const MOST_THREADS: usize = 1024;

/// Where the tables are.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct DataOptions {
    /// Find table t as DIR/t.EXT or as the folder DIR/t/
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub data: Option<PathBuf>,
    /// Read a table from a file, folder or glob, or from standard input with -; may repeat
    #[arg(long = "table", value_name = "NAME=PATH", value_parser = pair)]
    pub tables: Vec<(String, String)>,
}

/// How to run a plan, and where its result goes.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct RunOptions {
    /// Give a parameter its value; may repeat
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    pub params: Vec<(String, String)>,
    /// Write the result to a file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// The result's format [default: by the extension of -o, else table on a terminal and csv in a pipe]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Format::names()).try_map(|name| name.parse::<Format>()))]
    pub format: Option<Format>,
    /// Use at most N threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZeroUsize>,
    /// Spill to temporary files beyond SIZE, such as 512MiB or 2GB [default: most of the memory]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<usize>,
    /// Write a rule for make or ninja that lists what the output was made from
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "output")]
    pub depfile: Option<PathBuf>,
    /// Write each operator's rows, time and memory, for `planc explain` and `planc compile`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub profile: Option<PathBuf>,
    /// List the rows read from each file, on standard error
    #[arg(short, long)]
    pub verbose: bool,
}

impl DataOptions {
    /// The same, as the table layer takes it.
    pub fn locations(&self) -> Locations {
        Locations { data: self.data.clone(), tables: self.tables.clone(), base: None }
    }

    /// Refuses a `--table` that names none of the `known` tables, and so is most likely a slip.
    pub fn check_names<'a>(&self, known: impl Iterator<Item = &'a str>) -> Result<()> {
        let known: std::collections::BTreeSet<_> = known.collect();
        let is_known = |name: &str| known.iter().any(|table| table.to_lowercase() == name.to_lowercase());
        let Some((name, _)) = self.tables.iter().find(|(name, _)| !is_known(name)) else { return Ok(()) };
        let help = if known.is_empty() {
            "it reads none".into()
        } else {
            format!("it reads {}", Vec::from_iter(known).join(", "))
        };
        Err(Error::usage(format!("the plan reads no table `{name}`\nhelp: {help}")))
    }
}

impl RunOptions {
    pub(crate) fn apply(&self, mut run: Run) -> Result<Run> {
        if let Some(threads) = self.threads {
            run = run.threads(threads.get());
        }
        if let Some(bytes) = self.memory_limit {
            run = run.memory_limit(bytes);
        }
        self.params.iter().try_fold(run, |run, (name, text)| run.param(name, text))
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs a name, `=` and a value")?;
    Ok((name.into(), value.into()))
}

fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let threads = text.parse().ok().filter(|threads: &NonZeroUsize| threads.get() <= MOST_THREADS);
    threads.ok_or_else(|| format!("it must be a number from 1 to {MOST_THREADS}"))
}

/// Bytes from a number and a unit: `KB` to `TB` count in thousands, and `K`, `KiB` and so on in 1024s.
fn size(text: &str) -> Result<usize, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let power = ["k", "m", "g", "t"].iter().position(|prefix| unit.starts_with(prefix));
    let factor = match (power, &unit[power.map_or(0, |_| 1)..]) {
        (None, "" | "b") => Some(1.0),
        (Some(power), "" | "ib") => Some(1024f64.powi(power as i32 + 1)),
        (Some(power), "b") => Some(1000f64.powi(power as i32 + 1)),
        _ => None,
    };
    let bytes = number.trim().parse::<f64>().ok().zip(factor).map(|(number, factor)| number * factor);
    bytes.filter(|&bytes| bytes >= 1.0).map(|bytes| bytes as usize).ok_or("it must be a size such as 512MiB or 2GB")
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_take_decimal_and_binary_units() {
        let sizes = ["4096", "1.5 GiB", "2GB", "64m", "0", "5 lb"].map(|text| super::size(text).ok());
        assert_eq!(sizes, [Some(4096), Some(3 << 29), Some(2_000_000_000), Some(64 << 20), None, None]);
    }
}
