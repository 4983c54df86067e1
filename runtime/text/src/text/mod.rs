//! A text file as a sequence of chunks of UTF-8, whatever its compression and encoding.

mod chunk;
mod relay;
mod stream;

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Encoding, UTF_8};
use planrun_abi::{Error, Result, TableOptions};
use planrun_batch::{Input, Location};

pub use chunk::{BLOCK, Chunk};
pub use relay::{Relay, Rest, pieces};

/// The bytes in a chunk. With its margins and its index, it stays in a core's second-level cache.
pub const CHUNK: usize = 224 << 10;
/// The most bytes in one record.
pub const LONGEST_RECORD: usize = 1 << 30;

/// A text file, which can be read any number of times.
pub struct Text {
    input: Arc<Input>,
    encoding: &'static Encoding,
}

/// One pass over a [`Text`].
pub struct Chunks {
    input: Arc<Input>,
    bytes: Bytes,
    /// How much text has been handed out.
    offset: u64,
    /// How many of the file's own bytes that text took.
    pub position: Arc<AtomicU64>,
    done: bool,
}

enum Bytes {
    /// The file's own bytes after a byte-order mark of this length, which any worker can read.
    InPlace { mark: u64 },
    /// Bytes that must be decompressed or decoded in order.
    Streamed(Box<dyn Read + Send>),
}

/// A chunk, or the place to read it from.
pub enum Pending {
    Unread { input: Arc<Input>, position: u64, len: usize, offset: u64 },
    Read(Chunk),
}

impl Text {
    pub fn new(input: Input, options: &TableOptions) -> Result<Self> {
        let encoding = match &options.encoding {
            None => UTF_8,
            Some(label) => Encoding::for_label_no_replacement(label.replace("latin-1", "latin1").as_bytes())
                .ok_or_else(|| {
                    Error::plan(format!(
                        "unknown encoding '{label}'\nuse a label such as 'utf-8', 'windows-1252', 'utf-16le' or 'shift_jis'"
                    ))
                })?,
        };
        Ok(Self { input: Arc::new(input), encoding })
    }

    /// The file as the user named it.
    pub fn name(&self) -> &str {
        &self.input.name
    }

    /// Starts a pass.
    pub fn chunks(&self) -> Result<Chunks> {
        let position = Arc::default();
        let bytes = stream::open(&self.input, self.encoding, &position)?;
        Ok(Chunks { input: Arc::clone(&self.input), bytes, offset: 0, position, done: false })
    }

    /// The line that holds the byte at `offset`. It reads the file again, so that no other pass has to count lines.
    pub fn locate(&self, offset: u64) -> Location {
        let mut number = 1;
        // A file that can no longer be read leaves the count short, which only affects a message.
        let _ = self.count_line_breaks(offset, &mut number);
        Location { file: self.name().to_owned(), unit: "line", number }
    }

    /// The error for a fault at `offset`.
    pub fn fault(&self, offset: u64, problem: impl std::fmt::Display) -> Error {
        Error::data(format!("{}: {problem}", self.locate(offset)))
    }

    fn count_line_breaks(&self, before: u64, count: &mut u64) -> Result<()> {
        let mut chunks = self.chunks()?;
        let mut last = 0;
        while !chunks.done && chunks.offset < before {
            let chunk = chunks.next((before - chunks.offset).min(CHUNK as u64) as usize)?.load()?;
            let text = chunk.text();
            let previous = |at: usize| at.checked_sub(1).map_or(last, |at| text[at]);
            let breaks = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| [previous(at), text[at]] != *b"\r\n");
            *count += breaks.count() as u64;
            last = previous(text.len());
        }
        Ok(())
    }
}

impl Chunks {
    /// The next `size` bytes, or all that are left. There is always a last chunk, though it may be empty.
    pub fn next(&mut self, size: usize) -> Result<Pending> {
        let offset = self.offset;
        self.offset += size as u64;
        match &mut self.bytes {
            Bytes::InPlace { mark } => {
                let position = *mark + offset;
                let len = (self.input.len - position).min(size as u64) as usize;
                self.position.store(position + len as u64, Ordering::Relaxed);
                self.done = position + len as u64 == self.input.len;
                Ok(Pending::Unread { input: Arc::clone(&self.input), position, len, offset })
            }
            Bytes::Streamed(reader) => {
                self.done = true;
                let mut chunk = Chunk::new(size, offset, false);
                let len = stream::fill(reader, chunk.text_mut(), &self.input)?;
                self.done = len < size;
                if self.done {
                    chunk.end_at(len);
                }
                Ok(Pending::Read(chunk))
            }
        }
    }

    /// Doubles the first chunk, which is not the last.
    pub fn extend(&mut self, head: &mut Chunk) -> Result<()> {
        let mut next = self.next(head.text().len())?.load()?;
        next.merge(head.text());
        *head = next;
        Ok(())
    }
}

impl Pending {
    pub fn load(self) -> Result<Chunk> {
        match self {
            Self::Read(chunk) => Ok(chunk),
            Self::Unread { input, position, len, offset } => {
                let mut chunk = Chunk::new(len, offset, position + len as u64 == input.len);
                input.read_into(position, chunk.text_mut())?;
                Ok(chunk)
            }
        }
    }
}

#[inline(always)]
pub fn is_line_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The length of the line break that `text` starts with, or 0.
pub fn line_break_len(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

/// Text from a file, as a message shows it: quoted, escaped and not too long.
pub fn shown(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let head = String::from_utf8_lossy(&text[..text.len().min(4 * LONGEST + 4)]);
    let more = if head.chars().count() > LONGEST { "..." } else { "" };
    format!("{:?}{more}", head.chars().take(LONGEST).collect::<String>())
}
