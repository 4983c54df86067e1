//! Functions whose code is generated in line.

/// A function whose code is generated in line. It is NULL if any argument is.
///
/// Exact operands may differ from each other and from the result in width and scale: the result is the exact value
/// in the call's type, or an overflow. Float operands have the call's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// The sum of two numbers.
    Add,
    /// The difference of two numbers.
    Subtract,
    /// The product of two numbers.
    Multiply,
    /// The quotient of two numbers, as a float. The operands are both exact or both floats.
    Divide,
    /// The quotient of two exact numbers, rounded half away from zero to the call's type.
    DivideExactly,
    /// The quotient, truncated towards zero.
    Quotient,
    /// The remainder, with the sign of the dividend.
    Remainder,
    /// The number with the other sign.
    Negate,
    /// The number without its sign.
    Abs,
    /// The greatest whole number that is not above an exact number, or a float.
    Floor,
    /// The least whole number that is not below an exact number, or a float.
    Ceiling,
    /// An exact number cut towards zero at the call's scale, or a float cut to a whole number.
    Truncate,
    /// The quotient of an integer and a positive integer literal, rounded down.
    FloorQuotient,
    /// The bits set in both integers.
    BitAnd,
    /// The bits set in either integer.
    BitOr,
    /// The bits set in one integer only.
    BitXor,
    /// The same stored integer as another type, which it must fit: days as a DATE, a TIMESTAMP as microseconds.
    Retype,
    /// The year of a DATE, a BIGINT.
    Year,
    /// The month of a DATE, a BIGINT from 1.
    Month,
    /// The day of the month of a DATE, a BIGINT from 1.
    Day,
    /// The bytes in a VARCHAR or BLOB, a BIGINT.
    ByteLength,
    /// Whether text matches a literal LIKE pattern, whose escape character is the backslash.
    Like,
}

impl Primitive {
    /// Whether its second operand is a divisor, which must not be zero.
    pub fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::DivideExactly | Self::Quotient | Self::Remainder | Self::FloorQuotient)
    }
}
