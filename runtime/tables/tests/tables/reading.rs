//! The rows of several files as one table, and the columns that paths give.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use planrun_abi::SqlType::{BigInt, Date, Integer, Varchar};
use planrun_abi::Value;
use planrun_batch::{Bound, Scan};
use planrun_tables::{Progress, check, find};
use planrun_write::Format;

use crate::{Folder, read, table};

#[test]
fn formats_mix_and_are_known_by_name_or_by_signature() {
    for has_extension in [true, false] {
        let folder = Folder::of(&[("t/_SUCCESS", "")]);
        let name = |stem, extension| if has_extension { format!("t/{stem}.{extension}") } else { format!("t/{stem}") };
        for (value, format) in (1..).zip([Format::Tsv, Format::JsonLines, Format::Parquet, Format::Arrow, Format::Xlsx])
        {
            folder.write_rows(&name(value, format.name()), format, &table(&[("n", BigInt)]), &[&[&value.to_string()]]);
        }
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(b"n\n6\n").unwrap();
        folder.write(&name(6, "csv.gz"), gzip.finish().unwrap());
        assert_eq!(folder.read(&table(&[("N", Integer)])), "1 2 3 4 5 6");
    }
}

#[test]
fn folders_give_typed_columns() {
    let folder = Folder::of(&[
        ("t/dept=R%26D%2FLabs in Bern/Mon=01/a.csv", "n\n1\n2\n"),
        ("t/dept=__HIVE_DEFAULT_PARTITION__/mon=10/a.csv", "n\n3\n"),
        ("t/old.csv", "mon,n,dept\n7,4,x\n"),
    ]);
    let mut declared = table(&[("dept", Varchar), ("n", Integer), ("mon", Integer)]);
    assert_eq!(folder.read(&declared), "R&D/Labs in Bern,1,1 R&D/Labs in Bern,2,1 NULL,3,10 x,4,7");
    assert_eq!(folder.read(&table(&[("mon", Integer)])), "1 1 10 7");

    declared.columns[0].nullable = false;
    assert!(folder.read(&declared).contains("mon=10/a.csv: column dept: the folder's value"));
    assert!(folder.read(&table(&[("mon", Date)])).contains("value \"01\": not a valid DATE"));
}

#[test]
fn bounds_prune_partitions_unread() {
    let good = "n\n5\n";
    let damaged = "not parquet";
    let folder = Folder::of(&[
        ("t/k=1/a.parquet", damaged),
        ("t/k=10/a.csv", good),
        ("t/k=2/a.csv", good),
        ("t/k=30/a.parquet", damaged),
        ("t/k=__HIVE_DEFAULT_PARTITION__/a.parquet", damaged),
    ]);
    let declared = Arc::new(table(&[("k", Integer), ("n", Integer)]));
    let rows = |min: Option<i128>, max: Option<i128>, only: Option<Vec<Value>>| {
        let on_key = Bound { declared: 0, min: min.map(Value::Int), max: max.map(Value::Int), only };
        let on_file = Bound { declared: 1, min: Some(Value::Int(5)), max: None, only: None };
        let scan = Scan { bounds: vec![on_key, on_file], ..Scan::whole(Arc::clone(&declared)) };
        read(&folder.files(&declared), scan, &Arc::default()).unwrap()
    };
    assert_eq!(rows(Some(2), Some(10), None), "10,5 2,5");
    assert_eq!(rows(None, None, Some(vec![Value::Int(2), Value::Int(3)])), "2,5");
    assert_eq!(rows(Some(31), None, None), "");
}

#[test]
fn filename_is_the_path_unless_the_file_has_its_own() {
    let folder = Folder::of(&[
        ("t/a.csv", "n\n1\n"),
        ("t/b.csv", "FileName,n\nown,2\n"),
        ("t/c.jsonl", "{\"n\": 3}\n"),
        ("t/d.jsonl", "{\"n\": 4}\n{\"n\": 5, \"filename\": \"own\"}\n"),
    ]);
    folder.write_rows("t/e.parquet", Format::Parquet, &table(&[("n", BigInt)]), &[&["6"]]);
    let rows = folder.read(&table(&[("filename", Varchar), ("n", Integer)]));
    assert_eq!(rows, "t/a.csv,1 own,2 t/c.jsonl,3 NULL,4 own,5 t/e.parquet,6");
}

#[test]
fn a_pipe_is_read_once_and_scanned_often() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"n\n1\n2\n").unwrap();
    drop(writer);
    let declared = Arc::new(table(&[("n", Integer)]));
    let at = Folder::of(&[]).given(&[&format!("/dev/fd/{}", reader.as_raw_fd())]);
    let (first, second) = (find(&declared, &at).unwrap(), find(&declared, &at).unwrap());
    for files in [&first, &first, &second] {
        assert_eq!(read(files, Scan::whole(Arc::clone(&declared)), &Arc::default()).unwrap(), "1 2");
    }
    assert_eq!(first.paths().count(), 0);
}

#[test]
fn many_small_files_are_read_in_order_and_counted() {
    let folder = Folder::of(&[]);
    (0..300).for_each(|n| folder.write(&format!("t/{n:03}.csv"), format!("n\n{n}\n")));
    folder.write("t/150.csv", "n\n");
    let (declared, progress) = (Arc::new(table(&[("n", Integer)])), Arc::new(Progress::new(true)));
    let files = folder.files(&declared);
    let expected: Vec<String> = (0..300).filter(|&n| n != 150).map(|n| n.to_string()).collect();
    assert_eq!(read(&files, Scan::whole(Arc::clone(&declared)), &progress).unwrap(), expected.join(" "));
    assert_eq!((progress.planned(), progress.done()), (files.bytes(), files.bytes()));
    let counted = progress.files();
    let counted: Vec<_> = counted[149..151].iter().map(|file| (folder.relative(&file.file), file.rows)).collect();
    assert_eq!(counted, [("t/149.csv".to_owned(), 1), ("t/150.csv".to_owned(), 0)]);
    assert_eq!(check(&declared, &files), Ok(299));

    (200..300).for_each(|n| folder.write(&format!("t/{n}.csv"), "n\n1\nwrong\n"));
    assert!(check(&declared, &files).unwrap_err().message.contains("t/200.csv"));
}
