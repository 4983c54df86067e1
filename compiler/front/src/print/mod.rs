//! Prints a plan in the JSON format, so that binding the text gives the plan again.

mod expr;
mod steps;

use std::cell::RefCell;
use std::collections::HashMap;

use planc_plan::{ColumnId, Expr, ExprKind, Node, Op, Plan, RecursionId, SubPlanId, Table, TableId};
use planrun_abi::{ColumnSchema, TableSchema, Value};
use serde_json::Value as Json;
use sqlparser::tokenizer::Token;

use crate::declare::OPTIONS;
use crate::scope::{UniqueNames, folded};
use crate::syntax::is_reserved;
use crate::walk;

/// The plan as a self-contained JSON file, one step a line. Only a subquery is shown in a form that cannot be read.
pub fn print(plan: &Plan) -> String {
    let printer = Printer::new(plan, true);
    let (mut tables, mut subplans) = (Vec::new(), Vec::new());
    dependencies(plan, &plan.root, &mut tables, &mut subplans);
    tables.iter().for_each(|&table| _ = printer.names.borrow_mut().relations.claim(&plan.tables[table].schema.name));
    let subplans: Vec<String> = subplans.into_iter().map(|subplan| printer.subplan(subplan)).collect();
    let steps = printer.steps(&plan.root, 1);
    let output = plan.output.iter().map(|output| aliased(identifier(&printer.name(output.column)), &output.name));
    let output: Vec<String> = output.collect();
    let tables = tables.into_iter().map(|table| table_entry(&plan.tables[table]));
    let params = plan.params.iter().map(|param| {
        let default = param.default.as_ref().map(|value| {
            if *value == Value::Null { "null".into() } else { string(&planrun_value::to_text(value, param.ty)) }
        });
        format!(
            "{}: {}",
            string(&param.name),
            object([("type", Some(string(&param.ty.to_string()))), ("default", default)])
        )
    });
    let block = |open, lines: Vec<String>, close| {
        (!lines.is_empty()).then(|| format!("{open}\n    {}\n  {close}", lines.join(",\n    ")))
    };
    let entries = [
        ("version", Some("1".into())),
        ("optimised", plan.optimised.then(|| "true".into())),
        ("tables", block('{', tables.collect(), '}')),
        ("params", block('{', params.collect(), '}')),
        ("subplans", block('[', subplans, ']')),
        ("parts", block('{', printer.parts.take(), '}')),
        ("plan", Some(steps)),
        ("output", Some(strings(output))),
    ];
    let entries: Vec<String> =
        entries.into_iter().filter_map(|(key, value)| Some(format!("  \"{key}\": {}", value?))).collect();
    format!("{{\n{}\n}}\n", entries.join(",\n"))
}

/// An expression as SQL, with its columns' own names.
pub fn print_expr(plan: &Plan, expr: &Expr) -> String {
    Printer::new(plan, false).expr(expr)
}

/// The CREATE TABLE statement of a table.
pub fn print_table(table: &TableSchema) -> String {
    let columns: Vec<String> = table.columns.iter().map(column_definition).collect();
    let options = OPTIONS.iter().filter_map(|option| {
        Some(match (option.get)(&table.options)? {
            Json::String(text) => format!("{} = {}", option.name, expr::quoted(&text)),
            other => format!("{} = {other}", option.name),
        })
    });
    let options = options.collect::<Vec<_>>().join(", ");
    let with = if options.is_empty() { options } else { format!(" WITH ({options})") };
    format!("CREATE TABLE {} (\n  {}\n){with};\n", identifier(&table.name), columns.join(",\n  "))
}

struct Printer<'p> {
    plan: &'p Plan,
    /// Whether the text is to be read again, so that names must be unique.
    unique: bool,
    names: RefCell<Names>,
    /// The entries of `"parts"`.
    parts: RefCell<Vec<String>>,
}

/// Names are handed out as they are first printed, so they do not depend on ids.
#[derive(Default)]
struct Names {
    columns: HashMap<ColumnId, String>,
    taken: UniqueNames,
    relations: UniqueNames,
    /// The names of each sub-plan and of its columns.
    subplans: HashMap<SubPlanId, (String, Vec<String>)>,
    /// The same for each recursion.
    recursions: HashMap<RecursionId, (String, Vec<String>)>,
}

impl<'p> Printer<'p> {
    fn new(plan: &'p Plan, unique: bool) -> Self {
        Self { plan, unique, names: RefCell::default(), parts: RefCell::default() }
    }

    /// A column's name. The heading of an expression is cut down to its words.
    fn name(&self, column: ColumnId) -> String {
        const MOST_WORDS: usize = 4;
        let own = &self.plan.columns[column].name;
        if !self.unique {
            return own.clone();
        }
        let Names { columns, taken, .. } = &mut *self.names.borrow_mut();
        let name = columns.entry(column).or_insert_with(|| {
            let words = own
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .filter(|word| !word.is_empty());
            let words = words.take(MOST_WORDS).collect::<Vec<_>>().join("_");
            taken.claim(&if is_plain(&words) { words } else { format!("c_{words}") })
        });
        name.clone()
    }

    fn names(&self, columns: &[ColumnId]) -> Vec<String> {
        columns.iter().map(|&column| self.name(column)).collect()
    }

    fn subplan(&self, id: SubPlanId) -> String {
        let subplan = &self.plan.subplans[id];
        let steps = self.steps(&subplan.root, 2);
        let output = self.names(&subplan.output);
        let mut unique = UniqueNames::default();
        let names = &mut *self.names.borrow_mut();
        let name = names.relations.claim(if is_plain(&subplan.name) { &subplan.name } else { "subplan" });
        names.subplans.insert(id, (name.clone(), output.iter().map(|name| unique.claim(name)).collect()));
        object([("name", Some(string(&name))), ("output", Some(strings(output))), ("plan", Some(steps))])
    }
}

/// Collects the tables and sub-plans that `root` needs, each sub-plan after those that it needs.
fn dependencies(plan: &Plan, root: &Node, tables: &mut Vec<TableId>, subplans: &mut Vec<SubPlanId>) {
    let mut read = Vec::new();
    root.visit(&mut |node| match *node.op {
        Op::Scan { table, .. } if !tables.contains(&table) => tables.push(table),
        Op::Shared { subplan, .. } => read.push(subplan),
        _ => {}
    });
    walk::terms_below(root, &mut |expr| {
        if let ExprKind::Scalar(subplan) = expr.kind {
            read.push(subplan);
        }
    });
    for subplan in read {
        if !subplans.contains(&subplan) {
            dependencies(plan, &plan.subplans[subplan].root, tables, subplans);
            subplans.push(subplan);
        }
    }
}

fn table_entry(Table { schema, keys }: &Table) -> String {
    let keys: Vec<String> =
        keys.iter().map(|key| strings(key.iter().map(|&position| schema.columns[position].name.clone()))).collect();
    let options = object(
        OPTIONS.iter().map(|option| (option.name, (option.get)(&schema.options).map(|value| value.to_string()))),
    );
    let entries = [
        ("columns", Some(strings(schema.columns.iter().map(column_definition)))),
        ("keys", (!keys.is_empty()).then(|| list(keys))),
        ("options", Some(options).filter(|options| options != "{}")),
    ];
    format!("{}: {}", string(&schema.name), object(entries))
}

fn column_definition(column: &ColumnSchema) -> String {
    // In CREATE TABLE these words start a constraint.
    let starts_constraint =
        matches!(folded(&column.name).as_str(), "primary" | "unique" | "foreign" | "check" | "constraint");
    let name = if starts_constraint { format!("\"{}\"", column.name) } else { identifier(&column.name) };
    format!("{name} {}{}", column.ty, if column.nullable { "" } else { " NOT NULL" })
}

/// Whether a name means a column without quotes, wherever it stands.
fn is_plain(name: &str) -> bool {
    const SPECIAL: &[&str] = &[
        "current_date",
        "current_time",
        "current_timestamp",
        "localtime",
        "localtimestamp",
        "interval",
        "isnull",
        "notnull",
        "asof",
        "array",
    ];
    let Token::Word(word) = Token::make_word(name, None) else { return false };
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || character == '_')
        && !is_reserved(word.keyword)
        && !SPECIAL.contains(&folded(name).as_str())
}

fn identifier(name: &str) -> String {
    if is_plain(name) { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// `value AS name`, or just `value` where that is the name.
fn aliased(value: String, name: &str) -> String {
    if value == identifier(name) { value } else { format!("{value} AS {}", identifier(name)) }
}

fn string(text: &str) -> String {
    Json::from(text).to_string()
}

fn strings(texts: impl IntoIterator<Item = String>) -> String {
    list(texts.into_iter().map(|text| string(&text)))
}

fn list(values: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", values.into_iter().collect::<Vec<_>>().join(", "))
}

/// An object of the entries that have a value.
fn object<'k>(entries: impl IntoIterator<Item = (&'k str, Option<String>)>) -> String {
    let entries: Vec<String> =
        entries.into_iter().filter_map(|(key, value)| Some(format!("\"{key}\": {}", value?))).collect();
    format!("{{{}}}", entries.join(", "))
}
