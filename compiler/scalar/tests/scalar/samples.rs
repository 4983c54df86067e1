//! Seeded values that lean towards extremes, and their order.

use std::cmp::Ordering;

use planc_plan::{DAY, bounds};
use planrun_abi::{Interval, Physical, SqlType, Value};

pub const fn decimal(precision: u8, scale: u8) -> SqlType {
    SqlType::Decimal { precision, scale }
}

/// One type for each way in which values are stored and compared.
pub const TYPES: [SqlType; 10] = [
    SqlType::Boolean,
    SqlType::TinyInt,
    SqlType::Integer,
    SqlType::BigInt,
    decimal(38, 2),
    SqlType::Real,
    SqlType::Double,
    SqlType::Varchar,
    SqlType::Blob,
    SqlType::Interval,
];

/// A linear congruential generator.
pub struct Samples(pub u64);

impl Samples {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 32) as usize % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn exact_type(&mut self) -> SqlType {
        let precision = self.pick(&[1, 4, 9, 10, 15, 18, 18, 19, 20, 30, 38, 38, 38]);
        let any = self.below(usize::from(precision) + 1) as u8;
        let scale = self.pick(&[0, 1, any, any, precision]);
        let integer = self.pick(&[SqlType::TinyInt, SqlType::SmallInt, SqlType::Integer, SqlType::BigInt]);
        if self.below(3) == 0 { integer } else { decimal(precision, scale) }
    }

    pub fn integer(&mut self, (least, most): (i128, i128)) -> i128 {
        let any = (0..4).fold(0, |bits: i128, _| bits << 32 | self.below(1 << 32) as i128) >> self.below(128);
        let ten = 10i128.pow(self.below(38) as u32);
        let two = 1 << self.pick(&[0, 0, 7, 31, 32, 53, 63, 64]);
        let near = self.pick(&[any >> 1, any >> 1, ten, 5 * ten, two, least, most]);
        let value = near.saturating_mul(self.pick(&[1, -1])).saturating_add(self.pick(&[-1, 0, 0, 1]));
        if self.below(4) == 0 { value.clamp(least, most) } else { (value % (most + 1).max(1)).clamp(least, most) }
    }

    pub fn text(&mut self, alphabet: &[&str], longest: usize) -> String {
        (0..self.below(longest + 1)).map(|_| self.pick(alphabet)).collect()
    }

    /// A value that is not NULL.
    pub fn value(&mut self, ty: SqlType) -> Value {
        match ty.physical() {
            Physical::F32 | Physical::F64 => {
                let special = self.pick(&[0.0, f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 0.499_999_999_999_999_94]);
                let quarters = self.integer(bounds::signed(127)) as f64 / self.pick(&[1.0, 2.0, 4.0, 1000.0]);
                let float = self.pick(&[special, quarters, quarters]) * self.pick(&[1.0, -1.0]);
                Value::Float(if ty == SqlType::Real { (float as f32).into() } else { float })
            }
            Physical::Str => {
                let start = "a".repeat(self.pick(&[0, 0, 3, 6, 11, 12, 15, 31, 40, 70]));
                Value::text(&(start + &self.text(&["a", "b", "\0", "é"], 3)))
            }
            Physical::Interval => Value::Interval(Interval {
                months: self.pick(&[0, 0, 1, -1, i32::MIN, i32::MAX]),
                days: self.pick(&[0, 1, 29, 30, -30, i32::MIN, i32::MAX]),
                micros: self.pick(&[0, 0, DAY as i64, -DAY as i64, 1, i64::MIN, i64::MAX]),
            }),
            _ => Value::Int(self.integer(bounds::of(ty).unwrap())),
        }
    }

    /// About `count` rows. Some columns have NULLs, and some of the integer ones keep to a part of their type.
    pub fn rows(&mut self, types: &[SqlType], count: usize) -> Vec<Vec<Value>> {
        let mut rows = vec![Vec::new(); count + self.below(2)];
        for &ty in types {
            let has_nulls = self.below(2) == 0;
            let part = bounds::of(ty).filter(|_| self.below(3) == 0).map(|all| [self.integer(all), self.integer(all)]);
            for row in &mut rows {
                row.push(match part {
                    _ if has_nulls && self.below(5) == 0 => Value::Null,
                    Some([a, b]) => Value::Int(self.integer((a.min(b), a.max(b)))),
                    None => self.value(ty),
                });
            }
        }
        rows
    }
}

/// The order of SQL, or `None` if either is NULL.
pub fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    let length =
        |span: &Interval| (i128::from(span.months) * 30 + i128::from(span.days)) * DAY + i128::from(span.micros);
    Some(match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        (Value::Interval(a), Value::Interval(b)) => length(a).cmp(&length(b)),
        _ => return None,
    })
}
