//! `planc compile`: which files it writes, and that none replaces an input.

use std::io::Read;
use std::path::{Path, PathBuf};

use planrun::cli::{check_outputs, depfile};
use planrun::elf::ImageFile;
use planrun::{Destination, Error};

use super::arguments::Compile;
use crate::{Emit, Options, Project, Result, Targets, strip};

impl Compile {
    pub fn execute(&self) -> Result<()> {
        self.check_flags()?;
        let options = Options {
            targets: Targets::new(self.target.as_deref(), &self.cpu)?,
            analyze: true,
            profile: self.profile.clone(),
            strip: self.strip && !self.split_debug,
            runtime: self.runtime.clone(),
            ..self.input.options()
        };
        let output = self.output.clone().map_or_else(|| self.default_output(), Ok)?;
        let debug_path = self.split_debug.then(|| output.with_added_extension("debug"));
        let project = Project::open(&self.input.sources, &options)?;

        let runtime = (self.emit == Emit::Executable).then(|| options.runtime_path()).transpose()?;
        let inputs: Vec<_> = project.inputs().into_iter().chain(runtime.as_deref()).collect();
        // An image may replace the image that it is recompiled from, since it carries the same sources.
        let is_renewed = |input: &Path| {
            self.emit.is_image() && input == output && self.input.sources.contains(&output) && is_elf(input)
        };
        let kept: Vec<_> = inputs.iter().copied().filter(|input| !is_renewed(input)).collect();
        let others = [&debug_path, &self.header, &self.depfile].into_iter().filter_map(Option::as_deref);
        check_outputs(&[&*output].into_iter().chain(others).collect::<Vec<_>>(), &kept)?;

        let mut files =
            Vec::from_iter(self.depfile.as_ref().map(|path| depfile(path, Some(&output), &inputs)).transpose()?);
        let mut add = |mut out: Destination, bytes: &[u8]| out.put(bytes).map(|()| files.push(out));
        let mut bytes = project.emit(self.emit)?;
        if let Some(path) = &debug_path {
            let debug;
            (bytes, debug) =
                strip::split(options.targets.architecture(), &bytes, path.file_name().unwrap_or_default())?;
            add(Destination::file(path)?, &debug)?;
        }
        let out =
            if self.emit == Emit::Executable { Destination::executable(&output) } else { Destination::file(&output) }?;
        if self.emit.is_image() && out.is_terminal() {
            return Err(Error::usage("an image is not text, and this is a terminal\nhelp: name a file with -o").into());
        }
        add(out, &bytes)?;
        if let Some(path) = &self.header {
            add(Destination::file(path)?, project.c_header()?.as_bytes())?;
        }
        // Nothing appears until everything has been made.
        Ok(files.into_iter().try_for_each(Destination::commit)?)
    }

    fn check_flags(&self) -> planrun::Result<()> {
        let is_to_file = self.output.as_deref() != Some(Path::new("-"));
        let needs = [
            (self.header.is_some(), "--header", self.emit == Emit::Object, "--emit obj"),
            (self.runtime.is_some(), "--runtime", self.emit == Emit::Executable, "--emit exe"),
            (self.strip, "--strip", self.emit.is_image(), "--emit so, obj or exe"),
            (self.split_debug, "--split-debug", self.emit == Emit::SharedObject && is_to_file, "--emit so, to a file"),
        ];
        match needs.into_iter().find(|&(is_given, _, is_met, _)| is_given && !is_met) {
            Some((_, flag, _, need)) => {
                Err(Error::usage(format!("{flag} does not apply here\nhelp: it goes with {need}")))
            }
            None => Ok(()),
        }
    }

    /// `NAME.EXTENSION` beside the only source.
    fn default_output(&self) -> planrun::Result<PathBuf> {
        match &self.input.sources[..] {
            [source] => Ok(source.with_extension(self.emit.extension())),
            _ => Err(Error::usage("several sources need a name for their image\nhelp: give one with -o")),
        }
    }
}

fn is_elf(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && ImageFile::is_elf(&start)
}
