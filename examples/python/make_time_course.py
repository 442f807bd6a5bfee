"""Simulates the experiment of docs/time-courses.md: six movies of crawling cells under a shaking microscope."""

from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

SIDE, BINS, PERIOD_NS = 128, 64, 12.5
FRAMES, INTERVAL_S, STIMULUS_S = 60, 5, 100
rng = np.random.default_rng(1)


def record(photons: NDArray[np.float64], taus_ns: NDArray[np.float64]) -> NDArray[np.uint8]:
    pixels = np.repeat(np.arange(photons.size), rng.poisson(photons).ravel())
    delays_ns = (rng.exponential(taus_ns.ravel()[pixels]) + rng.normal(1.5, 0.085, pixels.size)) % PERIOD_NS
    cells = pixels * BINS + (delays_ns / PERIOD_NS * BINS).astype(int)
    return np.bincount(cells, minlength=photons.size * BINS).reshape(SIDE, SIDE, BINS).astype(np.uint8)


def movie(resting_ns: float, response_ns: float) -> NDArray[np.uint8]:
    y, x = np.mgrid[:SIDE, :SIDE]
    starts = 26 + 38 * np.array(list(np.ndindex(3, 3))) + rng.uniform(-4, 4, (9, 2))
    speeds, responses_ns = rng.uniform(-0.12, 0.12, (9, 2)), response_ns * rng.normal(1, 0.25, 9)
    frames = []
    for frame in range(FRAMES):
        since = max(frame * INTERVAL_S - STIMULUS_S, 0) / 50
        photons, taus_ns = np.full(y.shape, 0.02), np.full(y.shape, 1.0)
        for (row, column), own_ns in zip(starts + frame * speeds + rng.normal(0, 2, 2), responses_ns, strict=True):
            inside = np.hypot(y - row, x - column) < 9
            photons[inside], taus_ns[inside] = 4, resting_ns + own_ns * since * np.exp(1 - since)
        frames.append(record(photons, taus_ns))
    return np.array(frames)


lines = ["file,condition,day"]
for day, resting_ns in enumerate(rng.normal(2.2, 0.05, 3), 1):
    for condition, response_ns in (("inhibitor", 0.2), ("control", 0.7)):
        with h5py.File(f"{condition}{day}.h5", "w") as file:
            counts = file.create_dataset(
                "counts", data=movie(resting_ns, response_ns), chunks=(1, SIDE, SIDE, BINS), compression="gzip"
            )
            counts.attrs.update(bin_width_ns=PERIOD_NS / BINS, period_ns=PERIOD_NS, frame_interval_s=INTERVAL_S)
        lines.insert(1, f"{condition}{day}.h5,{condition},{day}")
Path("sheet.csv").write_text("\n".join(lines) + "\n")
