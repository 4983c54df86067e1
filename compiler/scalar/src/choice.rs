//! CASE and COALESCE.

use planc_machine::{Block, Val};
use planc_plan::{Comparison, Expr, ExprKind};
use planrun_abi::Value;

use crate::evaluator::Walk;
use crate::{SqlValue, table};

/// The most arms that are all evaluated and then chosen among without a branch.
const MAX_SELECTED: usize = 16;

impl<'c> Walk<'_, '_, 'c> {
    pub(crate) fn case(&mut self, arms: &[[Expr; 2]], otherwise: &Expr) -> SqlValue<'c> {
        let Some([first, _]) = arms.first() else { return self.evaluate(otherwise) };
        if arms.len() > MAX_SELECTED {
            return match Lookup::new(arms) {
                Some(lookup) => self.case_by_lookup(&lookup, arms, otherwise),
                None => self.case_by_branches(arms, otherwise),
            };
        }
        self.evaluate(first);
        if !arms.iter().flatten().skip(1).chain([otherwise]).all(|operand| self.is_cheap(operand)) {
            return self.case_by_branches(arms, otherwise);
        }
        let code = self.code;
        arms.iter().rfold(self.evaluate(otherwise), |later, [condition, result]| {
            SqlValue::select(code, self.evaluate(condition).is_true(code), self.evaluate(result), later)
        })
    }

    pub(crate) fn coalesce(&mut self, operands: &[Expr]) -> SqlValue<'c> {
        let code = self.code;
        let mut value = self.evaluate(&operands[0]);
        let (mut lazy, mut exits) = (None, Vec::new());
        for operand in &operands[1..] {
            let Some(valid) = value.valid else { break };
            let present = SqlValue { valid: None, ..value };
            if self.is_cheap(operand) {
                let next = self.evaluate(operand);
                value = SqlValue::select(code, valid, present, next);
            } else {
                let (done, _) = *lazy.get_or_insert_with(|| (code.block("present"), self.mark()));
                exits.push((present, code.current()));
                code.leave_if(valid, done);
                value = self.evaluate(operand);
            }
        }
        let Some((done, mark)) = lazy else { return value };
        self.forget(mark);
        exits.push(self.leave(value, done));
        code.enter(done);
        SqlValue::phi(code, &exits)
    }

    fn case_by_branches(&mut self, arms: &[[Expr; 2]], otherwise: &Expr) -> SqlValue<'c> {
        let code = self.code;
        let (done, mut mark, mut exits) = (code.block("case"), None, Vec::new());
        for [condition, result] in arms {
            let holds = self.evaluate(condition).is_true(code);
            let holds = if arms.len() > MAX_SELECTED { code.opaque(holds) } else { holds };
            mark.get_or_insert(self.mark());
            code.when(holds, || exits.push(self.arm(result, done)));
        }
        exits.push(self.arm(otherwise, done));
        mark.into_iter().for_each(|mark| self.forget(mark));
        code.enter(done);
        SqlValue::phi(code, &exits)
    }

    fn case_by_lookup(&mut self, lookup: &Lookup<'_>, arms: &[[Expr; 2]], otherwise: &Expr) -> SqlValue<'c> {
        let code = self.code;
        let subject = self.evaluate(lookup.subject);
        let none = code.i32(lookup.keys.len() as i32);
        let position = code.select(subject.is_valid(code), table::position(code, &subject, &lookup.keys), none);
        let results = lookup.arms.iter().map(|&arm| &arms[arm][1]);
        let (done, unmatched, mut exits) = (code.block("case"), code.block("otherwise"), Vec::new());
        if let Some(results) = results.map(Expr::as_literal).collect::<Option<Vec<_>>>() {
            code.leave_if(code.eq(position, none), unmatched);
            exits.push(self.leave(table::pick(code, position, &results, otherwise.ty), done));
        } else {
            self.switch(position, lookup, arms, [unmatched, done], &mut exits);
        }
        code.enter(unmatched);
        exits.push(self.arm(otherwise, done));
        code.enter(done);
        SqlValue::phi(code, &exits)
    }

    fn switch(
        &mut self,
        position: Val<'c>,
        lookup: &Lookup<'_>,
        arms: &[[Expr; 2]],
        [unmatched, done]: [Block<'c>; 2],
        exits: &mut Vec<(SqlValue<'c>, Block<'c>)>,
    ) {
        let code = self.code;
        let blocks: Vec<_> = arms.iter().map(|_| code.block("arm")).collect();
        let cases: Vec<_> = (0..).zip(lookup.arms.iter().map(|&arm| blocks[arm])).collect();
        code.switch(position, &cases, unmatched);
        for ([_, result], block) in arms.iter().zip(blocks) {
            code.enter(block);
            exits.push(self.arm(result, done));
        }
    }

    /// Evaluates one of several results, and jumps to where they meet.
    pub(crate) fn arm(&mut self, result: &Expr, done: Block<'c>) -> (SqlValue<'c>, Block<'c>) {
        let value = self.evaluate_aside(result);
        self.leave(value, done)
    }

    /// Jumps to where several values meet, and gives this one's entry for [`SqlValue::phi`].
    pub(crate) fn leave(&self, value: SqlValue<'c>, done: Block<'c>) -> (SqlValue<'c>, Block<'c>) {
        let from = self.code.current();
        self.code.jump(done);
        (value, from)
    }
}

/// The conditions of a CASE, where each compares the same expression with literals.
struct Lookup<'e> {
    subject: &'e Expr,
    keys: Vec<&'e Value>,
    /// The arm of each key.
    arms: Vec<usize>,
}

impl<'e> Lookup<'e> {
    fn new(conditions: &'e [[Expr; 2]]) -> Option<Self> {
        let (mut common, mut keys, mut arms) = (None, Vec::new(), Vec::new());
        for (arm, [condition, _]) in conditions.iter().enumerate() {
            let (subject, list) = match &condition.kind {
                ExprKind::Compare(Comparison::Equal, pair) => (&pair[0], &pair[1..]),
                ExprKind::In(subject, list) => (&**subject, &list[..]),
                _ => return None,
            };
            if *common.get_or_insert(subject) != subject {
                return None;
            }
            for item in list {
                keys.push(item.as_literal().filter(|key| **key != Value::Null)?);
                arms.push(arm);
            }
        }
        Some(Self { subject: common.filter(|_| !keys.is_empty())?, keys, arms })
    }
}
