"""Memory and time against the size of the input. This needs 9 GiB in the temporary folder."""

import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import ptufile
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from .bench import BINS, MODEL, PERIOD_NS, Bench, annflim, best_seconds, command, one_core, peak_bytes
from .table import Row, Rows, times

MIB = 2**20


def write_repeated(path: Path, tile: Path, down: int, across: int) -> None:
    counts = np.tile(np.load(tile), (1, across, 1))
    shape = (down * len(counts), *counts.shape[1:])
    with path.open("wb") as file:
        write_array_header_1_0(file, {"descr": dtype_to_descr(counts.dtype), "fortran_order": False, "shape": shape})
        for _ in range(down):
            counts.tofile(file)


def peak_of(*arguments: object) -> int:
    # The peak that the system reports after the exit would include this process's own, from before the start.
    peak = 0
    with subprocess.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_bytes(process))
            time.sleep(0.002)
    if process.returncode != 0:
        raise SystemExit(f"annflim {arguments[0]} failed")
    return peak


def run(bench: Bench) -> Rows:
    large, tile = bench.folder / "large.npy", bench.folder / "tile.npy"
    result = ("--device", "cpu", "-o", bench.folder / "large.h5", "--force")
    timing = ("--bin-width", PERIOD_NS / 1024, "--period", PERIOD_NS, "--irf", "gaussian:1.5:0.2")
    annflim("synth", "--phantom", "ramp", "--bins", 1024, *timing, "--photons", 1000, "--size", 64, "-o", tile)
    write_repeated(large, tile, 32, 32)
    for label, flags in (("", ()), (" and `--bin 2`", ("--bin", "2"))):
        peak = peak_of("fit", large, "--method", "mle", *timing, *flags, *result)
        yield Row(f"2048 x 2048 x 1024 counts by `mle`{label}", f"{peak / MIB:.0f} MiB", "The file has 8,192 MiB")

    seconds = []
    for copies in (1, 10):
        write_repeated(large, bench.image(512), copies, 1)
        with one_core():
            seconds.append(best_seconds(partial(annflim, "fit", large, "--model", MODEL, *result)))
    large.unlink()
    yield Row(
        "`fit` of ten times 512 x 512 pixels",
        f"{seconds[1]:.2f} s",
        f"{times(10 * seconds[0] / seconds[1])} the rate of one",
    )

    scan = bench.folder / "long.ptu"
    ptufile.imwrite(scan, np.load(bench.image(512)), PERIOD_NS * 1e-9, PERIOD_NS / BINS * 1e-9)
    for label, flags in (("", ()), (" with `--memory 32M`", ("--memory", "32M"))):
        peak = peak_of("fit", scan, "--model", MODEL, *flags, *result)
        against = f"The file has {scan.stat().st_size / MIB:,.0f} MiB, and its cube {512**2 * BINS * 2 // MIB}"
        yield Row(f"`fit` of a PTU file{label}", f"{peak / MIB:.0f} MiB", against)
    scan.unlink()

    scan, model = bench.dim_scan(2048, 4096)
    peak = peak_of("fit", scan, "--model", model, "--bin", 2, *result)
    yield Row(
        "`fit --bin 2` of a PTU file of 2048 x 2048 pixels of 10 photons in 4,096 bins",
        f"{peak / MIB:.0f} MiB",
        f"{times(2**30 / peak)} under 1 GiB; its cube has 32 GiB",
    )
    scan.unlink()
