//! Checks that a plan is well formed.
//!
//! In every plan:
//! - each column is defined once, and used only where it is in scope, at its own type;
//! - conditions are BOOLEAN, and values that are compared or merged have one type;
//! - tables, parameters, sub-plans and recursions exist, and no sub-plan depends on itself.
//!
//! In an optimised plan also:
//! - there is no subquery, and no node uses a column that its inputs do not give;
//! - no aggregate has grouping sets or a DISTINCT call;
//! - the ties of every sort and window are settled, and the sub-plan of a scalar always has one row.

use std::collections::HashSet;

use planrun_abi::{Id, SqlType};

use crate::{
    Aggregate, ColumnId, Comparison, Diagnostic, Expr, ExprKind, Join, JoinKind, Node, Op, Plan, RecursionId,
    Recursive, Result, Sort, Span, SubPlanId, Subquery, Window,
};

impl Plan {
    /// The first breach of the plan's invariants, if there is one.
    pub fn verify(&self) -> Result<()> {
        let progress = vec![Progress::Waiting; self.subplans.len()];
        let mut verifier = Verifier { plan: self, defined: HashSet::new(), recursions: Vec::new(), progress };
        verifier.root(&self.root, self.output.iter().map(|output| output.column))
    }

    /// Whether `node` gives exactly one row, whatever the data.
    pub fn gives_one_row(&self, node: &Node) -> bool {
        match &*node.op {
            Op::Values { rows, .. } => rows.len() == 1,
            Op::Aggregate(aggregate) => aggregate.keys.is_empty() && aggregate.sets.is_none(),
            Op::Shared { subplan, .. } => self.gives_one_row(&self.subplans[*subplan].root),
            Op::Project { input, .. } | Op::Sort(Sort { input, .. }) => self.gives_one_row(input),
            Op::Join(Join { kind: JoinKind::Inner, left, right, on }) => {
                on.is_empty() && self.gives_one_row(left) && self.gives_one_row(right)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Started,
    Done,
}

struct Verifier<'a> {
    plan: &'a Plan,
    defined: HashSet<ColumnId>,
    /// The recursions whose step is being checked, with their columns.
    recursions: Vec<(RecursionId, &'a [ColumnId])>,
    progress: Vec<Progress>,
}

type Scope = HashSet<ColumnId>;

fn require(holds: bool, span: Span, breach: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Diagnostic::new(span, format!("malformed plan: {breach}"))) }
}

fn require_type<'a>(exprs: impl IntoIterator<Item = &'a Expr>, ty: SqlType) -> Result<()> {
    match exprs.into_iter().find(|expr| expr.ty != ty) {
        Some(expr) => require(false, expr.span, &format!("expected {ty}, found {}", expr.ty)),
        None => Ok(()),
    }
}

impl<'a> Verifier<'a> {
    fn root(&mut self, root: &'a Node, mut output: impl Iterator<Item = ColumnId>) -> Result<()> {
        let enclosing = std::mem::take(&mut self.recursions);
        self.node(root, &Scope::new())?;
        self.recursions = enclosing;
        let given: Scope = root.columns().into_iter().collect();
        require(output.all(|column| given.contains(&column)), root.span, "an output is not a column of the last step")
    }

    fn subplan(&mut self, id: SubPlanId, span: Span) -> Result<&'a [ColumnId]> {
        require(id.index() < self.progress.len(), span, "no such sub-plan")?;
        require(self.progress[id.index()] != Progress::Started, span, "a sub-plan depends on itself")?;
        let subplan = &self.plan.subplans[id];
        if self.progress[id.index()] == Progress::Waiting {
            self.progress[id.index()] = Progress::Started;
            self.root(&subplan.root, subplan.output.iter().copied())?;
            self.progress[id.index()] = Progress::Done;
        }
        Ok(&subplan.output)
    }

    fn node(&mut self, node: &'a Node, outer: &Scope) -> Result<()> {
        let mut scope = outer.clone();
        for (position, input) in node.inputs().into_iter().enumerate() {
            match &*node.op {
                Op::Join(_) if !self.plan.optimised => self.node(input, &scope)?,
                Op::Recursive(recursive) if position == 1 => {
                    self.recursions.push((recursive.id, &recursive.columns));
                    self.node(input, outer)?;
                    self.recursions.pop();
                }
                _ => self.node(input, outer)?,
            }
            scope.extend(input.columns());
        }
        for column in node.defined() {
            require(column.index() < self.plan.columns.len(), node.span, "no such column")?;
            let name = &self.plan.columns[column].name;
            require(self.defined.insert(column), node.span, &format!("column `{name}` is defined twice"))?;
        }
        node.exprs().into_iter().try_for_each(|expr| self.expr(expr, &scope))?;
        self.operator(node, &scope)
    }

    fn operator(&mut self, node: &'a Node, scope: &Scope) -> Result<()> {
        let (plan, span) = (self.plan, node.span);
        let ty = |column: &ColumnId| plan.columns[*column].ty;
        let computes = |(column, expr): &(ColumnId, Expr)| require_type([expr], ty(column));
        let reads = |columns: &[(ColumnId, usize)], source: Vec<SqlType>| {
            let fits = columns.iter().all(|(column, position)| source.get(*position) == Some(&ty(column)));
            require(fits, span, "a column differs from the one it reads")
        };
        let feeds = |(input, given): &(Node, Vec<ColumnId>), columns: &[ColumnId]| {
            let available = input.columns();
            let fits = given.iter().all(|column| available.contains(column));
            require(fits && given.iter().map(ty).eq(columns.iter().map(ty)), span, "the inputs' columns differ")
        };
        match &*node.op {
            Op::Scan { table, columns } => {
                require(table.index() < plan.tables.len(), span, "no such table")?;
                reads(columns, plan.tables[*table].schema.columns.iter().map(|column| column.ty).collect())
            }
            Op::Shared { subplan, columns } => reads(columns, self.subplan(*subplan, span)?.iter().map(ty).collect()),
            Op::Working { recursion, columns } => match self.recursions.iter().rfind(|(id, _)| id == recursion) {
                Some((_, source)) => reads(columns, source.iter().map(ty).collect()),
                None => require(false, span, "a recursion is read outside its step"),
            },
            Op::Values { columns, rows } => {
                let fits = rows.iter().all(|row| row.iter().map(|expr| expr.ty).eq(columns.iter().map(ty)));
                require(fits, span, "a row differs from its columns")
            }
            Op::Filter { conjuncts, .. } => require_type(conjuncts, SqlType::Boolean),
            Op::Project { columns, .. } => columns.iter().try_for_each(computes),
            Op::Repeat { count, .. } => require_type([count], SqlType::BigInt),
            Op::Join(Join { kind, on, .. }) => {
                use Comparison::*;
                let last = on.last().map(|conjunct| &conjunct.kind);
                let nearest = matches!(last, Some(ExprKind::Compare(Less | LessOrEqual | Greater | GreaterOrEqual, _)));
                require(nearest || !matches!(kind, JoinKind::AsOf { .. }), span, "an asof join needs an inequality")?;
                require_type(on, SqlType::Boolean)
            }
            Op::Aggregate(Aggregate { keys, calls, sets, .. }) => {
                keys.iter().try_for_each(computes)?;
                require_type(calls.iter().flat_map(|(_, call)| &call.filter), SqlType::Boolean)?;
                let fits = calls.iter().all(|(column, call)| call.ty == ty(column));
                require(fits, span, "an aggregate differs in type from its column")?;
                let mut members = sets.iter().flat_map(|(_, sets)| sets).flatten();
                require(members.all(|position| *position < keys.len()), span, "a grouping set names no key")?;
                let plain = sets.is_none() && calls.iter().all(|(_, call)| !call.distinct);
                require(plain || !plan.optimised, span, "an optimised plan has no grouping sets or DISTINCT calls")
            }
            Op::Sort(Sort { ties, .. }) | Op::Window(Window { ties, .. }) => {
                require(ties.is_some() || !plan.optimised, span, "an optimised plan lists the ties of each order")?;
                require(ties.iter().flatten().all(|tie| scope.contains(tie)), span, "a tie is not a column here")
            }
            Op::Limit { input, .. } => {
                let own = input.columns();
                require(!node.used().iter().any(|column| own.contains(column)), span, "a limit uses a column")?;
                require_type(node.exprs(), SqlType::BigInt)
            }
            Op::Union { columns, inputs } => inputs.iter().try_for_each(|input| feeds(input, columns)),
            Op::Recursive(Recursive { columns, base, step, .. }) => feeds(base, columns).and(feeds(step, columns)),
        }
    }

    fn expr(&mut self, expr: &'a Expr, scope: &Scope) -> Result<()> {
        let (plan, span) = (self.plan, expr.span);
        let operands = expr.operands();
        operands.iter().try_for_each(|operand| self.expr(operand, scope))?;
        match &expr.kind {
            ExprKind::Column(column) => {
                let name = plan.columns.get(column.index()).map_or("", |column| &column.name);
                require(scope.contains(column), span, &format!("column `{name}` is not in scope"))?;
                require_type([expr], plan.columns[*column].ty)
            }
            ExprKind::Param(param) => {
                require(param.index() < plan.params.len(), span, "no such parameter")?;
                require_type([expr], plan.params[*param].ty)
            }
            ExprKind::Scalar(subplan) => {
                let output = self.subplan(*subplan, span)?;
                let single = output.len() == 1 && plan.gives_one_row(&plan.subplans[*subplan].root);
                require(single, span, "the sub-plan of a scalar must have one column and always one row")?;
                require_type([expr], plan.columns[output[0]].ty)
            }
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Not(_) => require_type(operands, SqlType::Boolean),
            ExprKind::Compare(..) | ExprKind::In(..) => require_type(operands.iter().copied(), operands[0].ty),
            ExprKind::Case(arms, otherwise) => {
                require_type(arms.iter().map(|[condition, _]| condition), SqlType::Boolean)?;
                require_type(arms.iter().map(|[_, result]| result).chain([&**otherwise]), expr.ty)
            }
            ExprKind::Coalesce(_) | ExprKind::Try(_) => require_type(operands, expr.ty),
            ExprKind::Subquery(subquery) => {
                require(!plan.optimised, span, "an optimised plan has no subqueries")?;
                // The binder may copy an expression, and with it the columns that a subquery defines.
                let defined = self.defined.clone();
                self.node(subquery.query(), scope)?;
                self.defined = defined;
                let Some(value) = subquery.value() else { return Ok(()) };
                require(subquery.query().columns().contains(&value), span, "a subquery does not give its column")?;
                let compared = if let Subquery::Any { operand, .. } = &**subquery { operand } else { expr };
                require_type([compared], plan.columns[value].ty)
            }
            ExprKind::Literal(_) | ExprKind::IsNull(_) | ExprKind::Cast(_) | ExprKind::Call(..) => Ok(()),
        }
    }
}
