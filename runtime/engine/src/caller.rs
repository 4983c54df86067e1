//! Calls into generated code, and the runtime's side of the calls that come back.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use planrun_abi::{
    Cell, Context, Error, Failure, Global, Id, Kernel, KernelId, Outcome, Result, Runtime, ScalarId, SqlType, Str,
    Value, Vector,
};
use planrun_batch::Location;
use planrun_functions::Scratch;

use crate::execution::Execution;
use crate::float_sum;
use crate::groups::{GroupMemory, collection, sketch};
use crate::rows::Row;

static RUNTIME: Runtime = Runtime {
    raise,
    refill,
    keep,
    float_sum_admit: float_sum::admit,
    float_sum_merge: float_sum::merge,
    float_sum_value: float_sum::value,
    covariance: float_sum::covariance,
    sketch_estimate: sketch::estimate,
    collection_reserve: collection::reserve,
    collection_push: collection::push,
    collection_merge: collection::merge,
    collection_select: collection::select,
    collection_pick: collection::pick,
    collection_join: collection::join,
};

/// One thread's means of calling kernels.
pub struct Caller<'a> {
    pub execution: &'a Execution<'a>,
    pub scratch: Scratch,
    /// What [`Context::state`] and [`Context::memory`] are in the calls that follow.
    pub state: (*mut u8, *mut GroupMemory),
    /// What [`Context::argument`] is in the calls that follow.
    pub argument: u64,
    globals: Vec<Global>,
    computed: Vec<bool>,
    /// What native functions keep between rows, for each kernel.
    sites: Vec<Vec<Option<Box<dyn Any + Send>>>>,
}

/// A kernel that did not finish.
pub struct Failed {
    error: Error,
    /// The row of the batch, if the error is about one.
    row: Option<usize>,
}

/// What unwinds through generated frames.
enum Thrown {
    Raised { site: u32, failure: Failure, detail: u32 },
    Runtime(Error),
}

impl<'a> Caller<'a> {
    pub fn new(execution: &'a Execution<'a>) -> Self {
        let plan = &execution.program.plan;
        let params = execution.params.iter().zip(&plan.params).map(|(value, param)| global(value, param.ty));
        let unknown = Global { value: Cell::default(), outcome: Outcome::Failed };
        Self {
            execution,
            scratch: Scratch { now: execution.settings.now, ..Scratch::default() },
            state: (std::ptr::null_mut(), std::ptr::null_mut()),
            argument: 0,
            globals: params.chain(plan.graph.scalars.iter().map(|_| unknown)).collect(),
            computed: vec![false; plan.graph.scalars.len()],
            sites: plan.kernels.iter().map(|_| Vec::new()).collect(),
        }
    }

    /// Makes scalar sub-plans ready for a kernel. One that fails raises its error only where its value is used.
    pub fn demand(&mut self, scalars: &[ScalarId]) {
        for &scalar in scalars {
            if !std::mem::replace(&mut self.computed[scalar.index()], true)
                && let Ok(value) = self.execution.scalar(scalar)
            {
                let ty = self.execution.graph.scalars[scalar].ty;
                self.globals[self.execution.params.len() + scalar.index()] = global(value, ty);
            }
        }
    }

    /// Runs a kernel.
    ///
    /// # Safety
    /// `vectors` and [`Caller::state`] are what the kernel was generated for, and each vector has `rows` rows.
    pub unsafe fn call(&mut self, kernel: KernelId, vectors: &[Vector], rows: usize) -> Result<(), Failed> {
        let program = self.execution.program;
        std::mem::swap(&mut self.scratch.sites, &mut self.sites[kernel.index()]);
        let mut context = Context {
            runtime: &RUNTIME,
            natives: program.natives[kernel.index()].as_ptr(),
            globals: self.globals.as_ptr(),
            scratch: (&raw mut self.scratch).cast(),
            state: self.state.0.cast(),
            memory: self.state.1.cast(),
            argument: self.argument,
            failed_row: 0,
        };
        // SAFETY: the caller vouches for the arguments.
        let call = || unsafe { program.kernel::<Kernel>(kernel)(&mut context, vectors.as_ptr(), rows as u64) };
        let outcome = catch_unwind(AssertUnwindSafe(call));
        std::mem::swap(&mut self.scratch.sites, &mut self.sites[kernel.index()]);
        outcome.map_err(|thrown| self.explain(kernel, thrown, context.failed_row as usize))
    }

    /// Runs a kernel whose vectors are plain arrays of one length, without NULLs.
    ///
    /// # Safety
    /// As for [`Caller::call`].
    pub unsafe fn call_on<const N: usize>(
        &mut self,
        kernel: KernelId,
        arrays: [*mut u8; N],
        rows: usize,
    ) -> Result<()> {
        let vectors = arrays.map(|data| Vector { data, valid: std::ptr::null_mut() });
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.call(kernel, &vectors, rows) }.map_err(|failed| failed.error)
    }

    #[cold]
    fn explain(&mut self, kernel: KernelId, thrown: Box<dyn Any + Send>, row: usize) -> Failed {
        let (site, failure, detail) = match thrown.downcast().map(|thrown| *thrown) {
            Ok(Thrown::Raised { site, failure, detail }) => (site, failure, detail),
            Ok(Thrown::Runtime(error)) => return Failed { error, row: None },
            Err(panic) => resume_unwind(panic),
        };
        let site = &self.execution.program.plan.kernels[kernel].sites[site as usize];
        let cause = match failure {
            Failure::Overflow => format!("overflow: the result does not fit {}", site.ty),
            Failure::DivisionByZero => "division by zero".into(),
            Failure::Native => std::mem::take(&mut self.scratch.failure),
            Failure::Deferred => {
                let error = self.execution.scalar(ScalarId(detail)).clone().expect_err("only a failure is deferred");
                return Failed { error, row: None };
            }
        };
        Failed { error: Error::data(format!("{cause}\n  --> {}\n  in: {}", site.place, site.text)), row: Some(row) }
    }
}

impl Failed {
    /// The error, with the place in the data if `locate` knows it.
    pub fn located(mut self, locate: impl FnOnce(usize) -> Option<Location>) -> Error {
        if let Some(location) = self.row.and_then(locate) {
            self.error.message += &format!("\n  at: {location}");
        }
        self.error
    }
}

/// Runs `work`, and turns a panic, which is a bug, into an error.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::system(format!("internal error: {}", text.unwrap_or("a panic"))))
    })
}

/// Unwraps the result of a call from generated code, or unwinds to whoever called that code.
pub fn or_throw<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| resume_unwind(Box::new(Thrown::Runtime(error))))
}

fn global(value: &Value, ty: SqlType) -> Global {
    Global { value: value.to_cell(ty), outcome: if *value == Value::Null { Outcome::Null } else { Outcome::Value } }
}

/// Its fixed name is for a debugger to break on.
#[unsafe(export_name = "planc_raise")]
unsafe extern "C-unwind" fn raise(site: u32, failure: Failure, detail: u32) -> ! {
    resume_unwind(Box::new(Thrown::Raised { site, failure, detail }))
}

unsafe extern "C-unwind" fn refill(context: *mut Context, partition: u64) {
    // SAFETY: only kernels that are given group memory call this.
    or_throw(unsafe { &mut *(*context).memory.cast::<GroupMemory>() }.refill(partition as usize));
}

unsafe extern "C-unwind" fn keep(context: *mut Context, view: *mut Str) {
    let row = std::iter::once(Row(view.expose_provenance()));
    // SAFETY: only kernels that are given group memory call this, with a live view in a row of their own.
    or_throw(unsafe { (*(*context).memory.cast::<GroupMemory>()).store.keep_strings(row, &[0]) });
}
