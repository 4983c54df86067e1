//! The signatures of generated functions, and the memory they share with the runtime.

use std::ffi::c_void;

use crate::{Cell, Failure, NativeFn, Outcome, Str};

/// A generated loop over `rows` rows, at most a batch, of the given vectors.
pub type Kernel = unsafe extern "C-unwind" fn(context: *mut Context, vectors: *const Vector, rows: u64);

/// Compares two rows of a sort: 0 if they tie, else the number, from 1, of the first key on which they differ,
/// negated if `a` comes first.
pub type Compare = unsafe extern "C" fn(a: *const u8, b: *const u8) -> i32;

/// One column as a kernel sees it. No vector that a kernel writes overlaps another.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Vector {
    /// The values.
    pub data: *mut u8,
    /// A byte for each: 0 for NULL, else 1.
    pub valid: *mut u8,
}

/// What one worker's kernels see of the run.
#[derive(Debug)]
#[repr(C)]
pub struct Context {
    /// The runtime's functions.
    pub runtime: *const Runtime,
    /// The kernel's native functions, in the order of its manifest.
    pub natives: *const NativeFn,
    /// The plan's parameters, and then its scalar sub-plans.
    pub globals: *const Global,
    /// What native functions are given.
    pub scratch: *mut c_void,
    /// The [`GroupTable`] or the row that the kernel works on.
    pub state: *mut c_void,
    /// The runtime's memory for that state.
    pub memory: *mut c_void,
    /// A number whose meaning depends on the kernel.
    pub argument: u64,
    /// The row of the batch at which an error passed through the kernel.
    pub failed_row: u64,
}

/// A value that is the same for a whole run.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Global {
    /// Zero unless the outcome is a value.
    pub value: Cell,
    /// Whether there is a value.
    pub outcome: Outcome,
}

/// The runtime's functions. Generated frames own nothing, so any of these may unwind through them.
#[derive(Debug)]
#[repr(C)]
pub struct Runtime {
    /// Raises an error at one of the kernel's sites. `detail` is the scalar of a deferred failure.
    pub raise: unsafe extern "C-unwind" fn(site: u32, failure: Failure, detail: u32) -> !,
    /// Gives one partition of the context's group table a new page.
    pub refill: unsafe extern "C-unwind" fn(context: *mut Context, partition: u64),
    /// Copies a long string into the state's memory, and points the view at the copy.
    pub keep: unsafe extern "C-unwind" fn(context: *mut Context, view: *mut Str),
    /// Readies a float sum for a value that is not finite, or is above its bins.
    pub float_sum_admit: unsafe extern "C-unwind" fn(sum: *mut FloatSum, value: f64),
    /// Adds one float sum to another.
    pub float_sum_merge: unsafe extern "C-unwind" fn(sum: *mut FloatSum, other: *const FloatSum),
    /// The double that is nearest to a float sum.
    pub float_sum_value: unsafe extern "C-unwind" fn(sum: *const FloatSum) -> f64,
    /// `(count * products - x * y) / divisor`, with no rounding before the division.
    pub covariance: unsafe extern "C-unwind" fn(
        count: u64,
        x: *const FloatSum,
        y: *const FloatSum,
        products: *const FloatSum,
        divisor: f64,
    ) -> f64,
    /// How many different values a sketch has seen, about.
    pub sketch_estimate: unsafe extern "C-unwind" fn(sketch: *const Sketch) -> i64,
    /// Makes room in a collection for `more` bytes.
    pub collection_reserve: unsafe extern "C-unwind" fn(context: *mut Context, into: *mut Collection, more: u64),
    /// Adds a copy of a record and its strings to a collection.
    pub collection_push:
        unsafe extern "C-unwind" fn(context: *mut Context, into: *mut Collection, record: *const u8, shape: Shape),
    /// Adds one collection to another.
    pub collection_merge:
        unsafe extern "C-unwind" fn(context: *mut Context, into: *mut Collection, from: *const Collection),
    /// Of a collection of signed 64-bit words, writes the one at a rank from 0, and the next or else the same.
    pub collection_select: unsafe extern "C-unwind" fn(words: *mut Collection, rank: u64, out: *mut [i64; 2]),
    /// Of a collection of records that is not empty, the one at a rank, or for a negative rank the most frequent.
    pub collection_pick:
        unsafe extern "C-unwind" fn(records: *mut Collection, shape: Shape, compare: Compare, rank: i64) -> *const u8,
    /// Joins the strings that records start with, in order. Each but the first comes after its record's second string.
    pub collection_join: unsafe extern "C-unwind" fn(
        context: *mut Context,
        records: *mut Collection,
        shape: Shape,
        compare: Compare,
        out: *mut Str,
    ),
}

/// The registers of a HyperLogLog. The low bits of a value's hash pick one, which keeps the most leading zeros of any
/// such hash, plus 1.
pub type Sketch = [u8; 4096];

/// The values that an aggregate keeps until it ends, in no particular order.
///
/// They are 64-bit words, or records that are each followed by their long strings.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Collection {
    /// All the room, as a view that is empty or long, so that it moves and spills as any string does.
    pub room: Str,
    /// The bytes in use.
    pub used: u64,
    /// The values.
    pub count: u64,
    /// 0, or the runtime's note of further words that it has moved to disk. The note holds for the whole run.
    pub shelved: u64,
}

/// The layout of a collection's records: their width, the number of their strings, and the offset of each.
pub type Shape = *const u32;

/// An open-addressed table of groups, probed linearly from the low bits of the hash.
///
/// Before each call the runtime makes room in `directory` and `added` for every row of the batch.
#[derive(Debug)]
#[repr(C)]
pub struct GroupTable {
    /// 0, or a row's address with the [`GroupTable::TAG`] bits of its hash.
    pub directory: *mut u64,
    /// The directory's length, a power of two, less one.
    pub mask: u64,
    /// Takes the address of each row that the call adds.
    pub added: *mut usize,
    /// How many the call added.
    pub added_count: u64,
    /// Where each partition's next row goes.
    pub pages: *mut Page,
}

/// The free part of a page of rows.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Page {
    /// The address of the next row.
    pub next: usize,
    /// What `next` equals when the page is full.
    pub end: usize,
}

impl GroupTable {
    /// The bits of a directory entry that come from the hash.
    pub const TAG: u64 = 0xffff << 48;
    /// The number of partitions.
    pub const PARTITIONS: usize = 256;
    /// The lowest bit of the hash that picks the partition.
    pub const PARTITION_SHIFT: u32 = 40;
    /// Directories with a greater mask than this outgrow the cache, so kernels prefetch.
    pub const PREFETCH_MASK: u64 = 1 << 14;
}

/// A sum of doubles that does not depend on their order.
///
/// The number line is cut into bins of 64 bits. A finite double with the biased exponent `e` (1 if subnormal) puts
/// its mantissa, shifted left by `e % 64`, into bins `e / 64` and `e / 64 + 1`. The sum keeps the three highest bins
/// that any addend reaches, each added exactly, and drops the others.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed)]
pub struct FloatSum {
    /// The highest bin, or 0 while the sum is empty.
    pub top: u32,
    /// Which infinities and NaNs were added.
    pub specials: u32,
    /// The sums in bins `top`, `top - 1` and `top - 2`.
    pub bins: [i128; 3],
}
