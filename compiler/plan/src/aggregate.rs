//! Aggregate functions.

use planrun_abi::SqlType;

use crate::{Expr, SortKey, Span};

/// A call of an aggregate function. Equality and hashing ignore the span.
#[derive(Clone, Debug)]
pub struct AggregateCall {
    /// What it computes.
    pub function: AggregateFunction,
    /// Evaluated only for rows that pass `filter`.
    pub args: Vec<Expr>,
    /// Whether equal arguments count once. The optimiser turns this into grouping, outside windows.
    pub distinct: bool,
    /// Only rows where this is true count.
    pub filter: Option<Expr>,
    /// The order of the rows, for the functions that depend on it. Ties break on the first argument.
    pub order: Vec<SortKey>,
    /// The type of the result.
    pub ty: SqlType,
    /// Where it was written.
    pub span: Span,
}

/// The aggregates that have state of their own. Others, such as `avg`, are expressions over these.
///
/// Unless it says otherwise, each skips rows with a NULL argument and is NULL over no rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AggregateFunction {
    /// The number of rows, with no argument or one. 0 over no rows.
    Count,
    /// The sum of exact numbers at their scale, in any exact type, or of DOUBLEs.
    Sum,
    /// The least value.
    Min,
    /// The greatest value.
    Max,
    /// The argument in the first row by `order`, even if it is NULL.
    First,
    /// The bits that are set in every integer.
    BitAnd,
    /// The bits that are set in any integer.
    BitOr,
    /// The bits that are set in an odd number of integers.
    BitXor,
    /// An estimate of how many values differ, a BIGINT. 0 over no rows.
    Sketch,
    /// A statistic of one or two DOUBLEs.
    Moment(Moment),
    /// The interpolated value of a DOUBLE at a fraction. The fraction is a constant DOUBLE, the second argument.
    QuantileCont,
    /// The first value, of any type, that reaches a fraction given in the same way.
    QuantileDisc,
    /// The most frequent value, and the least of those that tie.
    Mode,
    /// Text joined in `order`, with the second argument before all but the first.
    StringAgg,
}

/// A statistic that follows from counts, sums and sums of products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    /// The population covariance, or with one argument the variance.
    Population,
    /// The sample covariance, or with one argument the variance. NULL over one row.
    Sample,
}

impl AggregateCall {
    /// A call on every row, in no order.
    pub fn new(function: AggregateFunction, args: Vec<Expr>, ty: SqlType, span: Span) -> Self {
        Self { function, args, distinct: false, filter: None, order: Vec::new(), ty, span }
    }

    /// Its filter, arguments and sort keys.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.filter.iter().chain(&self.args).chain(self.order.iter().map(|key| &key.expr))
    }

    /// Its filter, arguments and sort keys, to change.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.filter.iter_mut().chain(&mut self.args).chain(self.order.iter_mut().map(|key| &mut key.expr))
    }

    fn identity(&self) -> impl Eq + std::hash::Hash {
        (self.function, &self.args, self.distinct, &self.filter, &self.order, self.ty)
    }
}

impl PartialEq for AggregateCall {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for AggregateCall {}

impl std::hash::Hash for AggregateCall {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
