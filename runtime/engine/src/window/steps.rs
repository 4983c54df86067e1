//! Takes a sorted bucket through a window's steps.

use planrun_abi::{Compare, KernelId, Result, WindowArray, WindowSpec, WindowStep};

use super::leaders;
use super::workspace::Arrays;
use crate::caller::Caller;
use crate::execution::Execution;
use crate::groups::GroupMemory;
use crate::memory::{pointer, prefetch};
use crate::rows::Row;

/// How many rows ahead of a walk in sorted order they are fetched.
const LOOKAHEAD: usize = 16;

/// A generated comparison of a window's rows.
#[derive(Clone, Copy)]
pub struct Comparison(Compare);

impl Comparison {
    pub fn new(execution: &Execution<'_>, kernel: KernelId) -> Self {
        // SAFETY: callers pass kernels that the graph says are comparisons.
        Self(unsafe { execution.program.kernel(kernel) })
    }

    /// What [`Compare`] says of two rows.
    #[inline]
    pub fn of(self, a: Row, b: Row) -> i32 {
        // SAFETY: callers pass live rows of this state.
        unsafe { self.0(pointer(a.0), pointer(b.0)) }
    }

    /// How many keys, from the first, two rows tie on.
    #[inline]
    pub fn tied_keys(self, a: Row, b: Row) -> u32 {
        self.of(a, b).unsigned_abs().wrapping_sub(1)
    }
}

/// Fills in the results of sorted rows. Returns how many of them are kept, which it moves to the front.
pub fn run(
    caller: &mut Caller<'_>,
    spec: &WindowSpec,
    rows: &mut [Row],
    arrays: &mut Arrays,
    memory: &mut GroupMemory,
) -> Result<usize> {
    use WindowArray::*;
    let execution = caller.execution;
    let order = Comparison::new(execution, spec.sort.compare);
    let kept = spec.limit.map_or(rows.len(), |limit| leaders::trim(order, spec.keys, limit, rows, |_| ()));
    let rows = &mut rows[..kept];
    if rows.is_empty() {
        return Ok(0);
    }
    let mut arrays = arrays.take(spec, kept)?;
    let [partitions, groups] = several(&mut arrays, [Partitions, Groups]);
    let (partition_count, group_count) = find_runs(order, spec, rows, partitions, groups);
    for &step in &spec.steps {
        execution.check_cancelled()?;
        match step {
            WindowStep::Call(kernel) => {
                let vectors: [*mut u8; 1 + WindowArray::COUNT] = std::array::from_fn(|vector| match vector {
                    0 => rows.as_mut_ptr().cast(),
                    _ => arrays[vector - 1].as_mut_ptr().cast(),
                });
                (caller.argument, caller.state.1) = (group_count as u64, &raw mut *memory);
                // SAFETY: the rows are this state's, and the arrays have the room that the steps asked for.
                unsafe { caller.call_on(kernel, vectors, kept)? };
            }
            WindowStep::Rank(kernel) => {
                let [partitions, listed, ranks, previous, next] =
                    several(&mut arrays, [Partitions, Listed, Ranks, Previous, Next]);
                for edges in partitions[..=partition_count].windows(2) {
                    let listed = &mut listed[edges[0] as usize..edges[1] as usize];
                    rank(Comparison::new(execution, kernel), rows, edges[0], listed, [ranks, previous, next]);
                }
            }
            WindowStep::VisitByStart | WindowStep::VisitNearby => {
                let [visits, starts, ends] = several(&mut arrays, [Visits, Starts, Ends]);
                let block = if let WindowStep::VisitNearby = step { kept.isqrt() as i64 } else { 1 };
                visits.iter_mut().zip(0..).for_each(|(visit, position)| *visit = position);
                visits[..kept]
                    .sort_unstable_by_key(|&position| (starts[position as usize] / block, ends[position as usize]));
            }
        }
    }
    Ok(kept)
}

fn several<'s, const N: usize>(arrays: &'s mut [&mut [i64]], wanted: [WindowArray; N]) -> [&'s mut [i64]; N] {
    arrays
        .get_disjoint_mut(wanted.map(|array| array as usize))
        .expect("each array is wanted once")
        .map(|array| &mut **array)
}

/// Lists where partitions start, and groups of peers if there is room for those. Returns the number of each.
fn find_runs(
    order: Comparison,
    spec: &WindowSpec,
    rows: &[Row],
    partitions: &mut [i64],
    groups: &mut [i64],
) -> (usize, usize) {
    let mut counts = (1, 1);
    let mut note = |position: usize, counts: (usize, usize)| {
        partitions[counts.0] = position as i64;
        if let Some(start) = groups.get_mut(counts.1) {
            *start = position as i64;
        }
    };
    note(0, (0, 0));
    if spec.keys.partition > 0 || spec.words[WindowArray::Groups as usize] > 0 {
        for position in 1..rows.len() {
            prefetch(rows.get(position + LOOKAHEAD).map_or(0, |row| row.0));
            let tied = order.tied_keys(rows[position - 1], rows[position]);
            // A start that is not counted is overwritten, which spares a branch.
            note(position, counts);
            counts =
                (counts.0 + usize::from(tied < spec.keys.partition), counts.1 + usize::from(tied < spec.keys.peers));
        }
    }
    note(rows.len(), counts);
    counts
}

/// Lists the positions of the partition at `start` by their values, and ranks and links the rows of equal values.
fn rank(values: Comparison, rows: &[Row], start: i64, listed: &mut [i64], [ranks, previous, next]: [&mut [i64]; 3]) {
    let compare = |a: &i64, b: &i64| values.of(rows[*a as usize], rows[*b as usize]).cmp(&0);
    listed.iter_mut().zip(start..).for_each(|(entry, position)| *entry = position);
    listed.sort_by(compare);
    let mut rank = start;
    for twins in listed.chunk_by(|a, b| compare(a, b).is_eq()) {
        let twin = |index: usize| twins.get(index).copied().unwrap_or(-1);
        for (index, position) in twins.iter().map(|&position| position as usize).enumerate() {
            (ranks[position], previous[position], next[position]) =
                (rank, twin(index.wrapping_sub(1)), twin(index + 1));
        }
        rank += twins.len() as i64;
    }
}
