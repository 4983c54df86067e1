//! A scratch folder to run both programs in.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A folder that vanishes after the test.
pub struct Folder(tempfile::TempDir);

/// How a program ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// The top of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A program that this workspace builds. `make test` builds them all before it tests.
pub fn built(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_planc")).with_file_name(name);
    assert!(path.exists(), "{} is not built: run `cargo build` first", path.display());
    path
}

impl Folder {
    /// A folder with some files, each a name and its text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The names at the top of the folder, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command that runs here. `planc` and `planrun` are those just built.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(if program.starts_with("plan") { built(program) } else { program.into() });
        command.current_dir(&self.0);
        command
    }

    /// Runs a command line whose words have no spaces.
    pub fn run(&self, line: &str) -> Ran {
        let mut words = line.split_whitespace();
        Ran::from(self.command(words.next().unwrap()).args(words).output().unwrap())
    }

    /// Runs a command line that must succeed quietly, and returns its output.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""), "{line}");
        ran.stdout
    }

    /// Runs a command line that must exit with `status` and say each of `words`.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let ran = self.run(line);
        assert_eq!(ran.status, Some(status), "{line}: {ran:?}");
        words.iter().for_each(|word| assert!(ran.stderr.contains(word), "{line}: no `{word}` in:\n{}", ran.stderr));
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
