//! Copying the many strings that need no escape, sixteen bytes at a time.

use planrun_abi::Str;

const BLOCK: usize = 16;

/// Appends `text`, which `view` describes, unless it has a special byte; and tells whether it did.
#[inline(always)]
pub fn copy_if_plain(out: &mut Vec<u8>, view: &Str, text: &str, is_special: impl Fn(u8) -> bool) -> bool {
    // Without a branch in it, this becomes a few vector comparisons.
    let any_special = |block: &[u8; BLOCK]| block.iter().fold(false, |found, &byte| found | is_special(byte));
    let (text, end) = (text.as_bytes(), out.len() + text.len());
    if view.is_inline() {
        let bytes = bytemuck::cast::<Str, u128>(*view) >> (8 * (size_of::<Str>() - Str::INLINE));
        let block = (bytes | PADDING[text.len()]).to_le_bytes();
        if any_special(&block) {
            return false;
        }
        out.extend_from_slice(&block);
        out.truncate(end);
        return true;
    }
    let last = text.last_chunk().copied().unwrap_or_else(|| {
        let mut halves = [0; BLOCK];
        halves[..BLOCK / 2].copy_from_slice(&text[..BLOCK / 2]);
        halves[BLOCK / 2..].copy_from_slice(&text[text.len() - BLOCK / 2..]);
        halves
    });
    if any_special(&last) || text.as_chunks().0.iter().any(any_special) {
        return false;
    }
    out.extend_from_slice(text);
    true
}

/// For each inline length, a letter in every byte past it: the zeros that pad a view may count as special.
const PADDING: [u128; Str::INLINE + 1] = {
    let mut padding = [0; Str::INLINE + 1];
    let mut len = 0;
    while len <= Str::INLINE {
        padding[len] = u128::from_le_bytes([b'a'; BLOCK]) << (8 * len);
        len += 1;
    }
    padding
};
