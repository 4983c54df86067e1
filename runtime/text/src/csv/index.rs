//! The second pass of the index: rows, each checked for its number of fields, and the way to any one field.

use planrun_abi::FieldSpan;
use planrun_batch::{Buffer, vectorised};

use super::Layout;
use super::masks::{Blocks, Masks};
use crate::records::map_rows;
use crate::text::{BLOCK, is_line_break, line_break_len};

/// How many ranks are searched at once.
pub const LANES: usize = 8;

/// The rows of a chunk.
pub struct Index {
    masks: Buffer,
    /// For each block, the separators before it. [`LANES`] greater numbers follow the last.
    ranks: Buffer,
    rows: Buffer,
    /// The position of every separator, where that is cheaper than finding those needed.
    positions: Option<Buffer>,
}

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
    const BLANK: u32 = u32::MAX;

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

impl Index {
    /// Indexes the records that end in `blocks`. The line break before the first is at `start`.
    pub fn new(text: &[u8], masks: Buffer, blocks: Blocks, start: usize, layout: &Layout) -> Result<Self, Ragged> {
        vectorised(
            #[inline(always)]
            || {
                let all: &[Masks] = bytemuck::cast_slice(&masks);
                let mut ranks = Buffer::new((blocks.end + 1 + LANES) * size_of::<u32>());
                let mut ends = Buffer::new((blocks.len() * BLOCK / 2 + LANES) * size_of::<u32>());
                let ends = rank(
                    all,
                    blocks.clone(),
                    bytemuck::cast_slice_mut(&mut ranks),
                    bytemuck::cast_slice_mut(&mut ends),
                );
                let counts: &[u32] = bytemuck::cast_slice(&ranks);
                let mut rows = check_rows(text, all, counts, ends, start, layout)?;
                if layout.fields == 1 {
                    rows = with_blank_lines(text, bytemuck::cast_slice(&rows));
                }
                let row_blocks = blocks.len() / ends.len().max(1);
                let positions = is_worth_listing(layout, row_blocks).then(
                    #[inline(always)]
                    || list(all, blocks.clone(), counts),
                );
                Ok(Self { masks, ranks, rows, positions })
            },
        )
    }

    pub fn rows(&self) -> &[Row] {
        bytemuck::cast_slice(&self.rows)
    }

    /// Finds one field in the `rows` of a `batch` of this index's rows, or in all.
    pub fn spans(&self, text: &[u8], batch: &[Row], field: usize, rows: Option<&[u32]>, spans: &mut [FieldSpan]) {
        let masks = bytemuck::cast_slice(&self.masks);
        match &self.positions {
            _ if field == 0 => vectorised(
                #[inline(always)]
                || {
                    map_rows(
                        batch,
                        rows,
                        spans,
                        #[inline(always)]
                        |row| {
                            let start = row.begin(text);
                            FieldSpan {
                                start,
                                end: if row.first == Row::BLANK { start } else { next_separator(masks, start) },
                            }
                        },
                    );
                },
            ),
            Some(positions) => {
                let positions: &[u32] = &bytemuck::cast_slice(positions)[field - 1..];
                map_rows(batch, rows, spans, |row| {
                    let [before, end] = *positions[row.first as usize..].first_chunk().expect("the row has the field");
                    FieldSpan { start: before + 1, end }
                });
            }
            #[cfg(target_arch = "x86_64")]
            // SAFETY: positions are listed unless the CPU has the features.
            None => unsafe {
                super::x86::select(masks, bytemuck::cast_slice(&self.ranks), batch, field as u32, rows, spans)
            },
            #[cfg(not(target_arch = "x86_64"))]
            None => unreachable!("{} ranks, and no way to search them", self.ranks.len()),
        }
    }
}

/// The position of the first separator from `start` on. There is one, and a block after that which holds `start`.
#[inline(always)]
pub fn next_separator(masks: &[Masks], start: u32) -> u32 {
    let block = start as usize / BLOCK;
    let [low, high] = *masks[block..].first_chunk().expect("masks are padded");
    let near = ((u128::from(high.separators) << 64 | u128::from(low.separators)) >> (start % 64)) as u64;
    if near != 0 {
        return start + near.trailing_zeros();
    }
    let block = block + 1 + masks[block + 1..].iter().take_while(|masks| masks.separators == 0).count();
    (block * BLOCK) as u32 + masks[block].separators.trailing_zeros()
}

/// Fills in the ranks, and returns the positions at which records end.
#[inline(always)]
fn rank<'a>(masks: &[Masks], blocks: Blocks, ranks: &mut [u32], ends: &'a mut [u32]) -> &'a [u32] {
    let (mut separators, mut count) = (0, 0);
    for ((masks, rank), block) in masks[blocks.clone()].iter().zip(&mut ranks[blocks.clone()]).zip(blocks.clone()) {
        *rank = separators;
        separators += masks.separators.count_ones();
        count += list_bits::<2>(masks.ends, block, &mut ends[count..]);
    }
    ranks[blocks.end] = separators;
    ranks[blocks.end + 1..].fill(i32::MAX as u32);
    &ends[..count]
}

/// Writes the positions of a block's `bits`, `STEP` at a time so that few branches depend on their number.
#[inline(always)]
fn list_bits<const STEP: usize>(mut bits: u64, block: usize, mut out: &mut [u32]) -> usize {
    let count = bits.count_ones() as usize;
    loop {
        let (positions, rest) = out.split_first_chunk_mut::<STEP>().expect("there is room for a step more");
        for position in positions {
            *position = (block * BLOCK) as u32 + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            return count;
        }
        out = rest;
    }
}

/// The rows that are not blank.
#[inline(always)]
fn check_rows(
    text: &[u8],
    masks: &[Masks],
    ranks: &[u32],
    ends: &[u32],
    start: usize,
    layout: &Layout,
) -> Result<Buffer, Ragged> {
    let mut buffer = Buffer::new(ends.len() * size_of::<Row>());
    let rows: &mut [Row] = bytemuck::cast_slice_mut(&mut buffer);
    let Layout { fields, dialect, closed, .. } = *layout;
    // A row that ends otherwise is not blank. Rows of the other two kinds are all looked at closely.
    let blank_ending = [dialect.delimiter; 2];
    let is_unusual = closed || dialect.padded;
    let mut row = Row { start: start as u32, first: 0 };
    let mut count = 0;
    for &end in ends {
        let end = end as usize;
        let next = ranks[end / BLOCK] + (masks[end / BLOCK].separators << (63 - end % BLOCK)).count_ones();
        let found = (next - row.first) as usize;
        let ending = *text[..end].last_chunk::<2>().expect("text has a margin");
        let may_be_blank = if fields > 2 { ending == blank_ending } else { ending[1] == dialect.delimiter };
        if !(found != fields || may_be_blank || is_unusual) || is_kept(&text[..end], row, found, layout)? {
            rows[count] = row;
            count += 1;
        }
        row = Row { start: end as u32, first: next };
    }
    buffer.truncate(count * size_of::<Row>());
    Ok(buffer)
}

/// Whether the row at the end of `text` holds data. One with nothing but separators does not.
#[inline(never)]
fn is_kept(text: &[u8], row: Row, fields: usize, layout: &Layout) -> Result<bool, Ragged> {
    let start = row.begin(text) as usize;
    let delimiter = layout.dialect.delimiter;
    let fits = fields == layout.fields && (!layout.closed || text.last() == Some(&delimiter));
    let spaces_are_blank = !fits || layout.dialect.padded;
    if text[start..].iter().all(|&byte| byte == delimiter || spaces_are_blank && matches!(byte, b' ' | b'\t')) {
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

/// Compares the cycles that a row costs either way.
fn is_worth_listing(layout: &Layout, row_blocks: usize) -> bool {
    let can_search = planrun_batch::has_avx2();
    layout.fields > 1
        && layout.wanted > 0
        && (!can_search || layout.wanted * (6 + row_blocks / LANES) > 3 * layout.fields)
}

/// The position of every separator.
#[inline(always)]
fn list(masks: &[Masks], blocks: Blocks, ranks: &[u32]) -> Buffer {
    const STEP: usize = 12;
    let mut buffer = Buffer::new((ranks[blocks.end] as usize + STEP) * size_of::<u32>());
    let positions: &mut [u32] = bytemuck::cast_slice_mut(&mut buffer);
    for block in blocks {
        list_bits::<STEP>(masks[block].separators, block, &mut positions[ranks[block] as usize..]);
    }
    buffer
}
