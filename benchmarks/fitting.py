"""Networks beside ONNX Runtime, and fitters beside FLIMLib."""

from functools import partial
from pathlib import Path
from typing import Any

import flimlib
import h5py
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .bench import BINS, CONFIG, MODEL, PERIOD_NS, Bench, annflim, best_seconds, one_core, rate
from .table import Row, Rows, times

NETWORK = ("--model", MODEL)


def measure(image: Path, *flags: object, threads: int = 1) -> dict[str, Any]:
    return annflim("bench", image, *flags, "--threads", threads, "--device", "cpu")


def method(name: str) -> tuple[object, ...]:
    one_lifetime = name in ("iem", "cmm", "phasor")
    timing = ("--bin-width", PERIOD_NS / BINS, "--period", PERIOD_NS, "--irf", "gaussian:1.5:0.2")
    return ("--method", name, *(timing if one_lifetime else ("--config", CONFIG)))


def compare_network(bench: Bench) -> Rows:
    image, graph = bench.image(1024), bench.folder / "model.onnx"
    annflim("export", MODEL, "-o", graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)

    def infer(counts: NDArray[np.uint16], batch: int) -> list[NDArray[np.float32]]:
        batches = np.split(counts.reshape(-1, BINS), counts.size // BINS // batch)
        outputs = [session.run(None, {"counts": part.astype(np.float32)}) for part in batches]
        return [np.concatenate(pieces) for pieces in zip(*outputs, strict=True)]

    counts = np.load(image)
    seconds, batch = min((best_seconds(partial(infer, counts, size), 3), size) for size in (256, 1024, 4096, 16384))
    peer = 1024**2 / seconds
    ours = measure(image, *NETWORK)
    speed = ours["pixels_per_second"]
    yield Row(
        "Default network",
        rate(speed),
        f"{times(speed / peer)} ONNX Runtime; {ours['share_of_fma_peak']:.0%} of the multiply-add peak",
    )
    if ours["simd"] != "AVX2":
        speed = measure(image, *NETWORK, "--avx2")["pixels_per_second"]
        yield Row("That network, held to AVX2", rate(speed), f"{times(speed / peer)} ONNX Runtime, which is not held")

    def script() -> None:
        with h5py.File(bench.folder / "script.h5", "w") as result:
            for output, values in zip(session.get_outputs(), infer(np.load(image), batch), strict=True):
                result[output.name] = values

    seconds = best_seconds(
        partial(annflim, "fit", image, *NETWORK, "--device", "cpu", "-o", bench.folder / "fit.h5", "--force")
    )
    yield Row(
        "The whole `fit`, 1024 x 1024",
        f"{seconds:.2f} s",
        f"{times(best_seconds(script) / seconds)} a warm NumPy, ONNX Runtime and h5py script",
    )


def flimlib_rate(image: Path) -> float:
    irf = np.loadtxt(image.with_suffix(".irf.txt"), skiprows=1, usecols=1)
    lit = np.flatnonzero(irf > 1e-4 * irf.max())
    decays = np.load(image)[::64, :, lit[0] :].reshape(-1, BINS - lit[0]).astype(np.float32)
    start = np.tile(np.array([0.1, 0, 0.5, 0, 2.75], np.float32), (len(decays), 1))
    start[:, 1] = start[:, 3] = decays.max(axis=1) / 2
    pulse = irf[lit[0] : lit[-1] + 1] / irf.sum()
    unwanted = {f"compute_{name}": False for name in ("fitted", "residuals", "alpha", "erraxes")}

    def fit() -> None:
        flimlib.GCI_marquardt_fitting_engine(
            PERIOD_NS / BINS, decays, start.copy(), instr=pulse, noise_type="NOISE_MLE", **unwanted
        )

    return len(decays) / best_seconds(fit, 3)


def compare_fitters(bench: Bench) -> Rows:
    image = bench.image(256)
    peer = flimlib_rate(image)
    cases = {"Network and `--refine`": (*NETWORK, "--refine"), "`mle`": method("mle")}
    for label, flags in cases.items():
        ours = measure(image, *flags)
        yield Row(label, rate(ours["pixels_per_second"]), f"{times(ours['pixels_per_second'] / peer)} FLIMLib")
        if ours["simd"] != "AVX2":
            speed = measure(image, *flags, "--avx2")["pixels_per_second"]
            yield Row(f"{label}, held to AVX2", rate(speed), f"{times(speed / peer)} FLIMLib")
    for name in ("lsir", "lsm", "global", "laguerre"):
        speed = measure(image, *method(name))["pixels_per_second"]
        yield Row(f"`{name}`", rate(speed), f"{times(speed / peer)} FLIMLib")
    large = bench.image(512)
    for label, flags in cases.items():
        seconds = best_seconds(
            partial(annflim, "fit", large, *flags, "--device", "cpu", "-o", bench.folder / "fit.h5", "--force"), 3
        )
        yield Row(
            f"{label}, the whole `fit` of 512 x 512", f"{seconds:.2f} s", f"{times(512**2 / seconds / peer)} FLIMLib"
        )
    for name in ("phasor", "bcmm", "iem", "cmm"):
        ours = measure(bench.image(1024), *method(name))
        share = ours["pixels_per_second"] / ours["core_read_pixels_per_second"]
        yield Row(f"`{name}`", rate(ours["pixels_per_second"]), f"{times(share)} the rate of merely reading")


def run(bench: Bench) -> Rows:
    with one_core():
        yield from compare_network(bench)
        yield from compare_fitters(bench)
    for label, side, flags in (("Network", 1024, NETWORK), ("`mle`", 256, method("mle"))):
        runs = [
            [measure(bench.image(side), *flags, threads=count)["pixels_per_second"] for count in (1, 2)]
            for _ in range(4)
        ]
        one, two = np.max(runs, axis=0)
        yield Row(f"{label} on two threads", rate(two), f"{times(two / one)} one thread")
