"""How whole commands scale over threads."""

import os
from functools import partial

import numpy as np

from .bench import BINS, MODEL, Bench, annflim, best_seconds
from .table import Row, Rows, times


def run(bench: Bench) -> Rows:
    cores = len(os.sched_getaffinity(0))
    if cores == 1:
        return
    cases = {
        "The dim scan with no flag": (bench.dim_scan(512, BINS)[0],),
        "A dim scan of 1024 x 1024 pixels with no flag": (bench.dim_scan(1024, BINS)[0],),
        "A bright cube of 1024 x 1024 pixels with a model": (bench.image(1024), "--model", MODEL),
        "That cube with `--refine`": (bench.image(1024), "--model", MODEL, "--refine"),
    }
    for label, flags in cases.items():
        fit = partial(annflim, "fit", *flags, "--device", "cpu", "-o", bench.folder / "threads.h5", "--force")
        # In turns, so that other work on the host slows both alike.
        runs = [[best_seconds(partial(fit, "--threads", count), 1) for count in (1, cores)] for _ in range(5)]
        one, shared = np.min(runs, axis=0)
        serial = (cores * shared / one - 1) / (cores - 1)
        yield Row(label, f"{shared:.2f} s", f"{times(one / shared)} one thread; a serial fraction of {serial:.2f}")
