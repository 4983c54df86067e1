//! Merges windows that can share one sort, and tells a ranking how few of its rows are wanted.

use planc_plan::{Comparison, Expr, ExprKind, FrameBound, Node, Op, Plan, Window, WindowFunction};
use planrun_abi::Value;

use crate::nodes::{NodeExt, rewrite_nodes};
use crate::order::tells_peers_apart;

/// Runs the pass.
pub fn run(plan: &mut Plan) {
    rewrite_nodes(plan, |_, mut node| {
        if let Op::Filter { input, conjuncts } = &mut *node.op
            && let Op::Window(window) = &mut *input.op
        {
            window.limit = conjuncts.iter().filter_map(|conjunct| limit(window, conjunct)).min();
        }
        merge(node)
    });
}

/// The greatest rank that can pass `conjunct`, if the window's calls need no later rows.
fn limit(window: &Window, conjunct: &Expr) -> Option<u64> {
    use WindowFunction::*;
    let ExprKind::Compare(comparison, pair) = &conjunct.kind else { return None };
    let (_, tested) = window.calls.iter().find(|(id, _)| pair[0].as_column() == Some(*id))?;
    let only_ranks = window.calls.iter().all(|(_, call)| matches!(call.function, RowNumber | Rank | DenseRank));
    match (comparison, pair[1].as_literal()?) {
        _ if !only_ranks || tested.function == DenseRank => None,
        (Comparison::LessOrEqual | Comparison::Equal, Value::Int(bound)) => u64::try_from(*bound).ok(),
        (Comparison::Less, Value::Int(bound)) => u64::try_from(bound - 1).ok(),
        _ => None,
    }
}

fn merge(mut node: Node) -> Node {
    let used = node.used();
    let Op::Window(upper) = &mut *node.op else { return node };
    let mut input = upper.input.take();
    if let Op::Window(lower) = &mut *input.op
        && lower.calls.iter().all(|(id, _)| !used.contains(id))
        && lower.partition.iter().all(|key| upper.partition.contains(key))
        && upper.partition.iter().all(|key| lower.partition.contains(key))
        && (adopt_order(lower, upper) || adopt_order(upper, lower))
    {
        lower.calls.append(&mut upper.calls);
        return input;
    }
    upper.input = input;
    node
}

/// Gives `window` the order and ties of `model`, if that changes none of its results.
fn adopt_order(window: &mut Window, model: &Window) -> bool {
    let sees_ties = window.calls.iter().any(|(_, call)| tells_peers_apart(call));
    if window.order != model.order {
        // Without an order all rows are peers, so these frames are the whole partition.
        let sees_all = |(_, call): &(_, planc_plan::WindowCall)| {
            let is_plain = |bound| matches!(bound, &FrameBound::Unbounded | &FrameBound::Current);
            matches!(call.function, WindowFunction::Aggregate(_))
                && is_plain(&call.frame.start)
                && is_plain(&call.frame.end)
        };
        if sees_ties || !window.order.is_empty() || !window.calls.iter().all(sees_all) {
            return false;
        }
        for (_, call) in &mut window.calls {
            (call.frame.start, call.frame.end) = (FrameBound::Unbounded, FrameBound::Unbounded);
        }
    } else if sees_ties && window.ties != model.ties {
        return false;
    }
    (window.order, window.ties) = (model.order.clone(), model.ties.clone());
    true
}
