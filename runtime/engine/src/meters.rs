//! Measures the rows, time and memory of each operator, for a profile.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use planrun_abi::{Graph, IdVec, OperatorId, StageId};

use crate::lock;

/// The counters of one run.
pub struct Meters {
    operators: IdVec<OperatorId, Arc<Meter>>,
    /// The rows that entered each stage.
    entered: IdVec<StageId, AtomicU64>,
    /// When the feeds of a state last came to an end.
    fed: Mutex<Instant>,
}

/// What one operator did.
#[derive(Clone, Copy, Debug)]
pub struct Measured {
    /// The rows it gave, where they can be told apart from another's.
    pub rows: Option<u64>,
    /// For a scan that skipped some of its table, the rows of the whole, if the files tell.
    pub table_rows: Option<u64>,
    /// Its time on all threads together, and the time that its state then took to be made ready.
    pub time: Duration,
    /// The most memory that its state held.
    pub peak_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Meter {
    nanoseconds: AtomicU64,
    bytes: AtomicU64,
    peak_bytes: AtomicU64,
    pub table_rows: AtomicU64,
}

/// Charges one thread's time to whichever operator it is working for.
pub(crate) struct Stopwatch<'a> {
    meters: &'a Meters,
    running: Option<(OperatorId, Instant)>,
}

impl Meters {
    /// Counters at zero, for a run of a graph.
    pub fn new(graph: &Graph) -> Self {
        Self {
            operators: graph.operators.iter().map(|_| Arc::default()).collect(),
            entered: graph.stages.iter().map(|_| AtomicU64::new(0)).collect(),
            fed: Mutex::new(Instant::now()),
        }
    }

    /// What each of that graph's operators did.
    pub fn read(&self, graph: &Graph) -> Vec<Measured> {
        let measured = |(operator, meter): (&planrun_abi::Operator, &Arc<Meter>)| Measured {
            rows: operator.counted_at.map(|stage| self.entered[stage].load(Relaxed)),
            table_rows: Some(meter.table_rows.load(Relaxed)).filter(|&rows| rows > 0),
            time: Duration::from_nanos(meter.nanoseconds.load(Relaxed)),
            peak_bytes: meter.peak_bytes.load(Relaxed),
        };
        graph.operators.iter().zip(self.operators.iter()).map(measured).collect()
    }

    pub(crate) fn of(&self, operator: OperatorId) -> &Arc<Meter> {
        &self.operators[operator]
    }

    pub(crate) fn stopwatch(&self) -> Stopwatch<'_> {
        Stopwatch { meters: self, running: None }
    }

    pub(crate) fn feeds_ended(&self) {
        *lock(&self.fed) = Instant::now();
    }

    /// Charges an operator with the time since its feeds ended, which went on indexing or sorting.
    pub(crate) fn state_ready(&self, operator: OperatorId) {
        self.operators[operator].spend(*lock(&self.fed));
    }
}

impl Meter {
    pub fn take(&self, bytes: usize) {
        self.peak_bytes.fetch_max(self.bytes.fetch_add(bytes as u64, Relaxed) + bytes as u64, Relaxed);
    }

    pub fn give_back(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes as u64, Relaxed);
    }

    fn spend(&self, since: Instant) {
        self.nanoseconds.fetch_add(since.elapsed().as_nanos() as u64, Relaxed);
    }
}

impl Stopwatch<'_> {
    pub fn count(&self, stage: StageId, rows: usize) {
        self.meters.entered[stage].fetch_add(rows as u64, Relaxed);
    }

    /// Charges the time from now on to another operator, or to none.
    pub fn switch(&mut self, operator: Option<OperatorId>) {
        if let Some((before, since)) = std::mem::replace(&mut self.running, operator.map(|id| (id, Instant::now()))) {
            self.meters.operators[before].spend(since);
        }
    }
}
