//! Preparing and executing runs.

use std::ffi::{c_char, c_int};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatchIterator;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use planrun::{Destination, Error, Format, Result, Run};

use crate::failure::{Failure, guarded, optional, required, status};
use crate::image::LoadedImage;

/// A plan with its data and parameters. Once it is set up, any number of threads may execute it at once.
pub struct PreparedRun {
    run: Run,
    cancel: Arc<AtomicBool>,
}

impl PreparedRun {
    /// Changes the run, or leaves it as it was if that fails.
    fn change(&mut self, error: Option<&mut *mut Failure>, change: impl FnOnce(Run) -> Result<Run>) -> c_int {
        status(error, || change(self.run.clone()).map(|run| self.run = run))
    }
}

/// A run of the plan with a name, or with NULL, of the image's only plan.
///
/// # Safety
/// `plan` is NULL or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_new(
    image: &LoadedImage,
    plan: *const c_char,
    error: Option<&mut *mut Failure>,
) -> Option<Box<PreparedRun>> {
    let cancel = Arc::<AtomicBool>::default();
    // SAFETY: the caller vouches for the string.
    let run =
        guarded(error, || Ok(image.0.plan(unsafe { optional(plan) }?)?.run().cancel_flag(Arc::clone(&cancel)))).ok()?;
    Some(Box::new(PreparedRun { run, cancel }))
}

/// Sets a parameter from its text.
///
/// # Safety
/// `name` and `text` are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_set_param(
    run: &mut PreparedRun,
    name: *const c_char,
    text: *const c_char,
    error: Option<&mut *mut Failure>,
) -> c_int {
    // SAFETY: the caller vouches for the strings.
    run.change(error, |run| unsafe { run.param(required(name)?, required(text)?) })
}

/// Finds each table by its name in a folder, unless it is given otherwise.
///
/// # Safety
/// `folder` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_set_data(
    run: &mut PreparedRun,
    folder: *const c_char,
    error: Option<&mut *mut Failure>,
) -> c_int {
    // SAFETY: the caller vouches for the string.
    run.change(error, |run| Ok(run.data(unsafe { required(folder) }?)))
}

/// Adds a file, folder or glob to a table.
///
/// # Safety
/// `table` and `path` are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_add_files(
    run: &mut PreparedRun,
    table: *const c_char,
    path: *const c_char,
    error: Option<&mut *mut Failure>,
) -> c_int {
    // SAFETY: the caller vouches for the strings.
    run.change(error, |run| unsafe { Ok(run.table(required(table)?, required(path)?)) })
}

/// Takes a table from a stream, which is read to its end and released. Its arrays are kept, not copied.
///
/// # Safety
/// `table` is a C string, and `stream` keeps to the Arrow C stream interface.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_set_stream(
    run: &mut PreparedRun,
    table: *const c_char,
    stream: *mut FFI_ArrowArrayStream,
    error: Option<&mut *mut Failure>,
) -> c_int {
    run.change(error, |run| {
        // SAFETY: the caller vouches for the stream and the string.
        let (reader, table) = unsafe { (RecordBatchStreamReader::from_raw(stream), required(table)?) };
        run.arrow_table(table, reader.map_err(|error| Error::data(format!("cannot read the table {table}: {error}")))?)
    })
}

/// Uses at most so many threads and bytes of state. 0 leaves either as it is.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_run_set_limits(run: &mut PreparedRun, threads: usize, memory: usize) {
    if threads > 0 {
        run.run = run.run.clone().threads(threads);
    }
    if memory > 0 {
        run.run = run.run.clone().memory_limit(memory);
    }
}

/// Runs the plan to its end, and makes `out` a stream of the result, which the caller releases.
///
/// # Safety
/// `out` has room for a stream. What it held is not released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_to_stream(
    run: &PreparedRun,
    out: *mut FFI_ArrowArrayStream,
    error: Option<&mut *mut Failure>,
) -> c_int {
    status(error, || {
        let reader = RecordBatchIterator::new(run.run.batches()?.into_iter().map(Ok), run.run.plan().arrow_schema());
        // SAFETY: the caller vouches for the room.
        unsafe { out.write(FFI_ArrowArrayStream::new(Box::new(reader))) };
        Ok(())
    })
}

/// Runs the plan and writes its result in a format such as "csv". The file appears whole or not at all.
///
/// # Safety
/// `path` and `format` are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_run_to_file(
    run: &PreparedRun,
    path: *const c_char,
    format: *const c_char,
    error: Option<&mut *mut Failure>,
) -> c_int {
    // SAFETY: the caller vouches for the strings.
    status(error, || unsafe {
        run.run.write(required(format)?.parse::<Format>()?, Destination::file(required(path)?)?)
    })
}

/// Makes every execution of the run, now or later, stop with status 130. Any thread may call it.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_run_cancel(run: &PreparedRun) {
    run.cancel.store(true, Ordering::Relaxed);
}

/// Frees a run, or does nothing with NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_run_free(run: Option<Box<PreparedRun>>) {
    drop(run);
}
