//! DWARF: lines and named variables that point into a source file.

use inkwell::AddressSpace;
use inkwell::debug_info::{
    AsDIScope, DIFile, DIFlags, DIFlagsConstants, DIScope, DIType, DWARFEmissionKind, DWARFSourceLanguage,
    DebugInfoBuilder,
};
use inkwell::llvm_sys::debuginfo::LLVMDIBuilderInsertDbgValueRecordAtEnd;
use inkwell::module::FlagBehavior;
use inkwell::values::{AsValueRef, FunctionValue};

use crate::{Code, Val, built};

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's position among those that the module was given.
    pub file: usize,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
}

/// How a debugger shows a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugType {
    /// As true or false.
    Boolean,
    /// As a signed integer.
    Signed,
    /// As a float.
    Float,
    /// As 16 bytes that hold a 32-bit length, and then 12 characters or, in the last 8, their address.
    Text,
}

pub(crate) struct Debug<'c> {
    pub(crate) builder: DebugInfoBuilder<'c>,
    pub(crate) files: Vec<DIFile<'c>>,
}

/// A relative directory keeps an image the same in whichever folder it is built.
const DIRECTORY: &str = ".";

const DW_ATE_BOOLEAN: u32 = 0x02;
const DW_ATE_FLOAT: u32 = 0x04;
const DW_ATE_SIGNED: u32 = 0x05;
const DW_ATE_SIGNED_CHAR: u32 = 0x06;

impl<'c> Debug<'c> {
    pub(crate) fn new(module: &inkwell::module::Module<'c>, files: &[String]) -> Self {
        let int = |value| module.get_context().i32_type().const_int(value, false);
        module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, int(3));
        module.add_basic_value_flag("Dwarf Version", FlagBehavior::Warning, int(5));
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::Full);
        let (builder, _) = module.create_debug_info_builder(
            true, language, &files[0], DIRECTORY, "planc", true, "", 0, "", kind, 0, false, false, "", "",
        );
        let files = files.iter().map(|file| builder.create_file(file, DIRECTORY)).collect();
        Self { builder, files }
    }

    pub(crate) fn describe(&self, function: FunctionValue<'c>, name: &str, place: Place) {
        let (file, line) = (self.files[place.file], place.line);
        let ty = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let scope = file.as_debug_info_scope();
        function.set_subprogram(self.builder.create_function(
            scope,
            name,
            None,
            file,
            line,
            ty,
            false,
            true,
            line,
            DIFlags::ZERO,
            true,
        ));
    }

    pub(crate) fn ty(&self, name: &str, bits: u64, shown: DebugType) -> DIType<'c> {
        let basic =
            |name, bits, encoding| built(self.builder.create_basic_type(name, bits, encoding, DIFlags::ZERO)).as_type();
        match shown {
            DebugType::Boolean => basic(name, bits, DW_ATE_BOOLEAN),
            DebugType::Signed => basic(name, bits, DW_ATE_SIGNED),
            DebugType::Float => basic(name, bits, DW_ATE_FLOAT),
            DebugType::Text => {
                let (file, flags) = (self.files[0], DIFlags::ZERO);
                let scope = file.as_debug_info_scope();
                let char = basic("char", 8, DW_ATE_SIGNED_CHAR);
                let short = self.builder.create_array_type(char, 96, 8, std::slice::from_ref(&(0..12))).as_type();
                let long = self.builder.create_pointer_type("", char, 64, 64, AddressSpace::default()).as_type();
                let members = [
                    ("length", 32, 0, basic("int", 32, DW_ATE_SIGNED)),
                    ("text", 96, 32, short),
                    ("long_text", 64, 64, long),
                ]
                .map(|(name, bits, at, ty)| {
                    self.builder.create_member_type(scope, name, file, 0, bits, 8, at, flags, ty).as_type()
                });
                self.builder
                    .create_struct_type(scope, name, file, 0, bits, 64, flags, None, &members, 0, None, "")
                    .as_type()
            }
        }
    }
}

impl<'c> Code<'_, 'c> {
    /// Attributes the instructions that follow to `place`.
    pub fn locate(&self, place: Place) {
        let Some((debug, scope)) = self.scope() else { return };
        // A function's own scope fixes the file, so a line of another file needs a scope of its own.
        let scope = match self.home {
            Some(home) if home.file != place.file => {
                let file = debug.files[place.file];
                debug.builder.create_lexical_block(scope, file, place.line, place.column).as_debug_info_scope()
            }
            _ => scope,
        };
        let location = debug.builder.create_debug_location(self.context, place.line, place.column, scope, None);
        self.builder.set_current_debug_location(location);
    }

    /// Lets a debugger print `value` as `name`, from here on.
    pub fn name(&self, name: &str, value: Val<'c>, type_name: &str, shown: DebugType) {
        let (Some((debug, scope)), Some(place)) = (self.scope(), self.home) else { return };
        let ty = debug.ty(type_name, value.ty().bits().max(8).into(), shown);
        let file = debug.files[place.file];
        let variable = debug.builder.create_auto_variable(scope, name, file, place.line, ty, true, DIFlags::ZERO, 0);
        let location = debug.builder.create_debug_location(self.context, place.line, place.column, scope, None);
        // SAFETY: every handle belongs to this module, and the location is in the variable's scope.
        // inkwell's own method takes the record that this returns for an instruction.
        unsafe {
            LLVMDIBuilderInsertDbgValueRecordAtEnd(
                debug.builder.as_mut_ptr(),
                value.0.as_value_ref(),
                variable.as_mut_ptr(),
                debug.builder.create_expression(Vec::new()).as_mut_ptr(),
                location.as_mut_ptr(),
                self.current().0.as_mut_ptr(),
            );
        }
    }

    pub(crate) fn scope(&self) -> Option<(&Debug<'c>, DIScope<'c>)> {
        Some((self.module.debug.as_ref()?, self.function.get_subprogram()?.as_debug_info_scope()))
    }
}
