"""Simulates a small metabolic imaging study, for trying docs/studies.md: python make_plate.py

It writes sheet.csv and 16 files of two channels, with about ten photons a pixel. The drug frees NAD(P)H, which shortens
its mean lifetime from 1.03 to 0.82 ns, and lowers the redox ratio from 0.40 to 0.33.
"""

from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

SIDE, BINS, PERIOD_NS = 128, 256, 12.5
rng = np.random.default_rng(1)


def place_cells(count: int) -> list[NDArray[np.float64]]:
    """The brightness of each: a disc with a dim nucleus. Some touch."""
    y, x = np.mgrid[:SIDE, :SIDE]
    discs: list[tuple[NDArray[np.float64], float]] = []
    while len(discs) < count:
        centre, radius = rng.uniform(13, SIDE - 13, 2), rng.uniform(8, 12)
        if all(np.hypot(*(centre - other)) > 0.95 * (radius + its) for other, its in discs):
            discs.append((centre, radius))
    distances = [np.hypot(y - centre[0], x - centre[1]) / radius for centre, radius in discs]
    return [rng.uniform(0.8, 1.2) * np.select([distance < 0.45, distance < 1], [0.5, 1]) for distance in distances]


def record(counts: NDArray[np.uint16], photons: NDArray[np.float64], fraction1: float, taus_ns: list[float]) -> None:
    """Adds photons one by one."""
    pixels = np.repeat(np.arange(SIDE * SIDE), rng.poisson(photons).ravel())
    shares = np.multiply([fraction1, 1 - fraction1], taus_ns)
    delays = rng.exponential(rng.choice(taus_ns, pixels.size, p=shares / shares.sum()))
    delays += rng.normal(1.5, 0.2 / 2.355, pixels.size)
    np.add.at(counts.reshape(-1, BINS), (pixels, (delays % PERIOD_NS / PERIOD_NS * BINS).astype(int)), 1)


def write_field(name: str, free_nadh: float, redox: float) -> None:
    counts = rng.poisson(0.1 / BINS, (2, SIDE, SIDE, BINS)).astype(np.uint16)
    for cell in place_cells(14):
        own_redox = rng.normal(redox, 0.02)
        record(counts[0], 20 * (1 - own_redox) * cell, rng.normal(free_nadh, 0.02), [0.4, 2.5])
        record(counts[1], 20 * own_redox * cell, rng.normal(0.75, 0.02), [0.35, 2.7])
    with h5py.File(name, "w") as file:
        stored = file.create_dataset("counts", data=counts, compression="gzip", compression_opts=1)
        stored.attrs.update(bin_width_ns=PERIOD_NS / BINS, period_ns=PERIOD_NS, pixel_size_um=0.6)


def main() -> None:
    rows = ["file,condition,dish,axes"]
    for condition, free_nadh, redox in (("control", 0.7, 0.4), ("drug", 0.8, 0.33)):
        for dish in range(1, 5):
            of_dish = rng.normal(free_nadh, 0.012), rng.normal(redox, 0.012)
            for field in "ab":
                name = f"{condition}{dish}{field}.h5"
                write_field(name, *of_dish)
                rows.append(f"{name},{condition},{condition}{dish},CYXH")
    Path("sheet.csv").write_text("\n".join(rows) + "\n")


main()
