//! Links objects into an image.
//!
//! An image names `libgcc_s.so.1` and `libc.so.6` as needed. It is linked against generated stubs of those, so that
//! no sysroot is needed for any target, and no C library's version leaks into it.

use std::path::{Path, PathBuf};
use std::process::Command;

use planc_machine::{Architecture, Context, Effort, Module, Target};
use planrun::elf::ImageFile;
use planrun::{Error, Result};

const SHARED: &[&str] =
    &["-shared", "-z", "defs", "--eh-frame-hdr", "--build-id", "-z", "noexecstack", "-z", "now", "-z", "relro"];

/// Each library that generated code may call, with its functions.
const LIBRARIES: [(&str, &[&str]); 2] = [
    ("libgcc_s.so.1", &["__gcc_personality_v0", "_Unwind_Resume"]),
    ("libc.so.6", &["memcpy", "memmove", "memset", "memcmp", "bcmp"]),
];

/// A linker, and a folder for it to work in.
struct Linker {
    program: PathBuf,
    architecture: Architecture,
    folder: tempfile::TempDir,
}

/// Links objects into one that can be linked again.
pub fn relocatable(architecture: Architecture, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    Linker::new(architecture)?.link(&["-r", "-z", "noexecstack"], objects, "image.o")
}

/// Links objects into a shared object, with its checksum.
pub fn shared(architecture: Architecture, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    let linker = Linker::new(architecture)?;
    // Without a version, the loader would pick the oldest `memcpy`, which is slow.
    let version = if architecture == Architecture::X86_64 { "GLIBC_2.14" } else { "GLIBC_2.17" };
    linker.write("libc.so.6.map", format!("{version} {{ memcpy; }};").as_bytes())?;
    linker.write("libgcc_s.so.1.map", b"GCC_3.0 { _Unwind_Resume; };")?;
    for (name, functions) in LIBRARIES {
        let flags = ["-shared", "-z", "noexecstack", "-soname", name, "--version-script", &format!("{name}.map")];
        linker.link(&flags, &[stub(architecture, functions)], name)?;
    }
    let mut image = linker.link(&[SHARED, &LIBRARIES.map(|(name, _)| name)].concat(), objects, "image.so")?;
    let (place, checksum) = ImageFile::parse(&image)?.checksum()?;
    image[place].copy_from_slice(&checksum);
    Ok(image)
}

impl Linker {
    fn new(architecture: Architecture) -> Result<Self> {
        let gnu = if architecture == Architecture::HOST {
            "ld".into()
        } else {
            format!("{}-ld", architecture.triple().replace("-unknown", ""))
        };
        let candidates = [gnu, format!("ld.lld-{}", planc_machine::llvm_version()), "ld.lld".into()];
        let search = std::env::var_os("PATH").unwrap_or_default();
        let find =
            |name: &String| std::env::split_paths(&search).map(|folder| folder.join(name)).find(|path| path.is_file());
        let program = std::env::var_os("PLANC_LINKER")
            .map(PathBuf::from)
            .or_else(|| candidates.iter().find_map(find))
            .ok_or_else(|| {
                Error::system(format!(
                    "found no linker: tried {}\nhelp: install binutils or lld, or name one in PLANC_LINKER",
                    candidates.join(", ")
                ))
            })?;
        // The linker runs in another folder, where only a bare name or an absolute path means the same.
        let program =
            if program.components().count() > 1 { std::path::absolute(&program).unwrap_or(program) } else { program };
        let folder = tempfile::tempdir().map_err(|error| Error::io("make a temporary folder", &error))?;
        Ok(Self { program, architecture, folder })
    }

    fn link(&self, flags: &[&str], objects: &[Vec<u8>], output: &str) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).args(["-o", output]);
        for (index, object) in objects.iter().enumerate() {
            self.write(&format!("{index}.o"), object)?;
            command.arg(format!("{index}.o"));
        }
        let ran = command
            .args(flags)
            .output()
            .map_err(|error| Error::io(format_args!("run {}", self.program.display()), &error))?;
        if !ran.status.success() {
            let said = String::from_utf8_lossy(&ran.stderr);
            return Err(Error::system(format!(
                "{} could not link for {}: {}",
                self.program.display(),
                self.architecture.triple(),
                said.trim()
            )));
        }
        let path = self.folder.path().join(output);
        std::fs::read(&path).map_err(|error| failed("read", &path, &error))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes).map_err(|error| failed("write", &path, &error))
    }
}

fn failed(action: &str, path: &Path, error: &std::io::Error) -> Error {
    Error::io(format_args!("{action} {}", path.display()), error)
}

/// An object that exports empty functions with the given names.
fn stub(architecture: Architecture, functions: &[&str]) -> Vec<u8> {
    let context = Context::create();
    let module = Module::new(&context, "stub", &Target::baseline(architecture), &[]);
    functions.iter().for_each(|name| module.export_empty(name));
    module.object(Effort::None)
}
