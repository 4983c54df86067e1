//! Rewrites a plan into a faster one with the same answer.
//!
//! Every pass keeps three rules. It may remove an error but never adds one. The result's bytes do not depend on
//! statistics. No value from the statistics enters the plan, but for estimates of rows.

mod calls;
mod distinct;
mod exprs;
mod fold;
mod grouping_sets;
mod nodes;
mod order;
mod projections;
mod prune;
mod pushdown;
mod simplify;
mod subplans;
mod unnest;

use planc_plan::{Expr, Plan, Result};
use planrun_abi::Value;

/// Statistics.
pub struct Statistics;
/// Observed.
pub type Observed = std::collections::HashMap<u64, f64>;

/// Computes expressions that refer to no column: `None` for one that fails.
pub type Evaluate<'a> = &'a dyn Fn(&[Expr]) -> Vec<Option<Value>>;

/// What steers the optimiser.
pub struct Settings<'a> {
    /// What is known of the tables.
    pub statistics: Option<&'a Statistics>,
    /// The rows that nodes gave in an earlier run. They override estimates.
    pub observed: Option<&'a Observed>,
    /// Whether a result without ORDER BY may come in any order.
    pub any_order: bool,
    /// How constants are computed. It is called at most twice.
    pub evaluate: Evaluate<'a>,
}

/// Optimises `plan`, or only verifies it if it is optimised already.
pub fn optimise(plan: &mut Plan, settings: &Settings) -> Result<()> {
    plan.verify()?;
    if plan.optimised {
        subplans::arrange::run(plan);
        return Ok(());
    }
    let mut folder = fold::Folder::new(settings.evaluate);
    subplans::arrange::run(plan);
    prune::first(plan);
    subplans::arrange::run(plan);
    order::run(plan, settings.any_order);
    folder.run(plan);
    unnest::run(plan)?;
    for pass in [grouping_sets::run, pushdown::run, distinct::run, projections::run, simplify::run, prune::run] {
        subplans::arrange::run(plan);
        pass(plan);
    }
    subplans::arrange::run(plan);
    plan.optimised = true;
    plan.verify()
}
