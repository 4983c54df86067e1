//! Calls between generated code and the runtime's functions and readers.

use std::ffi::c_void;

use crate::Cell;

/// A SQL function written in Rust.
///
/// `scratch` is the calling worker's `planrun_functions::Scratch`. `site` tells calls apart, so that one can keep
/// its compiled pattern or time zone. No argument is NULL.
pub type NativeFn = unsafe extern "C-unwind" fn(
    scratch: *mut c_void,
    site: u32,
    args: *const Cell,
    count: u32,
    result: *mut Cell,
) -> Outcome;

/// What became of a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Outcome {
    /// The result is NULL.
    Null = 0,
    /// The result is in its cell.
    Value = 1,
    /// It failed, and the runtime holds the reason.
    Failed = 2,
}

/// Why generated code raises an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Failure {
    /// A result does not fit its type.
    Overflow,
    /// The divisor is zero.
    DivisionByZero,
    /// A [`NativeFn`] has just failed, and left the reason in its scratch space.
    Native,
    /// A scalar sub-plan failed earlier, and its value is now needed.
    Deferred,
}

/// Where one field lies in a buffer of text.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct FieldSpan {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset past the last byte.
    pub end: u32,
}

/// Generated code that converts `count` text fields to one type, where they have its plain spelling.
///
/// It writes one value and one byte of `converted` for each field: 1, or 0 with a zero value for a field that it
/// leaves to the reader (empty, quoted, spelled another way, or wrong). It returns how many it left.
/// [`TEXT_PADDING`] bytes on either side of every field must be readable.
pub type Converter = unsafe extern "C-unwind" fn(
    text: *const u8,
    fields: *const FieldSpan,
    count: u32,
    values: *mut u8,
    converted: *mut u8,
) -> u32;

/// How far a [`Converter`] may read before and after a field.
pub const TEXT_PADDING: usize = 64;
