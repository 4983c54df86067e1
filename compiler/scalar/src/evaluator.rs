//! Walks an expression and emits its code.

use std::collections::HashMap;
use std::rc::Rc;

use planc_machine::{Block, Code};
use planc_plan::{Comparison, Expr, ExprKind, Facts, Function, Primitive};
use planrun_abi::{Failure, SqlType, Value};

use crate::compare::equal_to;
use crate::step::Step;
use crate::value::{all_valid, boolean};
use crate::{Environment, SqlValue, cast, less, like, literal, primitive, same};

/// The most nodes in an operand that is evaluated where its value may not be needed.
const MAX_CHEAP_NODES: usize = 100;
/// The most LIKEs in a row's code that are generated for their patterns, which takes LLVM milliseconds each.
const MAX_GENERATED_LIKES: usize = 32;

/// Emits the expressions of one row. It remembers what it has computed, and computes nothing twice.
///
/// Each call must come in a block that those of earlier calls dominate, unless they were [`scoped`](Self::scoped).
#[derive(Default)]
pub struct Evaluator<'c> {
    known: HashMap<Rc<Expr>, SqlValue<'c>>,
    /// The keys of `known`, oldest first.
    learnt: Vec<Rc<Expr>>,
    /// Where a failure goes in place of being raised, inside a `Try`.
    catch: Option<Block<'c>>,
    /// How many LIKEs it has emitted.
    likes: usize,
}

/// An evaluator at work.
pub(crate) struct Walk<'w, 'a, 'c> {
    pub(crate) code: &'w Code<'a, 'c>,
    pub(crate) env: &'w mut dyn Environment<'c>,
    evaluator: &'w mut Evaluator<'c>,
}

/// How much an evaluator had computed at some point.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

impl<'c> Evaluator<'c> {
    /// An evaluator that has computed nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The value of `expr`, which holds no subquery. Code may go on in another block.
    pub fn evaluate(&mut self, code: &Code<'_, 'c>, env: &mut dyn Environment<'c>, expr: &Expr) -> SqlValue<'c> {
        Walk { code, env, evaluator: self }.evaluate(expr)
    }

    /// Runs `region`, whose code is conditional, and forgets what it computed.
    pub fn scoped<T>(&mut self, region: impl FnOnce(&mut Self) -> T) -> T {
        let mark = Mark(self.learnt.len());
        let result = region(self);
        self.forget(mark);
        result
    }

    fn forget(&mut self, mark: Mark) {
        for expr in self.learnt.drain(mark.0..) {
            self.known.remove(&expr);
        }
    }
}

impl<'a, 'c> Walk<'_, 'a, 'c> {
    pub(crate) fn evaluate(&mut self, expr: &Expr) -> SqlValue<'c> {
        if let ExprKind::Literal(value) = &expr.kind {
            return literal(self.code, value, expr.ty);
        }
        if let Some(value) = self.evaluator.known.get(expr) {
            return *value;
        }
        let value = self.compute(expr);
        let key = Rc::new(expr.clone());
        self.evaluator.known.insert(Rc::clone(&key), value);
        self.evaluator.learnt.push(key);
        value
    }

    /// Evaluates `expr` in a block that later code does not depend on.
    pub(crate) fn evaluate_aside(&mut self, expr: &Expr) -> SqlValue<'c> {
        self.evaluator.scoped(|evaluator| evaluator.evaluate(self.code, self.env, expr))
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.evaluator.learnt.len())
    }

    /// Forgets what was computed since `mark`.
    pub(crate) fn forget(&mut self, mark: Mark) {
        self.evaluator.forget(mark);
    }

    /// Whether evaluating `expr` needlessly is harmless, and costs less than a branch around it.
    pub(crate) fn is_cheap(&self, expr: &Expr) -> bool {
        let is_known = |expr| self.evaluator.known.contains_key(expr);
        let mut pending = vec![expr];
        for _ in 0..=MAX_CHEAP_NODES {
            match pending.pop() {
                None => return !self.can_fail(expr) || is_known(expr),
                Some(next) if !is_costly(next) => pending.extend(next.operands()),
                Some(next) if is_known(next) => {}
                Some(_) => break,
            }
        }
        false
    }

    pub(crate) fn facts(&self, expr: &Expr) -> Facts {
        expr.facts(&|leaf| self.env.leaf_facts(leaf))
    }

    fn can_fail(&self, expr: &Expr) -> bool {
        expr.judge(&|leaf| self.env.leaf_facts(leaf)).can_fail
    }

    fn compute(&mut self, expr: &Expr) -> SqlValue<'c> {
        let code = self.code;
        match &expr.kind {
            ExprKind::Column(_) | ExprKind::Param(_) => self.leaf(expr),
            ExprKind::Scalar(subplan) => {
                let failed = self.env.scalar_failed(code, *subplan);
                self.step(expr, &[]).fail_with(failed, Failure::Deferred, subplan.0);
                self.leaf(expr)
            }
            ExprKind::And(operands) => self.connective(operands, false),
            ExprKind::Or(operands) => self.connective(operands, true),
            ExprKind::In(operand, list) => self.membership(operand, list),
            ExprKind::Case(arms, otherwise) => self.case(arms, otherwise).given(self.facts(expr)),
            ExprKind::Coalesce(operands) => self.coalesce(operands).given(self.facts(expr)),
            ExprKind::Try(operand) => self.attempt(operand).given(self.facts(expr)),
            ExprKind::Subquery(_) => unreachable!("unnesting leaves no subquery"),
            _ => {
                let args: Vec<_> = expr.operands().into_iter().map(|operand| self.evaluate(operand)).collect();
                let is_like = matches!(expr.kind, ExprKind::Call(Function::Primitive(Primitive::Like), _));
                self.evaluator.likes += usize::from(is_like);
                let leaves_to_runtime = is_like && self.evaluator.likes > MAX_GENERATED_LIKES;
                let step = self.step(expr, &args);
                if leaves_to_runtime {
                    return like::in_runtime(&step, &args);
                }
                apply(&step, expr, &args).given(step.judgement.facts)
            }
        }
    }

    fn leaf(&mut self, expr: &Expr) -> SqlValue<'c> {
        self.env.leaf(self.code, expr).given(self.env.leaf_facts(expr))
    }

    fn step<'s>(&'s mut self, expr: &'s Expr, args: &[SqlValue<'c>]) -> Step<'s, 'a, 'c> {
        Step::new(self.code, self.env, expr, args, self.evaluator.catch)
    }

    fn attempt(&mut self, operand: &Expr) -> SqlValue<'c> {
        if !self.can_fail(operand) {
            return self.evaluate(operand);
        }
        let code = self.code;
        let (caught, done) = (code.block("caught"), code.block("tried"));
        let outer = self.evaluator.catch.replace(caught);
        let succeeded = self.arm(operand, done);
        self.evaluator.catch = outer;
        code.enter(caught);
        let failed = self.leave(literal(code, &Value::Null, operand.ty), done);
        code.enter(done);
        SqlValue::phi(code, &[succeeded, failed])
    }
}

/// Emits an operation that needs all its operands.
fn apply<'c>(step: &Step<'_, '_, 'c>, expr: &Expr, args: &[SqlValue<'c>]) -> SqlValue<'c> {
    let code = step.code;
    match &expr.kind {
        ExprKind::Not(_) => boolean(code.not(args[0].data), args[0].valid),
        ExprKind::IsNull(_) => boolean(code.not(args[0].is_valid(code)), None),
        ExprKind::Compare(comparison, pair) => {
            let (a, b) = (&args[0], &args[1]);
            let holds = match comparison {
                Comparison::Same => return boolean(same(code, a, b), None),
                Comparison::Equal => equal_to(code, a, b, &pair[1]),
                Comparison::NotEqual => code.not(equal_to(code, a, b, &pair[1])),
                Comparison::Less => less(code, a, b),
                Comparison::LessOrEqual => code.not(less(code, b, a)),
                Comparison::Greater => less(code, b, a),
                Comparison::GreaterOrEqual => code.not(less(code, a, b)),
            };
            boolean(holds, all_valid(code, args))
        }
        ExprKind::Cast(_) => cast::emit(step, &args[0]),
        ExprKind::Call(Function::Primitive(primitive), operands) => primitive::emit(step, *primitive, operands, args),
        ExprKind::Call(Function::Native(native), _) => step.call(native, args),
        _ => unreachable!("the walk handles leaves and lazy operations itself"),
    }
}

/// Whether the outermost operation calls a function in the ordinary case.
fn is_costly(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(Function::Native(_) | Function::Primitive(Primitive::Like), _) => true,
        ExprKind::Call(Function::Primitive(Primitive::Remainder), _) => expr.ty.is_float(),
        ExprKind::Cast(operand) => expr.ty == SqlType::Varchar || operand.ty == SqlType::Varchar,
        _ => false,
    }
}
