//! Making and examining expressions.

use std::collections::{HashMap, HashSet};

use planc_plan::{ColumnId, Columns, Comparison, Expr, ExprKind, Node, Span};
use planrun_abi::{SqlType, Value};

/// Some columns, in no order.
pub type ColumnSet = HashSet<ColumnId>;

/// The columns that `node` gives.
pub fn given_by(node: &Node) -> ColumnSet {
    node.columns().into_iter().collect()
}

/// A reference to a column.
pub fn column(columns: &Columns, id: ColumnId, span: Span) -> Expr {
    Expr::column(id, columns[id].ty, span)
}

/// NULL.
pub fn null(ty: SqlType, span: Span) -> Expr {
    Expr::literal(Value::Null, ty, span)
}

/// A BIGINT constant.
pub fn bigint(value: i128, span: Span) -> Expr {
    Expr::literal(Value::Int(value), SqlType::BigInt, span)
}

/// All of `list`: TRUE if it is empty.
pub fn and(list: Vec<Expr>, span: Span) -> Expr {
    connective(list, ExprKind::And, Expr::boolean(true, span))
}

/// Any of `list`: FALSE if it is empty.
pub fn or(list: Vec<Expr>, span: Span) -> Expr {
    connective(list, ExprKind::Or, Expr::boolean(false, span))
}

fn connective(mut list: Vec<Expr>, kind: fn(Vec<Expr>) -> ExprKind, neutral: Expr) -> Expr {
    if list.len() > 1 { Expr { kind: kind(list), ..neutral } } else { list.pop().unwrap_or(neutral) }
}

/// The first of `list` that is not NULL.
pub fn coalesce(first: Expr, second: Expr) -> Expr {
    let (ty, span) = (first.ty, first.span);
    Expr::new(ExprKind::Coalesce(vec![first, second]), ty, span)
}

/// The result after the first true condition, else `otherwise`.
pub fn case(arms: Vec<[Expr; 2]>, otherwise: Expr) -> Expr {
    let (ty, span) = (otherwise.ty, otherwise.span);
    Expr::new(ExprKind::Case(arms, Box::new(otherwise)), ty, span)
}

/// Whether any of `list`, BIGINT constants, equals `operand`.
pub fn one_of(operand: Expr, list: impl IntoIterator<Item = usize>) -> Expr {
    let span = operand.span;
    let list = list.into_iter().map(|value| bigint(value as i128, span)).collect();
    Expr::new(ExprKind::In(Box::new(operand), list), SqlType::Boolean, span)
}

/// What the passes ask of, and do to, one expression.
pub trait ExprExt: Sized {
    /// Moves it out, leaving a constant.
    fn take(&mut self) -> Expr;
    /// `NOT self`.
    fn not(self) -> Expr;
    /// `self IS NULL`.
    fn tested_for_null(self) -> Expr;
    /// `self IS TRUE`.
    fn or_false(self) -> Expr;
    /// Its value where `condition` is true, else NULL.
    fn only_if(self, condition: Expr) -> Expr;
    /// Its value, or NULL where it would fail.
    fn attempted(self) -> Expr;
    /// Converted to `ty`.
    fn cast(self, ty: SqlType) -> Expr;
    /// The operands of an AND, or else just itself.
    fn conjuncts(self) -> Vec<Expr>;
    /// Its truth value, if it is the constant TRUE or FALSE.
    fn as_boolean(&self) -> Option<bool>;
    /// Whether it is the constant NULL.
    fn is_null_literal(&self) -> bool;
    /// Its operands, if it is `=` or `IS NOT DISTINCT FROM`.
    fn as_equality(&self) -> Option<&[Expr; 2]>;
    /// Whether `test` holds of it or of an expression inside it.
    fn contains(&self, test: impl Fn(&Expr) -> bool) -> bool;
    /// Whether it refers to no column.
    fn is_column_free(&self) -> bool;
    /// Whether it refers to no column but these.
    fn is_over(&self, columns: &ColumnSet) -> bool;
    /// Whether it refers to any of these columns.
    fn touches(&self, columns: &ColumnSet) -> bool;
    /// The number of expressions in it.
    fn size(&self) -> usize;
    /// Replaces columns by their values.
    fn substitute(&mut self, values: &HashMap<ColumnId, Expr>);
    /// A copy with other columns in place of some.
    fn renamed(&self, names: &HashMap<ColumnId, ColumnId>) -> Expr;
}

impl ExprExt for Expr {
    fn take(&mut self) -> Expr {
        std::mem::replace(self, null(self.ty, self.span))
    }

    fn not(self) -> Expr {
        Expr { span: self.span, ty: SqlType::Boolean, kind: ExprKind::Not(Box::new(self)) }
    }

    fn tested_for_null(self) -> Expr {
        Expr { span: self.span, ty: SqlType::Boolean, kind: ExprKind::IsNull(Box::new(self)) }
    }

    fn or_false(self) -> Expr {
        let otherwise = Expr::boolean(false, self.span);
        coalesce(self, otherwise)
    }

    fn only_if(self, condition: Expr) -> Expr {
        let otherwise = null(self.ty, self.span);
        case(vec![[condition, self]], otherwise)
    }

    fn attempted(self) -> Expr {
        if self.can_fail() { Expr { span: self.span, ty: self.ty, kind: ExprKind::Try(Box::new(self)) } } else { self }
    }

    fn cast(self, ty: SqlType) -> Expr {
        if self.ty == ty { self } else { Expr { span: self.span, ty, kind: ExprKind::Cast(Box::new(self)) } }
    }

    fn conjuncts(self) -> Vec<Expr> {
        match self.kind {
            ExprKind::And(list) => list.into_iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        match (self.as_literal(), self.ty) {
            (Some(Value::Int(value)), SqlType::Boolean) => Some(*value != 0),
            _ => None,
        }
    }

    fn is_null_literal(&self) -> bool {
        matches!(self.kind, ExprKind::Literal(Value::Null))
    }

    fn as_equality(&self) -> Option<&[Expr; 2]> {
        if let ExprKind::Compare(Comparison::Equal | Comparison::Same, pair) = &self.kind { Some(pair) } else { None }
    }

    fn contains(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found = found || test(expr));
        found
    }

    fn is_column_free(&self) -> bool {
        !self.contains(|expr| expr.as_column().is_some())
    }

    fn is_over(&self, columns: &ColumnSet) -> bool {
        self.mentions().iter().all(|column| columns.contains(column))
    }

    fn touches(&self, columns: &ColumnSet) -> bool {
        self.mentions().iter().any(|column| columns.contains(column))
    }

    fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    fn substitute(&mut self, values: &HashMap<ColumnId, Expr>) {
        self.rewrite(&mut |expr| match expr.as_column().and_then(|column| values.get(&column)) {
            Some(value) if value.as_column().is_some() => expr.kind = value.kind.clone(),
            Some(value) => *expr = value.clone(),
            None => {}
        });
    }

    fn renamed(&self, names: &HashMap<ColumnId, ColumnId>) -> Expr {
        let mut copy = self.clone();
        copy.rewrite(&mut |expr| {
            if let ExprKind::Column(column) = &mut expr.kind {
                *column = *names.get(column).unwrap_or(column);
            }
        });
        copy
    }
}

/// A predicate over `columns` alone that is true wherever `predicate` is, and cannot fail.
pub fn weakened(predicate: &Expr, columns: &ColumnSet) -> Option<Expr> {
    match &predicate.kind {
        _ if predicate.is_over(columns) && !predicate.can_fail() => Some(predicate.clone()),
        ExprKind::And(list) => {
            let parts: Vec<_> = list.iter().filter_map(|operand| weakened(operand, columns)).collect();
            (!parts.is_empty()).then(|| and(parts, predicate.span))
        }
        ExprKind::Or(list) => {
            Some(or(list.iter().map(|operand| weakened(operand, columns)).collect::<Option<_>>()?, predicate.span))
        }
        _ => None,
    }
}

/// `items` without repeats, in order of first appearance.
pub fn unique<T: Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    let mut seen = HashSet::new();
    let mut first = items.iter().map(|item| seen.insert(item)).collect::<Vec<_>>().into_iter();
    items.retain(|_| first.next() == Some(true));
    items
}

/// Whether equal values of this type are identical, unlike 0.0 and -0.0, or a month and 30 days.
pub fn equal_means_identical(ty: SqlType) -> bool {
    !ty.is_float() && ty != SqlType::Interval
}
