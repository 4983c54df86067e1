//! Profiles: what a run measures, how it is drawn, and how it mends a plan.

use std::fmt::Write;

use planrun::Profile;

use crate::support::Folder;

const QUERY: &str = "CREATE TABLE big (k INTEGER); CREATE TABLE small (k INTEGER, tag VARCHAR);
SELECT tag, count(*) AS n FROM big JOIN small USING (k) WHERE tag <> '<b>' GROUP BY tag";

/// A folder with a profile of `join.so`, whose statistics had the sizes of the tables the wrong way round.
fn profiled() -> Folder {
    let rows = |count: u32, header: &str, rest: &str| {
        (0..count).fold(format!("{header}\n"), |mut text, k| writeln!(text, "{k}{rest}").map(|()| text).unwrap())
    };
    let folder = Folder::with(&[("join.sql", QUERY)]);
    for (name, big, small) in [("misleading", 10, 5000), ("data", 5000, 10)] {
        folder.write(&format!("{name}/big.csv"), rows(big, "k", ""));
        folder.write(&format!("{name}/small.csv"), rows(small, "k,tag", ",x"));
    }
    folder.ok("planc analyze --data misleading -o stats.json");
    folder.ok("planc compile join.sql --stats stats.json");
    assert_eq!(folder.ok("planrun join.so --data data --profile run.json"), "tag,n\nx,10\n");
    folder
}

/// The rows of each scan, the probing side's before the built side's.
fn scans(folder: &Folder) -> Vec<Option<u64>> {
    let profile = Profile::from_json(std::str::from_utf8(&folder.read("run.json")).unwrap()).unwrap();
    let join = profile.operators.iter().find(|operator| operator.name == "join").unwrap();
    assert!(join.rows == Some(10) && join.peak_bytes > 0, "{join:?}");
    profile.operators.iter().rev().filter(|operator| operator.name == "scan").map(|operator| operator.rows).collect()
}

#[test]
fn a_profile_turns_a_misled_join_round() {
    let folder = profiled();
    assert_eq!(scans(&folder), [Some(10), Some(5000)]);
    folder.ok("planc compile join.sql --stats stats.json --profile run.json");
    assert_eq!(folder.ok("planrun join.so --data data --profile run.json"), "tag,n\nx,10\n");
    assert_eq!(scans(&folder), [Some(5000), Some(10)]);
}

#[test]
fn a_profile_is_laid_over_the_picture() {
    let folder = profiled();
    let text = folder.ok("planc explain join.sql --stats stats.json --profile run.json");
    assert!(
        text.lines().any(|line| line.contains("scan big") && line.contains("10 rows expected, 5000 given")),
        "{text}"
    );
    folder.ok("planc explain join.sql --stats stats.json --profile run.json -o join.html");
    let page = String::from_utf8(folder.read("join.html")).unwrap();
    assert!(page.contains("5000 given") && page.contains("'&lt;b&gt;'") && !page.contains("'<b>'"), "{page}");
}

#[test]
fn a_profile_of_another_plan_is_refused() {
    let folder = profiled();
    folder.write("other.sql", "SELECT 1");
    folder.fails("planc compile other.sql --profile run.json", 1, &["run.json", "another plan"]);
    folder.fails("planc compile join.sql --profile stats.json", 1, &["stats.json", "not a profile"]);
}
