//! Rows that have a name: tables, views and common table expressions.

use std::collections::HashMap;
use std::sync::Arc;

use planc_plan::{ColumnId, Diagnostic, Node, Op, RecursionId, Recursive, Result, Span, SubPlan, SubPlanId, Table};
use planrun_abi::SqlType;
use sqlparser::ast::{self, CteAsMaterialized, Ident, SetExpr, SetOperator, SetQuantifier};

use crate::binder::{Binder, Visible};
use crate::declare::{Declared, View, declared_twice};
use crate::expr::Call;
use crate::scope::{Field, Relation, Scope, folded, same_name, unknown};
use crate::syntax::{span_of, unsupported};
use crate::walk;

/// What the name of a common table expression stands for.
#[derive(Clone)]
pub enum Named {
    /// A sub-plan, with the names of its output.
    Shared(SubPlanId, Scope),
    /// Rows that are planned again wherever they are used.
    Inline(Relation),
    /// The last round of a recursion, with the names of its columns.
    Working(RecursionId, Scope),
}

impl Binder<'_, '_> {
    /// The rows that `name` stands for, with that as their qualifier.
    pub fn table(&mut self, name: &str, span: Span) -> Result<Relation> {
        self.count_step(span)?;
        let key = folded(name);
        let named = self.visible.named.iter().rfind(|(known, _)| *known == key).map(|(_, named)| named.clone());
        let rows = match named {
            Some(Named::Shared(subplan, scope)) => self.read(&scope, span, |columns| Op::Shared { subplan, columns }),
            Some(Named::Working(recursion, scope)) => {
                self.read(&scope, span, |columns| Op::Working { recursion, columns })
            }
            Some(Named::Inline(rows)) => self.renumbered(rows, span)?,
            None => match self.declared(name, span)? {
                Declared::Table(table) => self.scan(&table, span),
                Declared::View(view) if view.parameters.is_none() => self.view(&view, Visible::default(), span)?,
                Declared::View(_) => {
                    return Err(Diagnostic::new(span, format!("`{name}` is a macro"))
                        .with_help("add its arguments in parentheses"));
                }
            },
        };
        self.count_copied(rows.scope.fields().len() / 4, span)?;
        Ok(Relation { node: rows.node, scope: rows.scope.aliased(name.rsplit('.').next(), &[])? })
    }

    /// The rows of a call, if it names a table macro.
    pub(super) fn table_macro(&mut self, call: &Call) -> Result<Option<Relation>> {
        let Some(Declared::View(view)) = self.schemas.relation(&call.name) else { return Ok(None) };
        let Some(parameters) = &view.parameters else { return Ok(None) };
        let arguments =
            self.row_by_row(&mut Scope::default(), "FROM", |binder| binder.macro_arguments(parameters, call))?;
        self.view(&view, Visible { arguments, ..Visible::default() }, call.span).map(Some)
    }

    /// Makes the common table expressions of a WITH clause visible.
    pub(super) fn with(&mut self, with: &ast::With) -> Result<()> {
        let outside = self.visible.named.len();
        for cte in &with.cte_tables {
            let (name, span) = (&cte.alias.name.value, span_of(cte.alias.name.span));
            if self.visible.named[outside..].iter().any(|(known, _)| same_name(known, name)) {
                return Err(declared_twice(name, span));
            }
            if let Some(from) = &cte.from {
                return Err(unsupported(span_of(from.span), "FROM after a common table expression"));
            }
            let columns = super::from::alias_columns(&cte.alias)?;
            let query = without_parentheses(&cte.query);
            let rows = match &*query.body {
                SetExpr::SetOperation { op: SetOperator::Union, .. } if with.recursive => {
                    self.recursive_cte(&cte.alias.name, query, &columns)?
                }
                _ => self.query(query)?,
            };
            let rows = Relation { node: rows.node, scope: rows.scope.aliased(None, &columns)? };
            if cte.materialized != Some(CteAsMaterialized::NotMaterialized) && walk::is_closed(&rows.node) {
                self.share(name, rows);
            } else {
                self.visible.named.push((folded(name), Named::Inline(rows)));
            }
        }
        Ok(())
    }

    /// Makes `rows` a sub-plan that is visible as `name`.
    pub fn share(&mut self, name: &str, rows: Relation) {
        let subplan = self.subplans.push(SubPlan { name: name.into(), root: rows.node, output: rows.scope.columns() });
        self.visible.named.push((folded(name), Named::Shared(subplan, rows.scope)));
    }

    /// The rows of `base`, then those that `step` makes of the last round's, which it sees as `name`.
    ///
    /// The columns have the types of `base`. If `step` does not use `name`, this is a plain union.
    pub fn recursion(
        &mut self,
        name: &str,
        base: Relation,
        distinct: bool,
        span: Span,
        step: impl FnOnce(&mut Self) -> Result<Relation>,
    ) -> Result<Relation> {
        let id = RecursionId(self.recursions);
        self.recursions += 1;
        let scope: Scope =
            base.scope.visible().map(|field| Field { untyped: false, ..self.define_like(field) }).collect();
        self.visible.named.push((folded(name), Named::Working(id, scope.clone())));
        let step = step(self)?;
        self.visible.named.pop();
        let mut recurses = self.optimised;
        step.node.visit(&mut |node| recurses |= matches!(*node.op, Op::Working { recursion, .. } if recursion == id));
        if !recurses {
            return self.union(vec![base, step], !distinct, false, span);
        }
        let types: Vec<SqlType> = scope.visible().map(|field| self.columns[field.column].ty).collect();
        let (base, step) = (self.conform(base, &types)?, self.conform(step, &types)?);
        Ok(Relation {
            node: Node::new(Op::Recursive(Recursive { id, columns: scope.columns(), base, step, distinct }), span),
            scope,
        })
    }

    fn recursive_cte(&mut self, name: &Ident, query: &ast::Query, columns: &[&Ident]) -> Result<Relation> {
        let SetExpr::SetOperation {
            left,
            right,
            set_quantifier: quantifier @ (SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None),
            ..
        } = &*query.body
        else {
            return self.query(query);
        };
        self.query_with(query, |binder| {
            let base = binder.body(left)?;
            let base = Relation { node: base.node, scope: base.scope.aliased(None, columns)? };
            let span = span_of(name.span);
            let rows = binder
                .recursion(&name.value, base, *quantifier != SetQuantifier::All, span, |binder| binder.body(right))?;
            if matches!(*rows.node.op, Op::Recursive(_)) && orders_or_limits(query) {
                return Err(unsupported(span, "ORDER BY or LIMIT on a recursive query")
                    .with_help("apply it where the query is used"));
            }
            binder.order_result(rows, query)
        })
    }

    fn declared(&mut self, name: &str, span: Span) -> Result<Declared> {
        if let Some(declared) = self.schemas.relation(name) {
            return Ok(declared);
        }
        let Some(schema) = (self.undeclared)(name).map_err(|message| Diagnostic::new(span, message))? else {
            let known = self.visible.named.iter().map(|(name, _)| name.as_str()).chain(self.schemas.relation_names());
            let diagnostic = unknown("table", name, span, known);
            let declare = "declare it with CREATE TABLE or under \"tables\", or pass `--schema` or `--data`";
            return Err(if diagnostic.help.is_some() { diagnostic } else { diagnostic.with_help(declare) });
        };
        let declared = Declared::Table(Arc::new(Table { schema, keys: Vec::new() }));
        self.schemas.replace(declared.clone());
        Ok(declared)
    }

    fn scan(&mut self, table: &Table, span: Span) -> Relation {
        let scope: Scope = table
            .schema
            .columns
            .iter()
            .map(|column| Field::new(&column.name, self.define(&column.name, column.ty)))
            .collect();
        let columns = scope.columns().into_iter().zip(0..).collect();
        Relation { node: Node::new(Op::Scan { table: self.table_id(table), columns }, span), scope }
    }

    fn read(&mut self, source: &Scope, span: Span, op: impl FnOnce(Vec<(ColumnId, usize)>) -> Op) -> Relation {
        let scope: Scope = source.visible().map(|field| self.define_like(field)).collect();
        Relation { node: Node::new(op(scope.columns().into_iter().zip(0..).collect()), span), scope }
    }

    fn view(&mut self, view: &View, visible: Visible, span: Span) -> Result<Relation> {
        let outside = std::mem::replace(&mut self.visible, visible);
        let rows = self.expand(&view.name, span, |binder| binder.query(&view.query));
        self.visible = outside;
        let Relation { node, scope } = rows?;
        Ok(Relation { node, scope: scope.aliased(Some(&view.name), &view.columns.iter().collect::<Vec<_>>())? })
    }

    /// A copy of `rows` with ids of its own.
    fn renumbered(&mut self, mut rows: Relation, span: Span) -> Result<Relation> {
        self.count_copied(walk::node_size(&rows.node), span)?;
        let (mut columns, mut recursions, mut steps) = (HashMap::new(), HashMap::new(), 0);
        rows.node.visit(&mut |node| {
            columns.extend(node.defined().into_iter().map(|old| (old, self.columns.push(self.columns[old].clone()))));
            steps += usize::from(node.inputs().is_empty());
            if let Op::Recursive(recursive) = &*node.op {
                recursions.insert(recursive.id, RecursionId(self.recursions));
                self.recursions += 1;
            }
        });
        (0..steps).try_for_each(|_| self.count_step(span))?;
        let mut rename = |old| columns.get(&old).copied().unwrap_or(old);
        rows.node.visit_mut(&mut |node| {
            node.rename_own(&mut rename);
            if let Op::Recursive(Recursive { id, .. }) | Op::Working { recursion: id, .. } = &mut *node.op {
                *id = *recursions.get(id).unwrap_or(id);
            }
        });
        Ok(Relation {
            node: rows.node,
            scope: rows.scope.into_iter().map(|field| Field { column: rename(field.column), ..field }).collect(),
        })
    }
}

fn orders_or_limits(query: &ast::Query) -> bool {
    query.order_by.is_some() || query.limit_clause.is_some() || query.fetch.is_some()
}

fn without_parentheses(mut query: &ast::Query) -> &ast::Query {
    while let SetExpr::Query(inner) = &*query.body
        && query.with.is_none()
        && query.locks.is_empty()
        && query.for_clause.is_none()
        && !orders_or_limits(query)
    {
        query = inner;
    }
    query
}
