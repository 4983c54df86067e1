//! Reads an image as a file. Nothing here loads it, so any architecture or ABI version will do.

mod dwarf;
mod text;
mod unwind;

use std::path::Path;

use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};
use planrun::elf::ImageFile;
use planrun::{Error, Result};
use planrun_abi::{ABI_VERSION, CHECKSUM_SECTION, ColumnSchema, MANIFEST_SECTION, Manifest, PlanManifest};
use serde::Serialize;
use serde_json::{Value as Json, json};

use self::dwarf::Line;
use self::unwind::Frame;
use crate::embedded::{Embedded, EmbeddedPlan};
use crate::{Source, source};

/// All that `planc inspect` tells of an image, an object or an executable. It displays as text.
#[derive(Serialize)]
pub struct Inspection {
    header: Header,
    plans: Vec<Plan>,
    schemas: Vec<Source>,
    sections: Vec<Section>,
    functions: Vec<Function>,
}

#[derive(Serialize)]
struct Header {
    kind: &'static str,
    architecture: String,
    abi_version: u32,
    /// These three are in the manifest, which only its own ABI version can read.
    compiler: Option<String>,
    target: Option<String>,
    cpu_levels: Vec<String>,
    symbols: Vec<String>,
    build_id: Option<String>,
    checksum: &'static str,
    debug_link: Option<String>,
}

#[derive(Serialize)]
struct Plan {
    name: String,
    source: Source,
    any_order: bool,
    #[serde(flatten, serialize_with = "interface")]
    manifest: Option<PlanManifest>,
    optimised: String,
}

#[derive(Serialize)]
struct Section {
    name: String,
    address: u64,
    size: u64,
}

#[derive(Serialize)]
struct Function {
    /// A stripped image has no names, and its functions are known from their unwind entries.
    name: Option<String>,
    address: u64,
    size: u64,
    lines: Vec<Line>,
    unwind: Option<Frame>,
}

impl Inspection {
    /// Reads the file at a path.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&source::read(path)?)
            .map_err(|error| Error { message: format!("cannot inspect {}: {error}", path.display()), ..error })
    }

    /// The same as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("text and numbers can be JSON") + "\n"
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let attached = planrun::attached::image_in(bytes);
        let file = ImageFile::parse(attached.unwrap_or(bytes))?;
        let encoded = file.section(MANIFEST_SECTION)?;
        let (abi_version, _) = Manifest::version(encoded)?;
        let manifest = (abi_version == ABI_VERSION).then(|| Manifest::decode(encoded)).transpose()?;
        let header = header(&file, attached.is_some(), abi_version, manifest.as_ref())?;
        let (mut plans, mut schemas) = (Vec::new(), Vec::new());
        let plan = |EmbeddedPlan { source, any_order, optimised, .. }| {
            let name = source.plan_name().to_owned();
            let manifest = manifest.iter().flat_map(|manifest| &manifest.plans).find(|plan| plan.name == name).cloned();
            Plan { name, source, any_order, manifest, optimised }
        };
        for embedded in Embedded::all_in(&file)? {
            plans.extend(embedded.plans.into_iter().map(plan));
            schemas.extend(embedded.schemas);
        }
        let sections = file.elf.sections().filter_map(|section| {
            Some(Section { name: section.name().ok()?.into(), address: section.address(), size: section.size() })
        });
        let functions = functions(&file)
            .map_err(|error| Error::plan(format!("its debug or unwind tables are damaged: {error}")))?;
        Ok(Self { header, plans, schemas, sections: sections.collect(), functions })
    }
}

fn header(file: &ImageFile<'_>, is_attached: bool, abi_version: u32, manifest: Option<&Manifest>) -> Result<Header> {
    let elf = &file.elf;
    let is_object = elf.kind() == ObjectKind::Relocatable;
    let checksum = if file.section(CHECKSUM_SECTION)?.iter().all(|&byte| byte == 0) {
        "none"
    } else if file.check_whole().is_ok() {
        "matches"
    } else {
        "does not match"
    };
    let symbols = if is_object { elf.symbols() } else { elf.dynamic_symbols() };
    Ok(Header {
        kind: [(is_attached, "executable"), (is_object, "object")]
            .iter()
            .find(|kind| kind.0)
            .map_or("image", |kind| kind.1),
        architecture: format!("{:?}", elf.architecture()).to_lowercase(),
        abi_version,
        compiler: manifest.map(|manifest| manifest.compiler.clone()),
        target: manifest.map(|manifest| manifest.target.clone()),
        cpu_levels: manifest.map(|manifest| manifest.levels.clone()).unwrap_or_default(),
        symbols: planrun::elf::headers_among(symbols).into_iter().map(String::from).collect(),
        build_id: elf.build_id().ok().flatten().map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect()),
        checksum,
        debug_link: elf.gnu_debuglink().ok().flatten().map(|(name, _)| String::from_utf8_lossy(name).into()),
    })
}

/// The generated functions, in the order of their addresses.
fn functions(file: &ImageFile<'_>) -> gimli::Result<Vec<Function>> {
    let text = file
        .elf
        .section_by_name(".text")
        .map_or(0..0, |text| text.address()..text.address().saturating_add(text.size()));
    let mut functions = std::collections::BTreeMap::new();
    let function = |address, size| Function { name: None, address, size, lines: Vec::new(), unwind: None };
    for symbol in file.elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0) {
        let name = symbol.name().ok().map(String::from);
        functions.insert(symbol.address(), Function { name, ..function(symbol.address(), symbol.size()) });
    }
    for (address, size, frame) in unwind::frames(file)?.into_iter().filter(|(address, ..)| text.contains(address)) {
        functions.entry(address).or_insert_with(|| function(address, size)).unwind = Some(frame);
    }
    for line in dwarf::lines(file)? {
        if let Some((_, function)) = functions.range_mut(..=line.address).next_back() {
            function.lines.push(line);
        }
    }
    Ok(functions.into_values().collect())
}

/// A plan's tables, parameters and output, with types and values as SQL spells them.
fn interface<S: serde::Serializer>(plan: &Option<PlanManifest>, serializer: S) -> Result<S::Ok, S::Error> {
    let column = |column: &ColumnSchema| json!({"name": column.name, "type": column.ty.to_string(), "nullable": column.nullable});
    let columns = |columns: &[ColumnSchema]| columns.iter().map(column).collect::<Json>();
    let interface = plan.as_ref().map_or(json!({}), |plan| {
        let tables = plan.tables.iter().map(|table| json!({"name": table.name, "columns": columns(&table.columns)}));
        let params = plan.params.iter().map(
            |param| json!({"name": param.name, "type": param.ty.to_string(), "default": planrun::cli::default_text(param)}),
        );
        json!({"tables": tables.collect::<Json>(), "params": params.collect::<Json>(), "output": columns(&plan.output)})
    });
    interface.serialize(serializer)
}
