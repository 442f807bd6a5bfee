"""Whole commands on scans of ten photons a pixel, beside the phasor tools."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import ptufile
import sdtfile
from numpy.typing import NDArray
from phasorpy.filter import phasor_filter_median, phasor_filter_pawflim
from phasorpy.phasor import phasor_from_signal

from .bench import BINS, Bench, annflim, best_seconds, held_to_avx2, one_core
from .table import Row, Rows, times


def decode(scan: Path) -> NDArray[np.uint16]:
    with ptufile.PtuFile(scan) as file:
        return np.asarray(file.decode_image(frame=-1, channel=0).squeeze())


def median_filtered(counts: NDArray[np.uint16]) -> None:
    phasor_filter_median(*phasor_from_signal(counts, axis=-1), size=5)


def wavelet_filtered(counts: NDArray[np.uint16]) -> None:
    mean, real, imaginary = phasor_from_signal(counts, axis=-1, harmonic=[1, 2])
    phasor_filter_pawflim(BINS * mean, real, imaginary, levels=3, sigma=3, harmonic=[1, 2])


def compare(bench: Bench, what: str, flags: tuple[object, ...], peer: Callable[[], object], peer_name: str) -> Row:
    fit = partial(
        annflim,
        "fit",
        *flags,
        *(("--min-photons", 1) if len(flags) > 1 else ()),
        "-o",
        bench.folder / "dim.h5",
        "--force",
    )
    with one_core():
        with held_to_avx2():
            seconds = best_seconds(fit, 7)
        return Row(what, f"{seconds:.2f} s", f"{times(best_seconds(peer, 3) / seconds)} {peer_name}")


def compare_scan(bench: Bench, bins: int) -> Row:
    scan, model = bench.dim_scan(512, bins)
    return compare(
        bench,
        f"A model and `--bin 2`, in {bins:,} bins",
        (scan, "--model", model, "--bin", 2),
        lambda: median_filtered(decode(scan)),
        "ptufile and PhasorPy",
    )


def compare_real_image(bench: Bench, data: Path) -> Row:
    image = data / "nadh.sdt"
    model = bench.quick_model(image, "--irf", data / "nadh_irf.sdt")
    return compare(
        bench,
        "The same for a real image, `nadh.sdt`",
        (image, "--model", model, "--bin", 2),
        lambda: median_filtered(sdtfile.SdtFile(image).data[1]),
        "sdtfile and PhasorPy",
    )


def run(bench: Bench) -> Rows:
    scan, model = bench.dim_scan(512, BINS)
    what = f"The whole `fit` with no flag, a PTU file of 512 x 512 pixels of 10 photons in {BINS} bins"
    yield compare(bench, what, (scan,), lambda: wavelet_filtered(decode(scan)), "PhasorPy with pawFLIM")
    flags = (scan, "--model", model, "--bin", "auto")
    yield compare(
        bench, "A model and `--bin auto`", flags, lambda: wavelet_filtered(decode(scan)), "PhasorPy with pawFLIM"
    )
    yield compare_scan(bench, BINS)
    yield compare_scan(bench, 4 * BINS)
    if data := os.environ.get("ANNFLIM_TEST_DATA"):
        yield compare_real_image(bench, Path(data))
    with one_core(), held_to_avx2():
        seconds = best_seconds(partial(annflim, "fit", *flags, "--refine", "-o", bench.folder / "dim.h5", "--force"), 2)
    yield Row("A model and `--bin auto --refine`", f"{seconds:.1f} s")
