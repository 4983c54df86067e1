//! AND, OR and IN, in three-valued logic.

use planc_machine::{Code, Val};
use planc_plan::Expr;
use planrun_abi::Value;

use crate::compare::equal_to;
use crate::evaluator::Walk;
use crate::value::{all_valid, boolean};
use crate::{SqlValue, table};

/// The most literals that IN compares one by one, which vectorises.
const MAX_COMPARED: usize = 12;
/// The most operands between two branches. LLVM's time grows faster than the length of a block.
const MAX_UNBRANCHED: usize = 16;

impl<'c> Walk<'_, '_, 'c> {
    /// OR if TRUE is the `decisive` operand, AND if FALSE is. Only a costly operand gets a branch around it.
    pub(crate) fn connective(&mut self, operands: &[Expr], decisive: bool) -> SqlValue<'c> {
        let code = self.code;
        let (mut any_decisive, mut all_opposite, mut nullable) = (code.bool(false), code.bool(true), false);
        let (mut lazy, mut exits) = (None, Vec::new());
        for (position, operand) in operands.iter().enumerate() {
            if position > 0 && (position % MAX_UNBRANCHED == 0 || !self.is_cheap(operand)) {
                let (done, _) = *lazy.get_or_insert_with(|| (code.block("decided"), self.mark()));
                exits.push((boolean(code.bool(decisive), None), code.current()));
                if operands.len() > MAX_UNBRANCHED {
                    (any_decisive, all_opposite) = (code.opaque(any_decisive), code.opaque(all_opposite));
                }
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
        let is_key = |item: &&Expr| item.as_literal().is_some_and(|key| *key != Value::Null);
        let keys: Vec<_> = list.iter().filter(is_key).filter_map(Expr::as_literal).collect();
        let has_table = keys.len() > MAX_COMPARED;
        let mut found = code.bool(false);
        if has_table {
            found = code.ne(table::position(code, &subject, &keys), code.i32(keys.len() as i32));
        }
        let mut items = Vec::new();
        for source in list.iter().filter(|item| !(has_table && is_key(item))) {
            let item = self.evaluate(source);
            found = code.or(found, boolean(equal_to(code, &subject, &item, source), item.valid).is_true(code));
            items.push(item);
        }
        let known = boolean(found, all_valid(code, &items).map(|all| code.or(found, all)));
        if list.is_empty() { known } else { boolean(found, all_valid(code, &[subject, known])) }
    }
}

/// Whether a BOOLEAN is this one, and not NULL.
fn is<'c>(code: &Code<'_, 'c>, value: &SqlValue<'c>, truth: bool) -> Val<'c> {
    boolean(if truth { value.data } else { code.not(value.data) }, value.valid).is_true(code)
}
