//! What lets a join with inequalities find its candidates without trying every row that has the same word.

use serde::{Deserialize, Serialize};

use crate::{Call, KernelId, SlotId, SortSpec};

/// The order that the rows of a join table are put in, where many of them share a word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableOrder {
    /// Orders rows by their word, and then so that those which pass [`Search::upper`] come first.
    pub sort: SortSpec,
    /// A [`Compare`](crate::Compare) that puts first the row which is likeliest to pass [`Search::second`].
    pub second: Option<KernelId>,
    /// Whether a probe's only partner is the last one in this order, which must then be made however few share a word.
    pub nearest: bool,
    /// Whether a row is of no more use to probes once it is marked.
    pub marks_only: bool,
}

/// Tests of a candidate, each like [`Probe::check`](crate::Probe::check). They pass every partner, and cannot fail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    /// Passes the rows with a word up to some place in the table's order.
    pub upper: Call,
    /// Passes those from some place on.
    pub lower: Option<Call>,
    /// Passes the rows up to some place in the order of [`TableOrder::second`].
    pub second: Option<Call>,
    /// The slots that these read and the check does not.
    pub reads: Vec<SlotId>,
}
