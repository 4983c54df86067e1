//! DuckDB's PIVOT and UNPIVOT statements, respelled as the clauses of FROM that sqlparser knows.

use std::ops::Range;

use planc_plan::{Diagnostic, Result};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::tokens::keyword;
use super::{span_of, unsupported};
use crate::limits;

/// The call that carries a PIVOT's GROUP BY in the place of DEFAULT ON NULL, since sqlparser has no place for it.
pub const PIVOT_GROUPS: &str = "@group by";

/// Respells every PIVOT and UNPIVOT statement, and the GROUP BY in a PIVOT clause.
pub fn respell(tokens: &mut Vec<TokenWithSpan>) -> Result<()> {
    let starts: Vec<usize> = (0..tokens.len())
        .filter(|&start| matches!(keyword(&tokens[start]), Keyword::PIVOT | Keyword::UNPIVOT))
        .collect();
    if let Some(&extra) = starts.get(limits::PIVOTS) {
        return Err(Diagnostic::new(
            span_of(tokens[extra].span),
            format!("a file has at most {} of these", limits::PIVOTS),
        ));
    }
    for start in starts.into_iter().rev() {
        if starts_statement(&tokens[start..]) {
            let (clauses, length) = clauses(&tokens[start..]);
            let respelled = statement(&tokens[start..], &clauses)?;
            tokens.splice(start..start + length, respelled);
        } else if tokens.get(start + 1).is_some_and(|next| next.token == Token::LParen)
            && let Some((Keyword::GROUP, by)) = clauses(&tokens[start + 1..]).0.pop()
        {
            let (group, end) = (start + by.start, start + 1 + by.end);
            let respelled = groups(&tokens[group + 1..end], &tokens[group]);
            tokens.splice(group..end, respelled);
        }
    }
    Ok(())
}

fn starts_statement(tokens: &[TokenWithSpan]) -> bool {
    use Keyword::*;
    let [first, second, third, ..] = tokens else { return false };
    matches!(keyword(first), PIVOT | UNPIVOT)
        && match second.token {
            Token::LParen => matches!(keyword(third), SELECT | FROM | WITH | VALUES),
            Token::Word(_) => keyword(third) != NULLS && (keyword(third) == ON || !super::is_reserved(keyword(second))),
            _ => false,
        }
}

/// The first word and the other tokens of each clause, and the length of the statement.
fn clauses(tokens: &[TokenWithSpan]) -> (Vec<(Keyword, Range<usize>)>, usize) {
    use Keyword::*;
    let (mut clauses, mut depth) = (vec![(FROM, 1..1)], 0usize);
    for (position, token) in tokens.iter().enumerate().skip(1) {
        let last = clauses.len() - 1;
        match (&token.token, keyword(token), depth) {
            (Token::RParen | Token::SemiColon, _, 0)
            | (_, ORDER | LIMIT | OFFSET | FETCH | UNION | EXCEPT | INTERSECT, 0) => {
                return (clauses, position);
            }
            (_, word @ (ON | USING | GROUP | INTO), 0) if keyword(&tokens[position - 1]) != WITHIN => {
                clauses.push((word, position + 1..position + 1))
            }
            (token, ..) => {
                depth = depth + usize::from(*token == Token::LParen) - usize::from(*token == Token::RParen);
                clauses[last].1.end = position + 1;
            }
        }
    }
    (clauses, tokens.len())
}

fn statement(tokens: &[TokenWithSpan], clauses: &[(Keyword, Range<usize>)]) -> Result<Vec<TokenWithSpan>> {
    use Keyword::*;
    let (first, pivots) = (&tokens[0], keyword(&tokens[0]) == PIVOT);
    let allowed: &[Keyword] = if pivots { &[FROM, ON, USING, GROUP] } else { &[FROM, ON, INTO] };
    for (position, (word, range)) in clauses.iter().enumerate() {
        if !allowed.contains(word) || clauses[..position].iter().any(|(earlier, _)| earlier == word) {
            let stray = &tokens[range.start - 1];
            return Err(Diagnostic::new(span_of(stray.span), format!("unexpected `{}`", stray.token)));
        }
    }
    let clause =
        |word| clauses.iter().find(|(known, _)| *known == word).map(|(_, range)| tokens[range.clone()].to_vec());
    let words = |text| spelled(text, first);
    let on = clause(ON).ok_or_else(|| Diagnostic::new(span_of(first.span), format!("{} needs ON", first.token)))?;
    let inside = if pivots {
        if !on.iter().any(|token| keyword(token) == IN) {
            return Err(unsupported(span_of(first.span), "PIVOT without listed values")
                .with_help("add `IN (..)` after the column"));
        }
        let groups = clause(GROUP).map(|by| groups(&by, first));
        [clause(USING).unwrap_or_else(|| words("count ( )")), words("FOR"), on, groups.unwrap_or_default()].concat()
    } else {
        let (name, value) = match clause(INTO).unwrap_or_else(|| words("NAME name VALUE value")).as_slice() {
            [word, name, _, value @ ..] if keyword(word) == NAME && !value.is_empty() => (name.clone(), value.to_vec()),
            _ => return Err(Diagnostic::new(span_of(first.span), "expected `INTO NAME column VALUE column`")),
        };
        [words("("), value, words(") FOR"), vec![name], words("IN ("), on, words(")")].concat()
    };
    Ok([words("FROM"), clause(FROM).unwrap_or_default(), vec![first.clone()], words("("), inside, words(")")].concat())
}

/// What stands for GROUP and the tokens from BY on.
fn groups(by: &[TokenWithSpan], at: &TokenWithSpan) -> Vec<TokenWithSpan> {
    [&spelled("DEFAULT ON NULL ( @ (", at), by.get(1..).unwrap_or_default(), &spelled(") )", at)].concat()
}

/// Tokens that are not written, all placed `at` one that is.
fn spelled(text: &str, at: &TokenWithSpan) -> Vec<TokenWithSpan> {
    let token = |word| match word {
        "(" => Token::LParen,
        ")" => Token::RParen,
        "@" => Token::make_word(PIVOT_GROUPS, Some('"')),
        word => Token::make_keyword(word),
    };
    text.split(' ').map(|word| TokenWithSpan::new(token(word), at.span)).collect()
}
