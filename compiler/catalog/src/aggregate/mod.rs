//! Aggregate functions, as expressions over those that have state of their own.

mod ordered;
mod statistics;
mod totals;

use planc_plan::{AggregateCall, AggregateFunction, Expr, Result, SortKey, Span};
use planrun_abi::SqlType;

use crate::Arg;
use crate::builder::Builder;
use crate::registry::{CATALOG, Overloads, fixed};
use crate::signature::Signature;

/// What a call says besides its arguments.
#[derive(Clone, Debug, Default)]
pub struct Modifiers {
    /// `DISTINCT`.
    pub distinct: bool,
    /// `FILTER (WHERE ...)`.
    pub filter: Option<Expr>,
    /// `ORDER BY` inside the call, or `WITHIN GROUP (ORDER BY ...)` after it.
    pub order: Vec<SortKey>,
}

pub(crate) type Expansion = Box<dyn Fn(Builder, &mut Group, Vec<Expr>) -> Result<Expr> + Send + Sync>;
type Aggregates = Overloads<Expansion>;

/// The rows that one call aggregates.
pub(crate) struct Group<'a> {
    at: Builder,
    name: &'a str,
    modifiers: Modifiers,
    define: &'a mut dyn FnMut(AggregateCall) -> Expr,
}

/// Whether `name` is an aggregate function.
pub fn is_aggregate(name: &str) -> bool {
    CATALOG.aggregates.has(name)
}

/// A call of an aggregate function. `define` computes one piece of state, and gives the column that holds its result.
pub fn aggregate(
    name: &str,
    args: Vec<Arg>,
    modifiers: Modifiers,
    span: Span,
    define: &mut dyn FnMut(AggregateCall) -> Expr,
) -> Result<Expr> {
    let (expansion, args) = CATALOG.aggregates.resolve(name, args, span)?;
    let at = Builder { span };
    expansion(at, &mut Group { at, name, modifiers, define }, args)
}

pub(crate) fn declarations() -> Aggregates {
    let mut aggregates = Aggregates::new("Aggregates");
    [totals::declare, ordered::declare, statistics::declare].into_iter().for_each(|declare| declare(&mut aggregates));
    aggregates
}

impl Aggregates {
    fn add<const N: usize>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        expand: fn(Builder, &mut Group, [Expr; N]) -> Result<Expr>,
    ) {
        self.push(Signature::parse(signature, doc), Box::new(move |at, group, args| expand(at, group, fixed(args))));
    }
}

impl Group<'_> {
    /// An aggregate that does not depend on the order of the rows.
    fn compute(&mut self, function: AggregateFunction, args: impl Into<Vec<Expr>>, ty: SqlType) -> Expr {
        self.compute_in_order(function, args.into(), Vec::new(), ty)
    }

    fn compute_in_order(
        &mut self,
        function: AggregateFunction,
        args: Vec<Expr>,
        order: Vec<SortKey>,
        ty: SqlType,
    ) -> Expr {
        let Modifiers { distinct, filter, .. } = &self.modifiers;
        let call = AggregateCall::new(function, args, ty, self.at.span);
        (self.define)(AggregateCall { distinct: *distinct, filter: filter.clone(), order, ..call })
    }

    /// An aggregate of one argument that has its type, and on which `DISTINCT` has no effect.
    fn pick(&mut self, function: AggregateFunction, value: Expr) -> Expr {
        self.modifiers.distinct = false;
        let ty = value.ty;
        self.compute(function, [value], ty)
    }

    fn count(&mut self, value: &Expr) -> Expr {
        self.compute(AggregateFunction::Count, [value.clone()], SqlType::BigInt)
    }

    /// Leaves out the rows where any of `values` is NULL from the aggregates that follow.
    fn skip_nulls(&mut self, values: &[&Expr]) {
        let present = values.iter().map(|&value| self.at.is_not_null(value.clone()));
        self.modifiers.filter = Some(self.at.and(self.modifiers.filter.take().into_iter().chain(present).collect()));
    }

    /// For functions that aggregate pieces of their arguments, which may repeat where the arguments do not.
    fn refuse_distinct(&self) -> Result<()> {
        if !self.modifiers.distinct {
            return Ok(());
        }
        let mistake = self.at.mistake(format!("`{}` of these arguments does not support DISTINCT", self.name));
        Err(mistake.with_help("use SELECT DISTINCT in a subquery"))
    }
}
