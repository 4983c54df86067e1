//! Lowers a plan to pipelines with explicit state and row layouts.
//!
//! The result has two halves: the [`Graph`] that the runtime executes, and a description of each [`Kernel`] that the
//! graph calls, for the code generator. Each operator's lowering has a file of its own.

mod accumulator;
mod aggregate;
mod filter;
mod inequality;
mod join;
mod kernel;
mod layout;
mod list;
mod liveness;
mod lowering;
mod operator;
mod print;
mod scan;
mod sort;
mod stream;
pub mod window;

use std::collections::HashMap;

pub use accumulator::{Accumulator, Collected, Method, Moments, Pick, Record};
pub use kernel::{Action, Binding, Body, Kernel, Loop, OrderKey, OrderWord, Piece, Place, Term};
pub use layout::Field;
use planc_plan::{Columns, Expr, ExprKind, Facts, Plan, Result, Sources, SubPlanId, TableId};
use planrun_abi::{ColumnSchema, Graph, IdVec, KernelId, ScalarId, Value};

/// A plan as pipelines.
pub struct Pipelines<'a> {
    /// The plan.
    pub plan: &'a Plan,
    /// Its columns, and those that lowering added.
    pub columns: Columns,
    /// What the runtime executes.
    pub graph: Graph,
    /// What the graph calls.
    pub kernels: IdVec<KernelId, Kernel>,
    /// The tables that are scanned, by their position in the graph.
    pub tables: Vec<TableId>,
    /// The scalar that each sub-plan in an expression became.
    pub scalars: HashMap<SubPlanId, ScalarId>,
    /// The result's columns.
    pub output: Vec<ColumnSchema>,
}

/// Names the rows of a node in a way that survives replanning.
pub type Signature<'a> = Box<dyn Fn(&planc_plan::Node) -> u64 + 'a>;

/// Lowers an optimised plan.
pub fn lower<'a>(plan: &'a Plan, sources: &'a Sources, signature: Signature<'a>) -> Result<Pipelines<'a>> {
    let mut pipelines = lowering::Lowering::new(plan, sources, signature).result()?;
    liveness::settle(&mut pipelines.graph);
    Ok(pipelines)
}

/// What is known of a parameter or a scalar sub-plan.
pub fn global_facts(plan: &Plan, leaf: &Expr) -> Facts {
    let nullable = match leaf.kind {
        ExprKind::Param(param) => plan.params[param].default == Some(Value::Null),
        _ => true,
    };
    Facts::of(leaf.ty, nullable)
}
