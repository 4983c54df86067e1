//! Generates the code of SQL expressions.
//!
//! This layer knows NULLs, scales, ranges and errors, and nothing of operators. It emits a check only where the
//! plan's facts cannot rule a failure out. Its code calls no compiler-support routine, and gives the same answers on
//! every CPU.

mod calendar;
mod cast;
mod choice;
mod compare;
mod convert;
mod environment;
mod evaluator;
mod exact;
mod float;
mod hash;
mod like;
mod logic;
mod primitive;
mod search;
mod step;
mod string;
mod table;
mod value;

pub use compare::{equal, less, order, order_bits, same};
pub use convert::{emit_converter, has_converter};
pub use environment::Environment;
pub use evaluator::Evaluator;
pub use hash::hash;
pub use string::{View, string_word};
pub use value::{SqlValue, literal, stored_type};
