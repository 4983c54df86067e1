//! Machine types and values.

use std::num::NonZeroU32;

use inkwell::AddressSpace;
use inkwell::context::Context;
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType};
use inkwell::values::{BasicValue, BasicValueEnum};

use crate::built;

/// The type of a machine value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// An integer of so many bits, with no sign of its own.
    Int(u32),
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// An address.
    Ptr,
    /// Integers side by side. Integer operations apply to each lane.
    Vector {
        /// The bits of each lane.
        bits: u32,
        /// The number of lanes.
        lanes: u32,
    },
}

/// A value in the function being generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val<'c>(pub(crate) BasicValueEnum<'c>);

impl Ty {
    /// A truth value.
    pub const I1: Self = Self::Int(1);
    /// 8 bits.
    pub const I8: Self = Self::Int(8);
    /// 16 bits.
    pub const I16: Self = Self::Int(16);
    /// 32 bits.
    pub const I32: Self = Self::Int(32);
    /// 64 bits.
    pub const I64: Self = Self::Int(64);
    /// 128 bits.
    pub const I128: Self = Self::Int(128);

    /// The bits in a value.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::F32 => 32,
            Self::F64 | Self::Ptr => 64,
            Self::Vector { bits, lanes } => bits * lanes,
        }
    }

    pub(crate) fn llvm(self, context: &Context) -> BasicTypeEnum<'_> {
        let int = |bits| built(context.custom_width_int_type(NonZeroU32::new(bits).expect("an integer has bits")));
        match self {
            Self::Int(bits) => int(bits).into(),
            Self::F32 => context.f32_type().into(),
            Self::F64 => context.f64_type().into(),
            Self::Ptr => context.ptr_type(AddressSpace::default()).into(),
            Self::Vector { bits, lanes } => int(bits).vec_type(lanes).into(),
        }
    }
}

pub(crate) fn function_type<'c>(context: &'c Context, params: &[Ty], result: Option<Ty>) -> FunctionType<'c> {
    let params: Vec<BasicMetadataTypeEnum<'c>> = params.iter().map(|ty| ty.llvm(context).into()).collect();
    match result {
        Some(ty) => ty.llvm(context).fn_type(&params, false),
        None => context.void_type().fn_type(&params, false),
    }
}

impl<'c> Val<'c> {
    /// Its type.
    pub fn ty(self) -> Ty {
        match self.0.get_type() {
            BasicTypeEnum::IntType(int) => Ty::Int(int.get_bit_width()),
            BasicTypeEnum::FloatType(float) if float == float.get_context().f32_type() => Ty::F32,
            BasicTypeEnum::FloatType(_) => Ty::F64,
            BasicTypeEnum::VectorType(vector) => {
                Ty::Vector { bits: vector.get_element_type().into_int_type().get_bit_width(), lanes: vector.get_size() }
            }
            _ => Ty::Ptr,
        }
    }

    /// Its value without sign, if it is an integer constant of at most 64 bits.
    pub fn constant(self) -> Option<u64> {
        if let BasicValueEnum::IntValue(int) = self.0 { int.get_zero_extended_constant() } else { None }
    }

    pub(crate) fn new(value: impl BasicValue<'c>) -> Self {
        Self(value.as_basic_value_enum())
    }
}
