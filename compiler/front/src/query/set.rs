//! UNION, INTERSECT and EXCEPT.

use std::collections::HashMap;

use planc_catalog as catalog;
use planc_plan::{
    Aggregate, AggregateCall, AggregateFunction, ColumnId, Comparison, Diagnostic, Expr, Join, JoinKind, Node, Op,
    Result, Span,
};
use planrun_abi::SqlType;
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};
use sqlparser::keywords::Keyword;

use crate::binder::Binder;
use crate::expr::{big_int, null};
use crate::scope::{Field, Relation, Scope, counted, folded};
use crate::syntax::unsupported;

/// Rows, with their column for each column of a set operation.
pub type Input = (Node, Vec<ColumnId>);

impl Binder<'_, '_> {
    /// Binds a chain of set operations. A run of unions of one kind becomes one node.
    pub(super) fn set_operations(&mut self, mut first: &SetExpr) -> Result<Relation> {
        let mut rest = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            use SetQuantifier::*;
            let all = matches!(set_quantifier, All | AllByName);
            rest.push(((*op, all, matches!(set_quantifier, ByName | AllByName | DistinctByName)), &**right));
            first = left;
        }
        rest.reverse();
        let mut rows = self.body(first)?;
        for run in rest.chunk_by(|(one, _), (next, _)| one == next && one.0 == SetOperator::Union) {
            let ((op, all, by_name), second) = run[0];
            let word = match op {
                SetOperator::Union => Keyword::UNION,
                SetOperator::Intersect => Keyword::INTERSECT,
                SetOperator::Except | SetOperator::Minus => Keyword::EXCEPT,
            };
            let span = self.schemas.places.word_before(self.schemas.places.body(second).unwrap_or(self.here), word);
            let mut inputs = vec![rows];
            for (_, body) in run {
                inputs.push(self.body(body)?);
            }
            rows = match op {
                SetOperator::Union => self.union(inputs, all, by_name, span)?,
                _ if by_name => return Err(unsupported(span, format_args!("{op} BY NAME"))),
                _ => self.intersect_or_except(inputs, op == SetOperator::Intersect, all, span)?,
            };
        }
        Ok(rows)
    }

    /// The rows of each input in turn, once each unless `all`.
    pub fn union(&mut self, inputs: Vec<Relation>, all: bool, by_name: bool, span: Span) -> Result<Relation> {
        let (scope, inputs) = self.align(inputs, by_name, span)?;
        let scope: Scope = scope.into_iter().map(|field| self.define_like(&field)).collect();
        let rows = Relation { node: Node::new(Op::Union { columns: scope.columns(), inputs }, span), scope };
        Ok(if all { rows } else { self.distinct(rows, span) })
    }

    /// The rows of the first of two inputs that the second has, or that it lacks. With `all`, copies are counted.
    pub fn intersect_or_except(
        &mut self,
        inputs: Vec<Relation>,
        intersect: bool,
        all: bool,
        span: Span,
    ) -> Result<Relation> {
        let (scope, mut inputs) = self.align(inputs, false, span)?;
        let (left, right) = (inputs.remove(0), inputs.remove(0));
        if !all {
            let node = self.matched(if intersect { JoinKind::Semi } else { JoinKind::Anti }, left, right, span);
            return Ok(self.distinct(Relation { node, scope }, span));
        }
        let ((left, left_count), (right, right_count)) =
            (self.count_copies(left, span), self.count_copies(right, span));
        let scope = scope.into_iter().zip(&left.1).map(|(field, &column)| Field { column, ..field }).collect();
        let input = self.matched(if intersect { JoinKind::Inner } else { JoinKind::Left }, left, right, span);
        let count = if intersect {
            self.call("least", vec![left_count.into(), right_count.into()], span)?
        } else {
            let taken = self.call("coalesce", vec![right_count.into(), big_int(0, span).into()], span)?;
            self.call("-", vec![left_count.into(), taken.into()], span)?
        };
        let index = self.define("copy", SqlType::BigInt);
        Ok(Relation { node: Node::new(Op::Repeat { input, count, index }, span), scope })
    }

    /// The columns of `rows`, converted to the types of `like`.
    pub fn conform(&mut self, rows: Relation, like: &[SqlType]) -> Result<Input> {
        check_widths(like.len(), &rows)?;
        let values = rows.scope.visible().zip(like).map(|(field, &ty)| self.converted(Some(field), ty, rows.node.span));
        let values = values.collect::<Result<_>>()?;
        Ok(self.columns_for(rows.node, values))
    }

    fn matched(&self, kind: JoinKind, left: Input, right: Input, span: Span) -> Node {
        let same = |(&left, &right)| Expr::compare(Comparison::Same, self.column(left, span), self.column(right, span));
        let on = left.1.iter().zip(&right.1).map(same).collect();
        Node::new(Op::Join(Join { kind, left: left.0, right: right.0, on }), span)
    }

    fn count_copies(&mut self, (input, columns): Input, span: Span) -> (Input, Expr) {
        let keys: Vec<_> = columns
            .into_iter()
            .map(|old| (self.columns.push(self.columns[old].clone()), self.column(old, span)))
            .collect();
        let count = self.define("copies", SqlType::BigInt);
        let calls = vec![(count, AggregateCall::new(AggregateFunction::Count, Vec::new(), SqlType::BigInt, span))];
        let columns = keys.iter().map(|(column, _)| *column).collect();
        (
            (Node::new(Op::Aggregate(Aggregate { input, keys, calls, sets: None }), span), columns),
            self.column(count, span),
        )
    }

    /// Brings the inputs to the same columns and types. The scope names the columns of the first.
    fn align(&mut self, inputs: Vec<Relation>, by_name: bool, span: Span) -> Result<(Scope, Vec<Input>)> {
        // For each column of the result, the field that each input has for it.
        let mut table: Vec<Vec<Option<&Field>>> = Vec::new();
        let mut positions = HashMap::new();
        for (number, rows) in inputs.iter().enumerate() {
            if !by_name && number > 0 {
                check_widths(table.len(), rows)?;
            }
            for (position, field) in rows.scope.visible().enumerate() {
                let position =
                    if by_name { *positions.entry(folded(&field.name)).or_insert(table.len()) } else { position };
                if position == table.len() {
                    self.count_copied(if by_name { inputs.len() } else { 0 }, span)?;
                    table.push(vec![None; inputs.len()]);
                }
                if table[position][number].replace(field).is_some() {
                    return Err(Diagnostic::new(
                        rows.node.span,
                        format!("BY NAME cannot match `{}`, which is here twice", field.name),
                    ));
                }
            }
        }
        let mut values = vec![Vec::new(); inputs.len()];
        let mut heads = Vec::new();
        for fields in &table {
            let ty = self.shared_type(fields, span)?;
            heads.extend(fields.iter().flatten().next().map(|&head| Field { untyped: ty.is_none(), ..head.clone() }));
            for ((field, values), rows) in fields.iter().zip(&mut values).zip(&inputs) {
                values.push(self.converted(*field, ty.unwrap_or(SqlType::Integer), rows.node.span)?);
            }
        }
        let inputs: Vec<Input> =
            inputs.into_iter().zip(values).map(|(rows, values)| self.columns_for(rows.node, values)).collect();
        Ok((heads.into_iter().zip(&inputs[0].1).map(|(head, &column)| Field { column, ..head }).collect(), inputs))
    }

    /// The type for a column that has these fields, unless they are all bare NULLs. Beside text, anything is text.
    fn shared_type(&self, fields: &[Option<&Field>], span: Span) -> Result<Option<SqlType>> {
        let typed = || {
            fields.iter().flatten().filter(|field| !field.untyped).map(|field| (field, self.columns[field.column].ty))
        };
        if typed().any(|(_, ty)| ty == SqlType::Varchar) {
            return Ok(Some(SqlType::Varchar));
        }
        typed().try_fold(None, |shared: Option<SqlType>, (field, ty)| {
            let earlier = shared.unwrap_or(ty);
            catalog::common_type(earlier, ty).map(Some).ok_or_else(|| {
                Diagnostic::new(
                    span,
                    format!("`{}` is {ty}, which does not go with the {earlier} above it", field.name),
                )
                .with_help("convert one of them with CAST")
            })
        })
    }

    fn converted(&self, field: Option<&Field>, ty: SqlType, span: Span) -> Result<Expr> {
        match field {
            Some(field) if self.columns[field.column].ty == ty => Ok(self.column(field.column, span)),
            Some(field) => self.assign(self.field_value(field, span), ty),
            None => self.assign(null(span), ty),
        }
    }
}

fn check_widths(expected: usize, rows: &Relation) -> Result<()> {
    match rows.scope.visible().count() {
        found if found == expected => Ok(()),
        found => Err(Diagnostic::new(
            rows.node.span,
            format!("this gives {}, but the rows before it have {expected}", counted(found, "column")),
        )),
    }
}
