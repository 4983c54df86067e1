//! The names that a query can see.

use std::collections::{HashMap, HashSet};

use planc_plan::{ColumnId, Diagnostic, Node, Result, Span};
use sqlparser::ast::Ident;

use crate::syntax::span_of;

/// Rows, and the names of their columns.
#[derive(Clone)]
pub struct Relation {
    /// The rows. It may give more columns than have names.
    pub node: Node,
    /// The names.
    pub scope: Scope,
}

/// Named columns, in the order of `*`.
#[derive(Clone, Default)]
pub struct Scope {
    fields: Vec<Field>,
    by_name: HashMap<String, Vec<usize>>,
    columns: HashSet<ColumnId>,
}

/// A name for a column.
#[derive(Clone)]
pub struct Field {
    /// The table or alias that may be written before it.
    pub qualifier: Option<String>,
    /// As declared.
    pub name: String,
    /// The column.
    pub column: ColumnId,
    /// Whether only its qualified name reaches it, since USING has merged it with another.
    pub merged: bool,
    /// Whether it is a bare NULL, which takes any type.
    pub untyped: bool,
}

/// A name in the form in which names are compared.
pub fn folded(name: &str) -> String {
    name.to_lowercase()
}

/// Whether two names differ at most in letter case.
pub fn same_name(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() { one.eq_ignore_ascii_case(other) } else { folded(one) == folded(other) }
}

impl Field {
    /// A column without a qualifier.
    pub fn new(name: impl Into<String>, column: ColumnId) -> Self {
        Self { qualifier: None, name: name.into(), column, merged: false, untyped: false }
    }

    /// Whether `qualifier`, or the lack of one, reaches it.
    pub fn answers_to(&self, qualifier: Option<&str>) -> bool {
        match qualifier {
            Some(qualifier) => self.qualifier.as_deref().is_some_and(|own| same_name(own, qualifier)),
            None => !self.merged,
        }
    }

    fn full_name(&self) -> String {
        self.qualifier.as_ref().map_or_else(|| self.name.clone(), |qualifier| format!("{qualifier}.{}", self.name))
    }
}

impl Scope {
    /// Every field, merged or not.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The fields of `*`.
    pub fn visible(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !field.merged)
    }

    /// The columns of `*`.
    pub fn columns(&self) -> Vec<ColumnId> {
        self.visible().map(|field| field.column).collect()
    }

    /// Whether any field names `column`.
    pub fn contains(&self, column: ColumnId) -> bool {
        self.columns.contains(&column)
    }

    /// The positions of all the fields that a name could mean.
    pub fn positions(&self, qualifier: Option<&str>, name: &str) -> impl Iterator<Item = usize> {
        let named = self.by_name.get(&folded(name)).into_iter().flatten().copied();
        named.filter(move |&position| self.fields[position].answers_to(qualifier))
    }

    /// The field that a name written at `span` means, if any.
    pub fn find(&self, qualifier: Option<&str>, name: &str, span: Span) -> Result<Option<&Field>> {
        let mut found = self.positions(qualifier, name).map(|position| &self.fields[position]);
        let Some(first) = found.next() else { return Ok(None) };
        let Some(second) = found.find(|field| field.column != first.column) else { return Ok(Some(first)) };
        let help = match (first.full_name(), second.full_name()) {
            (one, other) if first.qualifier.is_some() && second.qualifier.is_some() && one != other => {
                format!("write `{one}` or `{other}`")
            }
            _ => "give the columns, or their tables, different names with AS".into(),
        };
        Err(Diagnostic::new(span, format!("`{name}` could mean more than one column")).with_help(help))
    }

    /// The field that an unqualified name must mean.
    pub fn require(&self, name: &str, span: Span) -> Result<&Field> {
        self.find(None, name, span)?
            .ok_or_else(|| no_column(name, span, self.visible().map(|field| field.name.as_str())))
    }

    /// The same columns as one table: the first take the names in `columns`, and a repeated name gets a number.
    pub fn aliased(self, qualifier: Option<&str>, columns: &[&Ident]) -> Result<Self> {
        let count = self.visible().count();
        if let Some(extra) = columns.get(count) {
            let message = format!("there are {} names for {}", columns.len(), counted(count, "column"));
            return Err(Diagnostic::new(span_of(extra.span), message));
        }
        let mut names = UniqueNames::default();
        let fields = self.fields.into_iter().filter(|field| !field.merged).enumerate().map(|(position, field)| {
            let name = names.claim(columns.get(position).map_or(&field.name, |name| &name.value));
            Field { qualifier: qualifier.map(Into::into), name, ..field }
        });
        Ok(fields.collect())
    }
}

impl Extend<Field> for Scope {
    fn extend<I: IntoIterator<Item = Field>>(&mut self, fields: I) {
        for field in fields {
            self.by_name.entry(folded(&field.name)).or_default().push(self.fields.len());
            self.columns.insert(field.column);
            self.fields.push(field);
        }
    }
}

impl FromIterator<Field> for Scope {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        let mut scope = Self::default();
        scope.extend(fields);
        scope
    }
}

impl IntoIterator for Scope {
    type Item = Field;
    type IntoIter = std::vec::IntoIter<Field>;
    fn into_iter(self) -> Self::IntoIter {
        self.fields.into_iter()
    }
}

/// Hands out names that differ in more than letter case.
#[derive(Default)]
pub struct UniqueNames {
    last_numbers: HashMap<String, usize>,
}

impl UniqueNames {
    /// `wanted` if it is free, else that with the first free number after it.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.last_numbers.contains_key(&folded(&name)) {
            let number = self.last_numbers.entry(folded(wanted)).or_default();
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        self.last_numbers.insert(folded(&name), 0);
        name
    }
}

/// The complaint that `name` is none of the `known` columns.
pub fn no_column<'a>(name: &str, span: Span, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    unknown("column", name, span, known)
}

/// The complaint that `name` is none of the `known` things of a kind, with the closest of them or else a few.
pub fn unknown<'a>(kind: &str, name: &str, span: Span, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    const MOST_LISTED: usize = 12;
    let known: Vec<&str> = known.collect();
    let diagnostic = Diagnostic::new(span, format!("there is no {kind} `{name}`"));
    let listed = match known.len() {
        0 => return diagnostic,
        1..=MOST_LISTED => known.join(", "),
        count => format!("{} and {} more", known[..MOST_LISTED].join(", "), count - MOST_LISTED),
    };
    let diagnostic = diagnostic.with_help(format!("choose from {listed}"));
    // The edit distance takes the product of two lengths.
    if name.len() > 256 { diagnostic } else { diagnostic.suggesting(name, known) }
}

/// A number of things, in words.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
