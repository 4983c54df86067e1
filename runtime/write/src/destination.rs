//! Where output goes: a stream, or a file that appears whole or not at all.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IoSlice, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use planrun_abi::{Error, Result};

use crate::publish::{Pending, Target, folder_of};

/// Small writes are gathered up to this many bytes.
const BUFFER_BYTES: usize = 64 << 10;
/// A longer write is not worth copying into the buffer.
const COPIED_BYTES: usize = 16 << 10;

/// A buffered output. A file appears only at [`Destination::commit`]; if this is dropped instead, nothing is left.
pub struct Destination {
    file: File,
    /// `None` for a stream, which takes its bytes as they come.
    pending: Option<Pending>,
    buffer: Vec<u8>,
    blame: Blame,
}

impl Destination {
    /// Standard output.
    pub fn stdout() -> Result<Self> {
        Self::stream(io::stdout().as_fd(), "standard output")
    }

    /// The file at `path`, or standard output for `-`.
    ///
    /// A symbolic link is followed, and a pipe or device is written in place. The mode follows the umask, and gives
    /// others no access that a file being replaced denied them.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref(), 0o666)
    }

    /// As [`Destination::file`], for a file that may be run.
    pub fn executable(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref(), 0o777)
    }

    /// Whether a person is probably reading.
    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Writes all of `bytes`, with an error that names the destination.
    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|error| self.blame.explain(error))
    }

    /// Writes what is buffered, and makes a file appear. It fails if any earlier write did.
    pub fn commit(mut self) -> Result<()> {
        self.flush().map_err(|error| self.blame.explain(error))?;
        let published = self.pending.map_or(Ok(()), |pending| pending.publish(&self.file));
        published.map_err(|error| failure(&self.blame.name, &error))
    }

    pub(crate) fn blame(&self) -> Blame {
        self.blame.clone()
    }

    fn new(file: File, pending: Option<Pending>, name: &str) -> Self {
        Self { file, pending, buffer: Vec::new(), blame: Blame { name: name.into(), first: Arc::default() } }
    }

    fn stream(descriptor: BorrowedFd, name: &str) -> Result<Self> {
        let file = descriptor.try_clone_to_owned().map_err(|error| failure(name, &error))?;
        Ok(Self::new(file.into(), None, name))
    }

    fn open(path: &Path, mode: u32) -> Result<Self> {
        let name = &*path.to_string_lossy();
        let fail = |error: io::Error| failure(name, &error);
        let in_place = || Ok(Self::new(File::options().append(true).open(path).map_err(fail)?, None, name));
        let target = match if name == "-" { Target::Descriptor(1) } else { Target::of(path).map_err(fail)? } {
            Target::Descriptor(1) => return Self::stdout(),
            Target::Descriptor(2) => return Self::stream(io::stderr().as_fd(), "standard error"),
            Target::Descriptor(_) => return in_place(),
            Target::Name(target) => target,
        };
        let mode = match fs::metadata(&target) {
            Ok(old) if old.is_file() => {
                // Whoever may read a program may run it.
                let old = old.permissions().mode();
                mode & (old | (old & 0o044) >> 2 | 0o700)
            }
            Ok(_) => return in_place(),
            Err(error) if error.kind() != io::ErrorKind::NotFound || name.is_empty() || name.ends_with('/') => {
                return Err(fail(error));
            }
            Err(_) => mode,
        };
        let folder = folder_of(&target).to_owned();
        let (file, pending) = Pending::create(target, mode).map_err(|error| {
            Error::system(format!("{}\nthe folder {} must exist, and allow new files", fail(error), folder.display()))
        })?;
        Ok(Self::new(file, Some(pending), name))
    }

    /// Writes the buffer and then `bytes`. After one failure nothing more is written, as it would leave a gap.
    fn drain(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(first) = self.blame.first.get() {
            return Err(io::Error::other(first.clone()));
        }
        let mut slices = &mut [IoSlice::new(&self.buffer), IoSlice::new(bytes)][..];
        IoSlice::advance_slices(&mut slices, 0);
        while !slices.is_empty() {
            let error = match self.file.write_vectored(slices) {
                Ok(0) => io::ErrorKind::WriteZero.into(),
                Ok(written) => {
                    IoSlice::advance_slices(&mut slices, written);
                    continue;
                }
                Err(error) => error,
            };
            match error.kind() {
                io::ErrorKind::Interrupted => {}
                // The parent process may have made a shared pipe non-blocking.
                io::ErrorKind::WouldBlock => std::thread::sleep(Duration::from_micros(200)),
                _ => {
                    self.blame.first.get_or_init(|| failure(&self.blame.name, &error));
                    return Err(error);
                }
            }
        }
        self.buffer.clear();
        Ok(())
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() <= COPIED_BYTES && self.buffer.len() + bytes.len() <= BUFFER_BYTES {
            self.buffer.extend_from_slice(bytes);
        } else {
            self.drain(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.drain(&[])
    }
}

/// Remembers why a destination failed, since each library wraps an I/O error in its own way.
#[derive(Clone)]
pub(crate) struct Blame {
    name: Arc<str>,
    first: Arc<OnceLock<Error>>,
}

impl Blame {
    /// The destination's own failure if it has had one, and otherwise the library's `error`.
    pub fn explain(&self, error: impl Display) -> Error {
        self.first.get().cloned().unwrap_or_else(|| Error::system(format!("cannot write {}: {error}", self.name)))
    }
}

fn failure(name: &str, error: &io::Error) -> Error {
    Error::io(format_args!("write {name}"), error)
}
