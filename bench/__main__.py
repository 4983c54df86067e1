"""Prints the tables of docs/performance.md. Run it from the top of the repository, on an idle machine."""

import argparse
from pathlib import Path

from . import files, reports
from .engines import Bench

PARTS = {"reports": reports.measure, "readers": files.measure_readers, "writers": files.measure_writers}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--only", default="", help="run only the rows whose name holds this")
    parser.add_argument("--runs", type=int, default=3, help="each engine keeps its best of so many")
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="the folder of planc and planrun")
    parser.add_argument("--folder", type=Path, default=Path("out/bench"), help="where data is generated, once")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    bench = Bench(arguments.bin.resolve(), arguments.folder.resolve(), arguments.runs, arguments.only)
    for part in arguments.parts or PARTS:
        PARTS[part](bench)


main()
