//! Relational operators.

use std::hash::{Hash, Hasher};

use crate::{AggregateCall, ColumnId, Expr, RecursionId, Span, SubPlanId, TableId, Window};

/// One step of a plan, with the steps that feed it. Equality and hashing look at `op` alone.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it does.
    pub op: Box<Op>,
    /// Where it was written.
    pub span: Span,
    /// How many rows the optimiser expects of it.
    pub rows: Option<f64>,
}

/// What a step does.
///
/// Scans, `Values`, `Filter`, `Project`, `Limit`, `Repeat`, `Union` and `Shared` keep the order of their input.
/// `Sort` makes an order. The others give rows in no particular order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The rows of a table.
    Scan {
        /// The table.
        table: TableId,
        /// Each column it defines, with the position of the declared column that it reads.
        columns: Vec<(ColumnId, usize)>,
    },
    /// Rows that are written out. One row of no columns feeds a query without FROM.
    Values {
        /// The columns it defines.
        columns: Vec<ColumnId>,
        /// An expression for each column of each row.
        rows: Vec<Vec<Expr>>,
    },
    /// The rows of a sub-plan.
    Shared {
        /// The sub-plan.
        subplan: SubPlanId,
        /// Each column it defines, with the position of the sub-plan's output that it reads.
        columns: Vec<(ColumnId, usize)>,
    },
    /// The rows that the last round of a [`Recursive`] added.
    Working {
        /// The enclosing recursion.
        recursion: RecursionId,
        /// Each column it defines, with the position of the recursion's column that it reads.
        columns: Vec<(ColumnId, usize)>,
    },
    /// The rows for which every conjunct is true. A conjunct sees only rows that passed those before it.
    Filter {
        /// The rows.
        input: Node,
        /// Booleans.
        conjuncts: Vec<Expr>,
    },
    /// Exactly these columns. One that is passed on keeps its id, and refers to itself.
    Project {
        /// The rows.
        input: Node,
        /// Each column with its value, computed from the input's columns.
        columns: Vec<(ColumnId, Expr)>,
    },
    /// Each row some number of times, numbered. Set-returning functions build on it.
    Repeat {
        /// The rows.
        input: Node,
        /// How often, a BIGINT. NULL or less than 1 drops the row.
        count: Expr,
        /// The appended BIGINT that numbers the copies from 0.
        index: ColumnId,
    },
    /// Pairs of rows.
    Join(Join),
    /// Groups of rows.
    Aggregate(Aggregate),
    /// Rows with window functions appended.
    Window(Window),
    /// Rows in order.
    Sort(Sort),
    /// A run of the input's rows. Directly over a `Sort`, the two run as a top-N.
    Limit {
        /// The rows.
        input: Node,
        /// At most this many: a BIGINT that refers to no column. NULL is no limit.
        count: Option<Expr>,
        /// After passing over this many, given in the same way.
        offset: Option<Expr>,
    },
    /// The rows of each input in turn, duplicates kept.
    Union {
        /// The columns it defines.
        columns: Vec<ColumnId>,
        /// Each input, with its column of the same type for each of `columns`.
        inputs: Vec<(Node, Vec<ColumnId>)>,
    },
    /// A recursive query.
    Recursive(Recursive),
}

/// A join. The left side streams and probes; the right side is built into a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Join {
    /// Which rows and columns it gives.
    pub kind: JoinKind,
    /// The side that probes.
    pub left: Node,
    /// The side that is built. Before unnesting it may refer to columns of the left side (LATERAL).
    pub right: Node,
    /// Conjuncts that a pair must meet; none for a cross join. Equalities and inequalities between an expression of
    /// each side find the candidates, and the others are then tried in order.
    pub on: Vec<Expr>,
}

/// Which rows and columns a join gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    /// The pairs.
    Inner,
    /// The pairs, and each left row without a partner beside NULLs.
    Left,
    /// The pairs, and each right row without a partner beside NULLs.
    Right,
    /// The pairs, and each row of either side without a partner beside NULLs.
    Full,
    /// The left rows that have a partner.
    Semi,
    /// The left rows that have none.
    Anti,
    /// The right rows that have a partner.
    RightSemi,
    /// The right rows that have none.
    RightAnti,
    /// Every left row, with a BOOLEAN appended that says whether it has a partner. That is never NULL.
    Mark(ColumnId),
    /// Each left row with its nearest partner. The last conjunct is the inequality, with the left side's expression
    /// first. Of equally near partners, the least by the right side's columns wins.
    AsOf {
        /// Whether a left row without a partner is kept, beside NULLs.
        outer: bool,
    },
}

/// A grouping. With no keys and no sets it gives exactly one row. With no calls it is DISTINCT.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    /// The rows.
    pub input: Node,
    /// The columns that tell groups apart, with their values. Each has a new id.
    pub keys: Vec<(ColumnId, Expr)>,
    /// The aggregates.
    pub calls: Vec<(ColumnId, AggregateCall)>,
    /// Grouping sets, if any: the INTEGER column that gives the position of a row's set, and each set as positions in
    /// `keys`. Keys outside a row's set are NULL. The optimiser turns them into plain groupings.
    pub sets: Option<(ColumnId, Vec<Vec<usize>>)>,
}

/// A sort.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    /// The rows.
    pub input: Node,
    /// The order that was asked for.
    pub keys: Vec<SortKey>,
    /// Columns that order rows with equal keys, ascending with NULLs last. `None` until the optimiser settles them.
    pub ties: Option<Vec<ColumnId>>,
}

/// One term of an order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SortKey {
    /// The value compared.
    pub expr: Expr,
    /// Whether the greatest comes first.
    pub descending: bool,
    /// Whether NULL comes before every value, in either direction.
    pub nulls_first: bool,
}

/// The rows of `base`, then those that `step` makes of the last round's, until a round adds none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recursive {
    /// What [`Op::Working`] nodes in `step` refer to.
    pub id: RecursionId,
    /// The columns it defines.
    pub columns: Vec<ColumnId>,
    /// The first round, with its column of the same type for each of `columns`.
    pub base: (Node, Vec<ColumnId>),
    /// Each later round, likewise.
    pub step: (Node, Vec<ColumnId>),
    /// Whether a row that was seen before is dropped.
    pub distinct: bool,
}

impl Node {
    /// A node without an estimate.
    pub fn new(op: Op, span: Span) -> Self {
        Self { op: Box::new(op), span, rows: None }
    }

    /// The columns it gives.
    pub fn columns(&self) -> Vec<ColumnId> {
        fn defined<T>(columns: &[(ColumnId, T)]) -> impl Iterator<Item = ColumnId> {
            columns.iter().map(|(column, _)| *column)
        }
        match &*self.op {
            Op::Scan { columns, .. } | Op::Shared { columns, .. } | Op::Working { columns, .. } => {
                defined(columns).collect()
            }
            Op::Values { columns, .. } | Op::Union { columns, .. } | Op::Recursive(Recursive { columns, .. }) => {
                columns.clone()
            }
            Op::Filter { input, .. } | Op::Limit { input, .. } | Op::Sort(Sort { input, .. }) => input.columns(),
            Op::Project { columns, .. } => defined(columns).collect(),
            Op::Repeat { input, index, .. } => [input.columns(), vec![*index]].concat(),
            Op::Join(Join { kind, left, right, .. }) => match kind {
                JoinKind::Semi | JoinKind::Anti => left.columns(),
                JoinKind::RightSemi | JoinKind::RightAnti => right.columns(),
                JoinKind::Mark(mark) => [left.columns(), vec![*mark]].concat(),
                _ => [left.columns(), right.columns()].concat(),
            },
            Op::Aggregate(Aggregate { keys, calls, sets, .. }) => {
                defined(keys).chain(defined(calls)).chain(sets.iter().map(|(set, _)| *set)).collect()
            }
            Op::Window(Window { input, calls, .. }) => input.columns().into_iter().chain(defined(calls)).collect(),
        }
    }
}

/// Defines the shared and the mutable views of a node's parts from one list.
macro_rules! parts {
    ($inputs:ident, $exprs:ident, $iter:ident $(, $mut:tt)?) => {
        impl Node {
            /// The nodes that feed it.
            pub fn $inputs(&$($mut)? self) -> Vec<&$($mut)? Node> {
                match &$($mut)? *self.op {
                    Op::Scan { .. } | Op::Values { .. } | Op::Shared { .. } | Op::Working { .. } => Vec::new(),
                    Op::Filter { input, .. }
                    | Op::Project { input, .. }
                    | Op::Repeat { input, .. }
                    | Op::Limit { input, .. }
                    | Op::Aggregate(Aggregate { input, .. })
                    | Op::Window(Window { input, .. })
                    | Op::Sort(Sort { input, .. }) => vec![input],
                    Op::Join(Join { left, right, .. })
                    | Op::Recursive(Recursive { base: (left, _), step: (right, _), .. }) => vec![left, right],
                    Op::Union { inputs, .. } => inputs.$iter().map(|(input, _)| input).collect(),
                }
            }

            /// Its own expressions, without those of its inputs.
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match &$($mut)? *self.op {
                    Op::Scan { .. } | Op::Shared { .. } | Op::Working { .. } | Op::Union { .. } | Op::Recursive(_) => {
                        Vec::new()
                    }
                    Op::Values { rows, .. } => rows.$iter().flatten().collect(),
                    Op::Filter { conjuncts, .. } | Op::Join(Join { on: conjuncts, .. }) => conjuncts.$iter().collect(),
                    Op::Project { columns, .. } => columns.$iter().map(|(_, expr)| expr).collect(),
                    Op::Repeat { count, .. } => vec![count],
                    Op::Aggregate(Aggregate { keys, calls, .. }) => {
                        let calls = calls.$iter().flat_map(|(_, call)| call.$exprs());
                        keys.$iter().map(|(_, expr)| expr).chain(calls).collect()
                    }
                    Op::Window(Window { partition, order, calls, .. }) => {
                        let order = order.$iter().map(|SortKey { expr, .. }| expr);
                        partition.$iter().chain(order).chain(calls.$iter().flat_map(|(_, call)| call.$exprs())).collect()
                    }
                    Op::Sort(Sort { keys, .. }) => keys.$iter().map(|SortKey { expr, .. }| expr).collect(),
                    Op::Limit { count, offset, .. } => count.$iter().chain(offset).collect(),
                }
            }
        }
    };
}
parts!(inputs, exprs, iter);
parts!(inputs_mut, exprs_mut, iter_mut, mut);

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
    }
}

impl SortKey {
    /// Ascending, with NULLs last.
    pub fn ascending(expr: Expr) -> Self {
        Self { expr, descending: false, nulls_first: false }
    }
}
