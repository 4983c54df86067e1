//! What the command lines promise: output, exit statuses, and the same bytes however a plan is run.

use std::fmt::Write;

use crate::support::Folder;

pub const RATES: &str = r#"{
  "version": 1,
  "tables": {"ads": {"columns": ["campaign VARCHAR NOT NULL", "spend DECIMAL(9,2)", "clicks INTEGER"]}},
  "params": {"least": {"type": "DECIMAL(9,2)", "default": "0"}},
  "plan": [
    {"op": "scan", "table": "ads"},
    {"op": "filter", "where": "spend >= $least"},
    {"op": "project", "columns": ["campaign", "spend / clicks AS per_click"]}
  ]
}"#;
pub const ADS: &str = "campaign,spend,clicks\nautumn,50.00,20\nwinter,12.00,0\n";

/// A folder with `rates.so`, which fails on its data unless `least` is above 12.
pub fn compiled() -> Folder {
    let folder = Folder::with(&[("rates.json", RATES), ("ads.csv", ADS)]);
    assert_eq!(folder.ok("planc compile rates.json"), "");
    folder
}

#[test]
fn a_parameter_is_bound_when_the_image_runs() {
    let folder = compiled();
    assert_eq!(folder.ok("planrun rates.so --data . --param least=20"), "campaign,per_click\nautumn,2.5\n");
    assert_eq!(folder.ok("planrun rates.so --table ads=ads.csv --param least=99"), "campaign,per_click\n");
    folder.fails("planrun rates.so --data . --param least=soon", 2, &["least", "DECIMAL(9,2)", "soon"]);
    folder.fails("planrun rates.so --data . --param lest=1", 2, &["lest", "least"]);
}

#[test]
fn an_error_names_the_plan_line_the_expression_and_the_data_row() {
    let words = ["division by zero", "rates.json:8:48", "spend / clicks", "ads.csv, line 3"];
    compiled().fails("planrun rates.so --data .", 3, &words);
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let folder = compiled();
    folder.write("old.csv", "kept\n");
    let before = folder.names();
    folder.fails("planrun rates.so --data . -o old.csv", 3, &[]);
    folder.fails("planrun rates.so --data . -o new.parquet", 3, &[]);
    assert_eq!((folder.names(), folder.read("old.csv")), (before, b"kept\n".to_vec()));
}

#[test]
fn each_kind_of_fault_has_its_exit_status() {
    let folder = compiled();
    folder.write("typo.json", RATES.replace("spend >=", "spent >="));
    folder.fails("planc check typo.json", 1, &["typo.json:7", "^^^^^", "did you mean `spend`?"]);
    folder.fails("planrun rates.json", 1, &["not a compiled image"]);
    folder.fails("planrun rates.so --data . --format pdf", 2, &["pdf"]);
    folder.fails("planrun rates.so --data . --table adds=ads.csv", 2, &["adds", "ads"]);
    folder.fails("planrun rates.so --data . --param least=20 -o ads.csv", 2, &["would replace the input"]);
    folder.fails("planrun rates.so --table ads=none.csv", 4, &["none.csv"]);
    folder.fails("planrun none.so", 4, &["none.so"]);
    assert_eq!(folder.read("ads.csv"), ADS.as_bytes());
}

#[test]
fn an_emitted_plan_compiles_to_the_same_answer() {
    let folder = compiled();
    folder.ok("planc compile rates.json --emit plan");
    folder.ok("planc compile rates.plan.json -O0 -o again.so");
    assert_eq!(folder.ok("planrun again.so --data . --param least=20"), "campaign,per_click\nautumn,2.5\n");
}

#[test]
fn ir_and_assembly_hold_both_cpu_levels() {
    let folder = compiled();
    let ir = folder.ok("planc compile rates.json --emit llvm-ir -o -");
    assert!(["x86-64-v3", "invoke", "landingpad", "@planc_image_rates"].iter().all(|word| ir.contains(word)), "{ir}");
    assert!(folder.ok("planc compile rates.json --emit asm -O3 -o -").contains("planc_image_rates:"));
}

#[test]
fn explain_shows_the_pipelines() {
    insta::assert_snapshot!(compiled().ok("planc explain rates.json"));
}

#[test]
fn a_newcomer_needs_no_declarations() {
    let folder = Folder::with(&[("data/ads.csv", ADS), ("total.sql", "SELECT sum(spend) AS spend FROM ads")]);
    assert_eq!(folder.ok("planc run total.sql --data data"), "spend\n62.00\n");
    folder.ok("planc compile total.sql --data data");
    assert_eq!(folder.ok("planrun total.so --data data"), "spend\n62.00\n");

    folder.write("schema.sql", folder.ok("planc schema data/ads.csv"));
    folder.ok("planc analyze --schema schema.sql --data data -o stats.json");
    assert_eq!(folder.ok("planc run total.sql --schema schema.sql --stats stats.json --data data"), "spend\n62.00\n");

    // The query does not read the faulty column, but a check does.
    folder.write("data/ads.csv", ADS.replace(",0\n", ",none\n"));
    folder.fails("planc check total.sql --schema schema.sql --data data", 3, &["ads.csv", "line 3", "clicks", "none"]);
}

#[test]
fn a_guard_holds_although_the_dictionary_has_the_value_it_drops() {
    let guarded = "SELECT 12 // x AS share FROM t WHERE x > 0";
    let query = format!(
        "CREATE TABLE t (x INTEGER); SELECT sum(share) AS total FROM ({guarded} UNION ALL {guarded} LIMIT 999)"
    );
    let folder =
        Folder::with(&[("t.sql", "SELECT CAST(n % 4 AS INTEGER) AS x FROM range(400) t(n)"), ("shares.sql", &query)]);
    folder.ok("planc run t.sql -o t.parquet");
    assert_eq!(folder.ok("planc run shares.sql --table t=t.parquet"), "total\n4400\n");
}

#[test]
fn threads_memory_and_cpu_level_do_not_change_the_bytes() {
    let mut rows = String::from("k,label,x\n");
    for row in 0..200_000u64 {
        let key = row * 7919 % 60_001;
        writeln!(
            rows,
            "{key},a label that is long {},{}",
            key % 1000,
            (row as f64).sin() * 10f64.powi(row as i32 % 30)
        )
        .unwrap();
    }
    let query = "CREATE TABLE t (k BIGINT, label VARCHAR, x DOUBLE);
        SELECT k % 16 AS bucket, sum(total) AS total, max(label) AS label, sum(n) AS n, var_pop(middle) AS spread
        FROM (SELECT k, label, sum(x) AS total, median(x) AS middle, count(*) AS n FROM t GROUP BY k, label) GROUP BY 1";
    let folder = Folder::with(&[("t.csv", &rows), ("sums.sql", query)]);
    folder.ok("planc compile sums.sql");
    folder.ok("planc compile sums.sql -O0 --cpu baseline -o plain.so");
    let expected = folder.ok("planrun sums.so --data . --threads 1");
    let counted: u64 =
        expected.lines().skip(1).map(|line| line.split(',').nth(3).unwrap().parse::<u64>().unwrap()).sum();
    assert_eq!(counted, 200_000);
    for way in ["sums.so --threads 7", "sums.so --threads 2 --memory-limit 6MiB", "plain.so"] {
        assert_eq!(folder.ok(&format!("planrun {way} --data .")), expected, "{way}");
    }
    // The run under a limit did spill: it fails where it cannot.
    let mut without_folder = folder.command("planrun");
    without_folder
        .args(["sums.so", "--data", ".", "--threads", "2", "--memory-limit", "6MiB"])
        .env("TMPDIR", "missing");
    assert_eq!(without_folder.output().unwrap().status.code(), Some(4));
}
