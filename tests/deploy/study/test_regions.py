"""Cells that are found, regions that others have drawn, and their tables."""

from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi
from skimage.measure import points_in_poly

from specimens import IRF, ONE, even, photograph, save, stored, table

Y, X = np.mgrid[:64, :96] + 0.5
CENTRES = np.array([(14, 14), (14, 33), (30, 23), (48, 60), (20, 75), (48, 79)])


def fit(program, *flags, data="a.h5"):
    return program("fit", data, *ONE, *flags, "-o", "r.h5", "--force")


@pytest.fixture
def cells(program, rng):
    """Three that touch each other, two that touch, and one alone, with dim nuclei. Returns their labels."""
    distances = np.hypot(Y[..., None] - CENTRES[:, 0], X[..., None] - CENTRES[:, 1])
    nearest = distances.min(-1)
    photons = np.select([nearest < 4, nearest < 10], [5, 10], 0.2)
    photons[2, 90] = 20_000
    save("a.h5", photograph(rng, photons, [2.0]), pixel_size_um=0.5)
    return np.where(nearest < 10, distances.argmin(-1) + 1, 0)


@pytest.fixture
def field(program, rng):
    save("a.h5", photograph(rng, np.full(Y.shape, 30), [2.0]))


def pixels_in(ring):
    return points_in_poly(np.c_[X.ravel(), Y.ravel()], ring).reshape(Y.shape)


def test_touching_cells_are_split_and_a_hot_pixel_is_no_cell(program, cells):
    fit(program, "--regions", "auto")
    found, rows = stored("regions"), table("r.regions.csv")
    assert len(rows) == 6
    for label, centre in enumerate(CENTRES, 1):
        own, true = found == found[tuple(centre)], cells == label
        assert (own & true).sum() / (own | true).sum() > 0.75
    assert_allclose(rows.area_um2, rows.pixels / 4)
    assert_allclose(rows.pooled_tau_mean, 2, atol=0.2)


def test_found_cells_open_elsewhere_and_come_back_the_same(program, cells):
    fit(program, "--regions", "auto")
    found = stored("regions")
    assert_array_equal(tifffile.imread("r.regions.tif"), found)
    for roi in roifile.roiread("r.regions.zip"):
        inside = np.logical_xor.reduce([pixels_in(ring) for ring in roi.coordinates(multi=True)])
        assert_array_equal(inside, found == int(roi.name))
    for source in ("r.regions.zip", "r.regions.tif", "r.h5"):
        program("fit", "a.h5", *ONE, "--regions", source, "-o", "again.h5", "--force")
        assert_array_equal(stored("regions", "again.h5"), found)


def test_a_diameter_overrides_the_guess(program, rng):
    bar = (abs(Y - 30) < 8) & (abs(X - 48) < 26)
    save("a.h5", photograph(rng, np.where(bar, 20, 0.2), [2.0]))
    for flags, count in (((), 1), (("--cell-diameter", 18), 3)):
        fit(program, "--regions", "auto", *flags)
        assert len(table("r.regions.csv")) == count


def test_an_automatic_mask_keeps_the_sample(program, cells):
    fit(program, "--mask", "auto", "--bin", 1)
    kept = stored("status") & 1 == 0
    assert kept[cells > 0].mean() > 0.97
    assert kept[cells == 0].mean() < 0.08


def test_an_even_image_has_no_cells_and_no_background(program, field):
    assert "no cells stand out" in program.error("fit", "a.h5", *ONE, "--regions", "auto", "-o", "r.h5")
    assert list(Path().iterdir()) == [Path("a.h5")]
    assert "keeps every pixel" in fit(program, "--mask", "auto")["warnings"][0]


def test_imagejs_shapes_hold_the_pixels_whose_centres_they_enclose(program, field):
    corners = np.array([[60.2, 3.7], [90.6, 10.1], [70.3, 30.9]])
    ring = [0, 4, 40, 1, 24, 40, 1, 24, 60, 1, 4, 60, 4, 0, 10, 45, 1, 15, 45, 1, 15, 50, 1, 10, 50, 4]
    rois = [
        ImagejRoi(roitype=ROI_TYPE.RECT, left=2, top=1, right=8, bottom=5, name="=SUM(A1)"),
        ImagejRoi(roitype=ROI_TYPE.OVAL, left=20, top=10, right=41, bottom=24, name="Zelle ä"),
        ImagejRoi.frompoints(corners, name="triangle"),
        ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=np.float32(ring), shape_roi_size=len(ring), name="ring"),
        ImagejRoi(roitype=ROI_TYPE.LINE, x2=5, y2=5, name="ruler"),
    ]
    roifile.roiwrite("RoiSet.zip", rois)
    assert "ruler" in fit(program, "--regions", "RoiSet.zip")["warnings"][0]
    found, rows = stored("regions"), table("r.regions.csv")
    assert list(rows.name) == ["'=SUM(A1)", "Zelle ä", "triangle", "ring"]
    assert_array_equal(found == 2, np.hypot((X - 30.5) / 10.5, (Y - 17) / 7) < 1)
    assert_array_equal(found == 3, pixels_in(corners))
    assert list(rows.pixels[[0, 3]]) == [24, 400 - 25]


def test_a_nucleus_drawn_within_a_cell_counts_in_both(program, field):
    nucleus = ImagejRoi(roitype=ROI_TYPE.RECT, left=4, top=4, right=6, bottom=7, name="nucleus")
    roifile.roiwrite("two.zip", [nucleus, ImagejRoi(roitype=ROI_TYPE.RECT, right=10, bottom=10, name="cell")])
    fit(program, "--regions", "two.zip")
    rows = table("r.regions.csv")
    assert list(rows.pixels) == [6, 100]
    assert rows.photons[1] == stored("raw_photons")[:10, :10].sum()
    assert stored("regions")[5, 5] == 1


def test_bad_regions_are_refused(program, field):
    def refusal(name):
        return program.error("fit", "a.h5", *ONE, "--regions", name, "-o", "r.h5")

    ImagejRoi(roitype=ROI_TYPE.RECT, left=200, top=200, right=220, bottom=220).tofile("far.roi")
    assert "lies outside the image" in refusal("far.roi")
    Path("short.roi").write_bytes(ImagejRoi.frompoints([[0, 0], [9, 3], [4, 8]]).tobytes()[:68])
    assert "truncated" in refusal("short.roi")
    np.save("a_seg.npy", np.array({"masks": 1}))
    assert "Cellpose" in refusal("a_seg.npy")


def test_a_real_labs_archive(program, real_data):
    program("fit", real_data / "hela.flim", "--regions", real_data / "hela_rois.zip", "-o", "r.h5")
    rows = table("r.regions.csv")
    assert list(rows.name) == [f"ROI-{number}" for number in range(1, 13)]
    rings = [roi.coordinates().T for roi in roifile.roiread(real_data / "hela_rois.zip")]
    areas = [abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in rings]
    assert_allclose(rows.pixels, areas, rtol=0.06)


@pytest.mark.parametrize("name", ["a_cp_masks.png", "labels.npy", "labels.tif"])
def test_images_of_labels(program, cells, name):
    labels = (cells * 300).astype(np.uint16)
    np.save(name, labels) if name.endswith("npy") else Image.fromarray(labels).save(name)
    fit(program, "--regions", name)
    assert_array_equal(stored("regions"), labels)


def test_dim_regions_keep_the_second_component_of_their_image(program, rng):
    """With one lifetime, 150 photons of this decay would read 1.7 ns."""
    save("a.h5", photograph(rng, even(150, 24), [0.4, 2.5], [0.7, 0.3]))
    np.save("each.npy", np.arange(1, 577, dtype=np.uint16).reshape(24, 24))
    program("fit", "a.h5", *IRF, "--regions", "each.npy", "-o", "r.h5")
    assert table("r.regions.csv").pooled_tau_mean.median() == pytest.approx(1.03, abs=0.1)


def test_a_series_gives_each_region_a_trace(program, rng):
    taus = [2.0, 2.3, 2.6]
    frames = [np.concatenate([photograph(rng, even(1500, 4), [own]) for own in (tau, 1.0)]) for tau in taus]
    save("a.h5", np.repeat(frames, 2, axis=0), frame_interval_s=0.25)
    np.save("two.npy", np.repeat([1, 2], 16).reshape(8, 4).astype(np.uint16))
    fit(program, "--regions", "two.npy", "--frames-per-image", 2, "--derive", "rate=1/tau_mean", "--svg")
    rows = table("r.traces.csv").query("region == 1")
    assert list(rows.image) == [0, 1, 2]
    assert list(rows.time_s) == [0, 0.5, 1]
    assert_allclose(rows.pooled_tau_mean, taus, rtol=0.03)
    assert_allclose(rows.pooled_rate, 1 / rows.pooled_tau_mean, rtol=1e-4)
    assert stored("rate").shape == (3, 8, 4)
    assert "Time (s)" in Path("r.traces.svg").read_text()


def test_a_batch_has_one_table_and_one_colour_range(program, rng):
    def ticks(name):
        return Path(f"out/{name}.svg").read_text().split("<text")[1:-1]

    np.save("two.npy", np.repeat([1, 2], 128).reshape(16, 16).astype(np.uint16))
    for name, tau in (("a", 1.0), ("b", 3.0), ("c", 5.0)):
        save(f"{name}.h5", photograph(rng, even(500), [tau]))
    Path("sheet.csv").write_text("file,condition,name,dose\na.h5,@home,first,-1\nb.h5,drug,second,2\n")
    flags = (*ONE, "--regions", "two.npy", "--svg", "--colours", "meadow", "-o", "out/")
    program("fit", "sheet.csv", *flags)
    assert ticks("a") == ticks("b")
    program("fit", "c.h5", *flags)
    assert ticks("a") == ticks("b") == ticks("c")
    rows = table("out/regions.csv")
    assert list(rows.condition[:4]) == ["'@home"] * 2 + ["drug"] * 2
    assert list(rows.sheet_name[:4]) == ["first"] * 2 + ["second"] * 2
    assert list(rows.dose[:4]) == [-1, -1, 2, 2]
    assert_allclose(rows.pooled_tau_mean, [1, 1, 3, 3, 5, 5], rtol=0.05)


def test_a_users_own_table_of_that_name_is_kept(program, field):
    Path("out").mkdir()
    Path("out/regions.csv").write_text("mine")
    assert "--force" in program.error("fit", "a.h5", *ONE, "--regions", "auto", "-o", "out/")
    program("fit", "a.h5", *ONE, "-o", "out/")
    assert Path("out/regions.csv").read_text() == "mine"


def test_the_background_beside_a_cell_gets_no_lifetime(program, rng):
    is_cell = np.hypot(Y - 32, X - 48) < 20
    save("a.h5", photograph(rng, np.where(is_cell, 10, 0), [1.0]) + rng.poisson(0.3 / 256, (*Y.shape, 256)))
    fit(program, "--regions", "auto", "--bin", "auto")
    assert stored("tau_mean")[stored("regions") > 0].mean() == pytest.approx(1, abs=0.04)
    assert np.isfinite(stored("tau_mean")[stored("regions") == 0]).mean() < 0.01
