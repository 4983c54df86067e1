//! The entries of FROM.

use planc_plan::{Diagnostic, Result, Span};
use planrun_abi::SqlType;
use sqlparser::ast::{self, Ident, TableAlias, TableFactor};
use sqlparser::keywords::Keyword;

use super::unit;
use crate::binder::Binder;
use crate::declare::relation_name;
use crate::expr::{Call, Computed, Series, big_int};
use crate::scope::{Field, Relation, Scope};
use crate::syntax::{name_span, span_of, unsupported};

/// An entry of FROM.
pub enum Source {
    /// Rows.
    Rows(Relation),
    /// A set-returning call, which can run on the rows before it without a join.
    Series(Series, Scope, Span),
}

/// The names in `alias(a, b)`.
pub(super) fn alias_columns(alias: &TableAlias) -> Result<Vec<&Ident>> {
    match alias
        .columns
        .iter()
        .find(|column| column.data_type.is_some())
        .map(|column| &column.name)
        .or(alias.at.as_ref())
    {
        Some(name) => Err(unsupported(span_of(name.span), "more than a name in an alias")),
        None => Ok(alias.columns.iter().map(|column| &column.name).collect()),
    }
}

impl Binder<'_, '_> {
    pub(super) fn from(&mut self, entries: &[ast::TableWithJoins], select: Span) -> Result<Relation> {
        let Some((first, rest)) = entries.split_first() else { return Ok(unit(select)) };
        let first = self.joined(first)?;
        rest.iter().try_fold(self.rows(first)?, |left, entry| self.cross(left, entry))
    }

    /// The rows of an entry by itself.
    pub(super) fn rows(&mut self, source: Source) -> Result<Relation> {
        match source {
            Source::Rows(rows) => Ok(rows),
            Source::Series(series, scope, span) => {
                Ok(Relation { node: self.apply_series(series, unit(span).node)?, scope })
            }
        }
    }

    pub(super) fn factor(&mut self, factor: &TableFactor) -> Result<Source> {
        let (source, alias) = match factor {
            TableFactor::Table { name, sample: Some(_), .. } => return Err(self.no_samples(name_span(name))),
            TableFactor::Derived { sample: Some(_), .. } => return Err(self.no_samples(self.here)),
            TableFactor::Table { name, with_hints, .. } if !with_hints.is_empty() => {
                return Err(unsupported(name_span(name), "a hint on a table"));
            }
            TableFactor::Table { name, args: None, with_ordinality: false, alias, .. } => {
                (Source::Rows(self.table(&relation_name(name), name_span(name))?), alias)
            }
            TableFactor::Table {
                name,
                args: Some(ast::TableFunctionArgs { args, settings: None }),
                with_ordinality,
                alias,
                ..
            }
            | TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                let span = name_span(name).to(self.schemas.places.parentheses_after(name_span(name)));
                let heading = alias.as_ref().map(|alias| alias.name.value.as_str());
                (self.table_call(&Call::plain(name, args, span), heading, *with_ordinality)?, alias)
            }
            TableFactor::Derived { subquery, alias, .. } => {
                let Relation { node, scope } = self.query(subquery)?;
                (Source::Rows(Relation { node, scope: scope.aliased(None, &[])? }), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (self.nested(1, self.here, |binder| binder.joined(table_with_joins))?, alias)
            }
            TableFactor::Pivot { table, alias, .. } | TableFactor::Unpivot { table, alias, .. } => {
                let input = self.nested(1, self.here, |binder| binder.factor(table))?;
                let input = self.rows(input)?;
                (Source::Rows(self.reshape(input, factor)?), alias)
            }
            TableFactor::Table { name, .. } => {
                return Err(unsupported(name_span(name), "WITH ORDINALITY or SETTINGS on a table"));
            }
            _ => {
                let name = factor.to_string();
                let span = self.schemas.places.word_after(self.here, Keyword::FROM);
                return Err(unsupported(span, format_args!("{} in FROM", name.split('(').next().unwrap_or_default())));
            }
        };
        let Some(alias) = alias else { return Ok(source) };
        let renamed = |scope: Scope| scope.aliased(Some(&alias.name.value), &alias_columns(alias)?);
        Ok(match source {
            Source::Rows(Relation { node, scope }) => Source::Rows(Relation { node, scope: renamed(scope)? }),
            Source::Series(series, scope, span) => Source::Series(series, renamed(scope)?, span),
        })
    }

    fn table_call(&mut self, call: &Call, heading: Option<&str>, ordinality: bool) -> Result<Source> {
        self.count_step(call.span)?;
        if let Some(rows) = self.table_macro(call)? {
            return if ordinality {
                Err(unsupported(call.span, "WITH ORDINALITY on a macro"))
            } else {
                Ok(Source::Rows(rows))
            };
        }
        if !call.returns_set() {
            let refusal = Diagnostic::new(call.span, format!("`{}` is no function that returns rows", call.name));
            return Err(match call.name.starts_with("read_") {
                true => refusal.with_help("declare the file as a table: CREATE TABLE t (..) WITH (path = '..')"),
                false => refusal.suggesting(
                    &call.name,
                    ["generate_series", "range", "unnest", "string_to_table", "regexp_split_to_table"],
                ),
            });
        }
        let (value, block) = self.within(Scope::default(), |binder| binder.series_call(call))?;
        block.allow_only(&[Computed::Series], "FROM")?;
        let mut series = block.series.expect("the call was recorded");
        let mut columns = vec![(heading.unwrap_or(&call.name), value.as_column().expect("a call leaves its column"))];
        if ordinality {
            let number = self.call(
                "+",
                vec![self.column(series.index, call.span).into(), big_int(1, call.span).into()],
                call.span,
            )?;
            let column = self.define("ordinality", SqlType::BigInt);
            series.numbered = Some((column, number));
            columns.push(("ordinality", column));
        }
        let scope: Scope = columns.into_iter().map(|(name, column)| Field::new(name, column)).collect();
        Ok(Source::Series(series, scope.aliased(Some(&call.name), &[])?, call.span))
    }

    fn no_samples(&self, table: Span) -> Diagnostic {
        unsupported(self.schemas.places.word_after(table, Keyword::TABLESAMPLE), "sampling")
            .with_help("filter on a hash of a key")
    }
}
