//! The machine that code is for, and the way from a module to its code.

use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};

use crate::{Module, built};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// x86-64.
    X86_64,
    /// AArch64.
    AArch64,
}

/// A Linux machine to generate code for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its instruction set.
    pub architecture: Architecture,
    /// LLVM's name for its CPU level, such as `x86-64-v3`.
    pub cpu: String,
}

/// How hard LLVM works on a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// No optimisation.
    None,
    /// Values go to registers and the obvious is folded.
    Light,
    /// The passes that pay on loops over columns, vectorisation among them.
    Loops,
    /// LLVM's whole `-O3` pipeline.
    Full,
}

const LIGHT_PASSES: &str = "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>)";
const LOOP_PASSES: &str = "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,jump-threading,\
    loop-mssa(licm,loop-rotate,simple-loop-unswitch),gvn,dse,simplifycfg,loop(indvars),loop-vectorize,\
    instcombine<no-verify-fixpoint>,simplifycfg)";

impl Architecture {
    /// The instruction set of this process.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::AArch64 } else { Self::X86_64 };

    /// The target triple.
    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::AArch64 => "aarch64-unknown-linux-gnu",
        }
    }
}

impl Target {
    /// The CPU level that every machine of an instruction set has.
    pub fn baseline(architecture: Architecture) -> Self {
        let cpu = if architecture == Architecture::X86_64 { "x86-64" } else { "generic" };
        Self { architecture, cpu: cpu.into() }
    }

    pub(crate) fn configure(&self, module: &inkwell::module::Module<'_>) {
        let machine = self.machine(Effort::None);
        module.set_triple(&machine.get_triple());
        module.set_data_layout(&machine.get_target_data().get_data_layout());
    }

    fn machine(&self, effort: Effort) -> TargetMachine {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            inkwell::targets::Target::initialize_x86(&InitializationConfig::default());
            inkwell::targets::Target::initialize_aarch64(&InitializationConfig::default());
            // Linkers join the modules' name indexes end to end, which gdb rejects with a warning.
            let arguments = [c"planc".as_ptr(), c"-accel-tables=Disable".as_ptr()];
            // SAFETY: these are two C strings that last for good, and no module has been compiled yet.
            unsafe { inkwell::llvm_sys::support::LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()) };
        });
        let level = match effort {
            Effort::None | Effort::Light => OptimizationLevel::None,
            Effort::Loops => OptimizationLevel::Less,
            Effort::Full => OptimizationLevel::Aggressive,
        };
        let triple = TargetTriple::create(self.architecture.triple());
        let target = built(inkwell::targets::Target::from_triple(&triple));
        let machine = target.create_target_machine(&triple, &self.cpu, "", level, RelocMode::PIC, CodeModel::Small);
        machine.expect("LLVM supports this target")
    }
}

impl Module<'_> {
    /// Completes the module and runs LLVM's optimiser on it.
    pub fn optimise(&self, effort: Effort) {
        if let Some(debug) = &self.debug {
            debug.builder.finalize();
        }
        if let Err(error) = self.llvm.verify() {
            panic!("the compiler generated ill-formed code: {}", error.to_string());
        }
        let passes = match effort {
            Effort::None => return,
            Effort::Light => LIGHT_PASSES,
            Effort::Loops => LOOP_PASSES,
            Effort::Full => "default<O3>",
        };
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(true);
        built(self.llvm.run_passes(passes, &self.target.machine(effort), options));
    }

    /// The optimised module as a relocatable ELF object.
    pub fn object(&self, effort: Effort) -> Vec<u8> {
        self.emit(effort, FileType::Object)
    }

    /// The optimised module as assembly text.
    pub fn assembly(&self, effort: Effort) -> Vec<u8> {
        self.emit(effort, FileType::Assembly)
    }

    fn emit(&self, effort: Effort, kind: FileType) -> Vec<u8> {
        built(self.target.machine(effort).write_to_memory_buffer(&self.llvm, kind)).as_slice().to_vec()
    }
}
