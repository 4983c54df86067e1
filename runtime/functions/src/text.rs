//! Measuring, searching and cutting text.

use crate::{Bytes, Call, Rest, Result, Text, check_length};

natives!(
    /// The number of characters.
    #[alias(len, char_length, character_length)]
    fn length(text: &str) -> i64 {
        characters(text)
    }
    /// The text from a position. A negative one counts from the end.
    #[alias(substr)]
    fn substring(text: &str, start: i64) -> &str {
        if start < 0 { last(text, start.unsigned_abs()) } else { &text[offset(text, start - 1)..] }
    }
    /// So many characters from a position, or for a negative count before it.
    #[alias(substr)]
    fn substring(text: &str, start: i64, count: i64) -> &str {
        let first = if start < 0 { characters(text) + start } else { start - 1 };
        let other = first.saturating_add(count);
        let (from, to) = (first.min(other).max(0), first.max(other).max(0));
        let rest = &text[offset(text, from)..];
        &rest[..offset(rest, to - from)]
    }
    /// The first characters, or for a negative count all but the last.
    fn left(text: &str, count: i64) -> &str {
        &text[..if count < 0 { text.len() - last(text, count.unsigned_abs()).len() } else { offset(text, count) }]
    }
    /// The last characters, or for a negative count all but the first.
    fn right(text: &str, count: i64) -> &str {
        if count < 0 { &text[offset(text, count.saturating_neg())..] } else { last(text, count.unsigned_abs()) }
    }
    /// The position at which the part first occurs, or 0. `POSITION(part IN text)` is the same.
    #[alias(instr, position)]
    fn strpos(text: &str, part: &str) -> i64 {
        find(text, part).map_or(0, |at| characters(&text[..at]) + 1)
    }
    /// The piece at a position among those between separators, or the empty string. A negative one counts from the end.
    fn split_part<'a>(text: &'a str, separator: &str, position: i64) -> &'a str {
        let index = match position {
            0 => return "",
            1.. => position - 1,
            _ => split(text, separator).count() as i64 + position,
        };
        usize::try_from(index).ok().and_then(|index| split(text, separator).nth(index)).unwrap_or("")
    }
    /// Without spaces at either end.
    #[alias(btrim)]
    fn trim(text: &str) -> &str {
        text.trim_matches(is_space)
    }
    /// Without any of these characters at either end.
    #[alias(btrim)]
    fn trim<'a>(text: &'a str, characters: &str) -> &'a str {
        text.trim_matches(|character| characters.contains(character))
    }
    /// Without spaces at the start.
    fn ltrim(text: &str) -> &str {
        text.trim_start_matches(is_space)
    }
    /// Without any of these characters at the start.
    fn ltrim<'a>(text: &'a str, characters: &str) -> &'a str {
        text.trim_start_matches(|character| characters.contains(character))
    }
    /// Without spaces at the end.
    fn rtrim(text: &str) -> &str {
        text.trim_end_matches(is_space)
    }
    /// Without any of these characters at the end.
    fn rtrim<'a>(text: &'a str, characters: &str) -> &'a str {
        text.trim_end_matches(|character| characters.contains(character))
    }
    /// The first character's code point, or 0.
    fn ascii(text: &str) -> i32 {
        text.chars().next().map_or(0, |first| first as i32)
    }
    /// The first character's code point, or -1.
    #[alias(ord)]
    fn unicode(text: &str) -> i32 {
        text.chars().next().map_or(-1, |first| first as i32)
    }
    /// Whether it starts so.
    fn _starts_with(text: &str, start: &str) -> bool {
        text.starts_with(start)
    }
    /// Whether it ends so.
    fn _ends_with(text: &str, end: &str) -> bool {
        text.ends_with(end)
    }
    /// Whether the part occurs in it.
    fn _contains(text: &str, part: &str) -> bool {
        text.contains(part)
    }
    /// The text after its start, if it starts so.
    fn _without_prefix<'a>(text: &'a str, start: &str) -> &'a str {
        text.strip_prefix(start).unwrap_or(text)
    }
    /// The pieces joined.
    fn _join(call: &mut Call, pieces: Rest<&str>) -> Result<Text<'static>> {
        check_length(pieces.clone().map(str::len).sum())?;
        call.text.extend(pieces);
        Ok(Text::Written)
    }
    /// The pieces joined.
    fn _join_bytes(call: &mut Call, first: &[u8], second: &[u8]) -> Result<Bytes> {
        check_length(first.len() + second.len())?;
        call.bytes.extend_from_slice(first);
        call.bytes.extend_from_slice(second);
        Ok(Bytes)
    }
);

#[inline]
pub(crate) fn characters(text: &str) -> i64 {
    if text.is_ascii() { text.len() as i64 } else { text.chars().count() as i64 }
}

/// The bytes that the first `count` characters take, or all of them.
#[inline]
pub(crate) fn offset(text: &str, count: i64) -> usize {
    let count = (count.max(0) as usize).min(text.len());
    if text.as_bytes()[..count].is_ascii() {
        return count;
    }
    text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)
}

/// The offset at which `part` first occurs.
#[inline]
pub(crate) fn find(text: &str, part: &str) -> Option<usize> {
    match part.as_bytes() {
        &[byte] => memchr::memchr(byte, text.as_bytes()),
        bytes => memchr::memmem::find(text.as_bytes(), bytes),
    }
}

/// The pieces between separators. An empty separator lies between any two characters.
pub(crate) fn split<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = match separator {
            "" => Some(offset(text, 1)).filter(|&end| end < text.len()),
            _ => find(text, separator),
        };
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn last(text: &str, count: u64) -> &str {
    &text[text.char_indices().rev().take(count as usize).last().map_or(text.len(), |(at, _)| at)..]
}

/// Unicode's space separators, among which are no tabs or line breaks.
fn is_space(character: char) -> bool {
    character.is_whitespace() && !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}')
}
