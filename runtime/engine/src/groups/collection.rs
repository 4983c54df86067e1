//! The runtime's side of a [`Collection`], which quantiles, modes and joined strings keep their values in.
//!
//! Every function here is called by generated code, with a collection in a row that no other thread is using.

use planrun_abi::{Collection, Compare, Context, Error, Result, Shape, Str};
use planrun_functions::Scratch;

use super::pages::GroupMemory;
use super::shelf;
use crate::caller::or_throw;
use crate::memory::pointer;
use crate::rows::Row;

const LEAST_ROOM: usize = 32;

/// A word of a collection, whose room has no alignment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed)]
struct Word(i64);

pub unsafe extern "C-unwind" fn reserve(context: *mut Context, into: *mut Collection, more: u64) {
    // SAFETY: see the module's comment. Kernels that update or merge are given group memory.
    let (memory, into) = unsafe { (&mut *(*context).memory.cast::<GroupMemory>(), &mut *into) };
    let needed = (into.used + more) as usize;
    if needed > into.room.len() {
        let len = or_throw(within_limit(needed)).max(2 * into.room.len()).clamp(LEAST_ROOM, Str::MAX_LEN);
        let room = pointer::<u8>(or_throw(memory.store.strings.allocate(len)));
        // SAFETY: the new room is larger than the bytes in use, and lives as long as the row.
        unsafe {
            room.copy_from_nonoverlapping(start(into), into.used as usize);
            into.room = Str::new(std::slice::from_raw_parts(room, len));
        }
    }
}

pub unsafe extern "C-unwind" fn push(context: *mut Context, into: *mut Collection, record: *const u8, shape: Shape) {
    // SAFETY: the record has the shape, and its strings are alive.
    unsafe {
        let (width, strings) = read_shape(shape);
        append(context, into, std::slice::from_raw_parts(record, width));
        for view in strings.iter().map(|&offset| Row(record.expose_provenance()).read::<Str>(offset as usize)) {
            if !view.is_inline() {
                append(context, into, view.bytes());
            }
        }
        (*into).count += 1;
    }
}

pub unsafe extern "C-unwind" fn merge(context: *mut Context, into: *mut Collection, from: *const Collection) {
    // SAFETY: these are the collections of two different live rows.
    unsafe {
        append(context, into, std::slice::from_raw_parts(start(&*from), (*from).used as usize));
        (*into).count += (*from).count;
        shelf::merge(&mut *into, &*from);
    }
}

pub unsafe extern "C-unwind" fn select(words: *mut Collection, rank: u64, out: *mut [i64; 2]) {
    // SAFETY: the collection's room is alive, and `out` is the caller's own.
    unsafe {
        if (*words).shelved != 0 {
            let in_memory = &(*words).room.bytes()[..(*words).used as usize];
            return out.write(or_throw(shelf::select(&*words, in_memory, rank)));
        }
    }
    // SAFETY: the collection holds `count` words.
    let words = unsafe { std::slice::from_raw_parts_mut(start(&*words).cast::<Word>(), (*words).count as usize) };
    let (_, &mut word, above) = words.select_nth_unstable(rank as usize);
    // SAFETY: `out` is the caller's own.
    unsafe { out.write([word.0, above.iter().map(|word| word.0).min().unwrap_or(word.0)]) };
}

pub unsafe extern "C-unwind" fn pick(records: *mut Collection, shape: Shape, compare: Compare, rank: i64) -> *const u8 {
    // SAFETY: the records have the shape that `compare` was generated for.
    let (mut records, order) =
        unsafe { (list(&*records, shape), |a: &Row, b: &Row| compare(pointer(a.0), pointer(b.0)).cmp(&0)) };
    if let Ok(rank) = usize::try_from(rank) {
        return pointer(records.select_nth_unstable_by(rank, order).1.0);
    }
    records.sort_unstable_by(order);
    // Of equally long runs the last is kept, so they are taken from the greatest down.
    let longest = records.chunk_by(|a, b| order(a, b).is_eq()).rev().max_by_key(|run| run.len());
    pointer(longest.expect("the collection is not empty")[0].0)
}

pub unsafe extern "C-unwind" fn join(
    context: *mut Context,
    records: *mut Collection,
    shape: Shape,
    compare: Compare,
    out: *mut Str,
) {
    // SAFETY: the records have the shape that `compare` was generated for, and start with two strings.
    unsafe {
        let mut records = list(&*records, shape);
        records.sort_unstable_by(|a, b| compare(pointer(a.0), pointer(b.0)).cmp(&0));
        let parts =
            || records.iter().flat_map(|record| [size_of::<Str>(), 0].map(|offset| record.read::<Str>(offset))).skip(1);
        let joined = (*(*context).scratch.cast::<Scratch>())
            .strings
            .allocate(or_throw(within_limit(parts().map(|part| part.len()).sum())));
        let mut rest = &mut joined[..];
        parts().for_each(|part| {
            rest.split_off_mut(..part.len()).expect("the parts were measured").copy_from_slice(part.bytes())
        });
        out.write(Str::new(joined));
    }
}

fn within_limit(bytes: usize) -> Result<usize> {
    let refusal = || Error::system("the values that an aggregate keeps for one group pass the limit of 2 GiB");
    if bytes <= Str::MAX_LEN { Ok(bytes) } else { Err(refusal()) }
}

/// # Safety
/// The collection's room is alive.
unsafe fn start(collection: &Collection) -> *mut u8 {
    // SAFETY: the caller vouches for the room.
    pointer(unsafe { collection.room.bytes() }.as_ptr().expose_provenance())
}

/// # Safety
/// As for [`reserve`], and `bytes` are not in the collection.
unsafe fn append(context: *mut Context, into: *mut Collection, bytes: &[u8]) {
    // SAFETY: the caller vouches for the arguments, and there is then room for the bytes.
    unsafe {
        reserve(context, into, bytes.len() as u64);
        start(&*into).add((*into).used as usize).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        (*into).used += bytes.len() as u64;
    }
}

/// The width of a record and the offsets of its strings.
///
/// # Safety
/// `shape` is one that generated code passed.
unsafe fn read_shape<'a>(shape: Shape) -> (usize, &'a [u32]) {
    // SAFETY: a shape is constant data that says how long it is.
    unsafe { (*shape as usize, std::slice::from_raw_parts(shape.add(2), *shape.add(1) as usize)) }
}

/// The records, each pointed at the strings that follow it, since the room may have moved.
///
/// # Safety
/// The collection holds records of this shape.
unsafe fn list(collection: &Collection, shape: Shape) -> Vec<Row> {
    // SAFETY: the caller vouches for the records, each of which is followed by its long strings.
    unsafe {
        let ((width, strings), mut next) = (read_shape(shape), start(collection).expose_provenance());
        let mut record = |_| {
            let record = Row(next);
            next += width;
            for &offset in strings {
                let view: Str = record.read(offset as usize);
                if !view.is_inline() {
                    record.write(offset as usize, view.moved_to(pointer(next)));
                    next += view.len();
                }
            }
            record
        };
        (0..collection.count).map(&mut record).collect()
    }
}
