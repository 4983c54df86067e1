//! Values written and read in formats.

use planc_plan::Primitive::{Add, Remainder};
use planc_plan::{Diagnostic, Expr, ExprKind, Result};
use planrun_abi::SqlType::*;

use super::text::join;
use super::{Scalars, check_constants};
use crate::builder::Builder;
use crate::unify::{HUGE_INTEGER, decimal, is_whole, whole_digits};
use crate::{fold, literal};

/// A piece of the format of `format` or `printf`.
enum Piece<'a> {
    Text(&'a str),
    Field {
        /// That of its argument, from 0. Without one it takes the next.
        position: Option<usize>,
        /// As `format` spells it.
        spec: String,
        /// Whether a negative integer shows as its 64 bits.
        is_unsigned: bool,
    },
}

/// Reads the piece at the start of a format, and gives the rest.
type Reader = for<'a> fn(&'a str) -> Option<(Piece<'a>, &'a str)>;

pub(super) fn declare(all: &mut Scalars) {
    all.section = "Formatting";
    all.add_variadic(
        "format(format VARCHAR, value ANY...) VARCHAR",
        "Fills the fields of a constant format, such as `{}`, `{1}`, `{:>10}` and `{:,.2f}`. Without braces it is `printf`.",
        |at, args| {
            let has_braces = literal::text(&args[0]).is_some_and(|format| format.contains('{'));
            fill(at, args, if has_braces { brace_piece } else { printf_piece })
        },
    );
    all.add_variadic(
        "printf(format VARCHAR, value ANY...) VARCHAR",
        "Fills the fields of a constant format, such as `%s`, `%05d` and `%,.2f`. Decimals are written as DOUBLEs.",
        |at, args| fill(at, args, printf_piece),
    );
    all.forward(
        "bar(x DOUBLE, low DOUBLE, high DOUBLE, width DOUBLE = 80) VARCHAR",
        "A bar that fills as much of the width as `x` is of the way from `low` to `high`.",
        "_bar",
    );
    all.add(
        "to_char(x NUMBER, template VARCHAR) VARCHAR",
        "The number in a template of `9 0 . , D G S SG MI PR FM` and quoted text, as in PostgreSQL.",
        |at, [x, template]| {
            check_constants(at, "_to_char", at.double(0.0), std::slice::from_ref(&template))?;
            if x.ty.is_float() {
                return at.call("_to_char", [x, template]);
            }
            let (scale, ty) = (at.scale_of(&x), decimal(whole_digits(x.ty), x.ty.scale()));
            at.call("_to_char", [at.cast(x, ty), scale, template])
        },
    );
    declare_times(all);
}

fn declare_times(all: &mut Scalars) {
    all.add("strftime(time STAMP, format VARCHAR) VARCHAR", "The time in a format of `%` specifiers.", strftime);
    all.add("strftime(format VARCHAR, time STAMP) VARCHAR", "The same.", |at, [format, time]| {
        strftime(at, [time, format])
    });
    all.add(
        "strptime(text VARCHAR, format VARCHAR) STAMP",
        "The time that the text spells. It is a TIMESTAMPTZ if the format has `%z` or `%Z`.",
        strptime,
    );
    all.add("try_strptime(text VARCHAR, format VARCHAR) STAMP", "NULL where the text does not fit.", |at, args| {
        let time = strptime(at, args)?;
        let ty = time.ty;
        Ok(at.expr(ExprKind::Try(Box::new(time)), ty))
    });
    all.add(
        "to_char(time STAMP, template VARCHAR) VARCHAR",
        "The time in a template of `YYYY YY IYYY Q Month Mon MM IW Day Dy ID DDD DD HH24 HH12 MI SS MS US AM TZ OF FM` \
         and quoted text, as in PostgreSQL.",
        |at, [time, template]| {
            check_template(at, &template)?;
            at.call("_to_char", [time, template])
        },
    );
    all.add(
        "to_date(text VARCHAR, template VARCHAR) DATE",
        "The date that the text spells in such a template.",
        |at, args: [Expr; 2]| {
            check_template(at, &args[1])?;
            Ok(at.cast(at.call("_from_char", args)?, Date))
        },
    );
    all.add(
        "to_timestamp(text VARCHAR, template VARCHAR) TIMESTAMPTZ",
        "The instant that it spells.",
        |at, args: [Expr; 2]| {
            check_template(at, &args[1])?;
            Ok(at.cast(at.call("_from_char", args)?, TimestampTz))
        },
    );
}

fn check_template(at: Builder, template: &Expr) -> Result<()> {
    check_constants(at, "_to_char", at.stored(0, Timestamp), std::slice::from_ref(template))
}

fn check_format(at: Builder, format: &Expr) -> Result<()> {
    check_constants(at, "_strftime", at.stored(0, Timestamp), &[format.clone(), at.text("")])
}

fn strftime(at: Builder, [time, format]: [Expr; 2]) -> Result<Expr> {
    check_format(at, &format)?;
    let zone = at.text(if time.ty == TimestampTz { "UTC" } else { "" });
    at.call("_strftime", [time, format, zone])
}

fn strptime(at: Builder, [text, format]: [Expr; 2]) -> Result<Expr> {
    check_format(at, &format)?;
    let has_zone = literal::text(&format).is_some_and(|format| format.replace("%%", "").to_lowercase().contains("%z"));
    Ok(at.cast(at.call("_strptime", [text, format])?, if has_zone { TimestampTz } else { Timestamp }))
}

fn fill(at: Builder, args: Vec<Expr>, read: Reader) -> Result<Expr> {
    let (format, values) = (&args[0], &args[1..]);
    let mistake = |message: String| Diagnostic::new(format.span, message);
    let mut rest = literal::text(format).ok_or_else(|| mistake("the format must be a string literal".to_owned()))?;
    let (mut pieces, mut positions) = (Vec::new(), 0..);
    while !rest.is_empty() {
        let (piece, after) =
            read(rest).ok_or_else(|| mistake(format!("the format has a malformed field at {rest:?}")))?;
        pieces.push(match piece {
            Piece::Text(text) => at.text(text),
            Piece::Field { position, spec, is_unsigned } => {
                let value = position.or_else(|| positions.next()).and_then(|position| values.get(position));
                let value = value.ok_or_else(|| mistake(format!("no argument is given for the field at {rest:?}")))?;
                let is_bits = is_unsigned && value.ty.is_integer();
                field(at, if is_bits { unsigned(at, value.clone()) } else { value.clone() }, &spec)?
            }
        });
        rest = after;
    }
    join(at, pieces)
}

fn field(at: Builder, value: Expr, spec: &str) -> Result<Expr> {
    let wants_text = spec.ends_with('s');
    let ty = match value.ty {
        ty if (is_whole(ty) && !wants_text) || (ty == Boolean && spec.ends_with('d')) => HUGE_INTEGER,
        ty if ty.is_numeric() && !wants_text => Double,
        _ => Varchar,
    };
    if spec == ">s" || (spec.is_empty() && ty != Double) || (spec == ">d" && is_whole(value.ty)) {
        return Ok(at.cast(value, Varchar));
    }
    let sample = if ty == Varchar { at.text("") } else { at.cast(at.bigint(0), ty) };
    match fold::failure(&at.call("_field", [sample, at.text(spec)])?) {
        Some(message) => Err(Diagnostic::new(value.span, message)),
        None => at.call("_field", [at.cast(value, ty), at.text(spec)]),
    }
}

fn unsigned(at: Builder, integer: Expr) -> Expr {
    let modulus = at.stored(1 << 64, HUGE_INTEGER);
    at.primitive(Remainder, [at.primitive(Add, [integer, modulus.clone()], HUGE_INTEGER), modulus], HUGE_INTEGER)
}

/// Text up to the next of `specials`, or one of them that is doubled.
fn plain_piece<'a>(format: &'a str, specials: &[char]) -> Option<(Piece<'a>, &'a str)> {
    match format.find(specials).unwrap_or(format.len()) {
        0 => format[1..].strip_prefix(&format[..1]).map(|rest| (Piece::Text(&format[..1]), rest)),
        end => Some((Piece::Text(&format[..end]), &format[end..])),
    }
}

/// `{[position][:field]}`
fn brace_piece(format: &str) -> Option<(Piece<'_>, &str)> {
    plain_piece(format, &['{', '}']).or_else(|| {
        let (inside, rest) = format.strip_prefix('{')?.split_once('}')?;
        let (position, spec) = inside.split_once(':').unwrap_or((inside, ""));
        let position = if position.is_empty() { None } else { Some(position.parse().ok()?) };
        Some((Piece::Field { position, spec: spec.to_owned(), is_unsigned: false }, rest))
    })
}

/// `%[position$][flags][width][.precision][size]type`
fn printf_piece(format: &str) -> Option<(Piece<'_>, &str)> {
    plain_piece(format, &['%']).or_else(|| {
        let end = format.find(|next: char| next.is_ascii_alphabetic() && !"hlLjzt".contains(next))?;
        let (body, kind) = (format[1..end].trim_end_matches(char::is_alphabetic), &format[end..=end]);
        let (position, body) = match body.split_once('$') {
            Some((position, body)) => (Some(position.parse::<usize>().ok()?.checked_sub(1)?), body),
            None => (None, body),
        };
        let (flags, sizes) = body.split_at(body.find(|next| !"-+ #0,_'".contains(next)).unwrap_or(body.len()));
        let (width, precision) = sizes.split_at(sizes.find('.').unwrap_or(sizes.len()));
        let flag = |choices: &str| {
            choices.chars().find(|&choice| flags.contains(choice)).map(String::from).unwrap_or_default()
        };
        let align = if flags.contains('-') { "<" } else { ">" };
        let kind = if "iu".contains(kind) { "d" } else { kind };
        let spec = [align, &flag("+ "), &flag("#"), &flag("0"), width, &flag(",_'"), precision, kind].concat();
        Some((Piece::Field { position, spec, is_unsigned: "xXo".contains(kind) }, &format[end + 1..]))
    })
}
