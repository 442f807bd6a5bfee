"""What surrounds the kernels: start-up, and decoding photons."""

import subprocess
from functools import partial

import numpy as np
import ptufile

from .bench import BINS, PERIOD_NS, Bench, annflim, best_seconds, command, one_core, rate
from .table import Row, Rows, times


def run(bench: Bench) -> Rows:
    counts, scan = np.load(bench.image(256)), bench.folder / "scan.ptu"
    ptufile.imwrite(scan, counts, PERIOD_NS * 1e-9, PERIOD_NS / BINS * 1e-9)

    def peer() -> None:
        with ptufile.PtuFile(scan) as file:
            np.save(bench.folder / "peer.npy", file.decode_image(frame=-1))

    with one_core():
        seconds = best_seconds(partial(annflim, "convert", scan, "-o", bench.folder / "ours.npy", "--force"))
        yield Row(
            "PTU to `.npy`",
            rate(counts.sum() / seconds, "photons"),
            f"{times(best_seconds(peer) / seconds)} ptufile",
        )
        seconds = best_seconds(partial(subprocess.run, command("--version"), capture_output=True, check=True), 20)
        yield Row("Start-up", f"{1e3 * seconds:.0f} ms")
