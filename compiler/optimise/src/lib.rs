//! Rewrites a plan into a faster one with the same answer.
//!
//! Every pass keeps three rules. It may remove an error but never adds one. The result's bytes do not depend on
//! statistics. No value from the statistics enters the plan, but for estimates of rows.

mod calls;
mod conjuncts;
mod distinct;
mod eager;
mod estimate;
mod exprs;
mod fold;
mod grouping_sets;
mod infer;
mod joins;
mod nodes;
mod nullable;
mod order;
mod padding;
mod projections;
mod prune;
mod pushdown;
mod simplify;
mod statistics;
mod subplans;
#[cfg(test)]
mod tests;
mod unnest;
mod windows;

use std::collections::BTreeMap;

pub use estimate::signature;
use planc_plan::{Expr, Plan, Result};
use planrun_abi::Value;
pub use statistics::{ColumnStatistics, Statistics, TableStatistics, analysis_sql};

/// The rows that nodes gave in an earlier run, by [`signature`]. Rows that a filter passed down from a join above
/// kept from a node count as given; a node for which they are not known is left out.
pub type Observed = BTreeMap<u64, u64>;

/// Computes expressions that refer to no column: `None` for one that fails.
pub type Evaluate<'a> = &'a dyn Fn(&[Expr]) -> Vec<Option<Value>>;

/// What steers the optimiser.
pub struct Settings<'a> {
    /// What is known of the tables.
    pub statistics: Option<&'a Statistics>,
    /// What an earlier run saw. It overrides estimates.
    pub observed: Option<&'a Observed>,
    /// Whether a result without ORDER BY may come in any order.
    pub any_order: bool,
    /// How constants are computed. It is called at most twice.
    pub evaluate: Evaluate<'a>,
}

/// Optimises `plan`, or only verifies it if it is optimised already.
pub fn optimise(plan: &mut Plan, settings: &Settings) -> Result<()> {
    Driver { plan, watch: &mut |_, _| () }.optimise(settings)
}

struct Driver<'a> {
    plan: &'a mut Plan,
    /// Sees the plan after each pass, with the name of the pass.
    watch: &'a mut dyn FnMut(&str, &Plan),
}

impl Driver<'_> {
    fn optimise(&mut self, settings: &Settings) -> Result<()> {
        self.plan.verify()?;
        self.pass("arrange", |_| ());
        if self.plan.optimised {
            return Ok(());
        }
        let is_informed = settings.statistics.is_some() || settings.observed.is_some();
        let may_rejoin = is_informed || !self.plan.joins_ordered;
        let mut folder = fold::Folder::new(settings.evaluate);

        // These settle the result's bytes, and so never look at statistics.
        self.pass("prune", prune::first);
        self.pass("order", |plan| order::run(plan, settings.any_order));
        self.pass("fold", |plan| folder.run(plan));
        unnest::run(self.plan)?;
        self.pass("unnest", |_| ());
        self.pass("grouping sets", grouping_sets::run);

        self.pass("inline", subplans::inline::used_once);
        self.tidy();
        self.pass("split", subplans::split::run);
        self.tidy();
        self.pass("inline cheap", |plan| subplans::inline::cheap(plan, settings));
        self.tidy();
        self.pass("fold", |plan| folder.run(plan));
        self.pass("infer", infer::run);
        self.pass("filter sub-plans", subplans::filter::run);
        self.pass("common", subplans::common::run);
        self.pass("fuse", |plan| subplans::fuse::run(plan, settings, may_rejoin));
        self.pass("inline", subplans::inline::used_once);
        self.tidy();
        self.pass("distinct", distinct::run);
        if is_informed {
            self.pass("eager", |plan| eager::run(plan, settings));
        }
        self.tidy();
        if may_rejoin {
            self.pass("joins", |plan| joins::run(plan, settings));
        }
        self.pass("windows", windows::run);
        self.pass("conjuncts", |plan| conjuncts::run(plan, settings));
        self.pass("prune", prune::run);
        self.pass("estimate", |plan| estimate::annotate(plan, settings));
        self.plan.optimised = true;
        self.plan.verify()
    }

    /// The cheap passes that clear up after others.
    fn tidy(&mut self) {
        self.pass("pushdown", pushdown::run);
        self.pass("simplify", simplify::run);
        self.pass("prune", prune::run);
        self.pass("projections", projections::run);
        self.pass("prune", prune::run);
    }

    /// Runs one pass. Each may rely on all sub-plans being read, and on each referring only to earlier ones.
    fn pass(&mut self, name: &str, run: impl FnOnce(&mut Plan)) {
        run(self.plan);
        subplans::arrange::run(self.plan);
        debug_assert_eq!(self.plan.verify(), Ok(()), "after the pass `{name}`");
        (self.watch)(name, self.plan);
    }
}
