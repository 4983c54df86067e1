//! The values that loops write: expressions, conditions, hashes and key words.

use planc_machine::{Code, Ty, Val};
use planc_pipelines::Term;
use planc_plan::Facts;
use planc_scalar::{Evaluator, SqlValue};
use planrun_abi::SqlType;

use crate::frame::Frame;
use crate::order;

pub fn emit<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    evaluator: &mut Evaluator<'c>,
    term: &Term,
) -> SqlValue<'c> {
    let mut evaluate = |expr| evaluator.evaluate(code, frame, expr);
    match term {
        Term::Value(expr) => evaluate(expr),
        Term::IsTrue(condition) => plain(SqlType::Boolean, evaluate(condition).is_true(code)),
        Term::Hash(keys) => plain(
            SqlType::BigInt,
            keys.iter().fold(code.i64(0), |seed, key| planc_scalar::hash(code, &evaluate(key), seed)),
        ),
        Term::Packed(keys) => {
            let word = keys.iter().rev().map(|key| evaluate(key).stored(code)).reduce(|word, key| {
                let shifted = code.shl(code.sext(word, Ty::I64), code.i64(key.ty().bits().into()));
                code.or(shifted, code.zext(key, Ty::I64))
            });
            plain(SqlType::BigInt, word.map_or(code.i64(0), |word| code.sext(word, Ty::I64)))
        }
        Term::Only(condition, term) => {
            let valid = Some(evaluate(condition).is_true(code));
            SqlValue { valid, ..emit(code, frame, evaluator, term) }
        }
        Term::Order(word) => plain(SqlType::BigInt, order::word(code, frame, evaluator, word)),
    }
}

/// A value that is not NULL, and of which only its type is known.
pub fn plain(ty: SqlType, data: Val<'_>) -> SqlValue<'_> {
    SqlValue { ty, data, valid: None, range: Facts::of(ty, false).range }
}
