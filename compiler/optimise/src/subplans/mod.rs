//! Decides what is computed once and read many times.

pub mod arrange;
