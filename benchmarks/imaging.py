"""The companion tools beside scikit-image, NumPy and a camera."""

import json
import subprocess
from functools import partial

import numpy as np
import tifffile
from skimage.restoration import richardson_lucy

from .bench import ROOT, Bench, annflim, best_seconds, one_core, rate
from .table import Row, Rows, times


def compare_deconvolution(bench: Bench, shape: tuple[int, int, int]) -> Rows:
    stack = np.random.default_rng(1).poisson(100, shape).astype(np.float32)
    z, y, x = np.ogrid[-10:11, -6:7, -6:7]
    psf = np.exp(-(z**2) / 18 - (y**2 + x**2) / 6).astype(np.float32)
    tifffile.imwrite(bench.folder / "stack.tif", stack)
    tifffile.imwrite(bench.folder / "psf.tif", psf)
    flags = ("--psf", bench.folder / "psf.tif", "-o", bench.folder / "sharp.tif", "--force", "--iterations")
    one, eleven = (
        best_seconds(partial(annflim, "deconvolve", bench.folder / "stack.tif", *flags, n), 2) for n in (1, 11)
    )
    ours = (eleven - one) / 10
    peer = best_seconds(partial(richardson_lucy, stack, psf / psf.sum(), num_iter=3, clip=False), 2) / 3
    yield Row(
        f"`deconvolve`, {' x '.join(map(str, shape[::-1]))}",
        f"{ours:.2f} s an iteration",
        f"{times(peer / ours)} scikit-image",
    )


def compare_back_projection(bench: Bench) -> Rows:
    signals, sensors = bench.folder / "signals.npy", bench.folder / "sensors.csv"
    geometry = ("--sample-rate", 40e6, "--sound-speed", 1500, "--extent", 0.03, "--size", 1024)
    line = ("backproject", signals, "--sensors", sensors, *geometry, "-o", bench.folder / "image.tif", "--force")
    annflim(*line, "--phantom")

    def peer() -> None:
        per_m = np.float32(40e6 / 1500)
        axis = (np.arange(1024, dtype=np.float32) - 511.5) * np.float32(0.03 / 1024) * per_m
        image = np.zeros((1024, 1024), np.float32)
        places = np.loadtxt(sensors, np.float32, delimiter=",", skiprows=1) * per_m
        for signal, (x, y) in zip(np.load(signals)[0], places, strict=True):
            way = np.sqrt((axis - x) ** 2 + ((axis - y) ** 2)[:, None])
            whole = np.floor(way)
            index = whole.astype(np.intp)
            image += signal[index] + (way - whole) * np.diff(signal)[index]

    def plain_peer() -> None:
        axis = (np.arange(1024) - 511.5) * 0.03 / 1024
        image = np.zeros((1024, 1024))
        for signal, (x, y) in zip(np.load(signals)[0], np.loadtxt(sensors, delimiter=",", skiprows=1), strict=True):
            way = np.sqrt((axis - x) ** 2 + ((axis - y) ** 2)[:, None]) * (40e6 / 1500)
            image += np.interp(way, np.arange(len(signal)), signal)

    peer_s, plain_s = best_seconds(peer, 2), best_seconds(plain_peer, 2)
    signal, sensor = bench.folder / "signal.npy", bench.folder / "sensor.csv"
    np.save(signal, np.load(signals)[0, :1])
    sensor.write_text("\n".join(sensors.read_text().splitlines()[:2]))
    around = best_seconds(partial(annflim, "backproject", signal, "--sensors", sensor, *line[4:]))
    for driven in ("pixel", "sensor"):
        # The peers neither start a program nor write files. With one sensor, the command does little else.
        ours = best_seconds(partial(annflim, *line, "--driven", driven)) - around
        yield Row(
            f"`backproject`, 1024 x 1024, 512 sensors, {driven}-driven",
            f"{ours:.2f} s",
            f"{times(plain_s / ours)} `numpy.interp`; {times(peer_s / ours)} NumPy tuned in float32",
        )


def run(bench: Bench) -> Rows:
    with one_core():
        yield from compare_deconvolution(bench, (103, 271, 256))
        yield from compare_deconvolution(bench, (45, 512, 512))
        yield from compare_back_projection(bench)
    lines = subprocess.run(
        ROOT / "build" / "benchmarks" / "annflim-cell-stream", capture_output=True, check=True
    ).stdout
    unpaced, paced = map(json.loads, lines.splitlines())
    yield Row(
        f"`cells` in memory on all cores, {unpaced['rows_per_frame']:.1g} cells a frame",
        rate(unpaced["frames_per_s"], "frames"),
        f"{times(unpaced['frames_per_s'] / 140_000)} the camera",
    )
    yield Row(
        "The same at the camera's 140,000 frames/s",
        f"{1e3 * paced['median_s']:.1f} ms from frame to row",
        f"All within {1e3 * paced['most_s']:.1f} ms, over 5 s",
    )
