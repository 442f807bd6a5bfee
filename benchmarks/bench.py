"""What the benchmarks share: the program, a test image, and the clock."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "build" / "bin" / "annflim"
CONFIG = ROOT / "configs" / "nadh-80mhz.json"
MODEL = ROOT / "models" / "nadh-80mhz.safetensors"
BINS = 256
PERIOD_NS = 12.5


def command(*arguments: object) -> list[str]:
    return [str(PROGRAM), *map(str, arguments)]


def annflim(*arguments: object) -> dict[str, Any]:
    """Runs a command, and returns the last line that it prints as JSON."""
    done = subprocess.run(command(*arguments, "--json"), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    outcome: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return outcome


def best_seconds(work: Callable[[], object], runs: int = 5) -> float:
    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(timed() for _ in range(runs))


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Holds this process and those that it starts to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def held_to_avx2() -> Iterator[None]:
    """Holds the programs that this process starts, but no peer."""
    with mock.patch.dict(
        os.environ, LD_PRELOAD=str((ROOT / "build/benchmarks/libhold-to-avx2.so").resolve(strict=True))
    ):
        yield


def peak_bytes(process: "subprocess.Popen[Any]") -> int:
    """The most memory that a running process has held."""
    for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
        if line.startswith("VmHWM"):
            return int(line.split()[1]) * 1024
    return 0


def rate(per_second: float, things: str = "pixels") -> str:
    rounded = float(f"{per_second:.3g}")
    return f"{rounded / 1e6:g} million {things}/s" if rounded >= 1e6 else f"{rounded:,.0f} {things}/s"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def image(self, side: int) -> Path:
        """Pixels of 1,000 photons from two lifetimes, as .npy."""
        path = self.folder / f"image{side}.npy"
        if not path.exists():
            annflim("synth", "--phantom", "ramp", "--config", CONFIG, "--photons", 1000, "--size", side, "-o", path)
        return path

    def quick_model(self, data: Path, *flags: object) -> Path:
        """Of the default size. Its speed does not depend on its training."""
        path = self.folder / f"{data.stem}.safetensors"
        annflim("train", "--like", data, *flags, "--bin", 2, "--steps", 2000, "--points", 4096, "-o", path)
        return path

    def dim_scan(self, side: int, bins: int) -> tuple[Path, Path]:
        """A PTU file of one frame with 10 photons a pixel, and a model for it."""
        path = self.folder / f"dim{side}x{bins}.ptu"
        if not path.exists():
            irf = ("--irf", "gaussian:1.5:0.2")
            timing = ("--bins", bins, "--bin-width", PERIOD_NS / bins, "--period", PERIOD_NS, *irf)
            pace = ("--frame-rate", 0.25, "--duration", 4, "--photon-rate", 10 * side**2 / 4)
            annflim("synth", "--phantom", "bars", "--size", side, *timing, *pace, "-o", path)
            self.quick_model(path, *irf)
        return path, path.with_suffix(".safetensors")

    def machine(self) -> str:
        figures = annflim("bench", self.image(1024), "--model", MODEL, "--threads", 1, "--device", "cpu")
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), "Unknown")
        return (
            f"{name}, {len(os.sched_getaffinity(0))} cores, {figures['simd']}. One core peaks at "
            f"{figures['core_fma_peak_per_second'] / 1e9:.0f} G multiply-adds/s, and reads "
            f"{figures['core_read_pixels_per_second'] * BINS * 2 / 1e9:.0f} GB/s."
        )
