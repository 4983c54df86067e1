//! `snap` is the oracle.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{decode_fast, sole_literal};

#[derive(Clone, Debug)]
enum Piece {
    Noise(Vec<u8>),
    Again { back: usize, len: usize },
    Ascending { start: u64, step: u64, count: u64 },
    Words(Vec<u32>),
}

fn piece() -> impl Strategy<Value = Piece> {
    prop_oneof![
        8 => vec(any::<u8>(), 1..12).prop_map(Piece::Noise),
        1 => vec(any::<u8>(), 50..300).prop_map(Piece::Noise),
        12 => (1..3000usize, 4..20usize).prop_map(|(back, len)| Piece::Again { back, len }),
        2 => (1..70usize, 4..200usize).prop_map(|(back, len)| Piece::Again { back, len }),
        1 => (any::<u64>(), 0..18u32, 0..300u64).prop_map(|(start, bits, count)| Piece::Ascending { start, step: 1 << bits | 1, count }),
        1 => (12..32u32).prop_flat_map(|bits| vec(0..1u32 << bits, 0..1500)).prop_map(Piece::Words),
    ]
}

fn content() -> impl Strategy<Value = Vec<u8>> {
    vec(piece(), 1..150).prop_map(|pieces| {
        let mut bytes = vec![0];
        for piece in pieces {
            match piece {
                Piece::Noise(noise) => bytes.extend(noise),
                Piece::Again { back, len } => {
                    (0..len).for_each(|_| bytes.push(bytes[bytes.len().saturating_sub(back)]))
                }
                Piece::Ascending { start, step, count } => {
                    bytes.extend((0..count).flat_map(|index| start.wrapping_add(index * step).to_le_bytes()));
                }
                Piece::Words(words) => bytes.extend(words.into_iter().flat_map(|word| u64::from(word).to_le_bytes())),
            }
        }
        bytes
    })
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_snap_writes_is_read_back(content in content()) {
        let stream = compress(&content);
        let decoded = decode_fast(&stream, content.len());
        prop_assert_eq!(decoded.as_deref(), planrun_batch::has_avx2().then_some(&content[..]));
        prop_assert!(sole_literal(&stream, content.len()).is_none_or(|literal| literal == content));
    }

    #[test]
    fn a_changed_stream_is_refused_or_read_as_snap_reads_it(content in content(), changes in vec(any::<(usize, u8)>(), 20)) {
        let stream = compress(&content);
        for (at, byte) in changes {
            let mut changed = stream.clone();
            changed[at % stream.len()] = byte;
            if let Some(decoded) = decode_fast(&changed, content.len()) {
                prop_assert_eq!(&decoded[..], snap::raw::Decoder::new().decompress_vec(&changed).unwrap());
            }
            prop_assert!(decode_fast(&stream[..at % stream.len()], content.len()).is_none());
        }
    }
}

#[test]
fn bytes_that_do_not_compress_are_one_literal() {
    let content: Vec<u8> = (0..=255).collect();
    assert_eq!(sole_literal(&compress(&content), content.len()), Some(&content[..]));
}
