//! Generated code under gdb.

use crate::commands::compiled;
use crate::support::{Folder, Ran, built};

/// Checks that gdb says each of `words` on its way through `steps`, in a run that fails on its second row.
#[track_caller]
fn check(folder: &Folder, steps: &[&str], words: &[&str]) {
    let mut gdb = folder.command("gdb");
    gdb.args(["-batch", "-nx", "-ex", "set breakpoint pending on"]).args(steps.iter().flat_map(|step| ["-ex", step]));
    let ran = Ran::from(gdb.arg("--args").arg(built("planrun")).args(["rates.so", "--data", "."]).output().unwrap());
    words.iter().for_each(|word| assert!(ran.stdout.contains(word), "no `{word}` in:\n{}{}", ran.stdout, ran.stderr));
    assert!(!ran.stderr.contains(".debug_"), "{}", ran.stderr);
}

#[test]
fn a_backtrace_from_the_runtime_shows_the_failing_row() {
    let steps = [
        "break planc_raise",
        "run",
        "backtrace",
        "up",
        "print row",
        "print batch->spend[row]",
        "print batch->clicks[row]",
    ];
    let words =
        ["#1 ", "plan_rates_", "rates.json:8", "planrun_engine", " main ", "$1 = 1\n", "$2 = 1200\n", "$3 = 0\n"];
    let folder = compiled();
    check(&folder, &steps, &words);
    for level in ["-O0", "-O3"] {
        folder.ok(&format!("planc compile rates.json {level}"));
        check(&folder, &steps, &words);
    }
}

#[test]
fn split_debug_information_is_found_beside_the_image() {
    let folder = compiled();
    folder.ok("planc compile rates.json --split-debug");
    assert!(!folder.ok("planc inspect rates.so").contains(".debug_line"));
    let steps = ["break rates.json:8", "run", "print *batch->spend@rows", "print *batch->clicks_valid@rows"];
    check(&folder, &steps, &["spend / clicks", "$1 = {5000, 1200}", "$2 = {true, true}"]);
}
