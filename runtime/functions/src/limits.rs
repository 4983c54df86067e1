//! Bounds on what functions make and say.

use crate::Result;

/// The longest text, in bytes, that a function makes.
const MAX_TEXT: usize = 256 << 20;

/// The most characters of a value that an error shows.
const MAX_SHOWN: usize = 100;

/// Refuses a result of so many bytes, if those are too many.
#[inline]
pub(crate) fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        Err(format!("the text would take more than the limit of {} MiB", MAX_TEXT >> 20))
    } else {
        Ok(())
    }
}

/// A value as an error shows it.
#[cold]
pub(crate) fn quoted(text: &str) -> String {
    let (shown, rest) = text.split_at(crate::text::offset(text, MAX_SHOWN as i64));
    // Backslashes stay single, so that a pattern shows as it was written.
    let spelled = |next: char| if next.is_control() { next.escape_debug().to_string() } else { next.to_string() };
    format!("\"{}\"{}", shown.chars().map(spelled).collect::<String>(), if rest.is_empty() { "" } else { "..." })
}
