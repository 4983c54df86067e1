//! What is known of a value before it is computed: whether it can be NULL, its range, and whether it can fail.

use planrun_abi::{SqlType, Value};

use crate::bounds::{self, Bounds, Rounding};
use crate::{Comparison, Expr, ExprKind, Function, Primitive, Subquery};

/// Microseconds in a day.
pub const DAY: i128 = 86_400_000_000;

/// What holds of every value of an expression or column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// Whether it can be NULL.
    pub nullable: bool,
    /// The least and greatest stored integer where it is not NULL. `None` for types that are stored otherwise.
    pub range: Option<(i128, i128)>,
}

/// The facts of an expression, and whether evaluating it can raise an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Judgement {
    /// What holds of its value, if it has one.
    pub facts: Facts,
    /// Whether it can fail.
    pub can_fail: bool,
}

impl Facts {
    /// No more than the type says.
    pub fn of(ty: SqlType, nullable: bool) -> Self {
        Self { nullable, range: bounds::of(ty) }
    }

    /// What holds of a constant.
    pub fn of_literal(value: &Value, ty: SqlType) -> Self {
        let int = if let Value::Int(int) = value { *int } else { 0 };
        Self { nullable: matches!(value, Value::Null), range: bounds::of(ty).map(|_| (int, int)) }
    }

    /// What holds of a value of which both hold. Ranges that do not meet leave one value of `self`'s.
    pub fn and(self, other: Self) -> Self {
        let both = self.range.zip(other.range).map(|(own, other)| bounds::clamp(other, own));
        Self { nullable: self.nullable && other.nullable, range: both.or(self.range).or(other.range) }
    }

    /// What holds of a value of which either holds.
    pub fn or(self, other: Self) -> Self {
        let range = self.range.zip(other.range).map(|(own, other)| bounds::hull(own, other));
        Self { nullable: self.nullable || other.nullable, range }
    }
}

impl Expr {
    /// What holds of its value. `leaf` is asked about each `Column`, `Param` and `Scalar`.
    pub fn facts(&self, leaf: &dyn Fn(&Expr) -> Facts) -> Facts {
        self.judge(leaf).facts
    }

    /// Whether evaluating it can raise an error, judged from types and literals alone.
    pub fn can_fail(&self) -> bool {
        self.judge(&|leaf| Facts::of(leaf.ty, true)).can_fail
    }

    /// Its facts and whether it can fail. `leaf` is asked about each `Column`, `Param` and `Scalar`.
    pub fn judge(&self, leaf: &dyn Fn(&Expr) -> Facts) -> Judgement {
        if let ExprKind::Column(_) | ExprKind::Param(_) | ExprKind::Scalar(_) = self.kind {
            let facts = Facts::of(self.ty, true).and(leaf(self));
            return Judgement { facts, can_fail: matches!(self.kind, ExprKind::Scalar(_)) };
        }
        let mut operand_can_fail = false;
        let mut operands = Vec::new();
        for operand in self.operands() {
            let judgement = operand.judge(leaf);
            operand_can_fail |= judgement.can_fail;
            operands.push(judgement.facts);
        }
        let Judgement { mut facts, can_fail } = self.judge_step(&operands);
        if let ExprKind::Try(_) = self.kind {
            facts.nullable |= std::mem::take(&mut operand_can_fail);
        }
        Judgement { facts, can_fail: can_fail || operand_can_fail }
    }

    /// The same for its outermost operation alone, given the facts of each of [`Self::operands`].
    pub fn judge_step(&self, operands: &[Facts]) -> Judgement {
        let any_null = operands.iter().any(|operand| operand.nullable);
        let plain = |nullable, can_fail| Judgement { facts: Facts::of(self.ty, nullable), can_fail };
        let sure = |facts| Judgement { facts, can_fail: false };
        match &self.kind {
            ExprKind::Column(_) | ExprKind::Param(_) => plain(true, false),
            ExprKind::Scalar(_) => plain(true, true),
            ExprKind::Subquery(subquery) => plain(!matches!(**subquery, Subquery::Exists(_)), true),
            ExprKind::Literal(value) => sure(Facts::of_literal(value, self.ty)),
            ExprKind::IsNull(_) | ExprKind::Compare(Comparison::Same, _) => plain(false, false),
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Not(_) | ExprKind::Compare(..) | ExprKind::In(..) => {
                plain(any_null, false)
            }
            ExprKind::Try(_) => sure(operands[0]),
            ExprKind::Case(arms, otherwise) => {
                let results = arms.iter().map(|[_, result]| result).chain([&**otherwise]);
                let facts = operands.chunks(2).map(|arm| arm[arm.len() - 1]);
                sure(one_of(self.ty, results.zip(facts)))
            }
            ExprKind::Coalesce(list) => {
                let nullable = operands.iter().all(|operand| operand.nullable);
                sure(Facts { nullable, ..one_of(self.ty, list.iter().zip(operands.iter().copied())) })
            }
            ExprKind::Call(Function::Native(native), _) => plain(any_null || native.can_be_null, native.can_fail),
            ExprKind::Cast(operand) => match Number::new(operand.ty, operands[0]) {
                Some(number) if self.ty.range().is_some() => checked(cast(number, self.ty), self.ty, any_null),
                _ => plain(any_null, cast_can_fail(operand.ty, self.ty)),
            },
            ExprKind::Call(Function::Primitive(primitive), args) => {
                let numbers = args.iter().zip(operands).map(|(arg, &facts)| Number::new(arg.ty, facts));
                let mut judgement = match numbers.collect::<Option<Vec<_>>>() {
                    Some(numbers) if self.ty.range().is_some() => {
                        checked(arithmetic(*primitive, &numbers, self.ty), self.ty, any_null)
                    }
                    _ if *primitive == Primitive::ByteLength => checked(Some((0, i32::MAX.into())), self.ty, any_null),
                    _ => plain(any_null, false),
                };
                judgement.can_fail |= primitive.divides() && can_be_zero(&args[1], operands[1]);
                judgement
            }
        }
    }
}

/// An operand that is stored as an integer.
#[derive(Clone, Copy)]
struct Number {
    ty: SqlType,
    bounds: Bounds,
}

impl Number {
    fn new(ty: SqlType, facts: Facts) -> Option<Self> {
        Some(Self { ty, bounds: Facts::of(ty, true).and(facts).range.filter(|_| ty.range().is_some())? })
    }

    fn at_scale(self, scale: u8, rounding: Rounding) -> Option<Bounds> {
        rescale(self.bounds, self.ty.scale(), scale, rounding)
    }
}

/// The judgement of a result that has these bounds before it is checked against its type.
fn checked(unchecked: Option<Bounds>, ty: SqlType, nullable: bool) -> Judgement {
    let admitted = Facts::of(ty, nullable);
    let fits = unchecked.zip(admitted.range).is_some_and(|(found, limits)| bounds::within(found, limits));
    Judgement { facts: admitted.and(Facts { nullable, range: unchecked }), can_fail: !fits }
}

/// What holds of a choice among values. A NULL literal has no say in the range.
fn one_of<'a>(ty: SqlType, choices: impl Iterator<Item = (&'a Expr, Facts)>) -> Facts {
    let (nulls, values): (Vec<_>, Vec<_>) = choices.partition(|(expr, _)| expr.as_literal() == Some(&Value::Null));
    let facts = values.into_iter().map(|(_, facts)| facts).reduce(Facts::or).unwrap_or(Facts::of(ty, true));
    Facts { nullable: facts.nullable || !nulls.is_empty(), ..facts }
}

fn can_be_zero(divisor: &Expr, facts: Facts) -> bool {
    match (&divisor.kind, facts.range) {
        (ExprKind::Literal(Value::Float(float)), _) => *float == 0.0,
        (ExprKind::Cast(operand), None) if operand.ty.is_exact() => {
            can_be_zero(operand, operand.facts(&|leaf| Facts::of(leaf.ty, true)))
        }
        (_, range) => range.is_none_or(|range| bounds::contains(range, 0)),
    }
}

/// For casts from or to a type that is not stored as an integer.
fn cast_can_fail(from: SqlType, to: SqlType) -> bool {
    match to {
        _ if from == to => false,
        SqlType::Varchar => false,
        SqlType::Real => from.range().is_none(),
        SqlType::Double | SqlType::Boolean => from == SqlType::Varchar,
        _ => true,
    }
}

fn cast(from: Number, to: SqlType) -> Option<Bounds> {
    use SqlType::{Boolean, Date, Time, Timestamp, TimestampTz};
    match (from.ty, to) {
        (_, Boolean) => Some((0, 1)),
        (Date, Timestamp | TimestampTz) => bounds::multiply(from.bounds, (DAY, DAY)),
        (Timestamp | TimestampTz, Date) => bounds::divide(from.bounds, (DAY, DAY), Rounding::Down),
        (Timestamp | TimestampTz, Time) => Some((0, DAY - 1)),
        _ => from.at_scale(to.scale(), Rounding::Nearest),
    }
}

fn rescale(value: Bounds, from: u8, to: u8, rounding: Rounding) -> Option<Bounds> {
    match to.checked_sub(from) {
        Some(digits) => bounds::shift(value, digits),
        None => bounds::divide(value, bounds::shift((1, 1), from - to)?, rounding),
    }
}

fn arithmetic(primitive: Primitive, args: &[Number], ty: SqlType) -> Option<Bounds> {
    let (first, last) = (*args.first()?, *args.last()?);
    let (a, b) = (first.bounds, last.bounds);
    let common = first.ty.scale().max(last.ty.scale());
    let aligned = || first.at_scale(common, Rounding::Cut).zip(last.at_scale(common, Rounding::Cut));
    let (result, scale) = match primitive {
        Primitive::Add => (aligned().and_then(|(a, b)| bounds::add(a, b))?, common),
        Primitive::Subtract => (aligned().and_then(|(a, b)| bounds::subtract(a, b))?, common),
        Primitive::Multiply => (bounds::multiply(a, b)?, first.ty.scale() + last.ty.scale()),
        Primitive::DivideExactly => {
            let (up, down) = (ty.scale() + last.ty.scale(), first.ty.scale());
            let (a, b) = (bounds::shift(a, up.saturating_sub(down))?, bounds::shift(b, down.saturating_sub(up))?);
            return bounds::divide(a, b, Rounding::Nearest);
        }
        Primitive::Quotient => (aligned().and_then(|(a, b)| bounds::divide(a, b, Rounding::Cut))?, 0),
        Primitive::FloorQuotient => (bounds::divide(a, b, Rounding::Down)?, 0),
        Primitive::Remainder => {
            let [a, b] = [first, last].map(|arg| arg.at_scale(common, Rounding::Cut).unwrap_or(bounds::signed(128)));
            (bounds::remainder(a, b), common)
        }
        Primitive::Negate => ((-a.1, -a.0), common),
        Primitive::Abs => ((a.0.max(-a.1).max(0), bounds::magnitude(a)), common),
        Primitive::Floor => (first.at_scale(0, Rounding::Down)?, 0),
        Primitive::Ceiling => (first.at_scale(0, Rounding::Up)?, 0),
        Primitive::Truncate => return first.at_scale(ty.scale(), Rounding::Cut),
        Primitive::BitAnd if a.0 >= 0 || b.0 >= 0 => {
            return [a, b].into_iter().filter(|mask| mask.0 >= 0).map(|mask| (0, mask.1)).min();
        }
        Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor => {
            let (least, most) = bounds::hull(a, b);
            let all = bounds::signed(129 - most.max(!least).leading_zeros());
            return Some(if least < 0 { all } else { (0, all.1) });
        }
        Primitive::Retype => return Some(a),
        // Years average 146,097 days in 400, and none starts more than two days from where the average puts it.
        Primitive::Year => {
            return Some([a.0 - 2, a.1 + 2].map(|days| 1970 + (days * 400).div_euclid(146_097)).into());
        }
        Primitive::Month => return Some((1, 12)),
        Primitive::Day => return Some((1, 31)),
        Primitive::Divide | Primitive::ByteLength | Primitive::Like => return None,
    };
    rescale(result, scale, ty.scale(), Rounding::Nearest)
}
