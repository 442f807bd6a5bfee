"""A result is saved, gives its decays, and plots."""

import pickle
from pathlib import Path

import h5py
import matplotlib
import nbclient
import nbformat
import numpy as np
import pytest

import annflim
from specimens import BINS, PERIOD_NS, even, photograph, save

matplotlib.use("agg")
ROOT = Path(__file__).resolve().parents[3]
SETTINGS = {"irf": "gaussian:1.5:0.2", "bin_width": PERIOD_NS / BINS, "period": PERIOD_NS}
HALVES = np.repeat([1, 2], 128).reshape(16, 16)


@pytest.fixture
def counts(rng):
    return np.concatenate([photograph(rng, np.full((8, 16), 3000), [tau]) for tau in (1, 3)])


def contents(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: found.update({name: item[()] if isinstance(item, h5py.Dataset) else None}))
        groups = [file, *(file[name] for name, values in found.items() if values is None)]
        return found, [sorted(set(group.attrs) - {"sources"}) for group in groups]


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((), {"regions": "halves.npy", "mask": "halves.npy"}),
        ((2, 3), {"axes": "CZYXH", "channel": "a=0,b=1", "derive": "ratio=a.tau_mean/b.tau_mean"}),
    ],
)
def test_save_writes_what_the_command_writes(program, rng, shape, settings):
    np.save("halves.npy", HALVES)
    save("in.h5", photograph(rng, np.full((*shape, 16, 16), 800), [2]))
    settings |= {"irf": SETTINGS["irf"]}
    program("fit", "in.h5", *(f"--{name}={value}" for name, value in settings.items()), "-o", "command.h5")
    result = pickle.loads(pickle.dumps(annflim.fit_file("in.h5", **settings)))
    result.save("python.h5")
    (ours, our_names), (theirs, their_names) = contents("python.h5"), contents("command.h5")
    assert (list(ours), our_names) == (list(theirs), their_names)
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], name)
    for again in (result, annflim.load("python.h5")):
        with pytest.raises(annflim.Error, match="`force"):
            again.save("command.h5")
        again.save("command.h5", force=True)
    with pytest.raises(annflim.CallError, match="is the input"):
        result.save("in.h5", force=True)


@pytest.mark.parametrize("source", ["array", "file", "read"])
def test_a_region_and_a_pixel_have_their_own_decays(program, counts, source):
    save("in.h5", counts)
    if source == "file":
        np.save("halves.npy", HALVES)
        program("fit", "in.h5", "--irf", SETTINGS["irf"], "--regions", "halves.npy", "-o", "r.h5")
        result = annflim.load("r.h5")
    else:
        result = annflim.fit(counts if source == "array" else annflim.read("in.h5"), regions=HALVES, **SETTINGS)
        result = result if source == "array" else pickle.loads(pickle.dumps(result))
    choices = [({}, counts.sum((0, 1))), ({"region": 2}, counts[8:].sum((0, 1))), ({"pixel": (12, 3)}, counts[12, 3])]
    for choice, expected in choices:
        decay = result.decay(**choice)
        np.testing.assert_array_equal(decay["counts"], expected)
        assert float(decay["residuals"].std()) == pytest.approx(1, abs=0.3)
        if choice:
            early, late = (float(decay["fitted"].interp(time=time_ns)) for time_ns in (2.5, 4.5))
            assert 2 / np.log(early / late) == pytest.approx(3, rel=0.08)


def test_counts_that_have_changed_are_refused(counts):
    result = annflim.fit(counts, **SETTINGS)
    counts[:4] = 0
    with pytest.raises(annflim.DataError, match="no longer has the photons"):
        result.decay(pixel=(12, 3))
    with pytest.raises(annflim.CallError, match="shape"):
        result.decay(pixel=(16, 0))


def test_plots_show_the_truth(rng):
    result = annflim.fit(photograph(rng, even(2000), [2]), **SETTINGS)
    phase = 2 * np.pi / PERIOD_NS * 2
    assert result.plot("phasor").lines[0].get_xydata()[0] == pytest.approx(
        np.array([1, phase]) / (1 + phase**2), abs=0.004
    )
    pixels, edges, _ = result.plot("histogram").patches[0].get_data()
    assert np.average((edges[1:] + edges[:-1]) / 2, weights=pixels) == pytest.approx(2, rel=0.03)
    for ends, level in (((0, 1), 1), ((3, 4), 0)):
        dots = result.plot("tau_mean", range=ends, colours="grey").images[0].get_array()
        assert dots.mean() == pytest.approx(level, abs=0.1)
    with pytest.raises(annflim.CallError, match="tau_mean"):
        result.plot("lifetime")


@pytest.mark.parametrize("settings", [{}, {"bin_width": 0.05, "speed": 1}, {"bin_width": 0.05, "refine": True}])
def test_errors_speak_of_arguments(counts, settings):
    with pytest.raises(annflim.Error) as raised:
        annflim.fit(counts, **settings)
    assert "--" not in str(raised.value)
    assert [*(settings or ["bin_width"])][-1] in str(raised.value)


def test_the_notebook_runs(program, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    nbclient.execute(nbformat.read(ROOT / "examples/python/first_fit.ipynb", 4), cwd=".")
    assert list(annflim.load("cells.h5").region_table().pooled_tau_mean) == pytest.approx([1.5, 2.5], rel=0.03)
    assert Path("cells.pdf").read_bytes().startswith(b"%PDF")
