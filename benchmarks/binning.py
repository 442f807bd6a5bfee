"""Adaptive binning of a dim scan, beside the wavelet filter of the phasor tools."""

from functools import partial

import numpy as np
import ptufile
from phasorpy.filter import phasor_filter_pawflim
from phasorpy.phasor import phasor_from_signal

from .bench import BINS, MODEL, PERIOD_NS, Bench, annflim, best_seconds, one_core, row


def run(bench: Bench) -> None:
    bright, scan = np.load(bench.image(512)), bench.folder / "dim.ptu"
    counts = np.random.default_rng(1).binomial(bright, 10 / bright.sum(-1).mean()).astype(np.uint16)
    ptufile.imwrite(scan, counts, PERIOD_NS * 1e-9, PERIOD_NS / BINS * 1e-9)

    def peer() -> None:
        with ptufile.PtuFile(scan) as file:
            signal = file.decode_image(frame=-1, channel=0).squeeze()
        mean, real, imaginary = phasor_from_signal(signal, axis=-1, harmonic=[1, 2])
        phasor_filter_pawflim(BINS * mean, real, imaginary, levels=3, sigma=3, harmonic=[1, 2])

    fit = partial(annflim, "fit", scan, "--model", MODEL, "--bin", "auto", "-o", bench.folder / "dim.h5", "--force")
    with one_core():
        seconds = best_seconds(fit)
        against = f"{best_seconds(peer, 3) / seconds:.1f} times PhasorPy with pawFLIM"
        row("The whole `fit --bin auto`, a PTU file of 512 x 512 pixels of 10 photons", f"{seconds:.2f} s", against)
        row("The same with `--refine`", f"{best_seconds(partial(fit, '--refine'), 2):.1f} s")
