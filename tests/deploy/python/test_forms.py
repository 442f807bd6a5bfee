"""Results as xarray, DataFrames, pictures and napari's layers; and training."""

import io
import os
from pathlib import Path

import numpy as np
import pandas
import PIL.Image
import pytest
import tifffile
import xarray

import annflim
from annflim._napari.reader import get_reader
from annflim._tables import read_table
from specimens import BINS, ONE, PERIOD_NS, even, photograph, save, stored, table

SETTINGS = {"irf": "gaussian:1.5:0.2", "components": 1}
FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::annflim.FitWarning")


@pytest.fixture
def halves(program, rng):
    counts = np.hstack([photograph(rng, np.full((12, 8), 400), [tau]) for tau in (1, 3)])
    np.save("labels.npy", np.tile(np.repeat([1, 7], 8), (12, 1)).astype(np.uint16))
    return save("halves.h5", counts, pixel_size_um=0.5)


def test_xarray_has_named_axes_and_units(halves):
    image = annflim.read(halves)
    counts = image.to_xarray()
    assert counts.sizes == {"y": 12, "x": 16, "delay": BINS}
    assert counts.sum(("y", "x")).idxmax("delay") == pytest.approx(1.65, abs=0.15)
    maps = annflim.fit(image, **SETTINGS).to_xarray()
    assert (maps.tau_mean.dims, maps.tau_mean_sigma.units, maps.x.units) == (("y", "x"), "ns", "µm")
    assert maps.tau_mean.sel(x=slice(4, None)).mean() == pytest.approx(3, rel=0.04)


def test_tables_are_the_commands(program, halves):
    printed = program("fit", halves, *ONE, "--regions", "labels.npy", "--derive", "rate=1/tau_mean", "-o", "r.h5")
    settings = SETTINGS | {"regions": np.load("labels.npy"), "derive": {"rate": "1/tau_mean"}}
    for result in (annflim.fit_file(halves, **settings), annflim.load("r.h5")):
        pandas.testing.assert_frame_equal(result.region_table(), table("r.regions.csv"))
        assert result.region_table().pooled_tau_mean.tolist() == pytest.approx([1, 3], rel=0.03)
        assert result.summary_table().loc["tau_mean", "pooled"] == printed["pooled"]["tau_mean"]
        assert result.summary_table().loc["rate", "mean"] == printed["derived"]["pixels"]["rate"]["mean"]
        np.testing.assert_array_equal(result["rate"], stored("rate"))
    with pytest.raises(annflim.DataError, match="3 x 3"):
        annflim.fit_file(halves, regions=np.ones((3, 3), int))


def test_a_tables_text_stays_text():
    csv = "condition,tau_mean,error\nNA,1.5,\nNone,,broken\n007,2,\n'+drug,3,\n"
    read = read_table(csv, ("condition", "error"))
    assert read.condition.tolist() == ["NA", "None", "007", "+drug"]
    assert read.error.tolist() == ["", "broken", "", ""]
    np.testing.assert_array_equal(read.tau_mean, [1.5, np.nan, 2, 3])


def test_a_notebook_shows_the_commands_picture(program, halves):
    program("fit", halves, *ONE, "-o", "r.h5")
    shown = PIL.Image.open(io.BytesIO(annflim.fit_file(halves, **SETTINGS)._repr_png_()[0]))
    np.testing.assert_array_equal(shown, PIL.Image.open("r.png"))
    assert annflim.fit(annflim.read(halves).counts[0, 0], bin_width=PERIOD_NS / BINS)._repr_png_() is None


def test_a_series_of_stacks_in_two_channels_keeps_its_axes(program, rng):
    save("a.h5", np.broadcast_to(photograph(rng, even(300, 6), [2]), (4, 2, 3, 6, 6, BINS)))
    flags = (
        "--axes",
        "TCZYXH",
        "--channel",
        "p=0,q=1",
        "--frames-per-image",
        1,
        "--regions",
        'drawn:{"a":[0,0,4,0,4,4]}',
    )
    program("fit", "a.h5", *ONE, *flags, "-o", "r.h5")
    result = annflim.load("r.h5")
    maps = result.to_xarray()
    assert (maps["q.tau_mean"].sizes, maps["p.regions"].dims) == ({"t": 4, "z": 3, "y": 6, "x": 6}, ("z", "y", "x"))
    assert result.picture("q/tau_mean").startswith(b"\x89PNG")
    assert {layer[0].shape[-3:] for layer in get_reader("r.h5")("r.h5")} == {(3, 6, 6)}


def test_what_progress_raises_ends_a_fit(halves):
    def stop(share):
        raise InterruptedError(share)

    with pytest.raises(InterruptedError):
        annflim.fit_file(halves, progress=stop)


def test_napari_gets_each_channels_photons_and_leaves_other_files_alone(program, real_data):
    for name in ("nadh.sdt", "hazelnut_z10.ptu", "csarseven.ics", "hela.flim", "hydraharp.ht3", "noise.spc"):
        path = str(real_data / name)
        photons = sorted(layer[0].sum(dtype=float) for layer in get_reader(path)(path))
        assert photons == sorted(channel["photons"] for channel in program("info", path)["channels"])
    tifffile.imwrite("picture.tif", np.ones((32, 32), np.uint8))
    Path("notes.json").write_text("{}")
    tifffile.imwrite("stack.tif", np.ones((12, 32, 32), np.uint8), imagej=True, metadata={"axes": "ZYX"})
    assert get_reader("picture.tif") is get_reader("stack.tif") is get_reader("notes.json") is None


def test_a_data_array_brings_its_axes_and_its_timing(halves):
    image = annflim.read(halves)
    expected = annflim.fit(image, **SETTINGS)["tau_mean"]
    ours = image.to_xarray()
    coordinates = {"H": np.arange(BINS) * PERIOD_NS / BINS}
    phasorpys = xarray.DataArray(image.counts, dims=tuple("YXH"), coords=coordinates, attrs={"frequency": 80})
    for array in (ours, ours.transpose(), phasorpys.expand_dims("C").transpose("H", "C", "Y", "X")):
        np.testing.assert_allclose(annflim.fit(array, **SETTINGS)["tau_mean"], expected, rtol=1e-4)


def test_xarray_finds_the_axes_of_a_result(program, rng):
    np.save("a.npy", photograph(rng, np.full((2, 3, 6, 6), 300), [2]))
    timing = ("--bin-width", PERIOD_NS / BINS, "--axes", "TZYXH", "--frames-per-image", 1)
    program("fit", "a.npy", *ONE, *timing, "-o", "r.h5")
    with xarray.open_dataset("r.h5", engine="h5netcdf", phony_dims="sort") as result:
        assert result.tau_mean.dims == ("t", "z", "y", "x")


def test_a_table_keeps_labels_that_are_one_number_apart():
    rows = read_table("dish,dose\n1.1,0.5\n1.10,2\n", ())
    assert (list(rows.dish), list(rows.dose)) == (["1.1", "1.10"], [0.5, 2])


def test_the_results_of_every_release_load():
    results = [path for path in FIXTURES.rglob("*.h5") if annflim._core.is_result(path)]
    assert results
    for path in results:
        result = annflim.load(path)
        name = result.estimates()[0]
        np.testing.assert_array_equal(result.to_xarray()[name.replace("/", ".")], stored(name, path))
        assert not result.summary_table().empty


def test_train_gives_a_model_or_says_why_not(program, halves, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(annflim.CallError, match="conda package"):
        annflim.train(halves)
    monkeypatch.setenv("PATH", os.fspath(program.path.parent))
    with pytest.raises(annflim.CallError, match="`tau1="):
        annflim.train(halves, tau1=(3, 1), **SETTINGS)
    image = annflim.read(halves)
    model = annflim.train(image, tau1=(0.5, 4), steps=600, points=1024, **SETTINGS)
    model.save("m.safetensors")
    taus_ns = annflim.Model.load("m.safetensors").fit(image)["tau_mean"]
    assert [taus_ns[:, :8].mean(), taus_ns[:, 8:].mean()] == pytest.approx([1, 3], rel=0.1)
