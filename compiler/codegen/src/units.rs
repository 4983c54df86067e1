//! Deals an image's kernels into modules, and compiles those side by side.
//!
//! Effort goes where the rows are: a kernel that few rows reach is compiled lightly, and once for all CPU levels.
//! The deal depends on the plans alone, so an image is the same however many threads make it.

use std::sync::Mutex;

use planc_machine::{Context, Effort, Module, Target};
use planc_pipelines::Pipelines;
use planc_plan::Sources;
use planrun_abi::{IdVec, KernelId, KernelManifest};

use crate::header::{self, identifier};

/// Kernels that see fewer rows than this are cold, unless they are among their plan's hottest.
const COLD_ROWS: f64 = 20_000.0;
/// So many of a plan's kernels count as hot whatever their estimates, since those can be wrong.
const ALWAYS_HOT: usize = 16;
const KERNELS_PER_UNIT: usize = 16;
/// The stack that a thread of the compiler needs: plans are walked by recursion, as deep as their limits allow.
pub const STACK_BYTES: usize = 1 << 30;

/// What goes into an image.
pub struct Image<'a> {
    /// Makes its symbols differ from those of other images.
    pub name: &'a str,
    /// Its plans.
    pub plans: &'a [Pipelines<'a>],
    /// The files that their spans point into, under the names that errors and debuggers should show.
    pub sources: &'a Sources,
    /// What it can be compiled from again.
    pub embedded: &'a [u8],
    /// The CPU levels to generate code for, from the lowest.
    pub levels: &'a [Target],
    /// How hard to optimise.
    pub optimisation: Optimisation,
}

/// How hard to optimise generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Optimisation {
    /// `-O0`: not at all.
    None,
    /// `-O1`: lightly.
    Light,
    /// `-O2`: as much as pays, by each kernel's estimated rows.
    #[default]
    Default,
    /// `-O3`: with all of LLVM's passes, for every kernel.
    Full,
}

/// What to make of each module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// A relocatable ELF object.
    Object,
    /// Assembly text.
    Assembly,
    /// Optimised LLVM IR.
    Ir,
}

/// Kernels of one plan that are compiled together.
struct Unit {
    plan: usize,
    kernels: Vec<KernelId>,
    level: usize,
    effort: Effort,
}

impl Image<'_> {
    /// Compiles the image. Objects come one for each module, to be linked; text comes as one whole.
    pub fn compile(&self, product: Product) -> Vec<Vec<u8>> {
        let units = self.units();
        let mut manifests: Vec<IdVec<KernelId, KernelManifest>> =
            self.plans.iter().map(|plan| plan.kernels.iter().map(|_| KernelManifest::default()).collect()).collect();
        let mut record = |unit: &Unit, found: Vec<KernelManifest>| {
            unit.kernels.iter().zip(found).for_each(|(&kernel, manifest)| manifests[unit.plan][kernel] = manifest);
        };
        let context = Context::create();
        let whole = self.module(&context, 0, product != Product::Object);
        let mut products = Vec::new();
        let effort = if product == Product::Object {
            for (unit, (object, found)) in units.iter().zip(self.objects(&units)) {
                products.push(object);
                record(unit, found);
            }
            Effort::None
        } else {
            units.iter().for_each(|unit| record(unit, self.fill(&whole, unit)));
            units.iter().map(|unit| unit.effort).max().unwrap_or(Effort::None)
        };
        header::emit(&whole, self, manifests, &self.symbols(&units));
        whole.optimise(effort);
        products.push(match product {
            Product::Object => whole.object(effort),
            Product::Assembly => whole.assembly(effort),
            Product::Ir => whole.ir().into_bytes(),
        });
        products
    }

    fn units(&self) -> Vec<Unit> {
        let mut units = Vec::new();
        for (plan, pipelines) in self.plans.iter().enumerate() {
            let mut kernels: Vec<_> = pipelines.kernels.ids().collect();
            let heat = |kernel: &KernelId| pipelines.kernels[*kernel].heat;
            kernels.sort_by(|a, b| heat(b).total_cmp(&heat(a)));
            let warm = kernels.partition_point(|kernel| heat(kernel) >= COLD_ROWS);
            let hottest = kernels.partition_point(|kernel| heat(kernel) > 1.0).min(ALWAYS_HOT);
            let (hot, hot_effort, cold_effort) = match self.optimisation {
                Optimisation::None => (0, Effort::None, Effort::None),
                Optimisation::Light => (0, Effort::Light, Effort::Light),
                Optimisation::Default => (warm.max(hottest), Effort::Loops, Effort::Light),
                Optimisation::Full => (kernels.len(), Effort::Full, Effort::Full),
            };
            let (hot, cold) = kernels.split_at(hot);
            let unit = |kernels: &[KernelId], level, effort| Unit { plan, kernels: kernels.to_vec(), level, effort };
            for kernels in hot.chunks(KERNELS_PER_UNIT) {
                units.extend((0..self.levels.len()).map(|level| unit(kernels, level, hot_effort)));
            }
            units.extend(cold.chunks(4 * KERNELS_PER_UNIT).map(|kernels| unit(kernels, 0, cold_effort)));
        }
        units
    }

    fn objects(&self, units: &[Unit]) -> Vec<(Vec<u8>, Vec<KernelManifest>)> {
        let mut objects: Vec<_> = units.iter().map(|_| Default::default()).collect();
        let tasks = Mutex::new(units.iter().zip(&mut objects));
        let next = || tasks.lock().expect("taking a task does not panic").next();
        let work = || {
            while let Some((unit, object)) = next() {
                let context = Context::create();
                let module = self.module(&context, unit.level, true);
                let manifests = self.fill(&module, unit);
                module.optimise(unit.effort);
                *object = (module.object(unit.effort), manifests);
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(units.len()) {
                drop(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work));
            }
            work();
        });
        objects
    }

    fn module<'c>(&self, context: &'c Context, level: usize, has_lines: bool) -> Module<'c> {
        let files: Vec<_> = self.sources.iter().filter(|_| has_lines).map(|file| file.name.clone()).collect();
        Module::new(context, self.name, &self.levels[level], &files)
    }

    fn fill(&self, module: &Module<'_>, unit: &Unit) -> Vec<KernelManifest> {
        module.set_cpu(&self.levels[unit.level].cpu);
        let symbol = |kernel| self.symbol(unit.plan, kernel, unit.level);
        unit.kernels
            .iter()
            .map(|&kernel| crate::generate(module, &symbol(kernel), &self.plans[unit.plan], self.sources, kernel))
            .collect()
    }

    /// The symbol of each kernel for each level, which is the lowest level's where there is no other.
    fn symbols(&self, units: &[Unit]) -> Vec<String> {
        let compiled: std::collections::HashSet<_> =
            units.iter().flat_map(|unit| unit.kernels.iter().map(|&kernel| (unit.plan, kernel, unit.level))).collect();
        let kernels = || {
            self.plans
                .iter()
                .enumerate()
                .flat_map(|(plan, pipelines)| pipelines.kernels.ids().map(move |kernel| (plan, kernel)))
        };
        let all = (0..self.levels.len()).flat_map(|level| kernels().map(move |(plan, kernel)| (plan, kernel, level)));
        all.map(|key @ (plan, kernel, level)| {
            self.symbol(plan, kernel, if compiled.contains(&key) { level } else { 0 })
        })
        .collect()
    }

    fn symbol(&self, plan: usize, kernel: KernelId, level: usize) -> String {
        let pipelines = &self.plans[plan];
        let owner = if self.plans.len() == 1 {
            self.name.into()
        } else {
            format!("{}_{plan}_{}", self.name, pipelines.plan.name)
        };
        identifier(&format!("plan_{owner}_{}_{}_{}", pipelines.kernels[kernel].role, kernel.0, self.levels[level].cpu))
    }
}
