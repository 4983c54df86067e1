//! JSON values that know their place.

use std::collections::HashSet;

use jsonc_parser::ast::{self, ObjectPropName, Value};
use jsonc_parser::common::{Range, Ranged};
use planc_plan::{Diagnostic, Result, SourceId, Span};

use super::format::{ANY_STEP, ANYWHERE, Form, Key, OPS};
use crate::scope::unknown;
use crate::syntax::Text;

/// A value in a file.
#[derive(Clone, Copy)]
pub struct Json<'d> {
    /// The value.
    pub value: &'d Value<'d>,
    /// The file.
    pub source: SourceId,
    /// The file's text.
    pub file: &'d str,
}

/// A name and its value.
#[derive(Clone, Copy)]
pub struct Entry<'d> {
    pub name: &'d str,
    pub span: Span,
    pub value: Json<'d>,
}

/// An object whose keys are those of its form.
pub struct Record<'d> {
    /// The name of its form.
    pub name: &'static str,
    /// Where it is.
    pub span: Span,
    entries: Vec<Entry<'d>>,
}

/// The place of a range of bytes.
pub fn place(source: SourceId, range: Range) -> Span {
    Span { source, start: range.start as u32, end: range.end as u32 }
}

impl<'d> Json<'d> {
    pub fn span(self) -> Span {
        place(self.source, self.value.range())
    }

    pub fn text(self) -> Result<&'d str> {
        self.value.as_string_lit().map(|text| &*text.value).ok_or_else(|| self.expected("a string"))
    }

    /// One of `words`, which are things of some `kind`.
    pub fn word(self, kind: &str, words: &[&'static str]) -> Result<&'static str> {
        let text = self.text()?;
        words
            .iter()
            .copied()
            .find(|word| word.eq_ignore_ascii_case(text))
            .ok_or_else(|| unknown(kind, text, self.span(), words.iter().copied()))
    }

    pub fn number<T: std::str::FromStr>(self, what: &str) -> Result<T> {
        self.value.as_number_lit().and_then(|number| number.value.parse().ok()).ok_or_else(|| self.expected(what))
    }

    /// The text of a string, number or boolean.
    pub fn scalar(self) -> Result<&'d str> {
        match self.value {
            Value::NumberLit(_) | Value::BooleanLit(_) => Ok(&self.file[self.span().range()]),
            _ => self.text(),
        }
    }

    /// The SQL in a string. A number, boolean or null is its own SQL.
    pub fn sql(self) -> Result<Text<'d>> {
        let span = self.span();
        match self.value {
            Value::StringLit(text) => {
                let span = Span { start: span.start + 1, end: span.end - 1, ..span };
                Ok(Text { sql: &text.value, span, escaped: Some(&self.file[span.range()]) })
            }
            Value::Array(_) | Value::Object(_) => Err(self.expected("a string of SQL")),
            _ => Ok(Text { sql: &self.file[span.range()], span, escaped: None }),
        }
    }

    pub fn list(self) -> Result<Vec<Self>> {
        let list = self.value.as_array().ok_or_else(|| self.expected("a list in square brackets"))?;
        Ok(list.elements.iter().map(|value| Self { value, ..self }).collect())
    }

    /// The entries of an object, without its remarks.
    pub fn entries(self) -> Result<Vec<Entry<'d>>> {
        let object = self.value.as_object().ok_or_else(|| self.expected("an object in braces"))?;
        let (mut seen, mut entries) = (HashSet::new(), Vec::new());
        for ast::ObjectProp { name, value, .. } in &object.properties {
            let (ObjectPropName::String(ast::StringLit { range, .. })
            | ObjectPropName::Word(ast::WordLit { range, .. })) = name;
            let entry = Entry { name: name.as_str(), span: place(self.source, *range), value: Self { value, ..self } };
            if value.as_object().is_none() && ANYWHERE.iter().any(|key| key.name == entry.name) {
                continue;
            }
            if !seen.insert(entry.name) {
                return Err(Diagnostic::new(entry.span, format!("the key \"{}\" is here twice", entry.name)));
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    pub fn record(self, form: &Form) -> Result<Record<'d>> {
        self.checked(self.entries()?, form, &[])
    }

    /// A step, whose form is named by its `"op"`.
    pub fn step(self) -> Result<Record<'d>> {
        let entries = self.entries()?;
        let op = entries
            .iter()
            .find(|entry| entry.name == "op")
            .ok_or_else(|| Diagnostic::new(self.span(), "a step needs the key \"op\""))?;
        let names: Vec<&str> = OPS.iter().map(|op| op.name).collect();
        let name = op.value.word("op", &names)?;
        // A step may span many lines, and its "op" is what a message or a debugger should show.
        let span = op.span.to(op.value.span());
        let form = OPS.iter().find(|op| op.name == name).expect("the name is that of an op");
        Ok(Record { span, ..self.checked(entries, form, ANY_STEP)? })
    }

    fn checked(self, entries: Vec<Entry<'d>>, form: &Form, shared: &[Key]) -> Result<Record<'d>> {
        let names = || form.keys.iter().chain(shared).map(|key| key.name);
        if let Some(stray) = entries.iter().find(|entry| !names().any(|name| name == entry.name)) {
            let message = format!("`{}` takes no key \"{}\"", form.name, stray.name);
            return Err(Diagnostic {
                message,
                ..unknown("key", stray.name, stray.span, names().filter(|name| *name != "op"))
            });
        }
        if let Some(key) =
            form.keys.iter().find(|key| key.required && !entries.iter().any(|entry| entry.name == key.name))
        {
            let brace = Span { end: self.span().start + 1, ..self.span() };
            return Err(Diagnostic::new(brace, format!("this `{}` needs the key \"{}\"", form.name, key.name))
                .with_help(key.doc));
        }
        Ok(Record { name: form.name, span: self.span(), entries })
    }

    fn expected(self, what: &str) -> Diagnostic {
        Diagnostic::new(self.span(), format!("expected {what}"))
    }
}

impl<'d> Record<'d> {
    pub fn get(&self, key: &str) -> Option<Json<'d>> {
        self.entries.iter().find(|entry| entry.name == key).map(|entry| entry.value)
    }

    /// The value of a key that the form requires.
    pub fn at(&self, key: &str) -> Json<'d> {
        self.get(key).expect("required keys were checked")
    }

    /// A list, which is empty if the key is absent.
    pub fn list(&self, key: &str) -> Result<Vec<Json<'d>>> {
        self.get(key).map_or(Ok(Vec::new()), Json::list)
    }

    /// The entries of an object, which are none if the key is absent.
    pub fn entries(&self, key: &str) -> Result<Vec<Entry<'d>>> {
        self.get(key).map_or(Ok(Vec::new()), Json::entries)
    }

    pub fn text(&self, key: &str) -> Result<Option<&'d str>> {
        self.get(key).map(Json::text).transpose()
    }

    /// A boolean, which is false if the key is absent.
    pub fn flag(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |flag| {
            flag.value.as_boolean_lit().map(|flag| flag.value).ok_or_else(|| flag.expected("true or false"))
        })
    }
}
