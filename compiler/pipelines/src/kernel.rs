//! What each generated function must do.

use std::collections::BTreeMap;

use planc_plan::{AggregateCall, ColumnId, Expr, Facts, Span};
use planrun_abi::{SlotId, SqlType};

use crate::window::Pass;
use crate::{Accumulator, Field};

/// One generated function.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// What it is for, as a word in its symbol.
    pub role: &'static str,
    /// The step of the plan it belongs to.
    pub span: Span,
    /// How many rows it may well see.
    pub heat: f64,
    /// What it does.
    pub body: Body,
}

/// The kinds of generated function.
#[derive(Clone, Debug)]
pub enum Body {
    /// A loop over a batch.
    Loop(Loop),
    /// Adds the accumulators of the rows in its second vector to those of the rows in its first.
    Merge(Vec<Accumulator>),
    /// Compares two rows by some of their fields.
    Compare(Vec<(Field, OrderKey)>),
    /// Converts text fields to a type.
    Convert(SqlType),
}

/// A loop that does some actions for each row of a batch.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The slot of each vector: the inputs, and then the outputs.
    pub vectors: Vec<SlotId>,
    /// Where the columns in its expressions are.
    pub columns: BTreeMap<ColumnId, Binding>,
    /// What it does, in order.
    pub actions: Vec<Action>,
}

/// Where a column is at some point of a pipeline, and what is known of it there.
#[derive(Clone, Debug)]
pub struct Binding {
    /// Where it is.
    pub place: Place,
    /// What is known of it.
    pub facts: Facts,
}

/// Where a column's values are.
#[derive(Clone, Debug)]
pub enum Place {
    /// In a slot.
    Slot(SlotId),
    /// In the rows whose addresses a slot holds.
    Field {
        /// The addresses.
        row: SlotId,
        /// Where in a row.
        field: Field,
        /// Whether an address can be NULL.
        padded: bool,
    },
    /// Yet to be worked out from an accumulator in those rows.
    Result {
        /// The addresses.
        row: SlotId,
        /// The accumulator.
        accumulator: Accumulator,
    },
}

/// What a loop does for a row.
#[derive(Clone, Debug)]
pub enum Action {
    /// Writes a value to a slot.
    Output {
        /// The slot.
        slot: SlotId,
        /// Whether it writes validity too.
        nullable: bool,
        /// The value.
        value: Term,
    },
    /// Writes a value to a field.
    Store {
        /// The slot of the rows' addresses.
        row: SlotId,
        /// The field.
        field: Field,
        /// The value.
        value: Term,
    },
    /// Finds the row's group in the context's group table, and outputs its address.
    Find {
        /// The hash of the keys, a column.
        hash: Expr,
        /// Each key, and where a group's row has it.
        keys: Vec<(Expr, Field)>,
        /// The bytes of a group's row.
        width: usize,
        /// The slot of an existing row that becomes the group if there is none. Without it, a new row does.
        adopt: Option<SlotId>,
        /// The slot of the output.
        group: SlotId,
    },
    /// Adds the row to accumulators.
    Update {
        /// The slot of the groups' addresses. Without it, the context has the only group.
        group: Option<SlotId>,
        /// The bytes of a group's row.
        width: usize,
        /// Each aggregate, with its accumulator.
        calls: Vec<(AggregateCall, Accumulator)>,
    },
    /// Makes a pass over all of a window's bucket, in place of a batch.
    Window {
        /// The slot of the rows' addresses.
        rows: SlotId,
        /// What the pass does.
        pass: Pass,
    },
}

/// A value that a loop computes.
#[derive(Clone, Debug)]
pub enum Term {
    /// An expression's value.
    Value(Expr),
    /// Whether a condition is TRUE.
    IsTrue(Expr),
    /// The 64-bit hash of some values.
    Hash(Vec<Expr>),
    /// Integers side by side in 64 bits, the last one sign-extended.
    Packed(Vec<Expr>),
    /// A term that is NULL unless a condition is TRUE.
    Only(Expr, Box<Term>),
    /// 64 bits that order rows, read as unsigned.
    Order(OrderWord),
}

/// One term of an order, with what is known of its values.
#[derive(Clone, Debug)]
pub struct OrderKey {
    /// A column.
    pub value: Expr,
    /// What is known of it, which fixes how many bits it takes.
    pub facts: Facts,
    /// Whether the greatest comes first.
    pub descending: bool,
    /// Whether NULL comes first.
    pub nulls_first: bool,
}

/// How a word of a sort key is made.
#[derive(Clone, Debug)]
pub enum OrderWord {
    /// Of the bits of keys that have a fixed size.
    Bits(Vec<Piece>),
    /// Of a wide number, clamped to 64 bits.
    Clamped(OrderKey),
    /// Of seven bytes of a string.
    Text(OrderKey),
}

/// The part of a word that comes from one key.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The key.
    pub key: OrderKey,
    /// Whether this is the one bit that places NULL, rather than the bits of the value.
    pub is_null_bit: bool,
    /// How far left the bits move. Those that end up outside the word belong to its neighbours.
    pub shift: i32,
}

impl OrderWord {
    /// The low byte of an ascending [`OrderWord::Text`] whose string goes on. It is one more than the string's own
    /// word has, which leaves the least and the greatest word free for NULL in either direction.
    pub const CONTINUED: u8 = 9;
}

impl Place {
    /// The slot that a loop must read to get at it.
    pub fn slot(&self) -> SlotId {
        let (Self::Slot(slot) | Self::Field { row: slot, .. } | Self::Result { row: slot, .. }) = self;
        *slot
    }
}

impl Action {
    /// The expressions it evaluates.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Output { value, .. } | Self::Store { value, .. } => value.exprs(),
            Self::Find { hash, keys, .. } => std::iter::once(hash).chain(keys.iter().map(|(key, _)| key)).collect(),
            Self::Update { calls, .. } => calls.iter().flat_map(|(call, _)| call.exprs()).collect(),
            Self::Window { pass, .. } => pass.exprs(),
        }
    }

    /// The slot of row addresses that it reads, if any.
    pub(crate) fn rows(&self) -> Option<SlotId> {
        match self {
            Self::Output { .. } => None,
            Self::Store { row, .. } | Self::Window { rows: row, .. } => Some(*row),
            Self::Find { adopt: rows, .. } | Self::Update { group: rows, .. } => *rows,
        }
    }

    /// The slot it writes, if any, and whether with validity.
    pub(crate) fn output(&self) -> Option<(SlotId, bool)> {
        match self {
            Self::Output { slot, nullable, .. } => Some((*slot, *nullable)),
            Self::Find { group, .. } => Some((*group, false)),
            Self::Store { .. } | Self::Update { .. } | Self::Window { .. } => None,
        }
    }
}

impl Term {
    /// The expressions it evaluates.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Value(expr) | Self::IsTrue(expr) => vec![expr],
            Self::Hash(exprs) | Self::Packed(exprs) => exprs.iter().collect(),
            Self::Only(condition, term) => [vec![condition], term.exprs()].concat(),
            Self::Order(OrderWord::Bits(pieces)) => pieces.iter().map(|piece| &piece.key.value).collect(),
            Self::Order(OrderWord::Clamped(key) | OrderWord::Text(key)) => vec![&key.value],
        }
    }
}
