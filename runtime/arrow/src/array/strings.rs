//! Arrow's three layouts of strings, as views of the bytes where they lie.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_buffer::Buffer;
use bytemuck::cast;
use planrun_abi::Str;
use planrun_batch::{Outcome, Values};

use super::{Array, Rows, zero_nulls};

const OUT_OF_PLACE: &str = "a string lies outside its buffer";
/// Where fewer than one in this many rows are wanted, checking each string costs less than checking all.
const DENSE: usize = 8;

pub fn fixed(array: &Array, len: usize, rows: Rows, out: &mut Values, held: &mut Vec<Buffer>) -> Outcome<()> {
    held.push(array.fetch(rows, len, 0)?);
    let text = &held[held.len() - 1];
    rows.fill(out.data_mut(), |at| Str::within(text, at * len, len));
    Ok(())
}

/// Also tells whether the strings are known to be UTF-8.
pub fn by_offsets<const WIDTH: usize>(
    array: &Array,
    rows: Rows,
    out: &mut Values,
    held: &mut Vec<Buffer>,
    offset: impl Fn([u8; WIDTH]) -> usize,
) -> Outcome<bool> {
    let offsets = array.fetch(rows, WIDTH, 1)?;
    let offsets = offsets.as_chunks().0;
    let (first, last) = (offset(offsets[0]), offset(offsets[offsets.len() - 1]));
    held.push(array.buffer(1)?.get(first..last)?);
    let text: &[u8] = &held[held.len() - 1];
    let mut in_place = true;
    rows.fill(out.data_mut(), |at| {
        let (start, end) = (offset(offsets[at]).wrapping_sub(first), offset(offsets[at + 1]).wrapping_sub(first));
        if start <= end && end <= text.len() && end - start <= Str::MAX_LEN {
            return Str::within(text, start, end - start);
        }
        in_place = false;
        Str::default()
    });
    if !in_place {
        return Err(OUT_OF_PLACE.into());
    }
    Ok(rows.len * DENSE >= offsets.len() && text.is_ascii())
}

/// A view is a length and either the bytes themselves, or a prefix, a buffer's number and an offset in it.
pub fn by_views(array: &Array, rows: Rows, out: &mut Values, held: &mut Vec<Buffer>) -> Outcome<()> {
    array.convert(rows, out, |view: [u8; 16]| view)?;
    zero_nulls(out, rows.len);
    let views = &mut out.data_mut::<[u32; 4]>()[..rows.len];
    let mut stretches = Stretches::new(array, views)?;
    for view in views {
        let [len, _, buffer, offset] = view.map(|field| field as usize);
        *view = cast(match len {
            ..=Str::INLINE => Str::within(bytemuck::bytes_of(view), size_of::<u32>(), len),
            _ => stretches.view(buffer, offset, len),
        });
    }
    held.extend(stretches.texts.into_iter().map(|stretch| stretch.text));
    Ok(())
}

/// For each buffer that some views point into, the part of it that they span.
struct Stretches {
    texts: Vec<Stretch>,
    last_used: usize,
}

struct Stretch {
    buffer: usize,
    start: usize,
    text: Buffer,
}

impl Stretches {
    fn new(array: &Array, views: &[[u32; 4]]) -> Outcome<Self> {
        let mut extents: BTreeMap<usize, Range<usize>> = BTreeMap::new();
        let mut long =
            views.iter().map(|view| view.map(|field| field as usize)).filter(|view| view[0] > Str::INLINE).peekable();
        while let Some(&[_, _, buffer, offset]) = long.peek() {
            let extent = extents.entry(buffer).or_insert(offset..offset);
            while let Some([len, _, _, offset]) = long.next_if(|view| view[2] == buffer) {
                if len > Str::MAX_LEN {
                    return Err(OUT_OF_PLACE.into());
                }
                *extent = extent.start.min(offset)..extent.end.max(offset + len);
            }
        }
        // Views in no order would have every batch read most of every buffer, so then each is read once and kept.
        let wanted: usize = views.iter().map(|view| view[0] as usize).sum();
        let is_scattered = extents.values().map(Range::len).sum::<usize>() > (wanted * DENSE).max(1 << 20);
        let fetch = |(buffer, extent): (usize, Range<usize>)| {
            let span = array.buffer(1 + buffer)?;
            if is_scattered {
                span.whole()?;
            }
            Ok(Stretch { buffer, start: extent.start, text: span.get(extent)? })
        };
        Ok(Self { texts: extents.into_iter().map(fetch).collect::<Outcome<_>>()?, last_used: 0 })
    }

    /// The string of one of the views that `new` was given.
    fn view(&mut self, buffer: usize, offset: usize, len: usize) -> Str {
        if self.texts[self.last_used].buffer != buffer {
            self.last_used = self.texts.partition_point(|stretch| stretch.buffer < buffer);
        }
        let stretch = &self.texts[self.last_used];
        Str::within(&stretch.text, offset - stretch.start, len)
    }
}
