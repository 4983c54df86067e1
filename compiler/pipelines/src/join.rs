//! Joins: the right side becomes a table, and the left side a stream that probes it.

use planc_plan::{ColumnId, Comparison, Expr, ExprKind, Facts, Join, JoinKind, Node, Result};
use planrun_abi::{
    Emit, JoinKey, Origin, Physical, Probe, SlotId, SqlType, StateId, StateKind, Step, TableSpec, Value,
};

use crate::filter::all_of;
use crate::inequality::{Inequalities, Operands, by_side};
use crate::layout::{Field, Layout};
use crate::list::Stored;
use crate::lowering::{Lowering, Needed, Sieve, renamed, rows, with_columns_of};
use crate::stream::Stream;
use crate::{Place, Term};

/// An equality between an expression of each side.
struct Key {
    left: Expr,
    right: Expr,
    /// Whether NULL equals NULL.
    matches_null: bool,
}

/// How a join's condition is tested.
struct Condition {
    keys: Vec<Key>,
    /// Whether the keys fit side by side in a word, so that equal words mean equal keys.
    packed: bool,
    others: Vec<Expr>,
    /// Those among the others that narrow the candidates.
    inequalities: Option<Inequalities>,
}

/// The right side, built.
struct Table {
    stored: Stored,
    /// The column of each key.
    keys: Vec<ColumnId>,
    /// The keys that a sieve can test, in the order of the table's.
    sieves: Vec<usize>,
    operands: Option<Operands>,
}

impl Lowering<'_> {
    pub fn join(&mut self, node: &Node, join: &Join, needed: &Needed, sieves: &[Sieve]) -> Result<Stream> {
        use JoinKind::*;
        let right_columns: Needed = join.right.columns().into_iter().collect();
        let condition = Condition::new(join, &right_columns);
        let [mut left_sieves, right_sieves] = pass_down(join.kind, &condition, &right_columns, sieves);
        let mut wanted = with_columns_of(needed, &condition.others);
        wanted.extend(condition.inequalities.iter().flat_map(Inequalities::ties));
        let table = self.build(join, &condition, &(&wanted & &right_columns), &right_sieves)?;

        if matches!(join.kind, Inner | Semi | Right | RightSemi | RightAnti | AsOf { outer: false }) {
            let passing = rows(node) / rows(&join.left);
            for (key, &position) in table.sieves.iter().enumerate() {
                let (column, key) =
                    (condition.keys[position].left.as_column(), JoinKey { table: table.stored.state, key });
                left_sieves.extend(column.map(|column| Sieve { column, key, passing }));
            }
        }
        let left_wanted = with_columns_of(&(&wanted - &right_columns), condition.keys.iter().map(|key| &key.left));
        let mut stream = self.lower(&join.left, &left_wanted, &left_sieves)?;
        let kept: Vec<_> = join.left.columns().into_iter().filter(|column| needed.contains(column)).collect();
        if matches!(join.kind, Right | Full) {
            self.work_out(&mut stream, kept.iter().copied())?;
        }
        let row = self.probe(&mut stream, join.kind, &condition, &table)?;

        match join.kind {
            Inner | Semi | AsOf { outer: false } => join.on.iter().for_each(|conjunct| stream.assume(conjunct)),
            RightSemi | RightAnti => stream.ends.clear(),
            _ => {}
        }
        if matches!(join.kind, Left | Full | AsOf { outer: true }) {
            table.stored.columns.iter().for_each(|(column, ..)| pad(&mut stream, *column));
        }
        if matches!(join.kind, Right | Full) {
            kept.iter().for_each(|&column| pad(&mut stream, column));
        }
        if marks(join.kind) {
            self.add_marked(&mut stream, table.stored.state, join.kind == RightSemi, row);
        }
        Ok(stream)
    }

    /// Lowers the right side into a table whose rows have the `wanted` columns.
    fn build(&mut self, join: &Join, condition: &Condition, wanted: &Needed, sieves: &[Sieve]) -> Result<Table> {
        let (states_before, reads_before) = (self.rounds.states.len(), self.rounds.reads);
        // A table that outlives a round of a recursion must not depend on one that does not.
        let sieves = if self.rounds.open.is_empty() { sieves } else { &[] };
        let mut stream =
            self.lower(&join.right, &with_columns_of(wanted, condition.keys.iter().map(|key| &key.right)), sieves)?;
        let keys =
            condition.keys.iter().map(|key| self.column_for(&mut stream, &key.right)).collect::<Result<Vec<_>>>()?;
        self.work_out(&mut stream, keys.iter().copied())?;
        let inequalities = condition.inequalities.as_ref();
        let operands = inequalities.map(|inequalities| self.operands(&mut stream, inequalities)).transpose()?;
        let mut findable = Vec::from_iter(self.findable(&stream, condition, &keys));
        findable.extend(inequalities.iter().flat_map(|inequalities| inequalities.findable(self, &stream)));
        let mut findable = all_of(findable);
        if !matches!(join.kind, JoinKind::Right | JoinKind::Full | JoinKind::RightAnti) {
            self.require(&mut stream, findable.take().as_slice(), 1.0)?;
        }

        let is_set =
            matches!(join.kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_)) && !condition.needs_check();
        let is_word = condition.packed && keys.len() == 1;
        let set_of = if is_set && is_word { self.slots(&mut stream, &keys)?.pop() } else { None };
        let mut layout = Layout::after_words(if is_set { 1 } else { 2 });
        let mut extra = vec![(Field::word(0), self.word(condition, &keys))];
        if !is_set {
            extra.push((Field::word(TableSpec::LINK), Term::Value(self.link(findable.clone()))));
        }
        let mark = marks(join.kind).then(|| layout.field(SqlType::Boolean, false));
        extra.extend(mark.map(|field| (field, Term::Value(Expr::boolean(false, self.at.1)))));

        let in_word = (is_word && findable.is_none()).then(|| keys[0]);
        let columns = wanted.iter().chain(&keys).copied().chain(operands.into_iter().flat_map(Operands::columns));
        let columns: Needed = columns.filter(|&column| Some(column) != in_word).collect();
        let (store, mut fields) = self.store(&mut stream, &mut layout, &columns, extra)?;
        fields.extend(
            in_word
                .map(|key| (key, Field { ty: self.out.columns[key].ty, ..Field::word(0) }, stream.bound[&key].facts)),
        );

        let sieves: Vec<_> = (0..keys.len()).filter(|&key| condition.keys[key].is_integer()).collect();
        let place = |&key: &usize| {
            let field = fields.iter().find(|(column, ..)| *column == keys[key]).expect("every key is stored").1;
            if is_word { (0, Physical::I64) } else { (field.offset, field.ty.physical()) }
        };
        let (heat, reads) = (stream.heat, store.reads().collect::<Vec<_>>());
        let order = |searched| self.table_order(searched, join.kind, !keys.is_empty(), (&store, &fields), heat);
        let spec = TableSpec {
            order: inequalities.zip(operands).map(order).transpose()?,
            store,
            linked: !is_set,
            mark: mark.map(|field| field.offset),
            sieves: sieves.iter().map(place).collect(),
            set_of,
        };
        let feeds = self.sink(stream, reads);
        let state = self.state(StateKind::Table(spec), feeds, &layout);
        if self.rounds.reads == reads_before && mark.is_none() {
            self.rounds.states.truncate(states_before);
        }
        Ok(Table { stored: Stored { state, columns: fields, heat }, keys, sieves, operands })
    }

    /// Adds the probe, binds the table's columns, and returns the slot of its rows.
    fn probe(&mut self, stream: &mut Stream, kind: JoinKind, condition: &Condition, table: &Table) -> Result<SlotId> {
        let keys = condition.keys.iter().map(|key| self.column_for(stream, &key.left)).collect::<Result<Vec<_>>>()?;
        self.work_out(stream, keys.iter().copied())?;
        let word = match keys[..] {
            [] => None,
            [_] if condition.packed => self.slots(stream, &keys)?.pop(),
            _ => {
                let word = self.word(condition, &keys);
                let word = match self.findable(stream, condition, &keys) {
                    Some(findable) => Term::Only(findable, Box::new(word)),
                    None => word,
                };
                Some(self.compute(stream, word, Physical::I64)?)
            }
        };

        let row = self.slot(Physical::Row);
        table.stored.bind(stream, row);
        let mut tests = Vec::new();
        if !condition.packed {
            let same = |(&left, &right)| Expr::compare(Comparison::Same, self.column(left), self.column(right));
            tests.extend(keys.iter().zip(&table.keys).map(same));
        }
        tests.extend(condition.others.iter().map(|other| stream.expanded(other)));
        let check =
            all_of(tests).map(|test| self.term("match", stream, Term::IsTrue(test), Physical::I8)).transpose()?;

        let searched = condition.inequalities.as_ref().zip(table.operands).zip(check.as_ref());
        let search = searched.map(|(by, check)| self.search(stream, by, keys.is_empty(), check)).transpose()?;
        let search = search.map(Into::into);

        let emit = match kind {
            JoinKind::Inner | JoinKind::Right | JoinKind::AsOf { outer: false } => Emit::Pairs,
            JoinKind::Left | JoinKind::Full | JoinKind::AsOf { outer: true } => Emit::PairsAndUnmatched,
            JoinKind::Semi => Emit::Matched,
            JoinKind::Anti => Emit::Unmatched,
            JoinKind::RightSemi | JoinKind::RightAnti => Emit::Nothing,
            JoinKind::Mark(column) => {
                let slot = self.slot(Physical::I8);
                stream.bind(column, Place::Slot(slot), Facts::of(SqlType::Boolean, false));
                Emit::Flag(slot)
            }
        };
        self.stage(stream, Step::Probe(Probe { table: table.stored.state, word, row, check, search, emit }));

        // The left side's copy of an integer key is nearer to hand than the table's.
        for ((left, right), key) in keys.iter().zip(&table.keys).zip(&condition.keys) {
            if kind == JoinKind::Inner && key.is_integer() {
                let facts = stream.bound[left].facts.and(stream.bound[right].facts);
                let place = stream.bound[left].place.clone();
                [*left, *right].into_iter().for_each(|column| stream.bind(column, place.clone(), facts));
            }
        }
        Ok(row)
    }

    /// Lets the table's marked rows, or its others, join the stream once its earlier feeds have ended.
    fn add_marked(&mut self, stream: &mut Stream, table: StateId, marked: bool, slot: SlotId) {
        let late = self.start(Origin::Marked { table, marked, slot, nulls: Vec::new() }, stream.heat);
        stream.feeds.extend(late.feeds);
        stream.ends.extend(late.ends);
        stream.open_gates = None;
    }

    fn word(&self, condition: &Condition, keys: &[ColumnId]) -> Term {
        let keys = keys.iter().map(|&key| self.column(key)).collect();
        if condition.packed { Term::Packed(keys) } else { Term::Hash(keys) }
    }

    /// That no key is a NULL which equals nothing, unless that is known.
    fn findable(&self, stream: &Stream, condition: &Condition, keys: &[ColumnId]) -> Option<Expr> {
        let boolean = |kind| Expr::new(kind, SqlType::Boolean, self.at.1);
        let at_risk = keys
            .iter()
            .zip(&condition.keys)
            .filter(|(column, key)| !key.matches_null && stream.bound[column].facts.nullable);
        let is_null = at_risk.map(|(&column, _)| boolean(ExprKind::IsNull(Box::new(self.column(column)))));
        all_of(is_null.map(|is_null| boolean(ExprKind::Not(Box::new(is_null)))).collect())
    }

    fn link(&self, findable: Option<Expr>) -> Expr {
        let link = |link: usize| Expr::literal(Value::Int(link as i128), SqlType::BigInt, self.at.1);
        let either = |findable| ExprKind::Case(vec![[findable, link(0)]], Box::new(link(TableSpec::NULL_KEY)));
        findable.map_or_else(|| link(0), |findable| Expr::new(either(findable), SqlType::BigInt, self.at.1))
    }
}

impl Key {
    /// Whether it is an integer of at most 64 bits, and NULL equals nothing.
    fn is_integer(&self) -> bool {
        !self.matches_null
            && matches!(self.left.ty.physical(), Physical::I8 | Physical::I16 | Physical::I32 | Physical::I64)
    }
}

impl Condition {
    fn new(join: &Join, right_columns: &Needed) -> Self {
        let key = |conjunct: &Expr| {
            let ExprKind::Compare(how @ (Comparison::Equal | Comparison::Same), pair) = &conjunct.kind else {
                return None;
            };
            let (left, right) = by_side(pair, right_columns)?;
            Some(Key { left: left.clone(), right: right.clone(), matches_null: *how == Comparison::Same })
        };
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        for conjunct in &join.on {
            match key(conjunct) {
                Some(key) => keys.push(key),
                None => others.push(conjunct.clone()),
            }
        }
        let bytes: usize = keys.iter().map(|key| key.left.ty.physical().width()).sum();
        let inequalities = Inequalities::find(join, right_columns);
        Self { packed: bytes <= 8 && keys.iter().all(Key::is_integer), keys, others, inequalities }
    }

    fn needs_check(&self) -> bool {
        !self.packed || !self.others.is_empty()
    }
}

/// Whether a join gives rows of its table by their marks, after the probes.
fn marks(kind: JoinKind) -> bool {
    matches!(kind, JoinKind::Right | JoinKind::Full | JoinKind::RightSemi | JoinKind::RightAnti)
}

/// Takes note that a column is NULL in the rows that an outer join adds.
fn pad(stream: &mut Stream, column: ColumnId) {
    let binding = stream.bound.get_mut(&column).expect("a padded column has a place");
    binding.facts.nullable = true;
    if let Place::Field { padded, .. } = &mut binding.place {
        *padded = true;
    }
}

/// The sieves from above that hold for the left side, and for the right.
///
/// A sieve may drop rows of a side whose columns the join passes on unpadded. It may then drop the rows of the other
/// side that could only have been partners of those.
fn pass_down(kind: JoinKind, condition: &Condition, right_columns: &Needed, sieves: &[Sieve]) -> [Vec<Sieve>; 2] {
    use JoinKind::*;
    let keeps_left = matches!(kind, Inner | Left | Semi | Anti | Mark(_) | AsOf { .. });
    let keeps_right = matches!(kind, Inner | Right | RightSemi | RightAnti);
    let of_left = renamed(sieves, |column| (keeps_left && !right_columns.contains(&column)).then_some(column));
    let of_right = renamed(sieves, |column| (keeps_right && right_columns.contains(&column)).then_some(column));
    let pairs = || condition.keys.iter().filter_map(|key| key.left.as_column().zip(key.right.as_column()));
    let to_left = renamed(&of_right, |column| pairs().find(|pair| pair.1 == column).map(|pair| pair.0));
    let to_right = renamed(&of_left, |column| pairs().find(|pair| pair.0 == column).map(|pair| pair.1));
    [[of_left, to_left].concat(), [of_right, to_right].concat()]
}
