//! Decompression into reused buffers, for the two codecs that nearly all files use.

use std::cell::RefCell;

use bytes::Bytes;
use parquet::basic::CompressionCodec;
use planrun_batch::{Buffer, Outcome};
use zstd::bulk::Decompressor;

use crate::snappy;

thread_local! {
    static ZSTD: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Whether [`decompress`] handles the codec. The `parquet` crate handles the others.
pub fn is_ours(codec: CompressionCodec) -> bool {
    matches!(codec, CompressionCodec::UNCOMPRESSED | CompressionCodec::SNAPPY | CompressionCodec::ZSTD)
}

/// A bound on the bytes that one compressed byte can stand for.
pub fn greatest_ratio(codec: CompressionCodec) -> u64 {
    match codec {
        CompressionCodec::SNAPPY => 22,
        CompressionCodec::LZ4 | CompressionCodec::LZ4_RAW => 256,
        CompressionCodec::GZIP => 1032,
        CompressionCodec::ZSTD => 32 << 10,
        _ => 2 << 20,
    }
}

/// The `size` bytes that `compressed` stands for.
pub fn decompress(codec: CompressionCodec, compressed: Bytes, size: usize) -> Outcome<Bytes> {
    let buffer = match codec {
        CompressionCodec::UNCOMPRESSED => return Ok(compressed),
        _ if size == 0 => return Ok(Bytes::new()),
        CompressionCodec::SNAPPY => match snappy::sole_literal(&compressed, size) {
            Some(literal) => return Ok(compressed.slice_ref(literal)),
            None => snappy::decompress(&compressed, size)?,
        },
        _ => {
            let mut buffer = Buffer::new(size);
            let written = ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(&compressed, &mut buffer[..]));
            buffer.truncate(written.map_err(|error| format!("a page cannot be decompressed ({error})"))?);
            buffer
        }
    };
    if buffer.len() != size {
        return Err("a page is shorter than its header says".into());
    }
    Ok(Bytes::from_owner(buffer))
}
