//! Runs the sqllogictest files in `tests/sql`.
//!
//! A statement declares tables or views for the queries after it, and a table's files lie beside the test.
//! `SLT=name` runs only the files whose path holds that name.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use planc::{Emit, Error, Options, Project, Source};
use planrun::{Image, SqlType, Value};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};

struct Session {
    folder: PathBuf,
    declarations: Vec<Source>,
}

impl DB for Session {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let source = |name: &str, text: &str| Source { name: name.into(), text: text.into() };
        let compile = |query, schemas| Project::new(vec![query], schemas, &Options::default());
        let is_declaration = sql.trim_start().get(..6).is_some_and(|word| word.eq_ignore_ascii_case("create"));
        if is_declaration {
            let declarations = [self.declarations.clone(), vec![source("schema.sql", sql)]].concat();
            compile(source("query.sql", "SELECT 1"), declarations.clone())?;
            self.declarations = declarations;
            return Ok(DBOutput::StatementComplete(0));
        }
        let name = if sql.trim_start().starts_with('{') { "query.json" } else { "query.sql" };
        let image =
            Image::from_bytes(&compile(source(name, sql), self.declarations.clone())?.emit(Emit::SharedObject)?)?;
        let plan = image.plan(None)?;
        let spell =
            |row: Vec<Value>| row.iter().zip(plan.output()).map(|(value, column)| spelt(value, column.ty)).collect();
        let rows = plan.run().data(&self.folder).rows()?.into_iter().map(spell).collect();
        Ok(DBOutput::Rows { types: vec![DefaultColumnType::Any; plan.output().len()], rows })
    }
}

fn spelt(value: &Value, ty: SqlType) -> String {
    let mut text = Vec::new();
    match value {
        Value::Null => text.extend(b"NULL"),
        // SAFETY: the cell points into `value`.
        _ => unsafe { planrun_value::write_result(&mut text, &value.to_cell(ty).0, ty) },
    }
    if text.is_empty() { "(empty)".into() } else { String::from_utf8(text).unwrap() }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let nested = paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] });
    nested.filter(|path| path.extension().is_some_and(|extension| extension == "slt")).collect()
}

#[test]
fn every_query_has_its_answer() {
    let only = std::env::var("SLT").unwrap_or_default();
    let mut files = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql"));
    files.retain(|file| file.to_string_lossy().contains(&only));
    assert!(!files.is_empty());
    let (files, failures) = (Mutex::new(files), Mutex::new(Vec::new()));
    let next = || files.lock().unwrap().pop();
    let work = || {
        while let Some(file) = next() {
            let session = || async { Ok(Session { folder: file.parent().unwrap().into(), declarations: Vec::new() }) };
            if let Err(error) = Runner::new(session).run_file(&file) {
                failures.lock().unwrap().push(error.display(false).to_string());
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)))
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
