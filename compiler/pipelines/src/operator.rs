//! What an image says of each step of its plan, for errors, profiles and pictures.

use planc_plan::{Expr, Node, Op};
use planrun_abi::{Operator, OperatorId};

use crate::lowering::Lowering;

/// No more of a step's source text than this many characters is kept.
const LONGEST_DETAIL: usize = 100;

impl Lowering<'_> {
    /// Lists a node as an operator that feeds the one being lowered.
    pub fn operator(&mut self, node: &Node, is_sieved: bool) -> OperatorId {
        let operator = Operator {
            name: name(node).into(),
            detail: self.detail(node),
            place: node.span.place(self.sources),
            consumer: Some(self.at.0),
            estimate: node.rows,
            signature: (self.signature)(node),
            is_sieved: is_sieved && !matches!(*node.op, Op::Scan { .. }),
            counted_at: None,
        };
        self.out.graph.operators.push(operator)
    }

    /// Lists the operator that writes the result, which every other one feeds in the end.
    pub fn result_operator(&mut self) -> OperatorId {
        let place = self.plan.root.span.place(self.sources);
        self.out.graph.operators.push(Operator { name: "result".into(), place, ..Operator::default() })
    }

    fn detail(&self, node: &Node) -> String {
        let written = |exprs: &mut dyn Iterator<Item = &Expr>, separator: &str| {
            let mut texts: Vec<_> =
                exprs.take(LONGEST_DETAIL).map(|expr| expr.span.quote(self.sources, LONGEST_DETAIL)).collect();
            texts.dedup();
            texts.join(separator)
        };
        let detail = match &*node.op {
            Op::Scan { table, .. } => self.plan.tables[*table].schema.name.clone(),
            Op::Shared { subplan, .. } => self.plan.subplans[*subplan].name.clone(),
            Op::Filter { conjuncts, .. } => written(&mut conjuncts.iter(), " AND "),
            Op::Join(join) => {
                let kind = format!("{:?}", join.kind).chars().take_while(char::is_ascii_alphabetic).collect::<String>();
                format!("{}: {}", kind.to_lowercase(), written(&mut join.on.iter(), " AND "))
            }
            Op::Aggregate(aggregate) => written(&mut aggregate.keys.iter().map(|(_, key)| key), ", "),
            Op::Sort(sort) => written(&mut sort.keys.iter().map(|key| &key.expr), ", "),
            _ => String::new(),
        };
        detail.chars().take(LONGEST_DETAIL).collect()
    }
}

fn name(node: &Node) -> &'static str {
    match &*node.op {
        Op::Scan { .. } => "scan",
        Op::Values { .. } => "values",
        Op::Shared { .. } => "sub-plan",
        Op::Working { .. } => "last round",
        Op::Filter { .. } => "filter",
        Op::Project { .. } => "projection",
        Op::Repeat { .. } => "repetition",
        Op::Join(_) => "join",
        Op::Aggregate(_) => "aggregation",
        Op::Window(_) => "window",
        Op::Limit { input, .. } if matches!(*input.op, Op::Sort(_)) => "top-N sort",
        Op::Sort(_) => "sort",
        Op::Limit { .. } => "limit",
        Op::Union { .. } => "union",
        Op::Recursive(_) => "recursion",
    }
}
