//! Groups rows before some of their joins, where that leaves far fewer rows to join or narrower keys to group by.
//!
//! The early grouping is by every column that the later joins and the final keys use. The final grouping merges its
//! results, so nothing depends on a key being unique. Only calls that merge to the last bit, and cannot fail, qualify.

use planc_plan::{Aggregate, AggregateCall, ColumnId, Expr, ExprKind, Join, JoinKind, Node, Op, Plan};
use planrun_abi::Physical;

use crate::Settings;
use crate::calls::{self, Merge};
use crate::estimate::{Estimate, Estimator};
use crate::exprs::{ColumnSet, ExprExt, column, equal_means_identical, unique};
use crate::joins::cost::probe;
use crate::joins::graph::Graph;
use crate::joins::region::{Region, Set, members};
use crate::nodes::{NodeExt, Renaming, rewrite_nodes};
use crate::projections::is_join;

/// Nanoseconds to pass a group on to the later joins.
const EMIT: f64 = 6.0;
/// The nanoseconds that a second grouping has to save, since it takes time to compile and to start.
const LEAST_SAVING: f64 = 1e6;

/// Runs the pass.
pub fn run(plan: &mut Plan, settings: &Settings) {
    rewrite_nodes(plan, |plan, mut node| {
        if let Op::Join(join) = &mut *node.op
            && let Some(right) = without_duplicates(plan, join).and_then(|distinct| split(plan, settings, &distinct))
        {
            join.right = right;
        }
        split(plan, settings, &node).unwrap_or(node)
    });
}

/// The right side as a DISTINCT, if it is itself a join and only decides which left rows have a partner.
fn without_duplicates(plan: &mut Plan, join: &Join) -> Option<Node> {
    if !matches!(join.kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_)) || !is_join(&join.right) {
        return None;
    }
    let mut input = join.right.clone();
    let renaming = input.refresh(&mut plan.columns);
    let tested = unique(join.on.iter().flat_map(Expr::columns)).into_iter();
    let keys: Vec<_> =
        tested.filter_map(|id| Some((id, column(&plan.columns, *renaming.get(&id)?, input.span)))).collect();
    let is_exact = !keys.is_empty() && keys.iter().all(|(_, key)| equal_means_identical(key.ty));
    is_exact.then(|| input.group(keys, Vec::new()))
}

/// `node` as two groupings, if it is one and that pays.
fn split(plan: &mut Plan, settings: &Settings, node: &Node) -> Option<Node> {
    let Op::Aggregate(aggregate) = &*node.op else { return None };
    if !aggregate.calls.iter().all(|(_, call)| calls::merges_exactly(call) && !calls::can_fail(call)) {
        return None;
    }
    let region = Region::new(aggregate.input.clone()).ok().filter(|own| !own.predicates.iter().any(Expr::can_fail))?;
    let calls: Vec<_> = aggregate.calls.iter().map(|(id, call)| (*id, with_filter(call))).collect();
    let choice = Choice { aggregate, calls: &calls, region: &region };
    let early =
        choice.early_relations(&Graph::new(&Estimator::new(plan, settings), &region, &ColumnSet::new(), &[]))?;
    choice.split(plan, early)
}

/// `sum(CASE WHEN c THEN x END)` as `sum(x) FILTER (c)`, since `c` may then wait for a later join.
fn with_filter(call: &AggregateCall) -> AggregateCall {
    let mut call = call.clone();
    if let ([argument], None) = (&call.args[..], &call.filter)
        && let ExprKind::Case(arms, otherwise) = &argument.kind
        && let ([[condition, value]], true) = (&arms[..], otherwise.is_null_literal())
    {
        (call.filter, call.args) = (Some(condition.clone()), vec![value.clone()]);
    }
    call
}

struct Choice<'a> {
    aggregate: &'a Aggregate,
    calls: &'a [(ColumnId, AggregateCall)],
    region: &'a Region,
}

impl Choice<'_> {
    /// The relations that are best grouped before the others are joined, if any are.
    fn early_relations(&self, graph: &Graph) -> Option<Set> {
        let all = self.region.all();
        let arguments = self.calls.iter().flat_map(|(_, call)| &call.args);
        let needed = arguments.fold(0, |set, argument| set | self.region.set_of(argument));
        let whole = self.cost(graph, all)?;
        let mut best = (all, whole);
        if self.is_padded(needed) {
            best = (needed, self.cost(graph, needed)?);
        } else {
            let inner = members(all).filter(|&at| self.region.relations[at].attachment.is_none());
            let largest = inner.max_by(|&a, &b| graph.vertices[a].rows.total_cmp(&graph.vertices[b].rows))?;
            let needed = if needed == 0 { 1 << largest } else { needed };
            // The gain may come only once several relations wait, so the search goes on past worse choices.
            let mut early = all;
            while let Some(next) = members(early & !needed)
                .map(|late| self.connected(needed, early & !(1 << late)))
                .filter(|rest| rest & needed == needed)
                .filter_map(|rest| Some((rest, self.cost(graph, rest)?)))
                .min_by(|a, b| a.1.total_cmp(&b.1))
            {
                early = next.0;
                best = if next.1 < best.1 { next } else { best };
            }
        }
        (best.1 < 0.75 * whole && whole - best.1 > LEAST_SAVING).then_some(best.0)
    }

    /// Whether `set` is the right side of a left join, and every call ignores the NULLs that stand in for it.
    fn is_padded(&self, set: Set) -> bool {
        let ignores = |(_, call): &(ColumnId, AggregateCall)| {
            call.filter.is_none() && call.args.first().is_some_and(|argument| argument.as_column().is_some())
        };
        let attachment = members(set).next().and_then(|at| self.region.relations[at].attachment.as_ref());
        set.is_power_of_two()
            && attachment.is_some_and(|own| own.kind == JoinKind::Left)
            && self.calls.iter().all(ignores)
    }

    /// The relations of `within` that can be joined, without a cross product, to the first of `needed`.
    fn connected(&self, needed: Set, within: Set) -> Set {
        let attachment = |at: usize| self.region.relations[at].attachment.as_ref();
        let inner = members(within).filter(|&at| attachment(at).is_none()).fold(0, |set: Set, at| set | 1 << at);
        let links: Vec<_> = self.region.predicates.iter().map(|predicate| self.region.set_of(predicate)).collect();
        let mut set = members(needed & inner).next().map_or(0, |first| 1 << first);
        for _ in members(within) {
            set = links.iter().filter(|link| *link & !inner == 0 && *link & set != 0).fold(set, |set, link| set | link);
        }
        for at in members(within & !inner) {
            set |= Set::from(attachment(at).is_some_and(|own| own.requires & !set == 0)) << at;
        }
        set
    }

    fn is_early(&self, expr: &Expr, early: Set) -> bool {
        self.region.set_of(expr) & !early == 0
    }

    /// The columns of `early` that are used after the early grouping.
    fn early_keys(&self, early: Set) -> Vec<Expr> {
        let is_padded = self.is_padded(early);
        let late = self.region.relations.iter().enumerate().filter(|(at, _)| early >> at & 1 == 0 || is_padded);
        let attached = late.filter_map(|(_, relation)| relation.attachment.as_ref()).flat_map(|own| &own.on);
        let filters = self.calls.iter().flat_map(|(_, call)| &call.filter);
        let tested =
            self.region.predicates.iter().chain(filters).filter(|expr| is_padded || !self.is_early(expr, early));
        let mut keys = Vec::new();
        for expr in self.aggregate.keys.iter().map(|(_, key)| key).chain(attached).chain(tested) {
            expr.walk(&mut |part| {
                keys.extend(part.as_column().filter(|_| self.is_early(part, early)).map(|_| part.clone()))
            });
        }
        unique(keys)
    }

    /// Nanoseconds for the groupings and the joins between them, if `early` can be grouped first.
    fn cost(&self, graph: &Graph, early: Set) -> Option<f64> {
        let all = self.region.all();
        let rows = |rows| Estimate { rows, columns: graph.columns.columns.clone() };
        let (joined, keys) = (rows(graph.rows(all)), self.aggregate.keys.iter().map(|(_, key)| key));
        let tests =
            self.calls.iter().filter_map(|(_, call)| call.filter.as_ref()).filter(|own| self.is_early(own, early));
        let tests = tests.count() as f64;
        let last = grouping_cost(&joined, keys.collect(), self.calls.len());
        // The largest early relation streams through the tables of all others.
        let streamed = members(early).max_by(|&a, &b| graph.vertices[a].rows.total_cmp(&graph.vertices[b].rows))?;
        let probes =
            |set: Set| members(set & !(1 << streamed)).map(|at| 1.0 + probe(graph.vertices[at].rows)).sum::<f64>();
        let joins = probes(early);
        if early == all {
            return Some(joined.rows * (joins + tests + last));
        }
        let keys = self.early_keys(early);
        if keys.is_empty() || !keys.iter().all(|key| equal_means_identical(key.ty)) {
            return None;
        }
        // The later joins filter the scans through the early grouping.
        let input = rows(graph.rows(early));
        let (reaching, reduction) = (input.rows.min(joined.rows), input.groups(&keys) / input.rows);
        let first = grouping_cost(&input, keys.iter().collect(), self.calls.len());
        let later = EMIT + probes(all & !early) + last;
        Some(reaching * (joins + tests + first) + joined.rows * reduction * later)
    }

    fn split(&self, plan: &mut Plan, early: Set) -> Option<Node> {
        let (region, is_padded) = (self.region, self.is_padded(early));
        let (below, above) = region.predicates.iter().cloned().partition(|own| !is_padded && self.is_early(own, early));
        let mut input = region.rebuild(None, early, below)?;
        // The early keys take over the ids of their columns, so that nothing above has to change.
        let renaming: Renaming = input.refresh(&mut plan.columns);
        let keys =
            self.early_keys(early).into_iter().filter_map(|key| Some((key.as_column()?, key.renamed(&renaming))));
        let (mut partials, mut merge) = (Vec::new(), Merge::default());
        for (id, call) in self.calls {
            let mut partial = call.clone();
            let filter = partial.filter.take_if(|filter| !self.is_early(filter, early));
            partial.exprs_mut().for_each(|expr| *expr = expr.renamed(&renaming));
            let partial = calls::add(&mut plan.columns, &mut partials, partial);
            merge.push(&mut plan.columns, *id, call, partial);
            merge.calls.last_mut()?.1.filter = filter;
        }
        let grouped = input.group(keys.collect(), partials);
        let joined = if is_padded {
            let mut whole = region.clone();
            whole.relations[early.trailing_zeros() as usize].node = grouped;
            whole.rebuild(None, region.all(), above)?
        } else {
            region.rebuild(Some(grouped), region.all() & !early, above)?
        };
        Some(joined.group(self.aggregate.keys.clone(), merge.calls).extend(&plan.columns, merge.results))
    }
}

/// Nanoseconds to group one of `rows`.
fn grouping_cost(rows: &Estimate, keys: Vec<&Expr>, calls: usize) -> f64 {
    let groups = rows.groups(keys.iter().copied());
    let key = |key: &&Expr| if key.ty.physical() == Physical::Str { 2.0 + 0.15 * rows.of(key).width } else { 1.0 };
    let hashing = 2.0 + keys.iter().map(key).sum::<f64>() + 0.7 * calls as f64;
    // Groups that outgrow the cache are written out and merged again.
    hashing + (10.0 + hashing) * groups / (groups + 50_000.0)
}
