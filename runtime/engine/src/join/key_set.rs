//! The set of a join's integer keys, which sieves rows long before they reach the probe.

use std::sync::atomic::Ordering::Relaxed;

use planrun_abi::{JoinKey, Physical, Result, SlotId, TableSpec};

use crate::execution::Execution;
use crate::memory::{Account, Array};
use crate::rows::{Row, RowList};
use crate::worker::Worker;

/// A bitmap may have this many bits however few keys there are.
const FREE_BITS: u64 = 1 << 23;
/// And beyond those, this many for each key.
const BITS_PER_KEY: u64 = 256;
const BLOOM_BITS_PER_KEY: usize = 16;

/// Evaluates `body` with the first `rows` of some values as a slice of their own integer type.
macro_rules! with_integers {
    ($values:expr, $rows:expr, |$name:ident| $body:expr) => {
        $crate::join::key_set::with_integers!($values, $rows, $name, $body, I8 i8, I16 i16, I32 i32, I64 i64)
    };
    ($values:expr, $rows:expr, $name:ident, $body:expr, $($physical:ident $ty:ty),*) => {
        match $values.physical() {
            $(planrun_abi::Physical::$physical => {
                let $name = &$values.data::<$ty>()[..$rows];
                $body
            })*
            other => unreachable!("a word is not {other:?}"),
        }
    };
}
pub(super) use with_integers;

/// One integer field of a join table's rows.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    pub rows: &'a RowList,
    pub linked: bool,
    pub offset: usize,
    pub physical: Physical,
}

/// A set that holds every key of a table.
pub enum KeySet {
    /// And no other.
    Bitmap(Bitmap),
    /// And a few in a hundred others. Each key sets four bits of one word.
    Bloom(Array<u64>),
}

/// A bit for each integer in a range, and a clear one past it.
pub struct Bitmap {
    pub min: i64,
    pub span: u64,
    pub bits: Array<u64>,
}

impl Keys<'_> {
    /// Calls `visit` on each row of a morsel that can be found, with its key.
    #[inline(always)]
    pub fn for_each_in(self, morsel: usize, mut visit: impl FnMut(Row, i64)) {
        self.rows.for_each_in(
            morsel,
            #[inline(always)]
            |row| {
                // SAFETY: the row has the field, and a link if the table is linked. Only its own morsel writes that.
                unsafe {
                    if !self.linked || row.read::<usize>(TableSpec::LINK) != TableSpec::NULL_KEY {
                        let key = match self.physical {
                            Physical::I8 => row.read::<i8>(self.offset).into(),
                            Physical::I16 => row.read::<i16>(self.offset).into(),
                            Physical::I32 => row.read::<i32>(self.offset).into(),
                            _ => row.read(self.offset),
                        };
                        visit(row, key);
                    }
                }
            },
        );
    }

    /// The least key and the greatest, or zeros if there is none.
    pub fn range(self, execution: &Execution<'_>) -> Result<(i64, i64)> {
        let ranges = execution.parallel(0..self.rows.morsels(), |morsel| {
            let (mut min, mut max) = (i64::MAX, i64::MIN);
            self.for_each_in(morsel, |_, key| (min, max) = (min.min(key), max.max(key)));
            Ok((min, max))
        })?;
        let all = ranges.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Ok(all.filter(|(min, max)| min <= max).unwrap_or((0, 0)))
    }
}

impl KeySet {
    pub fn build(execution: &Execution<'_>, account: &Account, keys: Keys<'_>, range: (i64, i64)) -> Result<Self> {
        if let Some(bitmap) = Bitmap::build(execution, account, keys, range)? {
            return Ok(Self::Bitmap(bitmap));
        }
        let mut words = account.array((keys.rows.len() * BLOOM_BITS_PER_KEY / 64).next_power_of_two().max(512))?;
        let shared = words.shared();
        execution.parallel(0..keys.rows.morsels(), |morsel| {
            keys.for_each_in(morsel, |_, key| {
                let (word, bits) = bloom(key, shared.len());
                shared[word].fetch_or(bits, Relaxed);
            });
            Ok(())
        })?;
        Ok(Self::Bloom(words))
    }
}

impl Bitmap {
    /// A bitmap of the keys, if they are dense enough.
    pub fn build(
        execution: &Execution<'_>,
        account: &Account,
        keys: Keys<'_>,
        (min, max): (i64, i64),
    ) -> Result<Option<Self>> {
        let span = max.abs_diff(min).saturating_add(1);
        let affordable = (FREE_BITS + BITS_PER_KEY * keys.rows.len() as u64).min(account.budget().limit() as u64 / 2);
        if span > affordable || u32::try_from(keys.rows.len()).is_err() {
            return Ok(None);
        }
        let mut bits = account.array(span as usize / 64 + 1)?;
        let shared = bits.shared();
        execution.parallel(0..keys.rows.morsels(), |morsel| {
            // Keys often come in order, so that many share one atomic write.
            let (mut word, mut pending) = (0, 0);
            keys.for_each_in(morsel, |_, key| {
                let position = key.wrapping_sub(min) as usize;
                if position / 64 != word {
                    shared[word].fetch_or(pending, Relaxed);
                    (word, pending) = (position / 64, 0);
                }
                pending |= 1 << (position % 64);
            });
            shared[word].fetch_or(pending, Relaxed);
            Ok(())
        })?;
        Ok(Some(Self { min, span, bits }))
    }

    /// A function from any key to the index of its word, that word, and its bit's position there.
    #[inline(always)]
    pub fn locator(&self) -> impl Fn(i64) -> (usize, u64, u32) + Copy {
        let (min, span, bits) = (self.min, self.span, &*self.bits);
        #[inline(always)]
        move |key| {
            let position = (key.wrapping_sub(min) as u64).min(span) as usize;
            // SAFETY: there is a bit for each position up to and including `span`.
            (position / 64, unsafe { *bits.get_unchecked(position / 64) }, position as u32 % 64)
        }
    }
}

/// Spreads a word's bits, so that both ends of the result depend on all of them.
#[inline(always)]
pub fn scramble(word: i64) -> u64 {
    let product = u128::from(word as u64 ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

#[inline(always)]
fn bloom(key: i64, words: usize) -> (usize, u64) {
    let hash = scramble(key);
    let bit = |shift: u32| 1u64 << (hash >> shift & 63);
    (hash as usize & (words - 1), bit(40) | bit(46) | bit(52) | bit(58))
}

impl Worker<'_> {
    /// Selects the rows whose key may be in a join table, unless the sieve is not worth making.
    ///
    /// A NULL is tested as the 0 that stands for it, and the probe drops it if this does not.
    pub fn sieve(&mut self, key: JoinKey, slot: SlotId) -> Result<bool> {
        let Some(set) = self.needs.table(key.table).key_set(self.execution, key.key, self.needs.rows)? else {
            return Ok(false);
        };
        let rows = self.batch.rows();
        let values = self.batch.flat(slot)?;
        match set {
            KeySet::Bitmap(bitmap) => {
                let locate = bitmap.locator();
                with_integers!(values, rows, |keys| self.selection.select(keys, move |key| {
                    let (_, word, bit) = locate(widen(key));
                    word >> bit & 1 == 1
                }))
            }
            KeySet::Bloom(words) => {
                let words = &**words;
                with_integers!(values, rows, |keys| self.selection.select(keys, move |key| {
                    let (word, bits) = bloom(widen(key), words.len());
                    words[word] & bits == bits
                }))
            }
        }
        Ok(true)
    }
}

#[inline(always)]
pub fn widen(key: impl Into<i64>) -> i64 {
    key.into()
}
