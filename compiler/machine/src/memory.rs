//! Loads, stores and addresses. No access assumes alignment.

use inkwell::values::{BasicValue, InstructionValue};

use crate::{Code, Ty, Val, built};

/// A set of memory. Telling LLVM that accesses are in different regions lets it reorder and vectorise them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region(pub u32);

impl<'c> Code<'_, 'c> {
    /// The value at an address.
    pub fn load(&self, ty: Ty, address: Val<'c>) -> Val<'c> {
        let value = built(self.builder.build_load(ty.llvm(self.context), address.0.into_pointer_value(), ""));
        self.describe_access(value.as_instruction_value().expect("a load is an instruction"));
        Val(value)
    }

    /// Writes a value at an address.
    pub fn store(&self, address: Val<'c>, value: Val<'c>) {
        self.describe_access(built(self.builder.build_store(address.0.into_pointer_value(), value.0)));
    }

    /// Runs `access` with its loads and stores in `region`, whose memory no other region touches.
    pub fn in_region<T>(&self, region: Region, access: impl FnOnce() -> T) -> T {
        let outer = self.region.replace(Some(region));
        let result = access();
        self.region.set(outer);
        result
    }

    /// An address plus a constant number of bytes.
    pub fn at(&self, address: Val<'c>, bytes: usize) -> Val<'c> {
        self.offset(address, self.i64(bytes as i64))
    }

    /// An address plus a signed number of bytes.
    pub fn offset(&self, address: Val<'c>, bytes: Val<'c>) -> Val<'c> {
        self.element(address, bytes, 1)
    }

    /// The address of an element of an array, by a signed index.
    pub fn element(&self, array: Val<'c>, index: Val<'c>, width: usize) -> Val<'c> {
        let element = self.context.i8_type().array_type(width as u32);
        let index = self.sext(index, Ty::I64).0.into_int_value();
        // SAFETY: one index suits any element type, and without `inbounds` any value of it is defined.
        Val::new(built(unsafe { self.builder.build_gep(element, array.0.into_pointer_value(), &[index], "") }))
    }

    /// The address of bytes on the stack, aligned to 16, that live for the whole call.
    pub fn stack(&self, bytes: usize) -> Val<'c> {
        let builder = self.context.create_builder();
        builder.position_before(&self.entry.get_terminator().expect("the entry block jumps on"));
        builder.unset_current_debug_location();
        let slot = built(builder.build_alloca(self.context.i8_type().array_type(bytes as u32), ""));
        built(slot.as_instruction().expect("a slot is an instruction").set_alignment(16));
        Val::new(slot)
    }

    /// The same truth value, settled here and of unknown origin to LLVM.
    ///
    /// LLVM tries each comparison against every branch that leads to it, which takes too long past hundreds.
    pub fn opaque(&self, truth: Val<'c>) -> Val<'c> {
        let slot = self.stack(1);
        self.store(slot, truth);
        let loaded = self.load(Ty::I1, slot);
        built(loaded.0.as_instruction_value().expect("a load is an instruction").set_volatile(true));
        loaded
    }

    /// Copies bytes between ranges that do not overlap.
    pub fn copy(&self, to: Val<'c>, from: Val<'c>, bytes: Val<'c>) {
        self.intrinsic_site("llvm.memcpy", &[Ty::Ptr, Ty::Ptr, bytes.ty()], &[to, from, bytes, self.bool(false)]);
    }

    /// Sets bytes to zero.
    pub fn clear(&self, address: Val<'c>, bytes: usize) {
        let args = [address, self.zero(Ty::I8), self.i64(bytes as i64), self.bool(false)];
        self.intrinsic_site("llvm.memset", &[Ty::Ptr, Ty::I64], &args);
    }

    /// C's `memcmp`.
    pub fn memcmp(&self, a: Val<'c>, b: Val<'c>, bytes: Val<'c>) -> Val<'c> {
        let function = self.module.import("memcmp", &[Ty::Ptr, Ty::Ptr, Ty::I64], Some(Ty::I32));
        self.call(function, &[a, b, self.zext(bytes, Ty::I64)], Ty::I32)
    }

    /// Starts to bring an address, which need not be valid, into the cache.
    pub fn prefetch(&self, address: Val<'c>) {
        self.intrinsic_site("llvm.prefetch", &[Ty::Ptr], &[address, self.i32(0), self.i32(3), self.i32(1)]);
    }

    fn describe_access(&self, access: InstructionValue<'c>) {
        built(access.set_alignment(1));
        let Some(Region(region)) = self.region.get() else { return };
        // Each region is a sibling type in a tree for type-based alias analysis.
        let (context, offset) = (self.context, self.context.i64_type().const_zero());
        let root = context.metadata_node(&[context.metadata_string("regions").into()]);
        let name = context.metadata_string(&format!("region {region}"));
        let ty = context.metadata_node(&[name.into(), root.into(), offset.into()]);
        let tag = context.metadata_node(&[ty.into(), ty.into(), offset.into()]);
        built(access.set_metadata(tag, context.get_kind_id("tbaa")));
    }
}
