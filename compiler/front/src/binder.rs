//! The state of binding one plan.

use std::collections::HashMap;

use planc_catalog::Arg;
use planc_plan::{
    Column, ColumnId, Columns, Diagnostic, Expr, Node, Output, Param, Plan, Result, SourceId, Sources, Span, SubPlan,
    SubPlanId, Table, TableId,
};
use planrun_abi::{IdVec, SqlType};
use sqlparser::ast;

use crate::declare::Schemas;
use crate::expr::Block;
use crate::params::Params;
use crate::query::Named;
use crate::scope::{Field, Scope, folded};
use crate::syntax::too_deep;
use crate::{Undeclared, limits, walk};

/// Builds one plan. Its methods are spread over `expr`, `query` and `json`.
pub struct Binder<'a, 'u> {
    pub sources: &'a Sources,
    pub schemas: &'a mut Schemas,
    pub undeclared: &'a mut Undeclared<'u>,
    pub columns: Columns,
    pub params: Params,
    pub subplans: IdVec<SubPlanId, SubPlan>,
    /// How many recursions have an id.
    pub recursions: u32,
    /// What names mean at this point.
    pub visible: Visible,

    /// The views and macros that are being expanded.
    pub expanding: Vec<String>,
    /// Whether the plan claims to be optimised, and so holds only what the back end takes.
    pub optimised: bool,
    /// The nearest enclosing place, for what has none of its own.
    pub here: Span,
    tables: IdVec<TableId, Table>,
    table_ids: HashMap<String, TableId>,
    depth: usize,
    steps: usize,
    copied: usize,
}

/// The names that a query sees besides the declared ones. A view sees none of its user's.
#[derive(Default)]
pub struct Visible {
    /// The queries around this point, outermost first.
    pub blocks: Vec<Block>,
    /// Common table expressions by folded name, innermost last.
    pub named: Vec<(String, Named)>,
    /// The arguments of the macro that is being expanded, by folded name.
    pub arguments: HashMap<String, Arg>,
}

impl<'a, 'u> Binder<'a, 'u> {
    /// A binder for `file`, which takes the types of `params` as settled.
    pub fn new(
        sources: &'a Sources,
        schemas: &'a mut Schemas,
        undeclared: &'a mut Undeclared<'u>,
        file: SourceId,
        params: &[Param],
    ) -> Self {
        Self {
            sources,
            schemas,
            undeclared,
            columns: Columns::default(),
            params: Params::new(params),
            subplans: IdVec::default(),
            recursions: 0,
            visible: Visible::default(),

            expanding: Vec::new(),
            optimised: false,
            here: Span { source: file, start: 0, end: 0 },
            tables: IdVec::default(),
            table_ids: HashMap::new(),
            depth: 0,
            steps: 0,
            copied: 0,
        }
    }

    /// The plan of a SQL query that starts at `span`.
    pub fn statement(mut self, name: &str, query: &ast::Query, span: Span) -> Result<Plan> {
        self.here = span;
        let result = self.query(query)?;
        Ok(self.finish(name, result.node, result.scope))
    }

    /// The plan that gives the columns of `scope` from `root`.
    pub fn finish(self, name: &str, root: Node, scope: Scope) -> Plan {
        Plan {
            name: name.into(),
            tables: self.tables,
            params: self.params.list,
            columns: self.columns,
            subplans: self.subplans,
            root,
            output: scope.visible().map(|field| Output { name: field.name.clone(), column: field.column }).collect(),
            joins_ordered: false,
            optimised: self.optimised,
        }
    }

    /// The id of a table that the plan scans.
    pub fn table_id(&mut self, table: &Table) -> TableId {
        *self.table_ids.entry(folded(&table.schema.name)).or_insert_with(|| self.tables.push(table.clone()))
    }

    /// A new column.
    pub fn define(&mut self, name: &str, ty: SqlType) -> ColumnId {
        self.columns.push(Column { name: name.into(), ty })
    }

    /// A new column with the name and type of `field`.
    pub fn define_like(&mut self, field: &Field) -> Field {
        Field { column: self.define(&field.name, self.columns[field.column].ty), ..field.clone() }
    }

    /// A reference to a column.
    pub fn column(&self, column: ColumnId, span: Span) -> Expr {
        Expr::column(column, self.columns[column].ty, span)
    }

    /// The place of an expression.
    pub fn span(&self, expr: &ast::Expr) -> Span {
        self.schemas.places.expr(expr).unwrap_or(self.here)
    }

    /// Runs `bind` at `span`, some `levels` deeper.
    pub fn nested<T>(&mut self, levels: usize, span: Span, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_depth(levels, span)?;
        let outside = std::mem::replace(&mut self.here, span);
        self.depth += levels;
        let bound = bind(self);
        self.depth -= levels;
        self.here = outside;
        bound
    }

    /// Refuses to go some `levels` deeper if that is past the limit.
    pub fn check_depth(&self, levels: usize, span: Span) -> Result<()> {
        let limit = if self.optimised { limits::OPTIMISED_DEPTH } else { limits::DEPTH };
        if self.depth + levels > limit { Err(too_deep(span, limit)) } else { Ok(()) }
    }

    /// Counts a SELECT, table reference or JSON step.
    pub fn count_step(&mut self, span: Span) -> Result<()> {
        self.steps += 1;
        // The optimiser makes several steps of one that was written.
        let limit = if self.optimised { 10 * limits::STEPS } else { limits::STEPS };
        if self.steps > limit {
            return Err(Diagnostic::new(span, format!("the plan has more than {limit} steps"))
                .with_help("name what is repeated in a WITH clause, which is planned once"));
        }
        Ok(())
    }

    /// Counts terms that the plan holds more often than they were written.
    pub fn count_copied(&mut self, terms: usize, span: Span) -> Result<()> {
        self.copied += terms;
        if self.copied > limits::COPIED_TERMS {
            return Err(Diagnostic::new(span, format!("the plan expands to more than {} terms", limits::COPIED_TERMS))
                .with_help("compute what is repeated as a column of a subquery"));
        }
        Ok(())
    }

    /// A copy of an operand that is used again at `span`.
    pub fn copy(&mut self, arg: &Arg, span: Span) -> Result<Arg> {
        self.count_copied(walk::size(&arg.expr) - 1, span)?;
        Ok(arg.clone())
    }

    /// Refuses a step with too many columns.
    pub fn check_width(&self, columns: usize, span: Span) -> Result<()> {
        if columns > limits::COLUMNS {
            return Err(Diagnostic::new(span, format!("this has more than {} columns", limits::COLUMNS)));
        }
        Ok(())
    }

    /// Refuses, in a plan that claims to be optimised, what only the optimiser can deal with.
    pub fn needs_optimiser(&self, what: &str, span: Span) -> Result<()> {
        if self.optimised {
            return Err(Diagnostic::new(span, format!("an optimised plan cannot have {what}"))
                .with_help("remove \"optimised\""));
        }
        Ok(())
    }
}
