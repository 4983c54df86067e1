//! Protocol Buffers messages in their JSON form.
//!
//! A key is in camel or snake case, `null` is the same as no key, and a number may be in quotes. A field that is
//! absent has its default: zero, the empty string or list, or an enumeration's first value.

use std::fmt::Display;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use planc_front::building::{Entry, Json};
use planc_plan::{Diagnostic, Result, Span};

/// A value with the name of its field.
#[derive(Clone)]
pub struct Field<'d> {
    /// In camel case.
    pub name: String,
    /// The key, or the start of a list's element. A value may span many lines, so this is what a message shows.
    pub span: Span,
    value: Json<'d>,
}

/// An object whose fields are all known.
pub struct Message<'d> {
    /// The place of the field that holds it.
    pub span: Span,
    name: String,
    fields: Vec<Field<'d>>,
}

/// Refuses something of some `kind` by its name.
pub fn unsupported(kind: &str, name: impl Display, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("the Substrait {kind} `{name}` is not supported"))
}

impl<'d> Field<'d> {
    /// A value that has no key of its own.
    pub fn unnamed(name: &str, value: Json<'d>) -> Self {
        let span = value.span();
        let end = if value.value.as_object().is_some() { span.start + 1 } else { span.end };
        Self { name: name.into(), span: Span { end, ..span }, value }
    }

    /// The message that it holds, which may have only the `known` fields.
    pub fn message(&self, known: &[&str]) -> Result<Message<'d>> {
        let fields = self.fields()?;
        for (position, field) in fields.iter().enumerate() {
            if !known.contains(&&*field.name) {
                return Err(field.unsupported("field").suggesting(&field.name, known.iter().copied()));
            }
            if fields[..position].iter().any(|earlier| earlier.name == field.name) {
                return Err(Diagnostic::new(field.span, format!("`{}` is here twice", field.name)));
            }
            // An optimisation may be passed over, but an enhancement changes the meaning.
            if field.name.starts_with("advancedExtension") {
                field.message(&["optimization"])?;
            }
        }
        Ok(Message { span: self.span, name: self.name.clone(), fields })
    }

    /// The only field of a message that is one `kind` of thing or another.
    pub fn choice(&self, kind: &str) -> Result<Self> {
        Ok(self.choice_beside(kind, &[])?.0)
    }

    /// The same, and the message's `other` fields.
    pub fn choice_beside(&self, kind: &str, other: &[&str]) -> Result<(Self, Message<'d>)> {
        let (fields, mut chosen): (Vec<_>, Vec<_>) =
            self.fields()?.into_iter().partition(|field| other.contains(&&*field.name));
        match &chosen[..] {
            [] => Err(Diagnostic::new(self.span, format!("expected one {kind}, found none"))),
            [_] => Ok((chosen.remove(0), Message { span: self.span, name: self.name.clone(), fields })),
            [first, second, ..] => Err(Diagnostic::new(
                second.span,
                format!("expected one {kind}, found `{}` and `{}`", first.name, second.name),
            )),
        }
    }

    /// The number that it holds.
    pub fn number<T: FromStr>(&self) -> Result<T> {
        let mistake = || Diagnostic::new(self.value.span(), format!("`{}` cannot hold this value", self.name));
        self.value.scalar().ok().and_then(|text| text.parse().ok()).ok_or_else(mistake)
    }

    /// The string that it holds.
    pub fn text(&self) -> Result<&'d str> {
        self.value.text()
    }

    /// The bytes that it spells in either alphabet of Base64, padded or not.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let standard = self.text()?.trim_end_matches('=').replace('-', "+").replace('_', "/");
        STANDARD_NO_PAD.decode(standard).map_err(|_| Diagnostic::new(self.value.span(), "expected Base64"))
    }

    /// Refuses it by name, as a thing of some `kind`.
    pub fn unsupported(&self, kind: &str) -> Diagnostic {
        unsupported(kind, &self.name, self.span)
    }

    fn fields(&self) -> Result<Vec<Self>> {
        let present = self.value.entries()?.into_iter().filter(|entry| entry.value.value.as_null_keyword().is_none());
        Ok(present.map(|Entry { name, span, value }| Self { name: camel_case(name), span, value }).collect())
    }
}

impl<'d> Message<'d> {
    /// A field, if it is there.
    pub fn get(&self, name: &str) -> Option<&Field<'d>> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// A field that must be there.
    pub fn require(&self, name: &str) -> Result<&Field<'d>> {
        self.get(name).ok_or_else(|| Diagnostic::new(self.span, format!("this `{}` needs `{name}`", self.name)))
    }

    /// The message in a field, which is empty if the field is absent.
    pub fn message(&self, name: &str, known: &[&str]) -> Result<Self> {
        let empty = || Ok(Self { span: self.span, name: name.into(), fields: Vec::new() });
        self.get(name).map_or_else(empty, |field| field.message(known))
    }

    /// The elements of a repeated field.
    pub fn list(&self, name: &str) -> Result<Vec<Field<'d>>> {
        let elements = self.get(name).map_or(Ok(Vec::new()), |field| field.value.list())?;
        Ok(elements.into_iter().map(|value| Field::unnamed(name, value)).collect())
    }

    /// The number in a field.
    pub fn number<T: FromStr + Default>(&self, name: &str) -> Result<T> {
        self.get(name).map_or(Ok(T::default()), Field::number)
    }

    /// The string in a field.
    pub fn text(&self, name: &str) -> Result<&'d str> {
        self.get(name).map_or(Ok(""), Field::text)
    }

    /// What an enumeration's value means, or `None` if it is unspecified.
    ///
    /// `values` has the names after `prefix`, in the order of their numbers from 1.
    pub fn enumeration<T: Copy>(&self, name: &str, prefix: &str, values: &[(&str, T)]) -> Result<Option<T>> {
        let Some(field) = self.get(name) else { return Ok(None) };
        let written = field.value.scalar()?;
        let found = match (written.parse::<usize>(), written.strip_prefix(prefix)) {
            (Ok(0), _) | (_, Some("UNSPECIFIED")) => return Ok(None),
            (Ok(number), _) => values.get(number - 1),
            (_, word) => values.iter().find(|(known, _)| Some(*known) == word),
        };
        found.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| unsupported(name, written, field.value.span()))
    }

    /// The same, where the value must be specified.
    pub fn specified<T: Copy>(&self, name: &str, prefix: &str, values: &[(&str, T)]) -> Result<T> {
        let span = self.require(name)?.span;
        self.enumeration(name, prefix, values)?.ok_or_else(|| Diagnostic::new(span, format!("`{name}` is unspecified")))
    }
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    name
}
