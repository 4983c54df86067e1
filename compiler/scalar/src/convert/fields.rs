//! One field, or several side by side, as words of eight characters. The first character is a word's lowest byte.

use planc_machine::{Code, Int, Ty, Val};
use planrun_abi::FieldSpan;

/// A value for each field, which means nothing unless it is `valid`.
pub(super) struct Converted<'c> {
    pub value: Val<'c>,
    pub valid: Val<'c>,
}

/// Its values are vectors with a lane for each field, or plain integers where there is one.
pub(super) struct Fields<'a, 'c> {
    pub code: &'a Code<'a, 'c>,
    /// In 64 bits.
    pub len: Val<'c>,
    /// The address of each field, and the address past it.
    pub starts: Vec<Val<'c>>,
    pub ends: Vec<Val<'c>>,
}

/// A word of up to eight characters.
pub(super) fn word(text: &[u8]) -> u64 {
    text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A word with `byte` in every place.
pub(super) const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

impl<'a, 'c> Fields<'a, 'c> {
    pub fn new(code: &'a Code<'a, 'c>, text: Val<'c>, spans: Val<'c>, lanes: u32) -> Self {
        let addresses = |within: usize| {
            let offset = |lane| code.load(Ty::I32, code.at(spans, lane * size_of::<FieldSpan>() + within));
            (0..lanes as usize).map(|lane| code.offset(text, code.zext(offset(lane), Ty::I64))).collect()
        };
        let (start, end) = (std::mem::offset_of!(FieldSpan, start), std::mem::offset_of!(FieldSpan, end));
        let mut fields = Self { code, len: spans, starts: addresses(start), ends: addresses(end) };
        let pairs = code.load(fields.ty(64), spans);
        fields.len = code.sub(fields.shr(pairs, 32), fields.mask(pairs, u32::MAX.into()));
        fields
    }

    /// The type with so many bits for each field.
    pub fn ty(&self, bits: u32) -> Ty {
        if self.starts.len() == 1 { Ty::Int(bits) } else { Ty::Vector { bits, lanes: self.starts.len() as u32 } }
    }

    /// The word at an offset from each of `addresses`.
    pub fn words(&self, addresses: &[Val<'c>], offset: i64) -> Val<'c> {
        let load = |ty, address| self.code.load(ty, self.code.offset(address, self.code.i64(offset)));
        if let [address] = addresses {
            return load(Ty::I64, *address);
        }
        let mut parts: Vec<_> = addresses.iter().map(|&at| load(Ty::Vector { bits: 64, lanes: 1 }, at)).collect();
        while parts.len() > 1 {
            let lanes: Vec<i128> = (0..2 * (addresses.len() / parts.len()) as i128).collect();
            parts = parts.chunks(2).map(|pair| self.code.shuffle(pair[0], pair[1], &lanes)).collect();
        }
        parts[0]
    }

    /// Whether a condition holds of every field.
    pub fn all(&self, condition: Val<'c>) -> Val<'c> {
        self.code.is_zero(self.code.not(self.code.bitcast(condition, Ty::Int(self.starts.len() as u32))))
    }

    /// Whether all the conditions hold, field by field.
    pub fn every(&self, conditions: &[Val<'c>]) -> Val<'c> {
        conditions.iter().copied().reduce(|a, b| self.code.and(a, b)).expect("there is a condition")
    }

    /// A mask of a word's first `count` characters. Any count is allowed.
    pub fn first(&self, count: Val<'c>) -> Val<'c> {
        let half = self.half_shift(count);
        self.code.not(self.code.shl(self.code.shl(self.code.like(count, -1), half), half))
    }

    /// A mask of a word's last `count` characters. Any count is allowed.
    pub fn last(&self, count: Val<'c>) -> Val<'c> {
        let half = self.half_shift(count);
        self.code.not(self.code.lshr(self.code.lshr(self.code.like(count, -1), half), half))
    }

    /// The characters of a word as the numbers 0 to 9, where they are digits.
    pub fn digits(&self, word: Val<'c>) -> Val<'c> {
        self.code.xor(word, self.constant(word, repeated(b'0')))
    }

    /// Not zero if any of [`Self::digits`] is above 9.
    pub fn non_digits(&self, digits: Val<'c>) -> Val<'c> {
        let raised = self.code.add(digits, self.constant(digits, repeated(0x80 - 10)));
        self.mask(self.code.or(raised, digits), repeated(0x80))
    }

    /// The number that each pair of digits makes, in 16 bits each.
    pub fn pairs(&self, digits: Val<'c>) -> Val<'c> {
        self.join(digits, 8, 10)
    }

    /// The number that eight digits make.
    pub fn number(&self, digits: Val<'c>) -> Val<'c> {
        let fours = self.join(self.pairs(digits), 16, 100);
        self.code.add(self.times(self.mask(fours, u32::MAX.into()), 10_000), self.shr(fours, 32))
    }

    /// Whether `value` lies from `least` to `most`, as a signed number.
    pub fn within(&self, value: Val<'c>, least: i128, most: i128) -> Val<'c> {
        self.code.and(self.is(value, Int::SGE, least), self.is(value, Int::SLE, most))
    }

    pub fn is(&self, value: Val<'c>, how: Int, constant: i128) -> Val<'c> {
        self.code.icmp(how, value, self.code.like(value, constant))
    }

    /// Whether a word has the characters of `pattern`, in which `_` stands for any.
    pub fn matches(&self, value: Val<'c>, pattern: &[u8]) -> Val<'c> {
        let mask: Vec<u8> = pattern.iter().map(|&byte| if byte == b'_' { 0 } else { 0xff }).collect();
        self.is(self.mask(value, word(&mask)), Int::EQ, (word(pattern) & word(&mask)).into())
    }

    pub fn constant(&self, like: Val<'c>, bits: u64) -> Val<'c> {
        self.code.like(like, bits.into())
    }

    pub fn mask(&self, value: Val<'c>, bits: u64) -> Val<'c> {
        self.code.and(value, self.constant(value, bits))
    }

    pub fn shr(&self, value: Val<'c>, bits: u64) -> Val<'c> {
        self.code.lshr(value, self.constant(value, bits))
    }

    pub fn shl(&self, value: Val<'c>, bits: u64) -> Val<'c> {
        self.code.shl(value, self.constant(value, bits))
    }

    pub fn plus(&self, value: Val<'c>, constant: i128) -> Val<'c> {
        self.code.add(value, self.code.like(value, constant))
    }

    pub fn times(&self, value: Val<'c>, constant: i128) -> Val<'c> {
        self.code.mul(value, self.code.like(value, constant))
    }

    /// Half the bits of `count` characters, held to a word's eight. A shift by all 64 would be undefined.
    fn half_shift(&self, count: Val<'c>) -> Val<'c> {
        let code = self.code;
        // Vectors compare 32-bit lanes faster, and both halves of a small negative number are negative.
        let halves =
            if let Ty::Vector { lanes, .. } = count.ty() { Ty::Vector { bits: 32, lanes: 2 * lanes } } else { Ty::I64 };
        let bound = |name, value, limit| code.intrinsic(name, &[halves], &[value, code.int(halves, limit)]);
        let held = bound("llvm.smin", bound("llvm.smax", code.bitcast(count, halves), 0), 8);
        self.shl(code.bitcast(held, count.ty()), 2)
    }

    /// Joins each number of so many `bits` with the next, as `first * base + second`.
    fn join(&self, numbers: Val<'c>, bits: u32, base: i128) -> Val<'c> {
        let multiplier = base << bits | 1;
        let Ty::Vector { lanes, .. } = numbers.ty() else {
            let low_halves = u64::MAX / ((1 << bits) + 1);
            return self.mask(self.shr(self.times(numbers, multiplier), bits.into()), low_halves);
        };
        let doubled = self.code.bitcast(numbers, Ty::Vector { bits: 2 * bits, lanes: lanes * 32 / bits });
        self.code.bitcast(self.shr(self.times(doubled, multiplier), bits.into()), numbers.ty())
    }
}
