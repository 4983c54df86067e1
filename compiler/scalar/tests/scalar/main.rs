//! Runs generated code through the JIT, against plain Rust.

mod convert;
mod exact;
mod floats;
mod harness;
mod keys;
mod logic;
mod samples;
mod strings;
