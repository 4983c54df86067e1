//! Files that appear whole or not at all, and paths that are not plain files.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use planrun_abi::Fault;
use planrun_write::{Destination, Format};
use tempfile::TempDir;

use crate::Rows;

fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    (folder, path)
}

fn started(path: impl AsRef<Path>, bytes: &[u8]) -> Destination {
    let mut out = Destination::file(path).unwrap();
    out.put(bytes).unwrap();
    out.flush().unwrap();
    out
}

fn entries(folder: &TempDir) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

#[test]
fn the_old_file_stays_until_commit_and_for_whoever_is_reading_it() {
    let (folder, path) = scratch();
    drop(started(&path, b"abandoned"));
    assert_eq!(entries(&folder), 0);

    started(&path, b"old").commit().unwrap();
    let (input, out) = (File::open(&path).unwrap(), started(&path, b"new"));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    out.commit().unwrap();
    assert_eq!((fs::read(&path).unwrap(), entries(&folder)), (b"new".to_vec(), 1));
    assert_eq!(std::io::read_to_string(input).unwrap(), "old");
}

#[test]
fn of_several_writers_one_wins_whole() {
    let (folder, path) = scratch();
    std::thread::scope(|scope| {
        for byte in 0..8 {
            let out = started(&path, &[byte; 100_000]);
            scope.spawn(|| out.commit().unwrap());
        }
    });
    let bytes = fs::read(&path).unwrap();
    assert!(bytes == [bytes[0]; 100_000]);
    assert_eq!(entries(&folder), 1);
}

#[test]
fn modes_follow_the_umask_and_a_private_file_stays_private() {
    let (folder, path) = scratch();
    let (plain, inner) = (folder.path().join("plain"), folder.path().join("inner"));
    File::create(&plain).unwrap();
    fs::create_dir(&inner).unwrap();

    started(&path, b"").commit().unwrap();
    assert_eq!(mode(&path), mode(&plain));
    Destination::executable(&path).unwrap().commit().unwrap();
    assert_eq!(mode(&path), mode(&inner) & 0o777);
    fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    started(&path, b"").commit().unwrap();
    assert_eq!(mode(&path), 0o600);
}

#[test]
fn links_are_followed_even_to_nothing() {
    let (folder, path) = scratch();
    symlink("second", &path).unwrap();
    symlink("real", folder.path().join("second")).unwrap();
    for bytes in [b"one", b"two"] {
        started(&path, bytes).commit().unwrap();
        assert!(path.is_symlink());
        assert_eq!(fs::read(folder.path().join("real")).unwrap(), bytes);
    }
}

#[test]
fn a_named_pipe_is_written_in_place() {
    let (_folder, path) = scratch();
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| started(&path, b"rows").commit().unwrap());
        assert_eq!(fs::read(&path).unwrap(), b"rows");
    });
    assert!(fs::metadata(&path).unwrap().file_type().is_fifo());
}

#[test]
fn an_open_descriptor_is_added_to() {
    let (_folder, path) = scratch();
    let mut log = File::create(&path).unwrap();
    log.write_all(b"before ").unwrap();
    started(format!("/dev/fd/{}", log.as_raw_fd()), b"rows").commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"before rows");
}

#[test]
fn a_closed_pipe_and_a_full_disk_are_told_apart_in_every_format() {
    let rows = Rows::counting(20_000);
    for format in Format::ALL {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let out = started(format!("/dev/fd/{}", writer.as_raw_fd()), b"x");
        reader.read_exact(&mut [0]).unwrap();
        drop(reader);
        assert_eq!(rows.write_to(out, format, 5000, 1).unwrap_err().fault, Fault::ClosedPipe, "{format}");

        let error = rows.write_to(Destination::file("/dev/full").unwrap(), format, 5000, 1).unwrap_err();
        assert_eq!(error.fault, Fault::System);
        assert!(error.message.starts_with("cannot write /dev/full: No space left"), "{format}: {error}");
    }
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_any_work() {
    let (folder, path) = scratch();
    symlink("out", &path).unwrap();
    for (path, cause) in [
        (path, "symbolic links"),
        (folder.path().to_owned(), "Is a directory"),
        (folder.path().join("absent/"), "No such file"),
        (folder.path().join("absent/out"), "absent must exist"),
    ] {
        let error = Destination::file(&path).err().unwrap();
        assert!(error.fault == Fault::System && error.message.contains(cause), "{error}");
    }
}
