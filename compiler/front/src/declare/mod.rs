//! CREATE TABLE, CREATE VIEW and CREATE MACRO.

mod options;
mod table;
mod types;

use std::collections::HashMap;
use std::sync::Arc;

pub use options::{OPTIONS, set_option};
use planc_plan::{Diagnostic, Result, SourceId, Sources, Span, Table};
use planrun_abi::TableSchema;
use sqlparser::ast::{self, Ident};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;
pub use table::TableBuilder;
use table::read_list;
pub use types::{read_type, sql_type};

use crate::scope::folded;
use crate::syntax::{self, Parsed, Places, Text, name_span, since, span_of, unsupported, upcoming};

/// Declared tables, views and macros.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    pub(crate) places: Places,
    relations: Vec<Declared>,
    positions: HashMap<String, usize>,
    macros: HashMap<String, Arc<Macro>>,
}

/// Something that FROM can name.
#[derive(Clone, Debug)]
pub(crate) enum Declared {
    Table(Arc<Table>),
    View(Arc<View>),
}

/// A view, or a table macro.
#[derive(Debug)]
pub(crate) struct View {
    pub name: String,
    /// The parameters of a table macro.
    pub parameters: Option<Vec<ast::MacroArg>>,
    pub columns: Vec<Ident>,
    pub query: Box<ast::Query>,
}

/// A named expression.
#[derive(Debug)]
pub(crate) struct Macro {
    pub parameters: Vec<ast::MacroArg>,
    pub body: ast::Expr,
}

/// What a declaration does where its name is taken.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfTaken {
    Fail,
    Replace,
    Skip,
}

impl Schemas {
    /// Adds the declarations of a file that holds nothing else.
    pub fn add_file(&mut self, sources: &Sources, file: SourceId) -> Result<()> {
        match self.add_script(sources, file)? {
            Some((_, span)) => Err(Diagnostic::new(span, "a schema file holds only CREATE statements")),
            None => Ok(()),
        }
    }

    /// The tables, in the order of their declarations.
    pub fn tables(&self) -> impl Iterator<Item = &TableSchema> {
        self.relations
            .iter()
            .filter_map(|declared| if let Declared::Table(table) = declared { Some(&table.schema) } else { None })
    }

    /// Adds the declarations of a file, and returns the query after them with the place of its first word.
    pub(crate) fn add_script(&mut self, sources: &Sources, file: SourceId) -> Result<Option<(Box<ast::Query>, Span)>> {
        let mut places = std::mem::take(&mut self.places);
        let query = syntax::parse(&Text::file(sources, file), &mut places, |parser| self.read_script(parser));
        self.places = places;
        query
    }

    /// These declarations and `own`, which replace any of the same name.
    pub(crate) fn overlaid(&self, own: Self) -> Self {
        let mut all = self.clone();
        all.places.extend(own.places);
        all.macros.extend(own.macros);
        own.relations.into_iter().for_each(|declared| all.replace(declared));
        all
    }

    pub(crate) fn replace(&mut self, declared: Declared) {
        let position = *self.positions.entry(folded(declared.name())).or_insert(self.relations.len());
        match self.relations.get_mut(position) {
            Some(old) => *old = declared,
            None => self.relations.push(declared),
        }
    }

    pub(crate) fn declare(&mut self, declared: Declared, span: Span, if_taken: IfTaken) -> Result<()> {
        match (self.relation(declared.name()), &declared, if_taken) {
            (None, ..) | (.., IfTaken::Replace) => self.replace(declared),
            (.., IfTaken::Skip) => {}
            (Some(Declared::Table(old)), Declared::Table(new), _) if old.schema == new.schema => {}
            _ => return Err(declared_twice(declared.name(), span)),
        }
        Ok(())
    }

    pub(crate) fn relation(&self, name: &str) -> Option<Declared> {
        Some(self.relations[*self.positions.get(&folded(name))?].clone())
    }

    pub(crate) fn relation_names(&self) -> impl Iterator<Item = &str> {
        self.relations.iter().map(Declared::name)
    }

    pub(crate) fn scalar_macro(&self, name: &str) -> Option<Arc<Macro>> {
        self.macros.get(name).cloned()
    }

    fn read_script(&mut self, parser: &mut Parser) -> Parsed<Option<(Box<ast::Query>, Span)>> {
        let mut query = None;
        loop {
            while parser.consume_token(&Token::SemiColon) {}
            let start = upcoming(parser);
            match &parser.peek_token_ref().token {
                Token::EOF => return Ok(query),
                _ if query.is_some() => {
                    let help = "a file holds any CREATE statements and then one query";
                    return Err(Diagnostic::new(start, "nothing may follow the query").with_help(help).into());
                }
                Token::Word(word) => match word.keyword {
                    Keyword::CREATE => self.read_create(parser)?,
                    Keyword::SELECT | Keyword::WITH | Keyword::FROM | Keyword::VALUES | Keyword::TABLE => {
                        query = Some((parser.parse_query()?, start));
                    }
                    _ => {
                        return Err(Diagnostic::new(start, format!("a statement cannot start with `{}`", word.value))
                            .with_help(
                                "a file holds CREATE TABLE, CREATE VIEW and CREATE MACRO statements and then one query",
                            )
                            .suggesting(&word.value, ["SELECT", "WITH", "CREATE", "VALUES"])
                            .into());
                    }
                },
                _ => query = Some((parser.parse_query()?, start)),
            }
            if !matches!(parser.peek_token_ref().token, Token::SemiColon | Token::EOF) {
                parser.expected_ref::<()>("`;` or the end of the file", parser.peek_token_ref())?;
            }
        }
    }

    fn read_create(&mut self, parser: &mut Parser) -> Parsed<()> {
        let start = upcoming(parser);
        parser.expect_keyword_is(Keyword::CREATE)?;
        let replace = parser.parse_keywords(&[Keyword::OR, Keyword::REPLACE]);
        let _ = parser.parse_one_of_keywords(&[Keyword::TEMP, Keyword::TEMPORARY]);
        let Some(kind) =
            parser.parse_one_of_keywords(&[Keyword::TABLE, Keyword::VIEW, Keyword::MACRO, Keyword::FUNCTION])
        else {
            let what = parser.next_token();
            return Err(unsupported(since(start, parser), format_args!("CREATE {what}"))
                .with_help("only tables, views and macros can be created")
                .into());
        };
        let skip = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
        let if_taken = if replace {
            IfTaken::Replace
        } else if skip {
            IfTaken::Skip
        } else {
            IfTaken::Fail
        };
        let qualified = parser.parse_object_name(false)?;
        let (name, span) = (relation_name(&qualified), name_span(&qualified));
        let declared = match kind {
            Keyword::TABLE if !parser.peek_keyword(Keyword::AS) => {
                let mut table = TableBuilder::new(&name);
                table.read_definition(parser)?;
                Declared::Table(Arc::new(table.finish(span)?))
            }
            Keyword::TABLE | Keyword::VIEW => {
                let columns = parser.parse_parenthesized_column_list(sqlparser::parser::IsOptional::Optional, false)?;
                parser.expect_keyword_is(Keyword::AS)?;
                Declared::View(Arc::new(View { name, parameters: None, columns, query: parser.parse_query()? }))
            }
            _ => {
                let parameters = read_parameters(parser)?;
                parser.expect_keyword_is(Keyword::AS)?;
                if !parser.parse_keyword(Keyword::TABLE) {
                    let definition = Arc::new(Macro { parameters, body: parser.parse_expr()? });
                    match if_taken {
                        _ if !self.macros.contains_key(&folded(&name)) => {}
                        IfTaken::Replace => {}
                        IfTaken::Skip => return Ok(()),
                        IfTaken::Fail => return Err(declared_twice(&name, span).into()),
                    }
                    self.macros.insert(folded(&name), definition);
                    return Ok(());
                }
                let query = parser.parse_query()?;
                Declared::View(Arc::new(View { name, parameters: Some(parameters), columns: Vec::new(), query }))
            }
        };
        Ok(self.declare(declared, span, if_taken)?)
    }
}

impl Declared {
    fn name(&self) -> &str {
        match self {
            Self::Table(table) => &table.schema.name,
            Self::View(view) => &view.name,
        }
    }
}

/// The name of a table, view or function. The default schemas of DuckDB and PostgreSQL are left out.
pub(crate) fn relation_name(name: &ast::ObjectName) -> String {
    let mut parts: Vec<&str> = name.0.iter().filter_map(|part| Some(part.as_ident()?.value.as_str())).collect();
    if parts.len() > 1 && matches!(folded(parts[0]).as_str(), "main" | "public" | "pg_catalog") {
        parts.remove(0);
    }
    parts.join(".")
}

fn read_parameters(parser: &mut Parser) -> Parsed<Vec<ast::MacroArg>> {
    let mut parameters: Vec<ast::MacroArg> = Vec::new();
    read_list(parser, &mut |parser| {
        let name = parser.parse_identifier()?;
        if parameters.iter().any(|earlier| earlier.name.value.eq_ignore_ascii_case(&name.value)) {
            return Err(declared_twice(&name.value, span_of(name.span)).into());
        }
        let has_default = parser.consume_token(&Token::Assignment) || parser.consume_token(&Token::RArrow);
        parameters.push(ast::MacroArg { name, default_expr: has_default.then(|| parser.parse_expr()).transpose()? });
        Ok(())
    })?;
    Ok(parameters)
}

pub(crate) fn declared_twice(name: &str, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("`{name}` is declared twice"))
}
