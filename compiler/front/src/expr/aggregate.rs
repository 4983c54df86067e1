//! Calls of aggregate functions.

use planc_catalog::{self as catalog, Arg, Modifiers};
use planc_plan::{AggregateCall, Diagnostic, Expr, Result, SortKey, Span};
use planrun_abi::SqlType;
use sqlparser::ast::{self, NullTreatment, OrderBySort};

use super::{Block, Call, Computed, all, exact, exprs, is_null, not, text};
use crate::binder::Binder;
use crate::syntax::{name_span, unsupported, unwrapped};
use crate::walk;

impl Call<'_> {
    /// Whether it names an aggregate.
    pub fn is_aggregate(&self) -> bool {
        catalog::is_aggregate(&self.name) || exact::aggregate_function(&self.name).is_some()
    }

    /// Types it as an aggregate. `define` gives the value of each aggregate with state that it is made of.
    pub(super) fn typed(
        &self,
        args: Vec<Arg>,
        modifiers: Modifiers,
        define: &mut dyn FnMut(AggregateCall) -> Expr,
    ) -> Result<Expr> {
        match exact::aggregate_function(&self.name).zip(self.ty) {
            Some((function, ty)) => {
                let Modifiers { distinct, filter, order } = modifiers;
                let call = AggregateCall { function, args: exprs(args), distinct, filter, order, ty, span: self.span };
                exact::check_aggregate(&call)?;
                Ok(define(call))
            }
            None => catalog::aggregate(&self.name, args, modifiers, self.span, define),
        }
    }
}

impl Binder<'_, '_> {
    /// Binds an aggregate. It belongs to the innermost query whose columns it uses.
    pub(super) fn aggregate_call(&mut self, call: &Call) -> Result<Expr> {
        let having_keys = self.block().having_keys.take();
        let (args, modifiers) = self.aggregate_inputs(call)?;
        self.block().having_keys = having_keys;
        let level = self.owner(&inputs(&args, &modifiers));
        for input in inputs(&args, &modifiers) {
            self.forbid_at(level, input, Computed::Aggregate, "an aggregate", call.span)?;
        }
        let mut distinct = false;
        let value = call.typed(args, modifiers, &mut |part| {
            distinct |= part.distinct;
            self.define_aggregate(level, &call.name, part)
        })?;
        if distinct {
            self.needs_optimiser("a DISTINCT aggregate", call.span)?;
        }
        Ok(value)
    }

    /// The value of an aggregate of the block at `level`. Equal ones share a column, unless the plan is optimised.
    pub fn define_aggregate(&mut self, level: usize, name: &str, call: AggregateCall) -> Expr {
        let (ty, span) = (call.ty, call.span);
        let known = self.visible.blocks[level].aggregate_columns.get(&call).copied().filter(|_| !self.optimised);
        let column = known.unwrap_or_else(|| {
            let column = self.define_computed(Computed::Aggregate, level, name, ty, span);
            let block = &mut self.visible.blocks[level];
            block.aggregate_columns.insert(call.clone(), column);
            block.aggregates.push((column, call));
            column
        });
        Expr::column(column, ty, span)
    }

    pub(super) fn grouping_call(&mut self, args: Vec<Expr>, span: Span) -> Result<Expr> {
        let level = self.owner(&args.iter().collect::<Vec<_>>());
        let column = self.define_computed(Computed::Aggregate, level, "grouping", SqlType::BigInt, span);
        self.visible.blocks[level].groupings.insert(column, args);
        Ok(self.column(column, span))
    }

    pub(super) fn aggregate_inputs(&mut self, call: &Call) -> Result<(Vec<Arg>, Modifiers)> {
        let args = match &call.positional()?[..] {
            [row] if call.name == "count" && matches!(unwrapped(row), ast::Expr::Tuple(_)) => vec![self.row_key(row)?],
            written => self.args(written.iter().copied())?,
        };
        let mut conditions = Vec::from_iter(call.filter.map(|filter| self.condition(filter)).transpose()?);
        if call.nulls == Some(NullTreatment::IgnoreNulls) {
            let value = args.first().ok_or_else(|| Diagnostic::new(call.span, "IGNORE NULLS needs an argument"))?;
            conditions.push(not(is_null(self.copy(value, call.span)?.expr, call.span), call.span));
        }
        let filter = (!conditions.is_empty()).then(|| all(conditions, call.span));
        Ok((args, Modifiers { distinct: call.distinct, filter, order: self.sort_keys(call.order)? }))
    }

    /// Binds the terms of an order, each of them an expression.
    pub fn sort_keys(&mut self, written: &[ast::OrderByExpr]) -> Result<Vec<SortKey>> {
        written.iter().map(|term| sort_key(self.arg(&term.expr)?.expr, &term.options)).collect()
    }

    /// Text that is equal just where two rows are: each value follows its length, which NULL lacks.
    fn row_key(&mut self, row: &ast::Expr) -> Result<Arg> {
        let (span, mut pieces) = (self.span(row), Vec::new());
        for value in self.row(row)? {
            if value.expr.ty.is_float() || value.expr.ty == SqlType::Interval {
                let what = format_args!("counting rows that hold a {}", value.expr.ty);
                return Err(unsupported(value.expr.span, what).with_help("use SELECT DISTINCT in a subquery"));
            }
            let value = Arg::from(catalog::cast(value, SqlType::Varchar, span)?);
            let copy = self.copy(&value, span)?;
            let length = self.call("length", vec![copy], span)?;
            pieces.extend([length.into(), text(":", span), value, text("-", span)]);
        }
        Ok(self.call("concat", pieces, span)?.into())
    }

    fn owner(&self, inputs: &[&Expr]) -> usize {
        let mut owner = None;
        for input in inputs {
            walk::terms(input, &mut |term| {
                let Some(column) = term.as_column() else { return };
                let gives = |block: &Block| block.scope.contains(column) || block.computed.contains_key(&column);
                owner = owner.max(self.visible.blocks.iter().rposition(gives));
            });
        }
        owner.unwrap_or(self.level())
    }
}

/// A term of an order. NULLs come last unless it says otherwise.
pub fn sort_key(expr: Expr, options: &ast::OrderByOptions) -> Result<SortKey> {
    if let Some(OrderBySort::Using(operator)) = &options.sort {
        return Err(unsupported(expr.span.to(name_span(operator)), "ORDER BY with USING"));
    }
    Ok(SortKey {
        expr,
        descending: options.sort == Some(OrderBySort::Desc),
        nulls_first: options.nulls_first == Some(true),
    })
}

fn inputs<'e>(args: &'e [Arg], modifiers: &'e Modifiers) -> Vec<&'e Expr> {
    let keys = modifiers.order.iter().map(|key| &key.expr);
    args.iter().map(|arg| &arg.expr).chain(&modifiers.filter).chain(keys).collect()
}
