"""Prints the rows of the table in docs/performance.md."""

import argparse
import tempfile
from pathlib import Path

from . import cameras, dim_scans, files, fitting, imaging, live, memory, series, study, viewer
from .bench import Bench

PARTS = {
    "fitting": fitting.run,
    "dim": dim_scans.run,
    "cameras": cameras.run,
    "files": files.run,
    "memory": memory.run,
    "series": series.run,
    "study": study.run,
    "viewer": viewer.run,
    "live": live.run,
    "imaging": imaging.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/run bench")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        print(bench.machine(), "", "| What | annflim | Against |", "|---|---|---|", sep="\n", flush=True)
        for part in parts:
            PARTS[part](bench)


main()
