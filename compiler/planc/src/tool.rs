//! The programs of binutils or of LLVM that finish an image.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use planc_machine::Architecture;
use planrun::{Error, Result};

/// A program, and a folder for it to work in. It sees only fixed names, so no path reaches what it writes.
pub struct Tool {
    program: PathBuf,
    architecture: Architecture,
    folder: tempfile::TempDir,
}

impl Tool {
    pub fn linker(architecture: Architecture) -> Result<Self> {
        Self::find(architecture, "ld", "ld.lld", "PLANC_LINKER")
    }

    pub fn objcopy(architecture: Architecture) -> Result<Self> {
        Self::find(architecture, "objcopy", "llvm-objcopy", "PLANC_OBJCOPY")
    }

    /// Puts a file in the folder.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes).map_err(|error| failed("write", &path, &error))
    }

    /// Runs the program, and returns the file `output` that it makes.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>], output: &str) -> Result<Vec<u8>> {
        let ran = Command::new(&self.program).current_dir(&self.folder).args(arguments).output();
        let ran = ran.map_err(|error| failed("run", &self.program, &error))?;
        if !ran.status.success() {
            let (program, said) = (self.program.display(), String::from_utf8_lossy(&ran.stderr));
            return Err(Error::system(format!("{program} failed for {}: {}", self.architecture.triple(), said.trim())));
        }
        let path = self.folder.path().join(output);
        std::fs::read(&path).map_err(|error| failed("read", &path, &error))
    }

    fn find(architecture: Architecture, gnu: &str, llvm: &str, variable: &str) -> Result<Self> {
        let cross = || format!("{}-{gnu}", architecture.triple().replace("-unknown", ""));
        let own = if architecture == Architecture::HOST { gnu.into() } else { cross() };
        let candidates = [own, format!("{llvm}-{}", planc_machine::llvm_version()), llvm.into()];
        let search = std::env::var_os("PATH").unwrap_or_default();
        let find =
            |name: &String| std::env::split_paths(&search).map(|folder| folder.join(name)).find(|path| path.is_file());
        let found = std::env::var_os(variable).map(PathBuf::from).or_else(|| candidates.iter().find_map(find));
        let program = found.ok_or_else(|| {
            let tried = candidates.join(", ");
            Error::system(format!("found none of {tried}\nhelp: install one, from binutils or LLVM, or set {variable}"))
        })?;
        // The program runs in another folder, where only a bare name or an absolute path means the same.
        let program =
            if program.components().count() > 1 { std::path::absolute(&program).unwrap_or(program) } else { program };
        let folder = tempfile::tempdir().map_err(|error| Error::io("make a temporary folder", &error))?;
        Ok(Self { program, architecture, folder })
    }
}

fn failed(action: &str, path: &Path, error: &std::io::Error) -> Error {
    Error::io(format_args!("{action} {}", path.display()), error)
}
