//! The man pages of both programs.

use std::path::Path;

use clap::{Command, CommandFactory};

use super::arguments::Arguments;
use crate::Result;

/// Writes a page for each program and for each of `planc`'s commands.
pub fn write_pages(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .map_err(|error| planrun::Error::io(format_args!("make {}", folder.display()), &error))?;
    let mut planc = Arguments::command().disable_help_subcommand(true);
    planc.build();
    let write = |command: &Command| {
        let source = format!("planc {}", env!("CARGO_PKG_VERSION"));
        let (page, mut text) = (clap_mangen::Man::new(command.clone()).source(source), Vec::new());
        page.render(&mut text).expect("memory takes any bytes");
        super::write(Some(&folder.join(page.get_filename())), &text)
    };
    planc.get_subcommands().chain([&planc, &planrun::cli::command()]).try_for_each(write)
}
