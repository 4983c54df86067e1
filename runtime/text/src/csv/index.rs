//! The way from a row to any one of its fields.

use planrun_abi::FieldSpan;
use planrun_batch::{Buffer, has_avx2, vectorised};

use super::Layout;
use super::masks::{Blocks, Masks};
use super::rows::{self, LANES, Ragged, Row};
use crate::records::map_rows;
use crate::text::BLOCK;

/// The rows and separators of a chunk. Every row has all its fields.
pub struct Index {
    /// There is a block to spare after the last.
    masks: Buffer,
    ranks: Buffer,
    rows: Buffer,
    fields: usize,
    /// The position of every separator, where that is cheaper than finding those needed.
    positions: Option<Buffer>,
}

impl Index {
    /// Indexes the records that end in `blocks`, of which about `lookups` fields each will be asked for.
    ///
    /// The line break before the first is at `start`.
    pub fn new(
        text: &[u8],
        masks: Buffer,
        blocks: Blocks,
        start: usize,
        layout: &Layout,
        lookups: usize,
    ) -> Result<Self, Ragged> {
        let all: &[Masks] = bytemuck::cast_slice(&masks);
        assert!(all.len() > blocks.end);
        let (rows, ranks) = rows::find(text, all, blocks.clone(), start, layout)?;
        let row_blocks = blocks.len() / (rows.len() / size_of::<Row>()).max(1);
        // Roughly the cycles that a row costs either way.
        let is_listed = !has_avx2() || lookups * (10 + 2 * row_blocks / LANES) > 2 * layout.fields + 6 * row_blocks;
        let positions = (is_listed && layout.fields > 1).then(|| list(all, blocks, bytemuck::cast_slice(&ranks)));
        Ok(Self { masks, ranks, rows, fields: layout.fields, positions })
    }

    pub fn rows(&self) -> &[Row] {
        bytemuck::cast_slice(&self.rows)
    }

    /// Finds one field in the `rows` of a `batch`, or in all.
    pub fn spans(
        &self,
        text: &[u8],
        batch: std::ops::Range<usize>,
        field: usize,
        rows: Option<&[u32]>,
        spans: &mut [FieldSpan],
    ) {
        assert!(field < self.fields);
        let (masks, batch) = (bytemuck::cast_slice(&self.masks), &self.rows()[batch]);
        match &self.positions {
            _ if field == 0 => first_fields(text, masks, batch, rows, spans),
            Some(positions) => {
                let positions: &[u32] = &bytemuck::cast_slice(positions)[field - 1..];
                map_rows(batch, rows, spans, |row| {
                    // SAFETY: the row has the field, and so the separators on both sides of it.
                    let [before, end] = unsafe { *positions.as_ptr().add(row.first as usize).cast::<[u32; 2]>() };
                    FieldSpan { start: before + 1, end }
                });
            }
            #[cfg(target_arch = "x86_64")]
            // SAFETY: positions are listed unless the CPU has the features, and these rows have the field.
            None => unsafe {
                super::x86::select(masks, bytemuck::cast_slice(&self.ranks), batch, field as u32, rows, spans)
            },
            #[cfg(not(target_arch = "x86_64"))]
            None => unreachable!("{} ranks, and no way to search them", self.ranks.len()),
        }
    }
}

/// The position of the first of `separators`, which are some of those of `block`, or else of the first after it.
#[inline(always)]
pub fn next_separator(masks: &[Masks], block: usize, separators: u64, following: u64) -> u32 {
    if separators | following == 0 {
        return distant_separator(masks, block + 2);
    }
    let further = std::hint::select_unpredictable(separators == 0, following.trailing_zeros(), 0);
    (block * BLOCK) as u32 + separators.trailing_zeros() + further
}

#[inline(never)]
fn distant_separator(masks: &[Masks], from: usize) -> u32 {
    let block = from + masks[from..].iter().take_while(|masks| masks.separators == 0).count();
    (block * BLOCK) as u32 + masks[block].separators.trailing_zeros()
}

fn first_fields(text: &[u8], masks: &[Masks], batch: &[Row], rows: Option<&[u32]>, spans: &mut [FieldSpan]) {
    vectorised(
        #[inline(always)]
        || {
            map_rows(
                batch,
                rows,
                spans,
                #[inline(always)]
                |row| {
                    let start = row.begin(text);
                    if row.first == Row::BLANK {
                        return FieldSpan { start, end: start };
                    }
                    let block = start as usize / BLOCK;
                    let [here, following] = *masks[block..].first_chunk().expect("there is a block to spare");
                    let end =
                        next_separator(masks, block, here.separators & u64::MAX << (start % 64), following.separators);
                    FieldSpan { start, end }
                },
            );
        },
    );
}

/// The position of every separator.
fn list(masks: &[Masks], blocks: Blocks, ranks: &[u32]) -> Buffer {
    let total = ranks[blocks.end] as usize;
    let mut buffer = Buffer::new((total + BLOCK) * size_of::<u32>());
    let positions = bytemuck::cast_slice_mut(&mut buffer);
    match total / blocks.len().max(1) {
        ..3 => list_by::<4>(masks, blocks, ranks, positions),
        3..6 => list_by::<8>(masks, blocks, ranks, positions),
        6..10 => list_by::<12>(masks, blocks, ranks, positions),
        _ => list_by::<16>(masks, blocks, ranks, positions),
    }
    buffer
}

/// Writes `FIRST` positions for each block, wanted or not, so that few branches depend on their number.
fn list_by<const FIRST: usize>(masks: &[Masks], blocks: Blocks, ranks: &[u32], positions: &mut [u32]) {
    vectorised(
        #[inline(always)]
        || {
            for ((masks, &rank), block) in masks[blocks.clone()].iter().zip(&ranks[blocks.clone()]).zip(blocks) {
                let room: &mut [u32; BLOCK] =
                    positions[rank as usize..].first_chunk_mut().expect("there is a block to spare");
                let (first, rest) = room.split_at_mut(FIRST);
                let write = |bits: u64, positions: &mut [u32]| {
                    positions.iter_mut().fold(bits, |bits, position| {
                        // SAFETY: it comes from a reference. A volatile store keeps LLVM from packing a vector, which is slower.
                        unsafe { std::ptr::write_volatile(position, (block * BLOCK) as u32 + bits.trailing_zeros()) };
                        bits & bits.wrapping_sub(1)
                    })
                };
                let mut bits = write(masks.separators, first);
                for four in rest.as_chunks_mut::<4>().0 {
                    if bits == 0 {
                        break;
                    }
                    bits = write(bits, four);
                }
            }
        },
    );
}
