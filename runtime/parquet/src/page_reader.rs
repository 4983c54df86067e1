//! The `parquet` crate's page reader, over reused buffers and our own decompression.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::CompressionCodec;
use parquet::column::page::{Page, PageReader as _};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use planrun_abi::Error;
use planrun_batch::{Outcome, guard};

use crate::codec;
use crate::file_bytes::FileBytes;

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
    pub fn new(bytes: FileBytes, chunk: &ColumnChunkMetaData, range: Range<u64>) -> Outcome<Self> {
        let codec = chunk.compression_codec();
        if codec == CompressionCodec::LZO {
            let name = bytes.name();
            return Err(
                Error::data(format!("{name} is compressed with LZO\nwrite it again with snappy or zstd")).into()
            );
        }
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
        let offset = self.bytes.last_header().offset;
        Ok(Header { offset, rows: header.num_levels.map(|levels| levels as u64) })
    }

    /// Passes over the page last peeked at.
    pub fn skip(&mut self) -> Outcome<()> {
        self.bytes.guard(|| self.pages.skip_next_page())
    }

    /// The page last peeked at.
    pub fn read(&mut self) -> Outcome<RawPage> {
        let sizes = self.bytes.last_header().sizes;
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
