//! The typed query plan.
//!
//! Columns have ids, not positions: each id is defined by exactly one node of a plan. Every node and expression
//! keeps the span of source text it came from. This crate does no I/O.

mod aggregate;
pub mod bounds;
mod diagnostic;
mod expr;
mod facts;
mod implied;
mod node;
mod primitive;
mod scope;
mod source;
mod verify;
mod window;

pub use aggregate::{AggregateCall, AggregateFunction, Moment};
pub use diagnostic::{Diagnostic, Result, closest};
pub use expr::{Comparison, Expr, ExprKind, Function, Subquery};
pub use facts::{DAY, Facts, Judgement};
pub use node::{Aggregate, Join, JoinKind, Node, Op, Recursive, Sort, SortKey};
use planrun_abi::{IdVec, SqlType, TableSchema, Value, id};
pub use primitive::Primitive;
pub use source::{Position, SourceFile, SourceId, Sources, Span};
pub use window::{Frame, FrameBound, FrameUnit, Window, WindowCall, WindowFunction};

id!(
    /// A column that some node defines.
    ColumnId
);
id!(
    /// A declared table.
    TableId
);
id!(
    /// A run-time parameter.
    ParamId
);
id!(
    /// A sub-plan that runs at most once.
    SubPlanId
);
id!(
    /// Ties an [`Op::Working`] to its [`Op::Recursive`].
    RecursionId
);

/// A query, with all it refers to.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Its file's name, without the extension.
    pub name: String,
    /// The tables it may scan.
    pub tables: IdVec<TableId, Table>,
    /// Its parameters.
    pub params: IdVec<ParamId, Param>,
    /// Every column that was ever defined. Passes leave unused ones behind.
    pub columns: Columns,
    /// What [`Op::Shared`] and [`ExprKind::Scalar`] refer to. None refers to itself or to an outer column.
    pub subplans: IdVec<SubPlanId, SubPlan>,
    /// The node that gives the result.
    pub root: Node,
    /// The result's columns, each defined by `root`. One may appear twice.
    pub output: Vec<Output>,
    /// Whether the author chose the order of the joins, as in a JSON plan. Only statistics then change it.
    pub joins_ordered: bool,
    /// Whether the optimiser has run.
    pub optimised: bool,
}

/// The names and types of a plan's columns.
pub type Columns = IdVec<ColumnId, Column>;

/// What is fixed about a column. Whether it can be NULL depends on the node it is seen at.
#[derive(Clone, Debug)]
pub struct Column {
    /// For people: it need not be unique.
    pub name: String,
    /// The type of its values.
    pub ty: SqlType,
}

/// A declared table.
#[derive(Clone, Debug)]
pub struct Table {
    /// What its files must hold.
    pub schema: TableSchema,
    /// Declared PRIMARY KEY and UNIQUE constraints, as column positions. They steer estimates only.
    pub keys: Vec<Vec<usize>>,
}

/// A value given when the image runs.
#[derive(Clone, Debug)]
pub struct Param {
    /// Without the `$`.
    pub name: String,
    /// The type its text is read as.
    pub ty: SqlType,
    /// Its value where none is given. Only this can make it NULL.
    pub default: Option<Value>,
}

/// A sub-plan that runs at most once, however often it is used.
#[derive(Clone, Debug)]
pub struct SubPlan {
    /// For people: it need not be unique.
    pub name: String,
    /// The node that gives its rows.
    pub root: Node,
    /// Its columns, each defined by `root`.
    pub output: Vec<ColumnId>,
}

/// A column of the result.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its heading.
    pub name: String,
    /// Its values.
    pub column: ColumnId,
}
