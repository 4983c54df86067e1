//! The values that a dictionary array's keys stand for.

use std::sync::{Arc, OnceLock};

use arrow_buffer::Buffer;
use planrun_batch::{Dictionary, Outcome, Trouble, Values};

use crate::array::{Array, Rows};
use crate::source::TableColumn;

/// One column's dictionary. Nothing is read of it until a row is.
pub struct Entries {
    /// Arrays with their lengths: a file may add to a dictionary in several messages.
    pieces: Vec<Arc<(Array, usize)>>,
    decoded: OnceLock<Outcome<Decoded>>,
}

pub struct Decoded {
    /// The number of entries, which is also the code of NULL.
    pub len: usize,
    /// The stored values, and then NULL.
    pub stored: Values,
    /// The declared values. `None` where one does not fit, which is an error only once a row uses it.
    pub coded: Option<Arc<Dictionary>>,
    _strings: Vec<Buffer>,
}

impl Entries {
    pub fn new(pieces: Vec<Arc<(Array, usize)>>) -> Arc<Self> {
        Arc::new(Self { pieces, decoded: OnceLock::new() })
    }

    pub fn decoded(&self, column: &TableColumn) -> Outcome<&Decoded> {
        self.decoded.get_or_init(|| self.decode(column)).as_ref().map_err(Trouble::clone)
    }

    fn decode(&self, TableColumn { leaf, fit }: &TableColumn) -> Outcome<Decoded> {
        let pieces = || self.pieces.iter().map(|piece| (&piece.0, piece.1)).filter(|&(_, len)| len > 0);
        let mut len = 0;
        for (array, entries) in pieces() {
            // An entry takes at least a bit, so this bounds the room made for them.
            array.buffer(0)?.get(entries / 8..entries / 8)?;
            len += entries;
        }
        let codes: Vec<u32> = (0..u32::try_from(len).map_err(|_| "a dictionary has too many entries")?).collect();
        let (mut stored, mut strings, mut done) = (Values::new(leaf.stored.physical, len + 1), Vec::new(), 0);
        for (array, entries) in pieces() {
            let mut piece = Values::new(leaf.stored.physical, entries);
            array.decode(leaf.layout, Rows::new(0..entries, None), &mut piece, &mut strings)?;
            (0..entries).for_each(|entry| stored.set(done + entry, piece.get(entry)));
            done += entries;
        }

        let nullable = fit.declared().nullable;
        let (mut declared, mut scratch) =
            (Values::new(fit.declared().ty.physical(), len + usize::from(nullable)), None);
        // SAFETY: the codes are those of `stored`, whose strings `strings` keeps alive.
        let fits = unsafe {
            fit.target(&mut scratch, &mut declared).gather(&stored, &codes);
            fit.finish(&scratch, &mut declared, len, false).is_ok()
        };
        stored.set(len, None);
        if nullable {
            declared.set(len, None);
        }
        let coded = fits.then(|| Dictionary::new(declared, Some(Box::new(strings.clone()))));
        Ok(Decoded { len, stored, coded, _strings: strings })
    }
}
