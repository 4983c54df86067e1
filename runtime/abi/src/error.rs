//! The error that every layer of the runtime reports.

use std::fmt;

/// The result of anything in the runtime that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is to blame for an error. The value is the exit status of both programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The plan or the image.
    Plan = 1,
    /// The command line or the call, a missing or ill-typed parameter included.
    Usage = 2,
    /// The data, or arithmetic on it.
    Data = 3,
    /// I/O or resources.
    System = 4,
    /// The caller cancelled the run.
    Cancelled = 130,
    /// Whoever reads the output has stopped reading, which is no failure.
    ClosedPipe = 0,
}

/// A failure, with a message that names its cause and owns its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// What is to blame.
    pub fault: Fault,
    /// Lower case, without a full stop. Further lines give the place and the remedy.
    pub message: String,
}

impl Error {
    /// The plan or the image is at fault.
    pub fn plan(message: impl fmt::Display) -> Self {
        Self { fault: Fault::Plan, message: message.to_string() }
    }

    /// The command line or the call is at fault.
    pub fn usage(message: impl fmt::Display) -> Self {
        Self { fault: Fault::Usage, message: message.to_string() }
    }

    /// The data is at fault.
    pub fn data(message: impl fmt::Display) -> Self {
        Self { fault: Fault::Data, message: message.to_string() }
    }

    /// I/O or a resource is at fault.
    pub fn system(message: impl fmt::Display) -> Self {
        Self { fault: Fault::System, message: message.to_string() }
    }

    /// An I/O error met while trying to `action`, such as "read orders.csv".
    pub fn io(action: impl fmt::Display, error: &std::io::Error) -> Self {
        let fault = if error.kind() == std::io::ErrorKind::BrokenPipe { Fault::ClosedPipe } else { Fault::System };
        Self { fault, message: format!("cannot {action}: {error}") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
