//! Large queries bind, and those past a limit are refused.

use crate::printing::round_trip;
use crate::{bind, plan};

fn on_the_compilers_stack(test: fn()) {
    std::thread::Builder::new().stack_size(1 << 30).spawn(test).unwrap().join().unwrap();
}

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn nested(depth: usize, open: &str, innermost: &str, close: &str) -> String {
    format!("{}{innermost}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn large_queries_bind_and_read_back() {
    on_the_compilers_stack(|| {
        let wide = listed(2_000, ", ", |n| format!("c{n} INT"));
        let joins = listed(64, " ", |n| format!("JOIN orders t{} ON t{n}.id = t{}.id", n + 1, n + 1));
        for query in [
            format!("FROM orders WHERE id IN ({})", listed(10_000, ", ", |n| n.to_string())),
            format!("CREATE TABLE wide ({wide}); SELECT * FROM wide GROUP BY ALL ORDER BY ALL"),
            format!("SELECT CASE {} END FROM orders", listed(500, " ", |n| format!("WHEN id = {n} THEN 'n{n}'"))),
            listed(200, " UNION ALL ", |n| format!("SELECT id + {n} FROM orders")),
            format!("FROM orders WHERE {}", listed(5_000, " OR ", |n| format!("id = {n} AND customer > {n}"))),
            format!("SELECT {} FROM orders", listed(1_000, " + ", |_| "id".into())),
            format!("SELECT t0.id FROM orders t0 {joins}"),
            nested(300, "SELECT 1 FROM orders, (", "SELECT 1", ")"),
        ] {
            round_trip(&query);
        }
        let union = plan(&listed(200, " UNION ALL ", |n| format!("SELECT {n}")));
        assert_eq!(union.root.inputs().len(), 200);
    });
}

#[test]
fn past_a_limit_comes_a_refusal() {
    on_the_compilers_stack(|| {
        let doubling = |first: &str, separator, next: fn(usize) -> String| {
            format!("{first}{separator}{}", listed(40, separator, next))
        };
        for (query, refusal) in [
            (format!("SELECT {}", nested(3_000, "(", "1", ")")), "levels deep"),
            (format!("SELECT {}", nested(30_000, "- ", "1", "")), "levels deep"),
            (format!("SELECT 1{}", " + 1".repeat(20_000)), "levels deep"),
            (format!("SELECT 1{}", " IS NULL".repeat(20_000)), "levels deep"),
            (format!("SELECT {}", nested(40, "(", "id > 0", ") BETWEEN true AND true") + " FROM orders"), "expands to"),
            (doubling("SELECT 1 AS a0", ", ", |n| format!("a{n} + a{n} AS a{}", n + 1)), "expands to"),
            (
                doubling("CREATE VIEW v0 AS SELECT 1", "; ", |n| {
                    format!("CREATE VIEW v{} AS SELECT 1 FROM v{n} a, v{n} b", n + 1)
                }) + "; FROM v40",
                "steps",
            ),
            (
                format!("SELECT 1 FROM orders GROUP BY CUBE ({})", listed(30, ", ", |n| format!("id + {n}"))),
                "grouping sets",
            ),
            (format!("SELECT 1{}", " ".repeat(5 << 20)), "longer than"),
            (format!("{{\"plan\": {}}}", nested(10_000, "[", "", "]")), "nesting"),
        ] {
            let said = bind(&query).err().unwrap_or_default();
            assert!(said.contains(refusal), "expected `{refusal}`, not {said:.200}");
        }
    });
}
