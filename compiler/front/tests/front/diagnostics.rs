//! What a mistake looks like, and where things are written.

use planc_plan::ExprKind;
use planrun_abi::SqlType;

use crate::{bind, plan, source};

#[test]
fn each_mistake_is_named_and_underlined() {
    let refusal = |case: &str| bind(&source(case)).err().unwrap_or_else(|| format!("ACCEPTED: {case}"));
    let refusals: Vec<String> = include_str!("mistakes.txt").lines().map(refusal).collect();
    insta::assert_snapshot!(refusals.join("\n\n"));
}

#[test]
fn an_expression_knows_its_whole_text() {
    let written = [
        "(id + 1) * (customer - 2)",
        "-total::DOUBLE",
        "CAST(note AS DECIMAL(5, 2))",
        "note || 'é' IS NOT NULL",
        "id NOT IN (1, (2))",
        "id IN (SELECT id FROM customers WHERE name <> ')')",
        "id BETWEEN 1 AND /* two */ customer",
        "CASE WHEN id > 1 THEN note END",
        "note NOT LIKE 'a%'",
        "id > 1 IS NOT TRUE",
        "upper(\"note\")",
    ];
    for expr in written {
        let sql = format!("\u{feff}-- ü\r\nSELECT 'ß', {expr} AS x FROM orders");
        let (plan, sources) = bind(&sql).unwrap();
        assert_eq!(plan.root.exprs()[1].span.text(&sources), expr);
    }
}

#[test]
fn places_in_json_strings_pass_through_escapes() {
    let steps = r#"[{"op": "scan", "table": "orders"},
        {"op": "filter", "where": "note = '\u00e9\ud83d\ude00é'\n\tAND \"id\" // customer > 1"}]"#;
    let (plan, sources) = bind(&source(steps)).unwrap();
    let ExprKind::Compare(_, pair) = &plan.root.exprs()[1].kind else { panic!("expected a comparison") };
    assert_eq!(pair[0].span.text(&sources), r#"\"id\" // customer"#);
}

#[test]
fn json_may_be_saved_by_any_editor() {
    let saved = "\u{feff}{\r\n// why\r\n\"version\": 1, /* how */ \"plan\": [{\"op\": \"scan\", \"table\": \"ORDERS\",},],\r\n}";
    assert_eq!(plan(saved).output.len(), 5);
}

#[test]
fn parameters_are_typed_by_cast_or_context() {
    let plan = plan(
        "SELECT $since AS since, $label, $rate::DOUBLE * total FROM orders
         WHERE ($Since IS NULL OR placed >= $since) AND $least > 0 AND total >= $least LIMIT $top",
    );
    let types: Vec<_> = plan.params.iter().map(|param| (param.name.as_str(), param.ty)).collect();
    let money = SqlType::Decimal { precision: 12, scale: 2 };
    use SqlType::{BigInt, Date, Double, Varchar};
    assert_eq!(types, [("since", Date), ("label", Varchar), ("rate", Double), ("least", money), ("top", BigInt)]);
    assert_eq!(plan.columns[plan.output[0].column].ty, Date);
}

#[test]
fn columns_without_an_alias_get_headings() {
    let plan = plan(
        "SELECT O.ID, count(*), SUM(total)/2, count(DISTINCT note), -id, id::TEXT, id<>1, rank() OVER  ()
         FROM orders o GROUP BY id",
    );
    let headings: Vec<_> = plan.output.iter().map(|output| output.name.as_str()).collect();
    let expected =
        "id|count_star()|(sum(total) / 2)|count(DISTINCT note)|(-(id))|CAST(id AS TEXT)|(id != 1)|rank() OVER ()";
    assert_eq!(headings.join("|"), expected);
}
