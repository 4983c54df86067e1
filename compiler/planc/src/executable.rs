//! Makes an executable: a copy of `planrun` with an image attached.

use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use planc_machine::Architecture;
use planrun::attached::{IMAGE_SECTION, MARK_SECTION, image_in, mark};
use planrun::{Error, Result};

use crate::source;
use crate::tool::Tool;

/// A copy of `planrun`, marked to look for an image in itself.
pub struct Runtime {
    bytes: Vec<u8>,
    architecture: Architecture,
}

impl Runtime {
    /// Reads a `planrun`, which must be able to run this compiler's images for `architecture`.
    pub fn read(path: &Path, architecture: Architecture) -> Result<Self> {
        let help = format!("help: give --runtime the planrun of this release for {}", architecture.triple());
        let mut bytes = source::read(path).map_err(|error| Error::system(format!("{error}\n{help}")))?;
        let at = find_mark(&bytes, architecture)
            .map_err(|fault| Error::usage(format!("{} cannot be the runtime: {fault}\n{help}", path.display())))?;
        let attached = mark(true);
        bytes[at..at + attached.len()].copy_from_slice(&attached);
        Ok(Self { bytes, architecture })
    }

    /// The executable. The image is a section, so that it survives `strip`.
    pub fn attach(self, image: &[u8]) -> Result<Vec<u8>> {
        let objcopy = Tool::objcopy(self.architecture)?;
        objcopy.write("runtime", &self.bytes)?;
        objcopy.write("image", image)?;
        objcopy.run(&["--add-section", &format!("{IMAGE_SECTION}=image"), "runtime", "program"], "program")
    }
}

/// The offset of a runtime's mark.
fn find_mark(bytes: &[u8], architecture: Architecture) -> std::result::Result<usize, &'static str> {
    const FOREIGN: &str = "it is not planrun";
    let elf = ElfFile64::<Endianness>::parse(bytes).map_err(|_| FOREIGN)?;
    let section = elf.section_by_name(MARK_SECTION).ok_or(FOREIGN)?;
    let wanted = match architecture {
        Architecture::X86_64 => object::Architecture::X86_64,
        Architecture::AArch64 => object::Architecture::Aarch64,
    };
    if elf.architecture() != wanted {
        Err("it is for another architecture")
    } else if image_in(bytes).is_some() {
        Err("it has an image already")
    } else if section.data() != Ok(&mark(false)) {
        Err("it has another ABI version")
    } else {
        section.file_range().map(|(start, _)| start as usize).ok_or(FOREIGN)
    }
}
