//! A run of text with margins around it.

use planrun_abi::TEXT_PADDING;
use planrun_batch::Buffer;

/// The bytes that one word of an index describes.
pub const BLOCK: usize = 64;
const LEAST_FRONT: usize = BLOCK + TEXT_PADDING;
const BACK: usize = 2 * BLOCK + TEXT_PADDING;

/// Part of a file's text. Positions count from the start of the buffer.
///
/// The margin in front has room for the unfinished record of the chunk before. The margin behind holds line feeds, so
/// the last line of a file always ends. Either leaves a converter its padding.
pub struct Chunk {
    buffer: Buffer,
    /// Where the chunk's own bytes start: a multiple of [`BLOCK`].
    pub front: usize,
    /// Where the text starts.
    pub start: usize,
    /// Where the text ends.
    pub end: usize,
    /// Whether the file ends here.
    pub last: bool,
    /// The offset in the file's text of position 0, which may lie before the file's start.
    origin: i64,
}

impl Chunk {
    /// Room for the `len` bytes at `offset`.
    pub fn new(len: usize, offset: u64, last: bool) -> Self {
        let front = LEAST_FRONT + (len / 16).min(1 << 20).next_multiple_of(BLOCK);
        let mut buffer = Buffer::new(front + len + BACK);
        buffer[front + len..].fill(b'\n');
        Self { buffer, front, start: front, end: front + len, last, origin: offset as i64 - front as i64 }
    }

    /// The text and both margins.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    pub fn text(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn text_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..self.end]
    }

    /// The offset in the file's text of a position.
    pub fn offset(&self, position: usize) -> u64 {
        (self.origin + position as i64).max(0) as u64
    }

    /// Ends the file after the first `len` bytes.
    pub fn end_at(&mut self, len: usize) {
        self.last = true;
        self.cut(self.start + len, b'\n');
    }

    /// Ends the text at a position, and fills the margin from there with `filler`.
    pub fn cut(&mut self, end: usize, filler: u8) {
        self.end = end;
        self.buffer[end..][..BACK].fill(filler);
    }

    /// Turns the first `len` bytes into line feeds, and starts the text at the line feed before the rest.
    pub fn pass_over(&mut self, len: usize) {
        self.buffer[self.start - BLOCK..][..BLOCK + len].fill(b'\n');
        self.start = self.start + len - 1;
    }

    /// Puts the bytes that come `before` the chunk in its margin, if they fit. Line feeds fill up their first block.
    pub fn prepend(&mut self, before: &[u8]) -> bool {
        let fits = before.len() + LEAST_FRONT <= self.start;
        if fits {
            self.start -= before.len();
            self.buffer[self.start..][..before.len()].copy_from_slice(before);
            self.buffer[self.start - BLOCK..self.start].fill(b'\n');
        }
        fits
    }

    /// Moves to a buffer whose own bytes are those that come `before` the chunk, and then the chunk.
    pub fn merge(&mut self, before: &[u8]) {
        let len = before.len() + self.text().len();
        // Only the last chunk may end inside a block.
        let lead = (len.next_multiple_of(BLOCK) - len) * usize::from(!self.last);
        let mut merged = Self::new(lead + len, 0, self.last);
        merged.start += lead;
        merged.buffer[merged.front - BLOCK..merged.start].fill(b'\n');
        let (head, tail) = merged.text_mut().split_at_mut(before.len());
        head.copy_from_slice(before);
        tail.copy_from_slice(self.text());
        merged.origin = self.origin + self.end as i64 - merged.end as i64;
        *self = merged;
    }
}
