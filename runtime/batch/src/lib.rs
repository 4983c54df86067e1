//! Batches of columns, and the traits that readers and writers implement.
//!
//! Invariants of every column: a NULL's value is all zeros, a value lies in the range of its type, a VARCHAR is
//! valid UTF-8, and a code is an index into its dictionary. Generated code relies on each without checking.

mod arena;
mod bits;
mod buffer;
mod column;
mod cpu;
mod fit;
mod guard;
mod input;
mod names;
mod read;
mod trouble;
mod write;

pub use arena::Arena;
pub use bits::{expand_bits, word_at};
pub use buffer::Buffer;
pub use column::{Column, Dictionary, Values};
pub use cpu::{has_avx2, vectorised};
pub use fit::{Fit, Stored, widen_half};
pub use guard::guard;
pub use input::{Described, Input};
pub use names::{match_names, name_key};
pub use read::{Bound, Location, Part, Scan, ScanColumn, Source};
pub use trouble::{Outcome, Trouble};
pub use write::{Chunk, Sink};
