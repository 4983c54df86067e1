//! What a function takes, and how well given arguments fit that.

use std::fmt;

use planc_plan::{Expr, Result, Span};
use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;
use planrun_functions::Native;

use crate::cast::{convert, implicit_cost};
use crate::{Arg, literal, unify};

/// One overload's names, parameters and line of the reference page.
pub(crate) struct Signature {
    pub names: Vec<&'static str>,
    pub params: Vec<Param>,
    pub variadic: bool,
    pub result: String,
    pub doc: &'static str,
}

pub(crate) struct Param {
    pub name: &'static str,
    pub class: Class,
    pub default: Option<&'static str>,
}

/// The types that a parameter takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    /// What converts to this type, converted.
    Exactly(SqlType),
    Decimal,
    Int,
    Exact,
    Number,
    Stamp,
    Temporal,
    Any,
    /// Any type, shared by all such parameters of a call.
    Shared,
}

/// The classes that cover several types, with their names and meanings.
pub(crate) const CLASSES: [(Class, &str, &str); 8] = [
    (Class::Int, "INT", "TINYINT, SMALLINT, INTEGER or BIGINT"),
    (Class::Decimal, "DECIMAL", "a decimal of any precision and scale"),
    (Class::Exact, "EXACT", "an integer or a decimal"),
    (Class::Number, "NUMBER", "an integer, a decimal, REAL or DOUBLE"),
    (Class::Stamp, "STAMP", "TIMESTAMP or TIMESTAMPTZ; a DATE counts as the TIMESTAMP of its midnight"),
    (Class::Temporal, "TEMPORAL", "DATE, TIME, TIMESTAMP, TIMESTAMPTZ or INTERVAL"),
    (Class::Any, "ANY", "any type"),
    (Class::Shared, "T", "any type, the same throughout the call"),
];

pub(crate) const PLAIN_TYPES: [SqlType; 14] = [
    Boolean,
    TinyInt,
    SmallInt,
    Integer,
    BigInt,
    Real,
    Double,
    Varchar,
    Blob,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Interval,
];

/// More than any conversion between types, so that a string literal stays text where it can.
const READ_TEXT_COST: u32 = 50;
/// An overload that cannot read a string literal is chosen last, and then says what is wrong with it.
const UNREADABLE_COST: u32 = 1000;

impl Signature {
    /// Reads a declaration such as `lpad pad(text VARCHAR, fill VARCHAR = ' ') VARCHAR`, where `pad` is an alias.
    pub fn parse(text: &'static str, doc: &'static str) -> Self {
        let (names, rest) = text.split_once('(').expect("a declaration has parameters");
        let (params, result) = rest.rsplit_once(") ").expect("a declaration has a result");
        let variadic = params.ends_with("...");
        let params = params.trim_end_matches("...").split(", ").filter(|param| !param.is_empty());
        let params = params.map(Param::parse).collect();
        Self { names: names.split(' ').collect(), params, variadic, result: result.to_owned(), doc }
    }

    pub fn of_native(native: &Native) -> Self {
        let class = |ty| if matches!(ty, Decimal { .. }) { Class::Decimal } else { Class::Exactly(ty) };
        let params = native.param_names.iter().zip(native.params);
        Self {
            names: [native.name].into_iter().chain(native.aliases.iter().copied()).collect(),
            params: params.map(|(&name, &ty)| Param { name, class: class(ty), default: None }).collect(),
            variadic: native.variadic,
            result: native.result.to_string(),
            doc: native.doc,
        }
    }

    /// How much converting `args` takes, if they fit at all.
    pub fn cost(&self, args: &[Arg]) -> Option<u32> {
        let required = self.params.iter().filter(|param| param.default.is_none()).count();
        if args.len() < required || (args.len() > self.params.len() && !self.variadic) {
            return None;
        }
        args.iter().enumerate().map(|(position, arg)| self.class(position).cost(arg)).sum()
    }

    /// Converts arguments that fit, and appends the defaults of those left out.
    pub fn bind(&self, args: Vec<Arg>, span: Span) -> Result<Vec<Expr>> {
        let settled: Vec<_> = args.iter().filter(|arg| !arg.loose).map(|arg| arg.expr.ty).collect();
        let is_shared = |position| self.class(position) == Class::Shared;
        let (shared, own): (Vec<_>, Vec<_>) = args.into_iter().enumerate().partition(|(at, _)| is_shared(*at));
        let (positions, shared): (Vec<_>, Vec<_>) = shared.into_iter().unzip();
        let mut bound: Vec<_> = positions.into_iter().zip(unify(shared, span)?).collect();
        for (position, arg) in own {
            let ty = self.class(position).target(&arg, &settled);
            bound.push((position, convert(arg, ty)?));
        }
        bound.sort_by_key(|(position, _)| *position);
        let mut bound: Vec<_> = bound.into_iter().map(|(_, expr)| expr).collect();
        for param in self.params.iter().skip(bound.len()) {
            let (Some(default), Class::Exactly(ty)) = (param.default, param.class) else { break };
            let expr = Expr::literal(Value::text(default.trim_matches('\'')), Varchar, span);
            bound.push(convert(expr.into(), ty)?);
        }
        Ok(bound)
    }

    /// How a call under `name` is written.
    pub fn usage(&self, name: &str) -> String {
        let is_operator = !name.starts_with(|first: char| first.is_alphabetic());
        match &self.params[..] {
            [operand] if is_operator => format!("{name}{}", operand.class),
            [left, right] if is_operator => format!("{} {name} {}", left.class, right.class),
            params => {
                let params: Vec<_> = params.iter().map(Param::to_string).collect();
                format!("{name}({}{})", params.join(", "), if self.variadic { ", ..." } else { "" })
            }
        }
    }

    fn class(&self, position: usize) -> Class {
        self.params[position.min(self.params.len() - 1)].class
    }
}

impl Param {
    fn parse(text: &'static str) -> Self {
        let (text, default) = text.split_once(" = ").map_or((text, None), |(text, default)| (text, Some(default)));
        let (name, class) = text.split_once(' ').expect("a parameter has a name and a type");
        let mut classes = CLASSES.iter().map(|(class, ..)| *class).chain(PLAIN_TYPES.map(Class::Exactly));
        Self { name, class: classes.find(|known| known.to_string() == class).expect("a known type"), default }
    }
}

impl Class {
    pub fn holds(self, ty: SqlType) -> bool {
        match self {
            Self::Exactly(only) => ty == only,
            Self::Decimal => matches!(ty, Decimal { .. }),
            Self::Int => ty.is_integer(),
            Self::Exact => ty.is_exact(),
            Self::Number => ty.is_numeric(),
            Self::Stamp => matches!(ty, Timestamp | TimestampTz),
            Self::Temporal => matches!(ty, Date | Time | Timestamp | TimestampTz | Interval),
            Self::Any | Self::Shared => true,
        }
    }

    fn cost(self, arg: &Arg) -> Option<u32> {
        let target = self.target(arg, &[]);
        match (arg.loose, literal::text(&arg.expr)) {
            (true, Some(_)) if target == Varchar => Some(0),
            (true, Some(text)) if literal::read_exactly(text, target).is_some() => Some(READ_TEXT_COST),
            (true, Some(_)) => Some(UNREADABLE_COST),
            (true, None) => Some(0),
            (false, _) if self.holds(arg.expr.ty) => Some(0),
            (false, _) if matches!(self, Self::Exactly(_) | Self::Stamp) => implicit_cost(&arg.expr, target),
            (false, _) => None,
        }
    }

    /// The type that `arg` gets, beside arguments of the `settled` types.
    fn target(self, arg: &Arg, settled: &[SqlType]) -> SqlType {
        let own = match (arg.loose, literal::text(&arg.expr)) {
            (false, _) => Some(arg.expr.ty),
            (true, Some(_)) if self.holds(Varchar) => Some(Varchar),
            (true, Some(text)) if matches!(self, Self::Stamp | Self::Temporal) => {
                [Timestamp, TimestampTz, Time].into_iter().find(|&ty| literal::read_exactly(text, ty).is_some())
            }
            (true, Some(text)) => literal::number_type(text),
            (true, None) if self == Self::Any => arg.expr.as_literal().map(|_| Integer),
            (true, None) if self == Self::Temporal => None,
            (true, None) => settled.iter().copied().find(|&ty| self.holds(ty)),
        };
        own.filter(|&ty| self.holds(ty)).unwrap_or(match self {
            Self::Exactly(ty) => ty,
            Self::Decimal => Decimal { precision: 18, scale: 3 },
            Self::Int | Self::Exact | Self::Number => BigInt,
            Self::Stamp | Self::Temporal => Timestamp,
            Self::Any | Self::Shared => Varchar,
        })
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.class)?;
        self.default.map_or(Ok(()), |default| write!(f, " = {default}"))
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(ty) => ty.fmt(f),
            _ => CLASSES.iter().filter(|(class, ..)| class == self).try_for_each(|(_, name, _)| f.write_str(name)),
        }
    }
}
