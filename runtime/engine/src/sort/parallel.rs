//! A sample sort: all threads deal the entries into buckets, and then each bucket is sorted in the cache.

use planrun_abi::Result;

use super::order::{Depth, Entry, Order};
use crate::caller::Caller;
use crate::memory::Account;

/// Fewer entries than this are sorted by one thread.
const SERIAL: usize = 64 << 10;
/// A power of two, less one.
const SPLITTERS: usize = 255;
/// The words between two splitters have a bucket, and so have those equal to one.
const BUCKETS: usize = 2 * SPLITTERS + 1;
const SAMPLES_PER_SPLITTER: usize = 16;

pub fn sort(order: &Order<'_>, account: &Account, entries: &mut [Entry]) -> Result<()> {
    let mut spare = account.array(if entries.len() < SERIAL { 0 } else { entries.len() })?;
    sort_from(order, entries, &mut spare, Depth::default())
}

/// Sorts, on this thread, about as many entries as a bucket has. `to` takes them.
pub fn sort_in_cache(order: &Order<'_>, caller: &mut Caller<'_>, from: &mut [Entry], to: &mut [Entry]) -> Result<()> {
    order.fetch_words(caller, from, std::slice::from_ref(&(0..from.len())), Depth::default())?;
    sort_by_word(from, to);
    order.break_ties(caller, to, Depth::default())
}

fn sort_from(order: &Order<'_>, entries: &mut [Entry], spare: &mut [Entry], depth: Depth) -> Result<()> {
    let execution = order.execution;
    if entries.len() < SERIAL || !order.has_words(depth) {
        return order.sort(&mut Caller::new(execution), entries, depth);
    }
    let share = entries.len().div_ceil(4 * execution.settings.threads);
    execution.parallel(entries.chunks_mut(share), |share| {
        order.fetch_words(&mut Caller::new(execution), share, std::slice::from_ref(&(0..share.len())), depth)
    })?;
    let splitters = splitters(entries);
    let sizes = deal(order, entries, spare, &splitters, share)?;

    // A bucket of equal words that is too large for one thread is dealt again by the words after them.
    let large = SERIAL.max(entries.len() / (4 * execution.settings.threads));
    let (mut entries, mut spare, mut small) = (entries, spare, Vec::new());
    for (bucket, size) in sizes.into_iter().enumerate().filter(|(_, size)| *size > 0) {
        let to = entries.split_off_mut(..size).expect("the buckets add up");
        let from = spare.split_off_mut(..size).expect("the buckets add up");
        if bucket % 2 == 1 && size >= large {
            to.copy_from_slice(from);
            sort_from(order, to, from, order.after(depth, splitters[bucket / 2]))?;
        } else {
            small.push((&*from, to));
        }
    }
    execution.parallel(small.into_iter(), |(from, to)| {
        sort_by_word(from, to);
        order.break_ties(&mut Caller::new(execution), to, depth)
    })?;
    Ok(())
}

fn splitters(entries: &[Entry]) -> [u64; SPLITTERS] {
    let count = (SPLITTERS + 1) * SAMPLES_PER_SPLITTER;
    // Multiples of the golden ratio spread evenly, and fall in step with no period in the data.
    let position =
        |index: usize| (u128::from((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)) * entries.len() as u128) >> 64;
    let mut sample: Vec<u64> = (0..count).map(|index| entries[position(index) as usize].word).collect();
    sample.sort_unstable();
    std::array::from_fn(|index| sample[(index + 1) * SAMPLES_PER_SPLITTER])
}

/// Copies the entries into `to`, bucket after bucket, and returns the size of each.
fn deal(
    order: &Order<'_>,
    entries: &[Entry],
    mut to: &mut [Entry],
    splitters: &[u64; SPLITTERS],
    share: usize,
) -> Result<Vec<usize>> {
    let bucket = |entry: &Entry| {
        let mut below = 0;
        for step in [128, 64, 32, 16, 8, 4, 2, 1] {
            below += std::hint::select_unpredictable(splitters[below + step - 1] < entry.word, step, 0);
        }
        (2 * below + usize::from(splitters.get(below) == Some(&entry.word))) as u16
    };
    let dealt = order.execution.parallel(entries.chunks(share), |share| {
        let (buckets, mut sizes) = (share.iter().map(bucket).collect::<Vec<_>>(), vec![0; BUCKETS]);
        buckets.iter().for_each(|&bucket| sizes[usize::from(bucket)] += 1);
        Ok((buckets, sizes))
    })?;
    let mut places: Vec<Vec<_>> = dealt.iter().map(|_| Vec::with_capacity(BUCKETS)).collect();
    for bucket in 0..BUCKETS {
        for (places, (_, sizes)) in places.iter_mut().zip(&dealt) {
            places.push(to.split_off_mut(..sizes[bucket]).expect("the buckets add up").iter_mut());
        }
    }
    order.execution.parallel(
        entries.chunks(share).zip(&dealt).zip(places),
        |((share, (buckets, _)), mut places)| {
            for (entry, &bucket) in share.iter().zip(buckets) {
                *places[usize::from(bucket)].next().expect("each entry was counted") = *entry;
            }
            Ok(())
        },
    )?;
    Ok((0..BUCKETS).map(|bucket| dealt.iter().map(|(_, sizes)| sizes[bucket]).sum()).collect())
}

/// Copies entries in the order of their words: one radix pass leaves only short runs to compare.
fn sort_by_word(from: &[Entry], to: &mut [Entry]) {
    let (min, max) = from.iter().fold((u64::MAX, 0), |(min, max), entry| (entry.word.min(min), entry.word.max(max)));
    let bits = (from.len() / 2).clamp(2, 1 << 15).ilog2();
    let shift = (u64::BITS - (max - min).leading_zeros()).saturating_sub(bits);
    let digit = |entry: &Entry| ((entry.word - min) >> shift) as usize;
    let mut starts = vec![0; (1 << bits) + 1];
    from.iter().for_each(|entry| starts[digit(entry) + 1] += 1);
    (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    for entry in from {
        let next = &mut starts[digit(entry)];
        to[*next] = *entry;
        *next += 1;
    }
    if shift > 0 {
        let mut start = 0;
        for &end in &starts[..1 << bits] {
            to[start..end].sort_unstable_by_key(|entry| entry.word);
            start = end;
        }
    }
}
