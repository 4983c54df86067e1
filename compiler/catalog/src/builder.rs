//! Shorthand for the expressions that expansions are made of.

use planc_plan::{Comparison, Diagnostic, Expr, ExprKind, Function, Primitive, Result, Span};
use planrun_abi::{SqlType, Value};

use crate::registry::CATALOG;
use crate::{Arg, cast};

/// Makes expressions that all point at one call.
#[derive(Clone, Copy)]
pub(crate) struct Builder {
    pub span: Span,
}

impl Builder {
    /// A call of any scalar function, internal ones included.
    pub fn call(self, name: &str, args: impl Into<Vec<Expr>>) -> Result<Expr> {
        self.expand(name, args.into().into_iter().map(Arg::from).collect())
    }

    pub fn expand(self, name: &str, args: Vec<Arg>) -> Result<Expr> {
        let (expansion, args) = CATALOG.scalars.resolve(name, args, self.span)?;
        expansion(self, args)
    }

    /// A call of a native that gives the digits of a decimal of type `ty`.
    pub fn call_as(self, name: &str, args: impl Into<Vec<Expr>>, ty: SqlType) -> Result<Expr> {
        Ok(Expr { ty, ..self.call(name, args)? })
    }

    pub fn primitive(self, primitive: Primitive, args: impl Into<Vec<Expr>>, ty: SqlType) -> Expr {
        self.expr(ExprKind::Call(Function::Primitive(primitive), args.into()), ty)
    }

    /// `operand` combined with an integer constant, as a BIGINT.
    pub fn by_constant(self, primitive: Primitive, operand: Expr, constant: i64) -> Expr {
        self.primitive(primitive, [operand, self.bigint(constant)], SqlType::BigInt)
    }

    /// The same stored integer as another type.
    pub fn retype(self, operand: Expr, ty: SqlType) -> Expr {
        if operand.ty == ty { operand } else { self.primitive(Primitive::Retype, [operand], ty) }
    }

    /// A conversion that the back end has.
    pub fn cast(self, operand: Expr, ty: SqlType) -> Expr {
        cast::settled(operand, ty, self.span)
    }

    pub fn compare(self, comparison: Comparison, left: Expr, right: Expr) -> Expr {
        Expr { span: self.span, ..Expr::compare(comparison, left, right) }
    }

    /// Compares a number with 0.
    pub fn compare_with_zero(self, comparison: Comparison, number: Expr) -> Expr {
        let zero = self.cast(self.bigint(0), number.ty);
        self.compare(comparison, number, zero)
    }

    pub fn case(self, arms: impl Into<Vec<[Expr; 2]>>, otherwise: Expr) -> Expr {
        let ty = otherwise.ty;
        self.expr(ExprKind::Case(arms.into(), Box::new(otherwise)), ty)
    }

    pub fn coalesce(self, operands: impl Into<Vec<Expr>>) -> Expr {
        let operands = operands.into();
        let ty = operands[0].ty;
        self.list(ExprKind::Coalesce, operands, ty)
    }

    pub fn and(self, operands: Vec<Expr>) -> Expr {
        self.list(ExprKind::And, operands, SqlType::Boolean)
    }

    pub fn not(self, operand: Expr) -> Expr {
        self.expr(ExprKind::Not(Box::new(operand)), SqlType::Boolean)
    }

    pub fn is_not_null(self, operand: Expr) -> Expr {
        self.not(self.expr(ExprKind::IsNull(Box::new(operand)), SqlType::Boolean))
    }

    pub fn null(self, ty: SqlType) -> Expr {
        Expr::literal(Value::Null, ty, self.span)
    }

    pub fn boolean(self, value: bool) -> Expr {
        Expr::boolean(value, self.span)
    }

    pub fn bigint(self, value: i64) -> Expr {
        self.stored(value.into(), SqlType::BigInt)
    }

    /// The constant of type `ty` that is stored as `value`.
    pub fn stored(self, value: i128, ty: SqlType) -> Expr {
        Expr::literal(Value::Int(value), ty, self.span)
    }

    pub fn double(self, value: f64) -> Expr {
        Expr::literal(Value::Float(value), SqlType::Double, self.span)
    }

    pub fn text(self, value: &str) -> Expr {
        Expr::literal(Value::text(value), SqlType::Varchar, self.span)
    }

    /// The scale of a number's type, as an argument for a native.
    pub fn scale_of(self, number: &Expr) -> Expr {
        self.bigint(number.ty.scale().into())
    }

    pub fn expr(self, kind: ExprKind, ty: SqlType) -> Expr {
        Expr::new(kind, ty, self.span)
    }

    pub fn mistake(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span, message)
    }

    fn list(self, kind: fn(Vec<Expr>) -> ExprKind, operands: Vec<Expr>, ty: SqlType) -> Expr {
        match <[Expr; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(operands) => self.expr(kind(operands), ty),
        }
    }
}
