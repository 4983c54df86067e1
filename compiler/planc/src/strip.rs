//! Takes the debug information out of an image. What errors and recompiling need is mapped, and so stays.

use std::ffi::{OsStr, OsString};

use object::{Object, ObjectKind};
use planc_machine::Architecture;
use planrun::Result;
use planrun::elf::ImageFile;

use crate::link;
use crate::tool::Tool;

/// An image or an object without its DWARF, and without the symbols that no linker or loader needs.
pub fn strip(architecture: Architecture, bytes: &[u8]) -> Result<Vec<u8>> {
    let objcopy = Tool::objcopy(architecture)?;
    objcopy.write("whole", bytes)?;
    let stripped = objcopy.run(&["--strip-unneeded", "whole", "stripped"], "stripped")?;
    if ImageFile::parse(bytes)?.elf.kind() == ObjectKind::Dynamic { link::seal(stripped) } else { Ok(stripped) }
}

/// A stripped image, and the file of its debug information, which it expects beside it as `debug_name`.
pub fn split(architecture: Architecture, image: &[u8], debug_name: &OsStr) -> Result<(Vec<u8>, Vec<u8>)> {
    let objcopy = Tool::objcopy(architecture)?;
    objcopy.write("whole", image)?;
    let debug = objcopy.run(&["--only-keep-debug", "whole", "debug"], "debug")?;
    objcopy.write(debug_name, &debug)?;
    let mut link = OsString::from("--add-gnu-debuglink=");
    link.push(debug_name);
    let stripped = objcopy.run(&[link, "--strip-unneeded".into(), "whole".into(), "stripped".into()], "stripped")?;
    Ok((link::seal(stripped)?, debug))
}
