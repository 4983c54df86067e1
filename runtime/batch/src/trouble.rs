//! What goes wrong in decoding a column of a typed file, before the place is named.

use planrun_abi::{ColumnSchema, Error};

use crate::Location;

/// The result of decoding.
pub type Outcome<T> = Result<T, Trouble>;

/// A failure that does not know its file or column.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// The bytes break the format in this way.
    Damage(String),
    /// The declared column cannot hold a value.
    Misfit {
        /// Its position among the values decoded.
        index: usize,
        /// The value, what is wrong with it, and the remedy.
        problem: String,
    },
    /// An error that is complete as it is.
    Other(Error),
}

impl Trouble {
    /// The error in `column`. `locate` gives the place of each value that was being decoded.
    pub fn error(self, column: &ColumnSchema, locate: impl FnOnce(usize) -> Location) -> Error {
        let name = &column.name;
        match self {
            Self::Damage(detail) => {
                let Location { file, unit, number } = locate(0);
                damaged(&file, format_args!("in column {name}, at or after {unit} {number}: {detail}"))
            }
            Self::Misfit { index, problem } => Error::data(format!("{}, column {name}: {problem}", locate(index))),
            Self::Other(error) => error,
        }
    }
}

pub(crate) fn damaged(file: &str, detail: impl std::fmt::Display) -> Error {
    Error::data(format!("{file} is damaged: {detail}\nwrite or copy the file again"))
}

impl From<&str> for Trouble {
    fn from(detail: &str) -> Self {
        Self::Damage(detail.to_owned())
    }
}

impl From<String> for Trouble {
    fn from(detail: String) -> Self {
        Self::Damage(detail)
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}
