//! The rule that tells make or ninja what an output was made from.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planrun_abi::{Error, Result};
use planrun_write::Destination;

/// Where a name stands in a rule, which settles what make would take for syntax in it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Target,
    FirstInput,
    LaterInput,
}

/// A depfile that says `target` was made from `inputs`. It is written, and appears once it is committed.
pub fn depfile(path: &Path, target: Option<&Path>, inputs: &[&Path]) -> Result<Destination> {
    let target = target
        .filter(|target| *target != Path::new("-"))
        .ok_or_else(|| Error::usage("a depfile needs an output file for its rule\nhelp: name one with -o"))?;
    let rules = rules(target, inputs)?;
    let mut out = Destination::file(path)?;
    out.put(&rules)?;
    Ok(out)
}

fn rules(target: &Path, inputs: &[&Path]) -> Result<Vec<u8>> {
    let mut seen = HashSet::from([plain(target)]);
    let inputs: Vec<_> = inputs.iter().map(|input| plain(input)).filter(|input| seen.insert(input)).collect();
    let mut text = Vec::new();
    write_name(&mut text, plain(target), Position::Target)?;
    text.push(b':');
    for (index, input) in inputs.iter().enumerate() {
        text.extend(b" \\\n  ");
        write_name(&mut text, input, if index == 0 { Position::FirstInput } else { Position::LaterInput })?;
    }
    text.extend(b"\n\n");
    // With an empty rule of its own, an input that has gone makes the target stale, and is no error.
    for input in inputs {
        write_name(&mut text, input, Position::Target)?;
        text.extend(b":\n");
    }
    Ok(text)
}

fn plain(path: &Path) -> &Path {
    let path = path.strip_prefix(".").unwrap_or(path);
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

fn write_name(text: &mut Vec<u8>, path: &Path, position: Position) -> Result<()> {
    let name = path.as_os_str().as_bytes();
    if name.iter().any(|byte| byte.is_ascii_control() || b"\\;|".contains(byte)) {
        return Err(Error::usage(format!(
            "a depfile cannot name {path:?}\nhelp: rename it, without `\\`, `;`, `|` or control characters"
        )));
    }
    for &byte in name {
        match byte {
            b' ' | b'#' | b':' => text.extend([b'\\', byte]),
            b'%' if position == Position::Target => text.extend(b"\\%"),
            b'$' => text.extend(b"$$"),
            // This early in a line it would assign a variable, and no backslash hides it.
            b'=' if position != Position::LaterInput => text.extend(b"$(strip =)"),
            _ => text.push(byte),
        }
    }
    Ok(())
}
