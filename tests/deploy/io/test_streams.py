"""Photon streams whose headers are wrong or silent, and the formats beside PTU."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from instrument_files import (
    PIXEL_TICKS,
    clocked_scan,
    marked_scan,
    packed,
    photons_of,
    write_ht3,
    write_pt3,
    write_ptu,
    write_set,
    write_spc,
    written,
)

NO_MARKER_TAGS = {"ImgHdr_LineStart": None, "ImgHdr_LineStop": None, "ImgHdr_Frame": None}


@pytest.fixture
def frames(rng):
    return rng.poisson(0.2, (4, 6, 5, 16))


def said(program, *arguments):
    about = program("info", *arguments)
    return " ".join(about["notes"] + about["warnings"])


def test_a_sound_scan_draws_no_remark(program, frames):
    path = write_ptu("a.ptu", marked_scan(frames), 6, 5)
    assert_array_equal(program.counts(path), frames.sum(0))
    assert said(program, path) == ""


def test_lines_too_many_are_named_and_can_be_skipped(program, frames):
    path = write_ptu("a.ptu", marked_scan(frames), 4, 5)
    assert "--skip-lines 2" in said(program, path)
    assert_array_equal(program.counts(path, "--skip-lines", 2), frames.sum(0)[2:])
    assert_array_equal(program.counts(path, "--size", "6:5"), frames.sum(0))


def test_lines_scanned_twice_are_named_and_can_be_summed(program, frames):
    path = write_ptu("a.ptu", marked_scan(frames), 3, 5)
    assert "--line-repeats 2" in said(program, path)
    assert_array_equal(program.counts(path, "--line-repeats", 2), frames.sum(0).reshape(3, 2, 5, 16).sum(1))


def test_backward_frames_are_turned_where_the_header_or_the_user_says_so(program, frames):
    scanned = frames.copy()
    scanned[1::2] = frames[1::2, :, ::-1]
    leica = write_ptu("leica.ptu", marked_scan(scanned), 6, 5, **{"$ReqHdr_ScanningPattern": 1})
    assert_array_equal(program.counts(leica), frames.sum(0))
    assert_array_equal(program.counts(leica, "--frames", "1:2"), frames[1])
    assert_array_equal(program.counts(leica, "--backward-frames=false"), scanned.sum(0))
    silent = write_ptu("silent.ptu", marked_scan(scanned), 6, 5)
    assert_array_equal(program.counts(silent, "--backward-frames"), frames.sum(0))


@pytest.mark.parametrize("markers", [(1, 2, 4), (4, 2, 1), (2, 8, 1)])
def test_markers_without_image_tags_give_an_image(program, frames, markers):
    path = write_ptu("a.ptu", marked_scan(frames, *markers), **NO_MARKER_TAGS)
    assert "--size" in " ".join(program("info", path)["warnings"])
    assert_array_equal(program.counts(path).sum(1), frames.sum((0, 2)))
    assert_array_equal(program.counts(path, "--size", "6:5"), frames.sum(0))


def test_a_point_with_the_markers_of_a_scan_is_warned_of(program, frames):
    path = write_ptu("a.ptu", marked_scan(frames), Measurement_SubMode=0)
    assert "--size" in said(program, path)
    assert_array_equal(program.counts(path, "--size", "6:5"), frames.sum(0))


@pytest.mark.parametrize(("picoharp", "detector"), [(True, -1), (True, 8), (False, 40)])
def test_a_record_of_an_illegal_channel_is_no_photon(program, frames, picoharp, detector):
    events = marked_scan(frames)
    events.insert(1, (events[0][0] + 1, 0, 3, detector))
    path = write_ptu("a.ptu", events, 6, 5, picoharp, HW_InpChannels=2)
    about = program("info", path)
    assert [channel["photons"] for channel in about["channels"]] == [frames.sum()]
    assert "1 records of an illegal channel" in about["warnings"][0]


def test_each_line_of_a_line_scan_is_a_frame(program, frames):
    path = write_ptu("a.ptu", marked_scan(frames[:1]), None, 5, Measurement_SubMode=2, ImgHdr_Dimensions=2)
    assert program("info", path)["channels"][0]["frames"] == 6
    assert_array_equal(program.counts(path, "--frames", "2:4"), frames[0, 2:4].sum(0)[None])


def test_a_clock_that_is_not_the_laser_cuts_no_photon(program, frames):
    leica = {"ImgHdr_Dimensions": 1, "TTResult_SyncRate": 0, "MeasDesc_GlobalResolution": 3.2e-9}
    path = write_ptu("a.ptu", photons_of(frames.reshape(-1, 16), 0), picoharp=True, **leica, **NO_MARKER_TAGS)
    assert_array_equal(program.counts(path).ravel(), frames.sum((0, 1, 2)))
    assert program("info", path)["channels"][0]["period_ns"] is None


def test_the_pixel_size_can_be_given(program, frames):
    path = write_ptu("a.ptu", marked_scan(frames * (8 >> np.arange(16) // 2)), 6, 5, ImgHdr_PixResol=7.0)
    program("fit", path, "--method", "phasor", "--tail", "--pixel-size", 0.25, "-o", "result.h5")
    with h5py.File("result.h5") as result:
        assert result.attrs["pixel_size_um"] == 0.25


@pytest.mark.parametrize("write", [write_pt3, write_ht3])
def test_the_old_formats_hold_laser_and_stage_scans(program, frames, write):
    name = "a" + write.__name__[-4:].replace("_", ".")
    assert_array_equal(
        program.counts(write(name, marked_scan(frames), struct.pack("<8i", 3, 3, 3, 1, 2, 0, 5, 6))), frames.sum(0)
    )
    stage = packed(44, {0: ("ii", 3, 4), 32: ("iif", 5, 6, 0.5)})
    assert_array_equal(program.counts(write("stage" + name, marked_scan(frames[:1], frame=8)[:-1], stage)), frames[0])
    assert program("info", "stage" + name)["channels"][0]["pixel_size_um"] == 0.5


def test_a_stage_with_one_trigger_scans_there_and_back(program, frames):
    events, period = [], 20 * PIXEL_TICKS
    for pair in range(3):
        there, back = frames[0, 2 * pair], frames[0, 2 * pair + 1, ::-1]
        tick = 10 + pair * period
        events += [(tick, 4, 0, 0), *photons_of(there, tick + period // 8), *photons_of(back, tick + 5 * period // 8)]
    imaging = packed(60, {0: ("ii", 3, 1), 16: ("i", 1), 32: ("ii5f", 5, 6, 0.5, 1 / 8, 3 / 8, 5 / 8, 7 / 8)})
    assert_array_equal(program.counts(write_pt3("a.pt3", events, imaging)), frames[0])


@pytest.mark.parametrize("qc", [False, True])
def test_an_spc_decay_has_a_channel_for_each_detector(program, rng, qc):
    decays = rng.poisson(0.1, (2, 4096))
    events = sorted(photons_of(decays[:1], 0) + photons_of(decays[1:], 10_000, detector=1))
    path = write_spc("a.spc", events, qc=qc)
    assert "--bin-width" in said(program, path)
    for channel in (0, 1):
        assert_array_equal(program.counts(path, "--channel", channel).ravel(), decays[channel])
    write_set("a.SET")
    assert program("info", path)["channels"][0]["bin_width_ns"] == (None if qc else pytest.approx(12.5 / 4096))


def test_an_spc_scan_needs_no_set_file_for_its_size(program, frames):
    path = write_spc("a.spc", clocked_scan(frames), bins=16)
    assert_array_equal(program.counts(path)[..., ::256], frames.sum(0))
    write_set("a.set", SP_IMG_X=5, SP_IMG_Y=6, SP_ADC_RE=16)
    assert_array_equal(program.counts(path), frames.sum(0))
    assert_array_equal(program.counts(path, "--frames", "2:3"), frames[2])
    assert program("info", path)["channels"][0]["bin_width_ns"] == pytest.approx(12.5 / 16)
    assert said(program, path) == ""


def test_an_spc_scan_without_a_pixel_clock_takes_the_pixel_time(program, frames):
    write_set("a.set", SP_IMG_X=5, SP_IMG_Y=6, SP_ADC_RE=16, SP_PIX_CLK=0, SP_PIX_T=PIXEL_TICKS * 25e-9)
    assert_array_equal(program.counts(write_spc("a.spc", clocked_scan(frames, False), bins=16)), frames.sum(0))


def test_the_records_of_an_spc_630_are_known_by_their_times(program, rng):
    delays, ticks = rng.integers(0, 256, 500), np.sort(rng.integers(0, 1 << 17, 500))
    words = np.concatenate([[1 << 31 | 500], ticks << 8 | 255 - delays])
    counts = program.counts(written("a.spc", words.astype("<u4").tobytes()))
    assert_array_equal(counts.ravel(), np.bincount(delays, minlength=256))


def test_watch_follows_an_spc_file_that_grows(program, rng):
    frames = rng.poisson(200 * np.exp(-np.arange(16) / 3), (4, 6, 5, 16))  # Enough in one to calibrate on.
    write_set("a.set", SP_IMG_X=5, SP_IMG_Y=6, SP_ADC_RE=16)
    whole = Path(write_spc("a.spc", clocked_scan(frames), bins=16)).read_bytes()
    written("a.spc", whole[: len(whole) * 3 // 5 + 1])
    watch = program.start("watch", "a.spc", "--method", "mle", "--tail", "--frames", "0:3", "--json", "-o", "live.h5")
    assert watch.stdout.readline(), watch.communicate()[1]
    with Path("a.spc").open("ab") as file:
        file.write(whole[len(whole) * 3 // 5 + 1 :])
    assert watch.wait(60) == 0
    program("fit", "a.spc", "--calibration", "live.h5", "--method", "mle", "--frames", "2:3", "-o", "third.h5")
    with h5py.File("live.h5") as live, h5py.File("third.h5") as third:
        assert len(live["photons"]) == 3
        assert_array_equal(live["photons"][2], third["photons"])


def test_a_flag_that_would_do_nothing_is_refused(program, frames):
    np.save("a.npy", frames[0])
    assert "photon streams" in program.error("info", "a.npy", "--skip-lines", 1)
    assert "--size" in program.error("info", "a.npy", "--size", "6:5")


def test_real_streams(program, real_data):
    assert program("info", real_data / "hydraharp.ht3")["channels"][1]["photons"] == 26648
    decay = program.counts(real_data / "noise.spc").ravel()
    assert decay.sum() == 6114
    assert decay @ np.arange(decay.size) / 6114 == pytest.approx(2124.727, abs=0.01)
