//! AND, OR and IN, in three-valued logic.

use planc_machine::{Code, Val};
use planc_plan::Expr;
use planrun_abi::Value;

use crate::evaluator::Walk;
use crate::value::{all_valid, boolean};
use crate::{SqlValue, equal, literal, table};

/// The most literals that IN compares one by one, which vectorises.
const MAX_COMPARED: usize = 12;

impl<'c> Walk<'_, '_, 'c> {
    /// OR if TRUE is the `decisive` operand, AND if FALSE is. Only a costly operand gets a branch around it.
    pub(crate) fn connective(&mut self, operands: &[Expr], decisive: bool) -> SqlValue<'c> {
        let code = self.code;
        let (mut any_decisive, mut all_opposite, mut nullable) = (code.bool(false), code.bool(true), false);
        let (mut lazy, mut exits) = (None, Vec::new());
        for (position, operand) in operands.iter().enumerate() {
            if position > 0 && !self.is_cheap(operand) {
                let (done, _) = *lazy.get_or_insert_with(|| (code.block("decided"), self.mark()));
                exits.push((boolean(code.bool(decisive), None), code.current()));
                code.leave_if(any_decisive, done);
                any_decisive = code.bool(false);
            }
            let value = self.evaluate(operand);
            any_decisive = code.or(any_decisive, is(code, &value, decisive));
            all_opposite = code.and(all_opposite, is(code, &value, !decisive));
            nullable |= value.valid.is_some();
        }
        // The data is set only when the result is TRUE, so a filter never computes the validity.
        let data = if decisive { any_decisive } else { all_opposite };
        let value = boolean(data, nullable.then(|| code.or(any_decisive, all_opposite)));
        let Some((done, mark)) = lazy else { return value };
        self.forget(mark);
        exits.push(self.leave(value, done));
        code.enter(done);
        SqlValue::phi(code, &exits)
    }

    pub(crate) fn membership(&mut self, operand: &Expr, list: &[Expr]) -> SqlValue<'c> {
        let code = self.code;
        let subject = self.evaluate(operand);
        let (mut keys, mut items) = (Vec::new(), Vec::new());
        for item in list {
            match item.as_literal() {
                Some(key) if *key != Value::Null => keys.push(key),
                _ => items.push(self.evaluate(item)),
            }
        }
        let mut found = code.bool(false);
        if keys.len() > MAX_COMPARED {
            found = code.ne(table::position(code, &subject, &keys), code.i32(keys.len() as i32));
        } else {
            items.extend(keys.iter().map(|key| literal(code, key, subject.ty)));
        }
        for item in &items {
            found = code.or(found, boolean(equal(code, &subject, item), item.valid).is_true(code));
        }
        let known = boolean(found, all_valid(code, &items).map(|all| code.or(found, all)));
        if list.is_empty() { known } else { boolean(found, all_valid(code, &[subject, known])) }
    }
}

/// Whether a BOOLEAN is this one, and not NULL.
fn is<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>, truth: bool) -> Val<'c> {
    boolean(if truth { value.data } else { code.not(value.data) }, value.valid).is_true(code)
}
