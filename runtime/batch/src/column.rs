//! One column of a batch: flat values, or codes into a dictionary.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};
use planrun_abi::{BATCH_ROWS, Cell, Physical};

static ALL_VALID: [u8; BATCH_ROWS] = [1; BATCH_ROWS];

/// Flat values of one physical type, with a validity byte each where any is NULL.
///
/// It has room for a fixed number of values. How many are in use is known to whoever holds it.
pub struct Values {
    physical: Physical,
    capacity: usize,
    data: Vec<Line>,
    valid: Vec<u8>,
    has_nulls: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl Values {
    /// Room for `capacity` values and a cache line more, all zero and none NULL.
    pub fn new(physical: Physical, capacity: usize) -> Self {
        let data = vec![Line::zeroed(); (capacity * physical.width()).div_ceil(size_of::<Line>()) + 1];
        Self { physical, capacity, data, valid: Vec::new(), has_nulls: false }
    }

    /// How the values are stored.
    #[inline]
    pub fn physical(&self) -> Physical {
        self.physical
    }

    /// How many values there is room for.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// All the room, as values of `T`.
    #[inline]
    pub fn data<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.data)
    }

    /// All the room, as values of `T`, to write.
    #[inline]
    pub fn data_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.data)
    }

    /// A byte for each value, 0 for NULL and 1 otherwise; or `None` where no value is NULL.
    #[inline]
    pub fn valid(&self) -> Option<&[u8]> {
        self.has_nulls.then_some(&self.valid)
    }

    /// The validity bytes of up to a batch of values from `start`, whether or not any is NULL.
    #[inline]
    pub fn valid_from(&self, start: usize) -> &[u8] {
        if self.has_nulls { &self.valid[start..] } else { &ALL_VALID }
    }

    /// The values and their validity bytes. The caller writes the byte of every value in use.
    #[inline]
    pub fn nullable_mut<T: Pod>(&mut self) -> (&mut [T], &mut [u8]) {
        self.valid.resize(self.capacity + size_of::<Line>(), 0);
        self.has_nulls = true;
        (bytemuck::cast_slice_mut(&mut self.data), &mut self.valid)
    }

    /// Declares that no value is NULL.
    #[inline]
    pub fn set_all_valid(&mut self) {
        self.has_nulls = false;
    }

    /// The value at `row`, unless it is NULL.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Cell> {
        let width = self.physical.width();
        let mut cell = Cell::default();
        cell.0[..width].copy_from_slice(&self.data::<u8>()[row * width..][..width]);
        self.valid().is_none_or(|valid| valid[row] != 0).then_some(cell)
    }

    /// Sets the value at `row`, and leaves the others as they are.
    #[inline]
    pub fn set(&mut self, row: usize, value: Option<Cell>) {
        if value.is_none() && !self.has_nulls {
            self.nullable_mut::<u8>().1.fill(1);
        }
        if self.has_nulls {
            self.valid[row] = value.is_some().into();
        }
        let width = self.physical.width();
        self.data_mut::<u8>()[row * width..][..width].copy_from_slice(&value.unwrap_or_default().0[..width]);
    }

    /// Becomes the values of `from` at `rows`.
    ///
    /// # Safety
    /// Every one of `rows` is less than the capacity of `from`.
    pub unsafe fn gather(&mut self, from: &Self, rows: &[u32]) {
        debug_assert_eq!(self.physical.width(), from.physical.width());
        // SAFETY: the caller vouches for `rows`, and validity bytes cover the whole capacity.
        unsafe {
            match from.valid() {
                Some(valid) => gather(self.nullable_mut::<u8>().1, valid, rows),
                None => self.set_all_valid(),
            }
            match self.physical.width() {
                1 => gather::<u8>(self.data_mut(), from.data(), rows),
                2 => gather::<u16>(self.data_mut(), from.data(), rows),
                4 => gather::<u32>(self.data_mut(), from.data(), rows),
                8 => gather::<u64>(self.data_mut(), from.data(), rows),
                _ => gather::<Cell>(self.data_mut(), from.data(), rows),
            }
        }
    }
}

/// # Safety
/// Every one of `rows` is an index into `from`.
#[inline]
unsafe fn gather<T: Copy>(to: &mut [T], from: &[T], rows: &[u32]) {
    for (to, &row) in to[..rows.len()].iter_mut().zip(rows) {
        // SAFETY: the caller vouches for `rows`.
        *to = unsafe { *from.get_unchecked(row as usize) };
    }
}

/// The values that codes stand for. NULL, where it occurs, is an entry like any other.
pub struct Dictionary {
    id: u64,
    values: Values,
    _strings: Option<Box<dyn Any + Send + Sync>>,
}

impl Dictionary {
    /// A dictionary whose entries fill the capacity of `values`. `strings` keeps the bytes of long strings alive.
    pub fn new(values: Values, strings: Option<Box<dyn Any + Send + Sync>>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), values, _strings: strings })
    }

    /// A number that no other dictionary has, and never 0, to key what is computed from the entries.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The entries.
    #[inline]
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The number of entries.
    #[inline]
    pub fn entries(&self) -> usize {
        self.values.capacity
    }
}

/// Up to [`BATCH_ROWS`] values of one column.
pub struct Column {
    values: Values,
    codes: Vec<u32>,
    dictionary: Option<Arc<Dictionary>>,
    coded: bool,
}

impl Column {
    /// A flat column of zeros.
    pub fn new(physical: Physical) -> Self {
        Self { values: Values::new(physical, BATCH_ROWS), codes: Vec::new(), dictionary: None, coded: false }
    }

    /// How the values are stored.
    #[inline]
    pub fn physical(&self) -> Physical {
        self.values.physical
    }

    /// Makes the column flat and free of NULLs, for the caller to fill.
    #[inline]
    pub fn write_flat(&mut self) -> &mut Values {
        self.coded = false;
        self.values.set_all_valid();
        &mut self.values
    }

    /// Makes the column coded, for the caller to fill. There is room for 64 codes more than a batch has.
    ///
    /// # Safety
    /// Before the column is read, the code of each row in use must be an index into `dictionary`.
    #[inline]
    pub unsafe fn write_codes(&mut self, dictionary: &Arc<Dictionary>) -> &mut [u32] {
        if self.dictionary.as_ref().is_none_or(|held| !Arc::ptr_eq(held, dictionary)) {
            self.dictionary = Some(Arc::clone(dictionary));
        }
        self.coded = true;
        self.codes.resize(BATCH_ROWS + 64, 0);
        &mut self.codes
    }

    /// The dictionary and the codes, if the column is coded.
    #[inline]
    pub fn coded(&self) -> Option<(&Arc<Dictionary>, &[u32])> {
        self.dictionary.as_ref().filter(|_| self.coded).map(|dictionary| (dictionary, &self.codes[..]))
    }

    /// Replaces the first `rows` codes, if the column is coded, by their values.
    #[inline]
    pub fn flatten(&mut self, rows: usize) -> &mut Values {
        if let Some(dictionary) = self.dictionary.as_ref().filter(|_| self.coded) {
            // SAFETY: `write_codes` requires that the codes in use index the dictionary.
            unsafe { self.values.gather(&dictionary.values, &self.codes[..rows]) };
            self.coded = false;
        }
        &mut self.values
    }

    /// The values of a column that is not coded.
    #[inline]
    pub fn flat(&self) -> &Values {
        debug_assert!(!self.coded);
        &self.values
    }

    /// Becomes the rows of `from` at `rows`, coded if that is.
    ///
    /// # Safety
    /// Every one of `rows` is a row in use of `from`.
    #[inline]
    pub unsafe fn gather(&mut self, from: &Self, rows: &[u32]) {
        // SAFETY: the caller vouches for `rows`, so the codes taken are valid ones of the same dictionary.
        unsafe {
            match from.coded() {
                Some((dictionary, codes)) => gather(self.write_codes(dictionary), codes, rows),
                None => {
                    // The values may have come from a dictionary, which keeps their strings alive.
                    self.dictionary.clone_from(&from.dictionary);
                    self.write_flat().gather(&from.values, rows);
                }
            }
        }
    }
}
