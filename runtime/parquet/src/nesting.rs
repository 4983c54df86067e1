//! Measuring how deeply a footer's schema nests, since the `parquet` crate builds it by recursion without a limit.

use crate::decode::varint;

/// The ids of `FileMetaData.schema` and `SchemaElement.num_children`.
const SCHEMA: u64 = 2;
const NUM_CHILDREN: u64 = 5;
/// Nothing that comes before the end of the schema is made of parts within parts to this depth.
const DEEPEST_VALUE: usize = 16;

/// The most groups that any field lies within, the root included. `None` if the footer is damaged.
pub fn depth(footer: &[u8]) -> Option<usize> {
    let (mut thrift, mut id) = (Thrift { bytes: footer, at: 0 }, 0);
    loop {
        match thrift.field(&mut id)? {
            kind::LIST if id == SCHEMA => break,
            kind => thrift.skip(kind, 0)?,
        }
    }
    // Elements come depth first. For each open group, this holds its children that are yet to come.
    let (mut open, mut deepest) = (Vec::<u64>::new(), 0);
    for _ in 0..thrift.list()?.1 {
        while open.pop_if(|left| *left == 0).is_some() {}
        deepest = deepest.max(open.len());
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        open.push(thrift.children()?);
    }
    Some(deepest)
}

/// The type codes of Thrift's compact protocol.
mod kind {
    pub const STOP: u8 = 0;
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const I8: u8 = 3;
    pub const I16: u8 = 4;
    pub const I64: u8 = 6;
    pub const BINARY: u8 = 8;
    pub const LIST: u8 = 9;
    pub const STRUCT: u8 = 12;
}

struct Thrift<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Thrift<'_> {
    fn children(&mut self) -> Option<u64> {
        let (mut id, mut children) = (0, 0);
        loop {
            match self.field(&mut id)? {
                kind::STOP => return Some(children),
                _ if id == NUM_CHILDREN => children = self.varint()? / 2,
                kind => self.skip(kind, 0)?,
            }
        }
    }

    /// Reads a field's header, which moves `id` on, and returns its kind.
    fn field(&mut self, id: &mut u64) -> Option<u8> {
        let (kind, step) = self.nibbles()?;
        *id = if step == 0 && kind != kind::STOP { self.varint()? / 2 } else { id.wrapping_add(step) };
        Some(kind)
    }

    /// Reads a list's header, and returns the kind and number of its items.
    fn list(&mut self) -> Option<(u8, u64)> {
        let (kind, len) = self.nibbles()?;
        Some((kind, if len == 15 { self.varint()? } else { len }))
    }

    /// Passes over a value. Parquet has no use for Thrift's sets and maps, nor for doubles this early.
    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            kind::TRUE | kind::FALSE => {}
            kind::I8 => _ = self.nibbles()?,
            kind::I16..=kind::I64 => _ = self.varint()?,
            kind::BINARY => {
                let len = self.varint()? as usize;
                self.at = self.at.checked_add(len).filter(|&end| end <= self.bytes.len())?;
            }
            kind::LIST if depth < DEEPEST_VALUE => {
                // A boolean in a list takes a byte of its own.
                let (kind, len) = self.list()?;
                let kind = if kind <= kind::FALSE { kind::I8 } else { kind };
                (0..len).try_for_each(|_| self.skip(kind, depth + 1))?;
            }
            kind::STRUCT if depth < DEEPEST_VALUE => {
                while let kind @ 1.. = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn nibbles(&mut self) -> Option<(u8, u64)> {
        let byte = *self.bytes.get(self.at)?;
        self.at += 1;
        Some((byte & 15, (byte >> 4).into()))
    }

    fn varint(&mut self) -> Option<u64> {
        varint(self.bytes, &mut self.at)
    }
}
