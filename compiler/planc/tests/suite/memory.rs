//! Runs whose state does not fit the memory limit.

use crate::support::Folder;

/// 40,000 rows. `pair` is shared by two rows, `heavy` is 0 in all but a few, and `note` is too long to be inline.
const FACTS: &str =
    "SELECT i AS id, nullif(i * 7919 % 20000, 17) AS pair, CASE WHEN i % 100 = 0 THEN i ELSE 0 END AS heavy,
    i * 104729 % 40009 AS moment, 'a note that is long ' || (i * 31 % 30011) AS note
    FROM generate_series(1, 40000) t(i)";
const TIGHT: &str = "--memory-limit 2MiB";

fn facts() -> Folder {
    let folder = Folder::with(&[("facts.sql", FACTS)]);
    folder.write("data/.keep", "");
    folder.ok("planc compile facts.sql -O0");
    folder.ok("planrun facts.so -o data/facts.parquet");
    // Without statistics, a plan's joins stay as they are written.
    folder.write("schema.sql", folder.ok("planc schema data/facts.parquet"));
    folder
}

/// Checks that a source needs the disk under the tight limit, and gives the same bytes there as in memory.
#[track_caller]
fn check(folder: &Folder, name: &str, text: &str) {
    folder.write(name, text);
    folder.ok(&format!("planc compile {name} -o query.so --schema schema.sql -O0"));
    // Arrow output shows where chunks were cut.
    let line = |file: &str, flags: &str| format!("planrun query.so --data data -o {file}.arrow {flags}");
    folder.ok(&line("roomy", ""));
    folder.ok(&line("tight", TIGHT));
    assert!(folder.read("roomy.arrow") == folder.read("tight.arrow"), "the bytes differ: {text}");

    let mut without_disk = folder.command("planrun");
    without_disk.args(line("tight", TIGHT).split(' ').skip(1)).env("TMPDIR", folder.path("missing"));
    let ran = without_disk.output().unwrap();
    assert_eq!(ran.status.code(), Some(4), "nothing was spilled: {text}");
    assert!(String::from_utf8_lossy(&ran.stderr).contains("point TMPDIR at a folder with room"));
}

/// A plan that builds all the facts, as `b`, and probes with some, as `a`.
fn join(kind: &str, probing: &str, on: &str) -> String {
    let of_b = if matches!(kind, "semi" | "anti") { "" } else { r#", "sum(b.id) AS b", "max(b.note) AS note""# };
    let of_a = if kind.starts_with("right_") { "" } else { r#", "sum(a.id) AS a", "min(a.note) AS least""# };
    format!(
        r#"{{"version": 1, "plan": [
            {{"op": "scan", "table": "facts", "as": "a"}}, {{"op": "filter", "where": "{probing}"}},
            {{"op": "join", "kind": "{kind}", "on": "{on}", "with": [{{"op": "scan", "table": "facts", "as": "b"}}]}},
            {{"op": "aggregate", "compute": ["count(*) AS n"{of_a}{of_b}]}}]}}"#
    )
}

const KINDS: [&str; 8] = ["inner", "left", "right", "full", "semi", "anti", "right_semi", "right_anti"];

#[test]
fn sorts_and_lists_spill() {
    let folder = facts();
    for query in [
        "SELECT note, id FROM facts ORDER BY note DESC",
        "SELECT heavy, pair % 3 AS third FROM facts ORDER BY heavy",
        "SELECT * FROM facts ORDER BY pair NULLS FIRST LIMIT 33000 OFFSET 5000",
        "SELECT * FROM facts LIMIT 35000 OFFSET 777",
        "WITH t AS (SELECT upper(note) AS shout, id FROM facts LIMIT 39000)
            SELECT * FROM t WHERE id % 2 = 0 UNION ALL SELECT * FROM t WHERE id % 3 = 0",
    ] {
        check(&folder, "query.sql", query);
    }
}

#[test]
fn groups_and_windows_spill() {
    let folder = facts();
    for query in [
        "SELECT note, count(*), max(id) FROM facts GROUP BY note",
        "SELECT pair, median(id), string_agg(note, ',' ORDER BY id) FROM facts GROUP BY pair",
        "SELECT heavy > 0, quantile_cont(id * moment, 0.3), median(pair), quantile_disc(ln(moment), 1), median(heavy)
            FROM facts, generate_series(1, 3) GROUP BY 1",
        "SELECT quantile_cont(id * moment - 9000000, 0.123), median(id % 2) FROM facts, generate_series(1, 4)",
        "SELECT id, lag(note) OVER (PARTITION BY pair ORDER BY moment) FROM facts",
    ] {
        check(&folder, "query.sql", query);
    }
}

#[test]
fn joins_of_every_kind_spill() {
    let folder = facts();
    for kind in KINDS {
        check(
            &folder,
            "query.json",
            &join(kind, "id % 3 = 0", "a.pair = b.pair AND a.note <> b.note AND a.id < b.moment"),
        );
    }
}

#[test]
fn a_key_with_more_rows_than_fit_is_joined_in_pieces() {
    let folder = facts();
    let on = "a.heavy = b.heavy AND b.moment BETWEEN a.id * 2 AND a.id * 2 + 1 AND a.note < b.note";
    for kind in KINDS {
        check(&folder, "query.json", &join(kind, "id % 50 = 0", on));
    }
    for kind in ["asof", "asof_left"] {
        check(&folder, "query.json", &join(kind, "id % 50 = 0", "a.heavy = b.heavy AND a.id - 3000 >= b.pair"));
    }
}

#[test]
fn rows_of_one_spilled_state_wait_for_the_next() {
    let query =
        "SELECT g.note, g.n, b.note, c.note FROM (SELECT note, count(*) AS n, min(id) AS id FROM facts GROUP BY note) g
        LEFT JOIN facts b ON b.moment = g.id LEFT JOIN facts c ON c.note = b.note AND c.id <> b.id";
    check(&facts(), "query.sql", query);
}

#[test]
fn what_cannot_fit_names_its_operator() {
    let folder = facts();
    folder.write("query.sql", "SELECT string_agg(note || note, note) FROM facts");
    folder.ok("planc compile query.sql --schema schema.sql -O0");
    let words = ["out of memory: the aggregation at query.sql:1:", "raise --memory-limit"];
    folder.fails(&format!("planrun query.so --data data {TIGHT}"), 4, &words);
}
