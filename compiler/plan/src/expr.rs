//! Scalar expressions.

use std::hash::{Hash, Hasher};

use planrun_abi::{SqlType, Value};
use planrun_functions::Native;

use crate::{ColumnId, Node, ParamId, Primitive, Span, SubPlanId};

/// A typed expression. Equality and hashing ignore spans.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// The type of its value.
    pub ty: SqlType,
    /// Where it was written.
    pub span: Span,
}

/// What an expression computes. No conversion is implicit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// A column of the node's input, or of an enclosing query before unnesting.
    Column(ColumnId),
    /// A constant.
    Literal(Value),
    /// A run-time parameter.
    Param(ParamId),
    /// The value of a sub-plan that has one column and always exactly one row. If the sub-plan fails, so does
    /// evaluating this.
    Scalar(SubPlanId),
    /// True if all are, false if any is, else NULL. Nothing after the first false operand is evaluated.
    And(Vec<Expr>),
    /// False if all are, true if any is, else NULL. Nothing after the first true operand is evaluated.
    Or(Vec<Expr>),
    /// The opposite, or NULL.
    Not(Box<Expr>),
    /// Never NULL itself.
    IsNull(Box<Expr>),
    /// Compares two values of one type.
    Compare(Comparison, Box<[Expr; 2]>),
    /// Whether the first equals any of the list, all of one type: NULL where that is unknown.
    In(Box<Expr>, Vec<Expr>),
    /// The result after the first true condition, else the last expression. No other result is evaluated.
    Case(Vec<[Expr; 2]>, Box<Expr>),
    /// The first that is not NULL. Nothing after it is evaluated.
    Coalesce(Vec<Expr>),
    /// The operand, converted to this expression's type.
    Cast(Box<Expr>),
    /// The operand, or NULL where evaluating it fails.
    Try(Box<Expr>),
    /// A function, which is NULL if any argument is.
    Call(Function, Vec<Expr>),
    /// A subquery as written. Unnesting removes every one.
    Subquery(Box<Subquery>),
}

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `IS NOT DISTINCT FROM`, which is never NULL.
    Same,
}

/// The code behind a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// Generated in line.
    Primitive(Primitive),
    /// Written in Rust, and called through the runtime.
    Native(&'static Native),
}

/// A query inside an expression. It may use the columns of the queries around it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subquery {
    /// The column's value in the only row: NULL if there is none, an error if there are more.
    Scalar(Node, ColumnId),
    /// Whether there is any row.
    Exists(Node),
    /// `operand comparison ANY (query)`. The column has the operand's type.
    Any {
        /// Evaluated in the outer query.
        operand: Expr,
        /// Never [`Comparison::Same`].
        comparison: Comparison,
        /// The rows to compare with.
        query: Node,
        /// Their column.
        column: ColumnId,
    },
}

impl Expr {
    /// An expression from its parts.
    pub fn new(kind: ExprKind, ty: SqlType, span: Span) -> Self {
        Self { kind, ty, span }
    }

    /// A reference to a column.
    pub fn column(column: ColumnId, ty: SqlType, span: Span) -> Self {
        Self::new(ExprKind::Column(column), ty, span)
    }

    /// A constant.
    pub fn literal(value: Value, ty: SqlType, span: Span) -> Self {
        Self::new(ExprKind::Literal(value), ty, span)
    }

    /// TRUE or FALSE.
    pub fn boolean(value: bool, span: Span) -> Self {
        Self::literal(Value::Int(value.into()), SqlType::Boolean, span)
    }

    /// Compares two expressions of one type.
    pub fn compare(comparison: Comparison, left: Self, right: Self) -> Self {
        let span = left.span.to(right.span);
        Self::new(ExprKind::Compare(comparison, Box::new([left, right])), SqlType::Boolean, span)
    }

    /// The column, if this is nothing but a reference to one.
    pub fn as_column(&self) -> Option<ColumnId> {
        if let ExprKind::Column(column) = self.kind { Some(column) } else { None }
    }

    /// The value, if this is a constant.
    pub fn as_literal(&self) -> Option<&Value> {
        if let ExprKind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    /// Calls `visit` on this expression and then on each one inside it, short of the nodes of subqueries.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }

    /// Calls `rewrite` on each expression inside this one, innermost first, and then on this one.
    pub fn rewrite(&mut self, rewrite: &mut impl FnMut(&mut Self)) {
        self.operands_mut().into_iter().for_each(|operand| operand.rewrite(rewrite));
        rewrite(self);
    }

    /// The columns it refers to, in order and each once.
    pub fn columns(&self) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        self.walk(&mut |expr| columns.extend(expr.as_column()));
        columns.sort_unstable();
        columns.dedup();
        columns
    }
}

/// Defines the shared and the mutable view of an expression's operands from one list.
macro_rules! operands {
    ($name:ident, $iter:ident $(, $mut:tt)?) => {
        impl Expr {
            /// The expressions directly inside this one, in the order of evaluation.
            pub fn $name(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                use ExprKind::*;
                match &$($mut)? self.kind {
                    Column(_) | Literal(_) | Param(_) | Scalar(_) => Vec::new(),
                    And(list) | Or(list) | Coalesce(list) | Call(_, list) => list.$iter().collect(),
                    Not(operand) | IsNull(operand) | Cast(operand) | Try(operand) => vec![operand],
                    Compare(_, pair) => pair.$iter().collect(),
                    In(operand, list) => std::iter::once(&$($mut)? **operand).chain(list).collect(),
                    Case(arms, otherwise) => arms.$iter().flatten().chain([&$($mut)? **otherwise]).collect(),
                    Subquery(subquery) => match &$($mut)? **subquery {
                        self::Subquery::Any { operand, .. } => vec![operand],
                        _ => Vec::new(),
                    },
                }
            }
        }
    };
}
operands!(operands, iter);
operands!(operands_mut, iter_mut, mut);

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.kind == other.kind
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ty, &self.kind).hash(state);
    }
}

impl Comparison {
    /// The operator that gives the same answer with the operands swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual | Self::Same => self,
        }
    }

    /// The operator that gives the opposite answer, if there is one.
    pub fn negated(self) -> Option<Self> {
        Some(match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Same => return None,
        })
    }
}
