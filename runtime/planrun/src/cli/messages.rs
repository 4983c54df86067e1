//! How both programs tell of an error: to a person, or to a tool.

use std::io::Write;
use std::process::ExitCode;

use planrun_abi::{Error, Fault};
use serde_json::{Value as Json, json};

/// The form of errors on standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MessageFormat {
    /// Text
    #[default]
    Human,
    /// One JSON object on one line
    Json,
}

impl MessageFormat {
    /// Prints an error, and returns the exit status for it.
    pub fn report(self, error: &Error) -> ExitCode {
        let rendered = format!("error: {error}");
        match self {
            _ if error.fault == Fault::ClosedPipe => ExitCode::SUCCESS,
            Self::Human => print(error.fault, &rendered),
            Self::Json => {
                let mut lines = error.message.lines();
                let message = lines.next().unwrap_or_default();
                let help = lines.clone().find_map(|line| line.strip_prefix("help: "));
                let place = lines.find_map(|line| place(line.trim_start().strip_prefix("--> ")?));
                report_json(error.fault, message, help, place, &rendered)
            }
        }
    }
}

/// Prints an error as JSON, and returns the exit status for it. `rendered` is what a person would have seen.
pub fn report_json(fault: Fault, message: &str, help: Option<&str>, place: Option<Json>, rendered: &str) -> ExitCode {
    let object = json!({
        "level": "error",
        "status": fault as u8,
        "message": message,
        "help": help,
        "place": place,
        "rendered": rendered,
    });
    print(fault, &object.to_string())
}

fn print(fault: Fault, text: &str) -> ExitCode {
    // Nothing is left to tell of a failure to write this.
    let _ = writeln!(std::io::stderr(), "{text}");
    ExitCode::from(fault as u8)
}

/// The parts of `file:line:column`.
fn place(text: &str) -> Option<Json> {
    let mut parts = text.rsplitn(3, ':');
    let (column, line): (u32, u32) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(json!({"file": parts.next()?, "line": line, "column": column}))
}
