//! Text made from other text.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{characters, find, offset, split};
use crate::{Call, Result, Text, check_length, quoted};

natives!(
    /// In capitals, character by character.
    #[alias(ucase)]
    fn upper(call: &mut Call, text: &str) -> Text<'static> {
        recase(call.text, text, str::make_ascii_uppercase, to_upper)
    }
    /// In small letters, character by character.
    #[alias(lcase)]
    fn lower(call: &mut Call, text: &str) -> Text<'static> {
        recase(call.text, text, str::make_ascii_lowercase, to_lower)
    }
    /// With a capital at the start of each word, and small letters elsewhere.
    fn initcap(call: &mut Call, text: &str) -> Text<'static> {
        let mut in_word = false;
        for character in text.chars() {
            call.text.push(if in_word { to_lower(character) } else { to_upper(character) });
            in_word = character.is_alphanumeric() || is_combining_mark(character);
        }
        Text::Written
    }
    /// Backwards, with accents staying on their letters.
    fn reverse(call: &mut Call, text: &str) -> Text<'static> {
        if text.is_ascii() {
            call.text.extend(text.chars().rev())
        } else {
            call.text.extend(text.graphemes(true).rev())
        }
        Text::Written
    }
    /// The number of characters as a reader counts them, a letter and its accents being one.
    fn length_grapheme(text: &str) -> i64 {
        text.graphemes(true).count() as i64
    }
    /// Without accents and other combining marks.
    #[alias(unaccent)]
    fn strip_accents<'a>(call: &mut Call, text: &'a str) -> Text<'a> {
        if text.is_ascii() {
            return Text::Slice(text);
        }
        call.text.extend(text.nfd().filter(|&character| !is_combining_mark(character)).nfc());
        Text::Written
    }
    /// In Unicode's composed normal form.
    #[alias(normalize)]
    fn nfc_normalize(call: &mut Call, text: &str) -> Text<'static> {
        call.text.extend(text.nfc());
        Text::Written
    }
    /// With every occurrence of `old` replaced.
    fn replace<'a>(call: &mut Call, text: &'a str, old: &str, new: &str) -> Result<Text<'a>> {
        let Some(first) = find(text, old).filter(|_| !old.is_empty()) else { return Ok(Text::Slice(text)) };
        call.text.push_str(&text[..first]);
        for piece in split(&text[first + old.len()..], old) {
            check_length(call.text.len() + new.len() + piece.len())?;
            call.text.extend([new, piece]);
        }
        Ok(Text::Written)
    }
    /// With each character of `old` replaced by the one at its place in `new`, or dropped if there is none.
    fn translate(call: &mut Call, text: &str, old: &str, new: &str) -> Result<Text<'static>> {
        let table = call.site.cached([old, new], || {
            let pairs: Vec<_> = old.chars().zip(new.chars().map(Some).chain(std::iter::repeat(None))).collect();
            Ok(pairs.into_iter().rev().collect::<HashMap<_, _>>())
        })?;
        call.text
            .extend(text.chars().filter_map(|character| table.get(&character).copied().unwrap_or(Some(character))));
        Ok(Text::Written)
    }
    /// `OVERLAY(text PLACING new FROM start)`: with `new` written over the characters from `start`.
    fn overlay(call: &mut Call, text: &str, new: &str, start: i64) -> Result<Text<'static>> {
        write_over(call.text, text, new, start, characters(new))
    }
    /// With `new` in place of so many characters from `start`.
    fn overlay(call: &mut Call, text: &str, new: &str, start: i64, count: i64) -> Result<Text<'static>> {
        write_over(call.text, text, new, start, if count < 0 { characters(new) } else { count })
    }
    /// The text so many times.
    fn repeat(call: &mut Call, text: &str, count: i64) -> Result<Text<'static>> {
        write_cycle(call.text, text, characters(text).saturating_mul(count))
    }
    /// The character with this code point.
    fn chr(call: &mut Call, code_point: i64) -> Result<Text<'static>> {
        let character = u32::try_from(code_point).ok().and_then(char::from_u32);
        call.text.push(character.ok_or_else(|| format!("no character has the code point {code_point}"))?);
        Ok(Text::Written)
    }
    /// Filled on the left, or cut, to this length.
    fn _pad_left(call: &mut Call, text: &str, length: i64, fill: &str) -> Result<Text<'static>> {
        write_fill(call.text, text, length, fill)?;
        call.text.push_str(&text[..offset(text, length)]);
        Ok(Text::Written)
    }
    /// Filled on the right, or cut, to this length.
    fn _pad_right(call: &mut Call, text: &str, length: i64, fill: &str) -> Result<Text<'static>> {
        call.text.push_str(&text[..offset(text, length)]);
        write_fill(call.text, text, length, fill)
    }
);

#[inline]
fn recase(out: &mut String, text: &str, in_ascii: impl Fn(&mut str), each: fn(char) -> char) -> Text<'static> {
    if text.is_ascii() {
        out.push_str(text);
        in_ascii(out);
    } else {
        out.extend(text.chars().map(each));
    }
    Text::Written
}

/// A character whose capital is several stays as it is, unless it has a single one as well.
fn to_upper(character: char) -> char {
    let mut capitals = character.to_uppercase();
    match character {
        'ß' => 'ẞ',
        _ if capitals.len() == 1 => capitals.next().unwrap_or(character),
        _ => character,
    }
}

fn to_lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn write_over(out: &mut String, text: &str, new: &str, start: i64, count: i64) -> Result<Text<'static>> {
    check_length(text.len() + new.len())?;
    let before = start.saturating_sub(1);
    out.extend([&text[..offset(text, before)], new, &text[offset(text, before.saturating_add(count))..]]);
    Ok(Text::Written)
}

fn write_fill(out: &mut String, text: &str, length: i64, fill: &str) -> Result<Text<'static>> {
    let missing = length.saturating_sub(characters(text));
    if missing > 0 && fill.is_empty() {
        return Err(format!("cannot pad {} to {length} characters with an empty fill", quoted(text)));
    }
    write_cycle(out, fill, missing)
}

/// Appends `count` characters, taken from `text` over and over.
fn write_cycle(out: &mut String, text: &str, count: i64) -> Result<Text<'static>> {
    if count > 0 {
        let (whole, more) = (count / characters(text), count % characters(text));
        check_length(text.len().saturating_mul(whole as usize))?;
        out.extend(std::iter::repeat_n(text, whole as usize));
        out.push_str(&text[..offset(text, more)]);
    }
    Ok(Text::Written)
}
