//! Windows: what the runtime does for them, and the arrays that it shares with their kernels.
//!
//! Rows are dealt into buckets by the hash of their partition. A bucket is sorted, and then each step runs once over
//! all of it. Results go into fields of the rows. A position is an index into the sorted bucket.

use serde::{Deserialize, Serialize};

use crate::{KernelId, SlotId, SortSpec};

/// Rows with the results of window functions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WindowSpec {
    /// Writes the rows, and orders them by partition first. It keeps them all.
    pub sort: SortSpec,
    /// The hash of the partition keys, if there are any.
    pub hash: Option<SlotId>,
    /// What the sort's keys are for.
    pub keys: WindowKeys,
    /// Rows of a greater rank than this are dropped.
    pub limit: Option<u64>,
    /// What is done to each sorted bucket, in order.
    pub steps: Vec<WindowStep>,
    /// The 64-bit words that each [`WindowArray`] takes for a row, or 0 if no step uses it.
    pub words: [usize; WindowArray::COUNT],
}

/// How many of a window's sort keys, from the first, serve each purpose.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WindowKeys {
    /// Rows that tie on these are in one partition.
    pub partition: u32,
    /// Rows that tie on these are peers.
    pub peers: u32,
    /// All of them.
    pub all: u32,
}

/// One step over a sorted bucket.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum WindowStep {
    /// Calls a [`Kernel`](crate::Kernel). Its first vector has the rows' addresses, and each [`WindowArray`] follows.
    /// [`Context::argument`](crate::Context::argument) is the number of groups of peers.
    Call(KernelId),
    /// Orders each partition by a [`Compare`](crate::Compare) of values, and fills the arrays of [`WindowArray::RANKED`].
    Rank(KernelId),
    /// Fills [`WindowArray::Visits`] in the order of the frames' starts.
    VisitByStart,
    /// Fills [`WindowArray::Visits`] so that the frames' edges move by no more than `n * sqrt(n)` rows in all.
    VisitNearby,
}

/// An array of 64-bit integers, with room for one row more than the bucket has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowArray {
    /// The position at which each partition starts, and then the number of rows. The runtime fills it.
    Partitions,
    /// The same for each group of peers.
    Groups,
    /// The position at which each row's frame starts.
    Starts,
    /// The position after each row's frame, which is not before its start.
    Ends,
    /// Positions in the order of their values, or those that have a value.
    Listed,
    /// For each row, the number of listed rows before the first that has its value, or before the row itself.
    Ranks,
    /// For each row, the last earlier one of its partition that has its value, or -1.
    Previous,
    /// For each row, the first later one of its partition that has its value, or -1.
    Next,
    /// Every position, in the order in which to work out their results.
    Visits,
    /// A kernel's own.
    States,
}

impl WindowArray {
    /// How many there are.
    pub const COUNT: usize = Self::States as usize + 1;
    /// Those that [`WindowStep::Rank`] fills.
    pub const RANKED: [Self; 4] = [Self::Listed, Self::Ranks, Self::Previous, Self::Next];
}
