//! Calls of functions: their arguments, options and stated types.

mod aggregate;
mod extract;
mod scalar;
mod window;

use std::collections::VecDeque;

use planc_catalog::{self as catalog, Arg};
use planc_front::building::counted;
use planc_plan::{Diagnostic, Expr, Result, Span};
use planrun_abi::SqlType;

use crate::expr::Row;
use crate::message::{Field, Message, unsupported};
use crate::reader::Reader;

/// The fields of every call. `args` is the old spelling of `arguments`.
const CALL_FIELDS: &[&str] = &["functionReference", "arguments", "args", "options", "outputType"];

/// The options of which only one value is on offer.
const FIXED_OPTIONS: &[(&str, &str)] = &[
    ("overflow", "ERROR"),
    ("on_division_by_zero", "ERROR"),
    ("on_domain_error", "NAN"),
    ("on_log_zero", "MINUS_INFINITY"),
    ("rounding", "TIE_TO_EVEN"),
    ("division_type", "TRUNCATE"),
    ("case_sensitivity", "CASE_SENSITIVE"),
    ("char_set", "UTF8"),
    ("spaces_only", "TRUE"),
];

/// A call. Its parts are taken as they are understood, and what is left is refused.
pub struct Call<'d> {
    /// The function's name in the plan.
    pub name: String,
    /// Where it is.
    pub span: Span,
    /// The arguments that are values.
    pub args: Vec<Arg>,
    /// The type that the plan states for the result.
    pub output: Option<SqlType>,
    /// The arguments that are values of enumerations.
    words: VecDeque<Field<'d>>,
    options: Vec<(&'d str, Message<'d>)>,
}

impl Reader<'_, '_> {
    /// Reads what scalar, aggregate and window functions have in common.
    pub fn call<'m>(&mut self, message: &Message<'m>, row: &mut Row) -> Result<Call<'m>> {
        let name = self.extensions.function(message)?.to_owned();
        let (mut args, mut words) = (Vec::new(), VecDeque::new());
        for argument in message.list("arguments")?.into_iter().chain(message.list("args")?) {
            let kind = argument.choice("argument")?;
            match &*kind.name {
                "enum" if kind.text().is_ok() => words.push_back(kind),
                "enum" => words.extend(kind.message(&["specified", "unspecified"])?.get("specified").cloned()),
                _ if argument.name == "args" => args.push(self.expression(&argument, row)?),
                "value" => args.push(self.expression(&kind, row)?),
                _ => return Err(kind.unsupported("kind of argument")),
            }
        }
        let options = message.list("options")?.into_iter().map(|option| {
            let option = option.message(&["name", "preference"])?;
            Ok((option.text("name")?, option))
        });
        let output = message.get("outputType").map(|ty| self.extensions.read_type(ty)).transpose()?.map(|ty| ty.sql);
        Ok(Call { name, span: message.span, args, output, words, options: options.collect::<Result<_>>()? })
    }
}

impl Call<'_> {
    /// Takes an option, and gives the first value that the plan prefers among those `offered`.
    fn option(&mut self, name: &str, offered: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(position) = self.options.iter().position(|(given, _)| given.eq_ignore_ascii_case(name)) else {
            return Ok(None);
        };
        let (_, option) = self.options.remove(position);
        let preferred: Vec<&str> = option.list("preference")?.iter().map(Field::text).collect::<Result<_>>()?;
        let chosen = preferred.iter().find_map(|value| among(offered, value));
        chosen.map(Some).ok_or_else(|| {
            unsupported("option", format_args!("{name} = {}", preferred.join(", ")), option.span).with_help(format!(
                "`{}` offers {}",
                self.name,
                offered.join(", ")
            ))
        })
    }

    /// Takes the next argument that is a value of an enumeration, which must be among those `offered`.
    fn word(&mut self, offered: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(word) = self.words.pop_front() else { return Ok(None) };
        let text = word.text()?;
        among(offered, text).map(Some).ok_or_else(|| unsupported("argument", text, word.span))
    }

    /// Takes the arguments.
    fn take(&mut self) -> Vec<Arg> {
        std::mem::take(&mut self.args)
    }

    /// Takes the arguments, which must be `N`.
    fn exactly<const N: usize>(&mut self) -> Result<[Arg; N]> {
        let arguments = self.take().try_into();
        arguments.map_err(|_| Diagnostic::new(self.span, format!("`{}` takes {}", self.name, counted(N, "argument"))))
    }

    /// Calls a function of the catalog at this place.
    fn apply(&self, name: &str, args: impl Into<Vec<Arg>>) -> Result<Expr> {
        catalog::call(name, args.into(), self.span)
    }

    /// The catalog's name for the function. Each of `tables` lists names, with `=` before the catalog's if that differs.
    fn catalog_name(&self, tables: &[&'static str]) -> Result<&'static str> {
        let entries = tables.iter().flat_map(|table| table.split_whitespace());
        let mut pairs = entries.map(|entry| entry.split_once('=').unwrap_or((entry, entry)));
        let found = pairs.find(|(name, _)| *name == self.name);
        found.map(|(_, ours)| ours).ok_or_else(|| unsupported("function", &self.name, self.span))
    }

    /// Whether the arguments are integers, and the plan asks for no other kind of result.
    fn is_integral(&self) -> bool {
        self.args.iter().map(|arg| arg.expr.ty).chain(self.output).all(SqlType::is_integer)
    }

    /// Refuses what was not taken, and converts `result` to the stated type.
    pub fn finish(mut self, result: Expr) -> Result<Expr> {
        self.word(&[])?;
        for (name, value) in FIXED_OPTIONS {
            self.option(name, &[value])?;
        }
        if let Some((name, option)) = self.options.first() {
            return Err(unsupported("option", name, option.span));
        }
        match self.output {
            Some(ty) if ty != result.ty => catalog::cast(result.into(), ty, self.span),
            _ => Ok(result),
        }
    }
}

fn among(offered: &[&'static str], written: &str) -> Option<&'static str> {
    offered.iter().copied().find(|word| word.eq_ignore_ascii_case(written))
}
