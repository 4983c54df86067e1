//! Tests of the whole product, as its users drive it.

mod answers;
mod commands;
mod images;
mod support;
