//! Keeps an output from replacing what it is made from, or another output.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use planrun_abi::{Error, Result};

/// Refuses an output that is one of the inputs under any name, or that is named twice.
pub fn check_outputs(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()));
    let absolute = |path: &Path| std::path::absolute(path).ok();
    for (index, &output) in outputs.iter().enumerate().filter(|(_, output)| **output != Path::new("-")) {
        if !output.starts_with("/dev") && outputs[..index].iter().any(|other| absolute(other) == absolute(output)) {
            return Err(Error::usage(format!(
                "two outputs are both {}\nhelp: give each a name of its own",
                output.display()
            )));
        }
        let Some(replaced) = identity(output) else { continue };
        if let Some(input) = inputs.iter().find(|input| identity(input) == Some(replaced)) {
            return Err(Error::usage(format!(
                "the output would replace the input {}\nhelp: write it elsewhere",
                input.display()
            )));
        }
    }
    Ok(())
}
