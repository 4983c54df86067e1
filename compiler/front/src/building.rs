//! The parts of the binder with which the reader of another language builds a plan.

pub use crate::binder::Binder;
pub use crate::expr::{PendingWindow, all, any, case, compare, distances, exists, is_null, not, null, text, unify};
pub use crate::json::{Document, Entry, Json};
pub use crate::limits::GROUPING_SETS;
pub use crate::query::{filter, row_count};
pub use crate::scope::{Field, Relation, counted, folded};
