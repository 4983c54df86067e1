//! VARCHAR and BLOB fields.

use planrun_abi::{Result, SqlType, Str};
use planrun_batch::{Arena, Values};

use super::{Fields, Problem};
use crate::records::spanned;

/// Writes a view and a validity byte for each field. A view points into the file's text wherever it can.
pub(super) fn convert(fields: &Fields, strings: &mut Arena, scratch: &mut Vec<u8>, out: &mut Values) -> Result<()> {
    let text = fields.records.text();
    let (views, valid) = out.nullable_mut::<Str>();
    let quote = fields.syntax.quote().map_or(u16::MAX, u16::from);
    for ((span, view), valid) in fields.spans.iter().zip(&mut *views).zip(valid) {
        let (start, len) = (span.start as usize, (span.end - span.start) as usize);
        let quoted = usize::from((len > 0) & (u16::from(text[start]) == quote));
        *view = Str::within(text, start + quoted, len - 2 * quoted);
        *valid = u8::from(len > 0);
    }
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
