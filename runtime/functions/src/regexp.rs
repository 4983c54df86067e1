//! Regular expressions.

use std::ops::Range;

use regex::{CaptureLocations, Regex, RegexBuilder};

use crate::{Call, Result, Site, Text, check_length, quoted};

/// A compiled regular expression, with room for the groups of one match.
pub(crate) struct Pattern {
    pub regex: Regex,
    groups: CaptureLocations,
    is_global: bool,
}

/// A piece of a replacement.
enum Insert {
    Text(String),
    Group(usize),
}

natives!(
    /// Whether it matches anywhere.
    fn _regexp_matches(call: &mut Call, text: &str, pattern: &str, options: &str) -> Result<bool> {
        Ok(Pattern::cached(&mut call.site, pattern, options)?.regex.is_match(text))
    }
    /// Whether it matches the whole text.
    fn _regexp_full_match(call: &mut Call, text: &str, pattern: &str, options: &str) -> Result<bool> {
        let whole = call.site.cached([pattern, options], || {
            let anywhere = Pattern::new(pattern, options)?;
            compile(pattern, &format!(r"\A(?:{})\z", anywhere.regex.as_str()))
        })?;
        Ok(whole.is_match(text))
    }
    /// A group of the first match, or the empty string.
    fn _regexp_extract<'a>(
        call: &mut Call,
        text: &'a str,
        pattern: &str,
        options: &str,
        group: i64,
    ) -> Result<&'a str> {
        let pattern = Pattern::cached(&mut call.site, pattern, options)?;
        Ok(pattern.group_from(text, 0, group)?.map_or("", |range| &text[range]))
    }
    /// The first match, or NULL.
    fn _regexp_substr<'a>(call: &mut Call, text: &'a str, pattern: &str) -> Result<Option<&'a str>> {
        Ok(Pattern::cached(&mut call.site, pattern, "")?.regex.find(text).map(|found| found.as_str()))
    }
    /// The number of matches.
    fn _regexp_count(call: &mut Call, text: &str, pattern: &str, options: &str) -> Result<i64> {
        Ok(Pattern::cached(&mut call.site, pattern, options)?.regex.find_iter(text).count() as i64)
    }
    /// With the first match replaced, or under the option `g` all of them.
    fn _regexp_replace<'a>(
        call: &mut Call,
        text: &'a str,
        pattern: &str,
        options: &str,
        new: &str,
    ) -> Result<Text<'a>> {
        let (pattern, inserts) = call.site.cached([pattern, options, new], || {
            let pattern = Pattern::new(pattern, options)?;
            let inserts = Insert::parse(new, pattern.regex.captures_len())?;
            Ok((pattern, inserts))
        })?;
        pattern.replace(text, inserts, call.text)
    }
    /// A regular expression that matches just this text.
    fn regexp_escape(call: &mut Call, text: &str) -> Result<Text<'static>> {
        check_length(2 * text.len())?;
        for character in text.chars() {
            let is_special = character.is_ascii() && !character.is_ascii_alphanumeric() && character != '_';
            call.text.extend(is_special.then_some('\\').into_iter().chain([character]));
        }
        Ok(Text::Written)
    }
);

impl Pattern {
    pub fn new(pattern: &str, options: &str) -> Result<Self> {
        let (mut ignores_case, mut dot_matches_newline) = (false, false);
        for option in options.chars() {
            match option {
                'i' | 'c' => ignores_case = option == 'i',
                's' | 'm' | 'n' | 'p' => dot_matches_newline = option == 's',
                'l' | 'g' | ' ' => {}
                _ => {
                    return Err(format!(
                        "{option:?} is not an option of regular expressions: those are c, g, i, l and s"
                    ));
                }
            }
        }
        let flags =
            [(ignores_case, "(?i)"), (dot_matches_newline, "(?s)")].map(|(set, flag)| if set { flag } else { "" });
        let body = if options.contains('l') { regex::escape(pattern) } else { translate(pattern) };
        let regex = compile(pattern, &(flags.concat() + &body))?;
        Ok(Self { groups: regex.capture_locations(), regex, is_global: options.contains('g') })
    }

    /// Where a group lies in the first match from the offset `start`.
    pub fn group_from(&mut self, text: &str, start: usize, group: i64) -> Result<Option<Range<usize>>> {
        let group = usize::try_from(group).map_err(|_| format!("a regular expression has no group {group}"))?;
        Ok(self.search(text, start, group > 0).and_then(|whole| self.group(&whole, group)))
    }

    fn cached<'a>(site: &'a mut Site, pattern: &str, options: &str) -> Result<&'a mut Self> {
        site.cached([pattern, options], || Self::new(pattern, options))
    }

    /// Finding a match is much faster without its groups.
    fn search(&mut self, text: &str, start: usize, with_groups: bool) -> Option<Range<usize>> {
        let found = match with_groups {
            true => self.regex.captures_read_at(&mut self.groups, text, start),
            false => self.regex.find_at(text, start),
        };
        found.map(|found| found.range())
    }

    fn group(&self, whole: &Range<usize>, group: usize) -> Option<Range<usize>> {
        if group == 0 { Some(whole.clone()) } else { self.groups.get(group).map(|(start, end)| start..end) }
    }

    fn replace<'a>(&mut self, text: &'a str, inserts: &[Insert], out: &mut String) -> Result<Text<'a>> {
        let with_groups = inserts.iter().any(|insert| matches!(insert, Insert::Group(1..)));
        let (mut start, mut copied) = (0, None);
        while let Some(whole) = self.search(text, start, with_groups) {
            let group = |group| self.group(&whole, group).map_or("", |range| &text[range]);
            match inserts {
                [Insert::Group(only)] if whole.len() == text.len() => return Ok(Text::Slice(group(*only))),
                // An empty match right after another does not count.
                _ if whole.is_empty() && copied == Some(whole.end) => {}
                _ => {
                    out.push_str(&text[copied.unwrap_or(0)..whole.start]);
                    for insert in inserts {
                        out.push_str(match insert {
                            Insert::Text(text) => text,
                            Insert::Group(number) => group(*number),
                        });
                        check_length(out.len())?;
                    }
                    copied = Some(whole.end);
                }
            }
            if !self.is_global || whole.end == text.len() {
                break;
            }
            start = if whole.is_empty() { text.ceil_char_boundary(whole.end + 1) } else { whole.end };
        }
        let Some(copied) = copied else { return Ok(Text::Slice(text)) };
        out.push_str(&text[copied..]);
        Ok(Text::Written)
    }
}

impl Insert {
    fn parse(replacement: &str, groups: usize) -> Result<Vec<Self>> {
        let (mut inserts, mut rest) = (Vec::new(), replacement);
        while let Some((text, escaped)) = rest.split_once('\\') {
            inserts.push(Self::Text(text.to_owned()));
            inserts.push(match escaped.as_bytes().first() {
                Some(b'\\') => Self::Text("\\".to_owned()),
                Some(digit @ b'0'..=b'9') if usize::from(digit - b'0') < groups => Self::Group((digit - b'0').into()),
                _ => {
                    let last = groups - 1;
                    return Err(format!(
                        "in the replacement {}, a backslash must be doubled or name a group from 0 to {last}",
                        quoted(replacement)
                    ));
                }
            });
            rest = &escaped[1..];
        }
        inserts.push(Self::Text(rest.to_owned()));
        inserts.retain(|insert| !matches!(insert, Self::Text(text) if text.is_empty()));
        Ok(inserts)
    }
}

fn compile(written: &str, translated: &str) -> Result<Regex> {
    RegexBuilder::new(translated).build().map_err(|error| {
        // The lines before the last draw the translated pattern, which the user never saw.
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("invalid regular expression {}: {reason}", quoted(written))
    })
}

/// Respells a pattern of RE2, whose shorthand classes are ASCII and whose sets do not nest, for the regex crate.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    let mut set_start = None;
    while let Some(character) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let (length, respelled) = match (character, set_start) {
            ('\\', _) => match rest[1..].chars().next() {
                Some('Q') => {
                    let quoted = &rest[2..through(r"\E")];
                    (2 + quoted.len(), Some(regex::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted))))
                }
                Some('p' | 'P' | 'x') if rest[2..].starts_with('{') => (through("}"), None),
                Some(escaped) => (1 + escaped.len_utf8(), ascii_escape(escaped).map(str::to_owned)),
                None => (1, None),
            },
            ('[', None) => {
                let length = 1 + usize::from(rest[1..].starts_with('^'));
                set_start = Some(out.len() + length);
                (length, None)
            }
            ('[', Some(_)) if rest.starts_with("[:") && rest.contains(":]") => (through(":]"), None),
            (']', Some(start)) if out.len() > start => {
                set_start = None;
                (1, None)
            }
            ('[' | ']' | '&' | '~', Some(_)) => (1, Some(format!("\\{character}"))),
            ('-', Some(_)) if out.ends_with(['-', ']']) && !out.ends_with("\\]") => (1, Some("\\-".to_owned())),
            ('{', None) if !is_repetition(&rest[1..]) => (1, Some("\\{".to_owned())),
            _ => (character.len_utf8(), None),
        };
        out.push_str(respelled.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

fn ascii_escape(escaped: char) -> Option<&'static str> {
    Some(match escaped {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => r"[\t\n\f\r ]",
        'S' => r"[^\t\n\f\r ]",
        'b' => r"(?-u:\b)",
        'B' => r"(?-u:\B)",
        '<' => "<",
        '>' => ">",
        _ => return None,
    })
}

fn is_repetition(after_brace: &str) -> bool {
    let after_counts = after_brace.trim_start_matches(|character: char| character.is_ascii_digit() || character == ',');
    after_brace.starts_with(|first: char| first.is_ascii_digit()) && after_counts.starts_with('}')
}
