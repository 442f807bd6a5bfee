"""Prints the table of docs/performance.md, and fails if a ratio has fallen by a quarter from the one there."""

import argparse
import sys
import tempfile
from pathlib import Path

from . import cameras, dim_scans, files, fitting, imaging, live, memory, series, study, threads, viewer
from .bench import Bench
from .table import MANUAL, Row, fallen, read_rows, unrecorded

PARTS = {
    "dim": ("Dim scans", dim_scans.run),
    "fitting": ("Bright pixels", fitting.run),
    "threads": ("Whole commands on all cores", threads.run),
    "cameras": ("A camera of 512 x 512 pixels and 16 gates, on all cores", cameras.run),
    "files": ("Files", files.run),
    "memory": ("Memory", memory.run),
    "study": ("Batches", study.run),
    "series": ("A time series, on all cores", series.run),
    "viewer": ("The viewer, with 512 x 512 pixels and a network, on all cores", viewer.run),
    "live": ("`watch` at 30 frames a second, on all cores", live.run),
    "imaging": ("Companion tools", imaging.run),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/run bench")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    measured = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        print(bench.machine(), "", Row("What", "annflim", "Against"), "|---|---|---|", sep="\n", flush=True)
        for title, run in map(PARTS.__getitem__, parts):
            print(Row(f"**{title}**"))
            for row in run(bench):
                print(row, flush=True)
                measured.append(row)
    recorded = read_rows(MANUAL.read_text(encoding="utf-8"))
    print("", *(f"docs/{MANUAL.name} has no figure for: {what}" for what in unrecorded(measured, recorded)), sep="\n")
    if findings := fallen(measured, recorded):
        sys.exit("\n".join(findings))
    print(f"No ratio has fallen by a quarter from docs/{MANUAL.name}.")


main()
