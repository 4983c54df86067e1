//! What to compile against, and what to make.

use std::path::PathBuf;

use planc_codegen::Optimisation;
use planrun::Locations;

use crate::Targets;

/// How to compile.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Files of CREATE TABLE and CREATE VIEW statements.
    pub schemas: Vec<PathBuf>,
    /// A file from `planc analyze`.
    pub statistics: Option<PathBuf>,
    /// Data files to take undeclared tables from.
    pub locations: Locations,
    /// Whether to take statistics from those files too, where no file of them is given.
    pub analyze: bool,
    /// Whether a result without ORDER BY may come in any order.
    pub any_order: bool,
    /// How hard to optimise generated code.
    pub optimisation: Optimisation,
    /// The machines to generate code for.
    pub targets: Targets,
}

/// What a compilation makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// An image for planrun
    #[default]
    #[value(name = "so")]
    SharedObject,
    /// An object to link into a program
    #[value(name = "obj")]
    Object,
    /// The optimised plan, as JSON
    Plan,
    /// Optimised LLVM IR
    LlvmIr,
    /// Assembly
    Asm,
}

impl Emit {
    /// The extension of a file of this kind.
    pub fn extension(self) -> &'static str {
        match self {
            Self::SharedObject => "so",
            Self::Object => "o",
            Self::Plan => "plan.json",
            Self::LlvmIr => "ll",
            Self::Asm => "s",
        }
    }
}
