//! A loaded image and its plans.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;

use planrun_abi::{ColumnSchema, Error, Header, Manifest, ParamSchema, Result, TableSchema};
use planrun_engine::Program;

use crate::elf::ImageFile;
use crate::{Run, attached, cpu};

/// Compiled plans, loaded into this process. The code stays until the image and all its plans are dropped.
#[derive(Clone)]
pub struct Image {
    plans: Vec<Plan>,
}

/// One plan of an image. Any number of runs may use it at once.
#[derive(Clone)]
pub struct Plan {
    pub(crate) program: Arc<Program>,
    _code: Option<Arc<Loaded>>,
}

/// The library is closed first, so that the descriptor's name cannot be reused while the loader knows it.
struct Loaded {
    library: libloading::Library,
    _file: File,
}

impl Image {
    /// Checks and loads the image at a path. A file that has been replaced since it was last loaded loads afresh.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |error| Error::io(format_args!("read {}", path.display()), &error);
        let mut file = File::open(path).map_err(unreadable)?;
        let mut bytes = Vec::new();
        (&mut file).take(4).read_to_end(&mut bytes).map_err(unreadable)?;
        if ImageFile::is_elf(&bytes) {
            file.read_to_end(&mut bytes).map_err(unreadable)?;
        }
        attached::image_in(&*bytes)
            .map_or_else(|| Self::open(file, &bytes), Self::from_bytes)
            .map_err(|error| Error { message: format!("cannot load {}: {error}", path.display()), ..error })
    }

    /// Checks and loads an image that is in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let failed = |error: std::io::Error| Error::io("hold an image in memory", &error);
        let descriptor = rustix::fs::memfd_create("planc-image", rustix::fs::MemfdFlags::CLOEXEC);
        let mut file = File::from(descriptor.map_err(|error| failed(error.into()))?);
        std::io::Write::write_all(&mut file, bytes).map_err(failed)?;
        Self::open(file, bytes).map_err(|error| Error { message: format!("cannot load the image: {error}"), ..error })
    }

    /// The image that is linked into this program, as an object from `planc compile --emit obj`.
    ///
    /// # Safety
    /// `header` is the address of the symbol that the object exports, and the object stays mapped.
    pub unsafe fn from_header(header: *const Header) -> Result<Self> {
        // SAFETY: the caller vouches for the header.
        Ok(Self { plans: unsafe { plans(header, None)? } })
    }

    /// Every plan, in the order of the sources.
    pub fn plans(&self) -> &[Plan] {
        &self.plans
    }

    /// The plan with a name, or the only one.
    pub fn plan(&self, name: Option<&str>) -> Result<&Plan> {
        let names = || self.plans.iter().map(Plan::name).collect::<Vec<_>>().join(", ");
        match (name, &self.plans[..]) {
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(Error::usage(format!("the image holds several plans\nhelp: choose one with --plan: {}", names())))
            }
            (Some(name), plans) => plans
                .iter()
                .find(|plan| plan.name().eq_ignore_ascii_case(name))
                .ok_or_else(|| Error::usage(format!("the image holds no plan `{name}`\nhelp: it holds {}", names()))),
        }
    }

    fn open(file: File, bytes: &[u8]) -> Result<Self> {
        let headers = ImageFile::parse(bytes)?.check_loadable()?;
        // Loading by descriptor maps the very file that was checked, under a name that `dlopen` has not cached.
        // A debugger can open that name too, which it could not if it said `self`.
        let process = std::fs::read_link("/proc/self").map_err(|error| Error::io("read /proc/self", &error))?;
        let name = Path::new("/proc").join(process).join("fd").join(file.as_raw_fd().to_string());
        let refused = |error: libloading::Error| {
            Error::plan(std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string))
        };
        // SAFETY: an image is trusted as a program is, and has no initialisers.
        let library = unsafe { libloading::Library::new(name.as_os_str()) }.map_err(refused)?;
        let code = Arc::new(Loaded { library, _file: file });
        let mut all = Vec::new();
        for header in headers {
            // SAFETY: a symbol with such a name is a header, and the plans keep the library loaded.
            all.extend(unsafe { plans(*code.library.get::<*const Header>(header).map_err(refused)?, Some(&code))? });
        }
        Ok(Self { plans: all })
    }
}

impl Plan {
    /// The name of its source file, without the extension.
    pub fn name(&self) -> &str {
        &self.program.plan().name
    }

    /// The tables it reads.
    pub fn tables(&self) -> &[TableSchema] {
        &self.program.plan().tables
    }

    /// Its parameters.
    pub fn params(&self) -> &[ParamSchema] {
        &self.program.plan().params
    }

    /// The columns of its result.
    pub fn output(&self) -> &[ColumnSchema] {
        &self.program.plan().output
    }

    /// The same, as the schema of the batches that a run gives.
    pub fn arrow_schema(&self) -> arrow_schema::SchemaRef {
        planrun_arrow::schema(self.output())
    }

    /// A run of it, to be given its data and parameters.
    pub fn run(&self) -> Run {
        Run::new(self.clone())
    }
}

/// The plans behind a header, with the code for the highest CPU level that this machine has.
///
/// # Safety
/// `header` is an image's, which stays mapped while `code` lives, or for good.
unsafe fn plans(header: *const Header, code: Option<&Arc<Loaded>>) -> Result<Vec<Plan>> {
    // SAFETY: every ABI version starts its header with the same four fields.
    let manifest =
        Manifest::decode(unsafe { std::slice::from_raw_parts((*header).manifest, (*header).manifest_len as usize) })?;
    let level = manifest.levels.iter().rposition(|level| cpu::supports(level)).ok_or_else(|| {
        Error::plan(format!(
            "it needs a CPU of level {}, which this one is not\nhelp: recompile it without --cpu: `planc compile IMAGE -o NEW.so`",
            manifest.levels.join(" or ")
        ))
    })?;
    let count: usize = manifest.plans.iter().map(|plan| plan.kernels.len()).sum();
    // SAFETY: the header is of this version, and lists every kernel for every level.
    let mut kernels = unsafe { std::slice::from_raw_parts((*header).kernels.add(level * count), count) };
    let plan = |plan: planrun_abi::PlanManifest| {
        let own = kernels.split_off(..plan.kernels.len()).expect("the kernels were counted");
        // SAFETY: these are the plan's kernels for a level that this CPU has, and `code` keeps them mapped.
        Ok(Plan { program: Arc::new(unsafe { Program::new(plan, own)? }), _code: code.cloned() })
    };
    manifest.plans.into_iter().map(plan).collect()
}
