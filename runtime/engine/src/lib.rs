//! Runs an image's pipelines on every core.
//!
//! The engine executes a [`Graph`](planrun_abi::Graph). It knows no SQL and no file format: whatever depends on the
//! query is a kernel of the image, and tables and results come and go through the traits of `planrun_batch`.
//!
//! The graph and the kernels are trusted to agree, as the parts of any program are. That is what the `unsafe` blocks
//! here mean when they appeal to a layout.

mod batch;
mod caller;
mod dictionary;
mod execution;
mod float_sum;
mod gates;
mod groups;
mod join;
mod list;
mod memory;
mod meters;
mod origin;
mod output;
mod overflow;
mod position;
mod recursion;
mod rows;
mod schedule;
mod selection;
mod sort;
mod spill;
mod window;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planrun_abi::{Converter, Error, KernelId, NativeFn, PlanManifest, Result, TableSchema, Value};
use planrun_batch::{Scan, Sink, Source};

use crate::execution::Execution;
pub use crate::meters::{Measured, Meters};

/// Each thread reads and writes through buffers of its own, so beyond two there is one for this much memory.
const THREAD_BYTES: usize = 32 << 20;

/// A plan with its code.
pub struct Program {
    plan: PlanManifest,
    tables: Vec<Arc<TableSchema>>,
    kernels: Vec<usize>,
    natives: Vec<Vec<NativeFn>>,
}

/// Opens the tables of a plan.
pub trait Tables: Sync {
    /// Starts a scan of the table at a position in the plan.
    fn open(&self, table: usize, scan: Scan) -> Result<Box<dyn Source>>;
}

/// How to run a plan. Only `now` can change its answer.
#[derive(Clone)]
pub struct Settings {
    /// The most threads at work at once, the caller's included.
    pub threads: usize,
    /// The most bytes of state.
    pub memory_limit: usize,
    /// Where state goes that does not fit.
    pub spill_folder: PathBuf,
    /// What `now()` gives, in microseconds.
    pub now: i64,
    /// Ends the run soon after it is set.
    pub cancel: Arc<AtomicBool>,
    /// Where to count what each operator does, if anywhere.
    pub meters: Option<Arc<Meters>>,
}

impl Program {
    /// Joins a plan to its kernels, and finds the native functions it calls.
    ///
    /// # Safety
    /// `kernels` are the addresses of the functions that planc generated for `plan`, in order. They suit this CPU,
    /// and stay mapped while the program lives.
    pub unsafe fn new(mut plan: PlanManifest, kernels: &[*const ()]) -> Result<Self> {
        let find = |symbol: &String| {
            let named =
                |native: &&planrun_functions::Native| symbol.starts_with(native.name) && native.symbol() == *symbol;
            let missing = || Error::plan(format!("it calls {symbol}, which this runtime lacks\nhelp: upgrade planrun"));
            planrun_functions::natives().find(named).map(|native| native.code).ok_or_else(missing)
        };
        let natives =
            plan.kernels.iter().map(|kernel| kernel.natives.iter().map(find).collect()).collect::<Result<_>>()?;
        plan.tables.iter_mut().for_each(|table| *table = table.as_stored());
        let tables = plan.tables.iter().cloned().map(Arc::new).collect();
        let kernels = kernels.iter().map(|kernel| kernel.expose_provenance()).collect();
        Ok(Self { plan, tables, kernels, natives })
    }

    /// What the plan reads and gives.
    pub fn plan(&self) -> &PlanManifest {
        &self.plan
    }

    /// Runs the plan with a value of the right type for each parameter.
    pub fn run(&self, params: &[Value], tables: &dyn Tables, sink: &dyn Sink, settings: &Settings) -> Result<()> {
        assert_eq!(params.len(), self.plan.params.len(), "each parameter has a value");
        let affordable = (settings.memory_limit / THREAD_BYTES).max(2);
        let settings = &Settings { threads: settings.threads.min(affordable), ..settings.clone() };
        caller::catch(|| output::write(&Execution::new(self, params, tables, settings), sink))
    }

    /// # Safety
    /// `F` is the type of function pointer that the graph says the kernel has.
    unsafe fn kernel<F: Copy>(&self, kernel: KernelId) -> F {
        let address = std::ptr::with_exposed_provenance::<()>(self.kernels[kernel.0 as usize]);
        // SAFETY: the caller vouches for the type.
        unsafe { std::mem::transmute_copy(&address) }
    }

    fn converter(&self, kernel: KernelId) -> Converter {
        // SAFETY: only a scanned column's converter is asked for here.
        unsafe { self.kernel(kernel) }
    }
}

/// Locks a mutex. A panic elsewhere ends the run with an error, so poison needs no handling of its own.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
