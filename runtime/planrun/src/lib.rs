//! Loads compiled query plans and runs them on data files.
//!
//! ```no_run
//! use planrun::{Destination, Format, Image};
//!
//! let image = Image::load("revenue.so")?;
//! let run = image.plan(None)?.run().data("data").param("since", "2026-01-01")?;
//! run.write(Format::Csv, Destination::file("revenue.csv")?)?;
//! # Ok::<(), planrun::Error>(())
//! ```
//!
//! An image is native code: load only one that you would trust as a program.

pub mod attached;
mod batches;
pub mod cli;
mod cpu;
pub mod elf;
mod image;
mod inputs;
mod profile;
mod resources;
mod rows;
mod run;

pub use arrow_array;
pub use image::{Image, Plan};
pub use planrun_abi::{ColumnSchema, Error, Fault, ParamSchema, Result, SqlType, TableSchema, Value};
pub use planrun_tables::Locations;
pub use planrun_write::{Destination, Format};
pub use profile::{OperatorProfile, Profile};
pub use run::Run;
