//! The state of each aggregate function. All of it starts as zeros.

use planc_plan::{AggregateCall, AggregateFunction, Diagnostic, Facts, Result, Span};
use planrun_abi::{FloatSum, SqlType};

use crate::layout::Layout;

/// Where and how a row holds one aggregate.
#[derive(Clone, Debug)]
pub struct Accumulator {
    /// How it is kept.
    pub method: Method,
    /// The offset of a byte that is set once a row has counted, where the result is NULL until then.
    pub seen: Option<usize>,
    /// The type of the result.
    pub ty: SqlType,
    /// The call, which an overflow is blamed on.
    pub span: Span,
}

/// The ways of keeping an aggregate. Each `usize` is an offset in the row.
#[derive(Clone, Debug)]
pub enum Method {
    /// A 64-bit count.
    Count(usize),
    /// An exact sum, `low + high * 2^64`. Both parts are signed, so `high` is touched only where 64 bits overflow.
    Sum {
        /// 64 bits.
        low: usize,
        /// As many bits as `high_bits`.
        high: usize,
        /// Enough that no number of rows that could be added overflows it.
        high_bits: u32,
    },
    /// A [`FloatSum`].
    FloatSum(usize),
    /// The least or the greatest value so far.
    Extreme {
        /// The value.
        value: usize,
        /// Which of the two.
        greatest: bool,
    },
    /// Integers combined bit by bit, by one of the bitwise aggregate functions.
    Bits(usize, AggregateFunction),
}

impl Accumulator {
    /// Lays out the state of a call, and says what is known of its result.
    ///
    /// `args` is what is known of its arguments. `may_be_empty` is whether its result may be asked for before any row.
    pub(crate) fn new(
        layout: &mut Layout,
        call: &AggregateCall,
        args: &[Facts],
        may_be_empty: bool,
    ) -> Result<(Self, Facts)> {
        let nullable = may_be_empty || call.filter.is_some() || args.iter().any(|arg| arg.nullable);
        let any = Facts::of(call.ty, nullable);
        let (method, facts) = match call.function {
            AggregateFunction::Count => {
                (Method::Count(layout.bytes(8)), Facts { nullable: false, range: Some((0, i64::MAX.into())) })
            }
            AggregateFunction::Sum if call.ty.is_float() => {
                (Method::FloatSum(layout.bytes(size_of::<FloatSum>())), any)
            }
            AggregateFunction::Sum => {
                let magnitude =
                    args[0].range.map_or(u128::MAX, |(min, max)| min.unsigned_abs().max(max.unsigned_abs()));
                let high_bits = [(32, 1 << 44), (64, 1 << 76)]
                    .iter()
                    .find(|(_, most)| magnitude < *most)
                    .map_or(128, |found| found.0);
                (Method::Sum { low: layout.bytes(8), high: layout.bytes(high_bits as usize / 8), high_bits }, any)
            }
            function @ (AggregateFunction::Min | AggregateFunction::Max) => {
                let (value, greatest) = (layout.value(call.ty.physical()), function == AggregateFunction::Max);
                (Method::Extreme { value, greatest }, Facts { nullable, ..args[0] })
            }
            function @ (AggregateFunction::BitAnd | AggregateFunction::BitOr | AggregateFunction::BitXor) => {
                (Method::Bits(layout.value(call.ty.physical()), function), any)
            }
            function => return Err(Diagnostic::new(call.span, format!("{function:?} is not supported"))),
        };
        let needs_first = matches!(method, Method::Extreme { .. } | Method::Bits(..));
        let seen = (facts.nullable || needs_first).then(|| layout.bytes(1));
        Ok((Self { method, seen, ty: call.ty, span: call.span }, facts))
    }
}
