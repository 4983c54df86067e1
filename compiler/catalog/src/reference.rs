//! The reference page, written from the declarations.

use crate::registry::{CATALOG, Overloads};
use crate::signature::{CLASSES, Signature};

/// The text of docs/functions.md.
pub fn reference() -> String {
    let mut page = include_str!("reference.md").to_owned();
    for (_, name, meaning) in CLASSES {
        page += &format!("| {name} | {meaning} |\n");
    }
    write_sections(&mut page, &CATALOG.scalars);
    write_sections(&mut page, &CATALOG.aggregates);
    write_sections(&mut page, &CATALOG.windows);
    write_sections(&mut page, &CATALOG.tables);
    page
}

fn write_sections<E>(page: &mut String, overloads: &Overloads<E>) {
    let public: Vec<_> = overloads.entries.iter().filter(|entry| !entry.signature.names[0].starts_with('_')).collect();
    let mut written = Vec::new();
    for section in public.iter().map(|entry| entry.section) {
        if written.contains(&section) {
            continue;
        }
        written.push(section);
        *page += &format!("\n## {section}\n\n| Call | Result | Meaning |\n|---|---|---|\n");
        let entries = public.iter().filter(|entry| entry.section == section);
        let mut signatures: Vec<_> = entries.map(|entry| &entry.signature).collect();
        signatures.sort_by_key(|signature| signature.names[0]);
        page.extend(signatures.into_iter().map(row));
    }
}

fn row(signature: &Signature) -> String {
    let aliases: Vec<_> = signature.names[1..].iter().map(|alias| format!("`{alias}`")).collect();
    let also = if aliases.is_empty() { String::new() } else { format!(" Also {}.", aliases.join(", ")) };
    let usage = format!("`{}`", signature.usage(signature.names[0]));
    let cells = [usage, signature.result.clone(), format!("{}{also}", signature.doc)];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}
