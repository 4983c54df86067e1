//! An executable is a copy of `planrun` with an image in a section of its own.
//!
//! A mark in the copy says so, which spares `planrun` itself any look at its own file.

use std::fs::File;

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadCache, ReadRef};
use planrun_abi::{ABI_VERSION, Error, Result};

use crate::Image;

/// The section of an executable that holds its image.
pub const IMAGE_SECTION: &str = ".planc.image";
/// The section of `planrun` that holds its mark.
pub const MARK_SECTION: &str = ".planc.runtime";

#[unsafe(link_section = ".planc.runtime")]
static MARK: [u8; 8] = mark(false);

/// The mark of a runtime: its ABI version, and whether an image is attached.
pub const fn mark(is_attached: bool) -> [u8; 8] {
    ((is_attached as u64) << 32 | ABI_VERSION as u64).to_le_bytes()
}

/// The image that is attached to a file, if it is such an executable.
pub fn image_in<'a>(file: impl ReadRef<'a>) -> Option<&'a [u8]> {
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let (_, section) = header.sections(endian, file).ok()?.section_by_name(endian, IMAGE_SECTION.as_bytes())?;
    section.data(endian, file).ok()
}

/// The image that is attached to this program, if any is.
pub(crate) fn own_image() -> Result<Option<Image>> {
    // SAFETY: the address is a static's. The read is volatile because planc changes these bytes in the file.
    if unsafe { std::ptr::read_volatile(&raw const MARK) } == mark(false) {
        return Ok(None);
    }
    let file = File::open("/proc/self/exe").map_err(|error| Error::io("read this program's own file", &error))?;
    let file = ReadCache::new(file);
    let lost = || Error::plan("this program is damaged: it has lost its image\nhelp: compile it again");
    Image::from_bytes(image_in(&file).ok_or_else(lost)?).map(Some)
}
