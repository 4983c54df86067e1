"""Every reader and writer, on tables of several shapes. A size is that of the table as CSV."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from . import data, engines
from .engines import Bench, Job, Table

NARROW = """
    SELECT n AS id, DATE '2020-01-01' + pick(n, 1, 2000)::INTEGER AS day, word(n, 2) AS town, money(n, 4, 5000) AS amount,
           pick(n, 5, 1000)::INTEGER AS units, pick(n, 6, 10_000_000) / 1e4 AS weight"""
WIDE = "SELECT " + ", ".join(
    [f"pick(n, {salt}, 100_000)::INTEGER", f"money(n, {salt}, 1000)", f"word(n, {salt})"][salt % 3] + f" AS c{salt}"
    for salt in range(300)
)
QUOTED = """
    SELECT n AS id, 'Dear ' || word(n, 1) || ',' || chr(10) || 'order ' || n || ' of "' || word(n, 3) || ' blend", '
           || pick(n, 5, 99) || ' bags, is on its way to ' || word(n, 6) || '.' || chr(10) || 'Thank you.' AS letter"""
FORMATS = ["csv", "jsonl", "parquet", "arrow"]


@dataclass(frozen=True)
class Shape:
    name: str
    select: str
    rows: int
    read: list[str]
    written: list[str]
    files: int = 1

    def table(self, bench: Bench, extension: str) -> Table:
        query = f"{self.select} FROM range({self.rows}) t(n)"
        stem = bench.folder / "".join(filter(str.isalnum, self.name))
        path = data.table(stem, query, extension) if self.files == 1 else data.split(stem, query, extension, self.files)
        return Table("t", path, extension, data.columns(query))


SHAPES = [
    Shape("narrow, 1 MB", NARROW, 23_000, [*FORMATS, "csv.gz", "xlsx"], [*FORMATS, "xlsx", "markdown", "html"]),
    Shape("narrow, 1 GB", NARROW, 21_000_000, [*FORMATS, "csv.gz", "csv.zst"], FORMATS),
    Shape("300 columns, 1 MB", WIDE, 480, FORMATS, FORMATS),
    Shape("300 columns, 1 GB", WIDE, 480_000, FORMATS, FORMATS),
    Shape("quoted lines, 1 MB", QUOTED, 9_500, ["csv", "jsonl"], ["csv", "jsonl"]),
    Shape("quoted lines, 1 GB", QUOTED, 9_000_000, FORMATS, FORMATS),
    Shape("10,000 files", NARROW, 1_000_000, FORMATS, [], files=10_000),
]


def measure_readers(bench: Bench) -> None:
    """Each engine reads every value: it sums the numbers and finds the greatest of the others."""
    engines.heading("Reading")
    for name, shape, extension in cases(bench, "read"):
        table = shape.table(bench, extension)
        terms = [
            f"{'max' if kind in ('VARCHAR', 'DATE') else 'sum'}({column}) AS {column}"
            for column, kind in table.columns.items()
        ]
        engines.query(bench, name, f"SELECT {', '.join(terms)} FROM t", [table])


def measure_writers(bench: Bench) -> None:
    """Each engine copies a Parquet file to a file of another format."""
    engines.heading("Writing")
    for name, shape, extension in cases(bench, "written"):
        tables, out, sql = [shape.table(bench, "parquet")], bench.folder / f"written.{extension}", "SELECT * FROM t"
        db, options = engines.duckdb_over(tables), data.COPY_OPTIONS.get(extension)
        peers: dict[str, Job | None] = {
            "duckdb": partial(db.execute, f"COPY t TO ? ({options})", [str(out)]) if db and options else None,
            "polars": None if extension in ("markdown", "html") else partial(polars_copy, tables[0].path, out),
        }
        bench.race(
            name, bench.planrun(bench.compile(sql, tables), tables, "-o", out, "--format", extension), peers, out
        )
        out.unlink()


def cases(bench: Bench, direction: str) -> list[tuple[str, Shape, str]]:
    named = [(f"{kind}: {shape.name}", shape, kind) for shape in SHAPES for kind in getattr(shape, direction)]
    return sorted((case for case in named if bench.only in case[0]), key=lambda case: case[2])


def polars_copy(source: Path, out: Path) -> None:
    rows = pl.scan_parquet(source)
    match out.suffix:
        case ".csv":
            rows.sink_csv(out)
        case ".jsonl":
            rows.sink_ndjson(out)
        case ".parquet":
            rows.sink_parquet(out, compression="snappy")
        case ".arrow":
            rows.sink_ipc(out, compression="uncompressed")
        case _:
            rows.collect().write_excel(out)
