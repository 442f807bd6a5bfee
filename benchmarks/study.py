"""A plate of 2,000 files, a comparison of its 100,000 cells, and what a file costs beyond its pixels."""

import time
from functools import partial

import numpy as np

from .bench import BINS, MODEL, PERIOD_NS, Bench, annflim, best_seconds, one_core
from .memory import MIB, peak_of
from .table import Row, Rows, times

FILES = 2000
CELLS_ACROSS, CELLS_DOWN, CELL_PITCH = 10, 5, 4


def compare_tiny_files(bench: Bench) -> Row:
    folder = bench.folder / "tiny"
    folder.mkdir()
    fields = np.load(bench.image(512)).reshape(-1, 32, 32, BINS)[:200]
    for index, field in enumerate(fields):
        np.save(folder / f"{index}.npy", field)
    np.save(bench.folder / "joined.npy", fields.reshape(-1, 32, BINS))
    timing = ("--bin-width", PERIOD_NS / BINS, "--period", PERIOD_NS, "--irf", "gaussian:1.5:0.2")
    fit = partial(
        annflim, "fit", "--method", "mle", "--components", 1, "--bin", 0, *timing, "--device", "cpu", "--force"
    )
    with one_core():
        apart = best_seconds(partial(fit, folder, "-o", f"{folder}-results/"), 3)
        joined = best_seconds(partial(fit, bench.folder / "joined.npy", "-o", bench.folder / "joined.h5"), 3)
    return Row(
        "`fit` of 200 files of 32 x 32 pixels",
        f"{apart:.1f} s",
        f"{times(joined / apart)} the rate of their pixels in one file",
    )


def run(bench: Bench) -> Rows:
    """The fields are small and their cells are given, so that it takes minutes: what grows with a batch is the same."""
    folder = bench.folder / "plate"
    folder.mkdir()
    rng = np.random.default_rng(1)
    labels = np.arange(1, CELLS_DOWN * CELLS_ACROSS + 1).reshape(CELLS_DOWN, CELLS_ACROSS)
    labels = np.kron(labels, np.ones((CELL_PITCH, CELL_PITCH), np.uint16)).astype(np.uint16)
    np.save(folder / "labels.npy", labels)
    bright = np.load(bench.image(64))[: labels.shape[0], : labels.shape[1]]
    for kind in range(20):
        np.save(folder / f"kind{kind}.npy", rng.binomial(bright, 0.2).astype(np.uint16))
    lines = ["file,condition,dish"]
    for index in range(FILES):
        (folder / f"field{index}.npy").symlink_to(folder / f"kind{rng.integers(20)}.npy")
        lines.append(f"field{index}.npy,condition{index % 8},dish{index % 40}")
    (folder / "all.csv").write_text("\n".join(lines))
    (folder / "one.csv").write_text("\n".join(lines[:2]))

    flags = ("--model", MODEL, "--bin-width", PERIOD_NS / BINS, "--regions", folder / "labels.npy", "--device", "cpu")
    of_one = peak_of("fit", folder / "one.csv", *flags, "-o", f"{folder}/one/")
    started = time.perf_counter()
    of_all = peak_of("fit", folder / "all.csv", *flags, "-o", f"{folder}/all/")
    seconds = time.perf_counter() - started
    what = f"`fit` of {FILES:,} files of 20 x 40 pixels and 50 regions, on all cores"
    yield Row(
        what,
        f"{seconds:.0f} s and {of_all / MIB:.0f} MiB",
        f"{times(60 / seconds)} under 60 s; one file takes {of_one / MIB:.0f} MiB",
    )
    compare = partial(annflim, "compare", folder / "all", "--replicate", "dish", "-o", folder / "study.html", "--force")
    seconds = best_seconds(compare, 2)
    yield Row(
        f"`compare` of their {FILES * int(labels.max()):,} regions",
        f"{seconds:.1f} s",
        f"{times(10 / seconds)} under 10 s",
    )
    yield compare_tiny_files(bench)
