//! Which files make up a table.

use planrun_abi::{Fault, FileFormat, TableOptions, TableSchema};
use planrun_tables::{Locations, find, table_names};

use crate::{Folder, table};

fn empty_files(paths: &[&str]) -> Folder {
    Folder::of(&paths.iter().map(|&path| (path, "")).collect::<Vec<_>>())
}

/// The files that are found, or the fault and the first line of the message.
fn found(folder: &Folder, options: TableOptions, at: &Locations) -> String {
    folder.relative(&match find(&TableSchema { options, ..table(&[]) }, at) {
        Ok(files) => files.paths().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" "),
        Err(error) => format!("{:?}: {}", error.fault, error.message.lines().next().unwrap()),
    })
}

#[test]
fn data_finds_one_file_or_folder_by_name() {
    let cases: [(&[&str], &str); 8] = [
        (&["T.Parquet", "t.sql", "t.so", "t2.csv"], "T.Parquet"),
        (&["t.csv.gz"], "t.csv.gz"),
        (&["t.jsonl.zst"], "t.jsonl.zst"),
        (
            &["t/b.csv", "t/a/z.parquet", "t/000", "t/_SUCCESS", "t/.a.crc", "t/_tmp/c.csv"],
            "t/000 t/a/z.parquet t/b.csv",
        ),
        (&["t.csv", "T.parquet"], "Usage: table t is ambiguous: it could be T.parquet or t.csv"),
        (&["t.csv", "t/a.csv"], "Usage: table t is ambiguous: it could be t or t.csv"),
        (&["t/_SUCCESS"], "System: table t: the folder t holds no data files"),
        (&["t/a.csv.bz2"], "Data: table t: t/a.csv.bz2 lies in a table's folder, but is not a file of a known format"),
    ];
    for (paths, expected) in cases {
        let folder = empty_files(paths);
        assert_eq!(found(&folder, TableOptions::default(), &folder.data()), expected);
    }
}

#[test]
fn table_takes_files_folders_and_globs() {
    let folder = empty_files(&["t.csv", "d/a.csv", "d/b.dat", "d/_c.csv", "d/e/f.csv", "d/z.csv", "[1].csv"]);
    let cases: [(&[&str], &str); 9] = [
        (&["d/z.csv", "d/e", "d/b.dat"], "d/z.csv d/e/f.csv d/b.dat"),
        (&["d/*.csv"], "d/a.csv d/z.csv"),
        (&["d/_*.csv"], "d/_c.csv"),
        (&["d/**/*.csv"], "d/a.csv d/e/f.csv d/z.csv"),
        (&["d/**/*"], "d/a.csv d/b.dat d/e/f.csv d/z.csv"),
        (&["*/?/f.csv"], "d/e/f.csv"),
        (&["[1].csv"], "[1].csv"),
        (&["d/a.csv", "d/*.tsv"], "System: table t: no file matches d/*.tsv"),
        (&["d/x.csv"], "System: table t: cannot read d/x.csv: No such file or directory (os error 2)"),
    ];
    for (paths, expected) in cases {
        assert_eq!(found(&folder, TableOptions::default(), &folder.given(paths)), expected);
    }
}

#[test]
fn options_say_where_and_in_what_format() {
    let folder = empty_files(&["t.dat", "t.sql", "t.parquet", "in/a.csv"]);
    let path = || TableOptions { path: Some("in/*.csv".into()), ..TableOptions::default() };
    let format = |format| TableOptions { format: Some(format), ..TableOptions::default() };
    assert_eq!(found(&folder, path(), &folder.data()), "in/a.csv");
    assert_eq!(found(&folder, path(), &Locations { base: folder.data().data, ..Locations::default() }), "in/a.csv");
    assert_eq!(found(&folder, path(), &folder.given(&["t.dat"])), "t.dat");
    assert_eq!(found(&folder, format(FileFormat::Parquet), &folder.data()), "t.parquet");
    std::fs::remove_file(folder.path("t.parquet")).unwrap();
    assert_eq!(found(&folder, format(FileFormat::Csv), &folder.data()), "t.dat");
}

#[test]
fn a_missing_table_gets_a_suggestion() {
    let folder = empty_files(&["orders.csv.gz", "People/a.csv", "notes.md", "_old.csv"]);
    assert_eq!(table_names(&folder.path("")).unwrap(), ["orders", "People"]);
    let missing = |name: &str, at| find(&TableSchema { name: name.into(), ..table(&[]) }, &at).err().unwrap();
    assert!(missing("ordres", folder.data()).message.contains("did you mean orders?"));
    assert!(missing("stock", folder.data()).message.contains("it holds orders, People"));
    assert_eq!(missing("orders", Locations::default()).fault, Fault::Usage);
}

#[test]
fn listed_folders_are_told_and_a_loop_of_links_is_refused() {
    let folder = empty_files(&["t/a/1.csv", "t/b/_SUCCESS"]);
    assert!(folder.files(&table(&[])).folders().eq(&["t", "t/a", "t/b"].map(|path| folder.path(path))));
    std::os::unix::fs::symlink("..", folder.path("t/a/up")).unwrap();
    let expected = "System: table t: t/a/up is a link to a folder that holds it";
    assert_eq!(found(&folder, TableOptions::default(), &folder.data()), expected);
}
