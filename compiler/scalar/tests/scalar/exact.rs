//! Arithmetic and casts on whatever is stored as an integer, against integers of any size.

use num_bigint::{BigInt, Sign};
use planc_machine::{Architecture, Effort, Target};
use planc_plan::Primitive::{self, *};
use planc_plan::{DAY, ExprKind};
use planrun_abi::{Failure, SqlType, Value};
use planrun_value::calendar::civil_from_days;

use crate::harness::{Answer, assembly, call, cast, check, column, constant, expr};
use crate::samples::{Samples, decimal};

const BINARY: [Primitive; 7] = [Add, Subtract, Multiply, DivideExactly, Quotient, FloorQuotient, Remainder];
const UNARY: [Primitive; 6] = [Negate, Abs, Floor, Ceiling, Truncate, Retype];

fn ten(exponent: u8) -> BigInt {
    BigInt::from(10).pow(exponent.into())
}

fn floor(above: BigInt, below: &BigInt) -> BigInt {
    let is_high = (&above % below).sign() * below.sign() == Sign::Minus;
    above / below - i32::from(is_high)
}

fn fitted(digits: BigInt, ty: SqlType) -> Answer {
    let digits = i128::try_from(digits).ok().filter(|digits| ty.range().unwrap().contains(digits));
    digits.map(Value::Int).ok_or(Failure::Overflow)
}

/// A fraction, rounded half away from zero to `ty`.
fn rounded(above: BigInt, below: BigInt, ty: SqlType) -> Answer {
    let doubled = above * ten(ty.scale()) * 2 / below;
    fitted(&doubled / 2 + &doubled % 2, ty)
}

fn expected(primitive: Primitive, args: &[(&Value, SqlType)], ty: SqlType) -> Answer {
    let [(Value::Int(a), a_ty), (Value::Int(b), b_ty)] = [args[0], args[args.len() - 1]] else {
        return Ok(Value::Null);
    };
    if primitive.divides() && *b == 0 {
        return Err(Failure::DivisionByZero);
    }
    // Both operands as fractions with the denominator `one`.
    let (x, y, one) = (a * ten(b_ty.scale()), b * ten(a_ty.scale()), ten(a_ty.scale() + b_ty.scale()));
    let whole = |whole| rounded(whole, 1.into(), ty);
    match primitive {
        Add => rounded(x + y, one, ty),
        Subtract => rounded(x - y, one, ty),
        Multiply => rounded(x * y, &one * &one, ty),
        DivideExactly => rounded(x, y, ty),
        Quotient => whole(x / y),
        FloorQuotient => whole(floor(x, &y)),
        Remainder => rounded(x % y, one, ty),
        Negate => rounded(-x, one, ty),
        Abs => rounded(x * a.signum(), one, ty),
        Floor => whole(floor(x, &one)),
        Ceiling => whole(-floor(-x, &one)),
        Truncate => fitted(x * ten(ty.scale()) / one, ty),
        Retype => fitted((*a).into(), ty),
        BitAnd => whole((a & b).into()),
        BitOr => whole((a | b).into()),
        BitXor => whole((a ^ b).into()),
        _ => unreachable!(),
    }
}

/// A result type that keeps every digit after the point.
fn result_type(samples: &mut Samples, primitive: Primitive, types: &[SqlType]) -> SqlType {
    let scales = types.iter().map(|ty| ty.scale());
    let natural = match primitive {
        Multiply => scales.sum(),
        Add | Subtract | Remainder | Negate | Abs => scales.max().unwrap(),
        _ => 0,
    };
    let any = samples.exact_type();
    if any.scale() >= natural { any } else { decimal(samples.pick(&[18, 38]).max(natural), natural) }
}

#[test]
fn arithmetic_is_exact_or_fails() {
    let mut samples = Samples(1);
    for round in 0..500 {
        let primitive = if round % 4 == 0 { samples.pick(&UNARY) } else { samples.pick(&BINARY) };
        let mut types: Vec<_> = (0..if round % 4 == 0 { 1 } else { 2 }).map(|_| samples.exact_type()).collect();
        if primitive == FloorQuotient || primitive == Multiply && types[0].scale() + types[1].scale() > 38 {
            types = vec![SqlType::BigInt, samples.pick(&[SqlType::Integer, SqlType::BigInt])];
        }
        let ty = result_type(&mut samples, primitive, &types);
        let mut args: Vec<_> = (0..).zip(&types).map(|(index, &ty)| column(index, ty)).collect();
        if round % 4 == 1 {
            let side = samples.below(2);
            args[side] = constant(samples.value(types[side]), types[side]);
        }
        check(&call(primitive, &args, ty), &types, &samples.rows(&types, 150), |row| {
            let values = args.iter().zip(row).map(|(arg, value)| (arg.as_literal().unwrap_or(value), arg.ty));
            expected(primitive, &values.collect::<Vec<_>>(), ty)
        });
    }
}

#[test]
fn bits_combine() {
    let mut samples = Samples(2);
    for _ in 0..30 {
        let (primitive, ty) = (samples.pick(&[BitAnd, BitOr, BitXor]), SqlType::BigInt);
        let types = [samples.pick(&[SqlType::TinyInt, ty]), samples.pick(&[SqlType::Integer, ty])];
        let bits = call(primitive, &[column(0, types[0]), column(1, types[1])], ty);
        check(&bits, &types, &samples.rows(&types, 50), |row| expected(primitive, &[(&row[0], ty), (&row[1], ty)], ty));
    }
}

#[test]
fn casts_round_half_away_from_zero_and_try_makes_overflow_null() {
    let mut samples = Samples(3);
    for round in 0..150 {
        let (from, to) = (if round % 10 == 0 { SqlType::Boolean } else { samples.exact_type() }, samples.exact_type());
        let (plain, tries) = (cast(column(0, from), to), round % 3 == 0);
        let whole = if tries { expr(ExprKind::Try(Box::new(plain)), to) } else { plain };
        check(&whole, &[from], &samples.rows(&[from], 100), |row| {
            let Value::Int(digits) = row[0] else { return Ok(Value::Null) };
            rounded(digits.into(), ten(from.scale()), to).or_else(|failure| tries.then_some(Value::Null).ok_or(failure))
        });
    }
}

#[test]
fn dates_and_times_convert() {
    use SqlType::{BigInt, Date, Time, Timestamp};
    let mut samples = Samples(4);
    let mut check_map = |from: SqlType, expr: planc_plan::Expr, map: &dyn Fn(i128) -> i128| {
        let around_1970 = (-800..800).map(|int| vec![Value::Int(int)]).collect();
        for rows in [samples.rows(&[from], 3000), samples.rows(&[from], 3000), around_1970] {
            check(&expr, &[from], &rows, |row| match row[0] {
                Value::Int(int) => fitted(map(int).into(), expr.ty),
                _ => Ok(Value::Null),
            });
        }
    };
    let part = |primitive| call(primitive, &[column(0, Date)], BigInt);
    check_map(Date, part(Year), &|days| civil_from_days(days as i32).0.into());
    check_map(Date, part(Month), &|days| civil_from_days(days as i32).1.into());
    check_map(Date, part(Day), &|days| civil_from_days(days as i32).2.into());
    check_map(Date, cast(column(0, Date), Timestamp), &|days| days * DAY);
    check_map(Timestamp, cast(column(0, Timestamp), Date), &|micros| micros.div_euclid(DAY));
    check_map(Timestamp, cast(column(0, Timestamp), Time), &|micros| micros.rem_euclid(DAY));
}

#[test]
fn widening_cannot_fail() {
    let (price, int) = (column(0, decimal(15, 2)), column(1, SqlType::Integer));
    assert!(!cast(int.clone(), decimal(12, 2)).can_fail());
    assert!(cast(int.clone(), decimal(11, 2)).can_fail());
    assert!(!call(Multiply, &[price.clone(), price.clone()], decimal(30, 4)).can_fail());
    assert!(call(Add, &[int.clone(), int.clone()], SqlType::Integer).can_fail());
    assert!(!call(Divide, &[price.clone(), constant(Value::Int(7), SqlType::Integer)], SqlType::Double).can_fail());
    assert!(call(Divide, &[price, int], SqlType::Double).can_fail());
}

#[test]
fn wide_and_float_code_calls_no_support_routine() {
    let types = [decimal(38, 4), SqlType::Double, SqlType::Real];
    let [wide, double, real] = [0, 1, 2].map(|index| column(index, types[index as usize]));
    let mut terms = vec![cast(double.clone(), types[0]), cast(real.clone(), SqlType::BigInt)];
    terms.extend([cast(wide.clone(), SqlType::Real), cast(wide.clone(), SqlType::Integer)]);
    terms.push(call(Divide, &[wide.clone(), wide.clone()], SqlType::Double));
    terms.extend(BINARY.map(|primitive| call(primitive, &[wide.clone(), wide.clone()], decimal(38, 8))));
    for float in [double, real] {
        terms.extend(
            [Floor, Ceiling, Truncate].map(|primitive| call(primitive, std::slice::from_ref(&float), float.ty)),
        );
        terms.push(call(Remainder, &[float.clone(), float.clone()], float.ty));
    }
    let all =
        expr(ExprKind::And(terms.into_iter().map(|term| cast(term, SqlType::Boolean)).collect()), SqlType::Boolean);
    for architecture in [Architecture::X86_64, Architecture::AArch64] {
        for effort in [Effort::None, Effort::Full] {
            let text = assembly(&all, &types, &Target::baseline(architecture), effort);
            let is_direct_call =
                |line: &&str| line.starts_with("\tbl\t") || line.contains("@PLT") || line.contains("@GOT");
            assert_eq!(text.lines().find(is_direct_call), None);
        }
    }
}
