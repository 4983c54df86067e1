//! A chunk's dictionary, as entries for codes to refer to, or as a store to copy values from.

use std::sync::{Arc, OnceLock};

use parquet::basic::Encoding;
use parquet::column::page::Page;
use planrun_abi::Physical;
use planrun_batch::{Dictionary, Fit, Outcome, Values};

use crate::codec::decompress;
use crate::decode::{Cursor, Form, Picks, Plain};
use crate::page_reader::RawPage;

/// More numbers than this are cheaper to fit and compute on row by row than entry by entry.
const MOST_CODED_NUMBERS: usize = 4096;

pub struct DictionaryPage {
    plain: Plain,
    entries: usize,
    /// The declared values, without an entry for NULL and with one. `None` where any entry does not fit.
    coded: [OnceLock<Option<Arc<Dictionary>>>; 2],
    /// The stored values, where the page's own have no fixed width.
    indexed: OnceLock<Outcome<Plain>>,
}

impl DictionaryPage {
    pub fn new(raw: RawPage, form: Form) -> Outcome<Self> {
        let Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY, .. } =
            raw.page
        else {
            return Err("its dictionary is not plainly encoded".into());
        };
        let entries = num_values as usize;
        let plain = Plain::new(decompress(raw.codec, buf, raw.size)?, form, entries)?;
        Ok(Self { plain, entries, coded: Default::default(), indexed: OnceLock::new() })
    }

    /// The number of entries, which is also the code of NULL.
    pub fn entries(&self) -> usize {
        self.entries
    }

    /// The entries as declared values, if rows are to be delivered as codes.
    ///
    /// They are not if an entry does not fit, since that is an error only once a row uses it.
    pub fn coded(&self, fit: &Fit, with_null: bool) -> Option<&Arc<Dictionary>> {
        if self.entries > MOST_CODED_NUMBERS && fit.stored().physical != Physical::Str {
            return None;
        }
        self.coded[usize::from(with_null)].get_or_init(|| self.convert(fit, with_null)).as_ref()
    }

    /// Writes the stored values that `codes` stand for to `out`, from position `at`.
    pub fn decode(&self, codes: &[u32], out: &mut Values, at: usize) -> Outcome<()> {
        let plain = match self.plain.has_fixed_width() {
            true => &self.plain,
            false => self.indexed.get_or_init(|| self.plain.indexed(self.entries)).as_ref().map_err(Clone::clone)?,
        };
        plain.decode(&mut Cursor::default(), Picks::Listed { positions: codes, shift: 0 }, out, at).map(drop)
    }

    fn convert(&self, fit: &Fit, with_null: bool) -> Option<Arc<Dictionary>> {
        let mut values = Values::new(fit.declared().ty.physical(), self.entries + usize::from(with_null));
        let (mut scratch, all) = (None, Picks::Run { start: 0, len: self.entries });
        let known_text =
            self.plain.decode(&mut Cursor::default(), all, fit.target(&mut scratch, &mut values), 0).ok()?;
        // SAFETY: the strings lie in the page, and `decode` tells whether they are UTF-8.
        unsafe { fit.finish(&scratch, &mut values, self.entries, known_text) }.ok()?;
        if with_null {
            values.set(self.entries, None);
        }
        let strings = (values.physical() == Physical::Str).then(|| Box::new(self.plain.clone()) as _);
        Some(Dictionary::new(values, strings))
    }
}
