//! Each snapshot shows a query, its plan before one pass, and its plan after that pass.

use planc_front::{Language, Schemas};
use planc_plan::{Expr, Op, Plan, SourceFile, Sources};
use planrun_abi::Value;

use crate::nodes::{NodeExt, roots};
use crate::{Driver, Observed, Settings, Statistics, TableStatistics, analysis_sql, optimise, signature};

const SCHEMA: &str = "
    CREATE TABLE sales (shop INTEGER, item INTEGER NOT NULL, day DATE, units INTEGER, note VARCHAR);
    CREATE TABLE shops (id INTEGER NOT NULL, town VARCHAR, size INTEGER);
    CREATE TABLE items (id INTEGER NOT NULL, title VARCHAR, colour VARCHAR);";

const STATISTICS: &str = r#"{"version": 1, "tables": {
    "sales": {"rows": 10000000, "columns": {
        "shop": {"distinct": 500}, "item": {"distinct": 20000}, "units": {"distinct": 100, "min": 1, "max": 100},
        "day": {"distinct": 1000, "min": 19000, "max": 19999}, "note": {"distinct": 5000000, "width": 60}}},
    "shops": {"rows": 500, "columns": {"id": {"distinct": 500}, "town": {"distinct": 50}, "size": {"distinct": 10}}},
    "items": {"rows": 20000, "columns": {
        "id": {"distinct": 20000}, "title": {"distinct": 20000, "width": 80}, "colour": {"distinct": 100}}}}}"#;

fn bind(text: &str) -> Plan {
    let mut sources = Sources::default();
    let file = sources.push(SourceFile::new("query.sql", format!("{SCHEMA}\n{text}")));
    let bound = planc_front::bind("query", &sources, file, Language::Sql, &Schemas::default(), &mut |_| Ok(None));
    bound.unwrap_or_else(|diagnostic| panic!("{}", diagnostic.render(&sources, false)))
}

/// Stands in for the compiler: the only constant that these queries leave to it is 6 * 7.
fn evaluate(constants: &[Expr]) -> Vec<Option<Value>> {
    let is_product = |expr: &Expr| expr.operands().first().and_then(|six| six.as_literal()) == Some(&Value::Int(6));
    constants.iter().map(|expr| is_product(expr).then_some(Value::Int(42))).collect()
}

fn settings<'a>(statistics: Option<&'a Statistics>, observed: Option<&'a Observed>) -> Settings<'a> {
    Settings { statistics, observed, any_order: false, evaluate: &evaluate }
}

fn optimised(text: &str, settings: &Settings) -> Plan {
    let mut plan = bind(text);
    optimise(&mut plan, settings).unwrap();
    plan
}

fn statistics() -> Statistics {
    Statistics::from_json(STATISTICS).unwrap()
}

/// The steps of the printed plan, without the declarations.
fn steps(plan: &Plan) -> String {
    let printed = planc_front::print(plan);
    let start = ["\"subplans\"", "\"plan\""].iter().find_map(|key| printed.find(key));
    printed[start.unwrap_or(0)..].trim_end_matches(['}', '\n']).replace("\n  ", "\n")
}

/// Snapshots the first run of `pass` that changes the plan of `query`.
fn check(name: &str, pass: &str, query: &str) {
    let (mut plan, mut before, mut shown) = (bind(query), String::new(), None);
    let mut watch = |finished: &str, plan: &Plan| {
        let after = steps(plan);
        if finished == pass && after != before {
            shown.get_or_insert(format!("-- before\n{before}\n-- after\n{after}"));
        }
        before = after;
    };
    Driver { plan: &mut plan, watch: &mut watch }.optimise(&settings(Some(&statistics()), None)).unwrap();
    let shown = shown.unwrap_or_else(|| panic!("`{pass}` did nothing"));
    insta::with_settings!({ description => query, omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, shown);
    });
}

macro_rules! snapshots {
    ($($name:ident: $pass:literal, $query:literal;)*) => {
        $(#[test]
        fn $name() {
            check(stringify!($name), $pass, $query);
        })*
    };
}

snapshots! {
    prune_unused_calls: "prune", "SELECT shop FROM (SELECT shop, sum(units) FROM sales GROUP BY shop)";
    order_unordered_result: "order", "SELECT shop, count(*) FROM sales GROUP BY shop";
    order_ties_of_inner_limit: "order", "SELECT sum(units) FROM (SELECT * FROM sales ORDER BY day LIMIT 5)";
    order_drops_hidden_sort: "order", "SELECT max(size) FROM (SELECT * FROM shops ORDER BY town)";
    order_branches_of_union: "order", "SELECT DISTINCT shop FROM sales UNION ALL SELECT id FROM shops";
    fold_constants: "fold", "SELECT id FROM shops WHERE NOT (6 * 7 < size OR id = 1) AND (id = 2 OR id = 3)";
    fold_factors_or: "fold",
        "SELECT units FROM sales, shops WHERE (shop = id AND size = 1) OR (shop = id AND units = 2)";
    unnest_exists: "unnest", "SELECT id FROM shops WHERE NOT EXISTS (SELECT * FROM sales WHERE shop = id)";
    unnest_count: "unnest", "SELECT (SELECT count(*) FROM sales WHERE shop = id) FROM shops";
    unnest_several_rows: "unnest", "SELECT (SELECT town FROM shops WHERE id = shop) FROM sales";
    unnest_not_in: "unnest", "SELECT id FROM shops WHERE id NOT IN (SELECT shop FROM sales)";
    unnest_all: "unnest", "SELECT id FROM shops WHERE size > ALL (SELECT units FROM sales WHERE shop = id)";
    unnest_by_domain: "unnest", "SELECT (SELECT max(units) FROM sales WHERE units < size) FROM shops";
    unnest_behind_guard: "unnest",
        "SELECT CASE WHEN size > 0 THEN (SELECT max(size // units) FROM sales WHERE shop = id) END FROM shops";
    unnest_lateral_limit: "unnest",
        "SELECT id, day FROM shops, LATERAL (SELECT day FROM sales WHERE shop = id ORDER BY units LIMIT 2)";
    grouping_sets_cascade: "grouping sets", "SELECT town, size, count(*) FROM shops GROUP BY ROLLUP (town, size)";
    grouping_sets_repeat: "grouping sets", "SELECT town, mode(size) FROM shops GROUP BY ROLLUP (town)";
    pushdown_narrows_outer_join: "pushdown",
        "SELECT units FROM sales LEFT JOIN shops ON shop = id WHERE size > 2 AND units < 9";
    pushdown_narrows_under_join: "pushdown",
        "SELECT units FROM sales LEFT JOIN shops s ON shop = s.id JOIN items i ON size = i.id";
    pushdown_finds_anti_join: "pushdown", "SELECT units FROM sales LEFT JOIN shops ON shop = id WHERE id IS NULL";
    pushdown_keeps_guard: "pushdown",
        "SELECT * FROM (SELECT shop, count(*) n FROM sales GROUP BY shop) WHERE n > 1 AND 9 // shop > 1 AND shop < 5";
    projections_merge: "projections", "SELECT sum(twice) FROM (SELECT units * 2 AS twice FROM sales)";
    inline_cheap: "inline cheap",
        "WITH s AS (SELECT id, size FROM shops) SELECT a.id FROM s a JOIN s b ON a.id = b.size";
    split_union: "split",
        "WITH u AS (SELECT 's' k, max(id) m FROM shops UNION ALL SELECT 'i', max(id) FROM items)
         SELECT a.m FROM u a, u b WHERE a.k = 's' AND b.k = 'i' AND a.m = b.m";
    infer_across_join: "infer", "SELECT units FROM shops LEFT JOIN sales ON shop = id WHERE id < 5";
    filter_subplan: "filter sub-plans",
        "WITH t AS (SELECT shop, count(*) n FROM sales GROUP BY shop)
         SELECT a.n FROM t a, t b WHERE a.shop = 1 AND b.shop = 2 AND a.n < b.n";
    common_grouping: "common",
        "SELECT shop FROM (SELECT shop, count(*) n FROM sales GROUP BY shop)
         WHERE n = (SELECT max(n) FROM (SELECT shop, count(*) n FROM sales GROUP BY shop))";
    fuse_totals: "fuse",
        "SELECT (SELECT count(*) FROM sales WHERE units < 9), (SELECT max(day) FROM sales WHERE shop = 1)";
    distinct_one_argument: "distinct", "SELECT shop, count(DISTINCT item), count(*) FROM sales GROUP BY shop";
    distinct_two_arguments: "distinct",
        "SELECT count(DISTINCT item), count(DISTINCT day) FILTER (WHERE units > 1) FROM sales";
    eager_before_wide_keys: "eager", "SELECT title, sum(units) FROM sales JOIN items ON item = id GROUP BY title";
    eager_below_outer_join: "eager", "SELECT town, count(item) FROM shops LEFT JOIN sales ON shop = id GROUP BY town";
    eager_under_semi_join: "eager",
        "SELECT id FROM shops WHERE town IN (SELECT colour FROM sales JOIN items ON item = id)";
    joins_build_small_sides: "joins",
        "SELECT note FROM shops s, items i, sales WHERE shop = s.id AND item = i.id AND colour = 'red'";
    joins_build_outer_side: "joins", "SELECT town FROM shops WHERE id IN (SELECT shop FROM sales)";
    joins_derive_filters: "joins",
        "SELECT note FROM sales JOIN shops ON shop = id WHERE (size = 1 AND units = 2) OR (size = 3 AND units = 4)";
    joins_copy_fallible: "joins",
        "SELECT note FROM sales JOIN shops ON shop = id WHERE CAST(town AS INTEGER) = 7";
    windows_limit: "windows",
        "SELECT id FROM (SELECT id, rank() OVER (PARTITION BY town ORDER BY size) r FROM shops) WHERE r <= 3";
    windows_merge: "windows",
        "SELECT rank() OVER (PARTITION BY town ORDER BY id), max(size) OVER (PARTITION BY town) FROM shops";
    conjuncts_cheapest_first: "conjuncts", "SELECT item FROM sales WHERE note LIKE '%x%' AND units > 5 AND shop = 1";
    estimate_rows: "estimate",
        "SELECT note FROM sales JOIN shops ON shop = id WHERE units BETWEEN 1 AND 10 AND town = 'Ely'";
}

#[test]
fn many_tables_take_no_cross_product() {
    let tables: Vec<_> = (0..64).map(|at| format!("shops s{}", at * 7 % 64)).collect();
    let links: Vec<_> = (1..64).map(|at| format!("s{at}.size = s{}.id", at / 2)).collect();
    let query = format!("SELECT count(*) FROM {} WHERE {}", tables.join(", "), links.join(" AND "));
    let plan = optimised(&query, &settings(None, None));
    assert!(!roots(&plan).any(|root| root.contains(|node| matches!(&*node.op, Op::Join(join) if join.on.is_empty()))));
}

#[test]
fn observed_rows_override_statistics() {
    let (query, statistics) = ("SELECT note, town FROM sales JOIN shops ON shop = id WHERE units > 1", statistics());
    let sides = |plan: &Plan| {
        let mut sides = None;
        plan.root.visit(&mut |node| {
            if let Op::Join(join) = &*node.op {
                sides = Some([&join.left, &join.right].map(|side| signature(plan, side)));
            }
        });
        sides.unwrap()
    };
    let [sales, shops] = sides(&optimised(query, &settings(Some(&statistics), None)));
    let observed = Observed::from([(sales, 3)]);
    assert_eq!(sides(&optimised(query, &settings(Some(&statistics), Some(&observed)))), [shops, sales]);
}

#[test]
fn an_optimised_plan_is_left_alone_but_checked() {
    let settings = settings(None, None);
    let mut plan = optimised("SELECT DISTINCT town FROM shops", &settings);
    let root = plan.root.clone();
    optimise(&mut plan, &settings).unwrap();
    assert_eq!(plan.root, root);

    let mut plan = Plan { optimised: true, ..bind("SELECT count(DISTINCT town) FROM shops") };
    assert!(optimise(&mut plan, &settings).unwrap_err().message.contains("DISTINCT"));
}

#[test]
fn the_analysis_gives_what_statistics_are_read_from() {
    let plan = bind("SELECT * FROM shops");
    let shops = &plan.tables.iter().find(|table| table.schema.name == "shops").unwrap().schema;
    let (int, null) = (Value::Int, Value::Null);
    let mut row = vec![int(9), int(8), int(-3), int(40), null.clone(), Value::Float(7.9)];
    row.resize(optimised(&analysis_sql(shops), &settings(None, None)).output.len(), null);

    let mut statistics = Statistics::default();
    statistics.tables.insert("Shops".into(), TableStatistics::from_row(shops, &row));
    let statistics = Statistics::from_json(&statistics.to_json()).unwrap();
    let table = statistics.table("SHOPS").unwrap();
    let id = table.column("id").unwrap();
    assert_eq!((table.rows, table.columns.len()), (9, 3));
    assert_eq!((id.nulls, id.distinct, id.min, id.max), (1, 8, Some(-3.0), Some(40.0)));
}

#[test]
fn other_versions_of_statistics_are_refused() {
    assert!(Statistics::from_json(r#"{"version": 2, "other": 0}"#).unwrap_err().contains("planc analyze"));
}
