"""Histograms whose time axis is not the usual one, and those that hold no decay."""

import struct
from pathlib import Path

import numpy as np
import pytest

from instrument_files import write_sdt, written
from specimens import BINS, IRF, ONE, PERIOD_NS, even, photograph, save, table

NADH = ([0.4, 2.5], [0.7, 0.3])
WIDTH_NS = PERIOD_NS / BINS
TIMES_NS = np.arange(BINS) * WIDTH_NS


@pytest.fixture
def tau(program):
    return lambda *arguments: program("fit", *arguments, "-o", "r.h5", "--force")["pooled"]["tau_mean"]


def write_table(name, heading, *columns):
    np.savetxt(name, np.c_[columns], "%.8g", ",", header=heading, comments="")
    return name


def test_each_curve_has_its_own_times(program, tau, rng):
    fine = photograph(rng, [1e6], [2])[0]
    coarse = np.pad(fine.reshape(-1, 2).sum(1), (0, BINS // 2))
    rows = "".join(f"{first}\t{second}\n" for first, second in zip(coarse, fine, strict=True))
    Path("a.dat").write_text(f"#PicoHarp 300\n#ns/channel\n{2 * WIDTH_NS}\t{WIDTH_NS}\n#counts\n{rows}")
    write_table("b.csv", "time (ns),first,time (ns),second", 2 * TIMES_NS, coarse, TIMES_NS, fine)
    for name in ("a.dat", "b.csv"):
        assert [tau(name, *ONE, "--channel", channel) for channel in (0, 1)] == pytest.approx([2, 2], rel=0.02)


@pytest.mark.parametrize("start_ns", [-1.5, 20])
def test_times_are_given_as_the_file_has_them(tau, rng, start_ns):
    decay = photograph(rng, [1e6], *NADH)[0]

    def flags(start):
        name = write_table("a.csv", "time (ns),counts", TIMES_NS + start, decay)
        times = (f"--window={start + 0.7}:{start + 11}", f"--exclude={start + 4}:{start + 5}")
        return name, f"--irf=gaussian:{start + 1.5}:0.2", "--shift", 0, *times

    assert tau(*flags(start_ns)) == pytest.approx(tau(*flags(0)), rel=1e-4)


def test_a_byte_of_another_code_page_matters_only_in_a_unit_or_a_number(program, tau, rng):
    clean = Path(write_table("a.csv", "time (ns),counts", TIMES_NS, photograph(rng, [1e6], [2])[0])).read_bytes()
    assert tau(written("b.csv", b"Polariser 54.7 \xb0\n" + clean)) == tau("a.csv")
    assert "unit of time" in program.error("info", written("b.csv", clean.replace(b"(ns)", b"(\xb5s)")))
    assert "line 1" in program.error("info", written("b.txt", b"1\xa0234\n" + b"500\n400\n" * 8))


@pytest.mark.parametrize("pulse_ns", [0.05, 7, 11.5, 12.3, 12.45])
def test_time_is_periodic(tau, rng, pulse_ns):
    counts = photograph(rng, even(4000), *NADH, pulse_ns=pulse_ns)
    late = save("late.h5", counts)
    assert tau(late) == pytest.approx(1.03, rel=0.06)
    assert tau(late, "--irf", save("irf.h5", photograph(rng, [[2e5]], [1e-4], pulse_ns=pulse_ns))) == pytest.approx(
        1.03, rel=0.03
    )
    assert tau(late, "--tail") == pytest.approx(
        tau(save("early.h5", photograph(rng, even(4000), *NADH)), "--tail"), rel=0.08
    )


def test_a_decay_that_runs_over_the_end_shows_the_period(tau, rng):
    assert tau(write_sdt("a.sdt", photograph(rng, even(4000), *NADH, pulse_ns=11.5))) == pytest.approx(1.03, rel=0.06)


@pytest.mark.parametrize("pulses", [2, 4])
def test_a_divided_sync_shows_in_equal_pulses(program, tau, rng, pulses):
    Path("day").mkdir()
    for name in "ab":
        counts = np.concatenate([photograph(rng, even(1000, 8), [4]) for _ in range(pulses)], axis=-1)
        save(f"day/{name}.h5", counts, period_ns=pulses * PERIOD_NS)
    assert tau("day/a.h5", *IRF) == pytest.approx(4, rel=0.03)
    program("fit", "day/a.h5", "day/b.h5", *IRF, "-o", "out/")
    assert list(table("out/summary.csv").pooled_tau_mean) == pytest.approx([4, 4], rel=0.03)


def test_two_lasers_are_no_shorter_period(program, rng):
    counts = np.concatenate([photograph(rng, even(1000, 8), [tau]) for tau in (1, 3)], axis=-1)
    found = program("fit", save("a.h5", counts, period_ns=2 * PERIOD_NS))["diagnostics"]
    assert "several_pulses" in {own["id"] for own in found}


@pytest.mark.parametrize("flags", [(), IRF])
def test_files_that_drift_have_the_irf_of_one(program, rng, flags):
    names = [save(f"{at}.h5", photograph(rng, even(2000), *NADH, pulse_ns=at)) for at in (1.38, 1.5, 1.62)]
    assert "irf_reshaped" not in {own["id"] for own in program("fit", *names, *flags, "-o", "out/")["diagnostics"]}
    assert list(table("out/summary.csv").pooled_tau_mean) == pytest.approx([1.03] * 3, rel=0.05)


def test_a_blank_is_scaled_by_the_time_for_which_it_ran(tau, rng):
    def recorded(name, counts, stopped_after_s):
        content = bytearray(Path(write_sdt(name, counts)).read_bytes())
        struct.pack_into("<f", content, 42 + 92, 60)
        struct.pack_into("<f", content, 42 + 215, stopped_after_s)
        return written(name, content)

    stained = recorded("a.sdt", photograph(rng, even(600), *NADH) + photograph(rng, even(1000), [3.5]), 60)
    blank = recorded("blank.sdt", photograph(rng, even(200), *NADH), 20)
    assert tau(stained, *ONE, "--period", PERIOD_NS, "--background-decay", blank) == pytest.approx(3.5, rel=0.03)


@pytest.mark.parametrize("flags", [(), IRF])
@pytest.mark.parametrize(("depth", "rise_ns"), [(0.9, 1), (0.6, 0.7)])
def test_a_decay_that_rises_first_gives_its_lifetime(program, rng, flags, depth, rise_ns):
    delays = rng.exponential(3, 2_000_000)
    delays = delays[rng.random(delays.size) < 1 - depth * np.exp(-delays / rise_ns)]
    bins = ((delays + rng.normal(1.5, 0.085, delays.size)) % PERIOD_NS / WIDTH_NS).astype(int)
    counts = np.bincount(rng.integers(256, size=bins.size) * BINS + bins, minlength=256 * BINS)
    summary = program("fit", save("a.h5", counts.reshape(16, 16, BINS)), *flags)
    assert "slow_rise" in {own["id"] for own in summary["diagnostics"]}
    assert summary["pooled"]["tau_mean"] == pytest.approx(3, rel=0.05)


def test_a_lifetime_shorter_than_the_pulse_draws_no_warning(program, rng):
    summary = program("fit", save("a.h5", photograph(rng, even(2000), [0.06])), *IRF)
    assert summary["warnings"] == []
    assert summary["pooled"]["tau_mean"] == pytest.approx(0.06, rel=0.05)


@pytest.mark.parametrize("flags", [(), IRF, ("--tail",)])
def test_what_is_no_decay_gets_no_lifetime(program, rng, flags):
    counts = photograph(rng, 50 + 500 * rng.random((64, 64)) * np.hanning(64), [2.5])
    for cause, other in (
        ("reversed", counts[..., ::-1]),
        ("--axes", np.moveaxis(counts.reshape(64, 64, 64, 4).sum(-1), 2, 0)),
        ("no decay", rng.poisson(0.2, counts.shape)),
    ):
        assert cause in program.error("fit", save("a.h5", other), *flags)
