//! Computes constants for the optimiser, by compiling and running them as any plan is.

use planc_codegen::{Image, Optimisation, Product};
use planc_plan::{Column, Expr, ExprKind, Node, Op, Output, Plan, Sources};
use planrun::{SqlType, Value};

use crate::error::within;
use crate::{Result, Targets, link};

/// The value of each expression, or `None` for one that fails. None refers to a column, parameter or sub-plan.
pub fn evaluate(sources: &Sources, exprs: &[Expr]) -> Result<Vec<Option<Value>>> {
    let Some(first) = exprs.first() else { return Ok(Vec::new()) };
    // TRY makes a failure NULL. A second column, which is NULL only then, tells that from a real NULL.
    let tried = |expr: Expr| Expr { kind: ExprKind::Try(Box::new(expr.clone())), ..expr };
    let is_null = |expr: &Expr| Expr::new(ExprKind::IsNull(Box::new(expr.clone())), SqlType::Boolean, expr.span);
    let row: Vec<_> = exprs.iter().flat_map(|expr| [tried(expr.clone()), tried(is_null(expr))]).collect();
    let columns: planc_plan::Columns = row.iter().map(|expr| Column { name: String::new(), ty: expr.ty }).collect();
    let plan = Plan {
        name: "constants".into(),
        tables: Default::default(),
        params: Default::default(),
        subplans: Default::default(),
        root: Node::new(Op::Values { columns: columns.ids().collect(), rows: vec![row] }, first.span),
        output: columns.ids().map(|column| Output { name: String::new(), column }).collect(),
        columns,
        joins_ordered: true,
        optimised: true,
    };
    let (plans, targets) =
        ([within(sources, planc_pipelines::lower(&plan, sources, Box::new(|_| 0)))?], Targets::baseline());
    let image = Image {
        name: &plan.name,
        plans: &plans,
        sources,
        embedded: &[],
        levels: targets.levels(),
        optimisation: Optimisation::None,
    };
    let image = planrun::Image::from_bytes(&link::shared(targets.architecture(), &image.compile(Product::Object))?)?;
    let row = image.plan(None)?.run().rows()?.concat();
    Ok(row.chunks(2).map(|pair| (pair[1] != Value::Null).then(|| pair[0].clone())).collect())
}
