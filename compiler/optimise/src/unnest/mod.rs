//! Replaces subqueries and lateral joins by ordinary joins and sub-plans.
//!
//! Subqueries are taken from the inside out, so the body of each holds no other. A body that is tied to its outer
//! query only by predicates has them lifted into a join ([`lift`]). Any other is computed once for each distinct
//! combination of outer values, after Neumann and Kemper ([`domain`]). What the value of each kind of subquery
//! then is, [`subquery`] says.

mod domain;
mod lift;
mod subquery;

use std::collections::HashMap;

use planc_plan::{Comparison, Diagnostic, Expr, ExprKind, Join, JoinKind, Node, Op, Plan, Result, Span, Subquery};

use crate::exprs::{ExprExt, given_by};
use crate::nodes::{NodeExt, define_like, face_left, pass_on, rewrite_roots, unit};
use crate::simplify;

/// Runs the pass.
pub fn run(plan: &mut Plan) -> Result<()> {
    let mut refusal = None;
    rewrite_roots(plan, |plan, mut root| {
        root.visit_mut(&mut |node| match unnest(plan, node.take()) {
            Ok(unnested) => *node = unnested,
            Err(diagnostic) => _ = refusal.get_or_insert(diagnostic),
        });
        root
    });
    refusal.map_or(Ok(()), Err)
}

/// The rows that an expression is evaluated for, to which its subqueries are joined.
struct Outer<'a> {
    plan: &'a mut Plan,
    node: Node,
    /// The conditions under which the part of the expression at hand is evaluated at all, outermost first.
    guards: Vec<Expr>,
    /// The value of each subquery so far that holds for all rows, by whether FALSE may stand for NULL in it.
    known: HashMap<(Subquery, bool), Expr>,
}

fn has_subquery(expr: &Expr) -> bool {
    expr.contains(|part| matches!(part.kind, ExprKind::Subquery(_)))
}

/// Unnests a node whose inputs, and the bodies of whose subqueries, are unnested.
fn unnest(plan: &mut Plan, mut node: Node) -> Result<Node> {
    let span = node.span;
    if let Op::Join(join) = *node.op {
        return unnest_join(plan, join, span);
    }
    if !node.exprs().into_iter().any(has_subquery) {
        return Ok(node);
    }
    let mut outer = Outer::new(plan, node.inputs_mut().pop().map_or(unit(span), NodeExt::take));
    match &mut *node.op {
        Op::Filter { conjuncts, .. } => return Ok(outer.filter(std::mem::take(conjuncts))),
        Op::Values { columns, rows } => {
            let mut inputs = Vec::new();
            for row in rows.drain(..) {
                let given: Vec<_> = columns.iter().map(|&id| define_like(&mut plan.columns, id)).collect();
                inputs.push((unnest(plan, unit(span).project(given.iter().copied().zip(row).collect()))?, given));
            }
            return Ok(Node::new(Op::Union { columns: columns.clone(), inputs }, span));
        }
        Op::Aggregate(aggregate) => {
            aggregate.keys.iter_mut().for_each(|(_, key)| outer.expr(key, false));
            for (_, call) in &mut aggregate.calls {
                call.filter.iter_mut().for_each(|filter| outer.expr(filter, true));
                outer.guards.extend(call.filter.clone());
                call.exprs_mut().for_each(|expr| outer.expr(expr, false));
                outer.guards.clear();
            }
        }
        _ => node.exprs_mut().into_iter().for_each(|expr| outer.expr(expr, false)),
    }
    let node = node.map_inputs(|_| outer.node.take());
    if let Op::Limit { input, .. } = &*node.op
        && node.exprs().iter().any(|expr| expr.touches(&given_by(input)))
    {
        let help = "use a constant, a parameter or a scalar subquery that refers to no outer column";
        return Err(Diagnostic::new(span, "this subquery cannot give a LIMIT or OFFSET").with_help(help));
    }
    Ok(node)
}

fn unnest_join(plan: &mut Plan, mut join: Join, span: Span) -> Result<Node> {
    use JoinKind::*;
    let is_lateral = |join: &Join| {
        let outer = join.right.outer_columns();
        !outer.is_empty() && join.left.columns().iter().any(|column| outer.contains(column))
    };
    let refuse = |what: &str| {
        let help = "move it to WHERE, or use an inner or left join";
        Err(Diagnostic::new(span, format!("{what} is not supported in this kind of join")).with_help(help))
    };
    if is_lateral(&join) && !matches!(join.kind, Inner | Left | Semi | Anti | Mark(_)) {
        return refuse("a LATERAL reference");
    }
    let mut above = Vec::new();
    if let Some(first) = join.on.iter().position(has_subquery) {
        if join.kind == Inner {
            above = join.on.split_off(first);
        } else if !attach_to_sides(plan, &mut join) {
            face_left(&mut join);
            if matches!(join.kind, Full | AsOf { .. }) {
                return refuse("a subquery that refers to both sides");
            }
            join.right = Outer::new(plan, join.right).filter(std::mem::take(&mut join.on));
        }
    }
    if is_lateral(&join) {
        if join.kind == Inner && starts_from_one_row(&join.right) {
            let spliced = splice(plan, join.right, join.left);
            return Ok(Outer::new(plan, spliced).filter([join.on, above].concat()));
        }
        let mut outer = Outer::new(plan, join.left);
        let (right, on) = outer.detach(join.right);
        join = Join { kind: join.kind, left: outer.node, right, on: [on, join.on].concat() };
    }
    Ok(Outer::new(plan, Node::new(Op::Join(join), span)).filter(above))
}

/// Joins each subquery of a join's condition to the one side that it refers to. Says whether none is left.
fn attach_to_sides(plan: &mut Plan, join: &mut Join) -> bool {
    let (left, right) = (given_by(&join.left), given_by(&join.right));
    for conjunct in &mut join.on {
        for (side, other) in [(&mut join.left, &right), (&mut join.right, &left)] {
            let mut outer = Outer::new(plan, side.take());
            let mut pending = vec![&mut *conjunct];
            while let Some(expr) = pending.pop() {
                if expr.touches(other) { pending.extend(expr.operands_mut()) } else { outer.expr(expr, false) }
            }
            *side = outer.node;
        }
    }
    !join.on.iter().any(has_subquery)
}

/// Whether the node only computes, filters and repeats one row of nothing, as a set-returning function does.
fn starts_from_one_row(node: &Node) -> bool {
    match &*node.op {
        Op::Project { input, .. } | Op::Filter { input, .. } | Op::Repeat { input, .. } => starts_from_one_row(input),
        _ => node.is_unit(),
    }
}

/// Puts `rows` in the place of the one row that `node` starts from, and passes their columns up.
fn splice(plan: &Plan, node: Node, rows: Node) -> Node {
    if node.is_unit() {
        return rows;
    }
    let (passed, mut rows) = (rows.columns(), rows);
    let mut node = node.map_inputs(|input| splice(plan, input, rows.take()));
    pass_on(&plan.columns, &mut node, passed);
    node
}

impl<'a> Outer<'a> {
    fn new(plan: &'a mut Plan, node: Node) -> Self {
        Self { plan, node, guards: Vec::new(), known: HashMap::new() }
    }

    /// The rows that pass `conjuncts`. Each subquery sees only those that passed the conjuncts before it.
    fn filter(mut self, conjuncts: Vec<Expr>) -> Node {
        let (safe, others) = simplify::conjuncts(conjuncts).into_iter().partition(|conjunct| !conjunct.can_fail());
        self.node = self.node.filter(safe);
        for mut conjunct in others {
            self.expr(&mut conjunct, true);
            self.node = self.node.filter(vec![conjunct]);
        }
        self.node
    }

    /// Replaces the subqueries in `expr`. If it `is_condition`, FALSE may stand for NULL.
    fn expr(&mut self, expr: &mut Expr, is_condition: bool) {
        if !has_subquery(expr) {
            return;
        }
        let (depth, span) = (self.guards.len(), expr.span);
        let is_not =
            |operand: &Expr, value| Expr::compare(Comparison::Same, operand.clone(), Expr::boolean(value, span)).not();
        match &mut expr.kind {
            ExprKind::And(list) => self.in_turn(list, is_condition, |operand| is_not(operand, false)),
            ExprKind::Or(list) => self.in_turn(list, is_condition, |operand| is_not(operand, true)),
            ExprKind::Coalesce(list) => self.in_turn(list, false, |operand| operand.clone().tested_for_null()),
            ExprKind::Case(arms, otherwise) => {
                for [condition, result] in arms {
                    self.expr(condition, true);
                    self.guards.push(condition.clone().or_false());
                    self.expr(result, is_condition);
                    self.guards.pop();
                    self.guards.push(is_not(condition, true));
                }
                self.expr(otherwise, is_condition);
            }
            _ => expr.operands_mut().into_iter().for_each(|operand| self.expr(operand, false)),
        }
        self.guards.truncate(depth);
        if let ExprKind::Subquery(subquery) = &mut expr.kind {
            let key = (std::mem::replace(&mut **subquery, Subquery::Exists(unit(span))), is_condition);
            *expr = self.known.get(&key).cloned().unwrap_or_else(|| self.subquery(key.0.clone(), is_condition, span));
            let is_safe = !key.0.query().contains(Node::can_fail) && !matches!(key.0, Subquery::Any { .. });
            if self.guards.is_empty() || is_safe {
                self.known.insert(key, expr.clone());
            }
        }
    }

    /// Replaces the subqueries in operands of which each is evaluated only if `goes_on` holds of those before.
    fn in_turn(&mut self, list: &mut [Expr], is_condition: bool, goes_on: impl Fn(&Expr) -> Expr) {
        for operand in list {
            self.expr(operand, is_condition);
            self.guards.push(goes_on(operand));
        }
    }

    /// A form of `body` that uses no column of the outer rows, and the condition that joins the two.
    fn detach(&mut self, body: Node) -> (Node, Vec<Expr>) {
        let given = given_by(&self.node);
        let correlated: Vec<_> = body.outer_columns().into_iter().filter(|column| given.contains(column)).collect();
        let is_guarded = !self.guards.is_empty() && body.contains(Node::can_fail);
        let lifted = if is_guarded { None } else { lift::lift(&mut self.plan.columns, body.clone(), &given) };
        lifted.unwrap_or_else(|| domain::detach(self, body, correlated, is_guarded))
    }
}
