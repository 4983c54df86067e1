//! What generated code and the runtime agree on.
//!
//! Every layout, signature and descriptor that crosses the boundary of an image is declared here and
//! nowhere else. A change to any of them needs a new [`ABI_VERSION`].

mod call;
mod error;
mod graph;
mod id;
mod image;
mod kernel;
mod schema;
mod search;
mod string;
mod types;
mod value;
mod window;

pub use call::*;
pub use error::{Error, Fault, Result};
pub use graph::*;
pub use id::{Id, IdVec};
pub use image::*;
pub use kernel::*;
pub use schema::{ColumnSchema, FileFormat, POSITION_COLUMN, TableOptions, TableSchema};
pub use search::{Search, TableOrder};
pub use string::Str;
pub use types::{Physical, SqlType};
pub use value::{Cell, Interval, Value};
pub use window::*;

/// The runtime refuses an image with any other version.
pub const ABI_VERSION: u32 = 1;

/// The most rows that one call of a kernel sees.
pub const BATCH_ROWS: usize = 2048;
