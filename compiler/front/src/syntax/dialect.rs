//! The grammar: DuckDB's, with PostgreSQL's precedence.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::{CastKind, Expr, Ident, UnaryOperator};
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::tokens::keyword;

/// A dialect that also wraps each operand in an [`Expr::Named`] whose name has the operand's span.
#[derive(Debug, Default)]
pub struct Planc {
    /// Set while the next operand is left to sqlparser.
    delegating: Cell<bool>,
}

/// Whether a word needs quotes to name a column.
pub fn is_reserved(word: Keyword) -> bool {
    use Keyword::*;
    matches!(
        word,
        ALL | AND
            | ANY
            | AS
            | ASC
            | CASE
            | CAST
            | COLLATE
            | CREATE
            | DESC
            | DISTINCT
            | ELSE
            | END
            | EXCEPT
            | EXISTS
            | FALSE
            | FETCH
            | FOR
            | FROM
            | GROUP
            | HAVING
            | IN
            | INTERSECT
            | INTO
            | JOIN
            | LATERAL
            | LIMIT
            | NOT
            | NULL
            | OFFSET
            | ON
            | OR
            | ORDER
            | PIVOT
            | QUALIFY
            | SELECT
            | SOME
            | TABLE
            | THEN
            | TRUE
            | TRY_CAST
            | UNION
            | UNPIVOT
            | USING
            | WHEN
            | WHERE
            | WINDOW
            | WITH
    )
}

fn starts_operand(word: Keyword) -> bool {
    use Keyword::*;
    !is_reserved(word) || matches!(word, CASE | CAST | TRY_CAST | EXISTS | NOT | NULL | TRUE | FALSE)
}

/// Whether this is a column as in `interval - 1`, and not a constant as in `INTERVAL -1 DAY`.
fn names_column_interval(parser: &Parser) -> bool {
    keyword(parser.peek_token_ref()) == Keyword::INTERVAL
        && matches!(parser.peek_nth_token_ref(1).token, Token::Plus | Token::Minus)
        && !DuckDbDialect.is_interval_qualifier(keyword(parser.peek_nth_token_ref(3)))
}

const POWER: u8 = 42;
const SIGN: u8 = 45;

impl Planc {
    fn operand(&self, parser: &mut Parser) -> Result<Expr, ParserError> {
        let start = parser.peek_token_ref().span;
        let placed = |expr, parser: &Parser| match expr {
            Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_) => expr,
            _ => Expr::Named {
                expr: Box::new(expr),
                name: Ident::with_span(start.union(&parser.get_current_token().span), ""),
            },
        };
        let sign = match parser.peek_token_ref().token {
            Token::Minus => Some(UnaryOperator::Minus),
            Token::Plus => Some(UnaryOperator::Plus),
            _ => None,
        };
        if let Some(op) = sign {
            parser.advance_token();
            let expr = Box::new(parser.parse_subexpr(SIGN)?);
            return Ok(placed(Expr::UnaryOp { op, expr }, parser));
        }
        if !starts_operand(keyword(parser.peek_token_ref())) {
            return parser.expected_ref("an expression", parser.peek_token_ref());
        }
        if names_column_interval(parser) {
            return parser.parse_identifier().map(Expr::Identifier);
        }
        self.delegating.set(true);
        let root = placed(parser.parse_prefix()?, parser);
        let mut expr = match parser.peek_token_ref().token {
            Token::Period | Token::LBracket => placed(parser.parse_compound_expr(root, Vec::new())?, parser),
            _ => root,
        };
        while parser.consume_token(&Token::DoubleColon) {
            let data_type = parser.parse_data_type()?;
            expr = placed(
                Expr::Cast { kind: CastKind::DoubleColon, expr: Box::new(expr), data_type, format: None },
                parser,
            );
        }
        Ok(expr)
    }
}

macro_rules! enable {
    ($($feature:ident)*) => {
        $(fn $feature(&self) -> bool {
            true
        })*
    };
}

impl Dialect for Planc {
    enable! {
        allow_extract_custom allow_extract_single_quotes supports_aggregate_order_by_with_empty_args
        supports_array_typedef_with_brackets supports_bitwise_shift_operators supports_comma_separated_trim
        supports_cte_materialization supports_dictionary_syntax supports_filter_during_aggregation
        supports_from_first_select supports_group_by_expr supports_group_by_with_modifier supports_limit_comma
        supports_named_fn_args_with_assignment_operator supports_nested_comments supports_notnull_operator
        supports_numeric_literal_underscores supports_order_by_all supports_parens_around_table_factor
        supports_select_wildcard_except supports_select_wildcard_exclude supports_select_wildcard_rename
        supports_select_wildcard_replace supports_string_escape_constant supports_tilde_like_match_operator
        supports_trailing_commas supports_unicode_string_literal supports_values_as_table_factor
        supports_window_clause_named_window_reference supports_window_function_null_treatment_arg
    }

    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || matches!(character, '_' | '@')
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '_' | '$')
    }

    fn supports_string_literal_column_alias(&self, explicit: bool) -> bool {
        explicit
    }

    fn supports_left_associative_joins_without_parens(&self) -> bool {
        false
    }

    fn is_reserved_for_identifier(&self, word: Keyword) -> bool {
        is_reserved(word)
    }

    fn is_select_item_alias(&self, explicit: bool, word: &Keyword, _: &mut Parser) -> bool {
        explicit || !is_reserved(*word)
    }

    /// sqlparser asks this of the word after a comma, to tell whether the list goes on.
    fn is_column_alias(&self, word: &Keyword, _: &mut Parser) -> bool {
        starts_operand(*word) || *word == Keyword::LATERAL
    }

    fn is_table_factor(&self, word: &Keyword, _: &mut Parser) -> bool {
        !is_reserved(*word)
    }

    fn is_table_alias(&self, word: &Keyword, _: &mut Parser) -> bool {
        use Keyword::*;
        let continues =
            matches!(word, ANTI | CROSS | FULL | GLOBAL | INNER | LEFT | NATURAL | OUTER | RIGHT | SEMI | TABLESAMPLE);
        !is_reserved(*word) && !continues
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        (!self.delegating.replace(false)).then(|| self.operand(parser))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        Some(Ok(match parser.peek_token_ref().token {
            Token::Caret => POWER,
            Token::StringConcat
            | Token::ShiftLeft
            | Token::ShiftRight
            | Token::CaretAt
            | Token::Tilde
            | Token::TildeAsterisk
            | Token::ExclamationMarkTilde
            | Token::ExclamationMarkTildeAsterisk => self.prec_value(Precedence::PgOther),
            Token::Colon => self.prec_unknown(),
            _ => return None,
        }))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        use Precedence::*;
        match precedence {
            Period => 100,
            DoubleColon => 50,
            AtTz => 43,
            MulDivModOp => 40,
            PlusMinus => 30,
            Xor | Ampersand | Caret | Pipe | Colon | PgOther => 25,
            Between | Like => 22,
            Eq => 20,
            Is => 17,
            UnaryNot => 15,
            And => 10,
            Or => 5,
        }
    }
}
