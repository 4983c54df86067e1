//! The parts of an image, and the manifest that describes its plans.

use serde::{Deserialize, Serialize};

use crate::{ABI_VERSION, ColumnSchema, Error, Graph, IdVec, KernelId, Result, SqlType, TableSchema, Value};

/// The first bytes of a header and of a manifest.
pub const MAGIC: [u8; 8] = *b"PLANCIMG";
/// An image exports one symbol, its [`Header`], named with this prefix.
pub const HEADER_PREFIX: &str = "planc_image_";
/// The section that holds the encoded [`Manifest`].
pub const MANIFEST_SECTION: &str = ".planc.manifest";
/// The section that holds the sources an image can be compiled from again.
pub const SOURCES_SECTION: &str = ".planc.sources";
/// The section of 8 bytes that holds the checksum of a linked image, or zeros.
pub const CHECKSUM_SECTION: &str = ".planc.checksum";

/// The one symbol that an image exports.
#[derive(Debug)]
#[repr(C)]
pub struct Header {
    /// [`MAGIC`].
    pub magic: [u8; 8],
    /// The [`ABI_VERSION`] of the compiler.
    pub abi_version: u64,
    /// The encoded [`Manifest`].
    pub manifest: *const u8,
    /// Its length.
    pub manifest_len: u64,
    /// The address of every kernel: for each CPU level, for each plan, in the order of their ids.
    pub kernels: *const *const (),
    /// The contents of the [`SOURCES_SECTION`].
    pub sources: *const u8,
    /// Their length.
    pub sources_len: u64,
    /// The contents of the [`CHECKSUM_SECTION`].
    pub checksum: *const u8,
}

/// What an image holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of planc that compiled it.
    pub compiler: String,
    /// The target triple.
    pub target: String,
    /// The CPU levels that it has code for, from the lowest.
    pub levels: Vec<String>,
    /// Its plans.
    pub plans: Vec<PlanManifest>,
}

/// One compiled plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanManifest {
    /// Its name.
    pub name: String,
    /// The tables it reads.
    pub tables: Vec<TableSchema>,
    /// Its parameters.
    pub params: Vec<ParamSchema>,
    /// The columns of its result.
    pub output: Vec<ColumnSchema>,
    /// Its generated functions.
    pub kernels: IdVec<KernelId, KernelManifest>,
    /// Its pipelines.
    pub graph: Graph,
}

/// What one generated function refers to by number.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelManifest {
    /// The symbols of the native functions it calls.
    pub natives: Vec<String>,
    /// The places where it can fail.
    pub sites: Vec<Site>,
}

/// A parameter of a plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParamSchema {
    /// Without the `$`.
    pub name: String,
    /// The type its text is read as.
    pub ty: SqlType,
    /// Its value where none is given.
    pub default: Option<Value>,
}

/// An expression that can fail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// Where it was written, as `file:line:column`.
    pub place: String,
    /// What was written there.
    pub text: String,
    /// The type of its value.
    pub ty: SqlType,
}

impl Manifest {
    /// The magic, the ABI version and the manifest, as an image holds them.
    pub fn encode(&self) -> Vec<u8> {
        let prefix = [&MAGIC[..], &ABI_VERSION.to_le_bytes()].concat();
        postcard::to_extend(self, prefix).expect("a manifest has nothing that cannot be encoded")
    }

    /// The ABI version that an encoded manifest starts with, and the bytes after it.
    pub fn version(bytes: &[u8]) -> Result<(u32, &[u8])> {
        let split = bytes.strip_prefix(&MAGIC).and_then(<[u8]>::split_first_chunk);
        let (version, rest) = split.ok_or_else(|| Error::plan("its manifest is damaged"))?;
        Ok((u32::from_le_bytes(*version), rest))
    }

    /// Reads what [`Manifest::encode`] wrote, if that was with this ABI version.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(Self::current(bytes)?).map_err(|_| Error::plan("its manifest is damaged"))
    }

    /// The bytes after an encoded manifest's ABI version, if that is this one.
    pub fn current(bytes: &[u8]) -> Result<&[u8]> {
        let (version, rest) = Self::version(bytes)?;
        if version != ABI_VERSION {
            let upgrade = if version > ABI_VERSION { "upgrade planrun, or " } else { "" };
            return Err(Error::plan(format!(
                "it has ABI version {version}, and this runtime has {ABI_VERSION}\n\
                 help: {upgrade}recompile it with the matching compiler: `planc compile IMAGE -o NEW.so`"
            )));
        }
        Ok(rest)
    }
}
