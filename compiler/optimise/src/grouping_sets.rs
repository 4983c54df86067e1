//! Turns grouping sets into plain groupings over one pass of the input.
//!
//! Where the calls can be merged, the input is grouped once by all keys. A few sets are then each computed from the
//! smallest that contains it. Otherwise each row is repeated for each set, with the keys outside it set to NULL.

use planc_plan::{Aggregate, AggregateCall, ColumnId, Columns, Comparison, Expr, JoinKind, Node, Op, Plan, Span};
use planrun_abi::{SqlType, Value};

use crate::calls::{self, Merge};
use crate::exprs::{ExprExt, bigint, coalesce, column, null, one_of};
use crate::nodes::{NodeExt, add_subplan, define, define_like, read_subplan, rewrite_nodes};

/// With more sets than this, a grouping for each would take too long to compile.
const MOST_CASCADED_SETS: usize = 12;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    rewrite_nodes(plan, expand);
}

/// The node itself, unless it has grouping sets.
pub fn expand(plan: &mut Plan, mut node: Node) -> Node {
    let is_closed = matches!(*node.op, Op::Aggregate(Aggregate { sets: Some(_), .. })) && node.is_closed();
    let Op::Aggregate(aggregate) = &mut *node.op else { return node };
    let Some((number, sets)) = aggregate.sets.take() else { return node };
    let (keys, calls) = (std::mem::take(&mut aggregate.keys), std::mem::take(&mut aggregate.calls));
    let (input, grouping) = (aggregate.input.take(), Grouping { keys, calls, number, sets, span: node.span });
    if !grouping.calls.iter().all(|(_, call)| calls::merger(call).is_some()) || grouping.keys.is_empty() {
        return grouping.by_repeating(&mut plan.columns, input);
    }
    let finest = input.group(renewed(&mut plan.columns, &grouping.keys), renewed(&mut plan.columns, &grouping.calls));
    if is_closed && grouping.sets.len() <= MOST_CASCADED_SETS {
        return grouping.by_cascading(plan, finest);
    }
    let (keys, merge) = grouping.merged(&mut plan.columns, &finest.columns());
    let keys = grouping.keys.iter().map(|(id, _)| *id).zip(keys).collect();
    let coarser = Grouping { keys, calls: merge.calls, ..grouping };
    coarser.by_repeating(&mut plan.columns, finest).extend(&plan.columns, merge.results)
}

struct Grouping {
    keys: Vec<(ColumnId, Expr)>,
    calls: Vec<(ColumnId, AggregateCall)>,
    /// The column that gives the position of a row's set.
    number: ColumnId,
    sets: Vec<Vec<usize>>,
    span: Span,
}

/// The same values in new columns.
fn renewed<T: Clone>(columns: &mut Columns, values: &[(ColumnId, T)]) -> Vec<(ColumnId, T)> {
    values.iter().map(|(id, value)| (define_like(columns, *id), value.clone())).collect()
}

impl Grouping {
    /// The keys, and the merging of the calls, over `finer`: a column for each key and then one for each call.
    fn merged(&self, columns: &mut Columns, finer: &[ColumnId]) -> (Vec<Expr>, Merge) {
        let mut keys: Vec<_> = finer.iter().map(|&id| column(columns, id, self.span)).collect();
        let mut merge = Merge::default();
        for ((id, call), partial) in self.calls.iter().zip(keys.split_off(self.keys.len())) {
            merge.push(columns, *id, call, partial);
        }
        (keys, merge)
    }

    fn set_number(&self, position: usize) -> Expr {
        Expr::literal(Value::Int(position as i128), SqlType::Integer, self.span)
    }

    fn by_cascading(&self, plan: &mut Plan, finest: Node) -> Node {
        let (model, span) = (finest.columns(), self.span);
        let read = |plan: &mut Plan, subplan| {
            read_subplan(subplan, model.iter().map(|&id| define_like(&mut plan.columns, id)).collect(), span)
        };
        // Every level gives every key and call, in the same order.
        let mut levels =
            vec![((0..self.keys.len()).collect::<Vec<_>>(), add_subplan(plan, "level", finest, model.clone()))];
        let mut order: Vec<_> = self.sets.iter().enumerate().collect();
        order.sort_by_key(|(_, set)| std::cmp::Reverse(set.len()));
        let mut inputs = Vec::new();
        for (position, set) in order {
            let within = levels.iter().rfind(|(finer, _)| set.iter().all(|key| finer.contains(key)));
            let (finer, mut level) = within.unwrap_or(&levels[0]).clone();
            if !finer.iter().all(|key| set.contains(key)) {
                let source = read(plan, level);
                let root = self.coarsen(&mut plan.columns, source, set);
                let output = root.columns();
                level = add_subplan(plan, "level", root, output);
                levels.push((set.clone(), level));
            }
            let (source, number) = (read(plan, level), define_like(&mut plan.columns, self.number));
            let input = source.extend(&plan.columns, vec![(number, self.set_number(position))]);
            inputs.push((input.clone(), input.columns()));
        }
        let defined = self.keys.iter().map(|(id, _)| *id).chain(self.calls.iter().map(|(id, _)| *id));
        Node::new(Op::Union { columns: defined.chain([self.number]).collect(), inputs }, span)
    }

    /// Groups a finer level by `set`.
    fn coarsen(&self, columns: &mut Columns, finer: Node, set: &[usize]) -> Node {
        let (values, merge) = self.merged(columns, &finer.columns());
        let (mut keys, mut output) = (Vec::new(), Vec::new());
        for (position, value) in values.into_iter().enumerate() {
            let id = define_like(columns, self.keys[position].0);
            if set.contains(&position) {
                output.push((id, column(columns, id, self.span)));
                keys.push((id, value));
            } else {
                output.push((id, null(value.ty, self.span)));
            }
        }
        output.extend(renewed(columns, &merge.results));
        finer.group(keys, merge.calls).project(output)
    }

    fn by_repeating(&self, columns: &mut Columns, input: Node) -> Node {
        let span = self.span;
        let index = define(columns, "set", SqlType::BigInt);
        let copy = column(columns, index, span);
        let input = Node::new(Op::Repeat { input, count: bigint(self.sets.len() as i128, span), index }, span);
        let sets_where =
            |test: &dyn Fn(&[usize]) -> bool| (0..self.sets.len()).filter(|&at| test(&self.sets[at])).collect();
        let mut keys = self.keys.clone();
        for (position, (_, value)) in keys.iter_mut().enumerate() {
            let holders: Vec<_> = sets_where(&|set| set.contains(&position));
            if holders.len() < self.sets.len() {
                *value = value.take().only_if(one_of(copy.clone(), holders));
            }
        }
        let found = define_like(columns, self.number);
        keys.push((found, copy.cast(SqlType::Integer).attempted()));
        let calls = renewed(columns, &self.calls);
        let result =
            |(id, call): &(ColumnId, AggregateCall)| calls::or_empty(call.function, column(columns, *id, span));
        let mut results: Vec<_> = self.calls.iter().map(|(id, _)| *id).zip(calls.iter().map(result)).collect();
        let (mut grouped, mut number) = (input.group(keys, calls), column(columns, found, span));
        // An empty set gives a row even if the input has none.
        let rows: Vec<_> = sets_where(&<[usize]>::is_empty).into_iter().map(|at| vec![self.set_number(at)]).collect();
        if !rows.is_empty() {
            let due = define_like(columns, self.number);
            let on = vec![Expr::compare(Comparison::Equal, number.clone(), column(columns, due, span))];
            grouped = grouped.join(JoinKind::Full, Node::new(Op::Values { columns: vec![due], rows }, span), on);
            number = coalesce(number, column(columns, due, span));
        }
        results.push((self.number, number));
        grouped.extend(columns, results)
    }
}
