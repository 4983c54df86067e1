//! The second pass of the index: the rows, each checked for its number of fields.

use planrun_batch::{Buffer, vectorised};

use super::Layout;
use super::masks::{Blocks, Masks};
use crate::text::{BLOCK, is_line_break, line_break_len};

/// How many ranks are searched at once.
pub const LANES: usize = 8;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Row {
    /// A position from which only line breaks lead to the row.
    pub start: u32,
    /// The rank of the separator after its first field.
    pub first: u32,
}

/// A row with the wrong number of fields.
pub struct Ragged {
    pub start: usize,
    pub fields: usize,
}

impl Row {
    /// The `first` of a blank line that stands for NULL.
    pub const BLANK: u32 = u32::MAX;

    /// The position of the row's first byte.
    #[inline(always)]
    pub fn begin(self, text: &[u8]) -> u32 {
        let mut start = self.start;
        while self.first != Self::BLANK && is_line_break(text[start as usize]) {
            start += 1;
        }
        start
    }
}

/// The rows that end in `blocks`, where the line break before the first is at `start`.
///
/// Also the ranks: for each block, the separators before it; then their total; then [`LANES`] greater numbers.
pub fn find(
    text: &[u8],
    masks: &[Masks],
    blocks: Blocks,
    start: usize,
    layout: &Layout,
) -> Result<(Buffer, Buffer), Ragged> {
    let mut ranks = Buffer::new((blocks.end + 1 + LANES) * size_of::<u32>());
    let mut buffer = Buffer::new((blocks.len() + 1) * MOST_ENDS * size_of::<Row>());
    let (counts, rows): (&mut [u32], &mut [Row]) =
        (bytemuck::cast_slice_mut(&mut ranks), bytemuck::cast_slice_mut(&mut buffer));
    rows[0] = Row { start: start as u32, first: 0 };
    let sample = &masks[blocks.clone()][blocks.len() / 2..];
    let ends = match sample.iter().take(16).map(|masks| masks.ends.count_ones()).max() {
        None | Some(..=1) => rank::<1>(masks, blocks, counts, &mut rows[1..]),
        Some(2) => rank::<2>(masks, blocks, counts, &mut rows[1..]),
        Some(_) => rank::<4>(masks, blocks, counts, &mut rows[1..]),
    };
    let kept = keep_data(text, &mut rows[..=ends], layout)?;
    if layout.fields == 1 {
        return Ok((with_blank_lines(text, &rows[..kept]), ranks));
    }
    buffer.truncate(kept * size_of::<Row>());
    Ok((buffer, ranks))
}

/// The most records that end in one block: no two ends are neighbours.
const MOST_ENDS: usize = BLOCK / 2;

/// Fills in the ranks and the row after each end, and returns how many ends there are.
///
/// It writes `STEP` rows at a time, wanted or not, so that few branches depend on the lengths of rows.
fn rank<const STEP: usize>(masks: &[Masks], blocks: Blocks, ranks: &mut [u32], rows: &mut [Row]) -> usize {
    assert!(rows.len() >= blocks.len() * MOST_ENDS + STEP);
    vectorised(
        #[inline(always)]
        || {
            let (mut before, mut count, mut position) = (0, 0, (blocks.start * BLOCK) as u32);
            for (&Masks { separators, mut ends }, rank) in masks[blocks.clone()].iter().zip(&mut ranks[blocks.clone()])
            {
                *rank = before;
                let mut next = count;
                count += ends.count_ones() as usize;
                loop {
                    for _ in 0..STEP {
                        let lower = ends.wrapping_sub(1);
                        let first = before + (separators & (ends ^ lower)).count_ones();
                        // SAFETY: no block has more than `MOST_ENDS` ends, and there is room for those and a step more.
                        unsafe {
                            *rows.get_unchecked_mut(next) = Row { start: position + ends.trailing_zeros(), first }
                        };
                        ends &= lower;
                        next += 1;
                    }
                    if ends == 0 {
                        break;
                    }
                }
                before += separators.count_ones();
                position += BLOCK as u32;
            }
            ranks[blocks.end] = before;
            ranks[blocks.end + 1..].fill(i32::MAX as u32);
            count
        },
    )
}

/// Moves the rows that are not blank to the front, and returns how many they are. The last of `rows` is unfinished.
fn keep_data(text: &[u8], rows: &mut [Row], layout: &Layout) -> Result<usize, Ragged> {
    let Layout { fields, dialect, closed, .. } = *layout;
    // A row that ends otherwise is not blank.
    let (blank_ending, compared) =
        (u16::from_le_bytes([dialect.delimiter; 2]), if fields > 2 { 0xffff } else { 0xff00 });
    let is_ordinary = |row: Row, next: Row| {
        let ending = u16::from_le_bytes(*text[..next.start as usize].last_chunk().expect("text has a margin"));
        (next.first - row.first) as usize == fields && (ending ^ blank_ending) & compared != 0
    };
    let is_plain = !closed && !dialect.padded;
    let ordinary = if is_plain { rows.windows(2).take_while(|pair| is_ordinary(pair[0], pair[1])).count() } else { 0 };
    let mut kept = ordinary;
    for index in ordinary..rows.len() - 1 {
        let (row, next) = (rows[index], rows[index + 1]);
        if is_plain && is_ordinary(row, next) || is_data(text, row, next, layout)? {
            rows[kept] = row;
            kept += 1;
        }
    }
    Ok(kept)
}

/// Whether a row holds data. One with nothing but separators does not.
fn is_data(text: &[u8], row: Row, next: Row, layout: &Layout) -> Result<bool, Ragged> {
    let (start, fields) = (row.begin(text) as usize, (next.first - row.first) as usize);
    let (text, delimiter) = (&text[start..next.start as usize], layout.dialect.delimiter);
    let fits = fields == layout.fields && (!layout.closed || text.last() == Some(&delimiter));
    let spaces_are_blank = !fits || layout.dialect.padded;
    if text.iter().all(|&byte| byte == delimiter || spaces_are_blank && matches!(byte, b' ' | b'\t')) {
        return Ok(false);
    }
    if fits { Ok(true) } else { Err(Ragged { start, fields }) }
}

/// The rows of a one-column file, with a NULL for each blank line before one of them.
fn with_blank_lines(text: &[u8], rows: &[Row]) -> Buffer {
    let mut all = Vec::with_capacity(rows.len());
    for &row in rows {
        let mut start = row.start + line_break_len(&text[row.start as usize..]) as u32;
        while let len @ 1.. = line_break_len(&text[start as usize..]) {
            all.push(Row { start, first: Row::BLANK });
            start += len as u32;
        }
        all.push(Row { start, ..row });
    }
    let mut buffer = Buffer::new(size_of_val(&all[..]));
    buffer.copy_from_slice(bytemuck::cast_slice(&all));
    buffer
}
