//! SQL text to tokens that know their byte offsets.

use planc_plan::{Diagnostic, Result, SourceId, Sources, Span};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{self, Location, Token, TokenWithSpan, Tokenizer, Word};

use super::{dialect, span_of, unsupported};
use crate::limits;

/// Some SQL, and where it is written.
pub struct Text<'a> {
    /// The SQL.
    pub sql: &'a str,
    /// Its place.
    pub span: Span,
    /// The text at that place, if it is the inside of a JSON string.
    pub escaped: Option<&'a str>,
}

impl<'a> Text<'a> {
    /// A whole file.
    pub fn file(sources: &'a Sources, source: SourceId) -> Self {
        let whole = &sources[source].text;
        let sql = whole.trim_start_matches('\u{feff}');
        let span = Span { source, start: (whole.len() - sql.len()) as u32, end: whole.len() as u32 };
        Self { sql, span, escaped: None }
    }
}

/// The keyword that a token spells, or `NoKeyword`.
pub fn keyword(token: &TokenWithSpan) -> Keyword {
    if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword }
}

/// The tokens of `text` without white space and comments, located as [`span_of`] expects.
pub fn tokenize(text: &Text) -> Result<Vec<TokenWithSpan>> {
    if text.sql.len() > limits::SQL_BYTES {
        let start = Span { end: text.span.start, ..text.span };
        return Err(Diagnostic::new(start, format!("this SQL is longer than {} MiB", limits::SQL_BYTES >> 20))
            .with_help("keep long lists of values in a table"));
    }
    let mut cursor = Cursor { text, at: Location::new(1, 1), read: 0, written: 0 };
    let mut tokens =
        Tokenizer::new(&dialect::Planc::default(), text.sql).tokenize_with_location().map_err(|error| {
            let mut cursor = cursor;
            let start = cursor.advance_to(error.location);
            let end = cursor.advance_to(Location::new(error.location.line, error.location.column + 1));
            let mut message = error.message;
            message.get_mut(..1).map(str::make_ascii_lowercase);
            Diagnostic::new(span_of(tokenizer::Span::new(start, end)), message)
        })?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    for token in &mut tokens {
        token.span = tokenizer::Span::new(cursor.advance_to(token.span.start), cursor.advance_to(token.span.end));
    }
    respell(tokens)
}

/// Walks through the SQL and its written form in step.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a Text<'a>,
    at: Location,
    read: usize,
    written: usize,
}

impl Cursor<'_> {
    fn advance_to(&mut self, target: Location) -> Location {
        while self.at < target
            && let Some(character) = self.text.sql[self.read..].chars().next()
        {
            self.read += character.len_utf8();
            self.written += match self.text.escaped.and_then(|escaped| escaped.as_bytes().get(self.written..)) {
                Some([b'\\', b'u', ..]) => 6 * character.len_utf16(),
                Some([b'\\', ..]) => 2,
                _ => character.len_utf8(),
            };
            let Location { line, column } = self.at;
            self.at = if character == '\n' { Location::new(line + 1, 1) } else { Location::new(line, column + 1) };
        }
        let Span { source, start, .. } = self.text.span;
        Location::new(u64::from(source.0) + 1, u64::from(start) + self.written as u64 + 1)
    }
}

/// Turns the spellings that sqlparser lacks into ones that it has.
///
/// `ASOF` before a join becomes the keyword `GLOBAL`, which sqlparser records on a join of any kind.
fn respell(tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    let mut respelled: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut rest = tokens.into_iter();
    // For each open square bracket, whether it follows IN.
    let mut brackets = Vec::new();
    while let Some(mut token) = rest.next() {
        let span = token.span;
        let next = rest.as_slice().first();
        let next_word = next.map_or(Keyword::NoKeyword, keyword);
        let inserted = |word| TokenWithSpan::new(Token::make_keyword(word), span);
        let after = |back: usize| respelled.len().checked_sub(back).map(|index| &respelled[index]);
        match &mut token.token {
            Token::Mul if next.is_some_and(|next| next.token == Token::Mul && next.span.start == span.end) => {
                rest.next();
                token.token = Token::Caret;
            }
            Token::Word(Word { keyword, .. }) if after(1).is_some_and(|last| last.token == Token::Period) => {
                *keyword = Keyword::NoKeyword;
            }
            Token::Word(Word { keyword: word @ (Keyword::GLOBAL | Keyword::TOP | Keyword::MINUS), .. }) => {
                *word = Keyword::NoKeyword
            }
            Token::Word(Word { keyword: word @ Keyword::ASOF, .. }) => {
                let joins = matches!(
                    next_word,
                    Keyword::JOIN
                        | Keyword::LEFT
                        | Keyword::INNER
                        | Keyword::RIGHT
                        | Keyword::FULL
                        | Keyword::SEMI
                        | Keyword::ANTI
                );
                *word = if joins { Keyword::GLOBAL } else { Keyword::NoKeyword };
            }
            Token::Word(Word { value, quote_style: None, .. }) => {
                if value.eq_ignore_ascii_case("isnull") && next.is_none_or(|next| next.token != Token::LParen) {
                    respelled.push(inserted("IS"));
                    token = inserted("NULL");
                } else if value.eq_ignore_ascii_case("positional") && next_word == Keyword::JOIN {
                    return Err(
                        unsupported(span_of(span), "POSITIONAL JOIN").with_help("join on `row_number() OVER ()`")
                    );
                }
            }
            Token::LBracket => {
                brackets.push(after(1).is_some_and(|last| keyword(last) == Keyword::IN));
                if brackets.last() == Some(&true) {
                    token.token = Token::LParen;
                }
            }
            Token::RBracket if brackets.pop() == Some(true) => token.token = Token::RParen,
            Token::EscapedStringLiteral(text) => token.token = Token::SingleQuotedString(std::mem::take(text)),
            Token::LParen
                if next_word != Keyword::WHERE
                    && after(1).is_some_and(|last| keyword(last) == Keyword::FILTER)
                    && after(2).is_some_and(|last| last.token == Token::RParen) =>
            {
                respelled.push(token);
                token = inserted("WHERE");
            }
            _ => {}
        }
        respelled.push(token);
    }
    super::pivot::respell(&mut respelled)?;
    Ok(with_implied_selects(respelled))
}

/// Puts `SELECT *` into `FROM t WHERE ..`, since sqlparser ends a query that has no SELECT at its FROM clause.
fn with_implied_selects(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    use Keyword::*;
    let mut complete: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    // SELECT, FROM or neither: what the query in the current parentheses has reached, and the same of those around it.
    let (mut reached, mut outer) = (NoKeyword, Vec::new());
    for token in tokens {
        let after = complete.last().map_or((false, NoKeyword), |last| (last.token == Token::Mul, keyword(last)));
        match (&token.token, keyword(&token), reached) {
            (Token::LParen, ..) => outer.push(std::mem::replace(&mut reached, NoKeyword)),
            (Token::RParen, ..) => reached = outer.pop().unwrap_or(NoKeyword),
            _ if after.1 == AS && !matches!(keyword(&token), SELECT | FROM) || after.1 == WITHIN => {}
            (Token::SemiColon, ..) | (_, UNION | INTERSECT | EXCEPT, _) if !after.0 => reached = NoKeyword,
            (_, word @ SELECT, _) | (_, word @ FROM, NoKeyword) => reached = word,
            (_, WHERE | GROUP | HAVING | WINDOW | QUALIFY, FROM) => {
                complete.extend(
                    [Token::make_keyword("SELECT"), Token::Mul].map(|word| TokenWithSpan::new(word, token.span)),
                );
                reached = SELECT;
            }
            _ => {}
        }
        complete.push(token);
    }
    complete
}
