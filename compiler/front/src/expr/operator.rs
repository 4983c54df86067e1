//! Operators, and the functions that have a syntax of their own.

use planc_catalog::{self as catalog, Arg};
use planc_plan::{Diagnostic, Expr, Result, Span};
use planrun_abi::SqlType;
use sqlparser::ast::{self, AccessExpr, BinaryOperator, CeilFloorKind, TrimWhereField, UnaryOperator};

use super::literal::text;
use super::predicate::comparison_of;
use super::{big_int, not, number};
use crate::binder::Binder;
use crate::syntax::{name_span, unsupported};
use crate::walk;

impl Binder<'_, '_> {
    /// Calls a function of the catalog.
    pub fn call(&mut self, name: &str, args: Vec<Arg>, span: Span) -> Result<Expr> {
        let arithmetic = !name.starts_with(char::is_alphabetic) && args.iter().all(|arg| arg.expr.ty.is_numeric());
        if arithmetic {
            return catalog::call(name, args, span);
        }
        // A function may be an expression that repeats its arguments.
        let before: usize = args.iter().map(|arg| walk::size(&arg.expr)).sum();
        let called = catalog::call(name, args, span)?;
        self.count_copied(walk::size(&called).saturating_sub(before + 1), span)?;
        Ok(called)
    }

    /// Binds arguments and calls a function of the catalog on them.
    pub(super) fn call_on<'e>(
        &mut self,
        name: &str,
        args: impl IntoIterator<Item = &'e Box<ast::Expr>>,
        span: Span,
    ) -> Result<Expr> {
        let args = self.args(args.into_iter().map(|arg| &**arg))?;
        self.call(name, args, span)
    }

    pub(super) fn unary(&mut self, op: &UnaryOperator, operand: &ast::Expr, span: Span) -> Result<Expr> {
        let symbol = match (op, operand) {
            (UnaryOperator::Not, _) => return Ok(not(self.condition(operand)?, span)),
            (
                UnaryOperator::Minus,
                ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }),
            ) => {
                return number(&format!("-{digits}"), span);
            }
            (UnaryOperator::Plus, _) => {
                let operand = self.arg(operand)?;
                return match operand.expr.ty {
                    ty if ty.is_numeric() || ty == SqlType::Interval => Ok(operand.expr),
                    _ => self.call("+", vec![operand], span),
                };
            }
            (UnaryOperator::Minus, _) => "-",
            (UnaryOperator::BitwiseNot, _) => "~",
            _ => return Err(unsupported(span, format_args!("the operator `{op}`"))),
        };
        let operand = self.arg(operand)?;
        self.call(symbol, vec![operand], span)
    }

    /// Binds `left op right`, and in the same loop a chain of operators in `left`.
    pub(super) fn binary(
        &mut self,
        left: &ast::Expr,
        op: &BinaryOperator,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        if let Some(comparison) = comparison_of(op) {
            return self.comparison(comparison, left, right, span);
        }
        let (mut first, mut rest) = (left, vec![(op, right)]);
        while let ast::Expr::BinaryOp { left, op, right } = first
            && comparison_of(op).is_none()
        {
            rest.push((op, right));
            first = left;
        }
        self.nested(rest.len() - 1, span, |binder| {
            let mut value = binder.arg(first)?;
            for (op, right) in rest.into_iter().rev() {
                let args = vec![value, binder.arg(right)?];
                value = binder.operator(op, args, Span { end: binder.span(right).end, ..span })?.into();
            }
            Ok(value.expr)
        })
    }

    fn operator(&mut self, op: &BinaryOperator, mut args: Vec<Arg>, span: Span) -> Result<Expr> {
        use BinaryOperator::*;
        let name = match op {
            Plus | Minus | Multiply | Divide | DuckIntegerDivide | Modulo | StringConcat | BitwiseAnd | BitwiseOr
            | BitwiseXor | PGBitwiseShiftLeft | PGBitwiseShiftRight | Arrow | LongArrow => &op.to_string(),
            PGRegexMatch | PGRegexNotMatch => "~",
            PGRegexIMatch | PGRegexNotIMatch => {
                args.push(text("i", span));
                "regexp_matches"
            }
            PGLikeMatch | PGNotLikeMatch => "like",
            PGILikeMatch | PGNotILikeMatch => "ilike",
            _ => return Err(unsupported(span, format_args!("the operator `{op}`"))),
        };
        let called = self.call(name, args, span)?;
        Ok(if matches!(op, PGRegexNotMatch | PGRegexNotIMatch | PGNotLikeMatch | PGNotILikeMatch) {
            not(called, span)
        } else {
            called
        })
    }

    /// Binds a function with a syntax of its own, and refuses whatever else is left.
    pub(super) fn special_form(&mut self, written: &ast::Expr, span: Span) -> Result<Expr> {
        use ast::Expr as Sql;
        let whole = CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        match written {
            Sql::AtTimeZone { timestamp, time_zone } => self.call_on("timezone", [time_zone, timestamp], span),
            Sql::Extract { field, expr, .. } => {
                let field =
                    if let ast::DateTimeField::Custom(name) = field { name.value.clone() } else { field.to_string() };
                let args = vec![text(&field.to_lowercase(), span), self.arg(expr)?];
                self.call("date_part", args, span)
            }
            Sql::Ceil { expr, field } if *field == whole => self.call_on("ceil", [expr], span),
            Sql::Floor { expr, field } if *field == whole => self.call_on("floor", [expr], span),
            Sql::Position { expr, r#in } => self.call_on("strpos", [r#in, expr], span),
            Sql::Substring { expr, substring_from, substring_for, .. } => {
                let mut args = vec![self.arg(expr)?];
                args.push(substring_from.as_ref().map_or(Ok(big_int(1, span).into()), |start| self.arg(start))?);
                args.extend(self.args(substring_for.as_deref())?);
                self.call("substring", args, span)
            }
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "trim",
                };
                let args = self
                    .args([&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten()))?;
                self.call(name, args, span)
            }
            Sql::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                self.call_on("overlay", [expr, overlay_what, overlay_from].into_iter().chain(overlay_for), span)
            }
            Sql::CompoundFieldAccess { root, access_chain }
                if let [AccessExpr::Subscript(ast::Subscript::Index { index })] = &access_chain[..]
                    && let Some(list) = self.as_call(root)?.filter(|call| catalog::is_table_function(&call.name)) =>
            {
                self.element(&list, index, span)
            }
            Sql::CompoundFieldAccess { access_chain, .. } => Err(match access_chain.last() {
                Some(AccessExpr::Subscript(_)) => {
                    unsupported(span, "a subscript").with_help("use `substring` or `split_part`")
                }
                _ => Diagnostic::new(span, "a dot stands only between the parts of a column's name"),
            }),
            Sql::Collate { collation, .. } => Err(unsupported(name_span(collation), "COLLATE")
                .with_help("text is compared by its bytes; `lower` makes a key that ignores case")),
            other => Err(unsupported(span, feature(other))),
        }
    }
}

fn feature(expr: &ast::Expr) -> &'static str {
    use ast::Expr as Sql;
    match expr {
        Sql::Array(_) => "a list outside IN, ANY and unnest",
        Sql::Tuple(_) => "a row outside a comparison",
        Sql::Struct { .. } | Sql::Dictionary(_) | Sql::Map(_) => "a struct or map",
        Sql::Like { .. } | Sql::ILike { .. } => "LIKE ANY",
        Sql::SimilarTo { .. } => "ESCAPE after SIMILAR TO",
        Sql::RLike { .. } => "REGEXP as an operator",
        Sql::Ceil { .. } | Sql::Floor { .. } => "a second argument of ceil or floor",
        Sql::Convert { .. } => "CONVERT",
        Sql::Cast { .. } => "FORMAT in a cast",
        Sql::IsJson { .. } => "IS JSON",
        Sql::IsNormalized { .. } => "IS NORMALIZED",
        Sql::OuterJoin(_) => "`(+)` as an outer join",
        Sql::MemberOf(_) => "MEMBER OF",
        Sql::Wildcard(_) | Sql::QualifiedWildcard(..) => "`*` inside an expression",
        Sql::Rollup(_) | Sql::Cube(_) | Sql::GroupingSets(_) => "a grouping set outside GROUP BY",
        _ => "this kind of expression",
    }
}
