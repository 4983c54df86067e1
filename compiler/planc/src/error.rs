//! Why a compilation failed.

use std::fmt;

use planc_plan::{Diagnostic, Sources};
use planrun::Fault;

/// The result of anything in the compiler that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a compilation failed.
#[derive(Clone, Debug)]
pub enum Error {
    /// There is a mistake at some place in the sources.
    Mistake(Diagnostic, Sources),
    /// Anything else: a file that cannot be read, bad data, a missing linker.
    Other(planrun::Error),
}

impl Error {
    /// What is to blame, which gives the exit status.
    pub fn fault(&self) -> Fault {
        match self {
            Self::Mistake(..) => Fault::Plan,
            Self::Other(error) => error.fault,
        }
    }
}

impl From<planrun::Error> for Error {
    fn from(error: planrun::Error) -> Self {
        Self::Other(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mistake(diagnostic, sources) => f.write_str(&diagnostic.render(sources, false)),
            Self::Other(error) => write!(f, "error: {error}"),
        }
    }
}

impl std::error::Error for Error {}

/// Gives a diagnostic the sources that it points into.
pub(crate) fn within<T>(sources: &Sources, result: planc_plan::Result<T>) -> Result<T> {
    result.map_err(|diagnostic| Error::Mistake(diagnostic, sources.clone()))
}
