//! Standard input and pipes, copied once so that any number of scans can read them by offset.

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use planrun_abi::{Error, Result};

/// What messages call standard input.
pub const STANDARD_INPUT: &str = "standard input";

/// What standard input held. It is read once in the life of the process.
pub fn standard_input() -> Result<Arc<File>> {
    static COPY: OnceLock<Result<Arc<File>>> = OnceLock::new();
    let read = || {
        let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        if input.metadata()?.is_file() && input.stream_position()? == 0 { Ok(input) } else { copy(input) }
    };
    COPY.get_or_init(|| read().map(Arc::new).map_err(|error| failure(STANDARD_INPUT, &error))).clone()
}

/// What the pipe or device at `path` held. It is not read again while an earlier copy is in use.
pub fn pipe(path: &Path, metadata: &Metadata) -> Result<Arc<File>> {
    type Identity = (u64, u64);
    static COPIES: Mutex<Vec<(Identity, Weak<File>)>> = Mutex::new(Vec::new());
    let copies = || COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    let identity = (metadata.dev(), metadata.ino());
    copies().retain(|(_, copy)| copy.strong_count() > 0);
    if let Some(copy) = copies().iter().filter(|(of, _)| *of == identity).find_map(|(_, copy)| copy.upgrade()) {
        return Ok(copy);
    }
    let copy = Arc::new(File::open(path).and_then(copy).map_err(|error| failure(&path.to_string_lossy(), &error))?);
    copies().push((identity, Arc::downgrade(&copy)));
    Ok(copy)
}

fn copy(mut stream: File) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut stream, &mut copy)?;
    Ok(copy)
}

fn failure(name: &str, error: &io::Error) -> Error {
    Error::io(format_args!("copy {name} to a temporary file in {}", std::env::temp_dir().display()), error)
}
