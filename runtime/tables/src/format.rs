//! Which reader a file goes to.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use planrun_abi::{Error, FileFormat, Result, TableOptions};
use planrun_batch::{Described, Input, Scan, Source};

/// The name of the table that a file or folder stands for: `orders` for `data/orders.csv.gz`.
pub fn table_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    if path.is_dir() { name.into_owned() } else { split_name(&name).0.to_owned() }
}

/// A file's name as its stem and its extension, if it has one. An extension that tells of compression is dropped.
pub(crate) fn split_name(name: &str) -> (&str, Option<&str>) {
    let is_compression =
        |extension: &str| ["gz", "gzip", "zst", "zstd"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    let name = name.rsplit_once('.').filter(|(_, extension)| is_compression(extension)).map_or(name, |(rest, _)| rest);
    name.rsplit_once('.').map_or((name, None), |(stem, extension)| (stem, Some(extension)))
}

/// The format that a file's name tells.
pub(crate) fn named_by(name: &str) -> Option<FileFormat> {
    FileFormat::from_name(split_name(name).1?)
}

/// The format of a file whose name tells none, by the signature that it starts with. CSV has no signature.
pub(crate) fn signed_by(input: &Input) -> Result<FileFormat> {
    let mut start = [0; 6];
    match input.file.read_exact_at(&mut start, 0) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            return Err(Error::io(format_args!("read {}", input.name), &error));
        }
        _ => {}
    }
    Ok(match &start {
        [b'P', b'A', b'R', b'1', 0x15, _] => FileFormat::Parquet,
        b"ARROW1" | [0xff, 0xff, 0xff, 0xff, ..] => FileFormat::Arrow,
        [b'P', b'K', 3, 4, ..] => FileFormat::Xlsx,
        [b'{', ..] => FileFormat::JsonLines,
        _ => FileFormat::Csv,
    })
}

pub(crate) fn open(format: FileFormat, input: Input, scan: &Arc<Scan>) -> Result<Box<dyn Source>> {
    match format {
        FileFormat::Csv => planrun_text::open_csv(input, scan),
        FileFormat::JsonLines => planrun_text::open_json_lines(input, scan),
        FileFormat::Xlsx => planrun_text::open_xlsx(input, scan),
        FileFormat::Parquet => planrun_parquet::open(input, scan),
        FileFormat::Arrow => planrun_arrow::open(input, scan),
    }
}

pub(crate) fn describe(format: FileFormat, input: Input, options: &TableOptions) -> Result<Described> {
    match format {
        FileFormat::Csv => planrun_text::describe_csv(input, options),
        FileFormat::JsonLines => planrun_text::describe_json_lines(input, options),
        FileFormat::Xlsx => planrun_text::describe_xlsx(input, options),
        FileFormat::Parquet => planrun_parquet::describe(input, options),
        FileFormat::Arrow => planrun_arrow::describe(input, options),
    }
}
