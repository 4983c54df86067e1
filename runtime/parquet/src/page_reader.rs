//! The `parquet` crate's page reader, over reused buffers and our own decompression.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::basic::CompressionCodec;
use parquet::column::page::{Page, PageReader as _};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use planrun_abi::Error;
use planrun_batch::{Input, Outcome, Trouble, guard};

use crate::chunk::lock;
use crate::codec;
use crate::decode::varint;

/// Each page is read with this much more, which usually holds the whole header of the next.
const HEADER_BYTES: usize = 256;
/// Some writers understate a chunk's size, so a page this large is believed regardless.
const ALWAYS_PLAUSIBLE: u64 = 16 << 20;

/// Reads pages one after another. Checksums are verified where the writer gave them.
pub struct PageReader {
    pages: SerializedPageReader<FileBytes>,
    bytes: FileBytes,
    codec: CompressionCodec,
    largest_page: u64,
}

/// What is known of the next page without reading it.
pub struct Header {
    pub offset: u64,
    /// `None` for a dictionary.
    pub rows: Option<u64>,
}

impl PageReader {
    /// A reader of the pages in `range`, which lie within `chunk`.
    pub fn new(input: &Arc<Input>, chunk: &ColumnChunkMetaData, range: Range<u64>) -> Outcome<Self> {
        let codec = chunk.compression_codec();
        if codec == CompressionCodec::LZO {
            let name = &input.name;
            return Err(
                Error::data(format!("{name} is compressed with LZO\nwrite it again with snappy or zstd")).into()
            );
        }
        let bytes = FileBytes::new(input);
        let pages = guard(|| {
            let view = ColumnChunkMetaData::builder(chunk.column_descr_ptr())
                .set_compression_codec(if codec::is_ours(codec) { CompressionCodec::UNCOMPRESSED } else { codec })
                .set_data_page_offset(range.start.cast_signed())
                .set_total_compressed_size((range.end - range.start).cast_signed());
            SerializedPageReader::new(Arc::new(bytes.clone()), &view.build()?, 0, None)
        })?;
        let largest_page = chunk.uncompressed_size().unsigned_abs().max(ALWAYS_PLAUSIBLE);
        Ok(Self { pages, bytes, codec, largest_page })
    }

    pub fn peek(&mut self) -> Outcome<Header> {
        let header = self.bytes.guard(|| self.pages.peek_next_page())?.ok_or("its pages end before its rows do")?;
        let offset = lock(&self.bytes.0.state).header_offset;
        Ok(Header { offset, rows: header.num_levels.map(|levels| levels as u64) })
    }

    /// Passes over the page last peeked at.
    pub fn skip(&mut self) -> Outcome<()> {
        self.bytes.guard(|| self.pages.skip_next_page())
    }

    /// The page last peeked at.
    pub fn read(&mut self) -> Outcome<RawPage> {
        let sizes = lock(&self.bytes.0.state).sizes;
        let plausible = |&(size, compressed): &(u64, u64)| {
            size <= self.largest_page && size <= compressed.saturating_mul(codec::greatest_ratio(self.codec))
        };
        let (size, _) = sizes
            .filter(|sizes| self.codec == CompressionCodec::UNCOMPRESSED || plausible(sizes))
            .ok_or("a page claims more bytes than it can hold")?;
        let page = self.bytes.guard(|| self.pages.get_next_page())?.ok_or("its pages end before its rows do")?;
        let codec = if codec::is_ours(self.codec) { self.codec } else { CompressionCodec::UNCOMPRESSED };
        Ok(RawPage { page, codec, size: size as usize })
    }
}

/// A page whose bytes are still compressed with `codec`.
pub struct RawPage {
    pub page: Page,
    pub codec: CompressionCodec,
    /// Its size once it is decompressed.
    pub size: usize,
}

/// The file as the `parquet` crate reads it.
#[derive(Clone)]
pub struct FileBytes(Arc<Reads>);

struct Reads {
    input: Arc<Input>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The bytes after the last page read, and their offset.
    ahead: Option<(u64, Bytes)>,
    header_offset: u64,
    /// The uncompressed and compressed size in the last header, which the crate keeps to itself.
    sizes: Option<(u64, u64)>,
    /// The crate passes on only the text of an error.
    failure: Option<Error>,
}

impl FileBytes {
    pub fn new(input: &Arc<Input>) -> Self {
        Self(Arc::new(Reads { input: Arc::clone(input), state: Mutex::default() }))
    }

    /// Makes a call into the crate that reads through `self`.
    pub fn guard<T>(&self, call: impl FnOnce() -> Result<T, ParquetError>) -> Outcome<T> {
        guard(call).map_err(|detail| lock(&self.0.state).failure.take().map_or_else(|| detail.into(), Trouble::Other))
    }

    /// The `len` bytes at `offset`, and up to [`HEADER_BYTES`] more.
    fn read_ahead(&self, offset: u64, len: usize) -> io::Result<Bytes> {
        let more = self.0.input.len.saturating_sub(offset.saturating_add(len as u64)).min(HEADER_BYTES as u64);
        self.0.input.read(offset, len.saturating_add(more as usize)).map(Bytes::from_owner).map_err(|error| {
            lock(&self.0.state).failure = Some(error);
            io::ErrorKind::Other.into()
        })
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
        let mut bytes = self.read_ahead(start, length)?;
        // A copy, so that the page's buffer is free for the next page as soon as it is decompressed.
        lock(&self.0.state).ahead = Some((start + length as u64, Bytes::copy_from_slice(&bytes[length..])));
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
        let ahead = lock(&self.file.0.state).ahead.take().filter(|(offset, _)| *offset == self.end);
        self.unread = ahead.map_or_else(|| self.file.read_ahead(self.end, 0), |(_, bytes)| Ok(bytes))?;
        if self.end == self.start {
            let mut state = lock(&self.file.0.state);
            (state.header_offset, state.sizes) = (self.start, page_sizes(&self.unread));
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
