//! Literals.

use planc_catalog::Arg;
use planc_plan::{Diagnostic, Expr, Result, Span};
use planrun_abi::SqlType::{self, *};
use planrun_abi::Value;

use crate::message::{Field, Message};
use crate::reader::Reader;
use crate::types::{decimal, microseconds};

const YEAR_TO_MONTH: &[&str] = &["years", "months"];
const DAY_TO_SECOND: &[&str] = &["days", "seconds", "microseconds", "precision", "subseconds"];

/// A constant of type `i64`.
pub fn big_int(value: i64, span: Span) -> Expr {
    Expr::literal(Value::Int(value.into()), BigInt, span)
}

impl Reader<'_, '_> {
    /// Reads a `Literal` message. NULL and text are loose, since DataFusion may leave their casts out.
    pub fn literal(&self, field: &Field) -> Result<Arg> {
        let (kind, rest) = field.choice_beside("literal", &["nullable", "typeVariationReference"])?;
        let span = kind.span;
        if kind.name == "null" {
            let expr = Expr::literal(Value::Null, self.extensions.read_type(&kind)?.sql, span);
            return Ok(Arg { expr, loose: true });
        }
        let (mut value, stored) = constant(&kind)?;
        let ty = self.extensions.varied(stored, rest.number("typeVariationReference")?, span)?;
        if let Value::Int(int) = &mut value {
            // An unsigned integer is written as the signed one that has its bits.
            if ty != stored {
                *int = int.rem_euclid(1 << (8 * stored.physical().width()));
            }
            if !ty.range().is_some_and(|range| range.contains(int)) {
                return Err(out_of_range(ty, span));
            }
        }
        Ok(Arg { expr: Expr::literal(value, ty, span), loose: ty == Varchar })
    }
}

fn constant(kind: &Field) -> Result<(Value, SqlType)> {
    let integer = |ty| Ok((Value::Int(kind.number::<i64>()?.into()), ty));
    let precise = |ty| {
        let time = kind.message(&["precision", "value"])?;
        Ok((Value::Int(microseconds(time.number("value")?, time.number("precision")?, kind.span)?), ty))
    };
    match &*kind.name {
        "boolean" => Ok((Value::Int(kind.number::<bool>()?.into()), Boolean)),
        "i8" => integer(TinyInt),
        "i16" => integer(SmallInt),
        "i32" => integer(Integer),
        "i64" => integer(BigInt),
        "fp32" => Ok((Value::Float(kind.number::<f32>()?.into()), Real)),
        "fp64" => Ok((Value::Float(kind.number()?), Double)),
        "string" | "fixedChar" => Ok((Value::text(kind.text()?), Varchar)),
        "varChar" => Ok((Value::text(kind.message(&["value", "length"])?.text("value")?), Varchar)),
        "binary" | "fixedBinary" => Ok((Value::Bytes(kind.bytes()?), Blob)),
        "date" => integer(Date),
        "time" => integer(Time),
        "timestamp" => integer(Timestamp),
        "timestampTz" => integer(TimestampTz),
        "precisionTime" => precise(Time),
        "precisionTimestamp" => precise(Timestamp),
        "precisionTimestampTz" => precise(TimestampTz),
        "decimal" => {
            let number = kind.message(&["value", "precision", "scale"])?;
            let digits = number.require("value")?;
            let bytes =
                digits.bytes()?.try_into().map_err(|_| Diagnostic::new(digits.span, "a decimal has 16 bytes"))?;
            Ok((Value::Int(i128::from_le_bytes(bytes)), decimal(&number)?))
        }
        "intervalYearToMonth" => interval(&[kind.message(YEAR_TO_MONTH)?], kind.span),
        "intervalDayToSecond" => interval(&[kind.message(DAY_TO_SECOND)?], kind.span),
        "intervalCompound" => {
            let both = kind.message(&["intervalYearToMonth", "intervalDayToSecond"])?;
            let long = both.message("intervalYearToMonth", YEAR_TO_MONTH)?;
            interval(&[long, both.message("intervalDayToSecond", DAY_TO_SECOND)?], kind.span)
        }
        _ => Err(kind.unsupported("literal")),
    }
}

/// The sum of `parts`. Each lacks the other's fields, which count as zero.
fn interval(parts: &[Message], span: Span) -> Result<(Value, SqlType)> {
    let (mut months, mut days, mut micros) = (0, 0, 0);
    for part in parts {
        let count = |name| part.number::<i32>(name).map(i128::from);
        months += 12 * count("years")? + count("months")?;
        days += count("days")?;
        micros += 1_000_000 * count("seconds")? + count("microseconds")?;
        micros += microseconds(part.number("subseconds")?, part.number("precision")?, span)?;
    }
    let (Ok(months), Ok(days), Ok(micros)) = (months.try_into(), days.try_into(), micros.try_into()) else {
        return Err(out_of_range(Interval, span));
    };
    Ok((Value::Interval(planrun_abi::Interval { months, days, micros }), Interval))
}

fn out_of_range(ty: SqlType, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this literal is out of range for {ty}"))
}
