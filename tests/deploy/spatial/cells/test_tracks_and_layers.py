"""Cells that move and divide, cells without gaps, and their nuclei."""

import json
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from matplotlib.path import Path as Polygon
from scipy import ndimage

import annflim
from specimens import ONE, photograph, save, stored, table

SIDE, IMAGES = 96, 12
SERIES = (*ONE, "--frames-per-image", 1)
TAUS_NS = {1: 1.2, 2: 1.8, 3: 2.4, 4: 3.0, 5: 3.0, 6: 3.0}


def lineage():
    """Cell 1 crawls, 2 leaves, 3 enters, and 4 divides into 5 and 6."""
    y, x = np.mgrid[:SIDE, :SIDE]
    labels = np.zeros((IMAGES, SIDE, SIDE), np.uint16)
    for time, image in enumerate(labels):
        places = {1: (14, 14 + 4 * time)} | ({2: (44, 14)} if time < 5 else {}) | ({3: (44, 80)} if time >= 4 else {})
        places |= {4: (78, 48)} if time < 6 else {5: (78, 54 - 2 * time), 6: (78, 42 + 2 * time)}
        for label, (row, column) in places.items():
            image[np.hypot(y - row, x - column) < (5 if label > 4 else 8)] = label
    return labels


@pytest.fixture
def movie(program, rng):
    labels = lineage()
    counts = sum(photograph(rng, 40 * (labels == label), [tau]) for label, tau in TAUS_NS.items())
    save("movie.h5", counts + photograph(rng, np.full(labels.shape, 0.1), [2]), frame_interval_s=10)
    return labels


def assert_lineage(cells, traces, has_parents=True):
    spans = sorted(zip(cells["first_image"], cells["images"], cells["pooled_tau_mean"], strict=True))
    assert np.allclose(spans, [(0, 5, 1.8), (0, 6, 3), (0, 12, 1.2), (4, 8, 2.4), (6, 6, 3), (6, 6, 3)], rtol=0.04)
    if has_parents:
        mother = cells.query("first_image == 0 and images == 6")["region"].item()
        assert cells["parent"].dropna().tolist() == [mother, mother]
    crawler = traces[traces["region"] == cells.query("images == 12")["region"].item()]
    assert np.allclose(crawler["x"], 14 + 4 * np.arange(IMAGES), atol=0.5)
    assert np.allclose(crawler["pooled_tau_mean"], 1.2, rtol=0.07)


def test_cells_are_followed_as_they_enter_leave_and_divide(program, movie):
    program("fit", "movie.h5", *SERIES, "--regions", "auto", "-o", "r.h5")
    assert_lineage(table("r.regions.csv"), table("r.traces.csv"))
    assert np.array_equal(stored("tracks"), tifffile.imread("r.regions.tif"))
    program("fit", "movie.h5", *SERIES, "--regions", "r.regions.tif", "--leave-out", "14:44,0:95", "-o", "again.h5")
    assert len(table("again.regions.csv")) == 5
    assert 1.8 not in table("again.regions.csv")["pooled_tau_mean"].round(1).tolist()
    assert "nothing_left_out" in json.dumps(annflim.load("again.h5").summary)


@pytest.mark.parametrize("kind", ["tracked", "renumbered", "npy", "imagej"])
def test_labels_for_each_image_are_tracks(program, movie, rng, kind):
    name = {"npy": "labels.npy", "imagej": "labels.zip"}.get(kind, "labels.tif")
    if kind == "imagej":
        for time, image in enumerate(movie):
            for label in np.unique(image)[1:]:
                row, column = np.array(ndimage.center_of_mass(image == label)) + 0.5
                angles, radius = np.linspace(0, 2 * np.pi, 24, endpoint=False), 5 if label > 4 else 8
                corners = np.c_[column + radius * np.cos(angles), row + radius * np.sin(angles)]
                roifile.ImagejRoi.frompoints(corners, name=f"{time}-{label}", t=time).tofile(name)
    elif kind == "npy":
        np.save(name, movie)
    else:
        shuffled = [np.r_[0, 1 + rng.permutation(6)][image].astype(np.uint16) for image in movie]
        tifffile.imwrite(name, np.array(shuffled if kind == "renumbered" else movie), photometric="minisblack")
    program("fit", "movie.h5", *SERIES, "--regions", name, "-o", "r.h5")
    assert_lineage(table("r.regions.csv"), table("r.traces.csv"), kind in ("renumbered", "imagej"))
    if kind == "tracked":
        assert np.array_equal(stored("tracks"), movie)
        assert "one for each of the series' 6 images" in program.error(
            "fit", "movie.h5", "--frames-per-image", 2, "--regions", name
        )


def test_python_takes_any_function_that_segments(movie):
    def segment(photons):
        return ndimage.label(photons > 10)[0]

    settings = {"irf": "gaussian:1.5:0.2", "components": 1}
    result = annflim.fit_file("movie.h5", frames_per_image=1, regions=segment, **settings)
    assert_lineage(result.region_table(), result.trace_table())
    assert result["tracks"].shape == result["tau_mean"].shape == movie.shape
    result.save("saved.h5")
    assert annflim.load("saved.h5").trace_table().equals(result.trace_table())
    assert len(annflim.fit_file("movie.h5", frames=0, regions=segment, **settings).region_table()) == 3
    with pytest.raises(ZeroDivisionError):
        annflim.fit_file("movie.h5", frames_per_image=1, regions=lambda _: 1 / 0, **settings)


def test_cells_that_touch_for_a_while_keep_their_tracks(program, rng):
    y, x = np.mgrid[:64, :96]
    gaps = [30, 24, 18, 12, 10, 12, 18, 24, 30]
    others = sum(np.hypot(y - 52, x - column) < 8 for column in (16, 48, 80))
    left, right = (np.array([np.hypot(y - 18, x - 48 - side * gap / 2) < 8 for gap in gaps]) for side in (-1, 1))
    counts = photograph(rng, 40 * (left & (x < 48) | others > 0) + 0.1, [1.2]) + photograph(
        rng, 40 * (right & (x >= 48)), [3]
    )
    program("fit", save("a.h5", counts), *SERIES, "--regions", "auto", "-o", "r.h5")
    cells = table("r.regions.csv")
    assert cells["images"].tolist() == [9] * 5
    assert np.allclose(np.sort(cells["pooled_tau_mean"]), [1.2] * 4 + [3], rtol=0.06)


def test_cells_keep_their_tracks_when_the_field_jumps(program, rng):
    """By half of their spacing, so that each lands between itself and a neighbour."""
    y, x = np.mgrid[:64, :96]
    taus_ns = [1, 2, 3, 1.5]
    frames = [
        sum(
            photograph(rng, 40 * (np.hypot(y - 20 - 24 * (cell // 2), x - 24 - 24 * (cell % 2) - jump) < 6), [tau_ns])
            for cell, tau_ns in enumerate(taus_ns)
        )
        for jump in (0, 0, 0, 13, 13, 13)
    ]
    found = program(
        "fit", save("jump.h5", np.array(frames)), *ONE, "--frames-per-image", 1, "--regions", "auto", "-o", "r.h5"
    )
    assert "sample_moves" in [own["id"] for own in found["diagnostics"]]
    traces = table("r.traces.csv").pivot(index="image", columns="region", values="pooled_tau_mean")
    assert np.allclose(traces[traces.mean().sort_values().index], sorted(taus_ns), rtol=0.1)


def test_a_layer_is_cut_at_its_borders_with_nucleus_and_cytoplasm_apart(program, rng):
    """The nuclei lie off centre, so only the borders tell where cells meet."""
    y, x = np.mgrid[:180, :180]
    centres = 18 + 36 * np.array(list(np.ndindex(5, 5))) + rng.uniform(-4, 4, (25, 2))
    distances = np.hypot(y[..., None] - centres[:, 0], x[..., None] - centres[:, 1])
    labels, (nearest, second) = distances.argmin(-1) + 1, np.sort(distances)[..., :2].transpose(2, 0, 1)
    rows, columns = (centres + rng.uniform(-6, 6, (25, 2))).T
    is_nucleus = (np.hypot((y[..., None] - rows) / 1.2, x[..., None] - columns) < 6).any(-1)
    cytoplasm = 30 * ~is_nucleus * np.where(second - nearest < 3, 0.55, 1)
    counts = photograph(rng, cytoplasm, [2.5]) + photograph(rng, 13 * is_nucleus, [1.0])
    program("fit", save("a.h5", counts), *ONE, "--regions", "auto", "-o", "r.h5")
    cells, found = table("r.regions.csv"), stored("regions")
    assert len(cells) == 25
    assert (
        np.mean([np.bincount(found[labels == label]).max() / (labels == label).sum() for label in range(1, 26)]) > 0.9
    )
    assert cells["nucleus.pooled_tau_mean"].median() == pytest.approx(1.0, rel=0.12)
    assert cells["cytoplasm.pooled_tau_mean"].median() == pytest.approx(2.5, rel=0.03)

    features = json.loads(Path("r.regions.geojson").read_text())["features"]
    for feature in features:
        ring = feature["geometry"]["coordinates"][0]
        inside = Polygon(ring).contains_points(np.c_[x.ravel(), y.ravel()] + 0.5).reshape(x.shape)
        assert ring[0] == ring[-1]
        assert feature["properties"]["objectType"] == "cell"
        assert feature["geometry"]["type"] != "Polygon" or inside[found == int(feature["properties"]["name"])].all()
    program("fit", "a.h5", *ONE, "--regions", "r.regions.geojson", "--nuclei", "-o", "again.h5")
    assert np.array_equal(stored("regions", "again.h5"), found)
    assert np.array_equal(stored("nuclei", "again.h5"), stored("nuclei"))


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"type": "Point", "coordinates": [1, 2]}', '{"type": "Polygon"}', "[" * 999]
)
def test_broken_geojson_gets_one_error(program, rng, text):
    Path("a.geojson").write_text(text)
    data = save("a.h5", photograph(rng, np.full((8, 8), 100), [2]))
    assert program.error("fit", data, "--regions", "a.geojson").startswith("a.geojson ")
