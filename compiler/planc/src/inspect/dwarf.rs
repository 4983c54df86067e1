//! The line table.

use gimli::{ColumnType, DwarfSections, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget};
use planrun::elf::ImageFile;
use serde::Serialize;

/// The place that the code from an address on comes from.
#[derive(Serialize)]
pub struct Line {
    pub address: u64,
    pub file: String,
    pub line: u64,
    pub column: u64,
}

/// Every row of every unit's line table that names a line.
pub fn lines(file: &ImageFile<'_>) -> gimli::Result<Vec<Line>> {
    let sections = DwarfSections::load(|id| gimli::Result::Ok(relocated(file, id.name())))?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
    let (mut lines, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let Some(mut rows) = unit.line_program.clone().map(|program| program.rows()) else { continue };
        while let Some((header, row)) = rows.next_row()? {
            let (Some(line), Some(entry), false) = (row.line(), row.file(header), row.end_sequence()) else { continue };
            let column = match row.column() {
                ColumnType::LeftEdge => 0,
                ColumnType::Column(column) => column.get(),
            };
            let file = dwarf.attr_string(&unit, entry.path_name())?.to_string_lossy().into_owned();
            lines.push(Line { address: row.address(), file, line: line.get(), column });
        }
    }
    Ok(lines)
}

/// The bytes of a section, or none. Those of an object are relocated, as if every section were at address 0.
pub fn relocated(file: &ImageFile<'_>, name: &str) -> Vec<u8> {
    let Some(section) = file.elf.section_by_name(name) else { return Vec::new() };
    let mut bytes = section.data().unwrap_or_default().to_vec();
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
        let Ok(symbol) = file.elf.symbol_by_index(symbol) else { continue };
        let base = if relocation.kind() == RelocationKind::Relative { offset } else { 0 };
        let value = symbol.address().wrapping_add_signed(relocation.addend()).wrapping_sub(base).to_le_bytes();
        let place = bytes.iter_mut().skip(offset as usize).take(usize::from(relocation.size() / 8));
        place.zip(value).for_each(|(byte, new)| *byte = new);
    }
    bytes
}
