//! What goes wrong within a column chunk, before the file and column are named.

use planrun_abi::Error;

pub type Outcome<T> = Result<T, Trouble>;

#[derive(Clone, Debug)]
pub enum Trouble {
    /// The bytes break the format.
    Damage(String),
    /// An error that is complete as it is.
    Other(Error),
}

impl From<&str> for Trouble {
    fn from(detail: &str) -> Self {
        Self::Damage(detail.to_owned())
    }
}

impl From<String> for Trouble {
    fn from(detail: String) -> Self {
        Self::Damage(library_detail(&detail).to_owned())
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// A message of the `parquet` crate, without the name of its kind.
pub fn library_detail(message: &str) -> &str {
    message.trim_start_matches("Parquet error: ").trim_start_matches("External: ").trim_start_matches("EOF: ")
}
