//! The operators of JSON, and its functions that take an index or need no path.

use planc_plan::{Expr, Result};

use super::text::join;
use super::{Scalars, check_constants};
use crate::builder::Builder;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "JSON";
    all.add("->(json VARCHAR, path VARCHAR) VARCHAR", "`json_extract`.", |at, args| by_path(at, "json_extract", args));
    all.add("->>(json VARCHAR, path VARCHAR) VARCHAR", "`json_extract_string`.", |at, args| {
        by_path(at, "json_extract_string", args)
    });
    all.add(
        "-> json_extract(json VARCHAR, index BIGINT) VARCHAR",
        "An array's element, counted from 0, or if negative from the end.",
        |at, args| by_index(at, "json_extract", args),
    );
    all.add("->> json_extract_string(json VARCHAR, index BIGINT) VARCHAR", "An element as plain text.", |at, args| {
        by_index(at, "json_extract_string", args)
    });
    all.add(
        "json_array_length(json VARCHAR, path VARCHAR = '$') BIGINT",
        "The number of elements, and 0 for anything but an array.",
        |at, args| by_path(at, "_json_array_length", args),
    );
    all.add(
        "json_type(json VARCHAR, path VARCHAR = '$') VARCHAR",
        "`OBJECT`, `ARRAY`, `VARCHAR`, `UBIGINT`, `BIGINT` (if negative), `DOUBLE`, `BOOLEAN` or `NULL`.",
        |at, args| by_path(at, "_json_type", args),
    );
}

fn by_path(at: Builder, native: &str, args: [Expr; 2]) -> Result<Expr> {
    check_constants(at, native, at.text("null"), &args[1..])?;
    at.call(native, args)
}

fn by_index(at: Builder, native: &str, [json, index]: [Expr; 2]) -> Result<Expr> {
    at.call(native, [json, join(at, [at.text("$["), index, at.text("]")])?])
}
