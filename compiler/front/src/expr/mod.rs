//! Binds expressions, for SQL and JSON alike.

mod aggregate;
mod block;
mod call;
mod exact;
mod heading;
mod literal;
mod name;
mod operator;
mod predicate;
mod series;
mod subquery;
mod window;

pub use aggregate::sort_key;
pub use block::{Block, Computed};
pub use call::Call;
pub use exact::AGGREGATES;
pub use literal::{big_int, null, number, text};
use planc_catalog::{self as catalog, Arg};
use planc_plan::{Comparison, Diagnostic, Expr, ExprKind, Result, Span};
use planrun_abi::{SqlType, Value};
pub use predicate::{all, any, compare, is_null, not};
pub use series::{Series, pick};
use sqlparser::ast::{self, BinaryOperator, CastKind};
pub use subquery::exists;
pub use window::{PendingWindow, distances};

use crate::binder::Binder;
use crate::declare::sql_type;
use crate::syntax::{left_edge, unsupported, unwrapped};

impl Binder<'_, '_> {
    /// Binds an expression, leaving a literal or parameter free to take the type that its context wants.
    pub fn arg(&mut self, written: &ast::Expr) -> Result<Arg> {
        let operators = left_edge(written).skip_while(|expr| connective(expr).is_some()).count();
        self.check_depth(operators, left_edge(written).last().map_or(self.here, |first| self.span(first)))?;
        let span = self.span(written);
        if !self.expanding.is_empty() {
            self.count_copied(1, span)?;
        }
        let mut inner = written;
        while let ast::Expr::Named { expr, .. } = inner {
            inner = expr;
        }
        self.nested(1, span, |binder| binder.term(inner, span))
    }

    /// Binds several expressions.
    pub fn args<'e>(&mut self, written: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Vec<Arg>> {
        written.into_iter().map(|expr| self.arg(expr)).collect()
    }

    /// Binds an expression that must be true or false. A number is true unless it is zero.
    pub fn condition(&mut self, written: &ast::Expr) -> Result<Expr> {
        match self.arg(written)? {
            arg if arg.expr.ty == SqlType::Boolean => Ok(arg.expr),
            arg if arg.loose => catalog::coerce(arg, SqlType::Boolean),
            arg if arg.expr.ty.is_numeric() => catalog::cast(arg, SqlType::Boolean, self.span(written)),
            arg => Err(Diagnostic::new(
                self.span(written),
                format!("a condition must be BOOLEAN, but this is {}", arg.expr.ty),
            )
            .with_help("compare it with something")),
        }
    }

    /// Binds the condition of a filter or join, as the terms that AND joins.
    pub fn conjuncts(&mut self, written: &ast::Expr) -> Result<Vec<Expr>> {
        fn split(expr: Expr, conjuncts: &mut Vec<Expr>) {
            match expr.kind {
                ExprKind::And(terms) => terms.into_iter().for_each(|term| split(term, conjuncts)),
                _ => conjuncts.push(expr),
            }
        }
        let mut conjuncts = Vec::new();
        for term in chain(unwrapped(written), &BinaryOperator::And) {
            split(subquery::where_unknown_is_false(self.condition(term)?), &mut conjuncts);
        }
        Ok(conjuncts)
    }

    fn term(&mut self, written: &ast::Expr, span: Span) -> Result<Arg> {
        use ast::Expr as Sql;
        let negated_if = |negated: bool, expr: Expr| if negated { not(expr, span) } else { expr };
        let expr = match written {
            Sql::Identifier(name) => return self.name(std::slice::from_ref(name), span),
            Sql::CompoundIdentifier(parts) => return self.name(parts, span),
            Sql::Value(value) => return self.literal(&value.value, span),
            Sql::Nested(inner) => return self.arg(inner),
            Sql::Function(function) => return self.function(function, None, span),
            Sql::TypedString(typed) => self.typed_literal(typed, span)?,
            Sql::Interval(interval) => self.interval(interval, span)?,
            Sql::Cast { kind, expr, data_type, format: None } => self.cast(kind, expr, data_type, span)?,
            Sql::UnaryOp { op, expr } => self.unary(op, expr, span)?,
            Sql::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                let terms = chain(written, op).into_iter().map(|term| self.condition(term)).collect::<Result<_>>()?;
                let kind = if *op == BinaryOperator::And { ExprKind::And(terms) } else { ExprKind::Or(terms) };
                Expr::new(kind, SqlType::Boolean, span)
            }
            Sql::BinaryOp { left, op, right } => self.binary(left, op, right, span)?,
            Sql::IsNull(operand) | Sql::IsUnknown(operand) => is_null(self.arg(operand)?.expr, span),
            Sql::IsNotNull(operand) | Sql::IsNotUnknown(operand) => not(is_null(self.arg(operand)?.expr, span), span),
            Sql::IsTrue(operand) => self.is(operand, true, span)?,
            Sql::IsFalse(operand) => self.is(operand, false, span)?,
            Sql::IsNotTrue(operand) => not(self.is(operand, true, span)?, span),
            Sql::IsNotFalse(operand) => not(self.is(operand, false, span)?, span),
            Sql::IsNotDistinctFrom(left, right) => self.comparison(Comparison::Same, left, right, span)?,
            Sql::IsDistinctFrom(left, right) => not(self.comparison(Comparison::Same, left, right, span)?, span),
            Sql::Between { expr, negated, low, high } => negated_if(*negated, self.between(expr, low, high, span)?),
            Sql::In { expr, target, negated, .. } => negated_if(*negated, self.membership(expr, target, span)?),
            Sql::AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, false, right, span)?,
            Sql::AllOp { left, compare_op, right } => self.quantified(left, compare_op, true, right, span)?,
            Sql::Exists { subquery, negated } => negated_if(*negated, self.exists(subquery, span)?),
            Sql::Subquery(query) => self.scalar_subquery(query, span)?,
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), span)?
            }
            Sql::Like { negated, any: false, expr, pattern, escape_char } => {
                negated_if(*negated, self.call_on("like", [expr, pattern].into_iter().chain(escape_char), span)?)
            }
            Sql::ILike { negated, any: false, expr, pattern, escape_char } => {
                negated_if(*negated, self.call_on("ilike", [expr, pattern].into_iter().chain(escape_char), span)?)
            }
            Sql::SimilarTo { negated, expr, pattern, escape_char: None } => {
                negated_if(*negated, self.call_on("similar_to", [expr, pattern], span)?)
            }
            other => self.special_form(other, span)?,
        };
        Ok(expr.into())
    }

    fn is(&mut self, operand: &ast::Expr, truth: bool, span: Span) -> Result<Expr> {
        compare(Comparison::Same, self.condition(operand)?.into(), Expr::boolean(truth, span).into(), span)
    }

    fn cast(&mut self, kind: &CastKind, operand: &ast::Expr, written: &ast::DataType, span: Span) -> Result<Expr> {
        let type_span = self.type_span(kind, operand, span);
        let ty = sql_type(written, type_span)?;
        if let ast::DataType::Time(Some(..6), _) | ast::DataType::Timestamp(Some(..6), _) = written {
            return Err(unsupported(type_span, "a cast to less than microsecond precision").with_help("use date_trunc"));
        }
        let arg = match unwrapped(operand) {
            ast::Expr::Function(function) if exact::is_exact(function) => {
                return Ok(self.function(function, Some(ty), span)?.expr);
            }
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(name), .. }) => {
                let strict = matches!(kind, CastKind::Cast | CastKind::DoubleColon);
                let span = self.span(operand);
                self.params.reference(name, Some(if strict { ty } else { SqlType::Varchar }), span)?
            }
            _ => self.arg(operand)?,
        };
        match kind {
            _ if arg.loose && arg.expr.as_literal() == Some(&Value::Null) => Ok(Expr::literal(Value::Null, ty, span)),
            CastKind::Cast | CastKind::DoubleColon => catalog::cast(arg, ty, span),
            CastKind::TryCast | CastKind::SafeCast => catalog::try_cast(arg, ty, span),
        }
    }

    /// The place of the type in a cast.
    fn type_span(&self, kind: &CastKind, operand: &ast::Expr, cast: Span) -> Span {
        let end = cast.end - u32::from(*kind != CastKind::DoubleColon);
        let rest = Span { start: self.span(operand).end, end, ..cast }.text(self.sources);
        let name = rest.trim_start().get("AS".len()..).unwrap_or_default().trim_start();
        Span { start: end - name.len() as u32, end, ..cast }
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        arms: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
        span: Span,
    ) -> Result<Expr> {
        let operand = operand.map(|operand| self.arg(operand)).transpose()?;
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for arm in arms {
            conditions.push(match &operand {
                Some(operand) => {
                    let span = self.span(&arm.condition);
                    compare(Comparison::Equal, self.copy(operand, span)?, self.arg(&arm.condition)?, span)?
                }
                None => self.condition(&arm.condition)?,
            });
            results.push(self.arg(&arm.result)?);
        }
        results.extend(self.args(otherwise)?);
        Ok(case(conditions, unify(results, span)?, span))
    }
}

/// The result beside the first true condition, else the result after the last, else NULL.
pub fn case(conditions: Vec<Expr>, results: Vec<Expr>, span: Span) -> Expr {
    let ty = results.first().map_or(SqlType::Integer, |result| result.ty);
    let mut results = results.into_iter();
    let arms: Vec<_> = conditions.into_iter().zip(results.by_ref()).map(Into::into).collect();
    let otherwise = results.next().unwrap_or(Expr::literal(Value::Null, ty, span));
    if arms.is_empty() { otherwise } else { Expr::new(ExprKind::Case(arms, Box::new(otherwise)), ty, span) }
}

/// Brings expressions to one type, and leaves them as they are if they have one.
pub fn unify(args: Vec<Arg>, span: Span) -> Result<Vec<Expr>> {
    if alike(&args) { Ok(exprs(args)) } else { catalog::unify(args, span) }
}

fn alike(args: &[Arg]) -> bool {
    args.windows(2).all(|pair| pair[0].expr.ty == pair[1].expr.ty)
}

fn exprs(args: Vec<Arg>) -> Vec<Expr> {
    args.into_iter().map(|arg| arg.expr).collect()
}

fn connective(expr: &ast::Expr) -> Option<&BinaryOperator> {
    match expr {
        ast::Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => Some(op),
        _ => None,
    }
}

/// The terms of `a AND b AND c`, or of a chain of ORs.
fn chain<'e>(mut expr: &'e ast::Expr, joiner: &BinaryOperator) -> Vec<&'e ast::Expr> {
    let mut terms = Vec::new();
    while let ast::Expr::BinaryOp { left, right, .. } = expr
        && connective(expr) == Some(joiner)
    {
        terms.push(&**right);
        expr = left;
    }
    terms.push(expr);
    terms.reverse();
    terms
}
