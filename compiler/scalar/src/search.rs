//! Looking for constant bytes in a string. No byte outside the string is read.

use planc_machine::{Code, Int, Ty, Val};

use crate::string::least;

/// The bytes in a vector that every CPU has.
const LANES: u32 = 16;
/// The vectors in a round. Most strings need one round, so the loop's branch is predictable.
const BLOCKS: u32 = 64 / LANES;
/// The longest needle that is compared in line.
pub(crate) const MAX_INLINE: usize = 32;

/// Whether `needle`, which is not empty, is at `address`.
pub(crate) fn is_at<'c>(code: &Code<'_, 'c>, address: Val<'c>, needle: &[u8]) -> Val<'c> {
    same_bytes(code, address, code.bytes(needle), needle.len())
}

/// Whether the same `length` bytes, at least one, are at both addresses. LLVM folds the loads from a constant.
pub(crate) fn same_bytes<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>, length: usize) -> Val<'c> {
    if length > MAX_INLINE {
        return code.is_zero(code.memcmp(a, b, code.i64(length as i64)));
    }
    let width = (1 << length.ilog2()).min(8);
    let word = |address, at: usize| code.load(Ty::Int(8 * width as u32), code.at(address, at.min(length - width)));
    let differences = (0..length).step_by(width).map(|at| code.xor(word(a, at), word(b, at)));
    code.is_zero(differences.reduce(|a, b| code.or(a, b)).expect("there is a byte"))
}

/// The offset past the first `needle` that starts at `from` or later in the `length` bytes at `bytes`, or else -1.
pub(crate) fn find<'c>(code: &Code<'_, 'c>, [bytes, length, from]: [Val<'c>; 3], needle: &[u8]) -> Val<'c> {
    let name = needle.iter().fold("find_".to_owned(), |name, byte| name + &format!("{byte:02x}"));
    let helper = code.module().helper(&name, &[Ty::Ptr, Ty::I64, Ty::I64], Some(Ty::I64), |code| define(code, needle));
    code.call(helper, &[bytes, length, from], Ty::I64)
}

fn define(code: &Code<'_, '_>, needle: &[u8]) {
    let [bytes, length, from] = code.params();
    let starts = code.sub(length, code.i64(needle.len() as i64 - 1));
    let try_at = |at| {
        let end = code.add(at, code.i64(needle.len() as i64));
        code.when(is_at(code, code.offset(bytes, at), needle), || code.finish(Some(end)));
    };
    code.when(code.icmp(Int::SLT, starts, code.i64(LANES.into())), || {
        code.for_range(from, starts, try_at);
        code.finish(Some(code.i64(-1)));
    });
    let round = code.variable(from);
    code.repeat(|absent| {
        let base = round.get(code);
        code.leave_if(code.icmp(Int::SGE, base, starts), absent);
        let left = code.variable(candidates(code, bytes, base, starts, needle));
        code.repeat(|tried| {
            let bits = left.get(code);
            code.leave_if(code.is_zero(bits), tried);
            try_at(code.add(base, code.intrinsic("llvm.cttz", &[Ty::I64], &[bits, code.bool(true)])));
            left.set(code, code.and(bits, code.sub(bits, code.i64(1))));
        });
        round.set(code, code.add(base, code.i64(64)));
    });
    code.finish(Some(code.i64(-1)));
}

/// A bit for each of 64 offsets from `base` and below `starts` where the needle's first, middle and last bytes are.
fn candidates<'c>(code: &Code<'_, 'c>, bytes: Val<'c>, base: Val<'c>, starts: Val<'c>, needle: &[u8]) -> Val<'c> {
    const VECTOR: Ty = Ty::Vector { bits: 8, lanes: LANES };
    let mut probes = vec![0, needle.len() / 2, needle.len() - 1];
    probes.dedup();
    // A block that would pass the end starts early, and finds some offsets again.
    let last = code.sub(starts, code.i64(LANES.into()));
    let first = least(code, base, last);
    let mut all = code.i64(0);
    for block in 0..BLOCKS {
        let at = least(code, code.add(first, code.i64((block * LANES).into())), last);
        let hits = probes.iter().map(|&probe| {
            let found = code.load(VECTOR, code.at(code.offset(bytes, at), probe));
            code.eq(found, code.int(VECTOR, needle[probe].into()))
        });
        let hits = code.bitcast(hits.reduce(|a, b| code.and(a, b)).expect("there is a probe"), Ty::Int(LANES));
        all = code.or(all, code.shl(code.zext(hits, Ty::I64), code.sub(at, first)));
    }
    code.lshr(all, code.sub(base, first))
}
