"""Runs one job in each engine, and prints a row of times.

planrun is timed as a whole process. A peer is timed inside this one, so its start-up is free.
"""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import duckdb
import polars as pl

from . import data

Job = Callable[[], object]

# A job that takes the engines this long together varies little, and is timed once.
LONG_ROUND_SECONDS = 3


@dataclass(frozen=True)
class Table:
    """A file, or a folder of files, with its declared columns."""

    name: str
    path: Path
    extension: str
    columns: dict[str, str]

    def pattern(self) -> str:
        return str(self.path / "*" if self.path.is_dir() else self.path)

    def declaration(self) -> str:
        return f"CREATE TABLE {self.name} ({', '.join(f'{name} {kind}' for name, kind in self.columns.items())});\n"


@dataclass
class Bench:
    bin: Path
    folder: Path
    runs: int
    only: str

    def planc(self, *arguments: str | Path) -> None:
        subprocess.run([self.bin / "planc", *arguments], check=True)

    def compile(self, sql: str, tables: list[Table], *flags: str | Path) -> Path:
        source = self.folder / "job.sql"
        source.write_text("".join(table.declaration() for table in tables) + sql)
        self.planc("compile", source, *flags)
        return source.with_suffix(".so")

    def planrun(self, image: Path, tables: list[Table], *flags: str | Path) -> list[str | Path]:
        return [self.bin / "planrun", image, *table_flags(tables), *flags]

    def race(
        self, name: str, command: list[str | Path], peers: dict[str, Job | None], out: Path | None = None
    ) -> float | None:
        """Prints each engine's best time, taken in turns. Returns the faster peer's time over planrun's."""
        jobs: dict[str, Job | None] = {"planrun": lambda: subprocess.run(command, check=True), **peers}
        best: dict[str, float] = {}
        memory = peak_mebibytes(command)  # This run also brings the files into the page cache.
        for _ in range(self.runs):
            if sum(best.values()) > LONG_ROUND_SECONDS:
                break
            for engine, job in jobs.items():
                if job:
                    if out:  # Each engine then finds the page cache as the others did.
                        out.unlink(missing_ok=True)
                    start = time.perf_counter()
                    job()
                    best[engine] = min(time.perf_counter() - start, best.get(engine, float("inf")))
        theirs = [seconds for engine, seconds in best.items() if engine != "planrun"]
        ratio = min(theirs) / best["planrun"] if theirs else None
        times = " | ".join(milliseconds(best[engine]) if engine in best else "–" for engine in jobs)
        print(f"| {name} | {times} | {f'{ratio:.1f}x' if ratio else '–'} | {memory} |", flush=True)
        return ratio


def table_flags(tables: list[Table]) -> list[str]:
    return [f"--table={table.name}={table.path}" for table in tables]


def heading(subject: str) -> None:
    print(f"\n| {subject} | planrun, ms | DuckDB, ms | Polars, ms | Speed-up | planrun, MiB |")
    print("|---|--:|--:|--:|--:|--:|")


def summary(name: str, ratios: list[float | None]) -> None:
    if known := [ratio for ratio in ratios if ratio]:
        print(f"| **{name}** | | | | **{geometric_mean(known):.1f}x** | |")


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f}"


def peak_mebibytes(command: list[str | Path]) -> int:
    """A child's peak starts at its parent's, so a small program in between does the measuring."""
    said = subprocess.run(["time", "--format=%M", *command], check=True, stderr=subprocess.PIPE, text=True).stderr
    return round(int(said) / 1024)


def duckdb_over(tables: list[Table]) -> duckdb.DuckDBPyConnection | None:
    """A connection with a view of each table, unless DuckDB needs an extension to read one."""
    db = data.connect()
    for table in tables:
        if table.extension == "parquet":
            db.read_parquet(table.pattern()).create_view(table.name)
        elif table.extension.startswith("csv"):
            db.read_csv(table.pattern(), columns=table.columns, header=True, auto_detect=False).create_view(table.name)
        elif table.extension == "jsonl":
            db.read_json(table.pattern(), columns=table.columns, format="newline_delimited").create_view(table.name)
        else:
            return None
    return db


def polars_over(tables: list[Table]) -> Callable[[str], pl.LazyFrame]:
    """A function that plans a query over the tables."""
    schemas = {table.name: polars_schema(table) for table in tables}

    def scan(table: Table) -> pl.LazyFrame:
        if table.extension.startswith("csv"):
            return pl.scan_csv(table.pattern(), schema=schemas[table.name])
        if table.extension == "jsonl":
            return pl.scan_ndjson(table.pattern(), schema=schemas[table.name])
        if table.extension == "xlsx":
            return pl.read_excel(table.path).lazy()
        return pl.scan_ipc(table.pattern()) if table.extension == "arrow" else pl.scan_parquet(table.pattern())

    return lambda sql: pl.SQLContext({table.name: scan(table) for table in tables}).execute(sql, eager=False)


def polars_schema(table: Table) -> pl.Schema:
    kinds = table.columns
    if table.extension == "jsonl":  # Polars cannot read a JSON number as a decimal.
        kinds = {name: "DOUBLE" if kind.startswith("DECIMAL") else kind for name, kind in kinds.items()}
    nulls = ", ".join(f"NULL::{kind} AS {name}" for name, kind in kinds.items())
    return pl.Schema(data.connect().sql(f"SELECT {nulls}").pl().schema)


def query(bench: Bench, name: str, sql: str, tables: list[Table], *flags: str | Path) -> float | None:
    """Races a query whose result is small, and checks that the engines agree on its number of rows."""
    result = bench.folder / "result.arrow"
    command = bench.planrun(bench.compile(sql, tables, *flags), tables, "-o", result)
    db, plan = duckdb_over(tables), polars_over(tables)

    cached_rows = cache(lambda: pl.read_ipc(result).height)

    def agreeing(count: Callable[[], int]) -> Job:
        def job() -> None:
            if (theirs := count()) != (rows := cached_rows()):
                raise SystemExit(f"{name}: planrun gave {rows} rows, and a peer {theirs}")

        return job

    peers = {
        "duckdb": agreeing(lambda: db.sql(sql).to_arrow_table().num_rows) if db else None,
        "polars": agreeing(lambda: plan(sql).collect(engine="streaming").height),
    }
    return bench.race(name, command, peers)
