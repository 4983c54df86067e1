//! One run of a plan: its data, its parameters and its limits.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planrun_abi::{Error, ParamSchema, Result, Value};
use planrun_batch::{Scan, Sink, Source};
use planrun_engine::{Settings, Tables};
use planrun_tables::{Files, Locations, Progress};
use planrun_value::Rounding;
use planrun_write::{Destination, Format, Writer};

use crate::rows::Rows;
use crate::{Plan, resources};

/// A plan with what it needs to run. It can be run any number of times.
#[derive(Clone)]
pub struct Run {
    plan: Plan,
    params: Vec<Option<Value>>,
    locations: Locations,
    threads: Option<usize>,
    memory_limit: Option<usize>,
    cancel: Arc<AtomicBool>,
    progress: Arc<Progress>,
}

/// The files of each of a plan's tables.
pub(crate) struct Inputs {
    pub files: Vec<Files>,
    progress: Arc<Progress>,
}

impl Run {
    pub(crate) fn new(plan: Plan) -> Self {
        Self {
            params: plan.params().iter().map(|param| param.default.clone()).collect(),
            plan,
            locations: Locations::default(),
            threads: None,
            memory_limit: None,
            cancel: Arc::default(),
            progress: Arc::default(),
        }
    }

    /// Finds each table by its name in a folder, unless it is given otherwise.
    pub fn data(mut self, folder: impl Into<PathBuf>) -> Self {
        self.locations.data = Some(folder.into());
        self
    }

    /// Adds a file, folder or glob to a table.
    pub fn table(mut self, name: &str, path: &str) -> Self {
        self.locations.tables.push((name.into(), path.into()));
        self
    }

    /// Sets where all the tables are.
    pub fn locations(self, locations: Locations) -> Self {
        Self { locations, ..self }
    }

    /// Sets a parameter from its text, which must spell a value of its type exactly.
    pub fn param(mut self, name: &str, text: &str) -> Result<Self> {
        let (position, ParamSchema { name, ty, .. }) = self.find_param(name)?;
        let misspelt = |error| Error::usage(format!("the parameter `{name}` is a {ty}, and `{text}` is not: {error}"));
        self.params[position] = Some(planrun_value::parse(text, *ty, Rounding::Refuse).map_err(misspelt)?);
        Ok(self)
    }

    /// Uses at most this many threads, in place of one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), ..self }
    }

    /// Keeps at most this many bytes of state in memory, in place of most of what the machine allows.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Stops with [`Fault::Cancelled`](crate::Fault::Cancelled) soon after another thread sets the flag.
    pub fn cancel_flag(self, cancel: Arc<AtomicBool>) -> Self {
        Self { cancel, ..self }
    }

    /// Runs the plan and writes its result. A file appears only if the run succeeds.
    pub fn write(&self, format: Format, out: Destination) -> Result<()> {
        self.write_from(&self.inputs()?, format, out)
    }

    /// Runs the plan and returns its rows. This suits small results.
    pub fn rows(&self) -> Result<Vec<Vec<Value>>> {
        let rows = Rows::new(self.plan.output());
        self.execute(&self.inputs()?, &rows)?;
        Ok(rows.finish())
    }

    pub(crate) fn with_progress(self, progress: Arc<Progress>) -> Self {
        Self { progress, ..self }
    }

    /// Checks that every parameter has a value, and finds the files of every table.
    pub(crate) fn inputs(&self) -> Result<Inputs> {
        self.values()?;
        let files = self.plan.tables().iter().map(|table| planrun_tables::find(table, &self.locations));
        Ok(Inputs { files: files.collect::<Result<_>>()?, progress: Arc::clone(&self.progress) })
    }

    pub(crate) fn write_from(&self, inputs: &Inputs, format: Format, out: Destination) -> Result<()> {
        let writer = Writer::new(format, self.plan.name(), self.plan.output(), out)?;
        self.execute(inputs, &writer)?;
        writer.finish()
    }

    fn execute(&self, inputs: &Inputs, sink: &dyn Sink) -> Result<()> {
        let settings = Settings {
            threads: self.threads.unwrap_or_else(resources::threads),
            memory_limit: self.memory_limit.unwrap_or_else(resources::memory_limit),
            spill_folder: std::env::temp_dir(),
            now: resources::now()?,
            cancel: Arc::clone(&self.cancel),
        };
        self.plan.program.run(&self.values()?, inputs, sink, &settings)
    }

    fn values(&self) -> Result<Vec<Value>> {
        let value = |(value, ParamSchema { name, ty, .. }): (&Option<Value>, &ParamSchema)| {
            let missing = || {
                Error::usage(format!(
                    "the parameter `{name}`, a {ty}, has no value\nhelp: give it one with --param {name}=VALUE"
                ))
            };
            value.clone().ok_or_else(missing)
        };
        self.params.iter().zip(self.plan.params()).map(value).collect()
    }

    fn find_param(&self, name: &str) -> Result<(usize, &ParamSchema)> {
        let (params, name) = (self.plan.params(), name.trim_start_matches('$'));
        params.iter().enumerate().find(|(_, param)| param.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = params.iter().map(|param| param.name.as_str()).collect::<Vec<_>>().join(", ");
            let help = if known.is_empty() { "it has none".into() } else { format!("it has {known}") };
            Error::usage(format!("the plan has no parameter `{name}`\nhelp: {help}"))
        })
    }
}

impl Tables for Inputs {
    fn open(&self, table: usize, scan: Scan) -> Result<Box<dyn Source>> {
        self.files[table].open(scan, &self.progress)
    }
}
