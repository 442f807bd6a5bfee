"""Traits that the makers' descriptions have, and that our first files lacked."""

import json
import struct
import time
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from numpy.testing import assert_array_equal
from scipy.interpolate import CubicSpline

from instrument_files import (
    clocked_scan,
    marked_scan,
    ome_image,
    packed,
    photons_of,
    records,
    write_flim_labs,
    write_ht3,
    write_ome,
    write_set,
    write_spc,
    written,
)
from specimens import ONE, even, photograph, save, stored

BINS_ALONG_T = '<ModuloAlongT Type="lifetime" Unit="ps" Start="0" Step="250" End="1750"/>'


@pytest.fixture
def frames(rng):
    return rng.poisson(0.2, (2, 6, 5, 16))


def ids(found):
    return {own["id"] for own in found["diagnostics"]}


def test_a_qc_106_has_six_inputs_and_other_markers(program, frames):
    def encode(sync, markers, delay, _):
        return sync | (10 << 28 | markers << 12 if markers else 5 << 28 | delay << 24)

    write_set("a.set", SP_IMG_X=5, SP_IMG_Y=6, SP_ADC_RE=16)
    first = struct.pack("<I", 1 << 31 | 15 << 23 | 2_048_000)
    written("a.spc", first + records(clocked_scan(frames), 4096, 1 << 31, encode))
    assert_array_equal(program.counts("a.spc", "--detector", 5), frames.sum(0))


def test_a_dpc_230_is_refused(program):
    words = np.array([0xC1000000 | 164_610, 1 << 30, *range(1 << 24, (1 << 24) + 9000, 3)], "<u4")
    assert "DPC-230" in program.error("info", written("a.spc", words.tobytes()))


@pytest.mark.parametrize(("both_ways", "upper", "left"), [(1, 0, 0), (0, 2, 3), (1, 2, 1)])
def test_the_scanners_settings_in_a_set_file(program, frames, rng, both_ways, upper, left):
    text = Path(write_set("a.set", SP_IMG_X=5, SP_IMG_Y=6, SP_ADC_RE=16)).read_bytes()
    binary = packed(400, {80: ("I", 100), 116: ("I", 200), 242: ("hII", both_ways, upper, left)})
    written("a.set", text + b"BIN_PARA_BEGIN:" + bytes(5) + binary)
    scanned = rng.poisson(0.2, (2, 6 + upper, 5 + left, 16))
    scanned[:, upper:, left:] = frames
    if both_ways:
        scanned[:, upper + 1 :: 2, left:] = frames[:, 1::2, ::-1]
    assert_array_equal(program.counts(write_spc("a.spc", clocked_scan(scanned), 16)), frames.sum(0))


def test_flim_labs_detectors_may_have_gaps(program, rng):
    channels = rng.poisson(0.1, (3, 2, 3, 256))
    export = json.loads(Path(write_flim_labs("a.json", channels)).read_text())
    export["header"]["channels"] = [number in (1, 2, 6) for number in range(8)]
    Path("a.json").write_text(json.dumps(export))
    assert [channel["detector"] for channel in program("info", "a.json")["channels"]] == [1, 2, 6]
    assert_array_equal(program.counts("a.json", "--detector", 6), channels[2])
    assert_array_equal(program.counts("a.json", "--channel", 2), channels[2])
    assert "without 3, 4, 5" in program.error("convert", "a.json", "--detector", 4, "-o", "b.npy")


@pytest.mark.parametrize(("slices", "step_um", "axis"), [(1, 1, "frames"), (2, 0, "frames"), (2, 1, "planes")])
def test_flimage_has_time_courses_an_older_layout_and_a_pixel_size(program, frames, slices, step_um, axis):
    acquisition = {"linesPerFrame": 6, "pixelsPerLine": 5, "ZStack": True, "nSlices": slices, "sliceStep": step_um}
    acquisition |= {"field_of_view": [100, 240], "scanVoltageMultiplier": [1, 0.5], "zoom": 4}
    lines = ["FLIMimage parameters", "Format = Time_ChYX;", "State.Spc.spcData.n_dataPoint = 16;"]
    lines += [f"State.Acq.{key} = {value};" for key, value in acquisition.items()]
    tifffile.imwrite("a.flim", frames.reshape(2, 30, 16).astype("u2"), description="\r\n".join(lines), metadata=None)
    (channel,) = program("info", "a.flim")["channels"]
    assert (channel[axis], channel["pixel_size_um"]) == (2, 5)
    assert_array_equal(program.counts("a.flim", f"--{axis[:-1]}" if axis == "planes" else "--frames", "1:2"), frames[1])


def test_a_spline_is_imagejs(program, rng):
    knots = np.array([(8, 8), (40, 10), (44, 20), (20, 40), (8, 8)], float)
    along = np.r_[0, np.cumsum(np.sqrt(np.hypot(*np.diff(knots, axis=0).T)))]
    curve = CubicSpline(along, knots, bc_type="periodic")(np.linspace(0, along[-1], 500))
    spline = roifile.ImagejRoi.frompoints(knots[:-1].astype(int))
    spline.roitype, spline.options = roifile.ROI_TYPE.POLYGON, roifile.ROI_OPTIONS.SPLINE_FIT
    save("a.h5", photograph(rng, even(30, 52), [2]))
    areas = []
    for roi in (spline, roifile.ImagejRoi.frompoints(curve)):
        roi.tofile("a.roi")
        program("fit", "a.h5", *ONE, "--regions", "a.roi", "-o", "r.h5", "--force")
        areas.append(stored("regions") > 0)
    assert (areas[0] != areas[1]).sum() < 0.01 * areas[1].sum()


def test_regions_of_several_frames_are_named(program, rng):
    rois = [
        roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, right=4, bottom=4, t_position=t, name=str(t)) for t in (1, 2)
    ]
    roifile.roiwrite("a.zip", rois)
    assert "regions_of_frames" in ids(
        program("fit", save("a.h5", photograph(rng, even(500), [2])), "--regions", "a.zip")
    )


def test_oblong_pixels_have_no_size(program):
    image = ome_image((8, 1, 1, 4, 4), attributes='PhysicalSizeX="0.5" PhysicalSizeY="2"')
    found = program("info", write_ome("a.ome.tif", np.ones((8, 4, 4)), image, BINS_ALONG_T))
    assert found["channels"][0]["pixel_size_um"] is None
    assert "not square" in found["notes"][0]
    tifffile.imwrite("b.tif", np.ones((8, 4, 4), np.uint16), imagej=True, resolution=(2, 1), metadata={"unit": "um"})
    assert program("info", "b.tif", "--axes", "HYX")["channels"][0]["pixel_size_um"] is None


def test_a_companion_file_describes_its_set(program, rng):
    pages = rng.poisson(3, (8, 4, 5)).astype("u2")
    alone = '<OME UUID="urn:b"><BinaryOnly MetadataFile="set.companion.ome" UUID="urn:set"/></OME>'
    tifffile.imwrite("b.ome.tif", pages, description=alone, metadata=None, photometric="minisblack")
    assert "set.companion.ome" in program.error("info", "b.ome.tif")
    runs = "".join(
        f'<TiffData FirstC="{c}" PlaneCount="8"><UUID>urn:{name}</UUID></TiffData>' for c, name in enumerate("ab")
    )
    image = ome_image((8, 2, 1, 4, 5), runs, order="XYTCZ")
    Path("set.companion.ome").write_text(f'<OME UUID="urn:set">{image}<Modulo>{BINS_ALONG_T}</Modulo></OME>')
    assert program("info", "b.ome.tif")["channels"][0]["bin_width_ns"] == 0.25
    assert_array_equal(program.counts("b.ome.tif"), np.moveaxis(pages, 0, 2))


def test_our_own_maps_are_no_decays(program, rng):
    program("fit", save("a.h5", photograph(rng, even(500), [2])), "--tiff", "-o", "r.h5")
    assert "named channels" in program.error("info", "r.ome.tif")


@pytest.mark.parametrize("kind", ["ht3", "spc"])
def test_watch_waits_for_a_stream_that_is_half_written(program, rng, kind):
    decay = rng.poisson(2000 * np.exp(-np.arange(16) / 3), (1, 16))
    if kind == "spc":
        whole = Path(write_spc("a.spc", photons_of(decay, 0), 16)).read_bytes()
    else:
        whole = bytearray(Path(write_ht3("a.ht3", marked_scan(decay[None, None]), b"")).read_bytes())
        struct.pack_into("<q", whole, 752, (len(whole) - 760) // 4)
    Path("live").mkdir()
    written(f"live/a.{kind}", whole[: len(whole) // 8 * 4])
    flags = ("--method", "cmm", "--tail", "--window", "0:12.5", "--bin-width", 12.5 / (4096 if kind == "spc" else 16))
    watch = program.start("watch", "live", *flags, "--idle", 2.5, "--json")
    time.sleep(1.2)
    with Path(f"live/a.{kind}").open("ab") as file:
        file.write(whole[len(whole) // 8 * 4 :])
    out, err = watch.communicate()
    assert json.loads(out)["pooled"]["photons"] == decay.sum(), err
