import pickle
import re
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import dask.array
import h5py
import numpy as np
import pytest

import annflim

ROOT = Path(__file__).resolve().parents[3]
MODEL = ROOT / "models" / "nadh-80mhz.safetensors"
pytestmark = pytest.mark.filterwarnings("ignore::annflim.FitWarning")


@pytest.fixture
def image(program):
    program("synth", "--phantom", "cells", "--size", 40, "-o", "cells.h5")
    return annflim.read("cells.h5")


def assert_same_maps(result, expected):
    assert set(result) == set(expected)
    for name in result:
        np.testing.assert_array_equal(result[name], expected[name], err_msg=name)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": MODEL, "bin": 1},
        {"model": MODEL, "bin": "auto"},
        {"model": MODEL, "refine": True},
        {"method": "mle", "irf": "cells.irf.txt", "tau1": (0.2, 0.8), "min_photons": 100},
        {"method": "phasor", "tail": True},
        {"method": "global", "irf": "auto"},
    ],
)
def test_a_fit_gives_the_commands_numbers(program, image, settings):
    words = {name: ":".join(map(str, value)) if isinstance(value, tuple) else value for name, value in settings.items()}
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in words.items()]
    summary = program("fit", "cells.h5", *flags, "-o", "result.h5")
    result = annflim.fit(image, **settings)
    with h5py.File("result.h5") as stored:
        assert_same_maps(result, {name: stored[name] for name in stored if name not in ("y", "x", "plot-data")})
    assert (result.summary["pooled"], result.warnings) == (summary["pooled"], summary["warnings"])


def test_any_type_and_layout_gives_the_same_maps(image):
    model, counts = annflim.Model.load(MODEL), image.counts
    expected = model.fit(counts)
    halves = np.stack([counts // 2, counts - counts // 2])
    for other in (counts.astype(np.int64), counts.astype(">u2"), np.asfortranarray(counts), halves, counts.tolist()):
        assert_same_maps(model.fit(other), expected)
    np.testing.assert_allclose(model.fit(counts.astype(float))["tau_mean"], expected["tau_mean"], rtol=1e-4)
    np.testing.assert_array_equal(model.fit(counts[::-1, ::2], shift=0)["photons"], expected["photons"][::-1, ::2])
    assert model.fit(counts[20])["tau1"].shape == (40,)
    assert model.fit(counts[20, 20])["tau1"].shape == ()
    assert_same_maps(pickle.loads(pickle.dumps(model)).fit(counts), expected)


def test_an_irf_and_a_mask_may_be_arrays(image):
    mask = np.zeros((40, 40))
    mask[:, 20:] = 0.5
    result = annflim.fit(image, method="mle", irf=np.loadtxt("cells.irf.txt", skiprows=1)[:, 1], mask=mask, bin=0)
    whole = annflim.fit(image, method="mle", irf="cells.irf.txt", bin=0)
    assert (result["status"][:, :20] == 1).all()
    assert_same_maps(annflim.fit(image, method="mle", irf=annflim.read("cells.irf.txt"), bin=0), whole)
    assert np.nanmedian(np.abs(result["tau_mean"] - whole["tau_mean"])) < 1e-3


def test_an_array_may_name_its_axes_and_its_channels(program, image):
    stack = np.stack([[image.counts, image.counts[::-1]], [image.counts[:, ::-1], image.counts]])
    np.save("stack.npy", stack)
    program("fit", "stack.npy", "--model", MODEL, "--axes", "CZYXH", "--channel", "a=0,b=1", "-o", "stack.h5")
    result = annflim.fit(np.moveaxis(stack, -1, 0), model=MODEL, axes="HCZYX", channel="a=0,b=1")
    with h5py.File("stack.h5") as stored:
        for name in ("a/tau_mean", "b/status"):
            assert result[name].shape == (2, 40, 40)
            np.testing.assert_allclose(result[name], stored[name], rtol=1e-4)


def test_a_dask_array_is_calibrated_within_its_mask(image):
    mask = np.arange(40) < np.full((40, 1), 20)
    counts = np.where(mask[..., None], image.counts, np.roll(image.counts, 9, -1))
    lazy = annflim.fit(dask.array.from_array(counts, chunks=(10, -1, -1)), model=MODEL, mask=mask)
    assert_same_maps(lazy.compute(), annflim.fit(counts, model=MODEL, mask=mask))


def test_counts_are_not_copied():
    script = f"""
import numpy, annflim
def peak_kib(): return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
model, counts = annflim.Model.load({str(MODEL)!r}), numpy.ones((1024, 512, 256), numpy.uint16)
counts[..., 31:] += (30 * numpy.exp(-numpy.arange(225) / 40)).astype(numpy.uint16)
before = peak_kib()
model.fit(counts, shift=0, device="cpu")
print((peak_kib() - before) * 1024 / counts.nbytes)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(annflim.__file__).parents[1], capture_output=True, check=True
    )
    assert float(done.stdout) < 0.5


def test_other_threads_run_during_a_fit(image):
    # Python then hands over its lock only where a thread lets it go.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    model, counts, events = annflim.Model.load(MODEL), np.tile(image.counts, (8, 8, 1)), []
    thread = threading.Thread(target=lambda: events.append(len(model.fit(counts, refine=True, threads=1))))
    try:
        thread.start()
        events.append("meanwhile")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert events[0] == "meanwhile"
    assert len(events) == 2


def test_bad_input_raises_the_commands_message(program, image):
    def message(kind, work):
        with pytest.raises(kind) as caught:
            work()
        return str(caught.value)

    def on_command_line(*arguments):
        words, *command = program.error("fit", *arguments, "-o", "a.h5").partition("annflim train")
        return re.sub(r"--([\w-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", words) + "".join(command)

    model = annflim.Model.load(MODEL)
    assert message(annflim.DataError, lambda: annflim.read("no.sdt")) == on_command_line("no.sdt", "--method", "mle")
    assert message(annflim.CallError, lambda: model.fit(image, bin=-1)) == on_command_line("cells.h5", "--bin=-1")
    assert message(annflim.CallError, lambda: annflim.fit(image, refine=True)) == on_command_line(
        "cells.h5", "--refine"
    )
    for bad in (image.counts[..., :100], np.full((2, 256), np.nan), -np.ones((2, 256), int), np.ones((0, 256))):
        np.save("a.npy", bad)
        expected = on_command_line("a.npy", "--model", MODEL)
        assert message(annflim.DataError, lambda bad=bad: model.fit(annflim.Image(bad, name="a.npy"))) == expected
    assert "integers or floats" in message(annflim.DataError, lambda: model.fit(np.ones(256, complex)))
    assert "annflim.read" in message(annflim.CallError, lambda: model.fit("cells.h5"))
    assert "annflim.read" in message(annflim.CallError, lambda: model.fit(image, pulses_per_pixel=100))
    assert "unknown setting" in message(annflim.CallError, lambda: model.fit(image, bining=1))
    assert "the mask has 2 x 2" in message(annflim.DataError, lambda: model.fit(image, mask=np.ones((2, 2))))
    with pytest.warns(annflim.FitWarning, match="no pixel has an estimate"):
        model.fit(image, min_photons=1e9)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": MODEL, "bin": 2},
        {"model": MODEL, "bin": "auto"},
        {"method": "mle", "tail": True},
        {"method": "mle", "tail": True, "bin": 0},
        {"method": "cmm", "tail": True},
    ],
)
def test_a_dask_array_is_fitted_lazily_and_alike(image, settings):
    blocks_read = []

    def noted(block):
        blocks_read.append(block.shape)
        return block

    chunks = dask.array.from_array(image.counts, chunks=(7, 25, 100))
    lazy = annflim.Image(chunks.map_blocks(noted, meta=image.counts), image.bin_width_ns, image.period_ns)
    result = annflim.fit(lazy, **settings)
    tau_mean = result["tau_mean"]
    assert not blocks_read
    expected = annflim.fit(image, **settings)
    np.testing.assert_array_equal(tau_mean.compute(), expected["tau_mean"])
    assert_same_maps(result.compute(), expected)


def test_the_python_example_draws_a_figure(program, real_data, monkeypatch, capsys):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["", str(real_data / "nadh.sdt"), str(real_data / "nadh_irf.sdt"), "figure.png"])
    runpy.run_path(ROOT / "examples" / "python" / "sdt_to_figure.py")
    assert float(re.search(r"tau_mean (\S+) \+-", capsys.readouterr().out)[1]) == pytest.approx(0.677, rel=0.05)
    assert (program.folder / "figure.png").stat().st_size > 10_000


def test_the_c_example_finds_its_lifetimes():
    out = subprocess.run(
        [ROOT / "build" / "examples" / "fit-buffer", MODEL], capture_output=True, text=True, check=True
    ).stdout
    assert [float(value) for value in re.findall(r"tau_mean (\S+)", out)] == pytest.approx([0.82, 1.45], rel=0.05)
