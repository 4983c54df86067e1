//! One plan to compile, from a file of its own or out of an image.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use planrun::elf::ImageFile;
use planrun_abi::{MANIFEST_SECTION, Manifest};

use crate::embedded::{Embedded, Estimates};
use crate::{Options, Result, Source, source};

/// A plan's source, with all else that its meaning and its speed depend on.
#[derive(Clone)]
pub struct Request {
    pub source: Source,
    /// The declarations that it sees.
    pub schemas: Vec<Arc<Source>>,
    pub any_order: bool,
    /// What its last compilation knew of the data.
    pub estimates: Option<Estimates>,
}

impl Request {
    /// A plan that has not been compiled before.
    pub fn new(source: Source, schemas: &[Arc<Source>], options: &Options) -> Self {
        Self { source, schemas: schemas.to_vec(), any_order: options.any_order, estimates: None }
    }

    /// The plans in some files. Those of an image keep the declarations that they were compiled with.
    pub fn read_all(paths: &[PathBuf], options: &Options) -> Result<Vec<Self>> {
        let schemas = options.schemas.iter().map(|path| Source::read(path).map(Arc::new));
        let schemas = schemas.collect::<Result<Vec<_>>>()?;
        let (mut requests, mut uses_schemas) = (Vec::new(), false);
        for path in paths {
            let bytes = source::read(path)?;
            if ImageFile::is_elf(&bytes) {
                requests.extend(in_image(&bytes, options).map_err(|error| cannot_recompile(path, error))?);
            } else {
                requests.push(Self::new(Source::decode(path, &bytes)?, &schemas, options));
                uses_schemas = true;
            }
        }
        if !schemas.is_empty() && !uses_schemas {
            let message = "an image keeps its own declarations, so --schema would change nothing\n\
                           help: leave it out, or compile the plan's source";
            return Err(planrun::Error::usage(message).into());
        }
        Ok(requests)
    }
}

fn in_image(bytes: &[u8], options: &Options) -> planrun::Result<Vec<Request>> {
    let file = ImageFile::parse(planrun::attached::image_in(bytes).unwrap_or(bytes))?;
    // The checksum of another ABI version may be worked out in another way.
    if Manifest::current(file.section(MANIFEST_SECTION)?).is_ok() {
        file.check_whole()?;
    }
    let mut requests = Vec::new();
    for Embedded { schemas, plans, .. } in Embedded::all_in(&file)? {
        let schemas: Vec<_> = schemas.into_iter().map(Arc::new).collect();
        requests.extend(plans.into_iter().map(|plan| Request {
            source: plan.source,
            schemas: plan.schemas.iter().map(|&position| Arc::clone(&schemas[position])).collect(),
            any_order: plan.any_order || options.any_order,
            estimates: plan.estimates,
        }));
    }
    Ok(requests)
}

fn cannot_recompile(path: &Path, error: planrun::Error) -> planrun::Error {
    planrun::Error { message: format!("cannot recompile {}: {error}", path.display()), ..error }
}
