//! Select lists.

use std::collections::{HashMap, HashSet};

use planc_catalog::Arg;
use planc_plan::{ColumnId, Diagnostic, Node, Op, Result, Span};
use planrun_abi::Value;
use sqlparser::ast::{self, ExcludeSelectItem, Ident, RenameSelectItem, SelectItem, SelectItemQualifiedWildcardKind};

use crate::binder::Binder;
use crate::scope::{Field, Relation, Scope, folded, no_column};
use crate::syntax::{name_span, span_of, unsupported, unwrapped};

/// One column of a select list.
#[derive(Clone)]
pub struct Item {
    /// Its heading.
    pub name: String,
    /// The table of a column that is passed on under its own name.
    pub qualifier: Option<String>,
    /// Whether AS gave the name.
    pub aliased: bool,
    /// Its value.
    pub value: Arg,
}

pub(super) fn is_untyped_null(arg: &Arg) -> bool {
    arg.loose && arg.expr.as_literal() == Some(&Value::Null)
}

impl Item {
    /// A value under an alias.
    pub fn new(name: impl Into<String>, value: impl Into<Arg>) -> Self {
        Self { name: name.into(), qualifier: None, aliased: true, value: value.into() }
    }

    /// Its name, for a column that holds its value.
    pub fn field(&self, column: ColumnId) -> Field {
        Field {
            qualifier: self.qualifier.clone(),
            untyped: is_untyped_null(&self.value),
            ..Field::new(&self.name, column)
        }
    }
}

impl Binder<'_, '_> {
    /// Binds an entry of a select list. Later entries see its alias.
    pub fn items(&mut self, written: &SelectItem) -> Result<Vec<Item>> {
        match written {
            SelectItem::UnnamedExpr(expr) => Ok(vec![self.unnamed_item(expr)?]),
            SelectItem::ExprWithAlias { expr, alias } => {
                let value = self.arg(expr)?;
                self.block().aliases.insert(folded(&alias.value), value.clone());
                Ok(vec![Item::new(&alias.value, value)])
            }
            SelectItem::Wildcard(options) => self.star(None, options),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                self.star(table.0.last().and_then(|part| part.as_ident()), options)
            }
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::Expr(expr), _)
            | SelectItem::ExprWithAliases { expr, .. } => {
                Err(unsupported(self.span(expr), "making several columns of one expression"))
            }
        }
    }

    /// A column passed on under its own name.
    pub fn field_item(&self, field: &Field, span: Span) -> Item {
        Item {
            name: field.name.clone(),
            qualifier: field.qualifier.clone(),
            aliased: false,
            value: self.field_value(field, span),
        }
    }

    /// Exactly these columns. One that is only passed on keeps its id, unless it has an alias.
    pub fn project(&mut self, input: Node, items: Vec<Item>, span: Span) -> Result<Relation> {
        self.check_width(items.len(), span)?;
        let mut unused: HashSet<ColumnId> = input.columns().into_iter().collect();
        let (mut scope, mut columns) = (Scope::default(), Vec::new());
        for item in items {
            let passed = item.value.expr.as_column().filter(|column| !item.aliased && unused.remove(column));
            let column = passed.unwrap_or_else(|| self.define(&item.name, item.value.expr.ty));
            scope.extend([item.field(column)]);
            columns.push((column, item.value.expr));
        }
        Ok(Relation { node: Node::new(Op::Project { input, columns }, span), scope })
    }

    pub(super) fn unnamed_item(&mut self, expr: &ast::Expr) -> Result<Item> {
        let value = self.arg(expr)?;
        let parts = match unwrapped(expr) {
            ast::Expr::Identifier(name) => std::slice::from_ref(name),
            ast::Expr::CompoundIdentifier(parts) => parts,
            _ => &[],
        };
        let (name, qualifier) = match (self.local_field(parts, value.expr.span).ok().flatten(), parts.last()) {
            (Some(field), _) => (field.name.clone(), field.qualifier.clone()),
            (None, Some(last)) => (last.value.clone(), None),
            (None, None) => (self.heading(expr), None),
        };
        Ok(Item { name, qualifier, aliased: false, value })
    }

    fn star(&mut self, table: Option<&Ident>, options: &ast::WildcardAdditionalOptions) -> Result<Vec<Item>> {
        let star = Some(span_of(options.wildcard_token.0.span)).filter(|span| span.end > 0).unwrap_or(self.here);
        let span = table.map_or(star, |table| span_of(table.span).to(star));
        let qualifier = table.map(|table| table.value.as_str());
        let chosen: Scope = self
            .block()
            .scope
            .fields()
            .iter()
            .filter(|field| field.answers_to(qualifier))
            .map(|field| Field { merged: false, ..field.clone() })
            .collect();
        if chosen.fields().is_empty() {
            return Err(match table {
                Some(table) => self.unknown_qualifier(&table.value, span_of(table.span)),
                None => Diagnostic::new(span, "`*` needs a FROM clause"),
            });
        }
        let excluded: Vec<(Option<&Ident>, &Ident)> = match &options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        }
        .iter()
        .map(|name| {
            let mut parts = name.0.iter().rev().filter_map(|part| part.as_ident());
            parts
                .next()
                .map(|column| (parts.next(), column))
                .ok_or_else(|| Diagnostic::new(name_span(name), "expected a column"))
        })
        .collect::<Result<_>>()?;
        let excepted = options
            .opt_except
            .iter()
            .flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
        let mut dropped = HashSet::new();
        for (table, name) in excluded.into_iter().chain(excepted.map(|name| (None, name))) {
            dropped.extend(matching(&chosen, table, name)?);
        }
        let mut replaced = HashMap::new();
        for replacement in options.opt_replace.iter().flat_map(|list| &list.items) {
            for position in matching(&chosen, None, &replacement.column_name)? {
                replaced.insert(position, Item::new(&replacement.column_name.value, self.arg(&replacement.expr)?));
            }
        }
        let renames = match &options.opt_rename {
            Some(RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        for rename in renames {
            for position in matching(&chosen, None, &rename.ident)? {
                let value = replaced
                    .remove(&position)
                    .unwrap_or_else(|| self.field_item(&chosen.fields()[position], span))
                    .value;
                replaced.insert(position, Item::new(&rename.alias.value, value));
            }
        }
        self.count_copied(chosen.fields().len(), span)?;
        let kept = chosen.fields().iter().enumerate().filter(|(position, _)| !dropped.contains(position));
        Ok(kept
            .map(|(position, field)| replaced.remove(&position).unwrap_or_else(|| self.field_item(field, span)))
            .collect())
    }
}

/// The positions of the fields that a name in EXCLUDE, REPLACE or RENAME means.
fn matching(scope: &Scope, table: Option<&Ident>, name: &Ident) -> Result<Vec<usize>> {
    let positions: Vec<usize> = scope.positions(table.map(|table| table.value.as_str()), &name.value).collect();
    if positions.is_empty() {
        return Err(no_column(&name.value, span_of(name.span), scope.visible().map(|field| field.name.as_str())));
    }
    Ok(positions)
}
