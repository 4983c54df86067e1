//! Printed plans, and reading them again.

use std::path::Path;

use planc_front::{json_schema, print, print_table};
use planc_plan::{Op, Plan};

use crate::{cases, plan};

/// The steps and expressions of a plan with their types, in order. Ids are left to the printed names.
fn shape(plan: &Plan) -> Vec<String> {
    let mut shape = Vec::new();
    for root in plan.subplans.iter().map(|subplan| &subplan.root).chain([&plan.root]) {
        root.visit(&mut |node| {
            shape.push(format!("{:?}", std::mem::discriminant::<Op>(&node.op)));
            shape.extend(node.defined().into_iter().map(|column| plan.columns[column].ty.to_string()));
            for expr in node.exprs() {
                expr.walk(&mut |expr| {
                    shape.push(format!("{:?} {} {:?}", std::mem::discriminant(&expr.kind), expr.ty, expr.as_literal()))
                });
            }
        });
    }
    shape.extend(plan.output.iter().map(|output| output.name.clone()));
    shape
}

/// The printed plan, once it has been seen to read back as it was.
pub fn round_trip(text: &str) -> String {
    let first = plan(text);
    let printed = print(&first);
    let second = plan(&printed);
    assert!(print(&second) == printed, "printed as\n{printed}and then as\n{}", print(&second));
    assert!(shape(&second) == shape(&first) && second.optimised == first.optimised, "another plan comes of\n{printed}");
    printed
}

#[test]
fn plans_print_and_read_back() {
    let printed: Vec<String> = cases(include_str!("plans.txt")).map(|case| round_trip(&case)).collect();
    insta::assert_snapshot!(printed.join("\n"));
}

#[test]
fn a_printed_table_declares_the_same_table() {
    let declared = plan(
        r#"CREATE TABLE "Odd one" ("a ""b""" INT8 NOT NULL, "from" NUMERIC(5), "check" FLOAT(53), "s.x" TIMESTAMP WITH TIME ZONE)
           WITH (path = 'it''s/*.tsv', format = 'tsv', delimiter = '\t', quote = '', header = false, skip = 2, null = '',
                 encoding = 'latin1', decimal = ',', thousands = '.', date_format = '%d.%m.%Y', sheet = 'Q1');
           SELECT s.x FROM "odd ONE""#,
    );
    let schema = &declared.tables.first().unwrap().schema;
    for text in [format!("{} FROM \"Odd one\"", print_table(schema)), print(&declared)] {
        assert_eq!(&plan(&text).tables.first().unwrap().schema, schema);
    }
}

#[test]
fn the_json_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/plan.schema.json");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, json_schema()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == json_schema(), "run this test with UPDATE_DOCS=1");
}
