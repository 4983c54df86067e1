//! The unwind tables, and the exception tables that they point to.

use gimli::{
    AArch64, BaseAddresses, CfaRule, CieOrFde, EhFrame, EndianSlice, LittleEndian, Reader, UnwindContext,
    UnwindSection, X86_64,
};
use object::{Architecture, Object, ObjectSection};
use planrun::elf::ImageFile;
use serde::Serialize;

use super::dwarf::relocated;

/// How one function is unwound.
#[derive(Serialize)]
pub struct Frame {
    pub rules: Vec<Rule>,
    /// The calls that have a landing pad.
    pub call_sites: Vec<CallSite>,
}

/// Where the canonical frame address is, from an address on.
#[derive(Serialize)]
pub struct Rule {
    pub address: u64,
    pub cfa: String,
}

/// An error that is raised within `start..end` passes through `landing_pad`.
#[derive(Serialize)]
pub struct CallSite {
    pub start: u64,
    pub end: u64,
    pub landing_pad: u64,
}

/// The address, size and frame of each function that can be unwound.
pub fn frames(file: &ImageFile<'_>) -> gimli::Result<Vec<(u64, u64, Frame)>> {
    let address = |name| file.elf.section_by_name(name).map_or(0, |section| section.address());
    let (bytes, tables) = (relocated(file, ".eh_frame"), relocated(file, ".gcc_except_table"));
    let (section, bases) =
        (EhFrame::new(&bytes, LittleEndian), BaseAddresses::default().set_eh_frame(address(".eh_frame")));
    let register_name =
        if file.elf.architecture() == Architecture::Aarch64 { AArch64::register_name } else { X86_64::register_name };
    let (mut frames, mut entries, mut context) = (Vec::new(), section.entries(&bases), UnwindContext::new());
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(partial) = entry else { continue };
        let description = partial.parse(EhFrame::cie_from_offset)?;
        let (mut rules, mut rows) = (Vec::new(), description.rows(&section, &bases, &mut context)?);
        while let Some(row) = rows.next_row()? {
            let cfa = match *row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    format!("{}{offset:+}", register_name(register).unwrap_or("?").to_lowercase())
                }
                CfaRule::Expression(_) => "expression".into(),
            };
            rules.push(Rule { address: row.start_address(), cfa });
        }
        let start = description.initial_address();
        let table = |pointer: gimli::Pointer| {
            let offset = pointer.pointer().wrapping_sub(address(".gcc_except_table"));
            call_sites(tables.get(offset as usize..).unwrap_or_default(), start)
        };
        let call_sites = description.lsda().map(table).transpose()?.unwrap_or_default();
        frames.push((start, description.len(), Frame { rules, call_sites }));
    }
    Ok(frames)
}

/// Reads a language-specific data area. Generated code only cleans up, so it has no types, and no base of its own.
fn call_sites(area: &[u8], function: u64) -> gimli::Result<Vec<CallSite>> {
    let mut reader = EndianSlice::new(area, LittleEndian);
    for expected in [gimli::DW_EH_PE_omit, gimli::DW_EH_PE_omit, gimli::DW_EH_PE_uleb128] {
        let encoding = gimli::DwEhPe(reader.read_u8()?);
        if encoding != expected {
            return Err(gimli::Error::UnknownPointerEncoding(encoding));
        }
    }
    let length = reader.read_uleb128()?;
    let (mut table, mut sites) = (reader.split(length as usize)?, Vec::new());
    while !table.is_empty() {
        let mut next = || table.read_uleb128();
        let (start, length, pad, _action) = (function.wrapping_add(next()?), next()?, next()?, next()?);
        if pad != 0 {
            sites.push(CallSite { start, end: start.wrapping_add(length), landing_pad: function.wrapping_add(pad) });
        }
    }
    Ok(sites)
}
