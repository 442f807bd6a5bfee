"""Cameras, polarised pairs and phasor files. Expected values are those that the photons were drawn with."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from phasorpy.io import phasor_from_ometiff, phasor_to_ometiff
from PIL import Image, PngImagePlugin

import annflim

SHAPE = (24, 32)


def arrivals(rng, taus, period, pulse=1.5, fwhm=0.25, amplitudes=(1,), count=3_000_000):
    """Sorted times of photons within one period."""
    shares = np.multiply(taus, amplitudes) + 1e-12
    own = rng.choice(taus, count, p=shares / shares.sum())
    return np.sort((rng.normal(pulse, fwhm / 2.3548, count) + rng.exponential(1, count) * own) % period)


def through(times, period, starts, width):
    """The share of those photons that each gate sees."""

    def before(time):
        return np.floor(time / period) + np.searchsorted(times, time % period) / len(times)

    return before(np.asarray(starts) + width) - before(np.asarray(starts))


def store(name, counts, step=None, period=None):
    with h5py.File(name, "w") as file:
        file["counts"] = counts
        for key, value in (("bin_width_ns", step), ("period_ns", period)):
            if value:
                file["counts"].attrs[key] = value
    return name


def table(starts, width, exposures=None):
    rows = zip(starts, np.ones(len(starts)) if exposures is None else exposures, strict=True)
    Path("gates.csv").write_text("start,width,exposure\n" + "".join(f"{a},{width},{b}\n" for a, b in rows))
    return "--gates", "gates.csv"


def maps(name="tau_mean", result="r.h5"):
    with h5py.File(result) as file:
        return file[name][()]


def fit(program, *arguments):
    return program("fit", *arguments, "-o", "r.h5", "--force")


def ids(summary):
    return {found["id"] for found in summary["diagnostics"]}


def assert_honest(truth, name="tau_mean", bias=0.03):
    values, sigmas = maps(name), maps(f"{name}_sigma")
    assert np.nanmean(values) == pytest.approx(truth, rel=bias)
    assert 0.7 < np.sqrt(np.nanmean(((values - truth) / sigmas) ** 2)) < 1.35


STARTS = np.array([0, 0.6, 1.2, 1.5, 1.8, 2.2, 2.7, 3.3, 4, 5, 6.5, 8, 10])
KNOWN = ("--period", 12.5, "--irf", "gaussian:1.5:0.25")


def intensifier(rng, taus=(2.2,), amplitudes=(1,), photons=1500, shape=SHAPE, starts=STARTS):
    return rng.poisson(
        photons * through(arrivals(rng, taus, 12.5, amplitudes=amplitudes), 12.5, starts, 0.8), (*shape, len(starts))
    )


@pytest.mark.parametrize("method", ["auto", "mle", "network", "lsir", "lsm", "global", "phasor"])
def test_every_method_that_serves_gates_finds_the_lifetime(program, rng, method):
    np.save("dye.npy", intensifier(rng))
    summary = fit(program, "dye.npy", *table(STARTS, 0.8), *KNOWN, "--method", method)
    assert summary["warnings"] == []
    assert np.nanmean(maps()) == pytest.approx(2.2, rel=0.025)
    if method != "global":
        assert_honest(2.2)


def test_two_components_of_gates_in_any_order(program, rng):
    order = rng.permutation(len(STARTS))
    exposures = 1 + STARTS[order] // 3
    expected = (
        20_000 * through(arrivals(rng, (0.6, 3), 12.5, amplitudes=(0.6, 0.4)), 12.5, STARTS[order], 0.8) * exposures
    )
    np.save("dye.npy", rng.poisson(expected, (*SHAPE, len(order))))
    pooled = fit(program, "dye.npy", *table(STARTS[order], 0.8, exposures), *KNOWN)["pooled"]
    assert [pooled["tau1"], pooled["tau2"], pooled["fraction1"]] == pytest.approx([0.6, 3, 0.6], rel=0.04)
    assert_honest(1.56)


def test_what_gates_cannot_do_is_refused(program, rng):
    np.save("dye.npy", intensifier(rng))
    flags = ("fit", "dye.npy", *table(STARTS, 0.8), *KNOWN)
    assert "these methods can: auto, network, mle" in program.error(*flags, "--method", "laguerre")
    assert "13 gates" in program.error(*flags, "--rebin", 2)
    assert "has 2 gates, but this fit has 4 unknowns" in program.error(*flags, "--window", "4:5", "--components", 2)
    Path("other.csv").write_text("gate,start,width,ms\n" + "".join(f"{k},{k},1,{1 + k % 2}\n" for k in range(13)))
    assert 'a column "ms"; call it exposure' in program.error("fit", "dye.npy", "--gates", "other.csv", *KNOWN)
    assert "lists 3 gates, but dye.npy has 13 images" in program.error("fit", "dye.npy", *table([1, 2, 3], 1), *KNOWN)


@pytest.mark.parametrize(
    "text", ["Delay (ps);Width (ps)\n2000;3000\n\n5000;3000\n", "My gates\nWIDTH\tSTART\n3,0\t2,0\n3,0\t5,0\n"]
)
def test_a_table_of_gates_as_users_save_it(program, rng, text):
    np.save("dye.npy", rng.poisson(3000 * through(arrivals(rng, (2.2,), 12.5), 12.5, [2, 5], 3), (*SHAPE, 2)))
    Path("gates.csv").write_text(text)
    assert "tail_of_gates" in ids(fit(program, "dye.npy", "--gates", "gates.csv"))
    assert_honest(2.2)


def test_gain_and_offset_come_from_the_noise(program, rng):
    brightness = np.linspace(0.3, 1.5, 64)[:, None, None]
    expected = 1500 * brightness * through(arrivals(rng, (2.2,), 12.5), 12.5, STARTS, 0.8)
    np.save(
        "dye.npy",
        (7 * rng.poisson(expected, (64, 64, 13)) + rng.normal(400, 5, (64, 64, 13))).round().astype(np.uint16),
    )
    summary = fit(program, "dye.npy", *table(STARTS, 0.8), *KNOWN)
    found = {item["id"]: item["values"] for item in summary["diagnostics"]}
    assert found["gain_estimated"]["gain"] == pytest.approx(7, rel=0.05)
    assert found["offset_estimated"]["offset"] == pytest.approx(400, abs=10)
    assert_honest(2.2)
    assert "excess_noise" in ids(fit(program, "dye.npy", *table(STARTS, 0.8), *KNOWN, "--gain", 3.5, "--offset", 400))
    assert_honest(2.2)


@pytest.mark.parametrize("method", ["auto", "mle"])
def test_values_below_the_offset_are_ordinary(program, rng, method):
    levels = 2 * intensifier(rng, taus=(0.9,), photons=400, shape=(48, 48)) + rng.normal(100, 4, (48, 48, 13))
    np.save("dye.npy", levels.round().astype(np.uint16))
    fit(
        program,
        "dye.npy",
        *table(STARTS, 0.8),
        *KNOWN,
        "--gain",
        2,
        "--offset",
        100,
        "--method",
        method,
        "--background",
        0,
    )
    assert_honest(0.9)


def test_an_offset_that_two_gates_cannot_make_up_for_is_named(program, rng):
    expected = 600 * np.linspace(0.8, 1.2, 24)[:, None, None] * through(arrivals(rng, (2.2,), 12.5), 12.5, [2, 4], 2)
    np.save("dye.npy", 20 * rng.poisson(expected, (*SHAPE, 2)) + 500)
    assert "offset_unknown" in ids(fit(program, "dye.npy", *table([2, 4], 2)))


WIDE = np.arange(100) * 0.5


def wide_gate(rng, tau, delays=0):
    return through(arrivals(rng, (tau,), 50, pulse=20, fwhm=0.4), 50, WIDE - np.asarray(delays)[..., None], 12)


@pytest.mark.parametrize("tau", [1.0, 4.0])
def test_a_wide_gate_needs_no_flag(program, rng, tau):
    summary = fit(program, store("dye.h5", rng.poisson(100 * wide_gate(rng, tau) + 1, (*SHAPE, 100)), 0.5, 50))
    assert abs(summary["pooled"]["tau_mean"] - tau) < min(2.5 * summary["pooled"]["tau_mean_total_sigma"], 0.05 * tau)
    assert summary["warnings"] == []


def test_a_wide_gate_that_is_open_across_the_period(program, rng):
    irf, dye = (np.roll(rng.poisson(200 * wide_gate(rng, tau) + 2, (*SHAPE, 100)), 70, -1) for tau in (0, 1.5))
    fit(program, store("dye.h5", dye, 0.5, 50), "--irf", store("irf.h5", irf, 0.5, 50))
    assert_honest(1.5)


def test_one_bit_frames_hot_pixels_and_each_pixels_delay(program, rng):
    delays = rng.normal(0, 0.4, SHAPE)
    dark = np.where(rng.random(SHAPE) < 0.03, 0.3, 0.002)[..., None]
    for name, light in (
        ("dark", np.zeros(100)),
        ("irf", wide_gate(rng, 0, delays)),
        ("dye", 1.3 * wide_gate(rng, 1.5, delays)),
    ):
        store(f"{name}.h5", rng.binomial(255, -np.expm1(-light - dark)), 0.5, 50)
    summary = fit(program, "dye.h5", "--irf", "irf.h5", "--dark", "dark.h5", "--binary-frames", 255)
    assert {"hot_pixels", "pixel_delays"} <= ids(summary)
    assert np.array_equal(np.isnan(maps()), dark[..., 0] > 0.1)
    assert_honest(1.5)
    summary = fit(program, "dye.h5", "--irf", "irf.h5", "--dark", "dark.h5")
    frames = next(
        found["values"]["frames"] for found in summary["diagnostics"] if found["id"] == "binary_frames_estimated"
    )
    assert frames == pytest.approx(255, rel=0.2)


def test_a_delay_that_uneven_gates_cannot_follow_is_named(program, rng):
    store("irf.h5", rng.poisson(300 * wide_gate(rng, 0, rng.normal(0, 0.4, SHAPE))), 0.5, 50)
    starts = [10, 15, 20.5, 21, 22, 24]
    np.save("dye.npy", rng.poisson(300 * through(arrivals(rng, (2,), 50, 20), 50, starts, 12), (*SHAPE, 6)))
    assert "delays_of_uneven_gates" in ids(
        fit(program, "dye.npy", *table(starts, 12), "--period", 50, "--irf", "irf.h5")
    )


@pytest.mark.parametrize("flags", [(), ("--irf", "irf.h5")])
def test_a_photon_timing_array_with_its_own_delays_and_dead_pixels(program, rng, flags):
    delays, is_alive = rng.normal(0, 0.4, SHAPE), rng.random(SHAPE) > 0.1
    starts = np.arange(250) * 0.05 - delays[..., None]
    for name, tau, photons in (("irf", 0, 300), ("dye", 2.0, 1500)):
        expected = photons * through(arrivals(rng, (tau,), 12.5, pulse=3), 12.5, starts, 0.05) + 0.01
        store(f"{name}.h5", rng.poisson(expected * is_alive[..., None]), 0.05, 12.5)
    summary = fit(program, "dye.h5", *flags)
    assert summary["pooled"]["tau_mean"] == pytest.approx(2, rel=0.03)
    assert abs(np.corrcoef(maps()[is_alive], delays[is_alive])[0, 1]) < 0.15
    assert_honest(2)


def test_dim_gates_are_binned_and_a_batch_gets_its_regions(program, rng):
    Path("plate").mkdir()
    y, x = np.mgrid[:48, :48]
    inside = (np.hypot(y - 24, x % 24 - 12) < 9)[..., None]
    for name, tau in (("a", 1.5), ("b", 2.5)):
        np.save(f"plate/{name}.npy", intensifier(rng, (tau,), photons=25, shape=(48, 48)) * inside)
    summary = program("fit", "plate", *table(STARTS, 0.8), *KNOWN, "--regions", "auto", "-o", "out/")
    assert "adaptive_binning" in ids(summary)
    rows = np.genfromtxt("out/regions.csv", delimiter=",", names=True, encoding="utf-8-sig")
    assert rows["pooled_tau_mean"] == pytest.approx([1.5, 1.5, 2.5, 2.5], rel=0.06)
    assert rows["mean_tau_mean"] == pytest.approx([1.5, 1.5, 2.5, 2.5], rel=0.08)


def test_a_camera_goes_through_synth_train_validate_and_watch(program, rng):
    flags = (*table(STARTS, 0.8), *KNOWN)
    program("synth", "--phantom", "bars", "--size", 32, *flags, "--gain", 4, "--offset", 50, "-o", "bars.h5")
    summary = fit(program, "bars.h5", "--irf", "bars.irf.txt", "--gain", 4, "--offset", 50, "--truth", "bars.truth.h5")
    assert abs(summary["pixels"]["tau_mean"]["bias"]) < 0.06
    Path("live").mkdir()
    np.save("live/0.npy", 4 * intensifier(rng) + 50)
    np.save("live/1.npy", 4 * intensifier(rng) + 50)
    levels = ("--gain", 4, "--offset", 50)
    program("train", "--like", "live/0.npy", *flags, *levels, "--steps", 1500, "-o", "m.safetensors")
    program("validate", "m.safetensors", "--data", "live/0.npy", *flags[:2], *levels, "-o", "report.html")
    assert "model_replaced" not in ids(fit(program, "live/1.npy", *flags[:2], *levels, "--model", "m.safetensors"))
    assert np.nanmean(maps()) == pytest.approx(2.2, rel=0.04)
    program("watch", "live", *flags, *levels, "--total", "--idle", 1, "-o", "w.h5")
    assert np.nanmean(maps(result="w.h5"), (1, 2)) == pytest.approx([2.2, 2.2], rel=0.03)


def test_folders_of_gate_images(program, rng):
    for folder in ("lavision", "spad"):
        Path("plate", folder).mkdir(parents=True)
    starts = STARTS[5:]
    for number, page in enumerate(np.moveaxis(intensifier(rng, starts=starts), -1, 0).astype(np.uint16)):
        tifffile.imwrite(f"plate/lavision/cell{number:05}_Delay={starts[number] * 1000:.0f}ps.tif", page)
    text = PngImagePlugin.PngInfo()
    for key, value in {
        "Gate steps": "100",
        "Gate step size": "500ps",
        "Gate width": "12ns",
        "Laser frequency": "20MHz",
    }.items():
        text.add_text(key, value)
    for number, mean in enumerate(np.tile(40 * wide_gate(rng, 3) + 0.2, 2)):
        Image.fromarray(rng.poisson(mean, SHAPE).astype(np.uint8)).save(f"plate/spad/IMG{number:05}.png", pnginfo=text)
    assert program("fit", "plate/lavision/")["pooled"]["tau_mean"] == pytest.approx(2.2, rel=0.02)
    assert maps(result="lavision.result.h5").shape == SHAPE
    program("fit", "plate", "-o", "out/")
    assert [np.nanmean(maps(result=f"out/{name}.h5")) for name in ("lavision", "spad")] == pytest.approx(
        [2.2, 3], rel=0.04
    )
    Path("plate/spad/IMG00199.png").unlink()
    assert "199 images are no whole frames" in program.error("info", "plate/spad")


def test_an_interrupted_swissspad_file_with_ungated_images(program, rng):
    with h5py.File("dye.hdf5", "w") as file:
        stated = {"# Gates": 120, "Nanotime Gate Separation": 0.5e-9, "Gate Duration": 12e-9, "Laser Period": 50e-9}
        file["DAQ Parameters"] = np.array([tuple(stated.values())], [(key, float) for key in stated])
        for number, mean in enumerate(100 * wide_gate(rng, 2) + 1):
            file[f"Gate Images/Bottom G2 Gate {number}"] = rng.poisson(mean, SHAPE).astype(np.float32)
            file[f"Gate Images/Bottom INT Gate {number}"] = np.full(SHAPE, 500, np.float32)
    summary = fit(program, "dye.hdf5")
    assert "missing_gates" in ids(summary)
    assert summary["pooled"]["tau_mean"] == pytest.approx(2, rel=0.04)
    assert annflim.fit(annflim.read("dye.hdf5")).summary["pooled"]["tau_mean"] == summary["pooled"]["tau_mean"]


def homodyne(rng, taus, photons, amplitudes=(1,)):
    """A square wave, which has higher harmonics. Its phase varies across the field."""
    starts = np.arange(12) * 25 / 12 - np.linspace(0, 2, SHAPE[1])[:, None] + np.zeros((SHAPE[0], 1, 1))
    return (
        3
        * rng.poisson(
            photons * (0.2 + through(arrivals(rng, taus, 25, fwhm=4, amplitudes=amplitudes), 25, starts, 12.5))
        )
        + 80
    )


@pytest.mark.parametrize("method", ["auto", "mle", "lsir", "network"])
def test_phase_steps(program, rng, method):
    flags = ("--phase-steps", "--reference", store("reference.h5", homodyne(rng, (4,), 3000)), "--reference-tau", 4)
    summary = fit(
        program, store("dye.h5", homodyne(rng, (2,), 1000)), *flags, "--period", 25, "--offset", 80, "--method", method
    )
    assert "apparent_lifetime" in ids(summary)
    assert_honest(2)


def test_phase_steps_of_a_mixture_give_its_phasor(program, rng):
    flags = ("--phase-steps", "--reference", store("reference.h5", homodyne(rng, (4,), 30_000)), "--reference-tau", 4)
    flags += ("--period", 25, "--gain", 3, "--offset", 80)
    pooled = fit(program, store("dye.h5", homodyne(rng, (1, 5), 1000, (5, 1))), *flags)["pooled"]
    truth = np.mean(1 / (1 - 2j * np.pi / 25 * np.array([1, 5])))
    assert [pooled["g"], pooled["s"]] == pytest.approx([truth.real, truth.imag], abs=0.005)
    assert "one phasor tells 3 numbers" in program.error("fit", "dye.h5", *flags, "--components", 2)
    assert fit(program, "dye.h5", *flags, "--tau1", 1, "--tau2", 5)["pooled"]["fraction1"] == pytest.approx(
        5 / 6, abs=0.01
    )


@pytest.mark.parametrize("flags", [("--irf", "irf.h5"), ()])
def test_a_polarised_pair_with_a_cable_delay(program, rng, flags):
    decays, irfs = [], []
    for pulse, fwhm, weight, sensitivity in ((1.5, 0.2, 2, 1), (2.23, 0.3, -1, 1 / 0.8)):
        delays = rng.exponential(3, 6_000_000)
        kept = delays[rng.random(len(delays)) < (1 + weight * 0.3 * np.exp(-delays / 2)) / 2]
        times = (kept + rng.normal(pulse, fwhm / 2.3548, len(kept))) % 12.5
        decays.append(rng.poisson(np.histogram(times, 250, (0, 12.5))[0] * sensitivity / 1000, (*SHAPE, 250)))
        irfs.append(np.histogram(rng.normal(pulse, fwhm / 2.3548, 10**6), 250, (0, 12.5))[0][None, None])
    store("irf.h5", np.array(irfs)[::-1], 0.05, 12.5)
    store("pair.h5", np.array(decays)[::-1], 0.05, 12.5)
    pooled = fit(program, "pair.h5", "--axes", "CYXH", "--polarised", "1,0", "--g-factor", 0.8, *flags)["pooled"]
    assert [pooled[name] for name in ("tau_mean", "anisotropy", "r0", "rotation_time")] == pytest.approx(
        [3, 0.12, 0.3, 2], rel=0.05
    )
    assert_honest(0.12, "anisotropy", 0.05)


def test_phasor_files_both_ways(program, rng):
    times = rng.exponential(2.5, (*SHAPE, 400))
    phasor = np.exp(2j * np.pi * 0.08 * times).mean(-1)
    mean = np.full(SHAPE, 400 / 256)
    mean[0, 0] = np.nan
    phasor_to_ometiff("theirs.ome.tif", mean, phasor.real, phasor.imag, frequency=80)
    fit(program, "theirs.ome.tif", "--method", "phasor", "--tiff")
    assert_honest(2.5, "tau_phase")
    assert np.isnan(maps("g")[0, 0])
    _, g, s, attributes = phasor_from_ometiff("r.phasor.ome.tif")
    assert np.allclose((g + 1j * s).ravel()[1:], phasor.ravel()[1:], atol=1e-3)
    assert attributes["frequency"] == pytest.approx(80)
    assert np.allclose(
        annflim.fit_phasors(mean, phasor.real, phasor.imag, 80)["g"], maps("g"), atol=1e-4, equal_nan=True
    )

    square = phasor[:, :24]
    images = np.array(
        [np.full((24, 24), 400), np.angle(square, deg=True), abs(square), *np.zeros((2, 24, 24))], "<f4"
    ).tobytes()
    Path("a.ref").write_bytes(images)
    Path("a.r64").write_bytes(zlib.compress(np.int32(24).tobytes() + images))
    assert "give --period" in program.error("fit", "a.ref")
    for name in ("a.ref", "a.r64"):
        fit(program, name, "--period", 12.5)
        assert np.allclose(maps("g") + 1j * maps("s"), square, atol=1e-3)
        assert_honest(2.5, "tau_phase")
