//! Functions on text that are more than one call of a native.

use planc_plan::Primitive::{ByteLength, Multiply};
use planc_plan::{Expr, ExprKind, Function, Result};
use planrun_abi::SqlType::{BigInt, Blob, Varchar};

use super::Scalars;
use crate::builder::Builder;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Text";
    all.add("||(a ANY, b ANY) VARCHAR", "Both as text, joined. Two BLOBs give a BLOB.", |at, [a, b]| {
        if (a.ty, b.ty) == (Blob, Blob) { at.call("_join_bytes", [a, b]) } else { join(at, [a, b]) }
    });
    all.add_variadic("concat(value ANY...) VARCHAR", "The values that are not NULL as text, joined.", |at, args| {
        join(at, args.into_iter().map(|arg| or_empty(at, arg)))
    });
    all.add_variadic(
        "concat_ws(separator VARCHAR, value ANY...) VARCHAR",
        "The values that are not NULL as text, with the separator between them.",
        |at, mut args| {
            let separator = args.remove(0);
            let pieces = args.into_iter().map(|arg| Ok(or_empty(at, join(at, [separator.clone(), arg])?)));
            let joined = join(at, pieces.collect::<Result<Vec<_>>>()?)?;
            at.call("_without_prefix", [joined, separator])
        },
    );
    all.add("strlen octet_length(text VARCHAR) BIGINT", "The length in bytes.", |at, [text]| Ok(bytes(at, text)));
    all.add("octet_length length(bytes BLOB) BIGINT", "The length in bytes.", |at, [blob]| Ok(bytes(at, blob)));
    all.add("bit_length(text VARCHAR) BIGINT", "The length in bits.", |at, [text]| {
        Ok(at.by_constant(Multiply, bytes(at, text), 8))
    });
    all.forward(
        "lpad(text VARCHAR, length BIGINT, fill VARCHAR = ' ') VARCHAR",
        "Fills on the left, or cuts on the right, to this length.",
        "_pad_left",
    );
    all.forward(
        "rpad(text VARCHAR, length BIGINT, fill VARCHAR = ' ') VARCHAR",
        "Fills or cuts on the right to this length.",
        "_pad_right",
    );
}

/// Joins the pieces in one call, however they were grouped.
pub(super) fn join(at: Builder, pieces: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    let mut flat = Vec::new();
    for piece in pieces {
        match piece.kind {
            ExprKind::Call(Function::Native(native), inner) if native.name == "_join" => flat.extend(inner),
            _ => flat.push(at.cast(piece, Varchar)),
        }
    }
    if flat.len() > 1 { at.call("_join", flat) } else { Ok(flat.pop().unwrap_or_else(|| at.text(""))) }
}

fn or_empty(at: Builder, value: Expr) -> Expr {
    at.coalesce([at.cast(value, Varchar), at.text("")])
}

fn bytes(at: Builder, string: Expr) -> Expr {
    at.primitive(ByteLength, [string], BigInt)
}
