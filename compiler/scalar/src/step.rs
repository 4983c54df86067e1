//! One operation on evaluated operands: how it fails, and how it calls the runtime.

use std::cell::{OnceCell, RefCell};

use planc_machine::{Block, Code, Ty, Val};
use planc_plan::{Expr, Judgement};
use planrun_abi::{Cell, Failure, Outcome, SqlType, Value};
use planrun_functions::{Native, natives};

use crate::value::all_valid;
use crate::{Environment, SqlValue, literal};

/// An operation that is NULL, and does not fail, if any operand is NULL.
pub(crate) struct Step<'s, 'a, 'c> {
    pub(crate) code: &'s Code<'a, 'c>,
    /// The type of the result.
    pub(crate) ty: SqlType,
    /// Whether no operand is NULL.
    pub(crate) valid: Option<Val<'c>>,
    pub(crate) judgement: Judgement,
    expr: &'s Expr,
    env: RefCell<&'s mut dyn Environment<'c>>,
    site: OnceCell<u32>,
    catch: Option<Block<'c>>,
}

/// The native of this name whose first parameter has this type.
pub(crate) fn native(name: &str, first: SqlType) -> &'static Native {
    let first = if let SqlType::Decimal { .. } = first { WIDE } else { first };
    let found = natives().find(|native| native.name == name && native.params.first() == Some(&first));
    found.unwrap_or_else(|| panic!("the runtime has no {name}({first})"))
}

/// The type that natives take and give decimals as.
pub(crate) const WIDE: SqlType = SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale: 0 };

/// The value of `seldom` where `condition` holds, else that of `usually`. Only one of them runs.
pub(crate) fn choose_rarely<'c>(
    code: &Code<'_, 'c>,
    condition: Val<'c>,
    seldom: impl FnOnce() -> Val<'c>,
    usually: impl FnOnce() -> Val<'c>,
) -> Val<'c> {
    let (usual, rare, done) = (code.block("usual"), code.block("rare"), code.block("chosen"));
    code.branch_rarely(condition, rare, usual);
    code.enter(usual);
    let first = (usually(), code.current());
    code.jump(done);
    code.enter(rare);
    let second = (seldom(), code.current());
    code.jump(done);
    code.enter(done);
    code.phi(&[first, second])
}

impl<'s, 'a, 'c> Step<'s, 'a, 'c> {
    pub(crate) fn new(
        code: &'s Code<'a, 'c>,
        env: &'s mut dyn Environment<'c>,
        expr: &'s Expr,
        args: &[SqlValue<'c>],
        catch: Option<Block<'c>>,
    ) -> Self {
        env.locate(code, expr.span);
        let judgement = expr.judge_step(&args.iter().map(SqlValue::facts).collect::<Vec<_>>());
        let valid = all_valid(code, args);
        Self { code, ty: expr.ty, valid, judgement, expr, env: RefCell::new(env), site: OnceCell::new(), catch }
    }

    /// The result that has this data.
    pub(crate) fn result(&self, data: Val<'c>) -> SqlValue<'c> {
        SqlValue { ty: self.ty, data, valid: self.valid, range: None }
    }

    /// Fails where `condition` holds and no operand is NULL, unless the facts rule that out.
    pub(crate) fn fail_if(&self, condition: Val<'c>, failure: Failure) {
        self.fail_with(self.valid.map_or(condition, |valid| self.code.and(condition, valid)), failure, 0);
    }

    /// Fails where `condition` holds, unless the facts rule that out.
    pub(crate) fn fail_with(&self, condition: Val<'c>, failure: Failure, detail: u32) {
        if !self.judgement.can_fail || condition.constant() == Some(0) {
            return;
        }
        self.code.rarely(condition, || match self.catch {
            Some(catch) => self.code.jump(catch),
            None => {
                let site = self.site();
                self.env.borrow_mut().raise(self.code, site, failure, detail);
            }
        });
    }

    /// The result that a native gives. It is not called where an operand is NULL.
    pub(crate) fn call(&self, native: &'static Native, args: &[SqlValue<'c>]) -> SqlValue<'c> {
        let code = self.code;
        let Some(valid) = self.valid else { return self.call_on_values(native, args) };
        let (skipped, done) = (code.current(), code.block("called"));
        code.leave_if(code.not(valid), done);
        let called = (self.call_on_values(native, args), code.current());
        code.jump(done);
        code.enter(done);
        let data = code.phi(&[(called.0.data, called.1), (literal(code, &Value::Null, self.ty).data, skipped)]);
        let valid = called.0.valid.map_or(valid, |answered| code.phi(&[(answered, called.1), (valid, skipped)]));
        SqlValue { data, valid: Some(valid), ..called.0 }
    }

    /// Calls a native on arguments in their physical form. Gives its [`Outcome`] and the address of its result.
    pub(crate) fn invoke(&self, native: &'static Native, args: &[Val<'c>]) -> (Val<'c>, Val<'c>) {
        let code = self.code;
        let result = code.stack((1 + args.len()) * size_of::<Cell>());
        let cell = |index: usize| code.at(result, (1 + index) * size_of::<Cell>());
        args.iter().enumerate().for_each(|(index, &arg)| code.store(cell(index), arg));
        let site = code.i32(self.site() as i32);
        let mut env = self.env.borrow_mut();
        let (function, scratch) = (env.native(code, native), env.scratch(code));
        (code.call(function, &[scratch, site, cell(0), code.i32(args.len() as i32), result], Ty::I32), result)
    }

    fn call_on_values(&self, native: &'static Native, args: &[SqlValue<'c>]) -> SqlValue<'c> {
        let code = self.code;
        let physical = |arg: &SqlValue<'c>| match arg.ty {
            SqlType::Decimal { .. } => code.sext(arg.data, Ty::I128),
            _ => SqlValue { valid: None, ..*arg }.stored(code),
        };
        let (outcome, result) = self.invoke(native, &args.iter().map(physical).collect::<Vec<_>>());
        let is = |expected: Outcome| code.eq(outcome, code.i32(expected as i32));
        if native.can_fail {
            self.fail_with(is(Outcome::Failed), Failure::Native, 0);
        }
        // A narrow integer is the first bytes of a wide one.
        SqlValue::load(code, self.ty, result, native.can_be_null.then(|| is(Outcome::Value)), None)
    }

    fn site(&self) -> u32 {
        *self.site.get_or_init(|| self.env.borrow_mut().site(self.expr))
    }
}
