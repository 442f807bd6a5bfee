"""The companion tools as commands, against references in NumPy and SciPy."""

from pathlib import Path

import numpy as np
import pandas
import pytest
import tifffile
from scipy import ndimage

GEOMETRY = ("--sample-rate", 4e6, "--sound-speed", 1500, "--extent", 0.01, "--size", 21, "-o", "image.tif", "--force")


def accelerated_richardson_lucy(recorded, psf, background, iterations):
    estimate = last = recorded
    leap, last_change = 0, None
    for _ in range(iterations):
        start = np.maximum(estimate + leap * (estimate - last), 0)
        ratio = recorded / (ndimage.convolve(start, psf, mode="reflect") + background)
        last, estimate = estimate, start * ndimage.correlate(ratio, psf, mode="reflect")
        change = estimate - start
        if last_change is not None:
            leap = np.clip((change * last_change).sum() / (last_change**2).sum(), 0, 0.999)
        last_change = change
    return estimate


@pytest.mark.parametrize("kind", ["imagej", "ome", "npy"])
def test_each_channel_is_deconvolved_as_the_formulas_say(program, kind):
    random = np.random.default_rng(1)
    stack = random.poisson(50, (2, 7, 19, 23)).astype(np.uint16)
    psf = random.random((5, 5, 7))
    psf[2, 2, 3] = 9
    tifffile.imwrite("psf.tif", psf.astype(np.float32))
    name = "stack.npy" if kind == "npy" else "stack.tif"
    if kind == "npy":
        np.save(name, stack)
    elif kind == "ome":
        tifffile.imwrite(name, stack, ome=True, metadata={"axes": "CZYX"})
    else:
        tifffile.imwrite(name, stack.swapaxes(0, 1), imagej=True)
    program("deconvolve", name, "--psf", "psf.tif", "--iterations", 5, "--background", 3, "-o", "out.tif")
    for found, recorded in zip(tifffile.imread("out.tif").swapaxes(0, 1), stack, strict=True):
        np.testing.assert_allclose(
            found, accelerated_richardson_lucy(recorded.astype(float), psf / psf.sum(), 3, 5), atol=0.02
        )


def test_times_do_not_blur_into_each_other(program):
    levels = np.array([100, 5000, 100], np.float32)[:, None, None] * np.ones((8, 8), np.float32)
    tifffile.imwrite("series.tif", levels, imagej=True, metadata={"axes": "TYX"})
    program("deconvolve", "series.tif", "--fwhm", "2,3", "-o", "out.tif")
    np.testing.assert_allclose(tifffile.imread("out.tif"), levels, rtol=1e-3)


def test_deconvolution_stops_by_itself_and_can_shade_a_fit(program):
    outcome = program("deconvolve", "phantom.tif", "--phantom", "-o", "out.tif")
    assert 5 < outcome["channels"][0]["iterations"] < 60
    assert outcome["error"] < outcome["error_before"] / 2

    fit = ("fit", "cells.h5", "--model", program.models / "nadh-80mhz.safetensors")
    program("synth", "--phantom", "cells", "--size", 48, "-o", "cells.h5")
    program(*fit, "-o", "plain.h5")
    program("deconvolve", "plain.h5", "--fwhm", 2, "-o", "sharp.tif")
    program(*fit, "--shade", "sharp.tif", "-o", "sharp-shaded.h5")
    assert Path("plain.png").read_bytes() != Path("sharp-shaded.png").read_bytes()
    assert "48 x 48" in program.error(*fit, "--shade", "out.tif", "-o", "other.h5")


@pytest.mark.parametrize("reach_m", [0.01, 0.4])
@pytest.mark.parametrize(("axes", "flags"), [(2, ()), (2, ("--no-filter", "--driven", "sensor")), (3, ())])
def test_a_pixel_sums_the_signals_at_its_times_of_flight(program, axes, flags, reach_m):
    random = np.random.default_rng(1)
    signals, sensors = random.integers(-100, 100, (9, 2000), np.int16), random.uniform(-reach_m, reach_m, (9, axes))
    np.save("signals.npy", signals)
    np.savetxt("sensors.csv", sensors, delimiter=",")
    program("backproject", "signals.npy", "--sensors", "sensors.csv", *GEOMETRY, *flags)

    times = np.arange(2000) / 4e6
    filtered = signals if flags else 2 * signals - 2 * times * np.gradient(signals.astype(float), times, axis=1)
    places = np.stack(np.meshgrid(*[(np.arange(21) - 10) * 0.01 / 21] * axes, indexing="ij")[::-1], axis=-1)
    flights = np.linalg.norm(places[..., None, :] - sensors, axis=-1) / 1500
    expected = sum(np.interp(flights[..., sensor], times, filtered[sensor]) for sensor in range(9))
    np.testing.assert_allclose(
        tifffile.imread("image.tif"), expected, atol=max(1e-4, reach_m / 1000) * np.abs(expected).max()
    )


def test_sensors_may_be_saved_as_a_spreadsheet_would(program):
    np.save("signals.npy", np.random.default_rng(1).normal(size=(3, 90)))
    images = []
    for text in (
        "0.01,0.002\n-0.004,0.009\n0,-0.011\n",
        "My ring\n\nNo;Y (mm);X (mm)\r\n1;2;10\r\n2;9;-4\r\n3;-11,0;0\r\n",
        "No;X (mm);Y (mm)\n1;10;2,0\n2;-4;9,0\n3;0;-11,0\n",
        "name,y (mm),x (mm),Remarks\nS1,2,10,ok\nS2,9,-4,\nS3,-11,0,moved by 2 mm\n",
    ):
        Path("sensors.csv").write_text(text)
        program("backproject", "signals.npy", "--sensors", "sensors.csv", *GEOMETRY)
        images.append(tifffile.imread("image.tif"))
        np.testing.assert_allclose(images[-1], images[0], atol=0.01)


def test_blurred_ellipses_are_measured_with_two_in_a_frame(program):
    """They are drawn as outlines eight times finer and then blurred, unlike the phantom's."""
    random = np.random.default_rng(1)
    cells = [(30, 15.3, 14, 1.5, 0.5), (120, 16.4, 10, 1.0, 0)]
    frames = random.normal(140, 3, (40, 32, 208))
    y, x = (np.mgrid[: 32 * 8, : 208 * 8] + 0.5) / 8 - 0.5
    for frame in range(4):
        for first_x, centre_y, diameter, ratio, angle in cells:
            turned = (x - first_x - 20.2 * frame + 1j * (y - centre_y)) * np.exp(-1j * angle)
            inside = np.hypot(turned.real / ratio**0.5, turned.imag * ratio**0.5) < diameter / 2
            wall = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside) < 8
            frames[frame] -= 70 * ndimage.gaussian_filter(wall.astype(float), 3).reshape(32, 8, 208, 8).mean(
                axis=(1, 3)
            )
    tifffile.imwrite("frames.tif", frames.round().astype(np.uint8))
    program("cells", "frames.tif", "--pixel-size", 2, "--radii", "-o", "cells.csv")

    table = pandas.read_csv("cells.csv")
    assert list(table["track"]) == [0, 1] * 4
    for (first_x, centre_y, diameter, ratio, _), (_, rows) in zip(cells, table.groupby("track"), strict=True):
        np.testing.assert_allclose(
            rows[["x", "y"]], [(first_x + 20.2 * frame, centre_y) for frame in range(4)], atol=0.2
        )
        np.testing.assert_allclose(rows["diameter"], 2 * diameter, rtol=0.03)
        np.testing.assert_allclose(rows["deformability"], ratio, rtol=0.05)
        # By Ramanujan's outline of an ellipse.
        np.testing.assert_allclose(
            rows["circularity"], 4 * ratio / (3 * (ratio + 1) - ((3 * ratio + 1) * (ratio + 3)) ** 0.5) ** 2, atol=0.04
        )
    assert table.filter(regex=r"^r\d").iloc[1].mean() == pytest.approx(10, rel=0.03)


def test_bad_input_gets_one_error_and_no_output(program):
    broken = np.ones((5, 16, 16), np.float32)
    broken[3, 2, 1] = np.nan
    tifffile.imwrite("nan.tif", broken)
    tifffile.imwrite("four.tif", np.ones((2, 5, 16, 16), np.float32))
    tifffile.imwrite("small.tif", np.ones((2, 6, 6), np.float32))
    np.save("nan.npy", broken[3])
    np.save("turned.npy", np.ones((90, 2)))
    Path("sensors.csv").write_text("x,y\n0.01,0\n0,0.01\n")
    Path("many.csv").write_text("x,y\n" + "0.01,0\n" * 16)
    before = set(Path().iterdir())
    for words, arguments in {
        "NaN": ("deconvolve", "nan.tif", "--fwhm", "2,2", "-o", "out.tif"),
        "which axis has the channels": ("deconvolve", "four.tif", "--fwhm", "2,2", "-o", "out.tif"),
        "over twice": ("deconvolve", "small.tif", "--psf", "nan.tif", "-o", "out.tif"),
        "is an input": ("deconvolve", "small.tif", "--fwhm", "2,2", "-o", "small.tif", "--force"),
        "in image 3": ("cells", "nan.tif", "-o", "out.csv"),
        "need 12 x 12": ("cells", "small.tif", "-o", "out.csv"),
        "transpose": ("backproject", "turned.npy", "--sensors", "sensors.csv", *GEOMETRY),
        "nan": ("backproject", "nan.npy", "--sensors", "many.csv", *GEOMETRY),
    }.items():
        message = program.error(*arguments)
        assert words in message
        assert "\n" not in message
    assert set(Path().iterdir()) == before
