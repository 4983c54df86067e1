//! Three-valued logic, laziness and long lists, against an interpreter.

use std::cmp::Ordering;

use planc_machine::{Architecture, Effort, Target};
use planc_plan::{Comparison, Expr, ExprKind, Primitive, SubPlanId};
use planc_scalar::Evaluator;
use planrun_abi::SqlType::{self, Boolean, Integer, Varchar};
use planrun_abi::{Failure, Value};

use crate::harness::{Answer, Emit, assembly, call, cast, check, column, constant, expr, run, truth};
use crate::samples::{Samples, TYPES, compare};

/// Knows only the operations that the tests here use.
fn interpret(expr: &Expr, row: &[Value]) -> Answer {
    let value = |operand| interpret(operand, row);
    let connective = |operands: &mut dyn Iterator<Item = Answer>, decisive: bool| {
        let mut result = truth(!decisive);
        for operand in operands {
            match operand? {
                Value::Null => result = Value::Null,
                known if known == truth(decisive) => return Ok(known),
                _ => {}
            }
        }
        Ok(result)
    };
    let holds = |a: &Value, b: &Value, test: fn(Ordering) -> bool| compare(a, b).map(test).map_or(Value::Null, truth);
    match &expr.kind {
        ExprKind::Column(column) => Ok(row[column.0 as usize].clone()),
        ExprKind::Literal(literal) => Ok(literal.clone()),
        ExprKind::Scalar(_) => Err(Failure::Deferred),
        ExprKind::And(operands) => connective(&mut operands.iter().map(value), false),
        ExprKind::Or(operands) => connective(&mut operands.iter().map(value), true),
        ExprKind::Not(operand) => Ok(holds(&value(operand)?, &truth(false), Ordering::is_eq)),
        ExprKind::IsNull(operand) => Ok(truth(value(operand)? == Value::Null)),
        ExprKind::Compare(comparison, pair) => {
            let test = if *comparison == Comparison::Less { Ordering::is_lt } else { Ordering::is_eq };
            Ok(holds(&value(&pair[0])?, &value(&pair[1])?, test))
        }
        ExprKind::In(operand, list) => {
            let (subject, items) = (value(operand)?, list.iter().map(value).collect::<Result<Vec<_>, _>>()?);
            connective(&mut items.iter().map(|item| Ok(holds(&subject, item, Ordering::is_eq))), true)
        }
        ExprKind::Case(arms, otherwise) => {
            for [condition, result] in arms {
                if value(condition)? == truth(true) {
                    return value(result);
                }
            }
            value(otherwise)
        }
        ExprKind::Coalesce(operands) => {
            operands.iter().map(value).find(|answer| *answer != Ok(Value::Null)).unwrap_or(Ok(Value::Null))
        }
        ExprKind::Try(operand) => Ok(value(operand).unwrap_or(Value::Null)),
        ExprKind::Call(_, args) => match (value(&args[0])?, value(&args[1])?) {
            (Value::Int(a), Value::Int(b)) => a.checked_rem(b).map(Value::Int).ok_or(Failure::DivisionByZero),
            _ => Ok(Value::Null),
        },
        other => unreachable!("{other:?}"),
    }
}

/// A BOOLEAN or INTEGER expression of three INTEGER columns.
fn random(samples: &mut Samples, ty: SqlType, depth: usize) -> Expr {
    if depth == 0 {
        let small = Value::Int(samples.below(2) as i128);
        return match samples.below(40) {
            0 => expr(ExprKind::Scalar(SubPlanId(0)), ty),
            1..4 => constant(Value::Null, ty),
            4..12 => constant(small, ty),
            _ if ty == Boolean => random_step(samples, ty, 0, 3),
            _ => column(samples.below(3) as u32, ty),
        };
    }
    let (depth, choice) = (samples.below(depth).max(samples.below(depth)), samples.below(10));
    random_step(samples, ty, depth, choice)
}

fn random_step(samples: &mut Samples, ty: SqlType, depth: usize, choice: usize) -> Expr {
    let (count, comparison) = (1 + samples.below(3), samples.pick(&[Comparison::Less, Comparison::Equal]));
    let mut one = |ty| random(samples, ty, depth);
    let kind = match choice {
        0 => ExprKind::Case((0..count).map(|_| [one(Boolean), one(ty)]).collect(), one(ty).into()),
        1 => ExprKind::Coalesce((0..count).map(|_| one(ty)).collect()),
        2 => ExprKind::Try(one(ty).into()),
        _ if ty == Integer => return call(Primitive::Remainder, &[one(ty), one(ty)], ty),
        3 => ExprKind::Compare(comparison, [one(Integer), one(Integer)].into()),
        4 => ExprKind::In(one(Integer).into(), (1..count).map(|_| one(Integer)).collect()),
        5 if count == 1 => ExprKind::IsNull(one(Integer).into()),
        5 => ExprKind::Not(one(ty).into()),
        6 | 7 => ExprKind::And((0..=count).map(|_| one(ty)).collect()),
        _ => ExprKind::Or((0..=count).map(|_| one(ty)).collect()),
    };
    expr(kind, ty)
}

#[test]
fn nothing_is_evaluated_that_logic_skips_and_what_is_implied_holds() {
    let mut samples = Samples(1);
    let values = [Value::Null, Value::Int(0), Value::Int(1), Value::Int(3), Value::Int(-2)];
    let every: Vec<_> = (0..125).map(|n| [n % 5, n / 5 % 5, n / 25].map(|at| values[at].clone()).to_vec()).collect();
    for round in 0..300 {
        let expr = random(&mut samples, if round % 4 == 0 { Integer } else { Boolean }, 3);
        // The later rows have no NULL in the last column, and then no zero either.
        let rows = &every[samples.pick(&[0, 1, 25, 50])..];
        check(&expr, &[Integer; 3], rows, |row| interpret(&expr, row));
        for row in rows.iter().filter(|row| expr.ty == Boolean && interpret(&expr, row) == Ok(truth(true))) {
            for (column, facts) in expr.implied() {
                let found = planc_plan::Facts::of_literal(&row[column.0 as usize], Integer);
                assert_eq!(facts.or(found), facts, "{row:?} passes {expr:?}");
            }
        }
    }
}

#[test]
fn long_lists_of_literals_are_looked_up() {
    let mut samples = Samples(2);
    for (round, ty) in TYPES.repeat(6).into_iter().enumerate() {
        let rows = samples.rows(&[ty], 300);
        let is_small = |value: &Value| match value {
            Value::Int(int) => int.abs() < 200,
            Value::Bytes(bytes) => bytes.len() <= 12,
            _ => true,
        };
        let keys = std::iter::repeat_with(|| samples.value(ty)).filter(|key| round / 10 % 2 == 0 || is_small(key));
        let mut keys: Vec<_> = keys.take(40).map(|key| constant(key, ty)).collect();

        let results = samples.pick(&TYPES);
        let arm = |(key, result): (&Expr, Vec<Value>)| {
            let result = constant(result[0].clone(), results);
            let result = if round % 3 == 0 { expr(ExprKind::Try(result.into()), results) } else { result };
            [Expr::compare(Comparison::Equal, column(0, ty), key.clone()), result]
        };
        let arms = keys.iter().zip(samples.rows(&[results], 40)).map(arm).collect();
        let case = expr(ExprKind::Case(arms, constant(samples.value(results), results).into()), results);
        check(&case, &[ty], &rows, |row| interpret(&case, row));

        keys.extend((round % 4 == 0).then(|| constant(Value::Null, ty)));
        let member = expr(ExprKind::In(column(0, ty).into(), keys), Boolean);
        check(&member, &[ty], &rows, |row| interpret(&member, row));
    }
}

#[test]
fn long_lists_add_no_instructions() {
    let keys = (0..10_000).map(|n| constant(Value::text(&format!("customer number {n}")), Varchar));
    let member = expr(ExprKind::In(column(0, Varchar).into(), keys.collect()), Boolean);
    let text = assembly(&member, &[Varchar], &Target::baseline(Architecture::HOST), Effort::Loops);
    assert!(text.lines().count() < 1000);
}

#[test]
fn a_repeated_call_is_made_once() {
    let text = cast(column(0, Integer), Varchar);
    let is = |digits| Expr::compare(Comparison::Equal, text.clone(), constant(Value::text(digits), Varchar));
    let either = expr(ExprKind::Or(vec![is("1"), is("2")]), Boolean);
    let emit: Emit<'_> = &|code, columns| {
        let value = Evaluator::new().evaluate(code, columns, &either);
        assert_eq!(columns.sites(), 1);
        value
    };
    assert_eq!(run(emit, &[Integer], &[vec![Value::Int(2)]]), [Ok(truth(true))]);
}

#[test]
fn long_chains_of_conditions_keep_their_meaning() {
    let mut samples = Samples(3);
    let rows: Vec<_> = (-1..60).map(|n| vec![if n < 0 { Value::Null } else { Value::Int(n) }; 2]).collect();
    for has_null in [false, true] {
        let mut conditions: Vec<_> = (0..40)
            .map(|_| constant(Value::Int(samples.below(50) as i128), Integer))
            .map(|key| Expr::compare(Comparison::Equal, key, column(0, Integer)))
            .collect();
        if has_null {
            conditions[5] = constant(Value::Null, Boolean);
        }
        let opposites = conditions.iter().map(|condition| expr(ExprKind::Not(condition.clone().into()), Boolean));
        let arms =
            conditions.iter().zip(0..).map(|(condition, n)| [condition.clone(), constant(Value::Int(n), Integer)]);
        let chains = [
            expr(ExprKind::Case(arms.collect(), column(1, Integer).into()), Integer),
            expr(ExprKind::And(opposites.collect()), Boolean),
            expr(ExprKind::Or(conditions), Boolean),
        ];
        chains.iter().for_each(|chain| check(chain, &[Integer; 2], &rows, |row| interpret(chain, row)));
    }
}
