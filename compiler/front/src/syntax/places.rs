//! Where the parts of sqlparser's tree are written.

use std::collections::BTreeMap;

use planc_plan::{SourceId, Span};
use sqlparser::ast::{Expr, ObjectName, Query, SetExpr};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{self, Token, TokenWithSpan};

use super::tokens::keyword;

/// The keywords and parentheses of all that was parsed, for the places that the tree does not record.
#[derive(Clone, Debug, Default)]
pub struct Places {
    marks: BTreeMap<(u32, u32), (Mark, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    Word(Keyword),
    Parentheses,
}

/// The place of a token, or of a run of them.
pub fn span_of(span: tokenizer::Span) -> Span {
    let number = |counted_from_one: u64| counted_from_one.saturating_sub(1) as u32;
    Span { source: SourceId(number(span.start.line)), start: number(span.start.column), end: number(span.end.column) }
}

/// The place of a name with its qualifiers.
pub fn name_span(name: &ObjectName) -> Span {
    span_of(tokenizer::Span::union_iter(name.0.iter().filter_map(|part| Some(part.as_ident()?.span))))
}

/// An expression without its parentheses and the wrappers that hold its place.
pub fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Named { expr: inner, .. } | Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

impl Places {
    pub(super) fn note(&mut self, tokens: &[TokenWithSpan]) {
        let mut open = Vec::new();
        for token in tokens {
            let span = span_of(token.span);
            let (mark, span) = match token.token {
                Token::LParen => {
                    open.push(span);
                    continue;
                }
                Token::RParen => (Mark::Parentheses, open.pop().unwrap_or(span).to(span)),
                _ if keyword(token) != Keyword::NoKeyword => (Mark::Word(keyword(token)), span),
                _ => continue,
            };
            self.marks.insert((span.source.0, span.start), (mark, span));
        }
    }

    /// Takes in what was noted of other files.
    pub fn extend(&mut self, mut other: Self) {
        self.marks.append(&mut other.marks);
    }

    /// The first `word` after `span`, or else `span`.
    pub fn word_after(&self, span: Span, word: Keyword) -> Span {
        self.after(span, Mark::Word(word))
    }

    /// The first pair of parentheses that opens after `span`, or else `span`.
    pub fn parentheses_after(&self, span: Span) -> Span {
        self.after(span, Mark::Parentheses)
    }

    /// The last `word` before `span`, or else `span`.
    pub fn word_before(&self, span: Span, word: Keyword) -> Span {
        let mut marks = self.marks.range((span.source.0, 0)..(span.source.0, span.start)).rev();
        marks.find(|(_, (mark, _))| *mark == Mark::Word(word)).map_or(span, |(_, (_, span))| *span)
    }

    /// The place of an expression. It takes a step for each operator at the expression's edges.
    pub fn expr(&self, expr: &Expr) -> Option<Span> {
        let first = left_edge(expr).last()?;
        Some(self.last(first)?.to(self.last(expr)?))
    }

    /// The first word of a query.
    pub fn query(&self, query: &Query) -> Option<Span> {
        query.with.as_ref().map(|with| span_of(with.with_token.0.span)).or_else(|| self.body(&query.body))
    }

    /// The first word of a query after its WITH clause.
    pub fn body(&self, mut body: &SetExpr) -> Option<Span> {
        while let SetExpr::SetOperation { left, .. } = body {
            body = left;
        }
        match body {
            SetExpr::Select(select) => Some(span_of(select.select_token.0.span)).filter(|span| span.end > 0),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => {
                Some(self.word_before(span_of(values.rows.first()?.opening_token.0.span), Keyword::VALUES))
            }
            _ => None,
        }
    }

    fn after(&self, span: Span, wanted: Mark) -> Span {
        let mut marks = self.marks.range((span.source.0, span.end)..(span.source.0 + 1, 0));
        marks.find(|(_, (mark, _))| *mark == wanted).map_or(span, |(_, (_, span))| *span)
    }

    /// The last operand or keyword of an expression.
    fn last(&self, expr: &Expr) -> Option<Span> {
        let word = |operand, word| Some(self.word_after(self.last(operand)?, word));
        match expr {
            Expr::Named { name, .. } | Expr::Identifier(name) => Some(span_of(name.span)),
            Expr::CompoundIdentifier(parts) => Some(span_of(parts.first()?.span).to(span_of(parts.last()?.span))),
            Expr::Value(value) => Some(span_of(value.span)),
            Expr::IsNull(operand) | Expr::IsNotNull(operand) => {
                let operand = self.last(operand)?;
                let mut marks = self.marks.range((operand.source.0, operand.end)..).map(|(_, mark)| *mark);
                marks
                    .find(|(mark, _)| matches!(mark, Mark::Word(Keyword::NULL | Keyword::NOTNULL)))
                    .map(|(_, span)| span)
            }
            Expr::IsTrue(operand) | Expr::IsNotTrue(operand) => word(operand, Keyword::TRUE),
            Expr::IsFalse(operand) | Expr::IsNotFalse(operand) => word(operand, Keyword::FALSE),
            Expr::IsUnknown(operand) | Expr::IsNotUnknown(operand) => word(operand, Keyword::UNKNOWN),
            Expr::In { expr: left, .. } | Expr::AnyOp { left, .. } | Expr::AllOp { left, .. } => {
                Some(self.parentheses_after(self.last(left)?))
            }
            Expr::Like { pattern, escape_char, .. }
            | Expr::ILike { pattern, escape_char, .. }
            | Expr::SimilarTo { pattern, escape_char, .. } => self.last(escape_char.as_ref().unwrap_or(pattern)),
            Expr::BinaryOp { right, .. }
            | Expr::IsDistinctFrom(_, right)
            | Expr::IsNotDistinctFrom(_, right)
            | Expr::Between { high: right, .. }
            | Expr::RLike { pattern: right, .. }
            | Expr::AtTimeZone { time_zone: right, .. } => self.last(right),
            Expr::Collate { collation, .. } => Some(name_span(collation)),
            other => self.last(left_operand(other)?),
        }
    }
}

/// An expression, its left operand, the left operand of that, and so on.
pub fn left_edge(expr: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(expr), |expr| left_operand(expr))
}

/// What stands before the operator of an infix or postfix expression.
fn left_operand(expr: &Expr) -> Option<&Expr> {
    use Expr::*;
    match expr {
        BinaryOp { left, .. }
        | AnyOp { left, .. }
        | AllOp { left, .. }
        | IsDistinctFrom(left, _)
        | IsNotDistinctFrom(left, _) => Some(left),
        IsNull(left) | IsNotNull(left) | IsTrue(left) | IsNotTrue(left) | IsFalse(left) | IsNotFalse(left) => {
            Some(left)
        }
        IsUnknown(left) | IsNotUnknown(left) | OuterJoin(left) | AtTimeZone { timestamp: left, .. } => Some(left),
        In { expr, .. } | Between { expr, .. } | Like { expr, .. } | ILike { expr, .. } | SimilarTo { expr, .. } => {
            Some(expr)
        }
        RLike { expr, .. }
        | Collate { expr, .. }
        | Cast { expr, .. }
        | IsJson { expr, .. }
        | IsNormalized { expr, .. } => Some(expr),
        MemberOf(member) => Some(&member.value),
        _ => None,
    }
}
