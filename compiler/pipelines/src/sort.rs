//! Sorts, and the words that their keys are normalised to.

use planc_plan::{ColumnId, Node, Result, Sort, SortKey};
use planrun_abi::{Limit, Physical, SortLevel, SortSpec, StateKind, Store};

use crate::layout::{Field, Layout};
use crate::list::{Fields, Stored, bind_fields};
use crate::lowering::{Lowering, Needed, Sieve, rows, with_columns_of};
use crate::stream::Stream;
use crate::{Action, Body, OrderKey, OrderWord, Piece, Term};

/// Rows that tie on this many words are compared whole.
const MOST_LEVELS: usize = 6;
/// So few rows are compared whole after their first word, which spares compiling more.
const FEW_ROWS: f64 = 2000.0;

impl Lowering<'_> {
    pub fn sort(
        &mut self,
        node: &Node,
        sort: &Sort,
        limit: Option<Limit>,
        needed: &Needed,
        sieves: &[Sieve],
    ) -> Result<Stream> {
        let ties = sort.ties.iter().flatten().map(|&tie| SortKey::ascending(self.column(tie)));
        let keys: Vec<_> = sort.keys.iter().cloned().chain(ties).collect();
        let mut stream = self.lower(&sort.input, &with_columns_of(needed, keys.iter().map(|key| &key.expr)), sieves)?;
        let mut layout = Layout::default();
        let heat = if limit.is_some() { rows(node) } else { stream.heat };
        let (spec, columns) = self.sort_spec(&mut stream, &mut layout, &keys, needed, limit, heat)?;
        let top = spec.top.iter().flat_map(|(_, words)| words.inputs.iter().copied());
        let feeds = self.sink(stream, spec.store.reads().chain(top));
        let stored = Stored { state: self.state(StateKind::Sorted(spec), feeds, &layout), columns, heat };
        Ok(self.read(&stored).0)
    }

    /// Describes a sort, of about `heat` rows, that have the keys and the `needed` columns.
    pub fn sort_spec(
        &mut self,
        stream: &mut Stream,
        layout: &mut Layout,
        keys: &[SortKey],
        needed: &Needed,
        limit: Option<Limit>,
        heat: f64,
    ) -> Result<(SortSpec, Fields)> {
        let mut key_columns: Vec<(ColumnId, &SortKey)> = Vec::new();
        for key in keys {
            let column = self.column_for(stream, &key.expr)?;
            if key_columns.iter().all(|(earlier, _)| *earlier != column) {
                key_columns.push((column, key));
            }
        }
        let columns: Needed = needed.iter().copied().chain(key_columns.iter().map(|(column, _)| *column)).collect();
        if limit.is_some() {
            // Which rows a top-N drops early depends on timing, so whatever can fail is evaluated before.
            let fallible =
                columns.iter().copied().filter(|column| stream.waiting.get(column).is_some_and(|expr| expr.can_fail()));
            let early: Vec<_> = key_columns.iter().take(1).map(|(column, _)| *column).chain(fallible).collect();
            self.work_out(stream, early)?;
        }
        let (store, fields) = self.store(stream, layout, &columns, Vec::new())?;

        let (mut spec, word) = self.order(store, &fields, &key_columns, heat, heat.max(stream.heat / 16.0))?;
        spec.top = limit.map(|limit| self.first_word(stream, &word).map(|call| (limit, call))).transpose()?;
        Ok((spec, fields))
    }

    /// Describes the order of about `heat` stored rows, of which `compared` may be compared whole, and its first word.
    pub fn order(
        &mut self,
        store: Store,
        fields: &Fields,
        keys: &[(ColumnId, &SortKey)],
        heat: f64,
        compared: f64,
    ) -> Result<(SortSpec, OrderWord)> {
        let keys = order_keys(self, fields, keys);
        let mut words = words(keys.iter().map(|(_, key)| key));
        let count = words.len().min(if heat <= FEW_ROWS { 1 } else { MOST_LEVELS });
        let levels = words[..count].iter().map(|word| self.level(fields, word, heat)).collect::<Result<_>>()?;
        let compare = self.kernel("compare", compared, Body::Compare(keys));
        Ok((SortSpec { store, compare, levels, complete: count == words.len(), top: None }, words.swap_remove(0)))
    }

    /// The call that gives the first word of rows that have yet to be stored.
    fn first_word(&mut self, stream: &mut Stream, word: &OrderWord) -> Result<planrun_abi::Call> {
        let term = Term::Order(word.clone());
        term.exprs().into_iter().try_for_each(|key| self.prepare(stream, key))?;
        self.term("order", stream, term, Physical::I64)
    }

    fn level(&mut self, fields: &Fields, word: &OrderWord, heat: f64) -> Result<SortLevel> {
        let (mut rows, row, slot) = (Stream::new(heat), self.slot(Physical::Row), self.slot(Physical::I64));
        bind_fields(&mut rows, fields, row);
        let kernel = self
            .call("order", &rows, vec![Action::Output { slot, nullable: false, value: Term::Order(word.clone()) }])?
            .kernel;
        // The runtime passes the rows even to a word that reads nothing of them.
        if let Body::Loop(body) = &mut self.out.kernels[kernel].body {
            body.vectors = vec![row, slot];
        }
        let continued = match word {
            OrderWord::Text(key) => Some(if key.descending { !OrderWord::CONTINUED } else { OrderWord::CONTINUED }),
            _ => None,
        };
        Ok(SortLevel { kernel, continued })
    }
}

impl OrderKey {
    /// The bits that tell its values apart, unless it is a string.
    pub fn bits(&self) -> u32 {
        match self.facts.range {
            Some((min, max)) => u128::BITS - max.abs_diff(min).leading_zeros(),
            None => 8 * self.value.ty.physical().width() as u32,
        }
    }
}

/// Where the keys of an order are among some fields, and what is known of them.
pub fn order_keys(lowering: &Lowering<'_>, fields: &Fields, keys: &[(ColumnId, &SortKey)]) -> Vec<(Field, OrderKey)> {
    let order_key = |&(column, &SortKey { descending, nulls_first, .. }): &(ColumnId, &SortKey)| {
        let &(_, field, facts) = fields.iter().find(|(stored, ..)| *stored == column).expect("every key is stored");
        (field, OrderKey { value: lowering.column(column), facts, descending, nulls_first })
    };
    keys.iter().map(order_key).collect()
}

/// Cuts keys into words, of which there is at least one. Keys of a fixed size run on from one word into the next.
fn words<'k>(keys: impl Iterator<Item = &'k OrderKey>) -> Vec<OrderWord> {
    let (mut words, mut free) = (Vec::new(), 0);
    for key in keys {
        if key.value.ty.physical() == Physical::Str {
            words.push(OrderWord::Text(key.clone()));
            free = 0;
            continue;
        }
        // Wide numbers are mostly small, and would all tie on their upper bits.
        if key.facts.range.is_some() && key.bits() > 64 {
            words.push(OrderWord::Clamped(key.clone()));
            free = 0;
        }
        for (is_null_bit, mut left) in [(true, i32::from(key.facts.nullable)), (false, key.bits() as i32)] {
            while left > 0 {
                if free == 0 {
                    words.push(OrderWord::Bits(Vec::new()));
                    free = 64;
                }
                if let Some(OrderWord::Bits(pieces)) = words.last_mut() {
                    pieces.push(Piece { key: key.clone(), is_null_bit, shift: free - left });
                }
                let taken = left.min(free);
                (left, free) = (left - taken, free - taken);
            }
        }
    }
    if words.is_empty() { vec![OrderWord::Bits(Vec::new())] } else { words }
}
