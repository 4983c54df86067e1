//! VARCHAR and BLOB fields.

use planrun_abi::{FieldSpan, Result, SqlType, Str};
use planrun_batch::{Arena, Values, vectorised};

use super::{Fields, Problem};
use crate::records::spanned;

/// Writes a view and a validity byte for each field. A view points into the file's text wherever it can.
pub(super) fn convert(fields: &Fields, strings: &mut Arena, scratch: &mut Vec<u8>, out: &mut Values) -> Result<()> {
    let text = fields.records.text();
    let (views, valid) = out.nullable_mut::<Str>();
    vectorised(
        #[inline(always)]
        || {
            for (span, valid) in fields.spans.iter().zip(valid) {
                *valid = u8::from(span.start < span.end);
            }
            view_all(text, fields.spans, fields.syntax.quote().map_or(u16::MAX, u16::from), views);
        },
    );
    let is_blob = fields.schema.ty == SqlType::Blob;
    let is_checked = is_blob || fields.records.is_utf8();
    if is_checked && !is_blob && !fields.records.has_escapes() {
        return Ok(());
    }
    let mut blob = Vec::new();
    for (index, (&span, view)) in fields.spans.iter().zip(views).enumerate() {
        let raw = spanned(text, span);
        if !is_checked && simdutf8::basic::from_utf8(raw).is_err() {
            return Err(fields.fault(index, Problem::Encoding));
        }
        let field = fields.syntax.decode(raw, scratch).ok_or_else(|| fields.fault(index, Problem::Escape))?;
        if is_blob {
            blob.clear();
            planrun_value::parse_blob(field.text, &mut blob).map_err(|error| fields.fault(index, error.into()))?;
            *view = strings.store(&blob);
        } else if field.text.len() != view.len() {
            // An escape is always longer than what it stands for.
            *view = strings.store(field.text);
        }
    }
    Ok(())
}

/// Views each field without the quotes around it. `quote` is above all bytes where nothing is quoted.
#[inline(always)]
fn view_all(text: &[u8], spans: &[FieldSpan], quote: u16, views: &mut [Str]) {
    let view = |start: u32, end: u32| {
        let len = (end - start) as usize;
        // SAFETY: `Records` pads every span, and a field that starts with a quote ends with another.
        let padded = unsafe { text.get_unchecked(start as usize..).get_unchecked(..len + Str::INLINE) };
        Str::within(padded, 0, len)
    };
    let is_quoted = |span: &FieldSpan| (span.start < span.end) & (u16::from(text[span.start as usize]) == quote);
    // Most columns have no quotes, and until the first their views need not wait for that test.
    let mut plain = 0;
    for (span, out) in spans.iter().zip(&mut *views) {
        if is_quoted(span) {
            break;
        }
        *out = view(span.start, span.end);
        plain += 1;
    }
    for (span, out) in spans[plain..].iter().zip(&mut views[plain..]) {
        let quoted = u32::from(is_quoted(span));
        *out = view(span.start + quoted, span.end - quoted);
    }
}
