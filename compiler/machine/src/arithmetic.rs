//! Arithmetic, comparisons and conversions. Integer operations wrap, and float operations are never fused.

/// How to compare floats: `O` predicates are false for NaN, `U` predicates true.
pub use inkwell::FloatPredicate as Float;
/// How to compare integers or addresses: `S` predicates are signed, `U` predicates unsigned.
pub use inkwell::IntPredicate as Int;
use inkwell::values::{BasicValueEnum, InstructionOpcode as Opcode};

use crate::{Code, Ty, Val, built};

macro_rules! binary {
    ($($name:ident $opcode:ident $doc:literal,)*) => {
        impl<'c> Code<'_, 'c> {$(
            #[doc = $doc]
            pub fn $name(&self, a: Val<'c>, b: Val<'c>) -> Val<'c> {
                Val(built(self.builder.build_binop(Opcode::$opcode, a.0, b.0, "")))
            }
        )*}
    };
}
binary! {
    add Add "The sum of two integers.",
    sub Sub "The difference of two integers.",
    mul Mul "The product of two integers.",
    sdiv SDiv "The signed quotient. Dividing by zero, or the least value by -1, is undefined.",
    udiv UDiv "The unsigned quotient. Dividing by zero is undefined.",
    srem SRem "The signed remainder, undefined where the quotient is.",
    urem URem "The unsigned remainder, undefined where the quotient is.",
    and And "The bits set in both.",
    or Or "The bits set in either.",
    xor Xor "The bits set in one only.",
    shl Shl "`a` shifted left by less than its width.",
    lshr LShr "`a` shifted right by less than its width, with zeros.",
    ashr AShr "`a` shifted right by less than its width, with its sign.",
    fadd FAdd "The sum of two floats.",
    fsub FSub "The difference of two floats.",
    fmul FMul "The product of two floats.",
    fdiv FDiv "The quotient of two floats.",
}

impl<'c> Code<'_, 'c> {
    /// Every bit flipped.
    pub fn not(&self, a: Val<'c>) -> Val<'c> {
        self.xor(a, self.like(a, -1))
    }

    /// The integer with the other sign.
    pub fn neg(&self, a: Val<'c>) -> Val<'c> {
        self.sub(self.like(a, 0), a)
    }

    /// The float with the other sign.
    pub fn fneg(&self, a: Val<'c>) -> Val<'c> {
        Val::new(built(self.builder.build_float_neg(a.0.into_float_value(), "")))
    }

    /// A wrapped result and whether it overflowed. `operation` is `sadd`, `ssub`, `smul`, or the same with `u`.
    pub fn overflowing(&self, operation: &str, a: Val<'c>, b: Val<'c>) -> (Val<'c>, Val<'c>) {
        let pair = self.intrinsic(&format!("llvm.{operation}.with.overflow"), &[a.ty()], &[a, b]).0.into_struct_value();
        let part = |index| Val(built(self.builder.build_extract_value(pair, index, "")));
        (part(0), part(1))
    }

    /// Compares integers, addresses, or vectors lane by lane.
    pub fn icmp(&self, how: Int, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        let builder = &self.builder;
        match (a.0, b.0) {
            (BasicValueEnum::VectorValue(a), b) => {
                Val::new(built(builder.build_int_compare(how, a, b.into_vector_value(), "")))
            }
            (BasicValueEnum::PointerValue(a), b) => {
                Val::new(built(builder.build_int_compare(how, a, b.into_pointer_value(), "")))
            }
            (a, b) => Val::new(built(builder.build_int_compare(how, a.into_int_value(), b.into_int_value(), ""))),
        }
    }

    /// Whether two integers or addresses are equal.
    pub fn eq(&self, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        self.icmp(Int::EQ, a, b)
    }

    /// Whether two integers or addresses differ.
    pub fn ne(&self, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        self.icmp(Int::NE, a, b)
    }

    /// Whether an integer or address is zero.
    pub fn is_zero(&self, a: Val<'c>) -> Val<'c> {
        self.eq(a, self.zero(a.ty()))
    }

    /// Whether an integer or address is not zero.
    pub fn is_set(&self, a: Val<'c>) -> Val<'c> {
        self.ne(a, self.zero(a.ty()))
    }

    /// Compares floats.
    pub fn fcmp(&self, how: Float, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        Val::new(built(self.builder.build_float_compare(how, a.0.into_float_value(), b.0.into_float_value(), "")))
    }

    /// `a` where `condition` holds, else `b`, without a branch. A vector condition picks lane by lane.
    pub fn select(&self, condition: Val<'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        Val(built(match condition.0 {
            BasicValueEnum::VectorValue(lanes) => self.builder.build_select(lanes, a.0, b.0, ""),
            condition => self.builder.build_select(condition.into_int_value(), a.0, b.0, ""),
        }))
    }

    /// An integer cut or sign-extended to `to`.
    pub fn sext(&self, a: Val<'c>, to: Ty) -> Val<'c> {
        self.cast(if to.bits() < a.ty().bits() { Opcode::Trunc } else { Opcode::SExt }, a, to)
    }

    /// An integer cut or zero-extended to `to`.
    pub fn zext(&self, a: Val<'c>, to: Ty) -> Val<'c> {
        self.cast(if to.bits() < a.ty().bits() { Opcode::Trunc } else { Opcode::ZExt }, a, to)
    }

    /// The low bits of an integer.
    pub fn trunc(&self, a: Val<'c>, to: Ty) -> Val<'c> {
        self.cast(Opcode::Trunc, a, to)
    }

    /// The nearest float to a signed integer or to another float.
    pub fn to_float(&self, a: Val<'c>, to: Ty) -> Val<'c> {
        match a.ty() {
            Ty::F32 => self.cast(Opcode::FPExt, a, to),
            Ty::F64 => self.cast(Opcode::FPTrunc, a, to),
            _ => self.cast(Opcode::SIToFP, a, to),
        }
    }

    /// A float cut towards zero to a signed integer. The result is poison if it does not fit.
    pub fn to_int(&self, a: Val<'c>, to: Ty) -> Val<'c> {
        self.cast(Opcode::FPToSI, a, to)
    }

    /// The same bits as another type, addresses included.
    pub fn bitcast(&self, a: Val<'c>, to: Ty) -> Val<'c> {
        match (a.ty(), to) {
            (Ty::Ptr, _) => self.cast(Opcode::PtrToInt, a, to),
            (_, Ty::Ptr) => self.cast(Opcode::IntToPtr, a, to),
            _ => self.cast(Opcode::BitCast, a, to),
        }
    }

    /// A vector with an integer in every lane.
    pub fn splat(&self, a: Val<'c>, lanes: u32) -> Val<'c> {
        let one = self.bitcast(a, Ty::Vector { bits: a.ty().bits(), lanes: 1 });
        self.shuffle(one, one, &vec![0; lanes as usize])
    }

    /// A vector of chosen lanes, counted through `a` and then `b`.
    pub fn shuffle(&self, a: Val<'c>, b: Val<'c>, lanes: &[i128]) -> Val<'c> {
        let [a, b, lanes] = [a, b, self.vector(32, lanes)].map(|vector| vector.0.into_vector_value());
        Val::new(built(self.builder.build_shuffle_vector(a, b, lanes, "")))
    }

    fn cast(&self, opcode: Opcode, a: Val<'c>, to: Ty) -> Val<'c> {
        if a.ty() == to { a } else { Val(built(self.builder.build_cast(opcode, a.0, to.llvm(self.context), ""))) }
    }
}
