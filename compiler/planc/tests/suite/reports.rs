//! The sample reports, made as their Makefile makes them.

use crate::builds::make;
use crate::support::{Folder, repository};

#[test]
fn every_sample_report_has_its_known_answer() {
    let folder = Folder::with(&[]);
    for name in ["plans", "planc.mk"] {
        std::os::unix::fs::symlink(repository().join(name), folder.path(name)).unwrap();
    }
    let mut made = make(&folder, &["--file", "plans/Makefile"]);
    made.retain(|name| name.ends_with(".csv"));
    made.sort();
    let report = |name: &String| format!("== {name}\n{}", String::from_utf8(folder.read(name)).unwrap());
    insta::assert_snapshot!(made.iter().map(report).collect::<String>());
}
