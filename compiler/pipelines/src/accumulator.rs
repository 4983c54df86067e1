//! The state of each aggregate function. All of it starts as zeros.

use planc_plan::{AggregateCall, AggregateFunction, Expr, ExprKind, Facts, Moment, Result, SortKey, Span};
use planrun_abi::{Collection, FloatSum, Physical, RowLayout, Sketch, SqlType, Str};

use crate::OrderKey;
use crate::layout::{Field, Layout};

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
    /// A [`Sketch`].
    Sketch(usize),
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
    /// The sort keys of the first row so far, of which the last is the value.
    First(Vec<(Field, OrderKey)>),
    /// What a variance or covariance follows from.
    Moments(Moments),
    /// Every value.
    Collected(Collected),
}

/// The offsets of a count and of sums. A variance has one sum for both `x` and `y`.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    /// The rows.
    pub count: usize,
    /// The sum of the first argument.
    pub x: usize,
    /// The sum of the second.
    pub y: usize,
    /// The sum of their products.
    pub products: usize,
    /// Whether the values are integers of at most 32 bits, whose sums are 128-bit integers and not [`FloatSum`]s.
    pub is_integral: bool,
    /// Whether it divides by one less than the count.
    pub is_sample: bool,
}

/// A [`Collection`] of values, and what is made of them.
#[derive(Clone, Debug)]
pub struct Collected {
    /// The offset of the collection.
    pub collection: usize,
    /// Whether another accumulator fills it.
    pub is_borrowed: bool,
    /// The shape of a value, unless it is one word.
    pub record: Option<Record>,
    /// What is made of the values.
    pub pick: Pick,
}

/// One value of a collection, with its sort keys.
#[derive(Clone, Debug)]
pub struct Record {
    /// The value, the separator if it is joined, and the keys.
    pub fields: Vec<Field>,
    /// How records are ordered.
    pub order: Vec<(Field, OrderKey)>,
    /// Their shape.
    pub layout: RowLayout,
}

/// What is made of collected values.
#[derive(Clone, Copy, Debug)]
pub enum Pick {
    /// The value at a fraction of the way through them.
    Quantile {
        /// The offset of the fraction, a double.
        fraction: usize,
        /// Whether it is interpolated.
        continuous: bool,
    },
    /// The most frequent.
    Mode,
    /// All of them, joined.
    Joined,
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
            AggregateFunction::Sketch => (Method::Sketch(layout.bytes(size_of::<Sketch>())), Facts::of(call.ty, false)),
            AggregateFunction::First => {
                let keys = call.order.iter().cloned().chain([SortKey::ascending(call.args[0].clone())]);
                (Method::First(keys.map(|key| ordered_field(layout, key)).collect()), Facts::of(call.ty, true))
            }
            AggregateFunction::Moment(moment) => {
                let is_small = |expr: &Expr| expr.ty.is_integer() && expr.ty != SqlType::BigInt;
                let is_integral =
                    call.args.iter().all(|arg| matches!(&arg.kind, ExprKind::Cast(from) if is_small(from)));
                let size = if is_integral { size_of::<i128>() } else { size_of::<FloatSum>() };
                let [x, products] = [(); 2].map(|()| layout.bytes(size));
                let y = if args.len() == 1 { x } else { layout.bytes(size) };
                let (count, is_sample) = (layout.bytes(8), moment == Moment::Sample);
                let moments = Moments { count, x, y, products, is_integral, is_sample };
                (Method::Moments(moments), Facts::of(call.ty, true))
            }
            AggregateFunction::QuantileCont
            | AggregateFunction::QuantileDisc
            | AggregateFunction::Mode
            | AggregateFunction::StringAgg => (Method::Collected(Collected::new(layout, call)), any),
        };
        let needs_first = matches!(method, Method::Extreme { .. } | Method::Bits(..) | Method::Collected(_));
        let seen = (facts.nullable || needs_first).then(|| layout.bytes(1));
        Ok((Self { method, seen, ty: call.ty, span: call.span }, facts))
    }

    /// Reads the values that `other` collects, if both are quantiles, in place of collecting the same ones.
    pub(crate) fn borrow_values(&mut self, other: &Self) {
        if let (Method::Collected(ours), Method::Collected(theirs)) = (&mut self.method, &other.method)
            && let (Pick::Quantile { .. }, Pick::Quantile { .. }) = (ours.pick, theirs.pick)
        {
            (ours.collection, ours.is_borrowed) = (theirs.collection, true);
        }
    }
}

impl Collected {
    fn new(layout: &mut Layout, call: &AggregateCall) -> Self {
        let collection = layout.value(Physical::Str);
        layout.bytes(size_of::<Collection>() - size_of::<Str>());
        let pick = match call.function {
            AggregateFunction::Mode => Pick::Mode,
            AggregateFunction::StringAgg => Pick::Joined,
            function => {
                Pick::Quantile { fraction: layout.bytes(8), continuous: function == AggregateFunction::QuantileCont }
            }
        };
        let is_word = matches!(pick, Pick::Quantile { .. }) && call.args[0].ty.physical().width() <= 8;
        let kept = if let Pick::Joined = pick { (&call.args[..], &call.order[..]) } else { (&call.args[..1], &[][..]) };
        Self { collection, is_borrowed: false, record: (!is_word).then(|| Record::new(kept.0, kept.1)), pick }
    }
}

impl Record {
    /// A record of some values, which break the ties of some keys.
    fn new(values: &[Expr], keys: &[SortKey]) -> Self {
        let mut layout = Layout::default();
        let value = |value: &Expr| {
            let facts = Facts::of(value.ty, false);
            (
                layout.field(value.ty, false),
                OrderKey { value: value.clone(), facts, descending: false, nulls_first: false },
            )
        };
        let values: Vec<_> = values.iter().map(value).collect();
        let keys: Vec<_> = keys.iter().map(|key| ordered_field(&mut layout, key.clone())).collect();
        let fields = values.iter().chain(&keys).map(|(field, _)| *field).collect();
        Self { fields, order: [keys, values].concat(), layout: layout.finish() }
    }
}

fn ordered_field(layout: &mut Layout, SortKey { expr, descending, nulls_first }: SortKey) -> (Field, OrderKey) {
    (layout.field(expr.ty, true), OrderKey { facts: Facts::of(expr.ty, true), value: expr, descending, nulls_first })
}
