//! Both programs inside a build: make, depfiles, messages for tools, and the same bytes every time.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value as Json, json};

use crate::commands::{ADS, RATES, compiled};
use crate::support::{Folder, Ran, built, repository};

const MAKEFILE: &str = "
PLANC_SOURCES := $(wildcard *.sql)
PLANC_SCHEMAS := schema.sql
PLANRUNFLAGS := --data data
include planc.mk
all: $(PLANC_REPORTS)
";

/// Runs make with the programs just built, and returns the files that it made.
#[track_caller]
pub fn make(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let programs = ["planc", "planrun"].map(|name| format!("{}={}", name.to_uppercase(), built(name).display()));
    let ran =
        Ran::from(folder.command("make").env_remove("MAKEFLAGS").args(programs).args(arguments).output().unwrap());
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""), "{}", ran.stdout);
    ran.stdout.lines().filter_map(|line| Some(line.split_once(" -o ")?.1.split(' ').next()?.to_owned())).collect()
}

/// Makes a file or folder newer than what has been made, however coarse the clock is, for one run of make.
fn make_after_touching(folder: &Folder, name: &str) -> Vec<String> {
    make(folder, &["--what-if", name])
}

fn project() -> Folder {
    let folder = Folder::with(&[
        ("Makefile", MAKEFILE),
        ("schema.sql", "CREATE TABLE a (x INTEGER); CREATE TABLE b (y INTEGER, year INTEGER);"),
        ("of_a.sql", "SELECT sum(x) AS x FROM a"),
        ("of_b.sql", "SELECT sum(y) AS y FROM b"),
        ("data/a.csv", "x\n1\n"),
        ("data/b/year=2025/one.csv", "y\n2\n"),
        ("data/b/year=2026/50% of $x #1: two.csv", "y\n3\n"),
    ]);
    std::fs::copy(repository().join("planc.mk"), folder.path("planc.mk")).unwrap();
    assert_eq!(make(&folder, &[]), ["out/of_a.so", "out/of_a.csv", "out/of_b.so", "out/of_b.csv"]);
    folder
}

#[test]
fn make_redoes_just_what_a_change_reaches() {
    let folder = project();
    assert_eq!(make(&folder, &[]), [""; 0]);
    assert_eq!(make_after_touching(&folder, "data/a.csv"), ["out/of_a.csv"]);
    assert_eq!(make_after_touching(&folder, "data/b/year=2026/50% of $x #1: two.csv"), ["out/of_b.csv"]);
    assert_eq!(make_after_touching(&folder, "of_b.sql"), ["out/of_b.so", "out/of_b.csv"]);
    assert_eq!(make(&folder, &["out/of_a.md"]), ["out/of_a.md"]);
    assert_eq!(make(&folder, &["PLANRUNFLAGS=--data 'data' --threads 1"]), ["out/of_a.csv", "out/of_b.csv"]);
    assert_eq!(make(&folder, &["PLANRUNFLAGS=--data 'data' --threads 1"]), [""; 0]);
    assert_eq!(make(&folder, &["PLANCFLAGS=-O0"]).len(), 4);
}

#[test]
fn make_notices_files_that_come_and_go() {
    let folder = project();
    std::fs::remove_dir_all(folder.path("data/b/year=2026")).unwrap();
    assert_eq!(make(&folder, &[]), ["out/of_b.csv"]);
    assert_eq!(folder.read("out/of_b.csv"), b"y\n2\n");

    folder.write("data/b/year=2025/three.csv", "y\n5\n");
    assert_eq!(make_after_touching(&folder, "data/b/year=2025"), ["out/of_b.csv"]);
    assert_eq!(folder.read("out/of_b.csv"), b"y\n7\n");
}

#[test]
fn a_depfile_lists_what_was_read() {
    let folder = Folder::with(&[
        ("my schema.sql", "CREATE TABLE ads (spend DECIMAL(9,2)) WITH (path = 'data/*.csv');"),
        ("total.sql", "SELECT sum(spend) AS spend FROM ads"),
        ("data/ads.csv", ADS),
        ("stats.json", r#"{"version": 1, "tables": {}}"#),
    ]);
    let compile = |more: &str| {
        let mut planc = folder.command("planc");
        planc
            .args(["compile", "total.sql", "--schema", "my schema.sql", "--depfile", "d"])
            .args(more.split_whitespace());
        assert!(planc.status().unwrap().success());
        String::from_utf8(folder.read("d")).unwrap().split("\n\n").next().unwrap().replace(" \\\n ", "")
    };
    assert_eq!(compile("--data ."), "total.so: total.sql my\\ schema.sql data/ads.csv data");
    assert_eq!(compile("--stats stats.json"), "total.so: total.sql my\\ schema.sql stats.json");
    // A `path` option alone does not make the compiler read data.
    assert_eq!(compile(""), "total.so: total.sql my\\ schema.sql");

    folder.ok("planrun total.so -o total.csv --depfile d");
    let rules = "total.csv: \\\n  total.so \\\n  data/ads.csv \\\n  data\n\ntotal.so:\ndata/ads.csv:\ndata:\n";
    assert_eq!(folder.read("d"), rules.as_bytes());
    folder.fails("planrun total.so --depfile d", 2, &["--output"]);
    folder.write("data/a;b.csv", ADS);
    folder.fails("planrun total.so -o total.csv --depfile d", 2, &["a;b.csv", "rename"]);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = compiled();
    folder.write("schema.sql", "CREATE TABLE ads (clicks INTEGER);");
    std::os::unix::fs::symlink("rates.json", folder.path("link")).unwrap();
    for line in [
        "planc compile rates.json --emit plan -o rates.json",
        "planc compile rates.json -o link",
        "planc compile rates.json --schema schema.sql -o ./schema.sql",
        "planc compile rates.json --depfile rates.json",
        "planc compile rates.json --data . -o ads.csv",
        "planc compile rates.so --emit plan -o rates.so",
        "planc run rates.json --data . -o rates.json",
        "planc analyze --schema schema.sql --data . -o schema.sql",
        "planrun rates.so --data . --format csv -o rates.so",
    ] {
        folder.fails(line, 2, &["would replace the input"]);
    }
    folder.fails("planc compile rates.json --emit obj --header rates.o", 2, &["two outputs"]);
    assert_eq!(folder.read("rates.json"), RATES.as_bytes());
}

#[test]
fn an_image_does_not_depend_on_folders_threads_or_the_time() {
    let query = "SELECT campaign, sum(spend) AS spend FROM ads JOIN (SELECT DISTINCT clicks FROM ads) USING (clicks) GROUP BY 1";
    let files = [("rates.json", RATES), ("joined.sql", query), ("ads.csv", ADS)];
    let (here, there) = (Folder::with(&files), Folder::with(&files));
    here.ok("planc compile joined.sql rates.json --data . -o all.so");

    let source = there.path("joined.sql");
    File::open(&source).unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1)).unwrap();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let mut on_one_core = there.command("taskset");
    on_one_core.args(["--cpu-list", allowed.trim().split(['-', ',']).next().unwrap()]).arg(built("planc"));
    on_one_core
        .arg("compile")
        .arg(source)
        .args(["rates.json", "--data", ".", "-o", "other.so"])
        .env("TMPDIR", there.path(""));
    assert!(on_one_core.status().unwrap().success());
    assert!(here.read("all.so") == there.read("other.so"));
}

#[test]
fn errors_come_as_json_for_tools() {
    let folder = compiled();
    folder.write("typo.json", RATES.replace("spend >=", "spent >="));
    let error = |line: &str| {
        let ran = folder.run(&format!("{line} --message-format json"));
        let error: Json = serde_json::from_str(&ran.stderr).unwrap();
        assert_eq!((ran.stderr.lines().count(), &error["status"]), (1, &json!(ran.status)));
        error
    };
    let mistake = error("planc compile typo.json");
    assert_eq!(
        mistake["place"],
        json!({"file": "typo.json", "line": 7, "column": 32, "end_line": 7, "end_column": 37})
    );
    assert_eq!(mistake["help"], "did you mean `spend`?");
    assert_eq!(mistake["rendered"], folder.run("planc compile typo.json").stderr.trim_end());

    let failure = error("planrun rates.so --data .");
    assert_eq!(failure["message"], "division by zero");
    assert_eq!(failure["place"], json!({"file": "rates.json", "line": 8, "column": 48}));
    assert_eq!(error("planc check none.sql")["place"], Json::Null);
}

#[test]
fn bash_completes_both_programs() {
    let folder = Folder::with(&[]);
    for (program, script, words, expected) in [
        ("planc", "planc completions bash", "planc compile --dep", "--depfile\n"),
        ("planrun", "planrun --completions bash", "planrun --mem", "--memory-limit\n"),
    ] {
        let call = format!(
            "COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _{program} {program} ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo $COMPREPLY"
        );
        folder.write("complete.sh", folder.ok(script) + &call);
        assert_eq!(folder.ok("bash complete.sh"), expected);
    }
}

#[test]
fn the_man_pages_and_the_reference_cover_every_option() {
    let folder = Folder::with(&[]);
    folder.ok("planc man .");
    let reference = std::fs::read_to_string(repository().join("docs/commands.md")).unwrap();
    let pages = folder.names();
    assert!(["planc.1", "planc-compile.1", "planrun.1"].iter().all(|page| pages.iter().any(|name| name == page)));
    for page in pages {
        let text = String::from_utf8(folder.read(&page)).unwrap().replace("\\-", "-");
        let help = folder.ok(&page.replace('-', " ").replace(".1", " --help"));
        for option in help.split([' ', ',', '\n', ']']).filter(|word| word.starts_with("--")) {
            assert!(text.contains(option), "{page} lacks {option}");
            assert!(reference.contains(option), "docs/commands.md lacks {option}");
        }
    }
}
