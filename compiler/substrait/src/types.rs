//! Types.

use planc_plan::{Diagnostic, Result, Span};
use planrun_abi::SqlType::{self, *};

use crate::extensions::Extensions;
use crate::message::{Field, Message, unsupported};

/// What a `Type` message says.
pub struct Type {
    /// The type that holds its values.
    pub sql: SqlType,
    /// False if it is declared as required.
    pub nullable: bool,
    /// The most characters of a text type that has a length.
    pub length: Option<u32>,
}

impl Extensions<'_> {
    /// Reads a `Type` message.
    pub fn read_type(&self, field: &Field) -> Result<Type> {
        let kind = field.choice("type")?;
        let (sql, parameters): (_, &[&str]) = match &*kind.name {
            "bool" => (Boolean, &[]),
            "i8" => (TinyInt, &[]),
            "i16" => (SmallInt, &[]),
            "i32" => (Integer, &[]),
            "i64" => (BigInt, &[]),
            "fp32" => (Real, &[]),
            "fp64" => (Double, &[]),
            "decimal" => (Decimal { precision: 1, scale: 0 }, &["precision", "scale"]),
            "string" => (Varchar, &[]),
            "varchar" | "fixedChar" => (Varchar, &["length"]),
            "binary" | "fixedBinary" => (Blob, &["length"]),
            "date" => (Date, &[]),
            "time" | "precisionTime" => (Time, &["precision"]),
            "timestamp" | "precisionTimestamp" => (Timestamp, &["precision"]),
            "timestampTz" | "precisionTimestampTz" => (TimestampTz, &["precision"]),
            "intervalYear" | "intervalDay" | "intervalCompound" => (Interval, &["precision"]),
            // DataFusion's type for a NULL that nothing has given another.
            "userDefined" => (Integer, &["typeReference", "typeParameters"]),
            _ => return Err(kind.unsupported("type")),
        };
        let details = kind.message(&[parameters, &["nullability", "typeVariationReference"]].concat())?;
        if kind.name == "userDefined" {
            let name = self.type_name(details.number("typeReference")?);
            if !self.is_datafusion || name != Some("null") {
                return Err(unsupported("type", name.unwrap_or(&kind.name), kind.span));
            }
        }
        let sql = if kind.name == "decimal" { decimal(&details)? } else { sql };
        let nullable =
            details.enumeration("nullability", "NULLABILITY_", &[("NULLABLE", true), ("REQUIRED", false)])?;
        Ok(Type {
            sql: self.varied(sql, details.number("typeVariationReference")?, kind.span)?,
            nullable: nullable.unwrap_or(true),
            length: details.get("length").filter(|_| sql == Varchar).map(Field::number).transpose()?,
        })
    }

    /// The type that holds the values of a variation of `ty`.
    ///
    /// DataFusion's variations are Arrow's layouts, which make no difference here, and the unsigned integers.
    pub fn varied(&self, ty: SqlType, variation: u32, span: Span) -> Result<SqlType> {
        Ok(match (ty, variation) {
            (_, 0) => ty,
            (TinyInt, 1) if self.is_datafusion => SmallInt,
            (SmallInt, 1) if self.is_datafusion => Integer,
            (Integer, 1) if self.is_datafusion => BigInt,
            (BigInt, 1) if self.is_datafusion => Decimal { precision: 20, scale: 0 },
            (Varchar | Blob, 1 | 2) | (Date | Time | Interval | Decimal { .. }, 1) if self.is_datafusion => ty,
            _ => return Err(unsupported("type variation", format_args!("{variation}"), span)),
        })
    }
}

/// The type that a message's `precision` and `scale` describe.
pub fn decimal(message: &Message) -> Result<SqlType> {
    let (precision, scale) = (message.number("precision")?, message.number("scale")?);
    if !(1..=SqlType::MAX_PRECISION).contains(&precision) || scale > precision {
        return Err(unsupported("type", format_args!("decimal<{precision},{scale}>"), message.span)
            .with_help("the precision is from 1 to 38, and the scale at most the precision"));
    }
    Ok(Decimal { precision, scale })
}

/// The microseconds in `count` units of ten to the power of minus `precision` seconds.
pub fn microseconds(count: i64, precision: u8, span: Span) -> Result<i128> {
    let units_per_second = 10i128.pow(precision.min(12).into());
    let scaled = i128::from(count) * 1_000_000;
    if precision > 12 || scaled % units_per_second != 0 {
        return Err(Diagnostic::new(span, "this time is finer than a microsecond").with_help("round it"));
    }
    Ok(scaled / units_per_second)
}
