//! BLOBs: printable ASCII as it is, and any other byte as `\xHH`.

use planrun_abi::SqlType;

use crate::ParseError;

/// Appends the bytes that `text` spells to `out`.
pub fn parse_blob(mut text: &[u8], out: &mut Vec<u8>) -> Result<(), ParseError> {
    let wrong = ParseError::Spelling(SqlType::Blob);
    let hex = |digit: &u8| char::from(*digit).to_digit(16).ok_or(wrong);
    loop {
        let (byte, rest) = match text {
            [] => return Ok(()),
            [b'\\', b'x', high, low, rest @ ..] => ((hex(high)? << 4 | hex(low)?) as u8, rest),
            [b'\\' | 0x80.., ..] => return Err(wrong),
            [byte, rest @ ..] => (*byte, rest),
        };
        out.push(byte);
        text = rest;
    }
}

/// Appends a BLOB. Quotes and the backslash are escaped too.
pub fn write_blob(out: &mut Vec<u8>, bytes: &[u8]) {
    let hex = |digit: u8| b"0123456789ABCDEF"[usize::from(digit)];
    for &byte in bytes {
        match byte {
            ..b' ' | 0x7f.. | b'\\' | b'\'' | b'"' => out.extend([b'\\', b'x', hex(byte >> 4), hex(byte & 15)]),
            _ => out.push(byte),
        }
    }
}
