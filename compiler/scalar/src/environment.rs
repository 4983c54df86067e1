//! What an expression needs from the code around it.

use planc_machine::{Code, Val};
use planc_plan::{Expr, Facts, Span, SubPlanId};
use planrun_abi::Failure;
use planrun_functions::Native;

use crate::SqlValue;

/// The surroundings of an expression. Each method may be called in any block.
pub trait Environment<'c> {
    /// The value of a `Column`, `Param` or `Scalar`.
    fn leaf(&mut self, code: &Code<'_, 'c>, expr: &Expr) -> SqlValue<'c>;

    /// What holds of a `Column`, `Param` or `Scalar` in every row that the code runs on.
    fn leaf_facts(&self, expr: &Expr) -> Facts;

    /// Whether a scalar sub-plan has failed.
    fn scalar_failed(&mut self, code: &Code<'_, 'c>, subplan: SubPlanId) -> Val<'c>;

    /// The address of a native's [`NativeFn`](planrun_abi::NativeFn).
    fn native(&mut self, code: &Code<'_, 'c>, native: &'static Native) -> Val<'c>;

    /// The address of the worker's [`Scratch`](planrun_functions::Scratch).
    fn scratch(&mut self, code: &Code<'_, 'c>) -> Val<'c>;

    /// A fresh number, under which a native keeps its cache and an error is traced to `expr`.
    fn site(&mut self, expr: &Expr) -> u32;

    /// Attributes the instructions that follow to the line of `span`.
    fn locate(&mut self, code: &Code<'_, 'c>, span: Span);

    /// Raises an error and ends the block. `detail` is the sub-plan of a [`Failure::Deferred`], and otherwise 0.
    fn raise(&mut self, code: &Code<'_, 'c>, site: u32, failure: Failure, detail: u32);
}
