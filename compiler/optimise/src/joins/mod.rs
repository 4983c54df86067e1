//! Chooses the order of joins, and the side of each that is built.
//!
//! A tree of joins is taken apart into a [`region`] of relations and predicates. A [`graph`] tells the rows of any set
//! of them, [`cost`] what a way of joining them takes, and [`search`] finds the cheapest.

pub mod cost;
mod fallible;
pub mod graph;
pub mod region;
mod search;

use planc_plan::{Comparison, Expr, ExprKind, Join, JoinKind, Node, Op, Plan};

use self::cost::Tree;
use self::graph::Graph;
use self::region::{Region, Set};
use crate::Settings;
use crate::estimate::Estimator;
use crate::exprs::{ColumnSet, ExprExt, given_by};
use crate::nodes::{NodeExt, rewrite_roots, swap_sides};

/// Runs the pass.
pub fn run(plan: &mut Plan, settings: &Settings) {
    let outputs = plan.subplans.iter().flat_map(|subplan| subplan.output.iter().copied());
    let mut used: ColumnSet = outputs.chain(plan.output.iter().map(|output| output.column)).collect();
    rewrite_roots(plan, |plan, root| order(plan, settings, root, &mut used));
}

/// `used` holds the columns that nodes above use.
fn order(plan: &mut Plan, settings: &Settings, node: Node, used: &mut ColumnSet) -> Node {
    let mut region = match Region::new(node) {
        Ok(region) => region,
        Err(node) => {
            used.extend(node.used());
            let node = node.map_inputs(|input| order(plan, settings, input, used));
            return with_smaller_build(&Estimator::new(plan, settings), node);
        }
    };
    let last = fallible::take_out(&mut region);
    used.extend(last.iter().flat_map(Expr::columns));
    let above: ColumnSet = region.owners.keys().copied().filter(|column| used.contains(column)).collect();
    let derived = region.filter_relations(&mut plan.columns);
    used.extend(region.conditions().flat_map(Expr::columns));
    for relation in &mut region.relations {
        relation.node = order(plan, settings, relation.node.take(), used);
    }
    let estimator = Estimator::new(plan, settings);
    let graph = Graph::new(&estimator, &region, &above, &derived);
    let tree = search::cheapest(&graph);
    let mut nodes: Vec<_> = region.relations.iter_mut().map(|relation| relation.node.take()).collect();
    let mut root = assemble(&graph, &region, &tree, &mut nodes);
    fallible::drop_needless_copies(&mut root, &last);
    root.filter(last)
}

/// Chooses the build side of a join that has to stay where it is.
fn with_smaller_build(estimator: &Estimator, mut node: Node) -> Node {
    if let Op::Join(join) = &mut *node.op
        && estimator.node(&join.right).rows > estimator.node(&join.left).rows
    {
        swap_sides(join);
    }
    node
}

fn assemble(graph: &Graph, region: &Region, tree: &Tree, nodes: &mut [Node]) -> Node {
    let Some([probe, build]) = &tree.sides else { return nodes[tree.driver].take() };
    let (left, right) = (assemble(graph, region, probe, nodes), assemble(graph, region, build, nodes));
    let met = graph.predicates_met(probe.set, build.set).map(|predicate| predicate.expr.clone());
    let attachment = |set: Set| region.relations[graph.attachment(set)?].attachment.as_ref();
    let mut node = match (attachment(probe.set), attachment(build.set)) {
        (_, Some(attached)) => left.join(attached.kind, right, attached.on.clone()).filter(met.collect()),
        (Some(attached), _) => {
            let mut join = Join { kind: attached.kind, left: right, right: left, on: attached.on.clone() };
            swap_sides(&mut join);
            join.left.join(join.kind, join.right, join.on).filter(met.collect())
        }
        _ => {
            let mut on = graph.equalities(probe, build);
            on.extend(met);
            left.join(JoinKind::Inner, right, on)
        }
    };
    if let Op::Join(join) = &mut *node.op {
        let probed = given_by(&join.left);
        join.on.iter_mut().for_each(|conjunct| bare_probe_key(conjunct, &probed));
    }
    node
}

/// Moves the widening of an integer key from the probe side to the build side, since only a bare column lets the
/// build side filter the scan. A value that does not fit the narrower type has no partner.
fn bare_probe_key(conjunct: &mut Expr, probed: &ColumnSet) {
    let ExprKind::Compare(Comparison::Equal, pair) = &mut conjunct.kind else { return };
    let [first, second] = &mut **pair;
    let (probe, build) = if first.touches(probed) { (first, second) } else { (second, first) };
    if !probe.can_fail()
        && !build.touches(probed)
        && !build.can_fail()
        && probe.ty.is_integer()
        && let ExprKind::Cast(key) = &mut probe.kind
        && key.ty.is_integer()
        && key.as_column().is_some()
    {
        *probe = key.take();
        *build = build.take().cast(probe.ty).attempted();
    }
}
