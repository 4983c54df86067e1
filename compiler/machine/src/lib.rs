//! Machine values and control flow over LLVM.
//!
//! This is the only crate that touches inkwell. It knows nothing of SQL. Nothing here returns an error: LLVM refuses
//! only ill-formed code, which is a bug in the compiler.

mod arithmetic;
mod code;
mod control;
mod debug;
mod debug_batch;
mod memory;
mod module;
mod target;
mod value;

pub use arithmetic::{Float, Int};
pub use code::Code;
pub use control::{Block, Variable};
pub use debug::{DebugType, Place};
pub use debug_batch::DebugArray;
pub use inkwell::context::Context;
pub use memory::Region;
pub use module::{Jit, Module, Word};
pub use target::{Architecture, Effort, Target};
pub use value::{Ty, Val};

/// The major version of the LLVM in use.
pub fn llvm_version() -> u32 {
    inkwell::support::get_llvm_version().0
}

/// Unwraps what inkwell's builder returns.
#[track_caller]
fn built<T, E: std::fmt::Debug>(result: Result<T, E>) -> T {
    result.expect("the compiler generated ill-formed code")
}
