//! Checks an image as a file, before anything maps it.

use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{Architecture, Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};
use planrun_abi::{CHECKSUM_SECTION, Error, HEADER_PREFIX, MANIFEST_SECTION, Manifest, Result};

/// The fields of the ELF header that locate the section table, which `strip` moves.
const SECTION_TABLE_FIELDS: [Range<usize>; 2] = [40..48, 60..64];

/// An image or an object that planc made, parsed but not loaded.
pub struct ImageFile<'a> {
    /// The file.
    pub elf: ElfFile64<'a, Endianness>,
}

impl<'a> ImageFile<'a> {
    /// Parses a file of any architecture and ABI version.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !Self::is_elf(bytes) {
            return Err(Error::plan("it is not a compiled image\nhelp: compile a plan first, with `planc compile`"));
        }
        let elf =
            ElfFile64::parse(bytes).map_err(|error| Error::plan(format!("it is truncated or damaged: {error}")))?;
        let file = Self { elf };
        file.section(MANIFEST_SECTION)?;
        Ok(file)
    }

    /// Whether bytes start as an ELF file does.
    pub fn is_elf(bytes: &[u8]) -> bool {
        bytes.starts_with(&object::elf::ELFMAG)
    }

    /// The contents of one of planc's sections.
    pub fn section(&self, name: &str) -> Result<&'a [u8]> {
        let missing = || Error::plan(format!("planc did not make it, or it is damaged: it has no section {name}"));
        self.elf.section_by_name(name).and_then(|section| section.data().ok()).ok_or_else(missing)
    }

    /// Where the checksum goes in the file, and what it should be. It covers all that is ever mapped.
    pub fn checksum(&self) -> Result<(Range<usize>, [u8; 8])> {
        let damaged = || Error::plan("it is truncated or damaged");
        let (start, _) =
            self.elf.section_by_name(CHECKSUM_SECTION).and_then(|section| section.file_range()).ok_or_else(damaged)?;
        let place = start as usize..(start as usize).saturating_add(8);
        let mut hasher = crc32fast::Hasher::new();
        for segment in self.elf.segments() {
            let (mut bytes, mut at) = (segment.data().map_err(|_| damaged())?, segment.file_range().0 as usize);
            for hole in SECTION_TABLE_FIELDS.iter().chain([&place]) {
                if hole.start >= at && hole.end - at <= bytes.len() {
                    hasher.update(&bytes[..hole.start - at]);
                    (bytes, at) = (&bytes[hole.end - at..], hole.end);
                }
            }
            hasher.update(bytes);
        }
        // The upper half tells a checksum from the zeros of an image that someone else linked.
        Ok((place, (u64::MAX << 32 | u64::from(hasher.finalize())).to_le_bytes()))
    }

    /// Refuses a file that has changed since it was linked.
    pub fn check_whole(&self) -> Result<()> {
        let (place, expected) = self.checksum()?;
        match self.elf.data().get(place) {
            Some(stored) if stored == expected || stored == [0; 8] => Ok(()),
            _ => Err(Error::plan("it is damaged: its checksum does not match\nhelp: compile it again")),
        }
    }

    /// Checks that this process can load the file, and returns the names of its headers.
    pub(crate) fn check_loadable(&self) -> Result<Vec<&'a str>> {
        if self.elf.kind() != ObjectKind::Dynamic {
            return Err(Error::plan("it is not a shared object\nhelp: compile it without `--emit`"));
        }
        Manifest::current(self.section(MANIFEST_SECTION)?)?;
        self.check_whole()?;
        let host = if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 };
        if self.elf.architecture() != host {
            return Err(Error::plan(format!(
                "it is for {:?}, and this machine is {host:?}\nhelp: recompile it: `planc compile IMAGE --target {}-unknown-linux-gnu -o NEW.so`",
                self.elf.architecture(),
                std::env::consts::ARCH,
            )));
        }
        let headers = headers_among(self.elf.dynamic_symbols());
        if headers.is_empty() { Err(Error::plan("it is damaged: it exports no header")) } else { Ok(headers) }
    }
}

/// The names of the headers that some symbols define, in order.
pub fn headers_among<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> Vec<&'a str> {
    let names = symbols.filter(ObjectSymbol::is_definition).filter_map(|symbol| symbol.name().ok());
    let mut headers: Vec<_> = names.filter(|name| name.starts_with(HEADER_PREFIX)).collect();
    headers.sort_unstable();
    headers
}
