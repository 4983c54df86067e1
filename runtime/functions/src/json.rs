//! Values taken from JSON text.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Call, Result, Site, Text, quoted};

/// One step of a path.
enum Step {
    Key(String),
    /// From 0, or if it is negative from the end.
    Index(i64),
    /// A segment of a JSON Pointer, which is a key or an index as the value needs.
    Segment(String),
}

/// Finds the first member of an object that has this key.
struct Member<'a>(&'a str);

natives!(
    /// The JSON at a path such as `$.a[0].b`, `$.a[#-1]` or `/a/0`, or under one key. NULL if there is none.
    #[alias(json_extract_path)]
    fn json_extract(call: &mut Call, json: &str, path: &str) -> Result<Option<Text<'static>>> {
        Ok(select(&mut call.site, json, path)?.map(|value| write_compact(call, value)))
    }
    /// The value at a path as plain text, and NULL for JSON's null.
    #[alias(json_extract_path_text)]
    fn json_extract_string<'a>(call: &mut Call, json: &'a str, path: &str) -> Result<Option<Text<'a>>> {
        let Some(value) = select(&mut call.site, json, path)?.filter(|&value| value != "null") else { return Ok(None) };
        Ok(Some(match value.strip_prefix('"') {
            Some(inner) if !inner.contains('\\') => Text::Slice(&inner[..inner.len() - 1]),
            Some(_) => {
                *call.text = serde_json::from_str(value).map_err(|error| malformed(json, &error))?;
                Text::Written
            }
            None => write_compact(call, value),
        }))
    }
    /// The JSON at a path, and NULL unless it is a string, a number or a boolean.
    fn json_value(call: &mut Call, json: &str, path: &str) -> Result<Option<Text<'static>>> {
        let scalar = select(&mut call.site, json, path)?.filter(|value| !value.starts_with(['{', '[', 'n']));
        Ok(scalar.map(|value| write_compact(call, value)))
    }
    /// Whether there is a value at a path.
    fn json_exists(call: &mut Call, json: &str, path: &str) -> Result<bool> {
        Ok(select(&mut call.site, json, path)?.is_some())
    }
    /// Whether the text is JSON.
    fn json_valid(text: &str) -> bool {
        serde_json::from_str::<&RawValue>(text).is_ok()
    }
    /// The number of elements at a path, and 0 for anything but an array.
    fn _json_array_length(call: &mut Call, json: &str, path: &str) -> Result<Option<i64>> {
        Ok(select(&mut call.site, json, path)?.map(|value| elements(value).len() as i64))
    }
    /// The type of the value at a path.
    fn _json_type(call: &mut Call, json: &str, path: &str) -> Result<Option<&'static str>> {
        Ok(select(&mut call.site, json, path)?.map(|value| match value.as_bytes()[0] {
            b'{' => "OBJECT",
            b'[' => "ARRAY",
            b'"' => "VARCHAR",
            b't' | b'f' => "BOOLEAN",
            b'n' => "NULL",
            _ if value.parse::<u64>().is_ok() => "UBIGINT",
            _ if value.parse::<i64>().is_ok() => "BIGINT",
            _ => "DOUBLE",
        }))
    }
);

/// The text of the value at `path`, which is valid JSON.
fn select<'a>(site: &mut Site, json: &'a str, path: &str) -> Result<Option<&'a str>> {
    let unreadable = || format!("{} is not a JSON path to one value, such as '$.items[0].name'", quoted(path));
    let steps = site.cached([path], || parse_path(path).ok_or_else(unreadable))?;
    let root: &RawValue = serde_json::from_str(json).map_err(|error| malformed(json, &error))?;
    Ok(steps.iter().try_fold(root.get(), |value, step| match step {
        Step::Key(key) | Step::Segment(key) if value.starts_with('{') => {
            serde_json::Deserializer::from_str(value).deserialize_map(Member(key)).ok()?
        }
        Step::Key(_) => None,
        Step::Index(index) => element(value, *index),
        Step::Segment(digits) => element(value, digits.parse::<u32>().ok()?.into()),
    }))
}

fn parse_path(path: &str) -> Option<Vec<Step>> {
    if let Some(pointer) = path.strip_prefix('/') {
        return Some(
            pointer.split('/').map(|part| Step::Segment(part.replace("~1", "/").replace("~0", "~"))).collect(),
        );
    }
    let Some(mut rest) = path.strip_prefix('$') else { return Some(vec![Step::Key(path.to_owned())]) };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = if let Some(quoted) = rest.strip_prefix(".\"") {
            quoted.split_once('"').map(|(key, after)| (Step::Key(key.to_owned()), after))?
        } else if let Some(bare) = rest.strip_prefix('.') {
            let (key, after) = bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()));
            (!key.is_empty() && !key.starts_with('*')).then(|| (Step::Key(key.to_owned()), after))?
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (Step::Index(index.strip_prefix('#').unwrap_or(index).parse().ok()?), after)
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

fn elements(value: &str) -> Vec<&RawValue> {
    if value.starts_with('[') { serde_json::from_str(value).unwrap_or_default() } else { Vec::new() }
}

fn element(value: &str, index: i64) -> Option<&str> {
    let elements = elements(value);
    let index = if index < 0 { index + elements.len() as i64 } else { index };
    elements.get(usize::try_from(index).ok()?).map(|element| element.get())
}

/// Drops the spaces outside strings. A fraction that stands alone is spelled as a DOUBLE is.
fn write_compact(call: &mut Call, value: &str) -> Text<'static> {
    if let Some(number) = value.parse().ok().filter(|_| value.contains(['.', 'e', 'E'])) {
        return call.spell(|out| planrun_value::write_double(out, number));
    }
    let (mut in_string, mut is_escaped) = (false, false);
    call.text.extend(value.chars().filter(|&character| {
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        in_string || !character.is_ascii_whitespace()
    }));
    Text::Written
}

#[cold]
fn malformed(json: &str, error: &serde_json::Error) -> String {
    format!("{} is not JSON: {error}", quoted(json))
}

impl<'de> Visitor<'de> for Member<'_> {
    type Value = Option<&'de str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> std::result::Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((key, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            let is_wanted = match key.get() {
                escaped if escaped.contains('\\') => {
                    serde_json::from_str::<String>(escaped).is_ok_and(|key| key == self.0)
                }
                plain => plain[1..plain.len() - 1] == *self.0,
            };
            found = found.or(is_wanted.then(|| value.get()));
        }
        Ok(found)
    }
}
