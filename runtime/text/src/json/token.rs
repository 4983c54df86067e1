//! The ends of JSON tokens. The text is followed by zeros, which end every token and are part of none.

/// Where the text stops being JSON, and what could have stood there.
#[derive(Clone, Copy)]
pub struct Unexpected {
    pub position: usize,
    pub expected: &'static str,
}

pub type Parsed<T = usize> = Result<T, Unexpected>;

const WINDOW: usize = 16;

#[cold]
pub fn unexpected<T>(position: usize, expected: &'static str) -> Parsed<T> {
    Err(Unexpected { position, expected })
}

#[inline(always)]
pub fn skip_spaces(text: &[u8], mut position: usize) -> usize {
    while matches!(text[position], b' ' | b'\t' | b'\n' | b'\r') {
        position += 1;
    }
    position
}

/// The end of the string that starts at `start`. It sets `escapes` if there are any.
#[inline(always)]
pub fn string_end(text: &[u8], start: usize, escapes: &mut bool) -> Parsed {
    let mut position = start + 1;
    loop {
        position = find(text, position, [b'"', b'\\'], 0x1f);
        match text[position] {
            b'"' => return Ok(position + 1),
            b'\\' => {
                *escapes = true;
                position += 2;
            }
            _ => return unexpected(position, "a closing quote, or an escape in place of a control character"),
        }
    }
}

/// The end of the number or word at `start`. The digits of a number are checked when it is converted.
#[inline(always)]
pub fn scalar_end(text: &[u8], start: usize) -> Parsed {
    let word = |word: &[u8]| text[start..].starts_with(word).then_some(start + word.len());
    let end = match text[start] {
        b'0'..=b'9' | b'-' => Some(find(text, start, [b',', b'}'], b'"')),
        b'n' => word(b"null"),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        // Python writes these, though JSON lacks them.
        _ => word(b"NaN").or(word(b"Infinity")),
    };
    end.map_or_else(|| unexpected(start, "a value"), Ok)
}

/// The key at `position` with its quotes, and the start of its value.
pub fn key(text: &[u8], position: usize) -> Parsed<(&[u8], usize)> {
    let start = skip_spaces(text, position);
    if text[start] != b'"' {
        return unexpected(start, "a key in double quotes");
    }
    let end = string_end(text, start, &mut false)?;
    let colon = skip_spaces(text, end);
    if text[colon] != b':' {
        return unexpected(colon, "a colon");
    }
    Ok((&text[start..end], skip_spaces(text, colon + 1)))
}

/// The end of the array or object at `position`, however deeply it nests. `closers` is scratch space.
pub fn nested_end(text: &[u8], mut position: usize, closers: &mut Vec<u8>) -> Parsed {
    closers.clear();
    loop {
        position = match text[position] {
            opener @ (b'[' | b'{') => {
                let closer = if opener == b'[' { b']' } else { b'}' };
                position = skip_spaces(text, position + 1);
                if text[position] != closer {
                    closers.push(closer);
                    position = if opener == b'{' { key(text, position)?.1 } else { position };
                    continue;
                }
                position + 1
            }
            b'"' => string_end(text, position, &mut false)?,
            b'0'..=b'9' | b'-' => find(text, position, [b',', b']'], b'"').min(scalar_end(text, position)?),
            _ => scalar_end(text, position)?,
        };
        loop {
            let Some(&closer) = closers.last() else { return Ok(position) };
            position = skip_spaces(text, position);
            match text[position] {
                b',' if closer == b'}' => position = key(text, position + 1)?.1,
                b',' => position = skip_spaces(text, position + 1),
                byte if byte == closer => {
                    closers.pop();
                    position += 1;
                    continue;
                }
                _ => return unexpected(position, "a comma or a closing bracket"),
            }
            break;
        }
    }
}

/// The first position from `start` whose byte is one of `bytes` or no greater than `limit`.
#[inline(always)]
fn find(text: &[u8], mut start: usize, bytes: [u8; 2], limit: u8) -> usize {
    loop {
        match find_in(text[start..].first_chunk().expect("zeros follow the text"), bytes, limit) {
            Some(index) => return start + index,
            None => start += WINDOW,
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn find_in(window: &[u8; WINDOW], bytes: [u8; 2], limit: u8) -> Option<usize> {
    use std::arch::x86_64::*;
    let window: __m128i = bytemuck::cast(*window);
    // SAFETY: every x86-64 CPU has SSE2.
    let found = unsafe {
        let [first, second] = bytes.map(|byte| _mm_cmpeq_epi8(window, _mm_set1_epi8(byte as i8)));
        let low = _mm_cmpeq_epi8(_mm_min_epu8(window, _mm_set1_epi8(limit as i8)), window);
        _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(first, second), low))
    };
    (found != 0).then_some(found.trailing_zeros() as usize)
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn find_in(window: &[u8; WINDOW], [first, second]: [u8; 2], limit: u8) -> Option<usize> {
    let found = u128::from_le_bytes(window.map(|byte| u8::from((byte == first) | (byte == second) | (byte <= limit))));
    (found != 0).then_some(found.trailing_zeros() as usize / 8)
}
