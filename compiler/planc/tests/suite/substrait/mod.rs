//! Substrait plans.

mod messages;

use messages::*;
use serde_json::{Value, json};

use crate::support::Folder;

const RUN: &str = "planc run plan.json -O0";

fn folder(plan: &Value) -> Folder {
    Folder::with(&[("plan.json", &format!("{plan:#}"))])
}

/// Checks the rows of a result, which are separated by spaces.
#[track_caller]
fn check(plan: Value, rows: &str) {
    assert_eq!(folder(&plan).ok(RUN).lines().skip(1).collect::<Vec<_>>().join(" "), rows, "{plan}");
}

fn join(kind: &str, left: &[i32], right: &[i32], comparison: &str) -> Value {
    let on = call(comparison, &[field(0), field(1)]);
    json!({"join": {"left": numbers(left), "right": numbers(right), "expression": on, "type": format!("JOIN_TYPE_{kind}")}})
}

#[test]
fn a_named_table_takes_its_options_from_a_declaration() {
    let read = json!({"read": {
        "base_schema": {"names": ["SEATS", "HALL"], "struct": {"types": [{"i64": {"nullability": 2}}, {"string": {}}]}},
        "filter": call("gt", &[field(0), json!({"dynamicParameter": {"type": {"i64": {}}, "parameterReference": 1}})]),
        "projection": {"select": {"struct_items": [{"field": 1}, {}]}},
        "named_table": {"names": ["town", "HALLS"]},
        "common": null,
    }});
    let bindings = json!({"parameterBindings": [{"parameterAnchor": 1, "value": {"i64": "100"}}]});
    let folder = folder(&with(plan(read, "hall seats"), bindings));
    folder.write("schema.sql", "CREATE TABLE halls (hall TEXT, seats INT) WITH (header = false, delimiter = ';')");
    folder.write("halls.csv", "north;80\nsouth;120\n");
    folder.ok("planc compile plan.json --schema schema.sql -o plan.so");
    assert_eq!(folder.ok("planrun plan.so --data ."), "hall,seats\nsouth,120\n");
    assert_eq!(folder.ok("planrun plan.so --data . --param 1=5"), "hall,seats\nnorth,80\nsouth,120\n");
}

#[test]
fn each_type_of_join_gives_its_rows_and_columns() {
    for (kind, names, rows) in [
        ("INNER", "a b", "2,2"),
        ("OUTER", "a b", "1, 2,2 ,3"),
        ("RIGHT", "a b", "2,2 ,3"),
        ("LEFT_SEMI", "a", "2"),
        ("ANTI", "a", "1"),
        ("RIGHT_ANTI", "b", "3"),
        ("LEFT_SINGLE", "a b", "1, 2,2"),
        ("RIGHT_MARK", "b mark", "2,true 3,false"),
    ] {
        check(plan(sorted(join(kind, &[1, 2], &[2, 3], "equal")), names), rows);
    }
    folder(&plan(join("LEFT_SINGLE", &[2], &[2, 2], "equal"), "a b")).fails(
        RUN,
        3,
        &["more than one partner", "plan.json:"],
    );
}

#[test]
fn a_mark_is_null_where_a_match_is_unknown() {
    let marked = |comparison| plan(sorted(join("LEFT_MARK", &[1, 3], &[1, 0], comparison)), "a mark");
    check(marked("equal"), "1,true 3,");
    check(marked("gt"), "1, 3,true");
    check(from_datafusion(marked("equal")), "1,true 3,false");
}

#[test]
fn set_operations_take_several_inputs() {
    for (op, rows) in [
        ("MINUS_PRIMARY", "5"),
        ("MINUS_PRIMARY_ALL", "2 5 5"),
        ("MINUS_MULTISET", "2 2 5 5"),
        ("INTERSECTION_PRIMARY", "1 2"),
        ("INTERSECTION_MULTISET_ALL", "1"),
        ("UNION_DISTINCT", "1 2 5 7"),
    ] {
        let inputs = [numbers(&[1, 1, 2, 2, 5, 5]), numbers(&[1, 2]), numbers(&[1, 1, 7])];
        check(plan(sorted(json!({"set": {"inputs": inputs, "op": format!("SET_OP_{op}")}})), "n"), rows);
    }
}

#[test]
fn grouping_sets_are_numbered() {
    let measures = json!([
        {"measure": with(invocation("count", &[field(0)]), json!({"invocation": "AGGREGATION_INVOCATION_DISTINCT"}))},
        {"measure": with(invocation("avg", &[field(0)]), json!({"outputType": {"i32": {}}}))},
        {"measure": invocation("sum", &[field(0)]), "filter": call("gt", &[field(0), int(1)])},
    ]);
    let rollup = |groupings: Value| {
        let aggregate = with(json!({"input": numbers(&[1, 2, 2]), "measures": measures}), groupings);
        plan(sorted(json!({"aggregate": aggregate})), "a b c d e")
    };
    let old = json!({"groupings": [{}, {"groupingExpressions": [field(0)]}]});
    let new = json!({"groupings": [{}, {"expressionReferences": [0]}], "groupingExpressions": [field(0)]});
    check(rollup(old), "1,1,1,,1 2,1,2,4,1 ,2,1,4,0");
    check(rollup(new.clone()), "1,1,1,,1 2,1,2,4,1 ,2,1,4,0");
    check(from_datafusion(rollup(new)), "1,0,1,1, 2,0,1,2,4 ,1,2,1,4");
}

#[test]
fn windows_are_expressions_or_a_relation() {
    let over = |name, arguments: &[Value], frame| with(invocation(name, arguments), frame);
    let frame = |unit| json!({"boundsType": unit, "lowerBound": {"preceding": {"offset": "1"}}, "upperBound": {"currentRow": {}}});
    let functions = [
        over("rank", &[], json!({})),
        over("lag", &[field(0)], json!({})),
        over("sum", &[field(0)], frame("BOUNDS_TYPE_ROWS")),
        over("sum", &[field(0)], frame("BOUNDS_TYPE_RANGE")),
        over("count", &[], json!({})),
    ];
    let rows = "1,1,,1,1,3 2,2,1,3,3,3 4,3,2,6,4,3";
    let window = json!({"window": {"input": numbers(&[4, 1, 2]), "sorts": ascending(), "windowFunctions": functions}});
    check(plan(sorted(window), "n a b c d e"), rows);
    let expressions =
        functions.map(|function| json!({"windowFunction": with(function, json!({"sorts": ascending()}))}));
    check(
        plan(sorted(json!({"project": {"input": numbers(&[4, 1, 2]), "expressions": expressions}})), "n a b c d e"),
        rows,
    );
}

#[test]
fn subqueries_see_the_rows_around_them() {
    let above = |reference| filter(numbers(&[2, 3]), call("gt", &[field(0), outer_field(0, reference)]));
    let count = json!({"aggregate": {"input": above(json!({"stepsOut": 1})), "measures": [{"measure": invocation("count", &[])}]}});
    let subqueries = [
        json!({"scalar": {"input": count}}),
        json!({"setPredicate": {"predicateOp": "PREDICATE_OP_EXISTS", "tuples": above(json!({"stepsOut": 1}))}}),
        json!({"inPredicate": {"needles": [field(0)], "haystack": numbers(&[3, 0])}}),
        json!({"setComparison": {"reductionOp": 2, "comparisonOp": "COMPARISON_OP_LT", "left": field(0), "right": numbers(&[2, 3])}}),
    ];
    let values = project(numbers(&[1, 3]), &subqueries.map(|subquery| json!({"subquery": subquery})));
    check(plan(sorted(values), "a b c d"), "0,false,true,false 2,true,,true");
    let right = above(json!({"relReference": 7}));
    let lateral =
        json!({"common": {"relAnchor": 7}, "left": numbers(&[2, 3]), "right": right, "type": "JOIN_TYPE_LEFT"});
    check(plan(sorted(json!({"lateralJoin": lateral})), "a b"), "2,3 3,");
}

#[test]
fn a_fetch_reads_a_shared_relation() {
    for (limits, rows) in [(json!({"offset": "1", "count": "-1"}), "2 3"), (json!({"countExpr": int(1)}), "1")] {
        let mut plan = plan(json!({"fetch": with(json!({"input": sorted(json!({"reference": {}}))}), limits)}), "n");
        plan["relations"].as_array_mut().unwrap().insert(0, json!({"rel": numbers(&[3, 1, 2])}));
        check(plan, rows);
    }
}

#[test]
fn expressions_have_the_standard_meaning() {
    let literal = |value| json!({"literal": value});
    let stated = |call, ty| json!({"scalarFunction": with(call, json!({"outputType": ty}))});
    let moment = literal(json!({"precisionTimestamp": {"precision": 3, "value": "86401250"}}));
    let minus_five_tenths =
        literal(json!({"decimal": {"value": "-____________________w", "precision": 2, "scale": 1}}));
    let a_while = json!({"intervalYearToMonth": {"months": 1}, "intervalDayToSecond": {"days": 1, "seconds": 60}});
    let cases = [
        (call("divide", &[field(0), int(2)]), "3"),
        (
            stated(
                invocation("divide", &[minus_five_tenths, field(0)]),
                json!({"decimal": {"precision": 5, "scale": 3}}),
            ),
            "-0.071",
        ),
        (
            call("add", &[literal(json!({"date": 0})), literal(json!({"intervalCompound": a_while}))]),
            "1970-02-02 00:01:00",
        ),
        (call("extract", &[json!("MILLISECOND"), moment.clone()]), "250"),
        (call("extract", &[json!("DAY"), json!("ZERO"), moment.clone()]), "1"),
        (call("extract", &[json!("SUNDAY_DAY_OF_WEEK"), json!("ONE"), moment]), "6"),
        (call("substring", &[text("abcdef"), int(-1), int(4)]), "ab"),
        (call("concat", &[text("a"), literal(json!({"null": {"string": {}}}))]), ""),
        (
            json!({"cast": {"input": text("x"), "type": {"i32": {}}, "failureBehavior": "FAILURE_BEHAVIOR_RETURN_NULL"}}),
            "",
        ),
        (json!({"cast": {"input": text("abc"), "type": {"varchar": {"length": 2}}}}), "ab"),
        (json!({"ifThen": {"ifs": [{"if": literal(json!({"boolean": false})), "then": int(1)}], "else": int(2)}}), "2"),
        (json!({"switchExpression": {"match": field(0), "ifs": [{"if": {"i32": 7}, "then": text("seven")}]}}), "seven"),
        (json!({"singularOrList": {"value": field(0), "options": [int(6), int(7)]}}), "true"),
        (json!({"multiOrList": {"value": [field(0), int(1)], "options": [{"fields": [int(7), int(2)]}]}}), "false"),
    ];
    let (expressions, values): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let names: Vec<_> = (0..values.len()).map(|position| format!("c{position}")).collect();
    check(plan(project(numbers(&[7]), &expressions), &names.join(" ")), &values.join(","));
}

#[test]
fn datafusion_has_forms_of_its_own() {
    let no_text = json!({"literal": {"null": {"string": {"typeVariationReference": 2}}}});
    let float = |value: f64| json!({"literal": {"fp64": value}});
    let three_tenths = json!({"cast": {"input": text("0.3"), "type": {"decimal": {"precision": 2, "scale": 1}}}});
    let expressions = [
        call("equal", &[three_tenths, call("add", &[float(0.1), float(0.2)])]),
        json!({"ifThen": {"ifs": [{"if": field(0)}, {"if": int(7), "then": text("seven")}]}}),
        call("like", &[text("5%"), text("5\\%"), no_text.clone()]),
        call("concat", &[text("a"), no_text]),
        json!({"literal": {"i32": -1, "typeVariationReference": 1}}),
    ];
    check(from_datafusion(plan(project(numbers(&[7]), &expressions), "a b c d e")), "true,seven,true,a,4294967295");
}

#[test]
fn what_is_not_understood_is_refused_by_name() {
    let value = |expression| plan(project(numbers(&[1]), &[expression]), "n");
    let sum = |more| value(json!({"scalarFunction": with(invocation("add", &[field(0), int(1)]), more)}));
    let elsewhere = json!({"extensionUrns": [{"urn": "extension:org.example:sums"}]});
    let enhanced = json!({"input": numbers(&[1]), "advancedExtension": {"enhancement": {}}});
    for (plan, name) in [
        (plan(json!({"exchange": {}}), "n"), "relation `exchange`"),
        (plan(json!({"read": {"localFiles": {}}}), "n"), "field `localFiles`"),
        (plan(json!({"sort": enhanced}), "n"), "field `enhancement`"),
        (plan(join("SIDEWAYS", &[1], &[1], "equal"), "a b"), "`JOIN_TYPE_SIDEWAYS`"),
        (plan(numbers(&[1]), "a b"), "2 names and 1 column"),
        (value(call("shuffle", &[])), "function `shuffle`"),
        (with(sum(json!({})), elsewhere), "org.example:sums"),
        (sum(json!({"options": [{"name": "overflow", "preference": ["SATURATE"]}]})), "`overflow = SATURATE`"),
        (sum(json!({"options": [{"name": "carry", "preference": ["UP"]}]})), "option `carry`"),
        (sum(json!({"outputType": {"uuid": {}}})), "type `uuid`"),
        (sum(json!({"outputType": {"i32": {"typeVariationReference": 1}}})), "type variation `1`"),
        (value(call("extract", &[json!("US_WEEK"), field(0)])), "argument `US_WEEK`"),
        (value(json!({"literal": {"i8": 300}})), "out of range for TINYINT"),
        (value(field(3)), "no field 3"),
        (value(outer_field(0, json!({"stepsOut": 1}))), "no enclosing query"),
    ] {
        folder(&plan).fails("planc check plan.json", 1, &[name, "--> plan.json:", "^"]);
    }
}
