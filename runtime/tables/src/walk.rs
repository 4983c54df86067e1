//! From a file, folder or glob to the files that it stands for.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::Pattern;
use planrun_abi::{Error, FileFormat, Result};

use crate::file::DataFile;
use crate::{format, partition, stream};

/// The files found so far, and the folders that were listed to find them.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<DataFile>,
    pub folders: Vec<PathBuf>,
}

impl Listing {
    /// Adds the files at `location`, which is relative to `root`. Only folders below `root` give columns.
    pub fn add(&mut self, root: &Path, location: &Path, format: Option<FileFormat>) -> Result<()> {
        let before = self.files.len();
        let path = root.join(location);
        let root = if location.is_absolute() { Path::new("") } else { root };
        let mut walk = Walk { listing: self, root, format, ancestors: Vec::new(), seen: HashSet::new() };
        if location == "-" || location == "/dev/stdin" {
            return walk.copied(stream::STANDARD_INPUT.into(), stream::standard_input()?);
        }
        let complaint = match fs::metadata(&path) {
            Ok(metadata) => {
                walk.chosen(path.clone(), &metadata)?;
                format!("the folder {} holds no data files\nnames that start with _ or . are skipped", path.display())
            }
            Err(_) if is_pattern(location.as_os_str()) => {
                walk.matching(root, &location.iter().collect::<Vec<_>>())?;
                format!("no file matches {}", path.display())
            }
            Err(error) => return Err(unreadable(&path, &error)),
        };
        if self.files.len() > before { Ok(()) } else { Err(Error::system(complaint)) }
    }
}

/// The names in a folder, in order.
pub fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
    let mut names = list().map_err(|error| Error::io(format_args!("list the folder {}", folder.display()), &error))?;
    names.sort_unstable();
    Ok(names)
}

/// Whether a name marks a file that is not data: a hidden file, a marker such as `_SUCCESS`, or Excel's lock.
pub fn is_skipped(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'_' | b'.', ..] | [b'~', b'$', ..])
}

struct Walk<'a> {
    listing: &'a mut Listing,
    root: &'a Path,
    format: Option<FileFormat>,
    /// The device and inode of each folder that is being descended, to catch a link that leads back up.
    ancestors: Vec<(u64, u64)>,
    /// A glob with `**` can reach a file in several ways.
    seen: HashSet<OsString>,
}

impl Walk<'_> {
    /// Adds what the user named or a glob matched, whatever its name.
    fn chosen(&mut self, path: PathBuf, metadata: &Metadata) -> Result<()> {
        if metadata.is_dir() {
            self.descend(&path, metadata, &mut Self::listed)
        } else if metadata.is_file() {
            self.push(path, metadata.len(), None);
            Ok(())
        } else {
            let copy = stream::pipe(&path, metadata)?;
            self.copied(path, copy)
        }
    }

    /// Adds what lies in a folder. To pass over a file of an unknown kind could lose rows without a word.
    fn listed(&mut self, path: PathBuf, metadata: &Metadata) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_unknown = format::split_name(&name).1.is_some() && self.format.or(format::named_by(&name)).is_none();
        if !metadata.is_dir() && (is_unknown || !metadata.is_file()) {
            return Err(Error::data(format!(
                "{} lies in a table's folder, but is not a file of a known format\n\
                 start its name with _, pick the files with a glob, or set the table's `format` option",
                path.display()
            )));
        }
        self.chosen(path, metadata)
    }

    /// Adds what lies at `parts` below `path`.
    fn matching(&mut self, path: &Path, parts: &[&OsStr]) -> Result<()> {
        let metadata = match fs::metadata(or_current(path)) {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(()),
            Err(error) => return Err(unreadable(path, &error)),
        };
        match parts {
            [] => self.chosen(path.to_owned(), &metadata),
            _ if !metadata.is_dir() => Ok(()),
            [part] if *part == "**" => self.chosen(path.to_owned(), &metadata),
            [part, rest @ ..] if *part == "**" => {
                let before = self.listing.files.len();
                self.matching(path, rest)?;
                self.descend(path, &metadata, &mut |walk, child, _| walk.matching(&child, parts))?;
                self.listing.files[before..].sort_by(|a, b| a.path.cmp(&b.path));
                Ok(())
            }
            [part, rest @ ..] if is_pattern(part) => {
                let text = part.to_string_lossy();
                let pattern = Pattern::new(&text)
                    .map_err(|error| Error::usage(format!("{text} is not a valid glob: {}", error.msg)))?;
                let wanted = |name: &OsString| {
                    (is_skipped(part) || !is_skipped(name)) && pattern.matches(&name.to_string_lossy())
                };
                self.list(path)?.into_iter().filter(wanted).try_for_each(|name| self.matching(&path.join(name), rest))
            }
            [part, rest @ ..] => {
                // A file that appears here would match, so the folder counts as listed.
                if !path.join(part).exists() {
                    self.listing.folders.push(or_current(path).to_owned());
                }
                self.matching(&path.join(part), rest)
            }
        }
    }

    fn descend(
        &mut self,
        folder: &Path,
        metadata: &Metadata,
        visit: &mut dyn FnMut(&mut Self, PathBuf, &Metadata) -> Result<()>,
    ) -> Result<()> {
        let identity = (metadata.dev(), metadata.ino());
        if self.ancestors.contains(&identity) {
            return Err(Error::system(format!("{} is a link to a folder that holds it", folder.display())));
        }
        self.ancestors.push(identity);
        for name in self.list(folder)?.iter().filter(|name| !is_skipped(name)) {
            let path = folder.join(name);
            let metadata = fs::metadata(&path).map_err(|error| unreadable(&path, &error))?;
            visit(self, path, &metadata)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn list(&mut self, folder: &Path) -> Result<Vec<OsString>> {
        self.listing.folders.push(or_current(folder).to_owned());
        names_in(or_current(folder))
    }

    fn copied(&mut self, path: PathBuf, copy: Arc<File>) -> Result<()> {
        let len = copy.metadata().map_err(|error| unreadable(&path, &error))?.len();
        self.push(path, len, Some(copy));
        Ok(())
    }

    fn push(&mut self, path: PathBuf, len: u64, copy: Option<Arc<File>>) {
        if self.seen.insert(path.clone().into()) {
            let format = self.format.or_else(|| format::named_by(&path.file_name()?.to_string_lossy()));
            let partitions = partition::of_path(path.strip_prefix(self.root).unwrap_or(&path));
            self.listing.files.push(DataFile { path, copy, len, format, partitions });
        }
    }
}

fn is_pattern(text: &OsStr) -> bool {
    text.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

fn or_current(folder: &Path) -> &Path {
    if folder == "" { Path::new(".") } else { folder }
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::io(format_args!("read {}", path.display()), error)
}
