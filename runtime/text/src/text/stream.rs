//! Decompression and decoding.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use planrun_abi::{Error, Result};
use planrun_batch::Input;

use super::Bytes;

const BUFFER: usize = 64 << 10;
/// What `zstd --long=31` writes.
const LARGEST_ZSTD_WINDOW_LOG: u32 = 31;

/// The text of `input`. Its magic number tells the compression, and a byte-order mark overrides `encoding`.
pub(super) fn open(input: &Arc<Input>, encoding: &'static Encoding, position: &Arc<AtomicU64>) -> Result<Bytes> {
    let mut head = vec![0; input.len.min(4) as usize];
    input.read_into(0, &mut head)?;
    let file =
        || BufReader::with_capacity(BUFFER, FileReader { input: Arc::clone(input), position: Arc::clone(position) });
    let mut decompressed: Option<Box<dyn Read + Send>> = match head[..] {
        [0x1f, 0x8b, ..] => Some(Box::new(flate2::bufread::MultiGzDecoder::new(file()))),
        // A frame, or a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            let mut decoder = zstd::Decoder::with_buffer(file()).map_err(|error| explain(error, input))?;
            decoder.window_log_max(LARGEST_ZSTD_WINDOW_LOG).map_err(|error| explain(error, input))?;
            Some(Box::new(decoder))
        }
        _ => None,
    };
    if let Some(reader) = &mut decompressed {
        let len = fill(reader, &mut head, input)?;
        head.truncate(len);
    }
    let (encoding, mark) = Encoding::for_bom(&head).unwrap_or((encoding, 0));
    let bytes: Box<dyn Read + Send> = match decompressed {
        None if encoding == UTF_8 => return Ok(Bytes::InPlace { mark: mark as u64 }),
        None => {
            position.store(mark as u64, Ordering::Relaxed);
            Box::new(file())
        }
        Some(reader) => Box::new(Cursor::new(head.split_off(mark)).chain(reader)),
    };
    if encoding == UTF_8 {
        return Ok(Bytes::Streamed(bytes));
    }
    let decoding = Decoding {
        bytes: BufReader::with_capacity(BUFFER, bytes),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        file: input.name.clone(),
        line: 1,
    };
    // The buffer gives the decoder room for a whole character, however little is asked for.
    Ok(Bytes::Streamed(Box::new(BufReader::with_capacity(BUFFER, decoding))))
}

/// Reads until `buffer` is full or the text ends, and returns the length read.
pub(super) fn fill(reader: &mut dyn Read, buffer: &mut [u8], input: &Input) -> Result<usize> {
    let mut len = 0;
    while len < buffer.len() {
        match reader.read(&mut buffer[len..]).map_err(|error| explain(error, input))? {
            0 => break,
            more => len += more,
        }
    }
    Ok(len)
}

/// Errors of our own pass through the decompressors. Any other is theirs.
fn explain(error: io::Error, input: &Input) -> Error {
    error.downcast::<Error>().unwrap_or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => input.damaged("its compressed data is cut short"),
        _ => input.damaged(format_args!("it cannot be decompressed ({error})")),
    })
}

struct FileReader {
    input: Arc<Input>,
    position: Arc<AtomicU64>,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = self.position.load(Ordering::Relaxed);
        let len = (self.input.len - position).min(buffer.len() as u64) as usize;
        self.input.read_into(position, &mut buffer[..len]).map_err(io::Error::other)?;
        self.position.store(position + len as u64, Ordering::Relaxed);
        Ok(len)
    }
}

struct Decoding {
    bytes: BufReader<Box<dyn Read + Send>>,
    /// `None` after the end.
    decoder: Option<Decoder>,
    file: String,
    line: usize,
}

impl Read for Decoding {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.bytes.fill_buf()?;
            let last = bytes.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, buffer, last);
            self.bytes.consume(read);
            self.line += memchr::memchr_iter(b'\n', &buffer[..written]).count();
            match result {
                DecoderResult::Malformed(..) => {
                    return Err(io::Error::other(Error::data(format!(
                        "{}, line {}: the text is not valid {}\ncheck the encoding option, and that the file is whole",
                        self.file,
                        self.line,
                        decoder.encoding().name()
                    ))));
                }
                DecoderResult::InputEmpty if last => self.decoder = None,
                _ => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
