"""SDT, ICS, HDF5, JSON and text as they are met with, and the formats that are known and not read."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from instrument_files import write_flim_labs, write_pt3, write_ptu, write_sdt, written

DECAY = [3, 90, 700, 520, 380, 290, 200, 150, 110, 80, 61, 44]


@pytest.fixture
def image(rng):
    return rng.poisson(3, (5, 6, 8)).astype("u2")


@pytest.mark.parametrize("stored", [(8, 8), (5, 8), (8, 6)])
def test_an_sdt_image_loses_its_padding(program, image, stored):
    padded = np.pad(image, ((0, stored[0] - 5), (0, stored[1] - 6), (0, 0)))
    assert_array_equal(program.counts(write_sdt("a.sdt", padded, (5, 6))), image)


def test_an_sdt_size_that_does_not_fit_is_named_and_can_be_given(program, image):
    path = write_sdt("a.sdt", image, (3, 3))
    assert "--size" in program("info", path)["warnings"][0]
    assert_array_equal(program.counts(path, "--size", "5:6"), image)
    assert "does not fit" in program.error("info", path, "--size", "7:7")


@pytest.mark.parametrize("packing", ["lz4", "short zip"])
def test_packed_sdt_blocks(program, image, packing):
    assert_array_equal(program.counts(write_sdt("a.sdt", image, packing=packing)), image)


def ics_header(version, *lines):
    layout = ("layout\tparameters\t4", "layout\torder\tbits\tt\tx\ty", "layout\tsizes\t16\t8\t6\t5")
    return "\n".join(
        ("\t", f"ics_version\t{version}", *layout, "representation\tbyte_order\t1\t2", *lines, "")
    ).encode()


def test_ics_counts_may_lie_in_another_file(program, image):
    written("Raw Counts.dat", bytes(10) + image.tobytes())
    source = ("source\tfile\tC:\\scans\\Raw Counts.dat", "source\toffset\t10")
    assert_array_equal(program.counts(written("a.ics", ics_header("2.0", *source))), image)
    written("b.ids.gz", gzip.compress(image.tobytes()))
    assert_array_equal(program.counts(written("b.ics", ics_header("1.0"))), image)


def test_ics_scales_have_their_units(program, image):
    scales = ("parameter\tscale\t1\t50\t200\t200", "parameter\tunits\trelative\tps\tnm\tnm", "end")
    about = program("info", written("a.ics", ics_header("2.0", *scales) + image.tobytes()))["channels"][0]
    assert (about["bin_width_ns"], about["pixel_size_um"]) == pytest.approx((0.05, 0.2))


def test_hdf5_behind_a_user_block(program, image):
    with h5py.File("a.mat", "w", userblock_size=1024) as file:
        file["counts"] = image
        file["counts"].attrs.update(bin_width_ns=0.5, remark="text of any length")
    assert_array_equal(program.counts("a.mat"), image)
    assert program("info", "a.mat")["channels"][0]["bin_width_ns"] == 0.5


def test_a_missing_hdf5_filter_is_named(program):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("counts", data=np.ones((8, 8, 64), "u2"), compression="lzf")
    assert "LZF" in program.error("convert", "a.h5", "-o", "a.npy")


def test_flim_labs_exports_are_found_among_other_json(program, rng):
    channels = rng.poisson(0.02, (2, 3, 4, 256))
    Path("day").mkdir()
    path = write_flim_labs("day/a_imaging.json", channels)
    assert_array_equal(program.counts(path, "--channel", 1), channels[1])
    assert program("info", path)["channels"][0]["bin_width_ns"] == 12.5 / 256
    written("day/settings.json", b'{"bin": 2}')
    program("fit", "day", "--method", "phasor", "--tail", "--window", "0:12", "--channel", 0, "-o", "results/")
    assert [result.name for result in Path("results").glob("*.h5")] == ["a_imaging.h5"]
    assert "no export of FLIM LABS" in program.error("info", "day/settings.json")


def table(heading, row):
    return "\r\n".join(
        [heading, *(row.format(t=index / 4, n=count, r=(-1) ** index) for index, count in enumerate(DECAY))]
    )


def test_microseconds_are_read_in_utf8_and_refused_in_other_encodings(program):
    text = table("Time (µs)\tCounts", "{t}\t{n}")
    for encoding in ("utf-8", "utf-8-sig"):
        assert program("info", written("a.txt", text.encode(encoding)))["channels"][0]["bin_width_ns"] == 250
    for encoding in ("cp1252", "utf-16"):
        assert "UTF-8" in program.error("info", written("b.txt", text.encode(encoding)))


def test_steps_without_a_unit_that_could_be_ps_or_ns_are_warned_of(program):
    path = written("a.txt", "".join(f"{1.95 * index:.2f},{count}\n" for index, count in enumerate(DECAY)).encode())
    assert "--bin-width" in program("info", path)["warnings"][0]


def test_a_first_line_that_counts_the_others_is_no_bin(program):
    path = written("a.dat", "\n".join(map(str, [len(DECAY), *DECAY])).encode())
    assert_array_equal(program.counts(path).ravel(), DECAY)


def test_fitted_curves_and_residuals_are_no_decays(program):
    path = written("a.txt", table("t (ns);Fit;Decay;Residuals", "{t};{n}.5;{n};{r}").encode())
    assert_array_equal(program.counts(path).ravel(), DECAY)


def test_a_line_past_the_limit_is_refused(program):
    assert "limit" in program.error("info", written("wide.txt", b"1," * 15_000_000 + b"1"))


def test_a_sheet_may_have_backslashes(program):
    Path("day 1").mkdir()
    written("day 1/a.txt", table("t (ns),Counts", "{t},{n}").encode())
    written("sheet.csv", b"file,condition\r\nday 1\\a.txt,a\\b\r\n")
    program("fit", "sheet.csv", "--method", "mle", "--tail", "-o", "results/")
    assert "a\\b" in Path("results/summary.csv").read_text()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.lif", "Export Raw Data"),
        ("a.PHD", "save it as PHU"),
        ("a.pt2", "T2 mode"),
        ("a.fli", "frequency-domain"),
        ("a.ifli", "frequency-domain"),
        ("a.set", ".spc file"),
    ],
)
def test_a_foreign_format_is_named_with_a_way_out(program, name, words):
    assert words in program.error("info", written(name, bytes(range(200))))


def test_t2_records_are_known_by_their_header(program):
    assert "T2 mode" in program.error("info", write_ptu("a.ptu", [], TTResultFormat_TTTRRecType=0x01010204))
    assert "T2 mode" in program.error("info", write_pt3("a.pt3", [], b"", mode=2))
