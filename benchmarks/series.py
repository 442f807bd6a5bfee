"""A long series of crawling cells under a shaking microscope: aligned, tracked and fitted."""

import csv
import time
from pathlib import Path

import numpy as np
import ptufile

from .bench import BINS, PERIOD_NS, Bench
from .memory import MIB, peak_of
from .table import Row, Rows, times

SIDE, FRAMES, CELLS_ACROSS = 512, 200, 10
LIMIT_S, LIMIT_MIB = 60, 1024


def write_scan(path: Path) -> None:
    rng = np.random.default_rng(1)
    starts = 40 + 48 * np.array(list(np.ndindex(CELLS_ACROSS, CELLS_ACROSS))) + rng.uniform(-4, 4, (CELLS_ACROSS**2, 2))
    speeds, taus_ns = rng.uniform(-0.03, 0.03, starts.shape), rng.uniform(1.5, 3, len(starts))
    counts = np.zeros((SIDE, SIDE, 1, BINS), np.uint8)
    with ptufile.PtuWriter(path, counts.shape, PERIOD_NS * 1e-9, PERIOD_NS / BINS * 1e-9, 2e-5) as file:
        for frame in range(FRAMES):
            # Two photons in each pixel of a cell.
            cells = np.repeat(np.arange(len(starts)), 900)
            offsets = 12 * np.sqrt(rng.random(cells.size)) * np.exp(2j * np.pi * rng.random(cells.size))
            places = (starts + frame * speeds + rng.normal(0, 3, 2))[cells] + np.c_[offsets.real, offsets.imag]
            delays_ns = (rng.exponential(taus_ns[cells]) + rng.normal(1.5, 0.085, cells.size)) % PERIOD_NS
            where = (*np.clip(places, 0, SIDE - 1).astype(int).T, 0, (delays_ns / PERIOD_NS * BINS).astype(int))
            np.add.at(counts, where, 1)
            file.write(counts)
            counts[where] = 0


def run(bench: Bench) -> Rows:
    scan, result = bench.folder / "series.ptu", bench.folder / "series.h5"
    write_scan(scan)
    started = time.perf_counter()
    peak = peak_of(
        "fit", scan, "--align", "--frames-per-image", 1, "--regions", "auto", "--device", "cpu", "-o", result
    )
    seconds = time.perf_counter() - started
    with result.with_suffix(".regions.csv").open(encoding="utf-8-sig") as file:
        whole = sum(cell["images"] == str(FRAMES) for cell in csv.DictReader(file))
    yield Row(
        f"{FRAMES} frames of {SIDE} x {SIDE} pixels aligned, tracked and each fitted",
        f"{seconds:.0f} s and {peak / MIB:.0f} MiB; {whole} of {CELLS_ACROSS**2} tracks are whole",
        f"{times(LIMIT_S / seconds)} under {LIMIT_S} s; {times(LIMIT_MIB * MIB / peak)} under 1 GiB",
    )
    result.unlink()
