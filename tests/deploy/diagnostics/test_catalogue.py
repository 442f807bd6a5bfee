"""The diagnostics that the tests of their own features do not draw."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from roifile import ROI_TYPE, ImagejRoi

import annflim
from instrument_files import (
    clocked_scan,
    marked_scan,
    ome_image,
    photons_of,
    write_ome,
    write_ptu,
    write_sdt,
    write_set,
    write_spc,
    written,
)
from specimens import BINS, IRF, ONE, PERIOD_NS, even, photograph, save

ROOT = Path(__file__).resolve().parents[3]
TIMING = ("--bin-width", PERIOD_NS / BINS, "--period", PERIOD_NS)
NADH = ([0.4, 2.5], [0.7, 0.3])


@pytest.fixture
def drawn(program):
    def ids(command, *arguments):
        output = () if command == "info" or "-o" in arguments else ("-o", "r.h5", "--force")
        return {found["id"] for found in program(command, *arguments, *output)["diagnostics"]}

    return ids


@pytest.fixture
def frames(rng):
    return rng.poisson(0.2, (4, 6, 5, 16))


@pytest.fixture
def dye(program, rng):
    return save("dye.h5", photograph(rng, even(1000), [2]))


def test_the_source_and_the_catalogue_have_the_same_ids():
    catalogue = ROOT / "deploy/diagnostics/catalogue.cpp"
    sources = [path for part in ("deploy", "synth", "train", "imaging") for path in (ROOT / part).rglob("*.[ch]*")]
    call = re.compile(r'(?:diagnose\(|Diagnostic::of\(|diagnose_if\([^"]*)\s*"(\w+)"')
    used = {name for path in sources for name in call.findall(path.read_text())}
    assert used == set(re.findall(r'^ *\{"(\w+)", ', catalogue.read_text(), re.MULTILINE))


def test_python_gets_ids_and_values(dye):
    with pytest.warns(annflim.FitWarning) as caught:
        annflim.fit_file(dye, irf=IRF[1], donor_tau=0.5)
    (found,) = (own.message.diagnostic for own in caught if own.message.diagnostic.id == "unsuitable_donor")
    assert found.values == pytest.approx({"donor_ns": 0.5, "sample_ns": 2}, rel=0.02)


def test_streams_that_differ_from_their_headers(drawn, frames):
    assert drawn("info", write_ptu("a.ptu", marked_scan(frames, 4, 8, 2), 6, 5)) == {"other_line_markers"}
    assert drawn("info", write_ptu("a.ptu", marked_scan(frames), 6, 5, TTResult_NumberOfRecords=10**6)) == {
        "truncated_stream"
    }
    write_set("a.set", SP_IMG_X=5, SP_IMG_Y=6, SP_ADC_RE=16)
    assert drawn("info", write_spc("a.spc", clocked_scan(frames, has_pixel_clock=False), 16)) == {"no_line_ends"}
    assert drawn("info", write_spc("a.spc", photons_of(frames[0, 0], 0), 16)) == {"scan_without_markers"}
    sound = Path(write_spc("a.spc", clocked_scan(frames), 16)).read_bytes()
    assert drawn("info", "a.spc") == set()
    assert drawn("info", "a.spc", "--size", "6:8") == {"other_line_width"}
    assert drawn("info", written("a.spc", sound + struct.pack("<I", 1 << 29))) == {"fifo_overflow"}


def test_images_that_differ_from_their_headers(drawn, rng):
    content = bytearray(Path(write_sdt("a.sdt", photograph(rng, even(1000, 4), [2]))).read_bytes())
    struct.pack_into("<h", content, 42 + 113, 4)
    assert "count_increment" in drawn("fit", written("a.sdt", content), *ONE)
    pages = np.ones((20, 4, 4))
    assert drawn("info", write_ome("a.ome.tif", pages, ome_image((16, 1, 1, 4, 4)))) == {"surplus_pages"}
    lavision = ome_image(
        (1, 1, 20, 4, 4), after="<Description>LaVision</Description>", attributes='PhysicalSizeZ="0.1"'
    )
    assert drawn("info", write_ome("b.ome.tif", pages, lavision)) == {"z_axis_as_time"}


def test_regions_that_are_too_small_or_reach_too_far(drawn, dye):
    speck = ImagejRoi.frompoints([[1.1, 1.1], [1.3, 1.1], [1.3, 1.3]], name="speck")
    roifile.roiwrite("a.zip", [speck, ImagejRoi(roitype=ROI_TYPE.RECT, left=8, top=8, right=30, bottom=12, name="a")])
    assert {"empty_region", "regions_cut_off"} <= drawn("fit", dye, *ONE, "--regions", "a.zip")


def test_an_irf_that_hardly_suits_its_data(drawn, dye):
    assert "bins_wider_than_irf" in drawn("fit", dye, *ONE, "--rebin", 8)
    assert "large_shift" in drawn("fit", dye, "--irf", "gaussian:4:0.2")
    assert not {"bins_wider_than_irf", "large_shift"} & drawn("fit", dye, *ONE)


def test_references_that_are_unlike_the_sample(drawn, dye, rng):
    save("dim.h5", photograph(rng, even(10), [4]))
    assert "dim_pattern" in drawn("fit", dye, "--patterns", "dye.h5,dim.h5")
    tifffile.imwrite("mask.tif", np.ones((16, 16), np.uint8))
    assert "donor_without_mask" in drawn("fit", dye, *ONE, "--donor", dye, "--mask", "mask.tif")
    write_sdt("coarse.sdt", photograph(rng, even(1000), [2.5]).reshape(16, 16, -1, 2).sum(-1))
    assert "donor_of_other_instrument" in drawn("fit", dye, *ONE, "--donor", "coarse.sdt")


def test_channels_that_are_mixed_up(program, drawn, rng):
    np.save("two.npy", np.stack([photograph(rng, even(1000, 8), [tau]) for tau in (1, 3)]))
    two = ("two.npy", "--axes", "CYXH", *TIMING)
    assert "doubled_channel" in drawn("fit", *two, *ONE, "--channel", "a=0,b=0")
    assert "photons_of_tail" in drawn(
        "fit", *two, "--tail", "--channel", "a=0,b=1", "--derive", "r=a.photons/b.photons"
    )
    program("calibrate", *two, *ONE, "--channel", 0, "-o", "first.json")
    assert "other_detector" in drawn("fit", *two, "--calibration", "first.json", "--channel", 1)
    np.savetxt("irfs.txt", np.stack([photograph(rng, [count], [1e-3])[0] for count in (1e4, 3e4, 2e4)], 1), "%d")
    assert "irf_of_other_detector" in drawn("fit", *two, "--irf", "irfs.txt", "--channel", 0)


def test_files_that_share_more_lifetimes_than_they_have(drawn, dye, rng):
    save("other.h5", photograph(rng, even(1000), [2]))
    assert "fewer_shared_components" in drawn("fit", dye, "other.h5", *IRF, "--across-files", "-o", "out")


def test_a_warning_in_a_calibration_of_the_first_format(drawn):
    stored = json.loads((ROOT / "tests/fixtures/format-2/calibration.json").read_text())
    stored["channels"][0]["warnings"] = ["the IRF is doubtful"]
    Path("old.json").write_text(json.dumps(stored))
    assert "stored_warning" in drawn("fit", ROOT / "tests/fixtures/format-1/counts.npy", "--calibration", "old.json")


def test_models_that_were_trained_for_less(program, drawn, dye, rng):
    quick = ("--steps", 200, "--points", 1024, "--force", "-o", "m.safetensors")
    save("dim.h5", photograph(rng, even(8, 64), [2]))
    assert "too_dim_to_train" in drawn("train", "--like", dye, "dim.h5", *ONE, "--bin", 0, *quick)
    save("cells.h5", photograph(rng, even(1000), *NADH))
    assert "model_replaced" in drawn("fit", "cells.h5", "--model", "m.safetensors")
    program("train", "--like", dye, *ONE, "--period", 0, *quick)
    assert "model_replaced" in drawn("fit", dye, "--model", "m.safetensors")


def test_stacks_that_cannot_be_deconvolved_well(drawn, rng):
    tifffile.imwrite("a.tif", rng.poisson(20, (12, 24, 24)).astype(np.uint16))
    flags = ("a.tif", "--iterations", 3, "-o", "out.tif", "--force")
    assert drawn("deconvolve", *flags, "--fwhm", "2,3", "--background", 100) == {"no_light"}
    assert drawn("deconvolve", *flags, "--fwhm", "2,3", "--background", 19.5) == {"light_not_kept"}
    psf = np.ones((11, 11, 11), np.float32)
    psf[5, 5, 5] = 1000
    tifffile.imwrite("psf.tif", psf)
    assert "psf_floor" in drawn("deconvolve", *flags, "--psf", "psf.tif")


def test_frames_without_cells_and_signals_that_end_early(drawn, rng):
    frames = rng.normal(140, 3, (40, 32, 64))
    frames[0, 4:28, 10:50] -= 70
    tifffile.imwrite("frames.tif", frames.round().astype(np.uint8))
    assert drawn("cells", "frames.tif", "-o", "cells.csv") == {"no_cells", "odd_cells"}
    np.save("signals.npy", rng.normal(size=(2, 90)))
    Path("sensors.csv").write_text("x,y\n0.01,0\n0,0.2\n")
    geometry = ("--sample-rate", 4e6, "--sound-speed", 1500, "--extent", 0.01, "--size", 21, "-o", "image.tif")
    assert drawn("backproject", "signals.npy", "--sensors", "sensors.csv", *geometry) == {"short_signals"}
