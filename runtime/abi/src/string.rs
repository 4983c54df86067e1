//! The 16-byte string view.

use bytemuck::{Pod, Zeroable};

/// A view of bytes: the length, then either up to 12 bytes padded with zeros, or 4 bytes and the address of all.
///
/// A view owns nothing. Short strings are always inline, so two of them are equal exactly when their views are.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Str {
    len: u32,
    prefix: [u8; 4],
    rest: u64,
}

impl Str {
    /// The longest string that is stored in the view itself.
    pub const INLINE: usize = 12;
    /// The longest string that a view can describe.
    pub const MAX_LEN: usize = i32::MAX as usize;

    /// A view of `bytes`, which are at most [`Self::MAX_LEN`] long.
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        let len = bytes.len();
        debug_assert!(len <= Self::MAX_LEN);
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"));
        let (prefix, rest) = match len {
            0 => (0, 0),
            1..4 => {
                let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
                (byte(0) | byte(len / 2) | byte(len - 1), 0)
            }
            4..8 => (word(0), u64::from(word(len - 4)) >> (8 * (8 - len))),
            8..=Self::INLINE => (word(0), u64::from(word(4)) | u64::from(word(len - 4)) << (8 * (len - 8))),
            _ => (word(0), bytes.as_ptr().expose_provenance() as u64),
        };
        Self { len: len as u32, prefix: prefix.to_le_bytes(), rest }
    }

    /// A view of `buffer[start..start + len]`. It needs no branch on the length unless the buffer ends within 12 bytes.
    #[inline]
    pub fn within(buffer: &[u8], start: usize, len: usize) -> Self {
        let bytes = &buffer[start..][..len];
        let Some(head) = buffer[start..].first_chunk::<12>() else { return Self::new(bytes) };
        let prefix = u32::from_le_bytes(head[..4].try_into().expect("four bytes"));
        let rest = u64::from_le_bytes(head[4..].try_into().expect("eight bytes"));
        let (prefix_mask, rest_mask) = MASKS[len.min(Self::INLINE)];
        let address = bytes.as_ptr().expose_provenance() as u64;
        let rest = std::hint::select_unpredictable(len <= Self::INLINE, rest & rest_mask, address);
        Self { len: len as u32, prefix: (prefix & prefix_mask).to_le_bytes(), rest }
    }

    /// The same long string, with its bytes at another address.
    #[inline]
    pub fn moved_to(self, bytes: *const u8) -> Self {
        debug_assert!(!self.is_inline());
        Self { rest: bytes.expose_provenance() as u64, ..self }
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether the length is 0.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the view holds the bytes itself.
    #[inline]
    pub fn is_inline(&self) -> bool {
        self.len() <= Self::INLINE
    }

    /// The bytes.
    ///
    /// # Safety
    /// The bytes that the view was made from must be alive and unchanged while the result is in use.
    #[inline]
    pub unsafe fn bytes(&self) -> &[u8] {
        let inline = std::ptr::from_ref(self).cast::<u8>().wrapping_add(4);
        let start = if self.is_inline() { inline } else { std::ptr::with_exposed_provenance(self.rest as usize) };
        // SAFETY: inline bytes are part of `self`, and the caller vouches for the others.
        unsafe { std::slice::from_raw_parts(start, self.len()) }
    }
}

/// For each inline length, the bits of `prefix` and `rest` that hold bytes of the string.
const MASKS: [(u32, u64); Str::INLINE + 1] = {
    let mut masks = [(0, 0); Str::INLINE + 1];
    let mut len = 0;
    while len <= Str::INLINE {
        let bits = (1u128 << (8 * len)) - 1;
        masks[len] = (bits as u32, (bits >> 32) as u64);
        len += 1;
    }
    masks
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_constructors_give_the_same_view_at_every_length() {
        let buffer = b"abcdefghijklmnopqrstuvwxyz";
        for len in 0..20 {
            let view = Str::new(&buffer[3..3 + len]);
            // SAFETY: `buffer` is static.
            assert_eq!(unsafe { view.bytes() }, &buffer[3..3 + len]);
            assert_eq!(bytemuck::bytes_of(&view), bytemuck::bytes_of(&Str::within(buffer, 3, len)));
        }
    }
}
