"""A plate of 2,000 files, and a comparison of its 100,000 cells."""

import time
from functools import partial

import numpy as np

from .bench import BINS, MODEL, PERIOD_NS, Bench, annflim, best_seconds, row
from .memory import MIB, peak_of

FILES = 2000
CELLS_ACROSS, CELLS_DOWN, CELL_PITCH = 10, 5, 4


def run(bench: Bench) -> None:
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
    what = f"`fit` of {FILES:,} files of 20 x 40 pixels and 50 regions, on all cores"
    row(what, f"{of_all / MIB:.0f} MiB, in {time.perf_counter() - started:.0f} s", f"{of_one / MIB:.0f} MiB for one")
    compare = partial(annflim, "compare", folder / "all", "--replicate", "dish", "-o", folder / "study.html", "--force")
    seconds = best_seconds(compare, 2)
    row(
        f"`compare` of their {FILES * int(labels.max()):,} regions",
        f"{seconds:.1f} s",
        f"{seconds / 10:.2f} of the limit of 10 s",
    )
