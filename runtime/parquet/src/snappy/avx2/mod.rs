//! A snappy decoder for AVX2, which chooses among four loops by what it has just met.

mod elements;
mod rounds;
mod vector;
mod words;

use self::elements::{LONGEST, Progress, ascending_words, element};
use self::rounds::Round;
pub use self::rounds::SPARE;
use self::words::Words;

/// The bytes of the stream to take an element at a time after a round that did not pay.
const RESPITE: usize = 4096;

/// Decodes the elements from `start` into `buffer`, which is [`SPARE`] longer than the output and shorter than 2 GiB.
///
/// `None` means that the stream is damaged, or has a copy with a four-byte offset, which compressors do not write.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn decode(stream: &[u8], start: usize, buffer: &mut [u8]) -> Option<()> {
    let size = buffer.len() - SPARE;
    let (mut at, mut round) = (Progress { read: start, written: 0 }, Round::new());
    let single = |buffer: &mut [u8], at| element(stream, buffer, at).filter(|at| at.written <= size);
    // The elements after a run of ascending words to take one by one: a carry breaks such a run, which then goes on.
    let mut patience = 0;
    let (mut words, mut in_words) = (None, false);
    while at.read < stream.len() {
        let before = at;
        at = ascending_words(stream, &mut buffer[..size], at);
        if at.written - before.written >= LONGEST || at.read == stream.len() {
            patience = 6;
        } else if patience > 0 || !Round::suits(&stream[at.read..]) {
            patience -= usize::from(patience > 0);
            at = single(buffer, at)?;
        } else if in_words {
            (at, in_words) = words.get_or_insert_with(Words::new).run(stream, buffer, size, at)?;
        } else {
            let before = at;
            at = round.run(stream, buffer, at)?;
            in_words = round.met_words(before, at);
            let respite = if round.paid(before, at) { 0 } else { stream.len().min(at.read + RESPITE) };
            while at.read < respite {
                at = single(buffer, at)?;
            }
        }
    }
    (at.written == size).then_some(())
}
