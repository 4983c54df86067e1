//! Reading bitmaps and little-endian words.

/// The whole bytes of a word that a shift by less than a byte leaves intact.
const PIECE: usize = 7;

/// For each byte, its bits as bytes.
const EXPANDED: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        table[at / 8][at % 8] = ((at / 8) >> (at % 8) & 1) as u8;
        at += 1;
    }
    table
};

/// Fills `bytes`, a multiple of eight, with 0 or 1 for each of `bits` from `start`.
pub fn expand_bits(bits: &[u8], start: usize, bytes: &mut [u8]) {
    for (piece, bytes) in bytes.as_chunks_mut::<8>().0.chunks_mut(PIECE).enumerate() {
        let word = word_at(bits, start / 8 + piece * PIECE) >> (start % 8);
        for (bytes, byte) in bytes.iter_mut().zip(word.to_le_bytes()) {
            *bytes = EXPANDED[usize::from(byte)];
        }
    }
}

/// The eight bytes at `at`, least significant first, with zeros past the end.
#[inline(always)]
pub fn word_at(bytes: &[u8], at: usize) -> u64 {
    #[cold]
    fn last_word(bytes: &[u8], at: usize) -> u64 {
        bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match bytes.get(at..at.wrapping_add(8)) {
        Some(word) => bytemuck::pod_read_unaligned(word),
        None => last_word(bytes, at),
    }
}
