//! One run of a plan: builds each state when it is first needed, and drops it after its last use.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use planrun_abi::{
    Constant, Emit, Error, Fault, Feed, Gate, Graph, Id, Limit, Origin, Result, ScalarId, SlotId, SqlType, State,
    StateId, StateKind, Step, Value,
};

use crate::batch::SpareColumns;
use crate::join::JoinTable;
use crate::memory::{Account, Budget};
use crate::origin::RowSource;
use crate::rows::Row;
use crate::schedule::{Collector, Schedule};
use crate::worker::Worker;
use crate::{Program, Settings, Tables, groups, list, lock, recursion, sort, window};

/// One run of a plan.
pub struct Execution<'a> {
    pub program: &'a Program,
    pub graph: &'a Graph,
    pub params: &'a [Value],
    pub tables: &'a dyn Tables,
    pub settings: &'a Settings,
    pub spare_columns: Mutex<Vec<SpareColumns>>,
    pub shelves: groups::Shelves,
    budget: Arc<Budget>,
    states: Vec<Progress>,
    scalars: Vec<OnceLock<Result<Value>>>,
    zeros: Vec<u8>,
}

/// A state that is ready to be read.
#[derive(Clone)]
pub enum Built {
    Table(Arc<JoinTable>),
    Rows(Arc<dyn RowSource>),
}

/// The states that one feed reads.
#[derive(Default)]
pub struct Needs {
    states: Vec<(StateId, Built)>,
    /// The rows of the feed's origin, if they are known.
    pub rows: Option<u64>,
}

#[derive(Default)]
struct Progress {
    built: Mutex<Option<Built>>,
    /// For a recursion, what its last round added.
    working: Mutex<Option<Built>>,
    /// The feeds that have yet to read it.
    uses: AtomicUsize,
}

impl<'a> Execution<'a> {
    pub fn new(program: &'a Program, params: &'a [Value], tables: &'a dyn Tables, settings: &'a Settings) -> Self {
        let graph = &program.plan.graph;
        let execution = Self {
            program,
            graph,
            params,
            tables,
            settings,
            spare_columns: Mutex::default(),
            shelves: groups::Shelves::default(),
            budget: Budget::new(settings.memory_limit),
            states: graph.states.iter().map(|_| Progress::default()).collect(),
            scalars: graph.scalars.iter().map(|_| OnceLock::new()).collect(),
            zeros: vec![0; graph.states.iter().map(|state| state.layout.width).max().unwrap_or(0)],
        };
        let count = |feeds: &[Feed], times: usize| {
            for state in feeds.iter().flat_map(|feed| execution.read_by(feed)) {
                execution.states[state.index()].uses.fetch_add(times, Relaxed);
            }
        };
        count(&graph.feeds, 1);
        graph.scalars.iter().for_each(|scalar| count(&scalar.feeds, 1));
        for state in graph.states.iter() {
            count(&state.feeds, 1);
            if let StateKind::Recursion(spec) = &state.kind {
                // Any number of rounds may read these.
                const ALWAYS: usize = 1 << 40;
                count(&spec.step, ALWAYS);
                spec.resets.iter().for_each(|&reset| count(&graph.states[reset].feeds, ALWAYS));
            }
        }
        execution
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.settings.cancel.load(Relaxed) {
            return Err(Error { fault: Fault::Cancelled, message: "the run was cancelled".into() });
        }
        Ok(())
    }

    /// A row of zeros, as wide as any, for the address of a NULL row to point to.
    pub fn zeros(&self) -> Row {
        Row(self.zeros.as_ptr().expose_provenance())
    }

    /// The account that a state's memory is charged to.
    pub fn account(&self, state: &State) -> Account {
        let operator = &self.graph.operators[state.operator];
        let meter = self.settings.meters.as_ref().map(|meters| Arc::clone(meters.of(state.operator)));
        self.budget.account(format!("{} at {}", operator.name, operator.place), meter)
    }

    /// Builds the states that a feed reads, unless one of them shows that the feed would give nothing.
    pub fn needs(&self, feed: &Feed) -> Result<Option<Needs>> {
        let mut needs = Needs::default();
        for state in self.read_by(feed) {
            let built = self.need(state)?;
            if matches!(&built, Built::Table(table) if table.is_empty()) && self.requires_partner(feed, state) {
                return Ok(None);
            }
            needs.states.push((state, built));
        }
        if let Origin::Working { state, .. } = feed.origin {
            needs.states.extend(lock(&self.states[state.index()].working).clone().map(|rows| (state, rows)));
        }
        Ok(Some(needs))
    }

    /// Drops the states that a feed was the last to read.
    pub fn release(&self, feed: &Feed) {
        for state in self.read_by(feed) {
            if self.states[state.index()].uses.fetch_sub(1, Relaxed) == 1 {
                self.reset(state);
            }
        }
    }

    /// Drops a state, so that it is built afresh if it is needed again.
    pub fn reset(&self, state: StateId) {
        *lock(&self.states[state.index()].built) = None;
    }

    /// Sets the rows that a recursion's next round reads.
    pub fn set_working(&self, state: StateId, rows: Option<Built>) {
        *lock(&self.states[state.index()].working) = rows;
    }

    /// The value of a scalar sub-plan. The first thread to ask runs it, with a crew of its own.
    pub fn scalar(&self, id: ScalarId) -> &Result<Value> {
        self.scalars[id.index()].get_or_init(|| {
            let scalar = &self.graph.scalars[id];
            let values = self.collect(&scalar.feeds, &OnlyValue(scalar.slot, scalar.ty))?;
            Ok(values.into_iter().flatten().next().unwrap_or(Value::Null))
        })
    }

    pub fn constant(&self, constant: &Constant) -> Result<Value> {
        match constant {
            Constant::Literal(value) => Ok(value.clone()),
            Constant::Computed(call, ty) => {
                let (needs, schedule) = (Needs::default(), Schedule::new());
                let mut worker = Worker::new(self, &needs, &schedule);
                worker.batch.start(1, &[]);
                worker.call(call)?;
                OnlyValue(call.output(), *ty).read(&mut worker)
            }
        }
    }

    /// The positions of the rows that a limit keeps.
    pub fn limit(&self, limit: &Limit) -> Result<std::ops::Range<usize>> {
        let rows = |constant, name: &str, otherwise| match self.constant(constant)? {
            Value::Int(rows) => usize::try_from(rows).map_err(|_| Error::data(format!("{name} is negative: {rows}"))),
            _ => Ok(otherwise),
        };
        let start = rows(&limit.offset, "OFFSET", 0)?;
        Ok(start..start.saturating_add(rows(&limit.count, "LIMIT", usize::MAX)?))
    }

    fn need(&self, id: StateId) -> Result<Built> {
        let mut built = lock(&self.states[id.index()].built);
        if let Some(built) = &*built {
            return Ok(built.clone());
        }
        let state = &self.graph.states[id];
        let fresh = match &state.kind {
            StateKind::Table(spec) => Built::Table(Arc::new(JoinTable::build(self, state, spec)?)),
            StateKind::List { store, limit } => Built::Rows(list::build(self, state, store, limit.as_ref())?),
            StateKind::Groups(spec) => Built::Rows(groups::build(self, state, spec)?),
            StateKind::Total(accumulation) => Built::Rows(groups::total(self, state, accumulation)?),
            StateKind::Sorted(spec) => Built::Rows(sort::build(self, state, spec)?),
            StateKind::Window(spec) => Built::Rows(window::build(self, state, spec)?),
            StateKind::Recursion(spec) => Built::Rows(recursion::build(self, id, spec)?),
        };
        self.settings.meters.iter().for_each(|meters| meters.state_ready(state.operator));
        Ok(built.insert(fresh).clone())
    }

    /// The states that a feed reads, each once. Join tables come first, since an empty one may spare the others.
    pub fn read_by(&self, feed: &Feed) -> Vec<StateId> {
        let mut states = Vec::new();
        for stage in self.graph.chain(feed) {
            match &stage.step {
                Step::Probe(probe) => states.push(probe.table),
                Step::Gates(gates) => states.extend(gates.iter().filter_map(|gate| match gate {
                    Gate::Sieve { key, .. } => Some(key.table),
                    Gate::Predicate { .. } => None,
                })),
                _ => {}
            }
        }
        if let Origin::Rows { state, .. } | Origin::Marked { table: state, .. } = feed.origin {
            states.push(state);
        }
        let mut seen = std::collections::HashSet::new();
        states.retain(|state| seen.insert(*state));
        states
    }

    /// Whether a row must have a partner in `table` to get to the end of the feed.
    fn requires_partner(&self, feed: &Feed, table: StateId) -> bool {
        for stage in self.graph.chain(feed) {
            match &stage.step {
                Step::Gates(gates)
                    if gates.iter().any(|gate| matches!(gate, Gate::Sieve { key, .. } if key.table == table)) =>
                {
                    return true;
                }
                Step::Probe(probe) if probe.table == table => {
                    return matches!(probe.emit, Emit::Pairs | Emit::Matched | Emit::Nothing);
                }
                _ => {}
            }
        }
        false
    }
}

impl Needs {
    pub fn table(&self, id: StateId) -> &Arc<JoinTable> {
        match self.get(id) {
            Built::Table(table) => table,
            Built::Rows(_) => unreachable!("only a join table is probed"),
        }
    }

    /// Lets go of all states but these.
    pub fn keep_only(&mut self, states: &[StateId]) {
        self.states.retain(|(state, _)| states.contains(state));
    }

    /// The same needs, with some states added or put in the place of others.
    pub fn with(&self, states: impl IntoIterator<Item = (StateId, Built)>) -> Self {
        Self { states: states.into_iter().chain(self.states.iter().cloned()).collect(), rows: self.rows }
    }

    pub fn row_source(&self, id: StateId) -> &dyn RowSource {
        match self.get(id) {
            Built::Rows(rows) => &**rows,
            Built::Table(_) => unreachable!("a join table is read by its marks"),
        }
    }

    fn get(&self, id: StateId) -> &Built {
        &self.states.iter().find(|(state, _)| *state == id).expect("a feed's states are built before it runs").1
    }
}

/// Collects the value in a slot of the only row.
struct OnlyValue(SlotId, SqlType);

impl OnlyValue {
    fn read(&self, worker: &mut Worker<'_>) -> Result<Value> {
        // SAFETY: the batch's strings are alive.
        Ok(worker.batch.flat(self.0)?.get(0).map_or(Value::Null, |cell| unsafe { Value::from_cell(&cell, self.1) }))
    }
}

impl Collector for OnlyValue {
    type Local = Option<Value>;

    fn local(&self) -> Self::Local {
        None
    }

    fn take(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()> {
        *local = Some(self.read(worker)?);
        Ok(())
    }
}
