//! LIKE, its special cases, and regular expressions.

use planc_plan::{Diagnostic, Expr, Primitive, Result};
use planrun_abi::SqlType::Boolean;
use planrun_functions::LikeToken;

use super::{Scalars, check_constants};
use crate::builder::Builder;
use crate::literal;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Patterns";
    all.add(
        "like like_escape ~~(text VARCHAR, pattern VARCHAR, escape VARCHAR = '') BOOLEAN",
        "`text LIKE pattern ESCAPE escape`: `%` matches any text and `_` one character.",
        like,
    );
    all.add(
        "ilike ilike_escape ~~*(text VARCHAR, pattern VARCHAR, escape VARCHAR = '') BOOLEAN",
        "`text ILIKE pattern ESCAPE escape`: LIKE that ignores case.",
        |at, [text, pattern, escape]| {
            let lower = |text| at.call("lower", [text]);
            like(at, [lower(text)?, lower(pattern)?, lower(escape)?])
        },
    );
    all.add("starts_with prefix ^@(text VARCHAR, start VARCHAR) BOOLEAN", "Whether it starts so.", |at, args| {
        search(at, "_starts_with", ["", "%"], args)
    });
    all.add("ends_with suffix(text VARCHAR, end VARCHAR) BOOLEAN", "Whether it ends so.", |at, args| {
        search(at, "_ends_with", ["%", ""], args)
    });
    all.add("contains(text VARCHAR, part VARCHAR) BOOLEAN", "Whether the part occurs in it.", |at, args| {
        search(at, "_contains", ["%", "%"], args)
    });
    all.add(
        "regexp_matches regexp_like ~(text VARCHAR, pattern VARCHAR, options VARCHAR = '') BOOLEAN",
        "Whether the regular expression matches anywhere.",
        |at, args: [Expr; 3]| regexp(at, "_regexp_matches", args.into()),
    );
    all.add(
        "regexp_full_match similar_to(text VARCHAR, pattern VARCHAR, options VARCHAR = '') BOOLEAN",
        "Whether it matches the whole text, as `SIMILAR TO` asks.",
        |at, args: [Expr; 3]| regexp(at, "_regexp_full_match", args.into()),
    );
    all.add(
        "regexp_extract(text VARCHAR, pattern VARCHAR, group BIGINT = 0, options VARCHAR = '') VARCHAR",
        "A group of the first match, or the empty string.",
        |at, [text, pattern, group, options]| regexp(at, "_regexp_extract", vec![text, pattern, options, group]),
    );
    all.add(
        "regexp_substr(text VARCHAR, pattern VARCHAR) VARCHAR",
        "The first match, or NULL.",
        |at, args: [Expr; 2]| regexp(at, "_regexp_substr", args.into()),
    );
    all.add(
        "regexp_extract(text VARCHAR, pattern VARCHAR, options VARCHAR) VARCHAR",
        "The first match, or the empty string.",
        |at, [text, pattern, options]| regexp(at, "_regexp_extract", vec![text, pattern, options, at.bigint(0)]),
    );
    all.add(
        "regexp_replace(text VARCHAR, pattern VARCHAR, replacement VARCHAR, options VARCHAR = '') VARCHAR",
        "Replaces the first match. `\\1` to `\\9` stand for its groups and `\\0` for all of it.",
        |at, [text, pattern, new, options]| regexp(at, "_regexp_replace", vec![text, pattern, options, new]),
    );
    all.add(
        "regexp_count(text VARCHAR, pattern VARCHAR, options VARCHAR = '') BIGINT",
        "How often it matches.",
        |at, args: [Expr; 3]| regexp(at, "_regexp_count", args.into()),
    );
}

fn like(at: Builder, [text, pattern, escape]: [Expr; 3]) -> Result<Expr> {
    let (Some(written), Some(escape_text)) = (literal::text(&pattern), literal::text(&escape)) else {
        return at.call("_like_pattern", [text, pattern, escape]);
    };
    let tokens = LikeToken::parse(written, escape_text).map_err(|message| Diagnostic::new(pattern.span, message))?;
    let spelled = tokens.into_iter().map(|token| match token {
        LikeToken::AnyText => "%".to_owned(),
        LikeToken::AnyCharacter => "_".to_owned(),
        LikeToken::Text(text) => escaped(&text),
    });
    Ok(at.primitive(Primitive::Like, [text, at.text(&spelled.collect::<String>())], Boolean))
}

fn search(at: Builder, native: &str, [before, after]: [&str; 2], [text, part]: [Expr; 2]) -> Result<Expr> {
    let Some(written) = literal::text(&part) else { return at.call(native, [text, part]) };
    Ok(at.primitive(Primitive::Like, [text, at.text(&format!("{before}{}{after}", escaped(written)))], Boolean))
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_")
}

fn regexp(at: Builder, native: &str, args: Vec<Expr>) -> Result<Expr> {
    check_constants(at, native, at.text(""), &args[1..])?;
    at.call(native, args)
}
