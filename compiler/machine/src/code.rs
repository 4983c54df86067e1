//! The function being generated: its parameters, constants and calls.

use std::cell::Cell;

use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::types::VectorType;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, CallSiteValue, FunctionValue};

use crate::value::function_type;
use crate::{Module, Place, Region, Ty, Val, built};

/// Appends instructions to one function.
pub struct Code<'a, 'c> {
    pub(crate) module: &'a Module<'c>,
    pub(crate) context: &'c Context,
    pub(crate) function: FunctionValue<'c>,
    pub(crate) builder: Builder<'c>,
    /// Holds the stack slots alone, where LLVM looks for those it can keep in registers.
    pub(crate) entry: BasicBlock<'c>,
    pub(crate) region: Cell<Option<Region>>,
    /// Where the function is declared, if it has lines.
    pub(crate) home: Option<Place>,
}

impl<'a, 'c> Code<'a, 'c> {
    /// The module that the function is in.
    pub fn module(&self) -> &'a Module<'c> {
        self.module
    }

    /// The function's parameters.
    pub fn params<const N: usize>(&self) -> [Val<'c>; N] {
        std::array::from_fn(|index| Val(self.function.get_nth_param(index as u32).expect("a declared parameter")))
    }

    /// An integer constant, cut to the type; for a vector, in every lane.
    pub fn int(&self, ty: Ty, value: i128) -> Val<'c> {
        if let Ty::Vector { bits, lanes } = ty {
            return self.vector(bits, &vec![value; lanes as usize]);
        }
        let sign = (value >> 127) as u64;
        let words = [value as u64, (value >> 64) as u64, sign, sign];
        Val::new(ty.llvm(self.context).into_int_type().const_int_arbitrary_precision(&words))
    }

    /// A 32-bit constant.
    pub fn i32(&self, value: i32) -> Val<'c> {
        self.int(Ty::I32, value.into())
    }

    /// A 64-bit constant.
    pub fn i64(&self, value: i64) -> Val<'c> {
        self.int(Ty::I64, value.into())
    }

    /// A constant of the same integer type as `like`.
    pub fn like(&self, like: Val<'c>, value: i128) -> Val<'c> {
        self.int(like.ty(), value)
    }

    /// A constant truth value.
    pub fn bool(&self, value: bool) -> Val<'c> {
        self.int(Ty::I1, value.into())
    }

    /// A float constant.
    pub fn float(&self, ty: Ty, value: f64) -> Val<'c> {
        Val::new(ty.llvm(self.context).into_float_type().const_float(value))
    }

    /// A constant vector.
    pub fn vector(&self, bits: u32, lanes: &[i128]) -> Val<'c> {
        let lanes: Vec<_> = lanes.iter().map(|&lane| self.int(Ty::Int(bits), lane).0).collect();
        Val::new(VectorType::const_vector(&lanes))
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&self, ty: Ty) -> Val<'c> {
        Val(ty.llvm(self.context).const_zero())
    }

    /// The address of constant bytes, aligned to 16.
    pub fn bytes(&self, bytes: &[u8]) -> Val<'c> {
        self.module.bytes(bytes)
    }

    /// Calls the function at an address, for its result.
    pub fn call(&self, function: Val<'c>, args: &[Val<'c>], result: Ty) -> Val<'c> {
        Val(self.call_site(function, args, Some(result)).try_as_basic_value().unwrap_basic())
    }

    /// Calls the function at an address, for its effect.
    pub fn run(&self, function: Val<'c>, args: &[Val<'c>]) {
        self.call_site(function, args, None);
    }

    /// Calls a function that always unwinds, runs `cleanup` as the exception passes, and ends the block.
    pub fn throw(&self, function: Val<'c>, args: &[Val<'c>], cleanup: impl FnOnce()) {
        let (returned, unwound) = (self.block("returned"), self.block("unwound"));
        let ty = function_type(self.context, &types(args), None);
        let args: Vec<BasicValueEnum<'c>> = args.iter().map(|arg| arg.0).collect();
        let address = function.0.into_pointer_value();
        let call = built(self.builder.build_indirect_invoke(ty, address, &args, returned.0, unwound.0, ""));
        // `nomerge` keeps each site's own line in a backtrace.
        for name in ["noreturn", "cold", "nomerge"] {
            call.add_attribute(AttributeLoc::Function, self.module.attribute(name, 0));
        }
        self.enter(returned);
        self.unreachable();

        self.enter(unwound);
        let personality = self.module.declared("__gcc_personality_v0", &[], Some(Ty::I32));
        let exception = self.context.struct_type(&[Ty::Ptr.llvm(self.context), Ty::I32.llvm(self.context)], false);
        let exception = built(self.builder.build_landing_pad(exception, personality, &[], true, ""));
        cleanup();
        built(self.builder.build_resume(exception));
    }

    /// Calls an LLVM intrinsic such as `llvm.ctpop`, overloaded on the given types, for its result.
    pub fn intrinsic(&self, name: &str, overloads: &[Ty], args: &[Val<'c>]) -> Val<'c> {
        Val(self.intrinsic_site(name, overloads, args).try_as_basic_value().unwrap_basic())
    }

    pub(crate) fn intrinsic_site(&self, name: &str, overloads: &[Ty], args: &[Val<'c>]) -> CallSiteValue<'c> {
        let overloads: Vec<_> = overloads.iter().map(|ty| ty.llvm(self.context)).collect();
        let function = Intrinsic::find(name).and_then(|found| found.get_declaration(&self.module.llvm, &overloads));
        built(self.builder.build_call(function.expect("a known intrinsic"), &arguments(args), ""))
    }

    fn call_site(&self, function: Val<'c>, args: &[Val<'c>], result: Option<Ty>) -> CallSiteValue<'c> {
        let ty = function_type(self.context, &types(args), result);
        built(self.builder.build_indirect_call(ty, function.0.into_pointer_value(), &arguments(args), ""))
    }
}

fn types(args: &[Val<'_>]) -> Vec<Ty> {
    args.iter().map(|arg| arg.ty()).collect()
}

fn arguments<'c>(args: &[Val<'c>]) -> Vec<BasicMetadataValueEnum<'c>> {
    args.iter().map(|arg| arg.0.into()).collect()
}
