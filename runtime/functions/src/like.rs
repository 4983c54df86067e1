//! LIKE with a pattern that generated code does not match itself.

use crate::{Call, Result, quoted};

/// A piece of a LIKE pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LikeToken {
    /// `%`
    AnyText,
    /// `_`
    AnyCharacter,
    /// Text that matches itself.
    Text(String),
}

natives!(
    /// Whether the text matches a pattern whose escape character is the backslash.
    fn _like(call: &mut Call, text: &str, pattern: &str) -> bool {
        call.site.cached([pattern], || LikeToken::parse(pattern, "\\")).is_ok_and(|tokens| matches(tokens, text))
    }
    /// Whether the text matches a pattern with this escape character, or none.
    fn _like_pattern(call: &mut Call, text: &str, pattern: &str, escape: &str) -> Result<bool> {
        Ok(matches(call.site.cached([pattern, escape], || LikeToken::parse(pattern, escape))?, text))
    }
);

impl LikeToken {
    /// The pieces of `pattern`. `escape` is one character, or empty for none.
    pub fn parse(pattern: &str, escape: &str) -> Result<Vec<Self>> {
        if escape.chars().count() > 1 {
            return Err(format!("the escape of LIKE must be one character, not {}", quoted(escape)));
        }
        let (escape, mut characters, mut tokens) = (escape.chars().next(), pattern.chars(), Vec::new());
        while let Some(mut character) = characters.next() {
            if Some(character) == escape {
                let dangling = || format!("the LIKE pattern {} ends with its escape character", quoted(pattern));
                character = characters.next().ok_or_else(dangling)?;
            } else if matches!(character, '%' | '_') {
                tokens.push(if character == '%' { Self::AnyText } else { Self::AnyCharacter });
                continue;
            }
            match tokens.last_mut() {
                Some(Self::Text(text)) => text.push(character),
                _ => tokens.push(Self::Text(character.into())),
            }
        }
        Ok(tokens)
    }
}

/// The runs between `%`s have fixed lengths, so the earliest match of each is the best and nothing backtracks.
fn matches(tokens: &[LikeToken], text: &str) -> bool {
    let mut runs = tokens.split(|token| *token == LikeToken::AnyText);
    let Some(rest) = runs.next().and_then(|first| strip_start(first, text)) else { return false };
    let Some(last) = runs.next_back() else { return rest.is_empty() };
    strip_end(last, rest).and_then(|middle| runs.try_fold(middle, |rest, run| skip_past(run, rest))).is_some()
}

fn strip_start<'a>(run: &[LikeToken], text: &'a str) -> Option<&'a str> {
    run.iter().try_fold(text, |rest, token| match token {
        LikeToken::Text(part) => rest.strip_prefix(part.as_str()),
        _ => rest.strip_prefix(|_| true),
    })
}

fn strip_end<'a>(run: &[LikeToken], text: &'a str) -> Option<&'a str> {
    run.iter().try_rfold(text, |rest, token| match token {
        LikeToken::Text(part) => rest.strip_suffix(part.as_str()),
        _ => rest.strip_suffix(|_| true),
    })
}

fn skip_past<'a>(run: &[LikeToken], mut text: &'a str) -> Option<&'a str> {
    loop {
        if let Some(LikeToken::Text(part)) = run.first() {
            text = &text[crate::text::find(text, part)?..];
        }
        match strip_start(run, text) {
            Some(rest) => return Some(rest),
            None => text = text.strip_prefix(|_| true)?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(alphabet: &str, longest: usize) -> Vec<String> {
        let longer = |words: &Vec<String>| {
            Some(words.iter().flat_map(|word| alphabet.chars().map(move |last| format!("{word}{last}"))).collect())
        };
        std::iter::successors(Some(vec![String::new()]), longer).take(longest + 1).flatten().collect()
    }

    #[test]
    fn every_short_pattern_matches_as_its_regular_expression_does() {
        let texts = words("aé", 5);
        for pattern in words("aé%_", 5) {
            let tokens = LikeToken::parse(&pattern, "").unwrap();
            let oracle = regex::Regex::new(&format!("^{}$", pattern.replace('%', ".*").replace('_', "."))).unwrap();
            texts.iter().for_each(|text| assert_eq!(matches(&tokens, text), oracle.is_match(text), "{text} {pattern}"));
        }
    }
}
