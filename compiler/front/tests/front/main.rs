//! Tests of binding and printing. Answers are tested with the whole compiler.

mod diagnostics;
mod limits;
mod printing;

use planc_front::{Language, Schemas};
use planc_plan::{Plan, SourceFile, Sources};

const SCHEMA: &str = "
    CREATE TABLE orders (id BIGINT PRIMARY KEY, customer BIGINT, placed DATE, total DECIMAL(12,2), note TEXT);
    CREATE TABLE customers (id BIGINT NOT NULL, name VARCHAR(40), region VARCHAR) WITH (delimiter = ';');";

/// The verified plan of a JSON object or of SQL, with its sources, or else the rendered diagnostic.
fn bind(text: &str) -> Result<(Plan, Sources), String> {
    let is_json = text.trim_start_matches('\u{feff}').starts_with('{');
    let (name, language) = if is_json { ("plan.json", Language::Json) } else { ("query.sql", Language::Sql) };
    let (mut sources, mut schemas) = (Sources::default(), Schemas::default());
    let schema = sources.push(SourceFile::new("schema.sql", SCHEMA));
    schemas.add_file(&sources, schema).unwrap();
    let file = sources.push(SourceFile::new(name, text));
    match planc_front::bind("test", &sources, file, language, &schemas, &mut |_| Ok(None)) {
        Ok(plan) => {
            plan.verify().unwrap_or_else(|breach| panic!("{}", breach.render(&sources, false)));
            Ok((plan, sources))
        }
        Err(diagnostic) => Err(diagnostic.render(&sources, false)),
    }
}

fn plan(text: &str) -> Plan {
    bind(text).unwrap_or_else(|diagnostic| panic!("{diagnostic}")).0
}

/// A line in square brackets is the steps of a JSON plan.
fn source(case: &str) -> String {
    if case.starts_with('[') { format!("{{\"version\": 1, \"plan\": {case}}}") } else { case.into() }
}

/// The paragraphs of a file of cases.
fn cases(file: &str) -> impl Iterator<Item = String> {
    file.split("\n\n").map(|case| source(case.trim()))
}
