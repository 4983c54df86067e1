//! DWARF for the arrays that a function is given, which a debugger can read wherever the function stops.

use inkwell::AddressSpace;
use inkwell::debug_info::{AsDIScope, DIFlags, DIFlagsConstants, DIType};
use inkwell::llvm_sys::debuginfo::LLVMDIBuilderInsertDeclareRecordAtEnd;
use inkwell::values::AsValueRef;

use crate::{Code, DebugType, Val, built};

/// An array whose address is in a table of addresses.
pub struct DebugArray {
    /// What a debugger calls it.
    pub name: String,
    /// Where in the table its address is.
    pub offset: usize,
    /// What a debugger calls the type of its items.
    pub type_name: String,
    /// The bytes of an item.
    pub width: usize,
    /// How an item is shown.
    pub shown: DebugType,
}

impl<'c> Code<'_, 'c> {
    /// Lets a debugger print `name->array[index]` anywhere in the function, however it is optimised.
    ///
    /// Optimised loops keep few values whole, so this keeps the table's address on the stack, for one store a call.
    pub fn name_arrays(&self, name: &str, table: Val<'c>, arrays: &[DebugArray]) {
        let (Some((debug, scope)), Some(place), false) = (self.scope(), self.home, arrays.is_empty()) else { return };
        let (builder, file, flags) = (&debug.builder, debug.files[place.file], DIFlags::ZERO);
        let outer = file.as_debug_info_scope();
        let pointer = |to: DIType<'c>| builder.create_pointer_type("", to, 64, 64, AddressSpace::default()).as_type();
        let member = |array: &DebugArray| {
            let ty = pointer(debug.ty(&array.type_name, 8 * array.width as u64, array.shown));
            builder
                .create_member_type(outer, &array.name, file, 0, 64, 64, 8 * array.offset as u64, flags, ty)
                .as_type()
        };
        let members: Vec<_> = arrays.iter().map(member).collect();
        let bits = arrays.iter().map(|array| 8 * array.offset as u64 + 64).max().unwrap_or(0);
        let ty = builder.create_struct_type(outer, "", file, 0, bits, 64, flags, None, &members, 0, None, "").as_type();
        let variable = builder.create_auto_variable(scope, name, file, place.line, pointer(ty), true, flags, 0);
        let location = builder.create_debug_location(self.context, place.line, place.column, scope, None);

        // A store without a line counts as part of the prologue, so a breakpoint on the function comes after it.
        let (slot, prologue) = (self.stack(8), self.context.create_builder());
        prologue.position_before(&self.entry.get_terminator().expect("the entry block jumps on"));
        prologue.unset_current_debug_location();
        built(built(prologue.build_store(slot.0.into_pointer_value(), table.0)).set_volatile(true));
        // SAFETY: every handle belongs to this module, and the location is in the variable's scope.
        unsafe {
            LLVMDIBuilderInsertDeclareRecordAtEnd(
                builder.as_mut_ptr(),
                slot.0.as_value_ref(),
                variable.as_mut_ptr(),
                builder.create_expression(Vec::new()).as_mut_ptr(),
                location.as_mut_ptr(),
                self.current().0.as_mut_ptr(),
            );
        }
    }
}
