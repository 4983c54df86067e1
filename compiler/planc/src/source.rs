//! A file of text that goes into a compilation.

use std::io::Read;
use std::path::Path;

use planc_front::Language;
use planrun::Error;
use planrun::elf::ImageFile;
use serde::{Deserialize, Serialize};

use crate::Result;

/// A longer source file is refused.
const LONGEST_SOURCE: usize = 64 << 20;
/// A longer image or executable is refused.
const LONGEST_IMAGE: usize = 2 << 30;

/// A plan, query or schema file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Its path. The extension tells JSON from SQL, and the rest of the file name names a plan.
    pub name: String,
    /// Its text.
    pub text: String,
}

impl Source {
    /// Reads a file: UTF-8, unless it starts with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path, &read(path)?)
    }

    /// The name of the plan in it.
    pub fn plan_name(&self) -> &str {
        let stem = Path::new(&self.name).file_stem().and_then(|stem| stem.to_str()).unwrap_or(&self.name);
        stem.strip_suffix(".plan").unwrap_or(stem)
    }

    pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        let name = path.display().to_string();
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
            return Err(Error::plan(format!("{name}, line {line}, is not UTF-8\nhelp: save the file as UTF-8")).into());
        }
        Ok(Self { text: text.into_owned(), name })
    }

    pub(crate) fn language(&self) -> Language {
        let extension = Path::new(&self.name).extension().unwrap_or_default().to_ascii_lowercase();
        let is_json = extension != "sql"
            && (extension == "json" || extension == "jsonc" || self.text.trim_start().starts_with('{'));
        if is_json { Language::Json } else { Language::Sql }
    }

    /// The same file under the name that an image keeps, which says nothing of the machine that compiled it.
    pub(crate) fn portable(name: &str, text: &str) -> Self {
        let path = Path::new(name);
        let name = if path.is_absolute() { path.file_name().map_or(path, Path::new) } else { path };
        Self { name: name.display().to_string(), text: text.into() }
    }
}

/// The bytes of a source or of an image.
pub fn read(path: &Path) -> planrun::Result<Vec<u8>> {
    let unreadable = |error| Error::io(format_args!("read {}", path.display()), &error);
    let (mut file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    (&mut file).take(4).read_to_end(&mut bytes).map_err(unreadable)?;
    let limit = if ImageFile::is_elf(&bytes) { LONGEST_IMAGE } else { LONGEST_SOURCE };
    file.take(limit as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > limit {
        return Err(Error::plan(format!("{} is longer than the limit of {} MiB", path.display(), limit >> 20)));
    }
    Ok(bytes)
}
