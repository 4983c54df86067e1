"""Generates tables from hashes of row numbers, so that they are the same on every machine."""

import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb
import polars as pl

MACROS = """
CREATE MACRO pick(n, salt, size) AS (hash(n * 101 + salt) % size)::BIGINT;
CREATE MACRO skewed(n, salt, size) AS floor(pow(pick(n, salt, 1000003) / 1000003, 3) * size)::BIGINT;
CREATE MACRO money(n, salt, size) AS (pick(n, salt, size * 100) / 100)::DECIMAL(12, 2);
CREATE MACRO word(n, salt) AS
  ['am', 'bro', 'cal', 'dun', 'es', 'fen', 'gal', 'hol', 'is', 'kel', 'lor', 'mün'][pick(n, salt, 12) + 1] ||
  ['a', 'by', 'den', 'ford', 'ham', 'ley', 'mouth', 'ton', 'wick', 'worth'][pick(n, salt + 1, 10) + 1];
"""

# How DuckDB writes each kind of file, by its extension. Polars writes the others.
COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "csv.gz": "FORMAT csv, COMPRESSION gzip",
    "csv.zst": "FORMAT csv, COMPRESSION zstd",
    "jsonl": "FORMAT json",
    "parquet": "FORMAT parquet",
}


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "enable_external_file_cache": False})
    db.execute(f"SET enable_progress_bar = false; {MACROS}")
    return db


def columns(query: str) -> dict[str, str]:
    """The name and SQL type of each column of a query."""
    relation = connect().sql(query)
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def once(path: Path, write: Callable[[Path], object]) -> Path:
    """Makes a file or folder, unless an earlier run did."""
    if not path.exists():
        unfinished = path.with_name(f"unfinished-{path.name}")
        shutil.rmtree(unfinished, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        write(unfinished)
        unfinished.rename(path)
    return path


def table(stem: Path, query: str, extension: str) -> Path:
    """A query's rows as one file. Every other format is converted from the Parquet one."""

    def write(path: Path) -> None:
        if extension == "parquet":
            connect().execute(f"COPY ({query}) TO ?", [str(path)])
            return
        parquet = table(stem, query, "parquet")
        if extension == "arrow":
            pl.scan_parquet(parquet).sink_ipc(path, compression="uncompressed")
        elif extension == "xlsx":
            pl.read_parquet(parquet).write_excel(path)
        else:
            db = connect()
            db.read_parquet(str(parquet)).create_view("source")
            db.execute(f"COPY source TO ? ({COPY_OPTIONS[extension]})", [str(path)])

    return once(stem.with_name(f"{stem.name}.{extension}"), write)


def split(stem: Path, query: str, extension: str, count: int) -> Path:
    """A query's rows as a folder of so many files."""

    def write(folder: Path) -> None:
        folder.mkdir()
        rows = pl.read_parquet(table(stem, query, "parquet"))
        if extension == "jsonl":  # Polars would write decimals in quotes.
            rows = rows.with_columns(pl.selectors.decimal().cast(pl.Float64))
        method = {"csv": "write_csv", "jsonl": "write_ndjson", "arrow": "write_ipc", "parquet": "write_parquet"}
        for number, part in enumerate(rows.iter_slices(rows.height // count)):
            getattr(part, method[extension])(folder / f"{number:05}.{extension}")

    return once(stem.with_name(f"{stem.name}-{extension}"), write)
