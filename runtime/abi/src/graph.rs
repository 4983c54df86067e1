//! The graph of pipelines that an image describes and the runtime executes.
//!
//! A feed takes batches from a source through a chain of stages. A chain ends in the state that the feed belongs to.
//! The columns of a batch live in numbered slots, and are dense: narrowing a batch gathers those still needed.

use serde::{Deserialize, Serialize};

use crate::{IdVec, Physical, Search, SqlType, TableOrder, Value, id};

id!(
    /// A column of the batch in flight.
    #[derive(Serialize, Deserialize)]
    SlotId
);
id!(
    /// A generated function.
    #[derive(Serialize, Deserialize)]
    KernelId
);
id!(
    /// A step of a pipeline.
    #[derive(Serialize, Deserialize)]
    StageId
);
id!(
    /// What pipelines collect rows into.
    #[derive(Serialize, Deserialize)]
    StateId
);
id!(
    /// The value of a scalar sub-plan.
    #[derive(Serialize, Deserialize)]
    ScalarId
);
id!(
    /// A step of the plan, which stages and states are attributed to.
    #[derive(Serialize, Deserialize)]
    OperatorId
);

/// Everything that the runtime needs to run one plan, but its code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    /// How each slot's values are stored.
    pub slots: IdVec<SlotId, Physical>,
    /// The stages of every pipeline.
    pub stages: IdVec<StageId, Stage>,
    /// Each is built when it is first needed, and dropped after its last use.
    pub states: IdVec<StateId, State>,
    /// Each is computed when a kernel that uses it first has rows.
    pub scalars: IdVec<ScalarId, Scalar>,
    /// The steps of the plan.
    pub operators: IdVec<OperatorId, Operator>,
    /// The feeds of the result, in order.
    pub feeds: Vec<Feed>,
    /// The result's columns.
    pub output: Vec<SlotId>,
}

/// A step of the plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Operator {
    /// What it is, such as "join".
    pub name: String,
    /// Its table, condition or keys, as they were written.
    pub detail: String,
    /// Where it was written, as `file:line:column`.
    pub place: String,
    /// The operator that its rows go to. Only the first has none.
    pub consumer: Option<OperatorId>,
    /// The rows that the optimiser expects of it.
    pub estimate: Option<f64>,
    /// Identifies its rows in any plan of the same source text.
    pub signature: u64,
    /// Whether joins above it spare it some of its rows.
    pub is_sieved: bool,
    /// The stage that its rows, and no others, enter.
    pub counted_at: Option<StageId>,
}

/// A call of a [`Kernel`](crate::Kernel) on the batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The code.
    pub kernel: KernelId,
    /// The slots it reads, which are its first vectors.
    pub inputs: Vec<SlotId>,
    /// The slots it writes, which follow, each with whether it writes validity too.
    pub outputs: Vec<(SlotId, bool)>,
    /// The scalar sub-plans it reads.
    pub scalars: Vec<ScalarId>,
    /// Whether it may run on the entries of its only input's dictionary, which need not have passed earlier filters.
    pub suits_dictionary: bool,
}

/// A value that is the same for a whole run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Constant {
    /// Known to the compiler.
    Literal(Value),
    /// The only output, of this type, of a call without inputs on a batch of one row.
    Computed(Call, SqlType),
}

/// The value of a scalar sub-plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scalar {
    /// Give exactly one row.
    pub feeds: Vec<Feed>,
    /// Holds the value.
    pub slot: SlotId,
    /// Its type.
    pub ty: SqlType,
}

/// A source of batches, and the way they go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feed {
    /// Where its batches come from.
    pub origin: Origin,
    /// The first stage they pass.
    pub first: StageId,
    /// The step of the plan that the origin belongs to.
    pub operator: OperatorId,
}

/// Where batches come from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// A table's files. A column is decoded when a stage first needs it, for the rows left by then.
    Scan {
        /// The table's position in the plan.
        table: usize,
        /// The columns that may be needed.
        columns: Vec<ScannedColumn>,
        /// What later stages will demand of them.
        bounds: Vec<ScanBound>,
    },
    /// Rows of constants.
    Literals {
        /// The slot and type of each column.
        columns: Vec<(SlotId, SqlType)>,
        /// The rows.
        rows: Vec<Vec<Value>>,
    },
    /// The addresses of a state's rows.
    Rows {
        /// Any state but a join table.
        state: StateId,
        /// Takes the addresses.
        slot: SlotId,
    },
    /// The addresses of the rows that the last round of a recursion added.
    Working {
        /// The recursion.
        state: StateId,
        /// Takes the addresses.
        slot: SlotId,
    },
    /// The rows of a join table that earlier feeds marked, or those they did not.
    Marked {
        /// The join table.
        table: StateId,
        /// Which of the two.
        marked: bool,
        /// Takes the addresses.
        slot: SlotId,
        /// Slots of the probing side, which are NULL.
        nulls: Vec<SlotId>,
    },
}

/// A column that a scan may read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScannedColumn {
    /// Its position among the table's declared columns.
    pub declared: usize,
    /// Takes its values.
    pub slot: SlotId,
    /// A [`Converter`](crate::Converter) for its type.
    pub converter: Option<KernelId>,
}

/// What later stages will demand of a scanned column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScanBound {
    /// Its position among the table's declared columns.
    pub declared: usize,
    /// The demand. A constant that is NULL demands nothing.
    pub demand: Demand,
}

/// The values of a column that are of use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Demand {
    /// This and above.
    AtLeast(Constant),
    /// This and below.
    AtMost(Constant),
    /// These, which are integers or strings.
    OneOf(Vec<Constant>),
    /// Those among one key of a join table.
    Key(JoinKey),
}

/// One integer key of a join table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinKey {
    /// The join table.
    pub table: StateId,
    /// The key's position in [`TableSpec::sieves`].
    pub key: usize,
}

/// One step of a pipeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    /// What it does.
    pub step: Step,
    /// Where its batches go, unless the pipeline ends here.
    pub next: Option<StageId>,
    /// The slots, filled before this stage, that are read after it.
    pub live: Vec<SlotId>,
    /// The step of the plan it belongs to.
    pub operator: OperatorId,
}

/// What a stage does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Nothing: pipelines meet here.
    Pass,
    /// Fills slots.
    Compute(Call),
    /// Drops the rows that fail any gate. They are tried in whichever order drops rows soonest.
    Gates(Vec<Gate>),
    /// Looks rows up in a join table.
    Probe(Probe),
    /// Repeats each row.
    Repeat {
        /// How often, as 64-bit integers.
        count: SlotId,
        /// Takes the number of each copy, from 0.
        index: SlotId,
    },
    /// Hands the batch to whatever the feed belongs to.
    Sink,
}

/// A test of each row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Gate {
    /// A condition of the plan.
    Predicate {
        /// Its only output is a byte that is 1 for the rows to keep.
        call: Call,
        /// The work for a row, where comparing two numbers is 1.
        cost: f32,
    },
    /// Drops rows that a later probe would not find. It is left out where it drops few.
    Sieve {
        /// The keys that can be found.
        key: JoinKey,
        /// The row's key.
        slot: SlotId,
    },
}

/// A lookup in a join table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    /// The join table.
    pub table: StateId,
    /// Integers to compare with the table's words; NULL finds nothing. Without it every row is a candidate.
    pub word: Option<SlotId>,
    /// Takes the address of the partner.
    pub row: SlotId,
    /// Tests candidates: its only output is a byte that is 1 for a partner.
    pub check: Option<Call>,
    /// Narrows the candidates, if the table is put in order.
    pub search: Option<Box<Search>>,
    /// What goes on to the next stage.
    pub emit: Emit,
}

/// What a probe passes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Emit {
    /// Each pair.
    Pairs,
    /// Each pair, and each row without a partner beside a NULL address, which points to zeros.
    PairsAndUnmatched,
    /// The rows with a partner.
    Matched,
    /// The rows without one.
    Unmatched,
    /// Every row, with a boolean that says whether it has a partner.
    Flag(SlotId),
    /// Nothing: the probe only marks the table's rows.
    Nothing,
}

/// Rows that pipelines collect.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    /// What is made of the rows.
    pub kind: StateKind,
    /// Run one after another.
    pub feeds: Vec<Feed>,
    /// The shape of a row.
    pub layout: RowLayout,
    /// The step of the plan it belongs to.
    pub operator: OperatorId,
}

/// What the runtime must know of a row to move it or write it to disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RowLayout {
    /// Its bytes, a multiple of 8 and not 0.
    pub width: usize,
    /// The offset of each [`Str`](crate::Str). A row holds no other address of data.
    pub strings: Vec<usize>,
}

/// Writes the batch into new rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Store {
    /// Takes the addresses of the new rows, before the call.
    pub rows: SlotId,
    /// Fills them.
    pub call: Call,
}

/// What is made of a state's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StateKind {
    /// A list, in the order of the feeds.
    List {
        /// Writes the rows.
        store: Store,
        /// The part that is kept.
        limit: Option<Limit>,
    },
    /// A join table.
    Table(TableSpec),
    /// One row for each distinct key.
    Groups(GroupsSpec),
    /// One row that sums up all the input.
    Total(Accumulation),
    /// A sorted list.
    Sorted(SortSpec),
    /// Rows with the results of window functions.
    Window(crate::WindowSpec),
    /// A list that feeds itself.
    Recursion(RecursionSpec),
}

/// A run of a list's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limit {
    /// At most this many, unless it is NULL.
    pub count: Constant,
    /// After this many, unless it is NULL.
    pub offset: Constant,
}

/// A join table. A row starts with its word: the key itself if that fits 64 bits, else its hash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableSpec {
    /// Writes the rows.
    pub store: Store,
    /// Whether rows with equal words are linked, through their second 8 bytes. The kernel sets those to 0, or to
    /// [`TableSpec::NULL_KEY`]. Unlinked tables keep one row for each word.
    pub linked: bool,
    /// The offset of the byte that a probe sets in each partner, if it does.
    pub mark: Option<usize>,
    /// The offset and type of each integer key that a sieve can test.
    pub sieves: Vec<(usize, Physical)>,
    /// Integers that are all a row holds, so that a repeat of the one before it can be dropped.
    pub set_of: Option<SlotId>,
    /// How to order it, if it is joined by inequalities.
    pub order: Option<TableOrder>,
}

impl TableSpec {
    /// The offset of a row's link.
    pub const LINK: usize = 8;
    /// The link of a row that nothing can find.
    pub const NULL_KEY: usize = 1;
}

/// A grouping. A row starts with the hash of its keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupsSpec {
    /// The keys.
    pub keys: Vec<SlotId>,
    /// Hashes the keys.
    pub hash: Call,
    /// Finds or adds each key's row in a [`GroupTable`](crate::GroupTable), and outputs its address.
    pub find: Call,
    /// Does the same for existing rows, adding the row itself. Its only input is their addresses.
    pub adopt: Call,
    /// The offsets of the strings among the keys, which the runtime copies for each new row.
    pub key_strings: Vec<usize>,
    /// The aggregates, if there are any.
    pub accumulation: Option<Accumulation>,
}

/// The aggregates in a row, which start as zeros.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accumulation {
    /// Adds the batch to the rows that `find` gave, or for a total, to [`Context::state`](crate::Context::state).
    pub update: Call,
    /// Adds the rows at the addresses in its second vector to those in its first.
    pub merge: KernelId,
    /// The offset of each [`Collection`](crate::Collection) of words.
    pub word_collections: Vec<usize>,
}

/// A sort.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SortSpec {
    /// Writes the rows.
    pub store: Store,
    /// A [`Compare`](crate::Compare) of whole keys.
    pub compare: KernelId,
    /// Words that order rows, the most significant first. There is at least one.
    pub levels: Vec<SortLevel>,
    /// Whether rows that tie on every level are equal.
    pub complete: bool,
    /// The part that is kept, and a call that gives the first level's words for the batch.
    pub top: Option<(Limit, Call)>,
}

/// Unsigned 64-bit words that order rows which tie on all levels before.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SortLevel {
    /// Reads addresses from its first vector, and writes words to its second.
    pub kernel: KernelId,
    /// For a string, the low byte of the words that have more to follow. The kernel takes 7 bytes from the offset in
    /// [`Context::argument`](crate::Context::argument).
    pub continued: Option<u8>,
}

/// A recursion. Its state's feeds are the first round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecursionSpec {
    /// Writes the rows of any round.
    pub store: Store,
    /// Each later round.
    pub step: Vec<Feed>,
    /// The states that each round builds afresh.
    pub resets: Vec<StateId>,
    /// Where rows seen before are dropped, a call like [`GroupsSpec::adopt`].
    pub adopt: Option<Call>,
}

impl Call {
    /// The slot of its first output.
    pub fn output(&self) -> SlotId {
        self.outputs[0].0
    }
}

impl Store {
    /// The slots that it reads from its pipeline.
    pub fn reads(&self) -> impl Iterator<Item = SlotId> {
        self.call.inputs.iter().copied().filter(|&slot| slot != self.rows)
    }
}

impl Probe {
    /// The slots of the probing side that tests of candidates read, each once.
    pub fn tested(&self) -> impl Iterator<Item = SlotId> {
        let searched = self.search.iter().flat_map(|search| &search.reads);
        self.check.iter().flat_map(|check| &check.inputs).chain(searched).copied().filter(|&slot| slot != self.row)
    }
}

impl Gate {
    /// The work for a row of flat values, where comparing two numbers is 1.
    pub fn cost(&self) -> f32 {
        if let Self::Predicate { cost, .. } = self { *cost } else { 1.0 }
    }

    /// The work for each row dropped, by a gate of some cost that passes a share of its rows.
    pub fn rank(cost: f32, passing: f32) -> f32 {
        const DECODING_AND_NARROWING: f32 = 3.0;
        (cost + DECODING_AND_NARROWING) / (1.0 - passing)
    }

    /// The slots it reads.
    pub fn inputs(&self) -> &[SlotId] {
        match self {
            Self::Predicate { call, .. } => &call.inputs,
            Self::Sieve { slot, .. } => std::slice::from_ref(slot),
        }
    }
}

impl Graph {
    /// The stages that a feed's batches pass, in order.
    pub fn chain(&self, feed: &Feed) -> impl Iterator<Item = &Stage> {
        std::iter::successors(Some(&self.stages[feed.first]), |stage| stage.next.map(|next| &self.stages[next]))
    }
}
