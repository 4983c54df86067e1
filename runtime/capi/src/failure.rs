//! Errors, and the guard that keeps them from crossing into C.

use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use planrun::{Error, Fault, Result};

/// Why a call failed. A function that can fail sets `*error` to one of these, unless `error` is NULL.
pub struct Failure {
    status: c_int,
    message: CString,
}

/// What is to blame: 1 the image, 2 the call, 3 the data, 4 I/O or resources, 130 a cancellation.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_error_status(error: &Failure) -> c_int {
    error.status
}

/// The message, in UTF-8. It lives as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_error_message(error: &Failure) -> *const c_char {
    error.message.as_ptr()
}

/// Frees an error, or does nothing with NULL.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_error_free(error: Option<Box<Failure>>) {
    drop(error);
}

/// Runs `work`, and gives its result or else the status of its failure.
pub fn guarded<T>(error: Option<&mut *mut Failure>, work: impl FnOnce() -> Result<T>) -> Result<T, c_int> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::system("internal error: a panic")));
    outcome.map_err(|Error { fault, message }| {
        // A closed pipe ends a program quietly, but a caller must learn that its result was not all written.
        let status = if fault == Fault::ClosedPipe { Fault::System } else { fault } as c_int;
        if let Some(error) = error {
            let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
            *error = Box::into_raw(Box::new(Failure { status, message }));
        }
        status
    })
}

/// Runs `work`, and gives 0 or else the status of its failure.
pub fn status(error: Option<&mut *mut Failure>, work: impl FnOnce() -> Result<()>) -> c_int {
    guarded(error, work).err().unwrap_or(0)
}

/// The text of an argument that may be NULL.
///
/// # Safety
/// `text` is NULL, or a C string that outlives the result.
pub unsafe fn optional<'a>(text: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the caller vouches for the string.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map(|text| text.to_str().map_err(|_| Error::usage(format!("{text:?} is not UTF-8")))).transpose()
}

/// The text of an argument.
///
/// # Safety
/// As for [`optional`].
pub unsafe fn required<'a>(text: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller vouches for the string.
    unsafe { optional(text) }?.ok_or_else(|| Error::usage("a string that is needed is NULL"))
}
