//! Files in, rows or an error out.

mod csv;
mod describe;
mod harness;
mod json;
mod spellings;
mod streams;
mod xlsx;
