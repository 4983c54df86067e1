//! One file of a table.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use planrun_abi::{Error, FileFormat, Result};
use planrun_batch::Input;

use crate::format;
use crate::partition::Partition;

/// A file that has been found, and is not open.
pub struct DataFile {
    /// As the user would name it.
    pub path: PathBuf,
    /// What a stream held, since a stream cannot be opened again.
    pub copy: Option<Arc<File>>,
    /// Its length when it was found.
    pub len: u64,
    /// `None` where neither its name nor an option tells.
    pub format: Option<FileFormat>,
    /// Its `key=value` folders, the outermost first.
    pub partitions: Vec<Partition>,
}

impl DataFile {
    /// What messages call it.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn open(&self) -> Result<(FileFormat, Input)> {
        let open = || {
            let file = self.copy.as_ref().map_or_else(|| File::open(&self.path), |copy| copy.try_clone())?;
            Ok(Input { name: self.name(), len: file.metadata()?.len(), file })
        };
        let input = open().map_err(|error| Error::io(format_args!("read {}", self.name()), &error))?;
        Ok((self.format.map_or_else(|| format::signed_by(&input), Ok)?, input))
    }
}
