"""Frames that shake, and tiles that make a mosaic."""

from pathlib import Path

import h5py
import numpy as np
import ptufile
import pytest
from scipy import ndimage

from specimens import BINS, ONE, PERIOD_NS, photograph, save, stored, table


def ids(summary, level=None):
    return {found["id"] for found in summary["diagnostics"] if level in (None, found["level"])}


def scattered_cells(rng, side, count):
    """Labels of discs that do not touch."""
    y, x = np.mgrid[:side, :side]
    labels, centres = np.zeros((side, side), int), []
    while len(centres) < count:
        centre = rng.uniform(9, side - 9, 2)
        if all(np.hypot(*(centre - other)) > 16 for other in centres):
            centres.append(centre)
            labels[np.hypot(y - centre[0], x - centre[1]) < 6] = len(centres)
    return labels


def two_dyes(rng, short, long):
    return photograph(rng, short, [1.2]) + photograph(rng, long, [3.0])


def shaken(rng, labels, offsets, photons):
    """`offsets` are y and x, with fractions."""
    parts = [photons * ((labels % 2 == kind) & (labels > 0)) + 0.01 for kind in (1, 0)]
    return np.array([two_dyes(rng, *(ndimage.shift(part, by, order=1, cval=0.01) for part in parts)) for by in offsets])


def displacements(result="r.h5"):
    return np.c_[stored("plot-data/displacement_y", result), stored("plot-data/displacement_x", result)]


def test_dim_frames_are_placed_to_a_fraction_of_a_pixel_and_strays_left_out(program, rng):
    labels, offsets = scattered_cells(rng, 96, 14), np.r_[[[0, 0]], rng.uniform(-6, 6, (23, 2))]
    frames = shaken(rng, labels, offsets, 0.8)
    frames[5] = 0
    frames[19] = shaken(rng, scattered_cells(rng, 96, 14), [(0, 0)], 0.8)[0]
    summary = program("fit", save("a.h5", frames), *ONE, "--align", "--bin", 0, "--min-photons", 1, "-o", "r.h5")
    errors = displacements() - offsets
    assert np.flatnonzero(np.isnan(errors[:, 0])).tolist() == [5, 19]
    assert np.sqrt(np.nanmean(errors**2)) < 0.3
    assert "frames_left_out" in ids(summary, "note")
    inner = ndimage.binary_erosion(labels > 0)
    assert stored("photons")[inner].mean() == pytest.approx(22 * 0.81, rel=0.04)
    assert "sample_moves" in ids(program("fit", "a.h5", *ONE, "-o", "blurred.h5"))


def test_a_sample_at_rest_draws_no_note_and_an_even_one_is_summed_as_it_is(program, rng):
    still = shaken(rng, scattered_cells(rng, 96, 14), np.zeros((8, 2)), 0.8)
    assert "sample_moves" not in ids(program("fit", save("a.h5", still), *ONE, "-o", "a.result.h5"))
    even = photograph(rng, np.full((6, 48, 48), 4), [2])
    summary = program("fit", save("b.h5", even), *ONE, "--align", "--bin", 0, "--min-photons", 0, "-o", "r.h5")
    assert "frames_not_aligned" in ids(summary, "warning")
    assert stored("photons").sum() == even.sum()


def test_a_stream_is_aligned_alike_live_and_afterwards(program, rng):
    offsets = np.r_[[[0, 0]], rng.integers(-4, 5, (19, 2))]
    frames = shaken(rng, scattered_cells(rng, 96, 14), offsets, 2)
    ptufile.imwrite("a.ptu", frames[:, :, :, None], PERIOD_NS * 1e-9, PERIOD_NS / BINS * 1e-9)
    flags = (*ONE, "--align", "--bin", 0, "--min-photons", 1)
    program("fit", "a.ptu", *flags, "-o", "r.h5")
    program("watch", "a.ptu", *flags, "--total", "--idle", 1, "-o", "live.h5")
    for result in ("r.h5", "live.h5"):
        assert np.array_equal(np.round(displacements(result)), offsets)
    assert np.array_equal(stored("photons", "live.h5")[-1], stored("photons"))


def cut_into_tiles(rng, counts, errors, sign=1):
    lines = ["file,tile_x,tile_y"]
    for (row, column), error in zip(np.ndindex(5, 5), errors, strict=True):
        top, left = 4 + 56 * np.array([row, column]) + error
        own = rng.binomial(counts[top : top + 80, left : left + 80], 0.5).astype(np.uint16)
        place = {"tile_x": 1000 + 28 * column, "tile_y": sign * 28 * row}
        lines.append(
            f"{save(f't{row}{column}.h5', own, pixel_size_um=0.5, **place)},{place['tile_x']},{place['tile_y']}"
        )
    Path("tiles.csv").write_text("\n".join(lines))


def test_a_mosaic_of_25_tiles_gives_the_scenes_map_and_its_cells(program, rng):
    labels = np.pad(scattered_cells(rng, 296, 150), 8)
    # Each tile keeps a random half of many photons, so that overlaps do not share their noise.
    counts = two_dyes(rng, *(40 * ((labels % 2 == kind) & (labels > 0)) + 0.2 for kind in (1, 0)))
    errors = rng.integers(-3, 4, (25, 2))
    cut_into_tiles(rng, counts, errors)
    summary = program("fit", "tiles.csv", *ONE, "--regions", "auto", "-o", "r.h5")
    assert "mosaic_seams" in ids(summary, "note")
    places = 4 + 56 * np.array(list(np.ndindex(5, 5))) + errors
    found = np.c_[stored("plot-data/tile_y"), stored("plot-data/tile_x")]
    assert np.array_equal(found, places - places.min(0))
    top, left = places.min(0)
    tau_mean = stored("tau_mean")
    truth = labels[top : top + tau_mean.shape[0], left : left + tau_mean.shape[1]]
    assert np.nanmedian(np.abs(tau_mean / np.where(truth % 2, 1.2, 3.0) - 1)[truth > 0]) < 0.06
    assert np.isfinite(tau_mean[truth > 0]).mean() > 0.98
    assert len(table("r.regions.csv")) == 150

    cut_into_tiles(rng, counts, errors, sign=-1)
    program("fit", *sorted(Path().glob("t??.h5")), "--join", "tiles", *ONE, "-o", "own.h5")
    assert np.array_equal(stored("plot-data/tile_y", "own.h5"), found[:, 0])


def test_tiles_that_cannot_make_a_mosaic_are_refused(program, rng):
    for name in "ab":
        save(f"{name}.h5", photograph(rng, np.full((32, 32), 30), [2]), pixel_size_um=0.5)
    tiles = ("fit", "a.h5", "b.h5", *ONE, "-o", "r.h5")
    assert "no stage position" in program.error(*tiles, "--join", "tiles")
    assert "are the positions in um" in program.error(*tiles, "--tiles", "0:0,0.012:0")
    assert "mosaic_seams" in ids(program(*tiles, "--tiles", "0:0,12:0"), "warning")
    with h5py.File("r.h5") as result:
        assert result["tau_mean"].shape == (32, 56)
    Path("s.csv").write_text("file,tile_x,tile_y\na.h5,0,0\nb.h5,0,0")
    assert "an earlier tile has this position" in program.error("fit", "s.csv")
