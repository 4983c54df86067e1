//! Lets groupings over the same tables, joined in the same way, share one pass over them.
//!
//! Groupings without keys become one, in which each call is filtered to the rows of its own. Others share their
//! input, if it is the same for all and much smaller than what it is made from.

use std::collections::{BTreeMap, HashMap};

use planc_plan::{Aggregate, ColumnId, Expr, ExprKind, JoinKind, Node, Op, Plan};

use crate::estimate::Estimator;
use crate::exprs::{ExprExt, and, or, unique};
use crate::nodes::{NodeExt, Renaming, add_subplan, define_like, rewrite_nodes, roots};
use crate::{Settings, calls};

/// An input is stored for its groupings only if it has this many times fewer rows than are read for it.
const LEAST_REDUCTION: f64 = 10.0;

/// Runs the pass. Unless it `may_rejoin`, it leaves joins alone.
pub fn run(plan: &mut Plan, settings: &Settings, may_rejoin: bool) {
    let (mut slots, mut groups) = (Slots::default(), Vec::<Vec<Member>>::new());
    for root in roots(plan) {
        root.visit(&mut |node| {
            let Some(member) = Member::new(node, &mut slots).filter(|own| may_rejoin || own.leaves.len() == 1) else {
                return;
            };
            match groups.iter_mut().find(|group| group[0].goes_with(&member)) {
                Some(group) => group.push(member),
                None => groups.push(vec![member]),
            }
        });
    }
    let mut replacements = HashMap::new();
    for group in groups.iter().filter(|group| group.len() > 1) {
        if group.iter().all(|member| member.aggregate.keys.is_empty()) {
            fuse(plan, group, &mut replacements);
        } else if group.iter().all(|member| same(&member.filters, &group[0].filters)) {
            let (estimator, input) = (Estimator::new(plan, settings), &group[0].aggregate.input);
            if group[0].leaves.len() > 1 && estimator.node(input).rows * LEAST_REDUCTION < estimator.rows_read(input) {
                share_input(plan, group, &mut replacements);
            }
        }
    }
    rewrite_nodes(plan, |_, node| node.defined().first().and_then(|id| replacements.remove(id)).unwrap_or(node));
}

/// A number for each position in the leaf at each place, so that the expressions of different members compare.
type Slots = HashMap<(usize, usize), ColumnId>;

/// A grouping over filters and inner joins of scans, none of which can fail.
struct Member {
    aggregate: Aggregate,
    /// The first column that the grouping defines.
    id: ColumnId,
    leaves: Vec<Node>,
    /// The slot of each column of the leaves.
    slots: Renaming,
    /// The predicates over several leaves, in terms of slots.
    joins: Vec<Expr>,
    /// The other predicates, likewise.
    filters: Vec<Expr>,
}

impl Member {
    fn new(node: &Node, all_slots: &mut Slots) -> Option<Self> {
        let Op::Aggregate(aggregate) = &*node.op else { return None };
        let (mut leaves, mut predicates) = (Vec::new(), Vec::new());
        take_apart(&aggregate.input, &mut leaves, &mut predicates)?;
        // A scalar may itself be one of the groupings.
        let has_scalar = |expr: &&Expr| expr.contains(|part| matches!(part.kind, ExprKind::Scalar(_)));
        if node.contains(|node| node.can_fail() || node.exprs().iter().any(has_scalar)) {
            return None;
        }
        let (mut slots, mut places) = (Renaming::new(), HashMap::new());
        for (place, leaf) in leaves.iter().enumerate() {
            for &(id, position) in read_by(leaf) {
                let next = ColumnId(all_slots.len() as u32);
                slots.insert(id, *all_slots.entry((place, position)).or_insert(next));
                places.insert(id, place);
            }
        }
        let is_join = |predicate: &Expr| unique(predicate.columns().iter().map(|id| places[id])).len() > 1;
        let (joins, filters): (Vec<_>, Vec<_>) = predicates.into_iter().partition(is_join);
        let [joins, filters] = [joins, filters].map(|list| list.iter().map(|own| own.renamed(&slots)).collect());
        Some(Self { aggregate: aggregate.clone(), id: *node.defined().first()?, leaves, slots, joins, filters })
    }

    fn goes_with(&self, other: &Self) -> bool {
        let same_source = |(a, b): (&Node, &Node)| match (&*a.op, &*b.op) {
            (Op::Scan { table: a, .. }, Op::Scan { table: b, .. }) => a == b,
            (Op::Shared { subplan: a, .. }, Op::Shared { subplan: b, .. }) => a == b,
            _ => false,
        };
        let can_fuse = self.aggregate.keys.is_empty()
            && other.aggregate.keys.is_empty()
            && same(&self.distinct_arguments(), &other.distinct_arguments());
        self.leaves.len() == other.leaves.len()
            && self.leaves.iter().zip(&other.leaves).all(same_source)
            && same(&self.joins, &other.joins)
            && (can_fuse || same(&self.filters, &other.filters))
    }

    /// Each further such argument would repeat every row.
    fn distinct_arguments(&self) -> Vec<Expr> {
        let distinct = self.aggregate.calls.iter().filter(|(_, call)| call.distinct);
        distinct.flat_map(|(_, call)| &call.args).map(|argument| argument.renamed(&self.slots)).collect()
    }
}

/// Whether two lists hold the same expressions, in any order.
fn same(a: &[Expr], b: &[Expr]) -> bool {
    a.iter().all(|own| b.contains(own)) && b.iter().all(|own| a.contains(own))
}

fn take_apart(node: &Node, leaves: &mut Vec<Node>, predicates: &mut Vec<Expr>) -> Option<()> {
    match &*node.op {
        Op::Scan { .. } | Op::Shared { .. } => leaves.push(node.clone()),
        Op::Filter { .. } | Op::Join(planc_plan::Join { kind: JoinKind::Inner, .. }) => {
            node.inputs().into_iter().try_for_each(|input| take_apart(input, leaves, predicates))?;
            predicates.extend(node.exprs().into_iter().cloned());
        }
        _ => return None,
    }
    Some(())
}

fn read_by(leaf: &Node) -> &[(ColumnId, usize)] {
    if let Op::Scan { columns, .. } | Op::Shared { columns, .. } = &*leaf.op { columns } else { &[] }
}

/// The rows that any member takes in, and the column of each slot.
fn source(plan: &mut Plan, group: &[Member]) -> (Node, Renaming) {
    let mut ids = Renaming::new();
    let mut leaves = group[0].leaves.clone();
    for (place, leaf) in leaves.iter_mut().enumerate() {
        let mut read = BTreeMap::new();
        for member in group {
            for &(own, position) in read_by(&member.leaves[place]) {
                let id = *read.entry(position).or_insert_with(|| define_like(&mut plan.columns, own));
                ids.insert(member.slots[&own], id);
            }
        }
        if let Op::Scan { columns, .. } | Op::Shared { columns, .. } = &mut *leaf.op {
            *columns = read.into_iter().map(|(position, id)| (id, position)).collect();
        }
    }
    let (first, span) = (leaves.remove(0), group[0].aggregate.input.span);
    let joined = leaves.into_iter().fold(first, |left, right| left.join(JoinKind::Inner, right, Vec::new()));
    let any = or(group.iter().map(|member| and(member.filters.clone(), span)).collect(), span);
    let predicates = group[0].joins.iter().chain([&any]).map(|predicate| predicate.renamed(&ids)).collect();
    (joined.filter(predicates), ids)
}

fn fuse(plan: &mut Plan, group: &[Member], replacements: &mut HashMap<ColumnId, Node>) {
    let (input, ids) = source(plan, group);
    let (mut fused, mut readers) = (Vec::new(), Vec::new());
    for member in group {
        let is_own = |filter: &&Expr| !group.iter().all(|other| other.filters.contains(filter));
        let own: Vec<_> = member.filters.iter().filter(is_own).map(|filter| filter.renamed(&ids)).collect();
        let mut columns = Vec::new();
        for (id, call) in &member.aggregate.calls {
            let mut call = call.clone();
            call.exprs_mut().for_each(|expr| *expr = expr.renamed(&member.slots).renamed(&ids));
            call.filter = Some(and(own.iter().cloned().chain(call.filter).collect(), call.span));
            let result = calls::add(&mut plan.columns, &mut fused, call).as_column();
            columns.extend(fused.iter().position(|(id, _)| Some(*id) == result).map(|position| (*id, position)));
        }
        readers.push((member, columns));
    }
    let root = input.group(Vec::new(), fused);
    let output = root.columns();
    let subplan = add_subplan(plan, "totals", root, output);
    for (member, columns) in readers {
        replacements.insert(member.id, Node::new(Op::Shared { subplan, columns }, member.aggregate.input.span));
    }
}

fn share_input(plan: &mut Plan, group: &[Member], replacements: &mut HashMap<ColumnId, Node>) {
    let (root, ids) = source(plan, group);
    let output = root.columns();
    let subplan = add_subplan(plan, "common", root, output.clone());
    for member in group {
        let Aggregate { input, keys, calls, .. } = member.aggregate.clone();
        let read = |id: ColumnId| Some((id, output.iter().position(|own| *own == ids[&member.slots[&id]])?));
        let columns = input.columns().into_iter().filter_map(read).collect();
        replacements.insert(member.id, Node::new(Op::Shared { subplan, columns }, input.span).group(keys, calls));
    }
}
