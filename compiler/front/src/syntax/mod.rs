//! SQL text to sqlparser's tree, with an exact place for every expression.
//!
//! Before parsing, each token's location is replaced by its file (as the line) and byte offset (as the column), so
//! whatever location the tree or an error holds is a [`Span`] without further context.

mod dialect;
mod pivot;
mod places;
mod tokens;

pub use dialect::is_reserved;
pub use pivot::PIVOT_GROUPS;
pub use places::{Places, left_edge, name_span, span_of, unwrapped};
use planc_plan::{Diagnostic, Result, Span};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};
pub use tokens::Text;

use crate::limits;

/// What went wrong while reading: the syntax, or something that the caller checks on the way.
pub enum Failure {
    /// sqlparser's complaint.
    Syntax(ParserError),
    /// A finished diagnostic.
    Other(Diagnostic),
}

/// The result of reading from a parser.
pub type Parsed<T> = std::result::Result<T, Failure>;

/// Reads the whole of `text` with `read`, and notes its keywords and parentheses in `places`.
pub fn parse<T>(text: &Text, places: &mut Places, read: impl FnOnce(&mut Parser) -> Parsed<T>) -> Result<T> {
    let tokens = tokens::tokenize(text)?;
    places.note(&tokens);
    let dialect = dialect::Planc::default();
    let mut parser =
        Parser::new(&dialect).with_recursion_limit(2 * limits::OPTIMISED_DEPTH).with_tokens_with_locations(tokens);
    let parsed = read(&mut parser).and_then(|parsed| match parser.peek_token_ref() {
        next if next.token == Token::EOF => Ok(parsed),
        next => Err(Diagnostic::new(span_of(next.span), format!("unexpected `{}`", next.token)).into()),
    });
    parsed.map_err(|failure| match failure {
        Failure::Syntax(error) => deepest(error, parser, text.span),
        Failure::Other(diagnostic) => diagnostic,
    })
}

/// The span from `start` to the end of the last token that was read.
pub fn since(start: Span, parser: &Parser) -> Span {
    start.to(span_of(parser.get_current_token().span))
}

/// The span of the next token.
pub fn upcoming(parser: &Parser) -> Span {
    let next = parser.peek_token_ref();
    span_of(if next.token == Token::EOF { parser.get_current_token().span } else { next.span })
}

/// sqlparser abandons a subquery that has a mistake, and fails on another reading at its start. This finds the mistake.
fn deepest(error: ParserError, parser: Parser, whole: Span) -> Diagnostic {
    const MOST_RETRIES: usize = 32;
    let tokens = parser.into_tokens();
    let mut found = describe(error, &tokens, whole);
    for _ in 0..MOST_RETRIES {
        let Some(start) = enclosing_subquery(&tokens, found.span) else { break };
        let dialect = dialect::Planc::default();
        let parser = Parser::new(&dialect).with_recursion_limit(limits::DEPTH);
        let mut parser = parser.with_tokens_with_locations(tokens[start..].to_vec());
        let retried = parser.parse_query().and_then(|_| parser.expect_token(&Token::RParen));
        match retried.map_err(|error| describe(error, &tokens, whole)) {
            Err(further) if further.span.start > found.span.start => found = further,
            _ => break,
        }
    }
    found
}

/// The first token of the innermost parenthesised query that is still open at `at`.
fn enclosing_subquery(tokens: &[TokenWithSpan], at: Span) -> Option<usize> {
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate().take_while(|(_, token)| span_of(token.span).start < at.start) {
        match token.token {
            Token::LParen => open.push(index + 1),
            Token::RParen => drop(open.pop()),
            _ => {}
        }
    }
    let starts_query = |keyword| matches!(keyword, Keyword::SELECT | Keyword::WITH | Keyword::FROM | Keyword::VALUES);
    open.into_iter().rfind(|&first| tokens.get(first).is_some_and(|token| starts_query(tokens::keyword(token))))
}

fn describe(error: ParserError, tokens: &[TokenWithSpan], whole: Span) -> Diagnostic {
    let (ParserError::ParserError(said) | ParserError::TokenizerError(said)) = error else {
        let first = tokens.first().map_or(whole, |token| span_of(token.span));
        return too_deep(first, limits::DEPTH);
    };
    let located = said.rsplit_once(" at Line: ").and_then(|(message, location)| {
        let offset = location.rsplit_once("Column: ")?.1.parse::<u32>().ok()?.checked_sub(1)?;
        let token = tokens.iter().map(|token| span_of(token.span)).find(|span| span.end > offset)?;
        Some((message, token))
    });
    let (message, span) = located.unwrap_or((&said, tokens.last().map_or(whole, |token| span_of(token.span))));
    let message = match message.strip_prefix("Expected: ").and_then(|rest| rest.split_once(", found: ")) {
        Some((expected, "EOF")) => format!("expected {expected} after this"),
        Some((expected, found)) => format!("expected {expected}, found `{found}`"),
        None if message.starts_with("No infix parser") => return unsupported(span, "this operator"),
        None => message.replacen("Expected", "expected", 1),
    };
    Diagnostic::new(span, message)
}

/// The refusal of something that nests past `limit`.
pub fn too_deep(span: Span, limit: usize) -> Diagnostic {
    Diagnostic::new(span, format!("this nests more than {limit} levels deep")).with_help("compute it in several steps")
}

/// The refusal of a feature, by name.
pub fn unsupported(span: Span, feature: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(span, format!("{feature} is not supported"))
}

impl From<ParserError> for Failure {
    fn from(error: ParserError) -> Self {
        Self::Syntax(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Other(diagnostic)
    }
}
