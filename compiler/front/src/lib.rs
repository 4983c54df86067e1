//! Reads SQL and JSON into a typed plan, and prints a plan as JSON.
//!
//! Both languages go through one binder, which resolves names and leaves every typing rule to the catalog. It builds
//! the straightforward plan: subqueries, lateral joins and grouping sets stay as they were written.

mod binder;
pub mod building;
mod declare;
mod expr;
mod json;
mod limits;
mod params;
mod print;
mod query;
mod scope;
mod syntax;
mod walk;

use binder::Binder;
pub use declare::Schemas;
pub use json::json_schema;
use planc_plan::{Diagnostic, Plan, Result, SourceId, Sources, Span};
use planrun_abi::TableSchema;
pub use print::{print, print_expr, print_table};

/// What a source file is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Any CREATE statements, then one query.
    Sql,
    /// A JSON plan.
    Json,
}

/// Finds a table that nothing declares: `None` if there is none, or a message if it cannot be read.
pub type Undeclared<'a> = dyn FnMut(&str) -> std::result::Result<Option<TableSchema>, String> + 'a;

/// The plan that `file` describes. Its own declarations go before those of `schemas`.
///
/// This recurses as deeply as the query nests, so it needs a large stack.
pub fn bind(
    name: &str,
    sources: &Sources,
    file: SourceId,
    language: Language,
    schemas: &Schemas,
    undeclared: &mut Undeclared,
) -> Result<Plan> {
    let mut own = Schemas::default();
    let query;
    let document;
    let bind_once: &dyn Fn(Binder) -> Result<Plan> = match language {
        Language::Sql => {
            query = own.add_script(sources, file)?.ok_or_else(|| {
                let end = sources[file].text.trim_end().len() as u32;
                Diagnostic::new(Span { source: file, start: end, end }, "this file holds no query")
                    .with_help("end it with a SELECT, or pass it as `--schema`")
            })?;
            &|binder| binder.statement(name, &query.0, query.1)
        }
        Language::Json => {
            document = json::Document::read(sources, file)?;
            document.declare_tables(&mut own)?;
            &|binder| binder.document(name, &document)
        }
    };
    let mut schemas = schemas.overlaid(own);
    let plan = bind_once(Binder::new(sources, &mut schemas, undeclared, file, &[]))?;
    match params::settle(&plan)? {
        Some(params) => bind_once(Binder::new(sources, &mut schemas, undeclared, file, &params)),
        None => Ok(plan),
    }
}
