//! The first pass of the index: for each block of 64 bytes, a bit at every separator and at every end of a record.
//!
//! A quote opens a field only at its start, so `5" pipe` is ordinary text. Most blocks need just the parity of their
//! quotes. That answer is checked, and a block that fails the check is read a byte at a time.

use super::Dialect;
use crate::text::{BLOCK, is_line_break};

/// Where in a record the scanner is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    LineStart,
    FieldStart,
    Unquoted,
    Quoted,
    /// After a quote that closes its field, unless another follows.
    Closed,
    /// Among spaces after a closing quote.
    Trailing,
}

/// The masks of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Masks {
    /// Delimiters outside quotes, and `ends`.
    pub separators: u64,
    /// The first of each run of CR and LF outside quotes.
    pub ends: u64,
}

/// What a scan has met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Findings {
    /// A byte outside ASCII.
    pub non_ascii: bool,
    /// A doubled quote.
    pub escapes: bool,
    /// A space after a closing quote.
    pub trailing_spaces: bool,
    /// The position of the first other text after a closing quote, which stops the scan.
    pub fault: Option<usize>,
}

/// A bit for each byte of a block that is the delimiter, CR or LF, or the quote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classes {
    pub delimiters: u64,
    pub lines: u64,
    pub quotes: u64,
}

/// Fills in the masks of `blocks`, which count from the start of `text`, and returns the state after them.
pub fn scan(
    text: &[u8],
    masks: &mut [Masks],
    blocks: Blocks,
    dialect: Dialect,
    state: State,
    found: &mut Findings,
) -> State {
    #[cfg(target_arch = "x86_64")]
    if planrun_batch::has_avx2() {
        // SAFETY: the CPU has the features.
        return unsafe { super::x86::scan(text, masks, blocks, dialect, state, found) };
    }
    found.non_ascii |= !text[blocks.start * BLOCK..blocks.end * BLOCK].is_ascii();
    scan_with(text, masks, blocks, dialect, state, found, |block| classify(block, dialect))
}

pub type Blocks = std::ops::Range<usize>;

/// A guess at the state before `text`, from the first quote that plainly opens or closes a field.
pub fn guess_state(text: &[u8], dialect: Dialect) -> State {
    const LOOK_AHEAD: usize = 4 << 10;
    let Some(quote) = dialect.quote else { return State::Unquoted };
    let text = &text[..text.len().min(LOOK_AHEAD)];
    let is_break = |byte: u8| byte == dialect.delimiter || is_line_break(byte);
    let inside = memchr::memchr_iter(quote, text).enumerate().find_map(|(earlier, at)| {
        let (&before, &after) = (text.get(at.checked_sub(1)?)?, text.get(at + 1)?);
        let is_telling = is_break(before) != is_break(after) && before != quote && after != quote;
        is_telling.then_some(is_break(after) == (earlier % 2 == 0))
    });
    if inside == Some(true) { State::Quoted } else { State::Unquoted }
}

/// [`scan`], with a way to classify a block.
#[inline(always)]
pub fn scan_with(
    text: &[u8],
    masks: &mut [Masks],
    blocks: Blocks,
    dialect: Dialect,
    state: State,
    found: &mut Findings,
    mut classify: impl FnMut(&[u8; BLOCK]) -> Classes,
) -> State {
    let quoting = if dialect.quote.is_some() { u64::MAX } else { 0 };
    let mut carry = Carry::of(state, dialect);
    let (bytes, _) = text[blocks.start * BLOCK..blocks.end * BLOCK].as_chunks::<BLOCK>();
    for ((block, masks), index) in bytes.iter().zip(&mut masks[blocks.clone()]).zip(blocks) {
        let Classes { mut delimiters, mut lines, quotes } = classify(block);
        let after_line = carry.after_line;
        if quotes | carry.unusual == 0 {
            (carry.after_line, carry.delimiters) = (lines >> 63, delimiters);
        } else {
            let classes = Classes { delimiters, lines, quotes: quotes & quoting };
            let inside = match carry.by_parity(block, classes, dialect, found) {
                Some(inside) => inside,
                None => match by_bytes(block, index * BLOCK, carry.state(), dialect, found) {
                    Some((inside, state)) => {
                        carry = Carry::of(state, dialect);
                        inside
                    }
                    None => return State::Unquoted,
                },
            };
            delimiters &= !inside;
            lines &= !inside;
        }
        let ends = lines & !(lines << 1).wrapping_add(after_line);
        *masks = Masks { separators: delimiters | ends, ends };
    }
    carry.state()
}

/// A [`State`] in the form that is cheapest to pass from block to block.
#[derive(Clone, Copy)]
struct Carry {
    /// 1 after a line break, else 0.
    after_line: u64,
    /// Only the top bit counts.
    delimiters: u64,
    /// The flags that keep a block without quotes from being simple.
    unusual: u64,
}

impl Carry {
    const QUOTED: u64 = 1;
    const CLOSED: u64 = 2;
    const TRAILING: u64 = 4;
    const PADDED: u64 = 8;

    #[inline(always)]
    fn of(state: State, dialect: Dialect) -> Self {
        let is = |wanted: State| u64::from(state == wanted);
        let unusual = is(State::Quoted) * Self::QUOTED
            + is(State::Closed) * Self::CLOSED
            + is(State::Trailing) * Self::TRAILING
            + u64::from(dialect.padded) * Self::PADDED;
        Self { after_line: is(State::LineStart), delimiters: is(State::FieldStart) << 63, unusual }
    }

    #[inline(always)]
    fn state(self) -> State {
        match self.unusual & !Self::PADDED {
            Self::QUOTED => State::Quoted,
            Self::CLOSED => State::Closed,
            Self::TRAILING => State::Trailing,
            _ if self.after_line != 0 => State::LineStart,
            _ if self.delimiters >> 63 != 0 => State::FieldStart,
            _ => State::Unquoted,
        }
    }

    /// Moves past a block and gives its quoted bytes, provided that each of its quotes opens or closes a field.
    #[inline(always)]
    fn by_parity(
        &mut self,
        block: &[u8; BLOCK],
        classes: Classes,
        dialect: Dialect,
        found: &mut Findings,
    ) -> Option<u64> {
        let Classes { delimiters, lines, quotes } = classes;
        let parity = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift);
        let inside = parity ^ (self.unusual & Self::QUOTED).wrapping_neg();
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let breaks = delimiters | lines;
        let after_break = breaks << 1 | self.after_line | self.delimiters >> 63;
        let after_closing = closing << 1 | (self.unusual & Self::CLOSED) >> 1;
        let misplaced = opening & !(after_break | after_closing) | after_closing & !(breaks | quotes);
        if misplaced | self.unusual & Self::TRAILING != 0 || dialect.padded && block[BLOCK - 1] == b' ' {
            return None;
        }
        found.escapes |= opening & after_closing != 0;
        let unusual = self.unusual & Self::PADDED | ((inside >> 63) * Self::QUOTED) | ((closing >> 63) * Self::CLOSED);
        *self = Self { after_line: (lines & !inside) >> 63, delimiters: delimiters & !inside, unusual };
        Some(inside)
    }
}

impl State {
    /// The state after `byte`, or `None` if it may not come here. This is the definition of the format.
    #[inline(always)]
    pub fn after(self, byte: u8, dialect: Dialect) -> Option<Self> {
        let is_quote = Some(byte) == dialect.quote;
        Some(match self {
            Self::Quoted if is_quote => Self::Closed,
            Self::Quoted => Self::Quoted,
            _ if byte == dialect.delimiter => Self::FieldStart,
            _ if is_line_break(byte) => Self::LineStart,
            Self::LineStart | Self::FieldStart | Self::Closed if is_quote => Self::Quoted,
            Self::FieldStart if byte == b' ' && dialect.padded => Self::FieldStart,
            Self::Closed | Self::Trailing if byte == b' ' => Self::Trailing,
            Self::Closed | Self::Trailing => return None,
            _ => Self::Unquoted,
        })
    }
}

/// The quoted bytes of the block at `position`, and the state after it.
#[inline(never)]
fn by_bytes(
    block: &[u8; BLOCK],
    position: usize,
    mut state: State,
    dialect: Dialect,
    found: &mut Findings,
) -> Option<(u64, State)> {
    let mut inside = 0;
    for (at, &byte) in block.iter().enumerate() {
        let Some(next) = state.after(byte, dialect) else {
            found.fault = Some(position + at);
            return None;
        };
        found.escapes |= (state, next) == (State::Closed, State::Quoted);
        found.trailing_spaces |= next == State::Trailing;
        inside |= u64::from(next == State::Quoted) << at;
        state = next;
    }
    Some((inside, state))
}

/// Classifies a block on any CPU.
#[inline(always)]
pub fn classify(block: &[u8; BLOCK], dialect: Dialect) -> Classes {
    let quote = dialect.quote.unwrap_or_default();
    Classes {
        delimiters: gather_bits(block.map(|byte| u8::from(byte == dialect.delimiter))),
        lines: gather_bits(block.map(|byte| u8::from(is_line_break(byte)))),
        quotes: gather_bits(block.map(|byte| u8::from(byte == quote))),
    }
}

/// One bit for each byte, which is 0 or 1.
#[inline(always)]
fn gather_bits(flags: [u8; BLOCK]) -> u64 {
    let eight = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |bits, (index, bytes)| bits | eight(bytes) << (8 * index))
}
