//! The file as the `parquet` crate reads it: by offset, into reused buffers, with few system calls.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use planrun_abi::Error;
use planrun_batch::{Input, Outcome, Trouble, guard};

use crate::chunk::lock;
use crate::decode::varint;
use crate::footer::File;

/// Each page is read with this much more, which usually holds the whole header of the next.
const HEADER_BYTES: usize = 256;
/// The part of a header that is sure to hold its sizes.
const SIZES_BYTES: usize = 18;
/// A system call costs about as much as copying a small page, so several are read at once, up to this many bytes.
const WINDOW_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct FileBytes(Arc<Reads>);

struct Reads {
    input: Arc<Input>,
    /// Further pages are read ahead up to this offset.
    ahead_until: u64,
    state: Mutex<State>,
}

struct State {
    /// Bytes that were read ahead, and their offset.
    window: (u64, Bytes),
    header: SeenHeader,
    /// The crate passes on only the text of an error.
    failure: Option<Error>,
}

/// What the crate keeps to itself of a page header.
#[derive(Clone, Copy, Default)]
pub struct SeenHeader {
    pub offset: u64,
    /// The page's uncompressed and compressed size.
    pub sizes: Option<(u64, u64)>,
}

impl FileBytes {
    pub fn new(file: &File, ahead_until: u64) -> Self {
        let state = State { window: (0, file.whole.clone()), header: SeenHeader::default(), failure: None };
        Self(Arc::new(Reads { input: Arc::clone(&file.input), ahead_until, state: Mutex::new(state) }))
    }

    pub fn name(&self) -> &str {
        &self.0.input.name
    }

    pub fn last_header(&self) -> SeenHeader {
        lock(&self.0.state).header
    }

    /// Makes a call into the crate that reads through `self`.
    pub fn guard<T>(&self, call: impl FnOnce() -> Result<T, ParquetError>) -> Outcome<T> {
        guard(call).map_err(|detail| {
            lock(&self.0.state)
                .failure
                .take()
                .map_or_else(|| detail.trim_start_matches("Parquet error: ").into(), Trouble::Other)
        })
    }

    /// At least `len` bytes from `offset`. If they have to be read, up to `more` are read with them.
    fn fetch(&self, offset: u64, len: usize, more: usize) -> io::Result<Bytes> {
        let (input, state) = (&self.0.input, &mut *lock(&self.0.state));
        let (start, window) = &state.window;
        if let Some(skipped) = offset.checked_sub(*start).map(|skipped| skipped as usize)
            && skipped.saturating_add(len) <= window.len()
        {
            return Ok(window.slice(skipped..));
        }
        state.window.1 = Bytes::new();
        let more = input.len.saturating_sub(offset.saturating_add(len as u64)).min(more as u64) as usize;
        let bytes = input.read(offset, len + more).map(Bytes::from_owner).map_err(|error| {
            state.failure = Some(error);
            io::ErrorKind::Other
        })?;
        state.window = match more <= HEADER_BYTES && len > HEADER_BYTES {
            // A copy, so that the page's buffer is free for the next page as soon as it is decompressed.
            true => (offset + len as u64, Bytes::copy_from_slice(&bytes[len..])),
            false => (offset, bytes.clone()),
        };
        Ok(bytes)
    }
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.0.input.len
    }
}

impl ChunkReader for FileBytes {
    type T = HeaderBytes;

    fn get_read(&self, start: u64) -> Result<HeaderBytes, ParquetError> {
        Ok(HeaderBytes { file: self.clone(), start, end: start, unread: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        // Pages of a chunk are much of a size, so a whole number of them with their headers is likely to be of use.
        let stride = length.saturating_add(HEADER_BYTES);
        let further = (WINDOW_BYTES / stride).saturating_sub(1) * stride;
        let left = self.0.ahead_until.saturating_sub(start.saturating_add(length as u64));
        let mut bytes = self.fetch(start, length, further.min(left as usize) + HEADER_BYTES)?;
        bytes.truncate(length);
        Ok(bytes)
    }
}

/// The file from a page header on. Nothing is read until it is asked for.
pub struct HeaderBytes {
    file: FileBytes,
    start: u64,
    /// The offset at which `unread` ends.
    end: u64,
    unread: Bytes,
}

impl HeaderBytes {
    fn refill(&mut self) -> io::Result<()> {
        let least = self.file.len().saturating_sub(self.end).min(SIZES_BYTES as u64) as usize;
        self.unread = self.file.fetch(self.end, least, HEADER_BYTES - least)?;
        if self.end == self.start {
            lock(&self.file.0.state).header = SeenHeader { offset: self.start, sizes: page_sizes(&self.unread) };
        }
        self.end += self.unread.len() as u64;
        Ok(())
    }
}

impl Read for HeaderBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.refill()?;
        }
        let len = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..len]);
        Ok(len)
    }
}

/// A header starts with three required integers, in Thrift's compact protocol: the page's type and its two sizes.
fn page_sizes(header: &[u8]) -> Option<(u64, u64)> {
    const NEXT_FIELD_IS_I32: u8 = 0x15;
    let mut at = 0;
    let mut field = || {
        (*header.get(at)? == NEXT_FIELD_IS_I32).then(|| at += 1)?;
        varint(header, &mut at).map(|zigzag| zigzag / 2)
    };
    field().and_then(|_| Some((field()?, field()?)))
}
