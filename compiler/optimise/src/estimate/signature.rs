//! Names for nodes that survive replanning.

use planc_plan::{Node, Op, Plan, Span};

use crate::exprs::unique;
use crate::projections::is_join;

/// Identifies the rows of `node` in any plan of the same source text.
///
/// It does not depend on the order of joins, of their sides or of conjuncts, or on which columns are kept. Nodes that
/// give the same rows share it, and so does a filter with the join beneath it. The signature of a join is the
/// wrapping sum of those of its sides.
pub fn signature(plan: &Plan, node: &Node) -> u64 {
    let inputs = node.inputs().into_iter().map(|input| signature(plan, input)).fold(0, u64::wrapping_add);
    let place = |span: Span| mix(u64::from(span.start) << 32 | u64::from(span.end));
    match &*node.op {
        Op::Join(_) | Op::Project { .. } | Op::Sort(_) | Op::Window(_) => inputs,
        Op::Filter { input, .. } if is_join(input) => inputs,
        Op::Filter { conjuncts, .. } => {
            let places = unique(conjuncts.iter().map(|conjunct| place(conjunct.span)));
            mix(places.into_iter().fold(inputs, u64::wrapping_add))
        }
        Op::Scan { table, .. } => {
            plan.tables[*table].schema.name.bytes().fold(place(node.span), |all, byte| mix(all ^ u64::from(byte)))
        }
        Op::Aggregate(aggregate) => mix(inputs ^ aggregate.keys.len() as u64),
        _ => mix(inputs ^ place(node.span)),
    }
}

/// Spreads every bit over all. Unlike the standard hasher it is the same in every build.
fn mix(value: u64) -> u64 {
    let product = u128::from(value ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
