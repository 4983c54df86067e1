//! One level of names, and the calls that have to be computed before its expressions.

use std::collections::HashMap;

use planc_catalog::Arg;
use planc_plan::{AggregateCall, ColumnId, Diagnostic, Expr, Result, Span};
use planrun_abi::SqlType;

use super::Series;
use super::window::{PendingWindow, WindowSpec};
use crate::binder::Binder;
use crate::scope::Scope;
use crate::walk;

/// A SELECT or a JSON step while its expressions are bound.
///
/// A call that needs a node of its own is recorded here, and leaves a reference to its column in the expression.
#[derive(Default)]
pub struct Block {
    /// The input's columns.
    pub scope: Scope,
    /// Whether any name has meant one of them.
    pub used: bool,
    /// The select list's aliases so far, by folded name.
    pub aliases: HashMap<String, Arg>,
    /// While HAVING is bound: the columns that are grouping keys. An alias goes before any other column.
    pub having_keys: Option<Vec<ColumnId>>,
    /// The WINDOW clause, by folded name. A mistake in it counts when the window is used.
    pub named_windows: HashMap<String, Result<WindowSpec>>,
    /// The aggregates.
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    /// The column of each different aggregate.
    pub aggregate_columns: HashMap<AggregateCall, ColumnId>,
    /// The arguments of each `grouping()`.
    pub groupings: HashMap<ColumnId, Vec<Expr>>,
    /// The window functions.
    pub windows: Vec<PendingWindow>,
    /// The set-returning functions.
    pub series: Option<Series>,
    /// The columns that stand for calls.
    pub computed: HashMap<ColumnId, Computed>,
    /// The first call of each kind.
    first_calls: [Option<Span>; 3],
}

/// A kind of call that needs a node of its own, in the order in which those nodes run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Computed {
    /// An aggregate, or `grouping()`.
    Aggregate,
    /// A window function.
    Window,
    /// A set-returning function.
    Series,
}

impl Block {
    /// A block over these columns.
    pub fn new(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }

    /// Refuses any call that is not of a kind `allowed` in `place`.
    pub fn allow_only(&self, allowed: &[Computed], place: &str) -> Result<()> {
        for kind in [Computed::Aggregate, Computed::Window, Computed::Series] {
            if let Some(span) = self.first_calls[kind as usize].filter(|_| !allowed.contains(&kind)) {
                return Err(kind.misplaced(span, place));
            }
        }
        Ok(())
    }
}

impl Computed {
    fn misplaced(self, span: Span, place: &str) -> Diagnostic {
        let (what, help) = match (self, place) {
            (Self::Aggregate, "WHERE") => ("an aggregate", "filter groups in HAVING"),
            (Self::Window, "WHERE" | "HAVING") => ("a window function", "filter on it in QUALIFY"),
            (Self::Aggregate, _) => ("an aggregate", "compute it in a subquery, or in an \"aggregate\" step"),
            (Self::Window, _) => ("a window function", "compute it in a subquery, or in a \"window\" step"),
            (Self::Series, _) => ("a set-returning function", "call it in FROM, or in an \"expand\" step"),
        };
        Diagnostic::new(span, format!("{what} cannot be used in {place}")).with_help(help)
    }
}

impl Binder<'_, '_> {
    /// The innermost block.
    pub fn block(&mut self) -> &mut Block {
        self.visible.blocks.last_mut().expect("expressions are bound inside a block")
    }

    /// Runs `bind` with the columns of `scope` visible.
    pub fn within<T>(&mut self, scope: Scope, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Block)> {
        self.visible.blocks.push(Block::new(scope));
        let bound = bind(self);
        let block = std::mem::take(self.block());
        self.visible.blocks.pop();
        Ok((bound?, block))
    }

    /// Runs `bind` with the columns of `scope` visible, in a `place` where no call gets a node of its own.
    pub fn row_by_row<T>(
        &mut self,
        scope: &mut Scope,
        place: &str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (bound, block) = self.within(std::mem::take(scope), bind)?;
        block.allow_only(&[], place)?;
        *scope = block.scope;
        Ok(bound)
    }

    /// A column that stands for a call in the block at position `level`.
    pub fn define_computed(&mut self, kind: Computed, level: usize, name: &str, ty: SqlType, span: Span) -> ColumnId {
        let column = self.define(name, ty);
        self.visible.blocks[level].computed.insert(column, kind);
        self.visible.blocks[level].first_calls[kind as usize].get_or_insert(span);
        column
    }

    /// The position of the innermost block.
    pub fn level(&self) -> usize {
        self.visible.blocks.len() - 1
    }

    /// The first use in `expr` of a call of the block at `level`, of the kind `earliest` or one that runs later.
    pub fn find_computed(&self, expr: &Expr, earliest: Computed, level: usize) -> Option<(Computed, Span)> {
        let mut found = None;
        if self.visible.blocks[level].first_calls[earliest as usize..].iter().any(Option::is_some) {
            walk::terms(expr, &mut |term| {
                let computed = term.as_column().and_then(|column| self.visible.blocks[level].computed.get(&column));
                if let Some(&kind) = computed.filter(|&&kind| kind >= earliest) {
                    found.get_or_insert((kind, term.span));
                }
            });
        }
        found
    }

    /// Refuses calls of the kind `earliest`, or one that runs later, in a `place` that is written at `span`.
    pub fn forbid(&self, expr: &Expr, earliest: Computed, place: &str, span: Span) -> Result<()> {
        self.forbid_at(self.level(), expr, earliest, place, span)
    }

    pub(super) fn forbid_at(
        &self,
        level: usize,
        expr: &Expr,
        earliest: Computed,
        place: &str,
        span: Span,
    ) -> Result<()> {
        match self.find_computed(expr, earliest, level) {
            // A call that an alias brought in is written elsewhere.
            Some((kind, call)) => Err(kind.misplaced(if span.to(call) == span { call } else { span }, place)),
            None => Ok(()),
        }
    }
}
