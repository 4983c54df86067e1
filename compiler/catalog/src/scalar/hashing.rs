//! Hashes of any values, and numbers in other bases.

use planc_plan::Primitive::BitAnd;
use planc_plan::{Expr, Result};
use planrun_abi::SqlType::*;

use super::Scalars;
use crate::builder::Builder;

const HASH_OF_NULL: u64 = 0xbf58_476d_1ce4_e5b9;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Hashes and encodings";
    all.add_variadic(
        "hash(value ANY...) DECIMAL(20,0)",
        "A 64-bit hash that is never NULL. It equals DuckDB's for integers, text, dates and times.",
        |at, args| {
            let or_null = |hash| at.coalesce([hash, at.bigint(HASH_OF_NULL.cast_signed())]);
            let hashes = args.into_iter().map(|arg| hash(at, arg).map(or_null));
            at.call_as("_combine_hashes", hashes.collect::<Result<Vec<_>>>()?, Decimal { precision: 20, scale: 0 })
        },
    );
    all.forward(
        "to_base(number BIGINT, base BIGINT, digits BIGINT = 0) VARCHAR",
        "The number in a base from 2 to 36, with at least so many digits.",
        "_to_base",
    );
}

/// Values that are equal hash alike.
fn hash(at: Builder, value: Expr) -> Result<Expr> {
    let hashed = match value.ty {
        Boolean | TinyInt | SmallInt | Integer | Date => {
            at.by_constant(BitAnd, at.retype(value, BigInt), u32::MAX.into())
        }
        BigInt | Time | Timestamp | TimestampTz => at.retype(value, BigInt),
        Real | Double | Decimal { .. } | Blob => value,
        Interval => at.call("_interval_length", [value])?,
        Varchar => at.call("encode", [value])?,
    };
    at.call("_hash", [hashed])
}
