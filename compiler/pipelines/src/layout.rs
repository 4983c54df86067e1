//! Where things go in a row of state.

use planrun_abi::{Physical, RowLayout, SqlType};

/// Where a value is in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its type.
    pub ty: SqlType,
    /// The offset of its physical form, which is zero for NULL.
    pub offset: usize,
    /// The offset of a byte that is 0 for NULL, if it can be NULL.
    pub valid: Option<usize>,
}

/// Lays out a row. Each part is aligned to its size, up to 8, and small parts fill the gaps that others leave.
#[derive(Default)]
pub(crate) struct Layout {
    width: usize,
    /// Unused ranges, each an offset and a size that it is aligned to.
    gaps: Vec<(usize, usize)>,
    strings: Vec<usize>,
}

impl Field {
    /// A 64-bit word that the runtime knows the offset of.
    pub(crate) const fn word(offset: usize) -> Self {
        Self { ty: SqlType::BigInt, offset, valid: None }
    }
}

impl Layout {
    /// A layout whose first `words` 64-bit words are taken.
    pub fn after_words(words: usize) -> Self {
        Self { width: 8 * words, ..Self::default() }
    }

    /// The offset of `size` new bytes: 1, 2, 4 or a multiple of 8.
    pub fn bytes(&mut self, size: usize) -> usize {
        let fitting = self.gaps.iter().enumerate().filter(|(_, gap)| gap.1 >= size).min_by_key(|(_, gap)| gap.1);
        let (offset, mut room) = match fitting.map(|(position, _)| position) {
            Some(position) => self.gaps.remove(position),
            None => {
                self.width += size.max(8);
                (self.width - size.max(8), size.max(8))
            }
        };
        while room > size {
            room /= 2;
            self.gaps.push((offset + room, room));
        }
        offset
    }

    /// The offset of a new value that is never NULL.
    pub fn value(&mut self, physical: Physical) -> usize {
        let offset = self.bytes(physical.width());
        if physical == Physical::Str {
            self.strings.push(offset);
        }
        offset
    }

    pub fn field(&mut self, ty: SqlType, nullable: bool) -> Field {
        Field { ty, offset: self.value(ty.physical()), valid: nullable.then(|| self.bytes(1)) }
    }

    /// The layout so far.
    pub fn finish(&self) -> RowLayout {
        RowLayout { width: self.width.max(8), strings: self.strings.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_parts_fill_gaps() {
        let mut layout = Layout::after_words(1);
        assert_eq!([1, 16, 4, 2, 1, 1].map(|size| layout.bytes(size)), [8, 16, 12, 10, 9, 32]);
        assert_eq!(layout.finish().width, 40);
    }
}
