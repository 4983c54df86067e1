//! A data page, made ready for reading any of its rows.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::Page;
use planrun_batch::Outcome;

use crate::chunk::lock;
use crate::codec::decompress;
use crate::decode::{Cursor, Form, Hybrid, Plain, TOO_SHORT, Validity, bitmap, transcode};
use crate::leaf::Leaf;
use crate::page_reader::RawPage;

const LEVELS_OVERRUN: &str = "a page's definition levels are cut short";

pub struct DataPage {
    pub rows: Range<u64>,
    /// `None` where no row is NULL.
    pub validity: Option<Validity>,
    /// The values of the rows that are not NULL.
    pub body: Body,
    /// Where parts stopped reading, so that the parts of a huge page need not each walk it from its start.
    stops: Mutex<Vec<Cursor>>,
}

pub enum Body {
    Plain(Plain),
    /// Indices into the chunk's dictionary.
    Codes(Hybrid),
}

/// A page that one part is reading.
pub struct OpenPage {
    pub page: Arc<DataPage>,
    pub cursor: Cursor,
}

impl DataPage {
    pub fn new(raw: RawPage, rows: Range<u64>, leaf: &Leaf) -> Outcome<Self> {
        let (count, encoding) = ((rows.end - rows.start) as usize, raw.page.encoding());
        let (validity, values) = split(raw, count, leaf.descriptor.max_def_level().unsigned_abs().into())?;
        let count = validity.as_ref().map_or(count, |validity| validity.values_before(count));
        let body = match encoding {
            _ if count == 0 => Body::Plain(Plain::new(Bytes::new(), leaf.form, 0)?),
            Encoding::PLAIN => Body::Plain(Plain::new(values, leaf.form, count)?),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = values.first().filter(|&&width| width <= 32).ok_or("a page's codes have no valid width")?;
                Body::Codes(Hybrid::new(values.slice(1..), (*width).into()))
            }
            Encoding::RLE if leaf.form == Form::Bits => {
                let runs = values.get(size_of::<u32>()..).and_then(|runs| bitmap(runs, 1, count));
                Body::Plain(Plain::new(
                    bytemuck::cast_slice(&runs.ok_or(TOO_SHORT)?).to_vec().into(),
                    Form::Bits,
                    count,
                )?)
            }
            _ => Body::Plain(transcode(values, encoding, count, leaf)?),
        };
        Ok(Self { rows, validity, body, stops: Mutex::default() })
    }
}

/// The definition levels of a page, and the bytes of its values.
fn split(raw: RawPage, rows: usize, max_level: u32) -> Outcome<(Option<Validity>, Bytes)> {
    let validity = |levels: &[u8]| Validity::from_hybrid(levels, max_level, rows).ok_or(LEVELS_OVERRUN);
    match raw.page {
        Page::DataPage { buf, def_level_encoding, .. } => {
            let mut bytes = decompress(raw.codec, buf, raw.size)?;
            if max_level == 0 {
                return Ok((None, bytes));
            }
            if def_level_encoding != Encoding::RLE {
                let (validity, len) = Validity::from_bit_packed(&bytes, max_level, rows).ok_or(LEVELS_OVERRUN)?;
                return Ok((validity, bytes.split_off(len)));
            }
            let end = bytes.first_chunk().map(|&len| size_of::<u32>() + u32::from_le_bytes(len) as usize);
            let values = bytes.split_off(end.filter(|&end| end <= bytes.len()).ok_or(LEVELS_OVERRUN)?);
            Ok((validity(&bytes[size_of::<u32>()..])?, values))
        }
        Page::DataPageV2 { mut buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
            let (start, end) =
                (rep_levels_byte_len as usize, rep_levels_byte_len as usize + def_levels_byte_len as usize);
            if end > buf.len() {
                return Err(LEVELS_OVERRUN.into());
            }
            let codec = if is_compressed { raw.codec } else { CompressionCodec::UNCOMPRESSED };
            let values = decompress(codec, buf.split_off(end), raw.size.saturating_sub(end))?;
            Ok((if max_level == 0 { None } else { validity(&buf[start..])? }, values))
        }
        Page::DictionaryPage { .. } => Err("a dictionary comes after a data page".into()),
    }
}

impl OpenPage {
    /// Opens `page` for `row` and the rows after it.
    pub fn new(page: Arc<DataPage>, row: u64) -> Self {
        let row = (row - page.rows.start) as usize;
        let value = page.validity.as_ref().map_or(row, |validity| validity.values_before(row));
        let nearest =
            lock(&page.stops).iter().copied().filter(|stop| stop.value <= value).max_by_key(|stop| stop.value);
        Self { page, cursor: nearest.unwrap_or_default() }
    }
}

impl Drop for OpenPage {
    fn drop(&mut self) {
        if Arc::strong_count(&self.page) > 1 {
            lock(&self.page.stops).push(self.cursor);
        }
    }
}
