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
    /// The room beyond a batch lets eight rows be written at a time.
    rows: Box<[u32; 2 * BATCH_ROWS]>,
    len: usize,
}

impl Selection {
    pub fn new() -> Self {
        Self { rows: Box::new([0; _]), len: 0 }
    }

    /// Selects the rows whose item passes a test.
    #[inline(always)]
    pub fn select<T: Copy>(&mut self, items: &[T], passes: impl Fn(T) -> bool + Copy) {
        self.select_by_eights(
            items,
            #[inline(always)]
            move |items| items.iter().rev().fold(0, |bits, &item| 2 * bits + u8::from(passes(item))),
        );
    }

    /// Selects the rows whose item differs from the one before it.
    pub fn select_changes<T: Copy + Eq>(&mut self, items: &[T]) {
        self.len = items.len().min(1);
        self.rows[0] = 0;
        let (rows, mut len) = (&mut *self.rows, self.len);
        for (pair, row) in items.windows(2).zip(1..) {
            rows[len % BATCH_ROWS] = row;
            len += usize::from(pair[0] != pair[1]);
        }
        self.len = len;
    }

    /// Selects, of the first `rows`, those where a column of bytes is 1.
    pub fn select_true(&mut self, column: &Column, rows: usize) {
        match column.coded() {
            Some((dictionary, codes)) => {
                let flags = dictionary.values().data::<u8>();
                // SAFETY: the codes in use index their dictionary.
                let flag = move |code: u32| unsafe { *flags.get_unchecked(code as usize) };
                self.select_by_eights(
                    &codes[..rows],
                    #[inline(always)]
                    move |codes| codes.iter().rev().fold(0, |bits, &code| 2 * bits + flag(code)),
                );
            }
            None => self.select_by_eights(
                &column.flat().data::<u8>()[..rows],
                #[inline(always)]
                |flags| {
                    let mut eight = [0; 8];
                    eight[..flags.len()].copy_from_slice(flags);
                    // The product gathers the low bit of each byte into the top byte.
                    (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
                },
            ),
        }
    }

    /// Selects by a function that gives a bit for each of up to eight items.
    #[inline(always)]
    fn select_by_eights<T>(&mut self, items: &[T], bits: impl Fn(&[T]) -> u8 + Copy) {
        let out = &mut *self.rows;
        self.len = vectorised(
            #[inline(always)]
            move || {
                // Local copies, which the stores below cannot be taken to change.
                let (out, bits, (eights, rest)) = (out, bits, items.as_chunks::<8>());
                let (mut len, mut first) = (0, 0);
                let mut push = |bits: u8| {
                    let rows = POSITIONS[usize::from(bits)].map(|position| first + u32::from(position));
                    out[len..len + 8].copy_from_slice(&rows);
                    (len, first) = (len + bits.count_ones() as usize, first + 8);
                };
                for eight in eights {
                    push(bits(eight));
                }
                push(bits(rest));
                len
            },
        );
    }
}

impl Deref for Selection {
    type Target = [u32];
    #[inline]
    fn deref(&self) -> &[u32] {
        &self.rows[..self.len]
    }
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
