//! The module that describes an image: its header, manifest and sources.

use planc_machine::{Module, Word};
use planc_pipelines::Pipelines;
use planrun_abi::{
    ABI_VERSION, CHECKSUM_SECTION, HEADER_PREFIX, IdVec, KernelId, KernelManifest, MAGIC, MANIFEST_SECTION, Manifest,
    ParamSchema, PlanManifest, SOURCES_SECTION,
};

use crate::Image;

/// Defines the image's [`Header`](planrun_abi::Header). `symbols` are those of its kernels, in the header's order.
pub fn emit(module: &Module<'_>, image: &Image<'_>, kernels: Vec<IdVec<KernelId, KernelManifest>>, symbols: &[String]) {
    let manifest = Manifest {
        compiler: env!("CARGO_PKG_VERSION").into(),
        target: image.levels[0].architecture.triple().into(),
        levels: image.levels.iter().map(|level| level.cpu.clone()).collect(),
        plans: image.plans.iter().zip(kernels).map(|(pipelines, kernels)| plan_manifest(pipelines, kernels)).collect(),
    }
    .encode();
    let addresses: Vec<_> = symbols.iter().map(|symbol| Word::Address(module.address_of(symbol))).collect();
    let words = [
        Word::Int(u64::from_le_bytes(MAGIC)),
        Word::Int(ABI_VERSION.into()),
        Word::Address(module.section(Some(MANIFEST_SECTION), &manifest)),
        Word::Int(manifest.len() as u64),
        Word::Address(module.table(None, &addresses)),
        Word::Address(module.section(Some(SOURCES_SECTION), image.embedded)),
        Word::Int(image.embedded.len() as u64),
        Word::Address(module.section(Some(CHECKSUM_SECTION), &[0; 8])),
    ];
    module.table(Some(&image.header_symbol()), &words);
}

impl Image<'_> {
    /// The one symbol that the image exports.
    pub fn header_symbol(&self) -> String {
        format!("{HEADER_PREFIX}{}", identifier(self.name))
    }

    /// The manifests of its plans, without their kernels.
    pub fn interfaces(&self) -> Vec<PlanManifest> {
        self.plans.iter().map(|pipelines| plan_manifest(pipelines, IdVec::default())).collect()
    }
}

/// A name as part of a C identifier.
pub fn identifier(name: &str) -> String {
    name.chars().map(|character| if character.is_ascii_alphanumeric() { character } else { '_' }).collect()
}

fn plan_manifest(pipelines: &Pipelines<'_>, kernels: IdVec<KernelId, KernelManifest>) -> PlanManifest {
    let plan = pipelines.plan;
    let param = |param: &planc_plan::Param| ParamSchema {
        name: param.name.clone(),
        ty: param.ty,
        default: param.default.clone(),
    };
    PlanManifest {
        name: plan.name.clone(),
        tables: pipelines.tables.iter().map(|&table| plan.tables[table].schema.clone()).collect(),
        params: plan.params.iter().map(param).collect(),
        output: pipelines.output.clone(),
        kernels,
        graph: pipelines.graph.clone(),
    }
}
