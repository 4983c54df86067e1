//! Compiles query plans to native images.
//!
//! ```no_run
//! let options = planc::Options::default();
//! let image = planc::Project::open(&["report.sql".into()], &options)?.emit(planc::Emit::SharedObject)?;
//! std::fs::write("report.so", image)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analyze;
mod c_header;
pub mod cli;
mod embedded;
mod emit;
mod error;
mod evaluate;
mod executable;
mod inference;
mod inspect;
mod link;
mod options;
mod picture;
mod project;
mod request;
mod source;
mod strip;
mod target;
mod tool;

pub use analyze::analyze;
pub use error::{Error, Result};
pub use inspect::Inspection;
pub use options::{Emit, Options};
pub use planc_codegen::Optimisation;
pub use project::Project;
pub use source::Source;
pub use target::Targets;

/// Runs `work` on a stack that holds any plan within the compiler's limits. Only the pages it touches cost memory.
fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(planc_codegen::STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| planrun::Error::io("start a thread", &error))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
