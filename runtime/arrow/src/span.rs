//! One buffer of an array, wherever its bytes are.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_buffer::Buffer;
use arrow_ipc::CompressionType;
use bytes::Bytes;
use planrun_abi::Error;
use planrun_batch::{Input, Outcome, Trouble};

pub const TOO_SHORT: &str = "a buffer is too short for its array";

pub enum Span {
    Memory(Buffer),
    File(FileSpan),
}

pub struct FileSpan {
    input: Arc<Input>,
    offset: u64,
    len: usize,
    codec: Option<CompressionType>,
    whole: OnceLock<Outcome<Buffer>>,
}

impl Span {
    pub fn in_file(input: &Arc<Input>, offset: u64, len: usize, codec: Option<CompressionType>) -> Self {
        Self::File(FileSpan { input: Arc::clone(input), offset, len, codec, whole: OnceLock::new() })
    }

    /// The bytes of `range`. No others are read unless the buffer is compressed.
    pub fn get(&self, range: Range<usize>) -> Outcome<Buffer> {
        let len = range.end.checked_sub(range.start).ok_or(TOO_SHORT)?;
        match self {
            Self::File(span) if span.codec.is_none() && span.whole.get().is_none() && range.end <= span.len => {
                Ok(shared(span.input.read(span.offset + range.start as u64, len)?))
            }
            _ => match self.whole()? {
                whole if range.end <= whole.len() => Ok(whole.slice_with_length(range.start, len)),
                _ => Err(TOO_SHORT.into()),
            },
        }
    }

    /// All the bytes, which stay in memory from now on.
    pub fn whole(&self) -> Outcome<&Buffer> {
        match self {
            Self::Memory(buffer) => Ok(buffer),
            Self::File(span) => span.whole.get_or_init(|| span.load()).as_ref().map_err(Trouble::clone),
        }
    }
}

impl FileSpan {
    /// A compressed buffer starts with its true length, or with -1 if it was left as it is.
    fn load(&self) -> Outcome<Buffer> {
        let stored = shared(self.input.read(self.offset, self.len)?);
        let Some(codec) = self.codec.filter(|_| !stored.is_empty()) else { return Ok(stored) };
        let (&len, compressed) = stored.split_first_chunk().ok_or(TOO_SHORT)?;
        let greatest_ratio = match codec {
            CompressionType::LZ4_FRAME => 256,
            CompressionType::ZSTD => 32 << 10,
            _ => return Err(Error::data(format!("{} is compressed in an unknown way", self.input.name)).into()),
        };
        let len = match i64::from_le_bytes(len) {
            -1 => return Ok(stored.slice(size_of::<i64>())),
            len => usize::try_from(len).ok().filter(|&len| len <= compressed.len() * greatest_ratio),
        };
        let mut buffer = planrun_batch::Buffer::new(len.ok_or("a buffer claims more bytes than it can hold")?);
        let filled = match codec {
            _ if buffer.is_empty() => Ok(0),
            CompressionType::ZSTD => zstd::bulk::decompress_to_buffer(compressed, &mut buffer),
            _ => lz4_flex::frame::FrameDecoder::new(compressed).read_exact(&mut buffer).map(|()| buffer.len()),
        };
        buffer.truncate(filled.map_err(|error| format!("a buffer cannot be decompressed ({error})"))?);
        Ok(shared(buffer))
    }
}

fn shared(buffer: planrun_batch::Buffer) -> Buffer {
    Bytes::from_owner(buffer).into()
}
