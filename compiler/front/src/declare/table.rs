//! The columns, keys and options of a table.

use std::collections::HashMap;

use planc_plan::{Diagnostic, Result, Span, Table};
use planrun_abi::{ColumnSchema, TableOptions, TableSchema};
use sqlparser::ast::{ColumnOption, Expr, TableConstraint, Value};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::{read_type, set_option};
use crate::limits;
use crate::scope::folded;
use crate::syntax::{Parsed, since, span_of, unsupported, upcoming};

/// A table that is being declared.
pub struct TableBuilder {
    table: Table,
    positions: HashMap<String, usize>,
}

impl TableBuilder {
    /// A table without columns.
    pub fn new(name: &str) -> Self {
        let schema = TableSchema { name: name.into(), columns: Vec::new(), options: TableOptions::default() };
        Self { table: Table { schema, keys: Vec::new() }, positions: HashMap::new() }
    }

    /// Reads what follows the name in CREATE TABLE.
    pub fn read_definition(&mut self, parser: &mut Parser) -> Parsed<()> {
        let mut keys = Vec::new();
        read_list(parser, &mut |parser| {
            let start = upcoming(parser);
            let (columns, primary) = match parser.parse_optional_table_constraint()? {
                None => return self.read_column(parser),
                Some(TableConstraint::PrimaryKey(key)) => (key.columns, true),
                Some(TableConstraint::Unique(key)) => (key.columns, false),
                Some(TableConstraint::ForeignKey(_)) => return Ok(()),
                Some(_) => return Err(unchecked(since(start, parser)).into()),
            };
            let names = columns.into_iter().map(|column| match column.column.expr {
                Expr::Identifier(name) => Ok((name.value, span_of(name.span))),
                _ => Err(Diagnostic::new(since(start, parser), "a key lists the names of columns")),
            });
            keys.push((names.collect::<Result<Vec<_>>>()?, primary));
            Ok(())
        })?;
        keys.iter().try_for_each(|(names, primary)| self.add_key(names, *primary))?;
        if parser.parse_keyword(Keyword::WITH) {
            read_list(parser, &mut |parser| self.read_option(parser))?;
        }
        Ok(())
    }

    /// Reads a column's name, type and constraints.
    pub fn read_column(&mut self, parser: &mut Parser) -> Parsed<()> {
        let name = parser.parse_identifier()?;
        let (span, position) = (span_of(name.span), self.positions.len());
        if position == limits::COLUMNS {
            return Err(Diagnostic::new(span, format!("a table has at most {} columns", limits::COLUMNS)).into());
        }
        if self.positions.insert(folded(&name.value), position).is_some() {
            return Err(Diagnostic::new(span, format!("the column `{}` is declared twice", name.value)).into());
        }
        let mut column = ColumnSchema { name: name.value, ty: read_type(parser)?, nullable: true };
        loop {
            if parser.parse_keyword(Keyword::CONSTRAINT) {
                parser.parse_identifier()?;
            }
            let start = upcoming(parser);
            match parser.parse_optional_column_option()? {
                None => break,
                Some(ColumnOption::NotNull) => column.nullable = false,
                Some(key @ (ColumnOption::PrimaryKey(_) | ColumnOption::Unique(_))) => {
                    column.nullable &= matches!(key, ColumnOption::Unique(_));
                    self.table.keys.push(vec![position]);
                }
                // These concern writing to a table, and say nothing of what is read.
                Some(
                    ColumnOption::Null
                    | ColumnOption::Default(_)
                    | ColumnOption::ForeignKey(_)
                    | ColumnOption::Comment(_),
                ) => {}
                Some(_) => return Err(unchecked(since(start, parser)).into()),
            }
        }
        self.table.schema.columns.push(column);
        Ok(())
    }

    /// Declares that some columns tell the rows apart. Those of a primary key are NOT NULL.
    pub fn add_key(&mut self, names: &[(String, Span)], primary: bool) -> Result<()> {
        let columns = &mut self.table.schema.columns;
        let mut key = Vec::new();
        for (name, span) in names {
            let &position = self.positions.get(&folded(name)).ok_or_else(|| {
                Diagnostic::new(*span, format!("there is no column `{name}`"))
                    .suggesting(name, columns.iter().map(|column| column.name.as_str()))
            })?;
            columns[position].nullable &= !primary;
            key.push(position);
        }
        self.table.keys.extend(Some(key).filter(|key| !key.is_empty()));
        Ok(())
    }

    /// Its options.
    pub fn options(&mut self) -> &mut TableOptions {
        &mut self.table.schema.options
    }

    /// The table, which is named at `span`.
    pub fn finish(self, span: Span) -> Result<Table> {
        if self.positions.is_empty() {
            return Err(Diagnostic::new(span, "a table needs at least one column"));
        }
        Ok(self.table)
    }

    fn read_option(&mut self, parser: &mut Parser) -> Parsed<()> {
        let name = parser.parse_identifier()?;
        let _ = parser.consume_token(&Token::Eq);
        let span = upcoming(parser);
        let value = match &parser.peek_token_ref().token {
            Token::Word(_) => parser.parse_identifier()?.value,
            _ => match parser.parse_value()?.value {
                Value::Number(digits, _) => digits,
                other => other.into_string().ok_or_else(|| Diagnostic::new(span, "an option's value is a constant"))?,
            },
        };
        Ok(set_option(self.options(), (&name.value, span_of(name.span)), (&value, span))?)
    }
}

/// Reads `(item, ...)`, which may be empty or end in a comma.
pub fn read_list(parser: &mut Parser, item: &mut dyn FnMut(&mut Parser) -> Parsed<()>) -> Parsed<()> {
    parser.expect_token(&Token::LParen)?;
    while !parser.consume_token(&Token::RParen) {
        item(parser)?;
        if !parser.consume_token(&Token::Comma) && parser.peek_token_ref().token != Token::RParen {
            parser.expected_ref::<()>("`,` or `)`", parser.peek_token_ref())?;
        }
    }
    Ok(())
}

fn unchecked(span: Span) -> Diagnostic {
    unsupported(span, "this constraint").with_help("a table takes NOT NULL, PRIMARY KEY, UNIQUE and REFERENCES")
}
