//! Functions that return rows, as a number of rows and the value of each.

use planc_plan::Primitive::{Add, Multiply};
use planc_plan::{Expr, Result, Span};
use planrun_abi::SqlType::BigInt;

use crate::builder::Builder;
use crate::registry::{CATALOG, Overloads, fixed};
use crate::signature::Signature;
use crate::unify::HUGE_INTEGER;
use crate::{Arg, common_type, literal};

/// How many rows there are, and the value of one.
type Rows = (Expr, Expr);
pub(crate) type Expansion = Box<dyn Fn(Builder, Expr, Vec<Expr>) -> Result<Rows> + Send + Sync>;
type Tables = Overloads<Expansion>;

/// Whether `name` is a function that returns rows.
pub fn is_table_function(name: &str) -> bool {
    CATALOG.tables.has(name)
}

/// The number of rows that a call returns and the value in row `index`, or `None` if `name` does not return rows.
///
/// The value repeats the arguments, so it is cheap only if they are columns or constants.
pub fn table_function(name: &str, args: Vec<Arg>, index: Expr, span: Span) -> Result<Option<(Expr, Expr)>> {
    if !is_table_function(name) {
        return Ok(None);
    }
    let (expansion, args) = CATALOG.tables.resolve(name, args, span)?;
    expansion(Builder { span }, index, args).map(Some)
}

pub(crate) fn declarations() -> Tables {
    let mut all = Tables::new("Functions that return rows");
    all.add("generate_series(stop BIGINT) BIGINT", "The integers from 0 to `stop`.", |at, index, [stop]| {
        integers(at, index, [at.bigint(0), stop, at.bigint(1)], true)
    });
    all.add(
        "generate_series(start BIGINT, stop BIGINT, step BIGINT = 1) BIGINT",
        "The integers from `start` to `stop`.",
        |at, index, args| integers(at, index, args, true),
    );
    all.add(
        "generate_series(start STAMP, stop STAMP, step INTERVAL) STAMP",
        "The times from `start` to `stop`, each a step after the one before.",
        |at, index, args| times(at, index, args, true),
    );
    all.add("range(stop BIGINT) BIGINT", "The integers from 0, short of `stop`.", |at, index, [stop]| {
        integers(at, index, [at.bigint(0), stop, at.bigint(1)], false)
    });
    all.add(
        "range(start BIGINT, stop BIGINT, step BIGINT = 1) BIGINT",
        "The integers from `start`, short of `stop`.",
        |at, index, args| integers(at, index, args, false),
    );
    all.add(
        "range(start STAMP, stop STAMP, step INTERVAL) STAMP",
        "The times from `start`, short of `stop`.",
        |at, index, args| times(at, index, args, false),
    );
    all.add(
        "string_to_table string_split string_to_array str_split split(text VARCHAR, separator VARCHAR) VARCHAR",
        "The pieces between separators. `unnest(string_split(text, separator))` is the same.",
        |at, index, [text, separator]| pieces(at, index, [text, separator, at.text("l")]),
    );
    all.add(
        "regexp_split_to_table regexp_split_to_array string_split_regex str_split_regex(\
         text VARCHAR, pattern VARCHAR, options VARCHAR = '') VARCHAR",
        "The pieces between the matches of a regular expression.",
        pieces,
    );
    all.add(
        "regexp_extract_all(text VARCHAR, pattern VARCHAR, group BIGINT = 0, options VARCHAR = '') VARCHAR",
        "A group of each match of a regular expression.",
        |at, index, [text, pattern, group, options]| {
            let count = at.call("_regexp_count", [text.clone(), pattern.clone(), options.clone()])?;
            Ok((count, at.call("_nth_match", [text, pattern, options, group, index])?))
        },
    );
    all
}

impl Tables {
    fn add<const N: usize>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        expand: fn(Builder, Expr, [Expr; N]) -> Result<Rows>,
    ) {
        self.push(Signature::parse(signature, doc), Box::new(move |at, index, args| expand(at, index, fixed(args))));
    }
}

fn integers(at: Builder, index: Expr, [start, stop, step]: [Expr; 3], inclusive: bool) -> Result<Rows> {
    let count = at.call("_series_length", [start.clone(), stop, step.clone(), at.boolean(inclusive)])?;
    // The distance from the start may exceed a BIGINT although every value is one.
    let distance =
        if literal::integer(&step) == Some(1) { index } else { at.primitive(Multiply, [index, step], HUGE_INTEGER) };
    Ok((count, at.primitive(Add, [start, distance], BigInt)))
}

fn times(at: Builder, index: Expr, [start, stop, step]: [Expr; 3], inclusive: bool) -> Result<Rows> {
    let ty = common_type(start.ty, stop.ty).expect("both are timestamps");
    let count = at.call("_series_length", [start.clone(), stop, step.clone(), at.boolean(inclusive)])?;
    Ok((count, at.cast(at.call("_series_value", [start, step, index])?, ty)))
}

fn pieces(at: Builder, index: Expr, args: [Expr; 3]) -> Result<Rows> {
    Ok((at.call("_piece_count", args.clone())?, at.call("_piece", [&args[..], &[index]].concat())?))
}
