//! The functions that convert fields of text to one type: see [`Converter`](planrun_abi::Converter).
//!
//! Eight fields are converted at once, each as a few words in the lanes of a vector. Where any of the eight is not of
//! the commonest shape, they are converted again one by one. A decimal with more places than its type is always left
//! to the reader, even if they are zeros: `1.200` may be twelve hundred.

mod fields;
mod number;
mod time;

use planc_machine::{Code, Int, Module, Ty, Val};
use planrun_abi::{FieldSpan, SqlType};

use fields::{Converted, Fields};

const LANES: u32 = 8;

/// Whether [`emit_converter`] takes this type.
pub fn has_converter(ty: SqlType) -> bool {
    !matches!(ty, SqlType::Varchar | SqlType::Blob | SqlType::Interval)
}

/// Defines the converter of a type that [`has_converter`].
pub fn emit_converter(module: &Module<'_>, name: &str, ty: SqlType) {
    module.define(name, &[Ty::Ptr, Ty::Ptr, Ty::I32, Ty::Ptr, Ty::Ptr], Some(Ty::I32), None, |code| {
        let [text, spans, count, values, converted] = code.params();
        let arrays = Arrays { code, ty, text, spans, values, converted };
        let (count, lanes) = (code.zext(count, Ty::I64), code.i64(LANES.into()));
        let left = code.variable(code.i32(0));
        let add_left = |failures| code.zext(code.intrinsic("llvm.ctpop", &[Ty::Int(LANES)], &[failures]), Ty::I32);
        let groups = code.udiv(code.add(count, code.i64((LANES - 1).into())), lanes);
        code.for_range(code.i64(0), groups, |group| {
            let first = code.mul(group, lanes);
            let end = code.add(first, lanes);
            let is_whole = code.icmp(Int::SLE, end, count);
            let done = code.block("converted");
            if has_vector_form(ty) {
                code.when(is_whole, || {
                    let (fields, valid) = arrays.convert(first, LANES);
                    let is_settled = code.or(valid, code.is_zero(fields.len));
                    code.when(fields.all(is_settled), || {
                        let failures = code.not(code.bitcast(valid, Ty::Int(LANES)));
                        left.set(code, code.add(left.get(code), add_left(failures)));
                        code.jump(done);
                    });
                });
            }
            code.for_range(first, code.select(is_whole, end, count), |index| {
                let (_, valid) = arrays.convert(index, 1);
                left.set(code, code.add(left.get(code), code.zext(code.not(valid), Ty::I32)));
            });
            code.jump(done);
            code.enter(done);
        });
        code.finish(Some(left.get(code)));
    });
}

fn has_vector_form(ty: SqlType) -> bool {
    !ty.is_float() && ty.scale() < number::VECTOR_DIGITS
}

/// A converter's arguments.
struct Arrays<'a, 'c> {
    code: &'a Code<'a, 'c>,
    ty: SqlType,
    text: Val<'c>,
    spans: Val<'c>,
    values: Val<'c>,
    converted: Val<'c>,
}

impl<'a, 'c> Arrays<'a, 'c> {
    /// Converts the fields from `index` on, one a lane, and tells which were converted.
    fn convert(&self, index: Val<'c>, lanes: u32) -> (Fields<'a, 'c>, Val<'c>) {
        let (code, ty) = (self.code, self.ty);
        let fields = Fields::new(code, self.text, code.element(self.spans, index, size_of::<FieldSpan>()), lanes);
        let Converted { value, valid } = match ty {
            SqlType::Boolean => number::boolean(&fields),
            SqlType::Real | SqlType::Double => number::float(&fields, ty),
            SqlType::Date => time::date(&fields),
            SqlType::Time => time::time(&fields),
            SqlType::Timestamp | SqlType::TimestampTz => time::timestamp(&fields),
            _ if lanes > 1 => number::exact_at_scale(&fields, ty),
            _ => number::exact(&fields, ty),
        };
        let width = ty.physical().width();
        let value = code.select(valid, value, code.zero(value.ty()));
        let value = if ty.is_float() { value } else { code.sext(value, fields.ty(8 * width as u32)) };
        code.store(code.element(self.values, index, width), value);
        code.store(code.element(self.converted, index, 1), code.zext(valid, fields.ty(8)));
        (fields, valid)
    }
}
