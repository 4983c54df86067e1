//! How a typed file holds the values of a column.

use bytemuck::pod_read_unaligned;
use planrun_abi::{Physical, SqlType, Value};

/// The form in which a reader hands values to a [`Fit`](crate::Fit).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The usual type for such values.
    pub ty: SqlType,
    /// The layout of one value.
    pub physical: Physical,
    /// Whether an integer of at most 64 bits has no sign.
    pub unsigned: bool,
    /// A stored integer times `multiply`, over `divide`, is the value as `ty` counts it.
    pub(super) multiply: i128,
    pub(super) divide: i128,
}

impl Stored {
    /// Values that are counted and laid out as those of `ty` are.
    pub fn plain(ty: SqlType) -> Self {
        Self::new(ty, ty.physical())
    }

    /// Values that are counted as those of `ty` are, in another width.
    pub fn new(ty: SqlType, physical: Physical) -> Self {
        Self { ty, physical, unsigned: false, multiply: 1, divide: 1 }
    }

    /// Integers without a sign that use `bits` bits.
    pub fn unsigned(bits: usize, physical: Physical) -> Self {
        let ty = match bits {
            ..=8 => SqlType::SmallInt,
            9..=16 => SqlType::Integer,
            17..=32 => SqlType::BigInt,
            _ => SqlType::Decimal { precision: 20, scale: 0 },
        };
        Self { unsigned: true, ..Self::new(ty, physical) }
    }

    /// Unscaled decimals. The precision and the scale may be beyond what SQL's decimals allow.
    pub fn decimal(precision: i32, scale: i32, physical: Physical) -> Self {
        let most = i32::from(SqlType::MAX_PRECISION);
        let kept = scale.clamp(0, most);
        let precision = precision.saturating_sub(scale.min(0)).clamp(kept.max(1), most);
        let ty = SqlType::Decimal { precision: precision as u8, scale: kept as u8 };
        Self::new(ty, physical).times_ten_to(kept.saturating_sub(scale))
    }

    /// Times, timestamps or dates, counted in units of which a second has 10 to the `digits`.
    pub fn temporal(ty: SqlType, digits: i32, physical: Physical) -> Self {
        match ty {
            SqlType::Date => Self { divide: 86_400 * 10i128.pow(digits.unsigned_abs()), ..Self::new(ty, physical) },
            _ => Self::new(ty, physical).times_ten_to(6 - digits),
        }
    }

    fn times_ten_to(self, exponent: i32) -> Self {
        let factor = 10i128.saturating_pow(exponent.unsigned_abs());
        if exponent < 0 { Self { divide: factor, ..self } } else { Self { multiply: factor, ..self } }
    }

    /// The number at the start of `bytes`, as a value of `ty`, whose range it may exceed. Finer time is cut.
    pub(super) fn number(&self, bytes: &[u8]) -> Option<Value> {
        let bytes = bytes.get(..self.physical.width())?;
        let count = match self.physical {
            Physical::F32 => return Some(Value::Float(pod_read_unaligned::<f32>(bytes).into())),
            Physical::F64 => return Some(Value::Float(pod_read_unaligned(bytes))),
            Physical::Str | Physical::Interval | Physical::Row => return None,
            _ => self.integer(bytes),
        };
        let count = count.checked_mul(self.multiply)?;
        (!self.ty.is_exact() || count % self.divide == 0).then(|| Value::Int(count.div_euclid(self.divide)))
    }

    fn integer(&self, bytes: &[u8]) -> i128 {
        let mut wide = [0; size_of::<i128>()];
        wide[..bytes.len()].copy_from_slice(bytes);
        let spare = if self.unsigned { 0 } else { 8 * (wide.len() - bytes.len()) };
        i128::from_le_bytes(wide) << spare >> spare
    }
}

/// The value of an IEEE half-precision float.
pub fn widen_half(bits: u16) -> f32 {
    const EXPONENT: u16 = 0x7c00;
    /// The difference between the two formats' exponent biases, as a factor.
    const REBIAS: f32 = (1u128 << 112) as f32;
    let magnitude = u32::from(bits & 0x7fff) << 13;
    let magnitude = match bits & EXPONENT {
        EXPONENT => magnitude | f32::INFINITY.to_bits(),
        _ => (f32::from_bits(magnitude) * REBIAS).to_bits(),
    };
    f32::from_bits(magnitude | u32::from(bits & 0x8000) << 16)
}
