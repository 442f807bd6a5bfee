"""The right number with no flag but the IRF, or with none at all."""

from pathlib import Path

import numpy as np
import pytest

import annflim
from instrument_files import FRAME, START, STOP, write_ptu, write_sdt
from specimens import BINS, IRF, PERIOD_NS, even, photograph, save, stored, table

NADH = ([0.4, 2.5], [0.7, 0.3])
NADH_NS = 1.03


@pytest.fixture
def fit(program):
    return lambda *arguments: program("fit", *arguments, "-o", "r.h5", "--force")


def ids(summary):
    return {found["id"] for found in summary["diagnostics"]}


def halves(name="tau_mean"):
    return [np.nanmean(half) for half in np.split(stored(name), 2)]


def with_tail(rng, counts, tail_bins):
    """Delays each photon, as a detector does."""
    *pixel, bins = np.repeat(np.nonzero(counts), counts[counts > 0], axis=1)
    late = (bins + rng.random(bins.size) + rng.exponential(tail_bins, bins.size)).astype(int) % BINS
    delayed = np.zeros_like(counts)
    np.add.at(delayed, (*pixel, late), 1)
    return delayed


def test_a_name_is_enough_and_the_answer_is_short(program, rng):
    save("cells.h5", photograph(rng, even(20, 48), *NADH))
    out, err = program.start("fit", "cells.h5").communicate()
    assert out.startswith("cells.h5: tau_")
    assert len((out + err).splitlines()) <= 12
    assert Path("cells.result.png").exists()
    assert stored("tau_mean", "cells.result.h5").mean() == pytest.approx(NADH_NS, rel=0.1)
    program("fit", "cells.h5", save("more.h5", photograph(rng, even(20, 48), [2])))
    assert len(table("results/summary.csv")) == 2


@pytest.mark.parametrize("photons", [25, 400, 20_000])
def test_two_dyes_keep_their_lifetimes_at_any_brightness(fit, rng, photons):
    side = 48 if photons < 1000 else 8
    fit(save("a.h5", np.concatenate([photograph(rng, even(photons, side), [tau]) for tau in (0.8, 3)])), *IRF)
    assert halves() == pytest.approx([0.8, 3], rel=0.04)


def test_the_solved_network_is_as_good_as_maximum_likelihood_and_its_sigmas_cover(fit, rng):
    name = save("a.h5", photograph(rng, even(1000, 48), *NADH))
    assert "network" in fit(name, *IRF)["method"]
    errors, sigmas = stored("tau_mean") - NADH_NS, stored("tau_mean_sigma")
    fit(name, *IRF, "--method", "mle")
    assert errors.std() < 1.1 * stored("tau_mean").std()
    assert abs(errors.mean()) < 0.03
    assert 0.6 < np.mean(np.abs(errors) < sigmas) < 0.85


def test_only_dim_images_are_binned_and_a_batch_decides_once(program, fit, rng):
    dim, bright = (save(f"{photons}.h5", photograph(rng, even(photons, 24), *NADH)) for photons in (40, 1500))
    assert "adaptive_binning" in ids(fit(dim, *IRF))
    assert "adaptive_binning" not in ids(fit(bright, *IRF)) | ids(fit(dim, *IRF, "--bin", 0))
    assert "adaptive_binning" not in ids(fit(save("row.h5", photograph(rng, np.full((1, 500), 40), *NADH)), *IRF))
    assert "adaptive_binning" in ids(program("fit", dim, bright, *IRF, "-o", "out/"))
    assert stored("effective_radius", "out/1500.h5").mean() > 1


def test_pixels_between_cells_get_no_value(fit, rng):
    inside = np.hypot(*np.mgrid[-32:32, -32:32]) < 16
    counts = photograph(rng, 10 * inside, *NADH) + rng.poisson(0.3 / BINS, (64, 64, BINS))
    fit(save("a.h5", counts), *IRF)
    has_value = np.isfinite(stored("tau_mean"))
    assert has_value[inside].mean() > 0.97
    assert has_value[~inside].mean() < 0.05


@pytest.mark.parametrize(("decay", "tail_bins"), [(NADH, 1), (([3.0], [1]), 2), (([0.9, 2.6], [0.4, 0.6]), 3)])
def test_an_estimated_irf_is_as_good_as_it_says(fit, rng, decay, tail_bins):
    summary = fit(save("a.h5", with_tail(rng, photograph(rng, even(4000), *decay), tail_bins)))
    pooled = summary["pooled"]
    assert "estimated_irf" in ids(summary)
    assert abs(pooled["tau_mean"] - np.dot(*decay)) < 2 * pooled["tau_mean_total_sigma"] < 0.25 * np.dot(*decay)
    assert pooled["tau_intensity"] == pytest.approx(np.dot(np.square(decay[0]), decay[1]) / np.dot(*decay), rel=0.04)


def test_a_ripple_in_the_bins_is_no_second_lifetime(fit, rng):
    counts = photograph(rng, even(10_000), [2.2])
    kept = 0.93 + 0.07 * np.sin(np.arange(BINS) / 7)
    assert fit(save("a.h5", rng.binomial(counts, kept)), "--pool")["pooled"]["tau_mean"] == pytest.approx(2.2, rel=0.06)


def test_a_wider_pulse_reshapes_the_irf(fit, rng):
    summary = fit(save("a.h5", with_tail(rng, photograph(rng, even(3000), *NADH), 2)), *IRF)
    assert "irf_reshaped" in ids(summary)
    assert summary["pooled"]["tau_mean"] == pytest.approx(NADH_NS, rel=0.05)


@pytest.mark.parametrize(("method", "name"), [("cmm", "tau_mean"), ("phasor", "g"), ("auto", "tau_intensity")])
def test_dark_counts_do_not_make_dim_pixels_differ(fit, rng, method, name):
    counts = np.concatenate([photograph(rng, even(photons, 48), *NADH) for photons in (1500, 80)])
    fit(save("a.h5", counts + rng.poisson(8 / BINS, counts.shape)), *IRF, "--method", method)
    bright, dim = halves(name)
    assert dim == pytest.approx(bright, rel=0.04)


@pytest.mark.parametrize("method", [("lsir", *IRF), ("lsm",)])
def test_least_squares_is_unbiased(fit, rng, method):
    fit(save("a.h5", photograph(rng, even(2000), [2.5])), "--method", *method)
    assert stored("tau_mean").mean() == pytest.approx(2.5, rel=0.02)
    fit(save("a.h5", photograph(rng, even(8000), *NADH)), "--method", *method)
    assert stored("tau_mean").mean() == pytest.approx(NADH_NS, rel=0.05)


def test_a_stream_shows_its_dead_time(fit, rng):
    side, dwell, dead_ns = 8, 6000, 40
    events = []
    for line in range(side):
        start = line * (side * dwell + 500)
        pulses = np.repeat(np.arange(side * dwell), rng.poisson(0.3, side * dwell))
        live_ns, photons = 0, []
        for time_ns in np.sort(pulses * 25 + rng.normal(1.5, 0.085, pulses.size) + rng.exponential(2.5, pulses.size)):
            if live_ns <= time_ns < side * dwell * 25:
                live_ns = time_ns + dead_ns
                photons.append((start + int(time_ns // 25), 0, int(time_ns % 25 / 0.1), 0))
        events += [(start, START, 0, 0), *photons, (start + side * dwell, STOP | FRAME * (line == side - 1), 0, 0)]
    timing = {"TTResult_SyncRate": 40_000_000, "MeasDesc_GlobalResolution": 25e-9, "MeasDesc_Resolution": 1e-10}
    name = write_ptu("a.ptu", events, side, side, **timing)
    summary = fit(name, *IRF)
    assert "pile_up_corrected" in ids(summary)
    assert summary["pooled"]["tau_mean"] == pytest.approx(2.5, rel=0.02)
    assert fit(name, *IRF, "--dead-time", 0)["pooled"]["tau_mean"] != pytest.approx(2.5, rel=0.03)


def test_counts_that_were_multiplied_are_divided(fit, rng):
    counts = photograph(rng, even(1000), [2])
    summary = fit(save("a.h5", 4 * counts), *IRF)
    assert "counts_divided" in ids(summary)
    assert summary["pooled"]["photons"] == counts.sum()


def test_an_irf_in_a_folder_is_not_fitted(program, fit, rng):
    Path("day").mkdir()
    write_sdt("day/cells.sdt", photograph(rng, even(500), [0.6]))
    write_sdt("day/second.sdt", photograph(rng, even(500), [0.01]))
    out = program.start("fit", "day").communicate()[0]
    assert "second.sdt holds an IRF" in out
    assert [Path(name).name for name in table("results/summary.csv").file] == ["cells.sdt"]
    assert "looks_like_irf" in ids(fit("day/second.sdt"))


def test_a_decay_without_its_rise_gets_a_tail_fit(fit, rng):
    summary = fit(save("a.h5", photograph(rng, even(500), [2])), "--window", "2:12")
    assert "tail_fit" in ids(summary)
    assert summary["pooled"]["tau_mean"] == pytest.approx(2, rel=0.03)


def test_what_was_chosen_of_a_file_is_said(fit, rng):
    np.save("a.npy", np.array([[photograph(rng, even(photons, 8), [2]) for photons in (100, 900)] for _ in range(3)]))
    timing = ("--bin-width", PERIOD_NS / BINS, "--period", PERIOD_NS)
    assert {"chosen_channel", "summed_frames"} <= ids(fit("a.npy", "--axes", "TCYXH", *timing))


def test_python_has_the_same_defaults(fit, rng):
    name = save("a.h5", photograph(rng, even(30, 32), *NADH))
    fit(name)
    np.testing.assert_array_equal(annflim.fit(annflim.read(name))["tau_mean"], stored("tau_mean"))
