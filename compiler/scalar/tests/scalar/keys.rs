//! Comparing, hashing and ordering values of every kind.

use std::cmp::Ordering;
use std::collections::HashSet;

use planc_machine::{Ty, Val};
use planc_plan::Comparison::*;
use planc_plan::Expr;
use planc_scalar::{Environment, SqlValue, hash, order, order_bits, string_word};
use planrun_abi::{Physical, SqlType, Value};

use crate::harness::{Emit, check, column, constant, run, truth};
use crate::samples::{Samples, TYPES, compare, decimal};

fn number(data: Val<'_>) -> SqlValue<'_> {
    SqlValue { ty: decimal(38, 0), data, valid: None, range: None }
}

fn numbers(emit: Emit<'_>, types: &[SqlType], rows: &[Vec<Value>]) -> Vec<i128> {
    let int = |answer| if let Ok(Value::Int(int)) = answer { int } else { panic!("{answer:?}") };
    run(emit, types, rows).into_iter().map(int).collect()
}

fn hashes(ty: SqlType, rows: &[Vec<Value>]) -> Vec<i128> {
    let emit: Emit<'_> =
        &|code, columns| number(code.zext(hash(code, &columns.leaf(code, &column(0, ty)), code.i64(0)), Ty::I128));
    numbers(emit, &[ty], rows)
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (0..count).map(move |b| (a, b)))
}

#[test]
fn comparisons_follow_one_order() {
    let mut samples = Samples(1);
    for ty in TYPES {
        for comparison in [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Same] {
            for other in [column(1, ty), constant(samples.value(ty), ty)] {
                let expr = Expr::compare(comparison, column(0, ty), other.clone());
                check(&expr, &[ty; 2], &samples.rows(&[ty; 2], 1000), |row| {
                    let other = other.as_literal().unwrap_or(&row[1]);
                    Ok(match (compare(&row[0], other), comparison) {
                        (None, Same) => truth(row[0] == *other),
                        (None, _) => Value::Null,
                        (Some(order), Equal | Same) => truth(order.is_eq()),
                        (Some(order), NotEqual) => truth(order.is_ne()),
                        (Some(order), Less) => truth(order.is_lt()),
                        (Some(order), LessOrEqual) => truth(order.is_le()),
                        (Some(order), Greater) => truth(order.is_gt()),
                        (Some(order), GreaterOrEqual) => truth(order.is_ge()),
                    })
                });
            }
        }
        let rows = samples.rows(&[ty; 2], 2000);
        let emit: Emit<'_> = &|code, columns| {
            let [a, b] = [0, 1].map(|index| columns.leaf(code, &column(index, ty)));
            number(code.sext(order(code, &a, &b), Ty::I128))
        };
        for (row, found) in rows.iter().zip(numbers(emit, &[ty; 2], &rows)) {
            assert!(compare(&row[0], &row[1]).is_none_or(|order| order as i128 == found), "{row:?}");
        }
    }
}

#[test]
fn only_the_same_values_hash_alike() {
    let mut samples = Samples(2);
    for ty in TYPES {
        let mut rows = samples.rows(&[ty], 300);
        rows.extend(vec![vec![Value::Null]; 3]);
        let all = hashes(ty, &rows);
        for (a, b) in pairs(rows.len()) {
            let (x, y) = (&rows[a][0], &rows[b][0]);
            assert_eq!(all[a] == all[b], compare(x, y).map_or(x == y, Ordering::is_eq), "{x:?} and {y:?}");
        }
        // One row alone has the tightest facts.
        (0..4).for_each(|row| assert_eq!(hashes(ty, &rows[row..=row]), [all[row]]));
    }
}

#[test]
fn regular_keys_spread_over_high_and_low_bits() {
    const COUNT: usize = 1 << 12;
    let check_spread = |ty, key: &dyn Fn(i128) -> Value| {
        let all = hashes(ty, &(0..COUNT as i128).map(|n| vec![key(n)]).collect::<Vec<_>>());
        for shift in [0, 24, 52] {
            let used: HashSet<_> = all.iter().map(|hash| (hash >> shift) as usize % COUNT).collect();
            // Random hashes would use 63% of the slots.
            assert!(used.len() > COUNT / 2, "{:?} uses {} slots at bit {shift}", key(1), used.len());
        }
    };
    for step in [1, 1000, 1 << 16, 1 << 32, 1 << 48, 1_000_000, 86_400_000_000] {
        check_spread(SqlType::BigInt, &|n| Value::Int(n * step));
    }
    check_spread(decimal(38, 0), &|n| Value::Int(n << 64));
    check_spread(SqlType::Double, &|n| Value::Float(n as f64));
    for width in [4, 12, 13, 32, 33, 100] {
        check_spread(SqlType::Varchar, &|n| Value::text(&format!("{n:0width$}")));
        check_spread(SqlType::Varchar, &|n| Value::text(&format!("{n:<width$}")));
    }
}

#[test]
fn order_bits_sort_as_values_do() {
    let mut samples = Samples(3);
    for ty in TYPES.repeat(3).into_iter().filter(|ty| ty.physical() != Physical::Str) {
        let rows = samples.rows(&[ty], 200);
        let width = std::cell::Cell::new(0);
        let emit: Emit<'_> = &|code, columns| {
            let (key, bits) = order_bits(code, &columns.leaf(code, &column(0, ty)));
            width.set(bits);
            number(code.zext(key, Ty::I128))
        };
        let keys: Vec<_> = numbers(emit, &[ty], &rows).into_iter().map(i128::cast_unsigned).collect();
        assert!(keys.iter().all(|key| 128 - key.leading_zeros() <= width.get()));
        for (a, b) in pairs(rows.len()) {
            assert!(compare(&rows[a][0], &rows[b][0]).is_none_or(|order| order == keys[a].cmp(&keys[b])));
        }
    }
}

#[test]
fn string_words_hold_seven_bytes_and_what_is_left() {
    let types = [SqlType::Blob, SqlType::Integer];
    let row = |(length, offset)| vec![Value::Bytes((200..).take(length).collect()), Value::Int(offset as i128)];
    let rows: Vec<_> = pairs(30).map(row).collect();
    let emit: Emit<'_> = &|code, columns| {
        let [text, offset] = [0, 1].map(|index| columns.leaf(code, &column(index, types[index as usize])));
        number(code.zext(string_word(code, &text, offset.data), Ty::I128))
    };
    for ((length, offset), found) in pairs(30).zip(numbers(emit, &types, &rows)) {
        let mut word: [u8; 8] =
            std::array::from_fn(|at| if offset + at < length { (200 + offset + at) as u8 } else { 0 });
        word[7] = length.saturating_sub(offset).min(8) as u8;
        assert_eq!(found, u64::from_be_bytes(word).into(), "{length} bytes, from {offset}");
    }
}
