//! One run of a plan: its data, its parameters and its limits.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::{RecordBatch, RecordBatchReader};
use planrun_abi::{Error, ParamSchema, Result, Value};
use planrun_batch::{Sink, name_key};
use planrun_engine::{Meters, Settings};
use planrun_tables::{Locations, Progress};
use planrun_value::Rounding;
use planrun_write::{Destination, Format, Writer};

use crate::batches::Batches;
use crate::inputs::{InMemory, Inputs};
use crate::rows::Rows;
use crate::{Plan, Profile, resources};

/// A plan with what it needs to run. It can be run any number of times.
#[derive(Clone)]
pub struct Run {
    plan: Plan,
    params: Vec<Option<Value>>,
    /// For each of the plan's tables, its rows if they were given in memory.
    in_memory: Vec<Option<InMemory>>,
    locations: Locations,
    threads: Option<usize>,
    memory_limit: Option<usize>,
    cancel: Arc<AtomicBool>,
    progress: Arc<Progress>,
    meters: Option<Arc<Meters>>,
}

impl Run {
    pub(crate) fn new(plan: Plan) -> Self {
        Self {
            params: plan.params().iter().map(|param| param.default.clone()).collect(),
            in_memory: vec![None; plan.tables().len()],
            plan,
            locations: Locations::default(),
            threads: None,
            memory_limit: None,
            cancel: Arc::default(),
            progress: Arc::default(),
            meters: None,
        }
    }

    /// The plan that it runs.
    pub fn plan(&self) -> &Plan {
        &self.plan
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

    /// Takes a table from Arrow batches, which are kept and not copied. Columns are matched as a file's are.
    pub fn arrow_table(mut self, name: &str, reader: impl RecordBatchReader) -> Result<Self> {
        let tables = self.plan.tables();
        let position = tables.iter().position(|table| name_key(&table.name) == name_key(name));
        let position = position.ok_or_else(|| unknown("table", name, tables.iter().map(|table| &table.name)))?;
        let unreadable = |error| Error::data(format!("cannot read the table {name}: {error}"));
        let (schema, batches) = (reader.schema(), reader.collect::<Result<_, _>>().map_err(unreadable)?);
        self.in_memory[position] = Some(InMemory { schema, batches });
        Ok(self)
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

    /// Runs the plan and returns its result as batches of [`Plan::arrow_schema`].
    pub fn batches(&self) -> Result<Vec<RecordBatch>> {
        let batches = Batches::new(self.plan.output());
        self.execute(&self.inputs()?, &batches)?;
        Ok(batches.finish())
    }

    /// Runs the plan and returns its rows. This suits small results.
    pub fn rows(&self) -> Result<Vec<Vec<Value>>> {
        let rows = Rows::new(self.plan.output());
        self.execute(&self.inputs()?, &rows)?;
        Ok(rows.finish())
    }

    /// Does `work` with a copy of this run that measures each operator.
    pub fn profile<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<(T, Profile)> {
        let (plan, start) = (self.plan.program.plan(), std::time::Instant::now());
        let meters = Arc::new(Meters::new(&plan.graph));
        let result = work(&Self { meters: Some(Arc::clone(&meters)), ..self.clone() })?;
        Ok((result, Profile::new(plan, &meters, start.elapsed())))
    }

    pub(crate) fn with_progress(self, progress: Arc<Progress>) -> Self {
        Self { progress, ..self }
    }

    /// Checks that every parameter has a value, and finds the files of every table.
    pub(crate) fn inputs(&self) -> Result<Inputs<'_>> {
        self.values()?;
        Inputs::find(self.plan.tables(), &self.in_memory, &self.locations, &self.progress)
    }

    pub(crate) fn write_from(&self, inputs: &Inputs<'_>, format: Format, out: Destination) -> Result<()> {
        let writer = Writer::new(format, self.plan.name(), self.plan.output(), out)?;
        self.execute(inputs, &writer)?;
        writer.finish()
    }

    fn execute(&self, inputs: &Inputs<'_>, sink: &dyn Sink) -> Result<()> {
        let settings = Settings {
            threads: self.threads.unwrap_or_else(resources::threads),
            memory_limit: self.memory_limit.unwrap_or_else(resources::memory_limit),
            spill_folder: std::env::temp_dir(),
            now: resources::now()?,
            cancel: Arc::clone(&self.cancel),
            meters: self.meters.clone(),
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
        let found = params.iter().enumerate().find(|(_, param)| param.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| unknown("parameter", name, params.iter().map(|param| &param.name)))
    }
}

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
    Error::usage(format!(
        "the plan has no {kind} `{name}`\nhelp: it has {}",
        if known.is_empty() { "none" } else { &known }
    ))
}
