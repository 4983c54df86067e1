//! Tests of the whole product, as its users drive it.

mod answers;
mod builds;
mod commands;
mod debugging;
mod embedding;
mod images;
mod memory;
mod products;
mod profiles;
mod reports;
mod substrait;
mod support;
