//! JSON plans.

mod combine;
mod format;
mod read;
mod schema;
mod steps;

use std::collections::HashMap;
use std::sync::Arc;

use format::{DOCUMENT, PARAM, SUBPLAN, TABLE};
use jsonc_parser::ast::Value as JsonValue;
use jsonc_parser::{CollectOptions, ParseOptions};
use planc_plan::{Diagnostic, Param, Plan, Result, SourceId, Sources, Span};
use planrun_abi::Value;
use planrun_value::Rounding;
pub use read::{Entry, Json};
use read::{Record, place};
pub use schema::json_schema;
use sqlparser::parser::Parser;

use crate::binder::Binder;
use crate::declare::{Declared, IfTaken, Schemas, TableBuilder, declared_twice, read_type, set_option};
use crate::limits;
use crate::scope::{Relation, folded, same_name};
use crate::syntax::{self, Parsed, Places};

/// A parsed JSON file.
pub struct Document<'d> {
    root: JsonValue<'d>,
    source: SourceId,
    file: &'d str,
}

/// The parts of a plan that no step has used yet.
type Parts<'d> = HashMap<&'d str, Json<'d>>;

impl<'d> Document<'d> {
    /// Parses a file, which may have comments and trailing commas.
    pub fn read(sources: &'d Sources, source: SourceId) -> Result<Self> {
        let file = sources[source].text.as_str();
        let start = Span { source, start: 0, end: 0 };
        if file.len() > limits::JSON_BYTES {
            return Err(Diagnostic::new(start, format!("this plan is longer than {} MiB", limits::JSON_BYTES >> 20)));
        }
        let options = ParseOptions {
            allow_missing_commas: false,
            allow_hexadecimal_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
            ..ParseOptions::default()
        };
        let parsed = jsonc_parser::parse_to_ast(file, &CollectOptions::default(), &options).map_err(|error| {
            let mut message = error.kind().to_string();
            message.get_mut(..1).map(str::make_ascii_lowercase);
            Diagnostic::new(place(source, error.range()), format!("this is not JSON: {message}"))
        })?;
        Ok(Self { root: parsed.value.ok_or_else(|| Diagnostic::new(start, "this file holds no plan"))?, source, file })
    }

    /// The value that the file holds.
    pub fn root(&self) -> Json<'_> {
        Json { value: &self.root, source: self.source, file: self.file }
    }

    /// Adds the tables that the plan declares.
    pub fn declare_tables(&self, schemas: &mut Schemas) -> Result<()> {
        for Entry { name, span, value } in self.top()?.entries("tables")? {
            let (record, mut table) = (value.record(&TABLE)?, TableBuilder::new(name));
            for column in record.list("columns")? {
                syntax::parse(&column.sql()?, &mut Places::default(), |parser| table.read_column(parser))?;
            }
            for key in record.list("keys")? {
                let names = key.list()?.into_iter().map(|name| Ok((name.text()?.to_owned(), name.span())));
                table.add_key(&names.collect::<Result<Vec<_>>>()?, false)?;
            }
            for Entry { name, span, value } in record.entries("options")? {
                set_option(table.options(), (name, span), (value.scalar()?, value.span()))?;
            }
            schemas.declare(Declared::Table(Arc::new(table.finish(span)?)), span, IfTaken::Fail)?;
        }
        Ok(())
    }

    fn top(&self) -> Result<Record<'_>> {
        let top = self.root().record(&DOCUMENT)?;
        match top.at("version").number::<f64>("the number 1")? {
            1.0 => Ok(top),
            other => Err(Diagnostic::new(
                top.at("version").span(),
                format!("this planc reads plans of version 1, not {other}"),
            )),
        }
    }
}

impl Binder<'_, '_> {
    /// The plan that a JSON file describes.
    pub fn document(mut self, name: &str, document: &Document) -> Result<Plan> {
        let top = document.top()?;
        self.optimised = top.flag("optimised")?;
        let mut params = std::collections::HashSet::new();
        for entry in top.entries("params")? {
            let param = self.param(entry)?;
            if !params.insert(folded(&param.name)) {
                return Err(declared_twice(entry.name, entry.span));
            }
            self.params.declare(param);
        }
        let mut parts: Parts = top.entries("parts")?.into_iter().map(|entry| (entry.name, entry.value)).collect();
        for subplan in top.list("subplans")? {
            let subplan = subplan.record(&SUBPLAN)?;
            let name = subplan.at("name").text()?;
            if self.visible.named.iter().any(|(known, _)| same_name(known, name)) {
                return Err(declared_twice(name, subplan.at("name").span()));
            }
            let rows = self.result(&subplan, &mut parts)?;
            self.share(name, Relation { node: rows.node, scope: rows.scope.aliased(None, &[])? });
        }
        let Relation { node, scope } = self.result(&top, &mut parts)?;
        if let Some((name, part)) = parts.into_iter().min_by_key(|(name, _)| *name) {
            return Err(Diagnostic::new(part.span(), format!("no step uses the part `{name}`")));
        }
        if scope.fields().is_empty() {
            return Err(Diagnostic::new(node.span, "the result has no columns"));
        }
        let plan = Plan { joins_ordered: true, ..self.finish(name, node, scope) };
        if plan.optimised {
            plan.verify()?;
        }
        Ok(plan)
    }

    /// Parses an expression: a string of SQL, or a number.
    fn parse_expr(&mut self, json: Json) -> Result<sqlparser::ast::Expr> {
        if json.value.as_number_lit().is_none() {
            json.text()?;
        }
        self.parse_cell(json)
    }

    /// Parses a string of SQL, or a number, boolean or null.
    fn parse_cell(&mut self, json: Json) -> Result<sqlparser::ast::Expr> {
        syntax::parse(&json.sql()?, &mut self.schemas.places, |parser| Ok(parser.parse_expr()?))
    }

    /// Parses the SQL in a string.
    fn parse<T>(&mut self, json: Json, read: impl FnOnce(&mut Parser) -> Parsed<T>) -> Result<T> {
        json.text()?;
        syntax::parse(&json.sql()?, &mut self.schemas.places, read)
    }

    fn param(&mut self, entry: Entry) -> Result<Param> {
        let record = entry.value.record(&PARAM)?;
        let ty = self.parse(record.at("type"), read_type)?;
        let default = record.get("default").map(|default| match default.value {
            JsonValue::NullKeyword(_) => Ok(Value::Null),
            _ => planrun_value::parse(default.scalar()?, ty, Rounding::Refuse)
                .map_err(|error| Diagnostic::new(default.span(), format!("cannot read this default: {error}"))),
        });
        Ok(Param { name: entry.name.trim_start_matches('$').into(), ty, default: default.transpose()? })
    }

    fn result<'d>(&mut self, record: &Record<'d>, parts: &mut Parts<'d>) -> Result<Relation> {
        let mut rows = self.steps(record.at("plan"), parts)?;
        if let Some(output) = record.get("output") {
            rows.scope = self.chosen(&rows.scope, output)?;
        }
        Ok(rows)
    }
}
