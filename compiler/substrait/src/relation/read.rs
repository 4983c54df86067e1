//! Named and virtual tables.

use std::collections::{HashMap, HashSet};

use planc_front::Schemas;
use planc_front::building::{counted, folded};
use planc_plan::{Diagnostic, Node, Op, Result, Span, Table, TableId};
use planrun_abi::{ColumnSchema, IdVec, TableOptions, TableSchema};

use crate::expr::Row;
use crate::message::{Field, Message};
use crate::reader::{Reader, Rows, at_position};

/// The tables that a plan has read so far. Each has the columns of all its base schemas.
pub struct Tables<'d> {
    /// The tables.
    pub list: IdVec<TableId, Table>,
    declared: &'d Schemas,
    ids: HashMap<String, TableId>,
    /// The columns whose type a base schema has stated.
    stated: HashSet<(TableId, usize)>,
}

impl<'d> Tables<'d> {
    /// No tables. One that is `declared` starts with the options and the columns of its declaration, whose order
    /// matters in a file without a header.
    pub fn new(declared: &'d Schemas) -> Self {
        Self { list: IdVec::default(), declared, ids: HashMap::new(), stated: HashSet::new() }
    }

    /// The table of this name, with the position in it of each of `columns`.
    fn add(&mut self, name: &str, columns: &[ColumnSchema], span: Span) -> Result<(TableId, Vec<usize>)> {
        let id = *self.ids.entry(folded(name)).or_insert_with_key(|key| {
            let undeclared =
                || TableSchema { name: name.into(), columns: Vec::new(), options: TableOptions::default() };
            let declared = self.declared.tables().find(|table| folded(&table.name) == *key);
            self.list.push(Table { schema: declared.cloned().unwrap_or_else(undeclared), keys: Vec::new() })
        });
        let known = &mut self.list[id].schema.columns;
        let mut by_name: HashMap<String, usize> = known.iter().map(|column| folded(&column.name)).zip(0..).collect();
        let mut positions = Vec::new();
        for column in columns {
            let position = *by_name.entry(folded(&column.name)).or_insert_with(|| {
                known.push(column.clone());
                known.len() - 1
            });
            let ColumnSchema { name, ty, nullable } = &mut known[position];
            if self.stated.insert((id, position)) {
                (*ty, *nullable) = (column.ty, column.nullable);
            } else if *ty != column.ty {
                return Err(Diagnostic::new(span, format!("`{name}` is {} here, and {ty} elsewhere", column.ty)));
            }
            *nullable |= column.nullable;
            positions.push(position);
        }
        Ok((id, positions))
    }
}

impl Reader<'_, '_> {
    /// Reads a `ReadRel` message. Its filters see the columns from before its projection.
    pub(super) fn read(&mut self, message: &Message) -> Result<Rows> {
        let schema = self.base_schema(message.require("baseSchema")?)?;
        let columns: Vec<_> = schema.iter().map(|column| self.binder.define(&column.name, column.ty)).collect();
        let op = match message.get("virtualTable") {
            Some(table) => Op::Values { columns: columns.clone(), rows: self.virtual_rows(table, &schema)? },
            None => {
                let named = message.require("namedTable")?.message(&["names", "advancedExtension"])?;
                let name =
                    named.list("names")?.pop().ok_or_else(|| Diagnostic::new(named.span, "this has no `names`"))?;
                if schema.is_empty() {
                    return Err(Diagnostic::new(named.span, "a table needs at least one column"));
                }
                let (table, positions) = self.tables.add(name.text()?, &schema, message.span)?;
                Op::Scan { table, columns: columns.iter().copied().zip(positions).collect() }
            }
        };
        let mut rows = self.filtered(Rows { node: Node::new(op, message.span), columns }, message.get("filter"))?;
        if let Some(projection) = message.get("projection") {
            let select =
                projection.message(&["select", "maintainSingularStruct"])?.message("select", &["structItems"])?;
            let items = select.list("structItems")?;
            let chosen =
                items.iter().map(|it| at_position(&rows.columns, it.message(&["field"])?.number("field")?, it.span));
            rows.columns = chosen.collect::<Result<_>>()?;
        }
        Ok(rows)
    }

    fn base_schema(&self, field: &Field) -> Result<Vec<ColumnSchema>> {
        let schema = field.message(&["names", "struct"])?;
        let types = schema.message("struct", &["types", "nullability", "typeVariationReference"])?.list("types")?;
        let types: Vec<_> = types.iter().map(|ty| self.extensions.read_type(ty)).collect::<Result<_>>()?;
        let names = schema.list("names")?;
        self.binder.check_width(names.len(), field.span)?;
        if names.len() != types.len() {
            let message = format!("this has {} for {}", counted(names.len(), "name"), counted(types.len(), "type"));
            return Err(Diagnostic::new(field.span, message));
        }
        let columns = names.iter().zip(types);
        columns
            .map(|(name, ty)| Ok(ColumnSchema { name: name.text()?.into(), ty: ty.sql, nullable: ty.nullable }))
            .collect()
    }

    /// Rows of `expressions`, or in older plans of literal `values`.
    fn virtual_rows(&mut self, field: &Field, schema: &[ColumnSchema]) -> Result<Vec<Vec<planc_plan::Expr>>> {
        let table = field.message(&["expressions", "values"])?;
        let rows = table.list("values")?.into_iter().chain(table.list("expressions")?).map(|row| {
            let cells = row.message(&["fields"])?.list("fields")?;
            if cells.len() != schema.len() {
                return Err(Diagnostic::new(row.span, format!("expected {}", counted(schema.len(), "field"))));
            }
            let cells = cells.iter().zip(schema).map(|(cell, column)| {
                let value =
                    if row.name == "values" { self.literal(cell) } else { self.expression(cell, &mut Row::of(&[])) };
                self.binder.assign(value?, column.ty)
            });
            cells.collect()
        });
        rows.collect()
    }
}
