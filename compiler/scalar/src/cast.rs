//! Conversions between types.

use planc_machine::{Float, Int, Ty, Val};
use planc_plan::DAY;
use planc_plan::bounds::Rounding;
use planrun_abi::SqlType::{self, *};
use planrun_abi::{Failure, Value};

use crate::exact::{self, Exact, Operation};
use crate::step::{Step, native};
use crate::value::held_type;
use crate::{SqlValue, float, literal};

/// `value` as the step's type.
pub(crate) fn emit<'c>(step: &Step<'_, '_, 'c>, value: &SqlValue<'c>) -> SqlValue<'c> {
    let code = step.code;
    let int = |int: u8| literal(code, &Value::Int(int.into()), TinyInt);
    match (value.ty, step.ty) {
        (from, to) if from == to => *value,
        (Decimal { precision, scale }, Varchar) => {
            step.call(native("_cast_varchar", value.ty), &[*value, int(precision), int(scale)])
        }
        (TinyInt | SmallInt | Integer, Varchar) => {
            let wide = SqlValue { ty: BigInt, data: code.sext(value.data, Ty::I64), ..*value };
            step.call(native("_cast_varchar", BigInt), &[wide])
        }
        (from, Varchar) => step.call(native("_cast_varchar", from), &[*value]),
        (Varchar, Decimal { precision, scale }) => {
            step.call(native("_cast_decimal", Varchar), &[*value, int(precision), int(scale)])
        }
        (Varchar, to) => step.call(native(&format!("_cast_{to}").to_lowercase(), Varchar), &[*value]),
        (Real | Double, to) => step.result(from_float(step, value.data, to)),
        (from, to) => step.result(from_integer(step, Exact::new(code, value), from, to)),
    }
}

fn from_float<'c>(step: &Step<'_, '_, 'c>, value: Val<'c>, to: SqlType) -> Val<'c> {
    let code = step.code;
    match to {
        Boolean => code.fcmp(Float::UNE, value, code.zero(value.ty())),
        Double => code.to_float(value, Ty::F64),
        Real => {
            let narrow = code.to_float(value, Ty::F32);
            let [was_infinite, is_infinite] = [value, narrow]
                .map(|float| code.fcmp(Float::OEQ, float::abs(code, float), code.float(float.ty(), f64::INFINITY)));
            step.fail_if(code.and(is_infinite, code.not(was_infinite)), Failure::Overflow);
            narrow
        }
        _ => float::to_exact(step, value),
    }
}

fn from_integer<'c>(step: &Step<'_, '_, 'c>, number: Exact<'c>, from: SqlType, to: SqlType) -> Val<'c> {
    let code = step.code;
    let with_day = |operation| exact::combine(step, operation, [number, Exact::constant(code, DAY)], [0, 0], 0);
    match (from, to) {
        (_, Boolean) => code.is_set(number.data),
        (_, Real | Double) => float::from_exact(step, number, held_type(to)),
        (Date, Timestamp | TimestampTz) => with_day(Operation::Multiply),
        (Timestamp | TimestampTz, Date) => with_day(Operation::Divide(Rounding::Down)),
        (Timestamp | TimestampTz, Time) => {
            let day = code.int(Ty::I64, DAY);
            let micros = code.srem(number.data, day);
            code.select(code.icmp(Int::SLT, micros, code.i64(0)), code.add(micros, day), micros)
        }
        _ => exact::fit(step, number, None),
    }
}
