//! LIKE, generated for its pattern.

use planc_machine::{Code, Int, Val};
use planrun_abi::SqlType;
use planrun_functions::LikeToken;

use crate::step::{Step, native};
use crate::string::PREFIX_BYTES;
use crate::{SqlValue, View, search};

/// The most parts of a pattern that get code of their own.
const MAX_PARTS: usize = 10;

/// Whether the first of `args` matches `pattern`, which is the second.
pub(crate) fn emit<'c>(step: &Step<'_, '_, 'c>, args: &[SqlValue<'c>], pattern: Option<&[u8]>) -> SqlValue<'c> {
    let code = step.code;
    let view = View::split(code, args[0].data);
    match pattern.and_then(parts).filter(|parts| parts.len() <= MAX_PARTS).as_deref() {
        Some([whole]) => step.result(view.equals(code, View::constant(code, whole))),
        Some([start, middle @ .., end]) => step.result(matches(code, view, start, middle, end)),
        _ => in_runtime(step, args),
    }
}

/// The same, by a call that takes any pattern.
pub(crate) fn in_runtime<'c>(step: &Step<'_, '_, 'c>, args: &[SqlValue<'c>]) -> SqlValue<'c> {
    step.call(native("_like", SqlType::Varchar), args)
}

/// The text between the `%`s of a pattern, unless it has a `_`. Only the first and the last part can be empty.
fn parts(pattern: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut parts, mut part) = (Vec::new(), Vec::new());
    for token in LikeToken::parse(str::from_utf8(pattern).ok()?, "\\").ok()? {
        match token {
            LikeToken::AnyCharacter => return None,
            LikeToken::AnyText if parts.is_empty() || !part.is_empty() => parts.push(std::mem::take(&mut part)),
            LikeToken::AnyText => {}
            LikeToken::Text(text) => part.extend(text.bytes()),
        }
    }
    parts.push(part);
    Some(parts)
}

fn matches<'c>(code: &Code<'_, 'c>, view: View<'c>, start: &[u8], middle: &[Vec<u8>], end: &[u8]) -> Val<'c> {
    let count = |bytes: usize| code.i64(bytes as i64);
    let length = view.length(code);
    let shortest = start.len() + middle.iter().map(Vec::len).sum::<usize>() + end.len();
    let (prefix, rest) = start.split_at(start.len().min(PREFIX_BYTES));
    let found = view.prefix(code);
    let found = code.and(found, code.like(found, (1 << (8 * prefix.len())) - 1));
    let has_prefix = code.eq(found, View::constant(code, prefix).prefix(code));
    let plausible = code.and(code.icmp(Int::SGE, length, count(shortest)), has_prefix);
    if shortest == prefix.len() {
        return plausible;
    }

    let (done, mut exits) = (code.block("matched"), Vec::new());
    let mut require = |condition| {
        exits.push((code.bool(false), code.current()));
        code.leave_if(code.not(condition), done);
    };
    require(plausible);
    let (bytes, before_end) = (view.bytes(code), code.sub(length, count(end.len())));
    let mut holds = code.bool(true);
    for (offset, needle) in [(count(prefix.len()), rest), (before_end, end)] {
        if !needle.is_empty() {
            holds = code.and(holds, search::is_at(code, code.offset(bytes, offset), needle));
        }
    }
    let mut from = count(start.len());
    for needle in middle {
        require(holds);
        from = search::find(code, [bytes, before_end, from], needle);
        holds = code.icmp(Int::SGE, from, count(0));
    }
    exits.push((holds, code.current()));
    code.jump(done);
    code.enter(done);
    code.phi(&exits)
}
