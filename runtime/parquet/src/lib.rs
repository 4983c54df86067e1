//! The Parquet reader.
//!
//! The `parquet` crate parses the footer and page headers, and handles rare encodings and codecs. Plain and dictionary
//! pages are decoded here, for the wanted rows only. The modules follow the format: a file's `footer` describes each
//! `leaf` column, a row `group` holds a `chunk` of each, and a chunk holds a `dictionary` and a run of `page`s.

mod chunk;
mod codec;
mod column;
mod decode;
mod dictionary;
mod file_bytes;
mod footer;
mod group;
mod leaf;
mod nesting;
mod page;
mod page_reader;
mod part;
mod prune;
mod snappy;
mod source;

use std::sync::Arc;

use planrun_abi::{Result, TableOptions};
use planrun_batch::{Described, Input, Scan, Source};

/// The rows of a Parquet file. Only its footer is read here.
pub fn open(input: Input, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    Ok(Box::new(source::FileSource::new(footer::File::open(input, scan)?)))
}

/// The flat columns of a Parquet file, as its footer tells them.
pub fn describe(input: Input, _options: &TableOptions) -> Result<Described> {
    footer::describe(&input)
}
