//! What each kernel of a window does to a sorted bucket of whole partitions.

use planc_plan::{AggregateCall, Expr, SortKey, WindowFunction};
use planrun_abi::WindowArray;

use crate::{Accumulator, Field};

/// One pass over a bucket. The arguments and offsets in it are columns, literals or parameters.
#[derive(Clone, Debug)]
pub enum Pass {
    /// Works out each row's frame, for the passes that follow.
    Frames {
        /// Its start and its end.
        edges: [Edge; 2],
        /// Whether neither edge ever moves back.
        is_steady: bool,
    },
    /// Stores the results of a function that is no aggregate.
    Function(WindowFunction, Field),
    /// Stores the results of aggregates that have accumulators.
    Fold(Fold),
    /// Stores a quantile or the mode of each frame, from a tally of its ranked values.
    Tally {
        /// The aggregate.
        call: AggregateCall,
        /// Takes the result.
        result: Field,
        /// Whether rows are taken in their own order, rather than that of [`WindowArray::Visits`].
        is_steady: bool,
    },
}

/// One end of a frame.
#[derive(Clone, Debug, PartialEq)]
pub enum Edge {
    /// That end of the partition.
    Partition,
    /// So many rows away, or groups of peers.
    Counted {
        /// How many, a BIGINT that is neither negative nor NULL.
        offset: Expr,
        /// Whether it counts groups.
        in_groups: bool,
        /// Whether it precedes the row.
        backwards: bool,
    },
    /// Where the order's key reaches a value.
    Reached {
        /// The key.
        key: SortKey,
        /// The value.
        target: Target,
        /// Whether that is below the row's own.
        is_lower: bool,
    },
}

/// The value that a RANGE frame reaches.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// So far from the row's key: a number of the key's type, or the length of an INTERVAL.
    Distance(Expr),
    /// This timestamp, which is NULL where it would overflow.
    Time(Expr),
}

/// Aggregates over one frame.
#[derive(Clone, Debug)]
pub struct Fold {
    /// Each aggregate, with its accumulator.
    pub calls: Vec<(AggregateCall, Accumulator)>,
    /// Take their results.
    pub results: Vec<Field>,
    /// The bytes of all their accumulators.
    pub width: usize,
    /// Whether a row counts only where no earlier row of the frame has its ranked values.
    pub is_distinct: bool,
    /// How the frames move.
    pub motion: Motion,
}

/// How frames move from one row of a partition to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// They start with the partition, and their end never moves back.
    Growing,
    /// Neither edge ever moves back.
    Sliding,
    /// In any way.
    Jumping,
}

impl Fold {
    /// Whether its accumulators form a segment tree.
    pub fn has_tree(&self) -> bool {
        self.motion == Motion::Jumping || self.motion == Motion::Sliding && self.is_distinct
    }
}

impl Pass {
    /// The words of [`WindowArray::States`] that a tally takes for a row: a count, and a tree of under four nodes.
    const TALLY_WORDS: usize = 5;

    /// The expressions it evaluates.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Frames { edges, .. } => edges.iter().flat_map(Edge::exprs).collect(),
            Self::Function(function, _) => function.exprs(),
            Self::Fold(fold) => fold.calls.iter().flat_map(|(call, _)| call.exprs()).collect(),
            Self::Tally { call, .. } => call.exprs().collect(),
        }
    }

    /// The arrays that it needs beyond those of earlier steps, each with its words for a row.
    pub(crate) fn arrays(&self) -> Vec<(WindowArray, usize)> {
        use WindowArray::*;
        use WindowFunction::{CumeDist, DenseRank, Nth, PercentRank, Rank, Shift};
        match self {
            Self::Frames { edges, .. } => {
                let has_peers =
                    |edge: &Edge| matches!(edge, Edge::Counted { in_groups: true, .. } | Edge::Reached { .. });
                vec![(Starts, 1), (Ends, 1), (Groups, edges.iter().any(has_peers).into())]
            }
            Self::Function(Rank | DenseRank | PercentRank | CumeDist, _) => vec![(Groups, 1)],
            Self::Function(Shift { ignore_nulls: true, .. } | Nth { ignore_nulls: true, .. }, _) => {
                vec![(Listed, 1), (Ranks, 1)]
            }
            Self::Fold(fold) if fold.has_tree() => vec![(States, 2 * fold.width / 8)],
            Self::Fold(Fold { motion: Motion::Sliding, width, .. }) => vec![(States, width / 8)],
            Self::Tally { .. } => vec![(States, Self::TALLY_WORDS)],
            Self::Function(..) | Self::Fold(_) => Vec::new(),
        }
    }
}

impl Edge {
    fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Partition => Vec::new(),
            Self::Counted { offset, .. } => vec![offset],
            Self::Reached { key, target: Target::Distance(target) | Target::Time(target), .. } => {
                vec![&key.expr, target]
            }
        }
    }
}
