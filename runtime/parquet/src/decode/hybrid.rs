//! The hybrid of run-length encoding and bit-packing, which holds dictionary codes and levels.

use bytes::Bytes;
use planrun_abi::BATCH_ROWS;
use planrun_batch::{Outcome, vectorised};

use super::unpack::{GROUP, unpack, unpack_one, unpack_runs};
use super::{Cursor, Picks, TOO_SHORT, gather, low_bits, varint, word_at};

/// Where more than one in this many values are picked, unpacking all is cheaper than picking each from its bits.
const DENSE: usize = 8;

/// Runs of numbers of one width.
pub struct Hybrid {
    bytes: Bytes,
    width: usize,
}

/// One value repeated, or values packed in groups of eight.
pub struct Run {
    pub len: usize,
    pub is_packed: bool,
    /// Where its value or values start and end.
    pub start: usize,
    pub end: usize,
}

impl Hybrid {
    /// `width` is at most 32.
    pub fn new(bytes: Bytes, width: usize) -> Self {
        Self { bytes, width }
    }

    /// Writes the picked values to `out`, and checks that all are less than `limit`.
    ///
    /// Picks span at most a batch. `unpacked` has room for that many values, and both arrays have slack.
    pub fn decode(
        &self,
        cursor: &mut Cursor,
        picks: Picks,
        limit: usize,
        unpacked: &mut [u32],
        out: &mut [u32],
    ) -> Outcome<()> {
        let greatest = vectorised(
            #[inline(always)]
            || {
                self.pick(cursor, picks, unpacked, out)?;
                Some(out[..picks.len()].iter().fold(0, |greatest, &code| code.max(greatest)))
            },
        );
        match greatest {
            None => Err(TOO_SHORT.into()),
            Some(code) if code as usize >= limit && picks.len() > 0 => {
                Err(format!("a page refers to entry {code} of a dictionary that has {limit}").into())
            }
            Some(_) => Ok(()),
        }
    }

    #[inline(always)]
    fn pick(&self, cursor: &mut Cursor, picks: Picks, unpacked: &mut [u32], out: &mut [u32]) -> Option<()> {
        if self.width == 0 || picks.len() == 0 {
            out[..picks.len()].fill(0);
            return Some(());
        }
        match picks {
            Picks::Run { start, len } => self.pick_run(cursor, start, len, out),
            Picks::Listed { positions, shift } => {
                let (first, last) = (positions[0], positions[positions.len() - 1]);
                let span = (last - first) as usize + 1;
                if positions.len() * DENSE < span {
                    return self.pick_sparse(cursor, positions, shift, out);
                }
                self.pick_run(cursor, first.wrapping_add(shift) as usize, span, unpacked)?;
                let unpacked = unpacked.first_chunk::<BATCH_ROWS>()?;
                // The remainder changes nothing, and spares a check.
                gather(positions, out, |position| unpacked[(position - first) as usize % BATCH_ROWS]);
                Some(())
            }
        }
    }

    #[inline(always)]
    fn pick_run(&self, cursor: &mut Cursor, start: usize, len: usize, out: &mut [u32]) -> Option<()> {
        let (bytes, width, mut place, mut done) = (&self.bytes[..], self.width, *cursor, 0);
        loop {
            if place.value == start + done {
                place = unpack_runs(bytes, place, width, len - done, &mut out[done..]);
                done = place.value - start;
            }
            let run = Run::at(bytes, place.offset, width)?;
            let skipped = start + done - place.value;
            if skipped < run.len {
                let count = (run.len - skipped).min(len - done);
                let groups = out[done..done + count.next_multiple_of(GROUP)].as_chunks_mut().0;
                if run.is_packed {
                    unpack(bytes, 8 * run.start + skipped * width, width, groups);
                } else {
                    groups.fill([run.value(bytes, width); GROUP]);
                }
                done += count;
                if done == len {
                    *cursor = place;
                    return Some(());
                }
            }
            place = Cursor { value: place.value + run.len, offset: run.end };
        }
    }

    #[inline(always)]
    fn pick_sparse(&self, cursor: &mut Cursor, positions: &[u32], shift: u32, out: &mut [u32]) -> Option<()> {
        let (bytes, width, mut place) = (&self.bytes[..], self.width, *cursor);
        let mut run = Run::at(bytes, place.offset, width)?;
        for (out, &position) in out.iter_mut().zip(positions) {
            let position = position.wrapping_add(shift) as usize;
            while position - place.value >= run.len {
                place = Cursor { value: place.value + run.len, offset: run.end };
                run = Run::at(bytes, place.offset, width)?;
            }
            let step = if run.is_packed { width } else { 0 };
            *out = unpack_one(bytes, 8 * run.start + (position - place.value) * step, width);
        }
        *cursor = place;
        Some(())
    }
}

/// Marks the branch that calls it as seldom taken.
#[cold]
#[inline(always)]
fn rarely() {}

impl Run {
    /// The run whose header is at `offset`. Its values lie within `bytes`, although the last run's padding may not.
    #[inline(always)]
    pub fn at(bytes: &[u8], mut offset: usize, width: usize) -> Option<Self> {
        let header = u32::try_from(varint(bytes, &mut offset)?).ok()? as usize;
        let (count, is_packed) = (header / 2, header % 2 == 1);
        let (len, size) =
            std::hint::select_unpredictable(is_packed, (count * GROUP, count * width), (count, width.div_ceil(8)));
        let mut run = Self { len, is_packed, start: offset, end: offset + size };
        if run.end > bytes.len() {
            rarely();
            run.len = if is_packed { 8 * (bytes.len() - offset) / width } else { 0 };
        }
        Some(run)
    }

    /// The value of a run that is not packed.
    #[inline(always)]
    pub fn value(&self, bytes: &[u8], width: usize) -> u32 {
        (word_at(bytes, self.start) & low_bits(width)) as u32
    }
}
