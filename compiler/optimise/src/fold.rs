//! Replaces constant expressions by their values. One that fails is left to fail when it is reached.

use std::collections::HashMap;

use planc_plan::{Expr, ExprKind, Plan};
use planrun_abi::Value;

use crate::exprs::unique;
use crate::nodes::{rewrite_nodes, roots};
use crate::{Evaluate, simplify};

/// Folds constants, and remembers what it has evaluated, since each evaluation is a compilation.
pub struct Folder<'a> {
    evaluate: Evaluate<'a>,
    known: HashMap<Expr, Option<Value>>,
}

impl<'a> Folder<'a> {
    /// A folder that takes its values from `evaluate`.
    pub fn new(evaluate: Evaluate<'a>) -> Self {
        Self { evaluate, known: HashMap::new() }
    }

    /// Runs the pass, and simplifies what it leaves.
    pub fn run(&mut self, plan: &mut Plan) {
        simplify::run(plan);
        let error = planc_catalog::error("", planrun_abi::SqlType::Boolean, plan.root.span);
        let mut constants = Vec::new();
        for root in roots(plan) {
            root.visit(&mut |node| {
                for expr in node.exprs() {
                    if collect(expr, &error, &mut constants) {
                        constants.push(expr);
                    }
                }
            });
        }
        constants.retain(|expr| expr.as_literal().is_none());
        if constants.is_empty() {
            return;
        }
        let new: Vec<Expr> =
            unique(constants).into_iter().filter(|expr| !self.known.contains_key(expr)).cloned().collect();
        if !new.is_empty() {
            let values = (self.evaluate)(&new);
            self.known.extend(new.into_iter().zip(values));
        }
        rewrite_nodes(plan, |_, mut node| {
            node.exprs_mut().into_iter().for_each(|expr| self.replace(expr));
            node
        });
        simplify::run(plan);
    }

    fn replace(&self, expr: &mut Expr) {
        match self.known.get(expr) {
            Some(Some(value)) => expr.kind = ExprKind::Literal(value.clone()),
            _ => expr.operands_mut().into_iter().for_each(|operand| self.replace(operand)),
        }
    }
}

/// Whether `expr` is constant. If it is not, its greatest constant parts join `found`.
fn collect<'a>(expr: &'a Expr, error: &Expr, found: &mut Vec<&'a Expr>) -> bool {
    let operands = expr.operands();
    let constants: Vec<_> = operands.iter().copied().filter(|operand| collect(operand, error, found)).collect();
    let is_constant = match &expr.kind {
        ExprKind::Column(_) | ExprKind::Param(_) | ExprKind::Scalar(_) | ExprKind::Subquery(_) => false,
        ExprKind::Call(function, _) => {
            let mut raises = false;
            error.walk(&mut |part| raises |= matches!(&part.kind, ExprKind::Call(own, _) if own == function));
            planc_catalog::is_constant(*function) && !raises
        }
        _ => true,
    };
    if is_constant && constants.len() == operands.len() {
        return true;
    }
    found.extend(constants);
    false
}
