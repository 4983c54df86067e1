//! Window functions.

use crate::{AggregateCall, ColumnId, Expr, Node, SortKey};

/// Appends functions that share one partitioning and order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The rows.
    pub input: Node,
    /// Rows with the same values form a partition.
    pub partition: Vec<Expr>,
    /// The order within a partition. Rows with the same values are peers.
    pub order: Vec<SortKey>,
    /// Columns that order peers, ascending with NULLs last. `None` until the optimiser settles them.
    pub ties: Option<Vec<ColumnId>>,
    /// The columns it appends.
    pub calls: Vec<(ColumnId, WindowCall)>,
    /// If set, rows whose `rank()` exceeds this may be dropped before the calls are computed, or kept. The optimiser
    /// sets it where every call is a ranking and a filter above drops those rows anyway.
    pub limit: Option<u64>,
}

/// One function over a window. Its type is that of the column it defines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WindowCall {
    /// What it computes.
    pub function: WindowFunction,
    /// The rows it sees, for the functions that have a frame.
    pub frame: Frame,
}

/// A window function with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WindowFunction {
    /// `row_number()`, a BIGINT.
    RowNumber,
    /// `rank()`, a BIGINT.
    Rank,
    /// `dense_rank()`, a BIGINT.
    DenseRank,
    /// `percent_rank()`, a DOUBLE.
    PercentRank,
    /// `cume_dist()`, a DOUBLE.
    CumeDist,
    /// `ntile(buckets)`, both BIGINT.
    Ntile(Expr),
    /// `lead` or `lag`.
    Shift {
        /// True for `lag`.
        backwards: bool,
        /// Taken from the other row.
        value: Expr,
        /// How many rows away that is, a BIGINT.
        offset: Expr,
        /// The result where there is no such row, of the value's type.
        default: Expr,
        /// Whether rows with a NULL value are passed over.
        ignore_nulls: bool,
    },
    /// `nth_value`, and with a position of 1, `first_value` or `last_value`.
    Nth {
        /// Whether to count from the end of the frame.
        backwards: bool,
        /// Taken from the other row.
        value: Expr,
        /// Which row of the frame that is, a BIGINT from 1.
        position: Expr,
        /// Whether rows with a NULL value are passed over.
        ignore_nulls: bool,
    },
    /// An aggregate over the frame.
    Aggregate(AggregateCall),
}

/// The rows of its partition that a row's function sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// What its bounds count.
    pub unit: FrameUnit,
    /// Its first row.
    pub start: FrameBound,
    /// Its last row.
    pub end: FrameBound,
}

/// What the bounds of a frame count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameUnit {
    /// Rows. An offset is a BIGINT.
    Rows,
    /// Groups of peers. An offset is a BIGINT.
    Groups,
    /// Values of the only order key. An offset is a number or an INTERVAL that can be added to it.
    Range,
}

/// One end of a frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FrameBound {
    /// That end of the partition.
    Unbounded,
    /// So far before the current row.
    Preceding(Expr),
    /// The current row, with its peers unless rows are counted.
    Current,
    /// So far after the current row.
    Following(Expr),
}

impl Default for Frame {
    fn default() -> Self {
        Self { unit: FrameUnit::Range, start: FrameBound::Unbounded, end: FrameBound::Current }
    }
}

/// Defines the shared and the mutable view of a call's expressions from one list.
macro_rules! exprs {
    ($name:ident $(, $mut:tt)?) => {
        impl WindowFunction {
            /// Its arguments.
            pub fn $name(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                use WindowFunction::*;
                match self {
                    RowNumber | Rank | DenseRank | PercentRank | CumeDist => Vec::new(),
                    Ntile(buckets) => vec![buckets],
                    Shift { value, offset, default, .. } => vec![value, offset, default],
                    Nth { value, position, .. } => vec![value, position],
                    Aggregate(call) => call.$name().collect(),
                }
            }
        }

        impl WindowCall {
            /// Its arguments and the offsets of its frame.
            pub fn $name(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                let mut exprs = self.function.$name();
                for bound in [&$($mut)? self.frame.start, &$($mut)? self.frame.end] {
                    if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
                        exprs.push(offset);
                    }
                }
                exprs
            }
        }
    };
}
exprs!(exprs);
exprs!(exprs_mut, mut);
