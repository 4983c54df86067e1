//! How the values of a column or an expression are spread.

use planc_plan::{ColumnId, Expr, ExprKind, Function, Primitive};
use planrun_abi::{Physical, SqlType};

use super::Estimate;
use crate::statistics::{ColumnStatistics, number};

/// The length of text without statistics.
const UNKNOWN_LENGTH: f64 = 16.0;

/// What is expected of one column of a node's rows.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// How many different values it holds, NULL aside.
    pub distinct: f64,
    /// How many values those are drawn from. A filter on another column thins them out but leaves this alone.
    pub domain: f64,
    /// The share of rows that are NULL.
    pub nulls: f64,
    /// Its least and greatest value.
    pub range: Option<(f64, f64)>,
    /// The bytes that a value takes.
    pub width: f64,
    /// Whether `distinct` is more than a guess.
    pub is_measured: bool,
    /// The same for all columns that come from one scan.
    pub origin: ColumnId,
    /// The rows of that scan.
    pub origin_rows: f64,
    /// How many of those are still among the node's rows.
    pub survivors: f64,
}

impl Spread {
    /// A guess, under which a join on the column matches each row about once.
    pub fn unknown(origin: ColumnId, ty: SqlType, rows: f64) -> Self {
        let rows = rows.max(1.0);
        let (distinct, domain) = if ty == SqlType::Boolean { (2.0, 2.0) } else { (rows.powf(0.8), rows) };
        let width = ty.physical().width() as f64 + if ty.physical() == Physical::Str { UNKNOWN_LENGTH } else { 0.0 };
        let (origin_rows, survivors) = (rows, rows);
        Self { distinct, domain, nulls: 0.0, range: None, width, is_measured: false, origin, origin_rows, survivors }
    }

    /// The same column, as statistics of `counted` rows describe it.
    pub fn measured(self, column: &ColumnStatistics, counted: f64) -> Self {
        let mut distinct = (column.distinct as f64).clamp(1.0, counted);
        if distinct > counted / 20.0 {
            // Such a column is a key, or refers to one, and grows with its table.
            distinct = (distinct * self.origin_rows / counted).max(1.0);
        }
        Self {
            distinct,
            domain: distinct,
            nulls: (column.nulls as f64 / counted).min(1.0),
            range: column.min.zip(column.max).filter(|(min, max)| min <= max),
            width: column.width.map_or(self.width, |length| Physical::Str.width() as f64 + length.clamp(0.0, 1e6)),
            is_measured: true,
            ..self
        }
    }

    /// The values of both, which are taken to overlap unless one is a constant.
    pub fn merged(self, other: Self) -> Self {
        let both = |a: f64, b: f64| if a.min(b) <= 1.0 { a + b } else { a.max(b) };
        Self {
            distinct: both(self.distinct, other.distinct),
            domain: both(self.domain, other.domain),
            nulls: (self.nulls + other.nulls) / 2.0,
            range: self.range.zip(other.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            is_measured: self.is_measured && other.is_measured,
            ..self
        }
    }

    /// The share of its domain that lies between `low` and `high`, both included.
    pub fn share_between(&self, low: f64, high: f64) -> Option<f64> {
        let (min, max) = self.range?;
        let inside = high.min(max) - low.max(min);
        let step = self.step();
        Some(if inside < 0.0 { 0.0 } else { ((inside + step) / (max - min + step)).min(1.0) })
    }

    /// The distance between neighbours in its domain.
    pub fn step(&self) -> f64 {
        let length = self.range.map_or(0.0, |(min, max)| max - min);
        if length > 0.0 { length / (self.domain - 1.0).max(1.0) } else { 1.0 }
    }

    /// Keeps this share of its values, and no NULLs.
    pub fn narrow(&mut self, share: f64) {
        self.distinct = (self.distinct * share).max(1.0);
        self.domain = (self.domain * share).max(1.0);
        self.nulls = 0.0;
    }
}

/// How many of `distinct` values in `rows` rows are left in a random `share` of the rows.
pub fn thinned(distinct: f64, rows: f64, share: f64) -> f64 {
    let copies = (rows / distinct).max(1.0);
    (distinct.min(rows) * -(copies * (-share.min(1.0)).ln_1p()).exp_m1()).max(1.0)
}

/// The values of `expr` over rows like `input`.
pub fn of(expr: &Expr, input: &Estimate) -> Spread {
    let unknown = Spread::unknown(ColumnId(u32::MAX), expr.ty, input.rows);
    let few =
        |distinct: f64, like: Spread| Spread { distinct, domain: distinct, range: None, width: unknown.width, ..like };
    let operands = expr.operands();
    let mut varying = operands.iter().filter(|operand| !operand.columns().is_empty()).map(|operand| of(operand, input));
    match &expr.kind {
        ExprKind::Column(id) => input.columns.get(id).copied().unwrap_or(unknown),
        ExprKind::Literal(value) => {
            let range = number(value, expr.ty.scale()).map(|value| (value, value));
            Spread { range, is_measured: true, ..few(1.0, unknown) }
        }
        _ if expr.ty == SqlType::Boolean => unknown,
        ExprKind::Try(operand) => of(operand, input),
        ExprKind::Cast(operand) if operand.ty.is_numeric() && expr.ty.is_numeric() => of(operand, input),
        ExprKind::Case(arms, otherwise) => {
            arms.iter().map(|[_, result]| of(result, input)).fold(of(otherwise, input), |all, one| one.merged(all))
        }
        kind => {
            let Some(first) = varying.next() else { return few(1.0, unknown) };
            let days = |(min, max): (f64, f64)| max - min + 1.0;
            let most = match kind {
                ExprKind::Call(Function::Primitive(Primitive::Year), _) => {
                    first.range.map_or(10.0, |range| (days(range) / 365.0).ceil())
                }
                ExprKind::Call(Function::Primitive(Primitive::Month), _) => 12.0,
                ExprKind::Call(Function::Primitive(Primitive::Day), _) => 31.0,
                ExprKind::Cast(_) if expr.ty == SqlType::Date => {
                    first.range.map_or(1000.0, |range| (days(range) / planc_plan::DAY as f64).ceil())
                }
                _ => f64::INFINITY,
            };
            let all = varying.fold(first, |all, one| Spread {
                distinct: (all.distinct * one.distinct).min(unknown.domain),
                domain: (all.domain * one.domain).min(unknown.domain.max(all.domain)),
                ..all
            });
            Spread { domain: all.domain.min(most), ..few(all.distinct.min(most), all) }
        }
    }
}
