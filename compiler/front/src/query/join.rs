//! Joins.

use std::collections::HashSet;

use planc_plan::{ColumnId, Comparison, Diagnostic, Expr, ExprKind, Join, JoinKind, Node, Op, Result, Span};
use sqlparser::ast::{self, JoinConstraint, JoinOperator};
use sqlparser::keywords::Keyword;

use super::filter;
use super::from::Source;
use crate::binder::Binder;
use crate::expr::compare;
use crate::scope::{Field, Relation, Scope, folded, same_name};
use crate::syntax::{name_span, unsupported};

impl Binder<'_, '_> {
    /// An entry of FROM with the joins that follow it.
    pub(super) fn joined(&mut self, entry: &ast::TableWithJoins) -> Result<Source> {
        let mut left = self.factor(&entry.relation)?;
        for join in &entry.joins {
            let rows = self.rows(left)?;
            left = Source::Rows(self.join_clause(rows, join)?);
        }
        Ok(left)
    }

    /// The entry after a comma.
    pub(super) fn cross(&mut self, mut left: Relation, entry: &ast::TableWithJoins) -> Result<Relation> {
        let (right, lateral) = self.beside(&mut left.scope, |binder| binder.joined(entry))?;
        self.join_source(left, right, lateral, JoinKind::Inner, Some(&JoinConstraint::None))
    }

    /// Binds the right side of a join where it sees the columns of the left, and says whether it uses them.
    pub fn beside<T>(&mut self, left: &mut Scope, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, bool)> {
        let (right, block) = self.within(std::mem::take(left), bind)?;
        block.allow_only(&[], "FROM")?;
        *left = block.scope;
        Ok((right, block.used))
    }

    /// Joins on the conjuncts that `condition` binds where it sees both sides.
    pub fn join(
        &mut self,
        kind: JoinKind,
        left: Relation,
        right: Relation,
        span: Span,
        condition: impl FnOnce(&mut Self) -> Result<Vec<Expr>>,
    ) -> Result<Relation> {
        let (left_width, mut scope) = (left.scope.fields().len(), left.scope);
        scope.extend(right.scope);
        let on = self.row_by_row(&mut scope, "a join's condition", condition)?;
        let scope = match kind {
            JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_) => scope.into_iter().take(left_width).collect(),
            JoinKind::RightSemi | JoinKind::RightAnti => scope.into_iter().skip(left_width).collect(),
            _ => scope,
        };
        Ok(Relation { node: join_node(kind, left.node, right.node, on, span)?, scope })
    }

    /// Refuses a right side that uses the left in a join that keeps right rows without a partner.
    pub fn check_lateral(&self, kind: JoinKind, span: Span) -> Result<()> {
        match kind {
            JoinKind::Inner | JoinKind::Left | JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_) => Ok(()),
            _ => Err(Diagnostic::new(
                span,
                "in a right, full or asof join, the right side cannot use the columns of the left",
            )),
        }
    }

    fn join_clause(&mut self, mut left: Relation, join: &ast::Join) -> Result<Relation> {
        use JoinOperator as Sql;
        let (right, lateral) = self.beside(&mut left.scope, |binder| binder.factor(&join.relation))?;
        let span = self.join_span(&right);
        let (kind, constraint) = match &join.join_operator {
            Sql::CrossJoin(_) | Sql::CrossApply => (JoinKind::Inner, None),
            Sql::OuterApply => (JoinKind::Left, None),
            Sql::Join(on) | Sql::Inner(on) => (JoinKind::Inner, Some(on)),
            Sql::Left(on) | Sql::LeftOuter(on) => (JoinKind::Left, Some(on)),
            Sql::Right(on) | Sql::RightOuter(on) => (JoinKind::Right, Some(on)),
            Sql::FullOuter(on) => (JoinKind::Full, Some(on)),
            Sql::Semi(on) | Sql::LeftSemi(on) => (JoinKind::Semi, Some(on)),
            Sql::Anti(on) | Sql::LeftAnti(on) => (JoinKind::Anti, Some(on)),
            Sql::RightSemi(on) => (JoinKind::RightSemi, Some(on)),
            Sql::RightAnti(on) => (JoinKind::RightAnti, Some(on)),
            _ => return Err(unsupported(span, "this kind of join")),
        };
        if constraint == Some(&JoinConstraint::None) {
            return Err(
                Diagnostic::new(span, "this join has no condition").with_help("add ON or USING, or write CROSS JOIN")
            );
        }
        // The tokens say GLOBAL where the text says ASOF.
        let kind = match (join.global, kind) {
            (false, kind) => kind,
            (true, JoinKind::Inner | JoinKind::Left) => JoinKind::AsOf { outer: kind == JoinKind::Left },
            (true, _) => return Err(unsupported(span, "an ASOF join other than inner or left")),
        };
        self.join_source(left, right, lateral, kind, constraint)
    }

    fn join_span(&self, right: &Source) -> Span {
        let (Source::Rows(Relation { node: Node { span, .. }, .. }) | Source::Series(_, _, span)) = right;
        let word = self.schemas.places.word_before(*span, Keyword::JOIN);
        if Span::text(Span { start: word.end, end: span.start, ..word }, self.sources).trim().is_empty() {
            word.to(*span)
        } else {
            *span
        }
    }

    fn join_source(
        &mut self,
        mut left: Relation,
        right: Source,
        lateral: bool,
        kind: JoinKind,
        constraint: Option<&JoinConstraint>,
    ) -> Result<Relation> {
        let span = self.join_span(&right);
        if lateral {
            self.check_lateral(kind, span)?;
        }
        let on = match constraint {
            Some(JoinConstraint::On(condition)) => Some(condition),
            None | Some(JoinConstraint::None) => None,
            Some(JoinConstraint::Using(names)) => {
                let names = names.iter().map(|name| (crate::declare::relation_name(name), name_span(name))).collect();
                let right = self.rows(right)?;
                return self.join_using(kind, left, right, names, span);
            }
            Some(JoinConstraint::Natural) => {
                let right = self.rows(right)?;
                let shared =
                    left.scope.visible().filter(|field| right.scope.positions(None, &field.name).next().is_some());
                let names: Vec<_> = shared.map(|field| (field.name.clone(), span)).collect();
                if names.is_empty() {
                    return Err(Diagnostic::new(span, "the sides of this NATURAL JOIN share no column")
                        .with_help("add ON, or write CROSS JOIN"));
                }
                return self.join_using(kind, left, right, names, span);
            }
            Some(JoinConstraint::UsingAlias(..)) => return Err(unsupported(span, "an alias after USING")),
        };
        let condition = |binder: &mut Self| on.map_or(Ok(Vec::new()), |on| binder.conjuncts(on));
        match right {
            Source::Series(series, scope, _) if lateral && kind == JoinKind::Inner => {
                left.scope.extend(scope);
                let conjuncts = self.row_by_row(&mut left.scope, "a join's condition", condition)?;
                Ok(Relation { node: filter(self.apply_series(series, left.node)?, conjuncts, span), scope: left.scope })
            }
            right => {
                let right = self.rows(right)?;
                self.join(kind, left, right, span, condition)
            }
        }
    }

    /// Each named column appears once in the result, where the left side had it.
    fn join_using(
        &mut self,
        kind: JoinKind,
        left: Relation,
        right: Relation,
        mut names: Vec<(String, Span)>,
        span: Span,
    ) -> Result<Relation> {
        let mut seen = HashSet::new();
        names.retain(|(name, _)| seen.insert(folded(name)));
        let (mut on, mut merged, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (name, at)) in names.iter().enumerate() {
            let (from_left, from_right) = (left.scope.require(name, *at)?, right.scope.require(name, *at)?);
            let values = [self.field_value(from_left, *at), self.field_value(from_right, *at)];
            let nearest = matches!(kind, JoinKind::AsOf { .. }) && position + 1 == names.len();
            on.push(compare(
                if nearest { Comparison::GreaterOrEqual } else { Comparison::Equal },
                values[0].clone(),
                values[1].clone(),
                *at,
            )?);
            merged.push(match kind {
                JoinKind::Right => Field { qualifier: None, ..from_right.clone() },
                JoinKind::Full => {
                    let value = self.call("coalesce", values.into(), *at)?;
                    let column = self.define(&from_left.name, value.ty);
                    added.push((column, value));
                    Field::new(&from_left.name, column)
                }
                _ => Field { qualifier: None, ..from_left.clone() },
            });
        }
        let position = |field: &Field| names.iter().position(|(name, _)| !field.merged && same_name(name, &field.name));
        let left_fields = left.scope.fields().iter().flat_map(|field| match position(field) {
            Some(position) => vec![merged[position].clone(), Field { merged: true, ..field.clone() }],
            None => vec![field.clone()],
        });
        let right_fields = right
            .scope
            .fields()
            .iter()
            .map(|field| Field { merged: field.merged || position(field).is_some(), ..field.clone() });
        let scope = match kind {
            JoinKind::Semi | JoinKind::Anti => left.scope.clone(),
            JoinKind::RightSemi | JoinKind::RightAnti => right.scope.clone(),
            _ => left_fields.chain(right_fields).collect(),
        };
        Ok(Relation { node: self.append(join_node(kind, left.node, right.node, on, span)?, added), scope })
    }
}

fn join_node(kind: JoinKind, left: Node, right: Node, mut on: Vec<Expr>, span: Span) -> Result<Node> {
    if let JoinKind::AsOf { .. } = kind {
        put_inequality_last(&mut on, &left.columns(), &right.columns(), span)?;
    }
    Ok(Node::new(Op::Join(Join { kind, left, right, on }), span))
}

/// Moves the one inequality between the two sides to the end, with the left side's expression first.
fn put_inequality_last(on: &mut Vec<Expr>, left: &[ColumnId], right: &[ColumnId], span: Span) -> Result<()> {
    use Comparison::*;
    let uses = |expr: &Expr, side: &[ColumnId]| expr.mentions().iter().any(|column| side.contains(column));
    let ordered = |first: &Expr, second: &Expr| !uses(first, right) && !uses(second, left);
    let mut found = Vec::new();
    for (position, conjunct) in on.iter().enumerate() {
        if let ExprKind::Compare(Less | LessOrEqual | Greater | GreaterOrEqual, pair) = &conjunct.kind
            && (ordered(&pair[0], &pair[1]) || ordered(&pair[1], &pair[0]))
        {
            found.push((position, uses(conjunct, left) && uses(conjunct, right), !ordered(&pair[0], &pair[1])));
        }
    }
    // A side that has become a constant still makes an inequality.
    if found.iter().any(|&(_, both_sides, _)| both_sides) {
        found.retain(|&(_, both_sides, _)| both_sides);
    }
    let [(position, _, backwards)] = found[..] else {
        return Err(Diagnostic::new(span, "an asof join needs exactly one inequality between its sides")
            .with_help("such as `trades.at >= quotes.at`"));
    };
    let mut inequality = on.remove(position);
    if let (true, ExprKind::Compare(comparison, pair)) = (backwards, &mut inequality.kind) {
        *comparison = comparison.flipped();
        pair.swap(0, 1);
    }
    on.push(inequality);
    Ok(())
}
