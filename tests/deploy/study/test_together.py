"""Maps that follow from several channels, lifetimes that several files share, and patterns."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose

import annflim
from specimens import BINS, IRF, ONE, PERIOD_NS, even, photograph, save, stored, table

CONFIGS = Path(__file__).resolve().parents[3] / "configs" / "derive"
TWO = ("--axes", "CYXH", *IRF)


def two_channels(rng, photons=(3000, 1000), side=16):
    decays = (([0.4, 2.5], [0.7, 0.3]), ([0.35, 2.7], [0.8, 0.2]))
    counts = [photograph(rng, even(own, side), *decay) for own, decay in zip(photons, decays, strict=True)]
    return save("a.h5", np.array(counts))


@pytest.mark.parametrize(
    ("config", "flags", "name", "truth"),
    [
        ("redox-ratio", (), "redox", 0.25),
        ("flirr", ("--method", "mle", "--bin", 0), "flirr", 0.3 / 0.8),
        ("anisotropy", ("--derive", "g_factor=1.5"), "anisotropy", 1500 / 6000),
    ],
)
def test_the_configs_give_their_values_and_sigmas(program, rng, config, flags, name, truth):
    np.save("rows.npy", np.repeat(np.arange(1, 65), 4).reshape(16, 16).astype(np.uint16))
    flags = (*flags, "--config", CONFIGS / f"{config}.json", "--regions", "rows.npy", "--tiff")
    summary = program("fit", two_channels(rng), *TWO, *flags, "-o", "r.h5")
    assert summary["derived"]["pooled"][name] == pytest.approx(truth, rel=0.02)
    assert stored(name).mean() == pytest.approx(truth, rel=0.03)
    assert np.median(stored(f"{name}_sigma")) == pytest.approx(stored(name).std(), rel=0.15)
    rows = table("r.regions.csv")
    assert rows[f"pooled_{name}_sigma"].median() == pytest.approx(rows[f"pooled_{name}"].std(), rel=0.25)
    assert_allclose(tifffile.imread("r.derived.ome.tif")[0], stored(name))


def test_a_sensors_curve(program, rng):
    save("a.h5", photograph(rng, even(3000), [1.4 + 2.6 * 0.75]))
    flags = ("--config", CONFIGS / "sensor.json", "--derive", "kd=10", "--derive", "hill=1")
    assert program("fit", "a.h5", *ONE, *flags, "-o", "r.h5")["derived"]["pooled"]["concentration"] == pytest.approx(
        30, rel=0.05
    )


def test_the_correlations_of_one_fit_are_in_the_sigma(program, rng):
    """Taken as independent, these would give a sigma that is over a third too large."""
    save("a.h5", photograph(rng, even(10_000, 24), [0.4, 2.5], [0.7, 0.3]))
    program("fit", "a.h5", *IRF, "--derive", "Ratio = tau2 / TAU1", "-o", "r.h5")
    assert np.median(stored("Ratio_sigma")) == pytest.approx(stored("Ratio").std(), rel=0.1)


def test_adaptive_binning_leaves_a_ratio_of_photons_right(program, rng):
    flags = ("--config", CONFIGS / "redox-ratio.json", "--bin", "auto", "--method", "phasor")
    program("fit", two_channels(rng, (9, 3), 64), *TWO, *flags, "-o", "r.h5")
    assert np.nanmean(stored("redox")) == pytest.approx(0.25, abs=0.01)
    assert np.nanmedian(stored("redox_sigma")) == pytest.approx(np.nanstd(stored("redox")), rel=0.2)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("r=a.photons/(b.photons", '(b.photons >>>": a parenthesis is not closed'),
        ("r=a.photons+*2", "a.photons+ >>>*2"),
        ("r=a.photons b.photons", "a.photons  >>>b.photons"),
        ("r=0,5*a.photons", "decimals take a point"),
        ("r=1/a.lifetime", "1/ >>>a.lifetime"),
        ("r=2*c.photons", '2* >>>c.photons": the channels are a, b'),
        ("r=photons", "as in a.photons"),
        ("r=a.tau3", "makes no such map"),
        ("tau_mean=a.photons", "annflim uses that name"),
        ("a.photons", "NAME=EXPRESSION"),
    ],
)
def test_a_bad_expression_is_pointed_at(program, rng, expression, message):
    data = two_channels(rng, side=2)
    assert message in program.error("fit", data, *TWO, "--channel", "a=0,b=1", "--derive", expression, "-o", "r.h5")
    assert list(Path().iterdir()) == [Path(data)]


def test_python_derives_too(rng):
    counts = np.array([photograph(rng, even(photons), [2.0]) for photons in (300, 100)])
    timing = {"bin_width": PERIOD_NS / BINS, "period": PERIOD_NS, "irf": IRF[1]}
    result = annflim.fit(
        counts, axes="CYXH", channel="a=0,b=1", derive={"r": "n/a.photons", "n": "b.photons"}, bin=0, **timing
    )
    assert_allclose(result["r"], result["b/photons"] / result["a/photons"], rtol=1e-6)


def test_files_share_their_lifetimes_also_with_one_that_comes_later(program, rng):
    def fit(count):
        program("fit", *names[:count], *IRF, "--method", "global", "--across-files", "-o", "out/")
        return [np.unique(stored("tau1", f"out/{name}")).item() for name in names[:count]]

    bound = [0, 0.3, 0.6, 0.5]
    names = [save(f"{own}.h5", photograph(rng, even(500), [0.7, 2.6], [own, 1 - own])) for own in bound]
    of_three, of_four = fit(3), fit(4)
    assert len(set(of_three)) == len(set(of_four)) == 1
    assert of_three[0] != of_four[0]
    rows = table("out/summary.csv")
    assert abs(of_four[0] - 0.7) < 3 * rows.pooled_tau1_sigma[1] < 0.15
    assert_allclose(rows.pooled_fraction1, bound, atol=0.04)


@pytest.fixture
def dyes(program, rng):
    decays = (([0.5, 2.0], [0.5, 0.5]), ([3.5], [1]), ([0.3], [1]))
    for name, decay in zip("abc", decays, strict=True):
        save(f"{name}.h5", photograph(rng, even(4000), *decay))
    return lambda *photons: sum(
        photograph(rng, even(own, 32), *decay) for own, decay in zip(photons, decays, strict=True)
    )


@pytest.mark.parametrize("binning", ["0", "auto"])
def test_unmixing_gives_each_patterns_photons(program, dyes, binning):
    save("mixed.h5", dyes(150, 350, 0))
    summary = program("fit", "mixed.h5", "--patterns", "a.h5,b.h5", "--bin", binning, "-o", "r.h5")
    assert summary["warnings"] == []
    for name, photons in (("pattern1", 150), ("pattern2", 350)):
        assert [stored(name).mean(), summary["pooled"][name]] == pytest.approx([photons] * 2, abs=5)
        assert np.median(stored(f"{name}_sigma")) == pytest.approx(stored(name).std(), rel=0.2)


def test_unmixing_fits_a_background_when_asked_and_names_what_is_missing(program, rng, dyes):
    def fit(*flags):
        return program("fit", "mixed.h5", "--method", "unmix", *flags, "-o", "r.h5", "--force")

    save("mixed.h5", dyes(200, 200, 200) + rng.poisson(0.5, (32, 32, BINS)))
    assert "a species is missing" in fit("--patterns", "a.h5,b.h5")["warnings"][0]
    pooled = fit("--patterns", "a.h5,b.h5,c.h5", "--background", "0:1")["pooled"]
    assert [pooled[f"pattern{number}"] for number in (1, 2, 3)] == pytest.approx([200] * 3, abs=12)
    assert pooled["background"] == pytest.approx(128 / 728, abs=0.01)
    assert "too much alike" in program.error("fit", "mixed.h5", "--patterns", "a.h5,a.h5", "-o", "no.h5")
