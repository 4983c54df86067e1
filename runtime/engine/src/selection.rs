//! Lists of the rows of a batch that pass a test.

use std::ops::Deref;

use planrun_abi::BATCH_ROWS;
use planrun_batch::{Column, vectorised};

/// For each byte, the positions of its set bits.
static POSITIONS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut bits = 0;
    while bits < 256 {
        let (mut position, mut count) = (0, 0);
        while position < 8 {
            if bits >> position & 1 == 1 {
                table[bits][count] = position;
                count += 1;
            }
            position += 1;
        }
        bits += 1;
    }
    table
};

/// Rows of a batch, in increasing order.
pub struct Selection {
    rows: Box<[u32; 2 * BATCH_ROWS]>,
    flags: Box<[u8; BATCH_ROWS]>,
    len: usize,
}

impl Selection {
    pub fn new() -> Self {
        Self { rows: Box::new([0; _]), flags: Box::new([0; _]), len: 0 }
    }

    /// Selects the rows whose item passes a test.
    #[inline(always)]
    pub fn select<T: Copy>(&mut self, items: &[T], passes: impl Fn(T) -> bool) {
        vectorised(
            #[inline(always)]
            || {
                self.flags.iter_mut().zip(items).for_each(|(flag, &item)| *flag = passes(item).into());
            },
        );
        self.len = positions(&self.flags[..], items.len(), &mut self.rows);
    }

    /// Selects the rows whose item differs from the one before it.
    pub fn select_changes<T: Copy + Eq>(&mut self, items: &[T]) {
        self.flags[0] = 1;
        let pairs = self.flags[1..].iter_mut().zip(items.iter().zip(items.iter().skip(1)));
        vectorised(
            #[inline(always)]
            || pairs.for_each(|(flag, (before, item))| *flag = (before != item).into()),
        );
        self.len = positions(&self.flags[..], items.len(), &mut self.rows);
    }

    /// Selects, of the first `rows`, those where a column of bytes is 1.
    pub fn select_true(&mut self, column: &Column, rows: usize) {
        match column.coded() {
            Some((dictionary, codes)) => {
                let flags = dictionary.values().data::<u8>();
                // SAFETY: the codes in use index their dictionary.
                self.select(&codes[..rows], |code| unsafe { *flags.get_unchecked(code as usize) } != 0);
            }
            None => self.len = positions(column.flat().data(), rows, &mut self.rows),
        }
    }
}

impl Deref for Selection {
    type Target = [u32];
    #[inline]
    fn deref(&self) -> &[u32] {
        &self.rows[..self.len]
    }
}

/// Lists the ones among the first `count` of `flags`, which are all 0 or 1, and returns how many there are.
fn positions(flags: &[u8], count: usize, out: &mut [u32; 2 * BATCH_ROWS]) -> usize {
    vectorised(
        #[inline(always)]
        || {
            let (eights, rest) = flags[..count].as_chunks::<8>();
            let mut len = 0;
            for (index, eight) in eights.iter().enumerate() {
                // The product gathers the low bit of each byte into the top byte.
                let bits = u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
                let rows = POSITIONS[bits as usize].map(|position| index as u32 * 8 + u32::from(position));
                out[len % BATCH_ROWS..][..8].copy_from_slice(&rows);
                len += bits.count_ones() as usize;
            }
            for (index, &flag) in rest.iter().enumerate() {
                out[len] = (eights.len() * 8 + index) as u32;
                len += usize::from(flag);
            }
            len
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_the_same_rows_as_a_filter_at_every_length() {
        let items: Vec<u32> = (0..BATCH_ROWS as u32).collect();
        let mut selection = Selection::new();
        for len in (0..20).chain([BATCH_ROWS - 1, BATCH_ROWS]) {
            for step in [1, 2, 7, 5000] {
                selection.select(&items[..len], |item| item % step == 0);
                assert_eq!(*selection, (0..len as u32).step_by(step as usize).collect::<Vec<_>>());
            }
        }
    }
}
