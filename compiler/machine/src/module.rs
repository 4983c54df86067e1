//! A unit of compilation: functions and constant data.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::execution_engine::ExecutionEngine;
use inkwell::module::Linkage;
use inkwell::values::{BasicValueEnum, FunctionValue, GlobalValue};
use inkwell::{GlobalVisibility, OptimizationLevel};

use crate::debug::Debug;
use crate::value::function_type;
use crate::{Code, Effort, Place, Target, Ty, Val, built};

/// Functions and data that become one object file.
pub struct Module<'c> {
    pub(crate) debug: Option<Debug<'c>>,
    pub(crate) llvm: inkwell::module::Module<'c>,
    pub(crate) target: Target,
    cpu: RefCell<String>,
    context: &'c Context,
    constants: RefCell<HashMap<Vec<u8>, Val<'c>>>,
}

/// Eight bytes of a constant table.
#[derive(Clone, Copy, Debug)]
pub enum Word<'c> {
    /// A number.
    Int(u64),
    /// The address of a function or of other data.
    Address(Val<'c>),
}

/// A module's code, ready to call in this process.
pub struct Jit<'c>(ExecutionEngine<'c>);

impl<'c> Module<'c> {
    /// An empty module. It has debug information if there are source `files` for a [`Place`] to name.
    pub fn new(context: &'c Context, name: &str, target: &Target, files: &[String]) -> Self {
        let llvm = context.create_module(name);
        target.configure(&llvm);
        let debug = (!files.is_empty()).then(|| Debug::new(&llvm, files));
        Self {
            debug,
            llvm,
            target: target.clone(),
            cpu: target.cpu.clone().into(),
            context,
            constants: RefCell::default(),
        }
    }

    /// Makes the functions that are defined from now on use another CPU level than the target's.
    pub fn set_cpu(&self, cpu: &str) {
        self.cpu.replace(cpu.into());
    }

    /// Defines a function that other modules of the same image can refer to. `body` must end its last block.
    pub fn define(
        &self,
        name: &str,
        params: &[Ty],
        result: Option<Ty>,
        place: Option<Place>,
        body: impl FnOnce(&Code<'_, 'c>),
    ) {
        let function = self.declared(name, params, result);
        function.as_global_value().set_visibility(GlobalVisibility::Hidden);
        self.fill(function, name, place, body);
    }

    /// Exports a function that does nothing, to stand for a library's when linking.
    pub fn export_empty(&self, name: &str) {
        self.fill(self.declared(name, &[], None), name, None, |code| code.finish(None));
    }

    /// The address of a function of this module alone, which `body` defines the first time it is asked for.
    ///
    /// It is never inlined, so that a rare or long path is compiled once however many callers it has.
    pub fn helper(&self, name: &str, params: &[Ty], result: Option<Ty>, body: impl FnOnce(&Code<'_, 'c>)) -> Val<'c> {
        let function = self.declared(name, params, result);
        if function.count_basic_blocks() == 0 {
            function.set_linkage(Linkage::Internal);
            function.add_attribute(AttributeLoc::Function, self.attribute("noinline", 0));
            self.fill(function, name, None, body);
        }
        Val::new(function.as_global_value())
    }

    /// The address of a function of the C library.
    pub fn import(&self, name: &str, params: &[Ty], result: Option<Ty>) -> Val<'c> {
        Val::new(self.declared(name, params, result).as_global_value())
    }

    /// The address of a function that a module of the same image defines.
    pub fn address_of(&self, name: &str) -> Val<'c> {
        let function = self.declared(name, &[], None).as_global_value();
        function.set_visibility(GlobalVisibility::Hidden);
        Val::new(function)
    }

    /// The address of constant bytes, aligned to 16.
    pub fn bytes(&self, bytes: &[u8]) -> Val<'c> {
        *self.constants.borrow_mut().entry(bytes.to_vec()).or_insert_with(|| self.section(None, bytes))
    }

    /// The address of constant bytes, aligned to 16, which go to the named section if there is one.
    pub fn section(&self, section: Option<&str>, bytes: &[u8]) -> Val<'c> {
        let global = self.constant("", self.context.const_string(bytes, false).into());
        global.set_linkage(Linkage::Private);
        global.set_section(section);
        Val::new(global)
    }

    /// The address of a constant table, which is exported from the image if it has a name.
    pub fn table(&self, name: Option<&str>, words: &[Word<'c>]) -> Val<'c> {
        let word = |word: &Word<'c>| match *word {
            Word::Int(int) => self.context.i64_type().const_int(int, false).into(),
            Word::Address(address) => address.0,
        };
        let words: Vec<BasicValueEnum<'c>> = words.iter().map(word).collect();
        let global = self.constant(name.unwrap_or_default(), self.context.const_struct(&words, false).into());
        global.set_linkage(if name.is_some() { Linkage::External } else { Linkage::Private });
        Val::new(global)
    }

    /// The module as LLVM IR.
    pub fn ir(&self) -> String {
        self.llvm.print_to_string().to_string()
    }

    /// Optimises the module and compiles it into this process.
    pub fn jit(self, effort: Effort) -> Jit<'c> {
        self.optimise(effort);
        Jit(built(self.llvm.create_jit_execution_engine(OptimizationLevel::Less)))
    }

    pub(crate) fn declared(&self, name: &str, params: &[Ty], result: Option<Ty>) -> FunctionValue<'c> {
        let declare = || self.llvm.add_function(name, function_type(self.context, params, result), None);
        self.llvm.get_function(name).unwrap_or_else(declare)
    }

    pub(crate) fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    fn constant(&self, name: &str, value: BasicValueEnum<'c>) -> GlobalValue<'c> {
        let global = self.llvm.add_global(value.get_type(), None, name);
        global.set_initializer(&value);
        global.set_constant(true);
        global.set_alignment(16);
        global
    }

    fn fill(&self, function: FunctionValue<'c>, name: &str, place: Option<Place>, body: impl FnOnce(&Code<'_, 'c>)) {
        const ASYNCHRONOUS_UNWIND_TABLE: u64 = 2;
        function.add_attribute(AttributeLoc::Function, self.attribute("uwtable", ASYNCHRONOUS_UNWIND_TABLE));
        for (key, value) in [("target-cpu", self.cpu.borrow().as_str()), ("probe-stack", "inline-asm")] {
            function.add_attribute(AttributeLoc::Function, self.context.create_string_attribute(key, value));
        }
        if let (Some(debug), Some(place)) = (&self.debug, place) {
            debug.describe(function, name, place);
        }
        let (context, builder) = (self.context, self.context.create_builder());
        let entry = context.append_basic_block(function, "entry");
        builder.position_at_end(entry);
        let code = Code { module: self, context, function, builder, entry, region: Cell::new(None), home: place };
        if let Some(place) = place {
            code.locate(place);
        }
        let start = code.block("start");
        code.jump(start);
        code.enter(start);
        body(&code);
    }
}

impl Jit<'_> {
    /// The address of a function that the module defined.
    pub fn address(&self, name: &str) -> *const () {
        std::ptr::with_exposed_provenance(built(self.0.get_function_address(name)))
    }
}
