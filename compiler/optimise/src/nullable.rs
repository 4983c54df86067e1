//! Whether a value can be NULL, as far as declarations tell.

use planc_plan::{ColumnId, Expr, Facts, JoinKind, Node, Op, Plan};

/// Whether `value` can be NULL in a row of `node`.
pub fn can_be_null(plan: &Plan, node: &Node, value: &Expr) -> bool {
    let leaf = |leaf: &Expr| Facts::of(leaf.ty, leaf.as_column().is_none_or(|id| is_nullable(plan, node, id)));
    value.facts(&leaf).nullable
}

/// A column that `node` does not give counts as nullable.
fn is_nullable(plan: &Plan, node: &Node, id: ColumnId) -> bool {
    use JoinKind::*;
    // Only a column that is passed on is followed, which keeps the time linear in the depth.
    let through = |input, values: &[(ColumnId, Expr)]| {
        let source = values.iter().find(|(own, _)| *own == id).and_then(|(_, value)| value.as_column());
        source.is_none_or(|source| is_nullable(plan, input, source))
    };
    match &*node.op {
        Op::Scan { table, columns } => {
            let declared = &plan.tables[*table].schema.columns;
            columns.iter().find(|(own, _)| *own == id).is_none_or(|(_, position)| declared[*position].nullable)
        }
        Op::Project { input, columns } => through(input, columns),
        Op::Aggregate(aggregate) if aggregate.sets.is_none() => through(&aggregate.input, &aggregate.keys),
        Op::Filter { input, .. } => is_nullable(plan, input, id),
        Op::Join(join) => match join.kind {
            Inner => is_nullable(plan, &join.left, id) && is_nullable(plan, &join.right, id),
            Left | Semi | Anti | Mark(_) => is_nullable(plan, &join.left, id),
            Right | RightSemi | RightAnti => is_nullable(plan, &join.right, id),
            Full | AsOf { .. } => true,
        },
        _ => true,
    }
}
