//! What to compile against, and what to make.

use std::path::{Path, PathBuf};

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
    /// A file from `planrun --profile`, whose rows override the estimates of its plan.
    pub profile: Option<PathBuf>,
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
    /// Whether to leave out debug information and the names of functions.
    pub strip: bool,
    /// The `planrun` that an executable is a copy of, if not the one beside this program.
    pub runtime: Option<PathBuf>,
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
    /// A program that needs no planrun
    #[value(name = "exe")]
    Executable,
    /// The optimised plan, as JSON
    Plan,
    /// Optimised LLVM IR
    LlvmIr,
    /// Assembly
    Asm,
}

impl Options {
    /// The files that they name for every compilation to read.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.schemas.iter().chain(&self.statistics).chain(&self.profile).map(PathBuf::as_path)
    }

    /// Whether they say where any data is.
    pub(crate) fn has_data(&self) -> bool {
        self.locations.data.is_some() || !self.locations.tables.is_empty()
    }

    pub(crate) fn runtime_path(&self) -> planrun::Result<PathBuf> {
        let beside = || Ok(std::env::current_exe()?.with_file_name("planrun"));
        self.runtime.clone().map_or_else(beside, Ok).map_err(|error| planrun::Error::io("find planrun", &error))
    }
}

impl Emit {
    /// Whether this is machine code, with its sources inside it.
    pub fn is_image(self) -> bool {
        matches!(self, Self::SharedObject | Self::Object | Self::Executable)
    }

    /// The extension of a file of this kind.
    pub fn extension(self) -> &'static str {
        match self {
            Self::SharedObject => "so",
            Self::Object => "o",
            Self::Executable => "",
            Self::Plan => "plan.json",
            Self::LlvmIr => "ll",
            Self::Asm => "s",
        }
    }
}
