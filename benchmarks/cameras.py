"""A gated SPAD array, from counts in memory to finished maps."""

from .bench import Bench, annflim
from .table import Row, Rows, times

SIDE = 512
GATES = 16
LIMIT_PER_SECOND = 30


def run(bench: Bench) -> Rows:
    table, image = bench.folder / "gates.csv", bench.folder / "gated.h5"
    table.write_text("start,width\n" + "".join(f"{gate * 25 / GATES},6\n" for gate in range(GATES)))
    instrument = ("--period", 25, "--irf", "gaussian:8:0.4")
    annflim("synth", "--phantom", "bars", "--size", SIDE, "--gates", table, *instrument, "--photons", 1000, "-o", image)
    for label, flags in (
        ("no flag", ()),
        ("`--method phasor`", ("--method", "phasor")),
        ("`--method mle`", ("--method", "mle")),
    ):
        frames = annflim("bench", image, *instrument, *flags, "--device", "cpu")["pixels_per_second"] / SIDE**2
        yield Row(
            f"Gates, {label}",
            f"{frames:.3g} frames/s",
            f"{times(frames / LIMIT_PER_SECOND)} a camera of {LIMIT_PER_SECOND}",
        )
