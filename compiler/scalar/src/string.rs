//! String views, laid out as [`Str`].

use planc_machine::{Code, Int, Ty, Val};
use planrun_abi::{Cell, Str};

use crate::SqlValue;
use crate::search::{MAX_INLINE, same_bytes};

/// The bytes of a view that come before its text.
const LENGTH_BYTES: usize = 4;
/// The bytes of text that every view holds itself.
pub(crate) const PREFIX_BYTES: usize = 4;

/// The two 64-bit words of a string's data.
#[derive(Clone, Copy, Debug)]
pub struct View<'c> {
    /// The length, below the first four bytes.
    pub head: Val<'c>,
    /// The next eight bytes of a short string, or the address of a long one.
    pub tail: Val<'c>,
}

/// Seven bytes of a string from `offset`, big-endian and padded with zeros, above a byte that holds how many are left
/// from `offset`, up to 8. Strings that agree before `offset` sort as these words do, or else by later words.
pub fn string_word<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>, offset: Val<'c>) -> Val<'c> {
    let view = View::split(code, value.data);
    let (length, is_long) = (view.length(code), view.is_long(code));
    let offset = least(code, code.zext(offset, Ty::I64), length);
    let bits = |bytes| code.shl(bytes, code.i64(3));

    let skipped = code.zext(bits(least(code, offset, code.i64(Str::INLINE as i64))), Ty::I128);
    let short = code.trunc(code.lshr(code.lshr(value.data, code.int(Ty::I128, 32)), skipped), Ty::I64);

    // A load near the end starts early, so that it stays inside the string. A short string loads from a stand-in.
    let start = least(code, offset, code.sub(length, code.i64(8)));
    let address = code.select(is_long, code.offset(view.address(code), start), code.bytes(&[0; 8]));
    let early = code.and(bits(code.sub(offset, start)), code.i64(63));
    let long = code.lshr(code.load(Ty::I64, address), early);

    let left = least(code, code.sub(length, offset), code.i64(8));
    let word = code.and(byte_swap(code, code.select(is_long, long, short)), code.i64(!0xff));
    code.select(code.is_zero(left), left, code.or(word, left))
}

impl<'c> View<'c> {
    /// The words of a string's data.
    pub fn split(code: &Code<'_, 'c>, data: Val<'c>) -> Self {
        let tail = code.trunc(code.lshr(data, code.like(data, 64)), Ty::I64);
        Self { head: code.trunc(data, Ty::I64), tail }
    }

    /// The data of a string.
    pub fn join(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.or(code.shl(code.zext(self.tail, Ty::I128), code.int(Ty::I128, 64)), code.zext(self.head, Ty::I128))
    }

    /// The length in bytes, in 64 bits.
    pub fn length(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.and(self.head, code.i64(u32::MAX.into()))
    }

    /// Whether the bytes lie outside the view.
    pub fn is_long(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.icmp(Int::UGT, code.trunc(self.head, Ty::I32), code.i32(Str::INLINE as i32))
    }

    /// The address of a long string's bytes.
    pub fn address(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.bitcast(self.tail, Ty::Ptr)
    }

    /// The address of any string's bytes. Those of a short one last until this code runs again.
    pub fn bytes(self, code: &Code<'_, 'c>) -> Val<'c> {
        let copy = code.stack(size_of::<Str>());
        code.store(copy, self.head);
        code.store(code.at(copy, 8), self.tail);
        code.select(self.is_long(code), self.address(code), code.at(copy, LENGTH_BYTES))
    }

    pub(crate) fn constant(code: &Code<'_, 'c>, bytes: &[u8]) -> Self {
        let [head, tail] = Cell::new(Str::new(bytes)).get::<[i64; 2]>().map(|word| code.i64(word));
        Self { head, tail: if bytes.len() > Str::INLINE { code.bitcast(code.bytes(bytes), Ty::I64) } else { tail } }
    }

    /// The first four bytes, padded with zeros, in 32 bits.
    pub(crate) fn prefix(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.trunc(code.lshr(self.head, code.i64(32)), Ty::I32)
    }

    pub(crate) fn equals(self, code: &Code<'_, 'c>, other: Self) -> Val<'c> {
        let (heads, tails) = (code.eq(self.head, other.head), code.eq(self.tail, other.tail));
        let identical = code.and(heads, tails);
        if [self, other].iter().any(|view| view.is_long(code).constant() == Some(0)) {
            return identical;
        }
        if let Some(length) = other.length(code).constant().filter(|&length| length <= MAX_INLINE as u64) {
            // Comparing a literal with itself costs less than a branch.
            let own = code.select(heads, self.address(code), other.address(code));
            return code.and(heads, same_bytes(code, own, other.address(code), length as usize));
        }
        let undecided = code.and(code.and(heads, code.not(tails)), self.is_long(code));
        let bytes = || code.is_zero(code.memcmp(self.address(code), other.address(code), other.length(code)));
        code.choose(undecided, bytes, || identical)
    }

    /// -1, 0 or 1.
    pub(crate) fn order(self, code: &Code<'_, 'c>, other: Self) -> Val<'c> {
        let [a, b] = [self, other].map(|view| byte_swap(code, view.prefix(code)));
        let rest = || {
            let helper = code.module().helper("order_strings", &[Ty::I64; 4], Some(Ty::I32), order_after_prefix);
            code.call(helper, &[self.head, self.tail, other.head, other.tail], Ty::I32)
        };
        code.choose(code.eq(a, b), rest, || three_way(code, a, b))
    }
}

/// The lesser of two signed integers.
pub(crate) fn least<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
    code.intrinsic("llvm.smin", &[a.ty()], &[a, b])
}

/// Defines the order of two strings whose prefixes are equal.
fn order_after_prefix(code: &Code<'_, '_>) {
    let [a_head, a_tail, b_head, b_tail] = code.params();
    let (a, b) = (View { head: a_head, tail: a_tail }, View { head: b_head, tail: b_tail });
    let (a_length, b_length) = (a.length(code), b.length(code));
    let by_bytes = code.choose(
        code.or(a.is_long(code), b.is_long(code)),
        || {
            let sign = code.memcmp(a.bytes(code), b.bytes(code), least(code, a_length, b_length));
            code.or(code.ashr(sign, code.i32(31)), code.zext(code.is_set(sign), Ty::I32))
        },
        || three_way(code, byte_swap(code, a.tail), byte_swap(code, b.tail)),
    );
    code.finish(Some(code.select(code.is_zero(by_bytes), three_way(code, a_length, b_length), by_bytes)));
}

/// -1, 0 or 1 for two unsigned integers.
fn three_way<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
    code.sub(code.zext(code.icmp(Int::UGT, a, b), Ty::I32), code.zext(code.icmp(Int::ULT, a, b), Ty::I32))
}

fn byte_swap<'c>(code: &Code<'_, 'c>, word: Val<'c>) -> Val<'c> {
    code.intrinsic("llvm.bswap", &[word.ty()], &[word])
}
