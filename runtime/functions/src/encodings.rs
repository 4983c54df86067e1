//! Digests, and other spellings of bytes and numbers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use sha1::Sha1;
use sha2::Sha256;

use crate::{Bytes, Call, Decimal, Rest, Result, Text, check_length, quoted};

/// All but the characters that RFC 3986 calls unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const CAPITAL_DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The multiplier of the hash that DuckDB gives.
const MIXER: u64 = 0xd6e8_feb8_6659_fd93;

natives!(
    /// The MD5 digest in hexadecimal.
    fn md5(call: &mut Call, text: &str) -> Text<'static> {
        write_digest(call.text, &Md5::digest(text))
    }
    /// The MD5 digest in hexadecimal.
    fn md5(call: &mut Call, bytes: &[u8]) -> Text<'static> {
        write_digest(call.text, &Md5::digest(bytes))
    }
    /// The SHA-1 digest in hexadecimal.
    fn sha1(call: &mut Call, text: &str) -> Text<'static> {
        write_digest(call.text, &Sha1::digest(text))
    }
    /// The SHA-1 digest in hexadecimal.
    fn sha1(call: &mut Call, bytes: &[u8]) -> Text<'static> {
        write_digest(call.text, &Sha1::digest(bytes))
    }
    /// The SHA-256 digest in hexadecimal.
    fn sha256(call: &mut Call, text: &str) -> Text<'static> {
        write_digest(call.text, &Sha256::digest(text))
    }
    /// The SHA-256 digest in hexadecimal.
    fn sha256(call: &mut Call, bytes: &[u8]) -> Text<'static> {
        write_digest(call.text, &Sha256::digest(bytes))
    }
    /// The UTF-8 bytes in hexadecimal.
    #[alias(to_hex)]
    fn hex(call: &mut Call, text: &str) -> Result<Text<'static>> {
        check_length(2 * text.len()).map(|()| write_hex(call.text, text.as_bytes()))
    }
    /// The bytes in hexadecimal.
    #[alias(to_hex)]
    fn hex(call: &mut Call, bytes: &[u8]) -> Result<Text<'static>> {
        check_length(2 * bytes.len()).map(|()| write_hex(call.text, bytes))
    }
    /// The 64 bits in hexadecimal.
    #[alias(to_hex)]
    fn hex(call: &mut Call, number: i64) -> Text<'static> {
        write_in_base(call.text, number.cast_unsigned(), 16, 1)
    }
    /// The 64 bits in binary.
    #[alias(to_binary)]
    fn bin(call: &mut Call, number: i64) -> Text<'static> {
        write_in_base(call.text, number.cast_unsigned(), 2, 1)
    }
    /// The bytes that hexadecimal digits spell.
    #[alias(from_hex)]
    fn unhex(call: &mut Call, text: &str) -> Result<Bytes> {
        for pair in text.as_bytes().rchunks(2).rev() {
            let byte = pair.iter().try_fold(0, |high, &digit| Some(high * 16 + char::from(digit).to_digit(16)?));
            call.bytes.push(byte.ok_or_else(|| format!("{} is not hexadecimal", quoted(text)))? as u8);
        }
        Ok(Bytes)
    }
    /// The bytes in Base64.
    #[alias(base64)]
    fn to_base64(call: &mut Call, bytes: &[u8]) -> Result<Text<'static>> {
        check_length(bytes.len() / 3 * 4)?;
        STANDARD.encode_string(bytes, call.text);
        Ok(Text::Written)
    }
    /// The bytes that Base64 spells.
    fn from_base64(call: &mut Call, text: &str) -> Result<Bytes> {
        STANDARD.decode_vec(text, call.bytes).map(|()| Bytes).map_err(|_| format!("{} is not Base64", quoted(text)))
    }
    /// The text's UTF-8 bytes.
    fn encode(text: &str) -> &[u8] {
        text.as_bytes()
    }
    /// The text that UTF-8 bytes spell.
    fn decode(bytes: &[u8]) -> Result<&str> {
        str::from_utf8(bytes).map_err(|_| format!("{} is not UTF-8", quoted(&String::from_utf8_lossy(bytes))))
    }
    /// With percent escapes, to go into a URL.
    fn url_encode(call: &mut Call, text: &str) -> Result<Text<'static>> {
        check_length(3 * text.len())?;
        call.text.extend(percent_encoding::utf8_percent_encode(text, RESERVED));
        Ok(Text::Written)
    }
    /// With percent escapes undone.
    fn url_decode(call: &mut Call, text: &str) -> Result<Text<'static>> {
        let decoded = percent_encoding::percent_decode_str(text).decode_utf8();
        call.text.push_str(&decoded.map_err(|_| format!("the escapes in {} do not spell UTF-8", quoted(text)))?);
        Ok(Text::Written)
    }
    /// The number in a base, with at least so many digits.
    fn _to_base(call: &mut Call, number: i64, base: i64, digits: i64) -> Result<Text<'static>> {
        if number < 0 || !(2..=36).contains(&base) || !(0..=64).contains(&digits) {
            return Err(format!(
                "cannot write {number} in base {base} with {digits} digits: \
                 the number must not be negative, the base is 2 to 36, and the digits are 0 to 64"
            ));
        }
        Ok(write_in_base(call.text, number as u64, base as u64, digits.max(1) as usize))
    }
    /// The hash of 64 bits.
    fn _hash(bits: i64) -> i64 {
        mix(bits.cast_unsigned()).cast_signed()
    }
    /// The hash of a decimal's digits.
    fn _hash(digits: Decimal) -> i64 {
        mix(digits.0 as u64 ^ mix((digits.0 >> 64) as u64)).cast_signed()
    }
    /// The hash of a float, in which all NaNs are one, as are both zeros.
    fn _hash(x: f64) -> i64 {
        mix(if x.is_nan() { f64::NAN } else { x + 0.0 }.to_bits()).cast_signed()
    }
    /// The hash of bytes.
    fn _hash(bytes: &[u8]) -> i64 {
        let start = 0xe17a_1465 ^ (bytes.len() as u64).wrapping_mul(0xc6a4_a793_5bd1_e995);
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        mix(bytes.chunks(8).fold(start, |hash, chunk| (hash ^ word(chunk)).wrapping_mul(MIXER))).cast_signed()
    }
    /// Hashes combined into one number that is not negative.
    fn _combine_hashes(hashes: Rest<i64>) -> Decimal {
        let combined = hashes.map(i64::cast_unsigned).reduce(|all, next| (all ^ all >> 32).wrapping_mul(MIXER) ^ next);
        Decimal(combined.unwrap_or(0).into())
    }
);

fn mix(bits: u64) -> u64 {
    let fold = |bits: u64| bits ^ bits >> 32;
    fold(fold(fold(bits).wrapping_mul(MIXER)).wrapping_mul(MIXER))
}

fn write_digest(out: &mut String, digest: &[u8]) -> Text<'static> {
    write_hex(out, digest);
    out.make_ascii_lowercase();
    Text::Written
}

fn write_hex(out: &mut String, bytes: &[u8]) -> Text<'static> {
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    out.extend(halves.map(|half| char::from(CAPITAL_DIGITS[usize::from(half)])));
    Text::Written
}

fn write_in_base(out: &mut String, number: u64, base: u64, fewest_digits: usize) -> Text<'static> {
    let digits = number.checked_ilog(base).map_or(0, |highest| highest + 1);
    out.extend(std::iter::repeat_n('0', fewest_digits.saturating_sub(digits as usize)));
    out.extend((0..digits).rev().map(|place| char::from(CAPITAL_DIGITS[(number / base.pow(place) % base) as usize])));
    Text::Written
}
