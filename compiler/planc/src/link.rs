//! Links objects into an image.
//!
//! An image names `libgcc_s.so.1` and `libc.so.6` as needed. It is linked against generated stubs of those, so that
//! no sysroot is needed for any target, and no C library's version leaks into it.

use planc_machine::{Architecture, Context, Effort, Module, Target};
use planrun::Result;
use planrun::elf::ImageFile;

use crate::tool::Tool;

const SHARED: &[&str] =
    &["-shared", "-z", "defs", "--eh-frame-hdr", "--build-id", "-z", "noexecstack", "-z", "now", "-z", "relro"];

/// Each library that generated code may call, with its functions.
const LIBRARIES: [(&str, &[&str]); 2] = [
    ("libgcc_s.so.1", &["__gcc_personality_v0", "_Unwind_Resume"]),
    ("libc.so.6", &["memcpy", "memmove", "memset", "memcmp", "bcmp"]),
];

/// Links objects into one that can be linked again.
pub fn relocatable(architecture: Architecture, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    link(&Tool::linker(architecture)?, &["-r", "-z", "noexecstack"], objects, "image.o")
}

/// Links objects into a shared object, with its checksum.
pub fn shared(architecture: Architecture, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    let linker = Tool::linker(architecture)?;
    // Without a version, the loader would pick the oldest `memcpy`, which is slow.
    let version = if architecture == Architecture::X86_64 { "GLIBC_2.14" } else { "GLIBC_2.17" };
    linker.write("libc.so.6.map", format!("{version} {{ memcpy; }};").as_bytes())?;
    linker.write("libgcc_s.so.1.map", b"GCC_3.0 { _Unwind_Resume; };")?;
    for (name, functions) in LIBRARIES {
        let flags = ["-shared", "-z", "noexecstack", "-soname", name, "--version-script", &format!("{name}.map")];
        link(&linker, &flags, &[stub(architecture, functions)], name)?;
    }
    seal(link(&linker, &[SHARED, &LIBRARIES.map(|(name, _)| name)].concat(), objects, "image.so")?)
}

/// Gives a shared object its checksum.
pub fn seal(mut image: Vec<u8>) -> Result<Vec<u8>> {
    let (place, checksum) = ImageFile::parse(&image)?.checksum()?;
    image[place].copy_from_slice(&checksum);
    Ok(image)
}

fn link(linker: &Tool, flags: &[&str], objects: &[Vec<u8>], output: &str) -> Result<Vec<u8>> {
    let names: Vec<_> = (0..objects.len()).map(|index| format!("{index}.o")).collect();
    names.iter().zip(objects).try_for_each(|(name, object)| linker.write(name, object))?;
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    linker.run(&[&["-o", output], &names[..], flags].concat(), output)
}

/// An object that exports empty functions with the given names.
fn stub(architecture: Architecture, functions: &[&str]) -> Vec<u8> {
    let context = Context::create();
    let module = Module::new(&context, "stub", &Target::baseline(architecture), &[]);
    functions.iter().for_each(|name| module.export_empty(name));
    module.object(Effort::None)
}
