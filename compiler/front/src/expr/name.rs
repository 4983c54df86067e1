//! What a name in an expression means.

use planc_catalog::Arg;
use planc_plan::{Diagnostic, Result, Span};
use sqlparser::ast::Ident;

use super::null;
use crate::binder::Binder;
use crate::scope::{Field, folded, no_column, unknown};
use crate::syntax::span_of;

impl Binder<'_, '_> {
    /// The value of a field.
    pub fn field_value(&self, field: &Field, span: Span) -> Arg {
        if field.untyped { null(span) } else { self.column(field.column, span).into() }
    }

    /// The field of the innermost block that a name means, if any.
    pub fn local_field(&self, parts: &[Ident], span: Span) -> Result<Option<&Field>> {
        self.field_at(self.level(), parts, span)
    }

    /// A macro's argument; else a column, or failing that an alias, of the innermost query that has one.
    pub(super) fn name(&mut self, parts: &[Ident], span: Span) -> Result<Arg> {
        let bare = if let [name] = parts { Some(folded(&name.value)) } else { None };
        if let Some(argument) = bare.as_ref().and_then(|name| self.visible.arguments.get(name)).cloned() {
            return self.copy(&argument, span);
        }
        for level in (0..self.visible.blocks.len()).rev() {
            let block = &self.visible.blocks[level];
            let alias = bare.as_ref().and_then(|name| block.aliases.get(name));
            let keys = block.having_keys.as_ref().filter(|_| alias.is_some());
            let field = match (self.field_at(level, parts, span), keys) {
                (found, Some(keys)) => found.ok().flatten().filter(|field| keys.contains(&field.column)),
                (found, None) => found?,
            };
            let value = match (field, alias) {
                (Some(field), _) => self.field_value(field, span),
                (None, Some(alias)) => self.copy(&alias.clone(), span)?,
                (None, None) => continue,
            };
            self.visible.blocks[level].used = true;
            return Ok(value);
        }
        Err(self.unknown_name(parts, span))
    }

    /// A name may start with a schema and a table, and the name of a struct's leaf has dots of its own.
    fn field_at(&self, level: usize, parts: &[Ident], span: Span) -> Result<Option<&Field>> {
        for qualifiers in [1, 0, 2].into_iter().filter(|&qualifiers| qualifiers < parts.len()) {
            let qualifier = qualifiers.checked_sub(1).map(|last| parts[last].value.as_str());
            let found = self.visible.blocks[level].scope.find(qualifier, &dotted(&parts[qualifiers..]), span)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn unknown_name(&self, parts: &[Ident], span: Span) -> Diagnostic {
        let blocks = || self.visible.blocks.iter().rev();
        let fields = || blocks().flat_map(|block| block.scope.fields());
        let [qualifier, rest @ ..] = parts else { return no_column("", span, std::iter::empty()) };
        if rest.is_empty() {
            let aliases = blocks().flat_map(|block| block.aliases.keys().map(String::as_str));
            let mut aliases: Vec<&str> = aliases.collect();
            aliases.sort_unstable();
            let known = fields().filter(|field| !field.merged).map(|field| field.name.as_str()).chain(aliases);
            let diagnostic = no_column(&qualifier.value, span, known);
            let suggests = diagnostic.help.as_ref().is_some_and(|help| help.ends_with('?'));
            return match qualifier.quote_style {
                Some('"') if !suggests => {
                    diagnostic.with_help("double quotes name a column; text goes in single quotes")
                }
                _ => diagnostic,
            };
        }
        let of_table = || fields().filter(|field| field.answers_to(Some(&qualifier.value)));
        if of_table().next().is_none() {
            return self.unknown_qualifier(&qualifier.value, span_of(qualifier.span));
        }
        let diagnostic = no_column(&dotted(rest), span, of_table().map(|field| field.name.as_str()));
        Diagnostic { message: format!("`{}` has no column `{}`", qualifier.value, dotted(rest)), ..diagnostic }
    }

    /// The complaint that no table here goes by `qualifier`.
    pub fn unknown_qualifier(&self, qualifier: &str, span: Span) -> Diagnostic {
        let fields = self.visible.blocks.iter().rev().flat_map(|block| block.scope.fields());
        let mut known: Vec<&str> = fields.filter_map(|field| field.qualifier.as_deref()).collect();
        known.dedup();
        let diagnostic = unknown("table", qualifier, span, known.into_iter());
        Diagnostic { message: format!("no table here is called `{qualifier}`"), ..diagnostic }
    }
}

fn dotted(parts: &[Ident]) -> String {
    parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".")
}
