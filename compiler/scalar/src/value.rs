//! SQL values in machine registers.

use planc_machine::{Block, Code, Float, Ty, Val};
use planc_plan::Facts;
use planc_plan::bounds::{self, Bounds};
use planrun_abi::{Physical, SqlType, Value};

use crate::View;

/// A SQL value in the function being generated.
#[derive(Clone, Copy, Debug)]
pub struct SqlValue<'c> {
    /// Its type.
    pub ty: SqlType,
    /// One bit for a BOOLEAN, else the [`stored_type`]. When NULL it is arbitrary, except that a string is readable.
    pub data: Val<'c>,
    /// One bit that is clear when it is NULL, or `None` if it never is.
    pub valid: Option<Val<'c>>,
    /// Bounds on the stored integer when it is not NULL, or `None` for those of the type.
    pub range: Option<(i128, i128)>,
}

/// The machine type that holds a physical value.
pub fn stored_type(physical: Physical) -> Ty {
    match physical {
        Physical::F32 => Ty::F32,
        Physical::F64 => Ty::F64,
        _ => Ty::Int(8 * physical.width() as u32),
    }
}

/// A constant.
pub fn literal<'c>(code: &Code<'_, 'c>, value: &Value, ty: SqlType) -> SqlValue<'c> {
    let held = held_type(ty);
    let data = match value {
        Value::Null => code.zero(held),
        Value::Int(int) => code.int(held, *int),
        Value::Float(float) => code.float(held, *float),
        Value::Bytes(bytes) => View::constant(code, bytes).join(code),
        Value::Interval(_) => code.int(held, *value.to_cell(ty).get()),
    };
    let facts = Facts::of_literal(value, ty);
    SqlValue { ty, data, valid: facts.nullable.then(|| code.bool(false)), range: facts.range }
}

impl<'c> SqlValue<'c> {
    /// The value whose physical form is at `address`. When it is NULL the bytes there may be anything.
    pub fn load(
        code: &Code<'_, 'c>,
        ty: SqlType,
        address: Val<'c>,
        valid: Option<Val<'c>>,
        range: Option<(i128, i128)>,
    ) -> Self {
        let stored = code.load(stored_type(ty.physical()), address);
        let data = if ty == SqlType::Boolean { code.is_set(stored) } else { stored };
        let value = Self { ty, data, valid, range };
        if value.is_string() { Self { data: value.zero_if_null(code, data), ..value } } else { value }
    }

    /// Writes the physical form at `address`.
    pub fn store(&self, code: &Code<'_, 'c>, address: Val<'c>) {
        code.store(address, self.stored(code));
    }

    /// The physical form, which is zero when it is NULL.
    pub fn stored(&self, code: &Code<'_, 'c>) -> Val<'c> {
        let data = self.zero_if_null(code, self.data);
        if self.ty == SqlType::Boolean { code.zext(data, Ty::I8) } else { data }
    }

    /// Whether it is not NULL.
    pub fn is_valid(&self, code: &Code<'_, 'c>) -> Val<'c> {
        self.valid.unwrap_or_else(|| code.bool(true))
    }

    /// Whether a BOOLEAN is TRUE.
    pub fn is_true(&self, code: &Code<'_, 'c>) -> Val<'c> {
        self.valid.map_or(self.data, |valid| code.and(self.data, valid))
    }

    /// The same value, with one spelling for the two zeros of a float and one for all NaNs.
    pub fn canonical(&self, code: &Code<'_, 'c>) -> Self {
        if !self.ty.is_float() {
            return *self;
        }
        let ty = self.data.ty();
        let unsigned_zero = code.fadd(self.data, code.zero(ty));
        let is_nan = code.fcmp(Float::UNO, self.data, self.data);
        Self { data: code.select(is_nan, code.float(ty, f64::NAN), unsigned_zero), ..*self }
    }

    /// `a` where `condition` holds, else `b`, without a branch. Both have one type.
    pub fn select(code: &Code<'_, 'c>, condition: Val<'c>, a: Self, b: Self) -> Self {
        let Facts { nullable, range } = a.facts().or(b.facts());
        let valid = nullable.then(|| code.select(condition, a.is_valid(code), b.is_valid(code)));
        Self { ty: a.ty, data: code.select(condition, a.data, b.data), valid, range }
    }

    /// The value that belongs to whichever block jumped here. It comes before anything else in its block.
    pub fn phi(code: &Code<'_, 'c>, incoming: &[(Self, Block<'c>)]) -> Self {
        let phi = |part: &dyn Fn(&Self) -> Val<'c>| {
            code.phi(&incoming.iter().map(|(value, block)| (part(value), *block)).collect::<Vec<_>>())
        };
        let first = incoming[0].0;
        let Facts { nullable, range } = incoming.iter().map(|(value, _)| value.facts()).fold(first.facts(), Facts::or);
        let valid = nullable.then(|| phi(&|value| value.is_valid(code)));
        Self { ty: first.ty, data: phi(&|value| value.data), valid, range }
    }

    /// A stored integer in 64 bits where its range allows, else in 128.
    pub fn narrowest(&self, code: &Code<'_, 'c>) -> Val<'c> {
        self.integer(code, if bounds::within(self.bounds(), bounds::signed(64)) { Ty::I64 } else { Ty::I128 })
    }

    /// What is known of it.
    pub fn facts(&self) -> Facts {
        Facts::of(self.ty, true).and(Facts { nullable: self.valid.is_some(), range: self.range })
    }

    /// The same value, without a validity or a part of its range that `facts` rule out.
    pub fn given(&self, facts: Facts) -> Self {
        let Facts { nullable, range } = facts.and(self.facts());
        Self { valid: self.valid.filter(|_| nullable), range, ..*self }
    }

    pub(crate) fn is_string(&self) -> bool {
        self.ty.physical() == Physical::Str
    }

    /// Bounds on a stored integer.
    pub(crate) fn bounds(&self) -> Bounds {
        self.range.or(bounds::of(self.ty)).expect("the value is stored as an integer")
    }

    /// A stored integer, cut or extended to `to`.
    pub(crate) fn integer(&self, code: &Code<'_, 'c>, to: Ty) -> Val<'c> {
        if self.ty == SqlType::Boolean { code.zext(self.data, to) } else { code.sext(self.data, to) }
    }

    pub(crate) fn zero_if_null(&self, code: &Code<'_, 'c>, data: Val<'c>) -> Val<'c> {
        self.valid.map_or(data, |valid| code.select(valid, data, code.zero(data.ty())))
    }
}

/// The machine type of a [`SqlValue`]'s data.
pub(crate) fn held_type(ty: SqlType) -> Ty {
    if ty == SqlType::Boolean { Ty::I1 } else { stored_type(ty.physical()) }
}

/// Whether none of the values is NULL, or `None` if none ever is.
pub(crate) fn all_valid<'c>(code: &Code<'_, 'c>, values: &[SqlValue<'c>]) -> Option<Val<'c>> {
    values.iter().filter_map(|value| value.valid).reduce(|a, b| code.and(a, b))
}

/// A BOOLEAN.
pub(crate) fn boolean<'c>(data: Val<'c>, valid: Option<Val<'c>>) -> SqlValue<'c> {
    SqlValue { ty: SqlType::Boolean, data, valid, range: None }
}
