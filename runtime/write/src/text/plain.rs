//! Copying the many strings that need no escape, sixteen bytes at a time.

use planrun_abi::Str;

type Block = [u8; size_of::<Str>()];

/// Where the bytes of a short string start in its view.
const INLINE_START: usize = size_of::<Str>() - Str::INLINE;

/// For each inline length, 1 at the places of a view that hold the string.
static IN_USE: [Block; Str::INLINE + 1] = {
    let mut in_use = [[0; _]; _];
    let mut len = 1;
    while len <= Str::INLINE {
        in_use[len] = in_use[len - 1];
        in_use[len][INLINE_START + len - 1] = 1;
        len += 1;
    }
    in_use
};

/// Appends `text`, which `view` describes, unless it has a special byte; and tells whether it did.
#[inline(always)]
pub fn copy_if_plain(out: &mut Vec<u8>, view: &Str, text: &str, is_special: impl Fn(u8) -> bool + Copy) -> bool {
    let (text, end) = (text.as_bytes(), out.len() + text.len());
    if view.is_inline() {
        let block: &Block = bytemuck::cast_ref(view);
        if any_special(block, &IN_USE[text.len()], is_special) {
            return false;
        }
        out.extend_from_slice(&block[INLINE_START..]);
        out.truncate(end);
        return true;
    }
    let in_block = |block: &Block| any_special(block, &[1; _], is_special);
    let found = match text.last_chunk() {
        Some(last) => in_block(last) || text.as_chunks().0.iter().any(in_block),
        None => text.iter().any(|&byte| is_special(byte)),
    };
    if !found {
        out.extend_from_slice(text);
    }
    !found
}

/// Without a branch in it, this becomes a few vector comparisons.
#[inline(always)]
fn any_special(block: &Block, in_use: &Block, is_special: impl Fn(u8) -> bool) -> bool {
    let mut found = 0;
    for (&byte, &in_use) in block.iter().zip(in_use) {
        found |= u8::from(is_special(byte)) & in_use;
    }
    found != 0
}
