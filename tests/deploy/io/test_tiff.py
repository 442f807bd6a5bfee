"""TIFF stacks as other programs write them."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from instrument_files import ome_image, write_ome

BINS_ALONG_T = '<ModuloAlongT Type="lifetime" Unit="ps" Start="0" Step="250" End="1750"/>'


@pytest.fixture
def two(rng):
    """Two images of (y, x, bin)."""
    return rng.poisson(9, (2, 5, 6, 8)).astype("u2")


def pages_of(images):
    return np.moveaxis(images, -1, -3).reshape(-1, 5, 6)


def first_channel(program, *arguments):
    return program("info", *arguments)["channels"][0]


def test_planes_lie_where_tiffdata_says(program, two, rng):
    order = rng.permutation(16)
    runs = "".join(f'<TiffData IFD="{ifd}" FirstC="{at // 8}" FirstT="{at % 8}"/>' for ifd, at in enumerate(order))
    path = write_ome("a.tif", pages_of(two)[order], ome_image((8, 2, 1, 5, 6), runs), BINS_ALONG_T)
    for channel in (0, 1):
        assert_array_equal(program.counts(path, "--channel", channel), two[channel])
    assert first_channel(program, path)["bin_width_ns"] == 0.25


@pytest.mark.parametrize(("delays", "width_ns"), [(range(1, 17, 2), 2), ((0, 1, 2, 3, 5, 7, 10, 14), None)])
def test_only_even_delays_are_bins(program, two, delays, width_ns):
    labels = "".join(f"<Label>{delay}</Label>" for delay in delays)
    modulo = f'<ModuloAlongT Type="lifetime" Unit="ns">{labels}</ModuloAlongT>'
    path = write_ome("a.tif", pages_of(two[0]), ome_image((8, 1, 1, 5, 6)), modulo)
    if width_ns:
        assert first_channel(program, path)["bin_width_ns"] == width_ns
    else:
        assert "8 gates" in first_channel(program, path)["gates"]


@pytest.mark.parametrize(("unit", "size_um"), [("nm", 0.002), ("µm", 2), ("mm", 2000), ("pixel", None)])
def test_the_pixel_size_has_its_unit(program, two, unit, size_um):
    image = ome_image((8, 1, 1, 5, 6), attributes=f'PhysicalSizeX="2" PhysicalSizeXUnit="{unit}"')
    assert first_channel(program, write_ome("a.tif", pages_of(two[0]), image, BINS_ALONG_T))["pixel_size_um"] == size_um


@pytest.mark.parametrize("axes", ["THYX", "HTYX", "TYXH", "YXTH"])
@pytest.mark.parametrize("flavour", [{}, {"bigtiff": True}, {"byteorder": ">", "compression": "zlib"}])
def test_tifffile_names_its_axes(program, two, axes, flavour):
    stored = two.transpose(["TYXH".index(letter) for letter in axes])
    tifffile.imwrite("a.tif", stored, metadata={"axes": axes}, photometric="minisblack", **flavour)
    assert_array_equal(program.counts("a.tif", "--frames", "1:2"), two[1])


def test_each_image_of_an_ome_file_is_a_channel(program, two):
    with tifffile.TiffWriter("a.ome.btf", bigtiff=True, ome=True) as file:
        for name, image in zip(("left", "right"), (two[0], two[1, :4]), strict=True):
            file.write(np.moveaxis(image, -1, 0), metadata={"axes": "TYX", "Name": name})
    assert_array_equal(program.counts("a.ome.btf", "--channel", 1), two[1, :4])
    assert_array_equal(program.counts("a.ome.btf", "--dataset", "left"), two[0])
    assert '"right"' in program.error("info", "a.ome.btf", "--dataset", "middle")


def test_an_imagej_stack_may_have_one_directory(program, two):
    tifffile.imwrite("a.tif", pages_of(two[0]), imagej=True, truncate=True, resolution=(4, 4), metadata={"unit": "um"})
    assert_array_equal(program.counts("a.tif"), two[0])
    assert first_channel(program, "a.tif")["pixel_size_um"] == 0.25


def test_imspector_names_its_axis_of_bins(program, two):
    labels = '<ca:CustomAttributes><AxesLabels FirstAxis="TCSPC T" FirstAxis-Unit="ns"/></ca:CustomAttributes>'
    path = write_ome("a.tif", pages_of(two), ome_image((2, 1, 8, 5, 6), "", labels, 'PhysicalSizeZ="0.08"'))
    assert_array_equal(program.counts(path), two.sum(0))
    assert first_channel(program, path)["bin_width_ns"] == 0.08


def test_axes_that_nothing_names_are_asked_for(program, two):
    path = write_ome("a.tif", pages_of(two), ome_image((2, 1, 8, 5, 6)))
    assert "--axes" in program.error("info", path)
    assert_array_equal(program.counts(path, "--axes", "THYX"), two.sum(0))


def test_flimage_keeps_its_channels_in_one_page(program, two):
    settings = {
        "Format": "Linear",
        "State.Acq.nChannels": 2,
        "State.Acq.linesPerFrame": 5,
        "State.Acq.pixelsPerLine": 6,
        "State.Spc.spcData.n_dataPoint": 8,
        "State.Spc.spcData.resolution": [250, 200],
    }
    description = "FLIMimage parameters\r\n" + "".join(f"{key} = {value};\r\n" for key, value in settings.items())
    tifffile.imwrite("a.flim", two.reshape(1, -1), description=description, metadata=None)
    assert_array_equal(program.counts("a.flim", "--channel", 1), two[1])
    assert [channel["bin_width_ns"] for channel in program("info", "a.flim")["channels"]] == [0.25, 0.2]


def test_a_real_flimage_file(program, real_data):
    theirs = np.asarray(Image.open(real_data / "hela.flim")).reshape(2, 128, 128, 64)
    assert_array_equal(program.counts(real_data / "hela.flim", "--channel", 1), theirs[1])
