//! Reads Substrait JSON into a typed plan.
//!
//! The modules follow the specification's messages and use its words. Typing is left to the catalog, and the steps
//! that SQL also needs, such as set operations, to the binder. Whatever could change a result is either read or
//! refused by name.

mod expr;
mod extensions;
mod function;
mod message;
mod reader;
mod relation;
mod types;

use message::Field;
use planc_front::Schemas;
use planc_front::building::{Binder, Document};
use planc_plan::{Plan, Result, SourceId, Sources};

/// Whether `file` is a JSON object that has `relations`.
pub fn is_substrait(sources: &Sources, file: SourceId) -> bool {
    let has_relations = |document: Document| Ok(document.root().entries()?.iter().any(|key| key.name == "relations"));
    Document::read(sources, file).and_then(has_relations).unwrap_or(false)
}

/// The plan that `file` describes. A table in `schemas` gives its options to the plan's table of the same name.
pub fn bind(name: &str, sources: &Sources, file: SourceId, schemas: &Schemas) -> Result<Plan> {
    let document = Document::read(sources, file)?;
    let (mut no_schemas, mut no_tables) = (Schemas::default(), |_: &str| Ok(None));
    let binder = Binder::new(sources, &mut no_schemas, &mut no_tables, file, &[]);
    reader::read_plan(name, &Field::unnamed("plan", document.root()), binder, schemas)
}
