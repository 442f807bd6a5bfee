"""The phasor's tools, on photons that are drawn one by one, and beside PhasorPy."""

from pathlib import Path

import numpy as np
import pytest
from phasorpy.component import phasor_component_fit
from phasorpy.lifetime import phasor_from_fret_donor, phasor_from_lifetime

from specimens import IRF, PERIOD_NS, even, photograph, save, stored, table

MHZ = 1e3 / PERIOD_NS


def mixture(rng, photons, taus_ns, shares, **more):
    return photograph(rng, photons, taus_ns, np.divide(shares, taus_ns), **more)


def cursor(tau_ns, radius=0.12, harmonic=1):
    return "{:.4f}:{:.4f}:{}".format(*phasor_from_lifetime(harmonic * MHZ, tau_ns), radius)


def stripes(rng, taus_ns, widths, photons=600):
    return np.hstack(
        [photograph(rng, np.full((24, width), photons), [tau]) for tau, width in zip(taus_ns, widths, strict=True)]
    )


@pytest.mark.parametrize(("taus_ns", "shares"), [([0.4, 2.5], [0.7, 0.3]), ([0.3, 1.5, 5], [0.2, 0.5, 0.3])])
def test_shares_are_those_of_the_photons_with_honest_sigmas(program, rng, taus_ns, shares):
    save("a.h5", mixture(rng, even(2000, 40), taus_ns, shares))
    flags = ("fit", "a.h5", *IRF, "--phasor-components", ",".join(map(str, taus_ns)))
    # A long third lifetime looks much like background, which the total sigma must then allow for.
    pooled = program(*flags, "-o", "fitted.h5")["pooled"]
    for number, share in enumerate(shares, 1):
        assert abs(pooled[f"share{number}"] - share) < 3 * pooled[f"share{number}_total_sigma"] < 0.08
    summary = program(*flags, "--shift", 0, "--background", 0.01, "-o", "r.h5")
    assert summary["warnings"] == []
    for number, share in enumerate(shares, 1):
        values, sigmas = stored(f"share{number}"), stored(f"share{number}_sigma")
        assert values.mean() == pytest.approx(share, abs=0.004)
        assert summary["pooled"][f"share{number}"] == pytest.approx(share, abs=0.004)
        assert values.std() / sigmas.mean() == pytest.approx(1, abs=0.06)
    if len(shares) == 3:
        peer = phasor_component_fit(np.ones((40, 40)), stored("g"), stored("s"), *phasor_from_lifetime(MHZ, taus_ns))
        np.testing.assert_allclose([stored(f"share{number}") for number in (1, 2, 3)], peer, atol=1e-4)


def test_components_that_do_not_span_the_data_are_named(program, rng):
    save("a.h5", photograph(rng, even(2000), [4]))
    warnings = program("fit", "a.h5", *IRF, "--phasor-components", "0.4,0.8:0.4", "-o", "r.h5")["warnings"]
    assert any("from any mixture" in text for text in warnings)
    assert (stored("status") & 16).all()


@pytest.mark.parametrize(("efficiency", "fretting", "weight"), [(0, 1, 0), (0.4, 1, 0), (0.3, 0.7, 0.2), (0, 0.7, 0.2)])
def test_the_trajectory_gives_the_efficiency(program, rng, efficiency, fretting, weight):
    donor_ns, other_ns = 3, 0.8
    photons = [1 - fretting, fretting * (1 - efficiency), weight]
    save("a.h5", mixture(rng, even(3000, 32), [donor_ns, donor_ns * (1 - efficiency), other_ns], photons))
    g, s = phasor_from_lifetime(MHZ, other_ns)
    flags = ("--donor-tau", donor_ns, "--fraction1", fretting, "--autofluorescence", f"{g}:{s}:{weight}")
    summary = program("fit", "a.h5", *IRF, "--shift", 0, "--fret-trajectory", *flags, "-o", "r.h5")
    peer = phasor_from_fret_donor(
        MHZ,
        donor_ns,
        fret_efficiency=efficiency,
        donor_fretting=fretting,
        donor_background=weight,
        background_real=g,
        background_imag=s,
    )
    assert (stored("g").mean(), stored("s").mean()) == pytest.approx(peer, abs=0.008)
    assert summary["pooled"]["fret_efficiency"] == pytest.approx(efficiency, abs=0.015)
    assert stored("fret_efficiency").mean() == pytest.approx(efficiency, abs=0.015)
    assert stored("fret_efficiency").std() / stored("fret_efficiency_sigma").mean() == pytest.approx(1, abs=0.1)
    assert not any("trajectory" in text for text in summary["warnings"])


def test_a_donors_image_starts_the_trajectory(program, rng):
    save("donor.h5", photograph(rng, even(3000), [3]))
    save("a.h5", photograph(rng, even(3000), [1.8]))
    summary = program("fit", "a.h5", *IRF, "--fret-trajectory", "--donor", "donor.h5", "-o", "r.h5")
    assert summary["pooled"]["fret_efficiency"] == pytest.approx(0.4, abs=0.015)


@pytest.mark.parametrize("method", ["mle", "phasor"])
def test_cursors_are_regions_or_a_mask_and_change_no_map(program, rng, method):
    save("a.h5", stripes(rng, [0.5, 1.5, 4], [8, 8, 8], photons=1500))
    flags = ("fit", "a.h5", *IRF, "--method", method, "--bin", "auto", "--force")
    program(*flags, "-o", "plain.h5")
    program(*flags, "--regions", f"phasor:=slow={cursor(4)},{cursor(0.5)}", "--pictures", "phasor", "-o", "r.h5")
    assert (stored("regions") == np.repeat([2, 0, 1], 8)).all()
    assert table("r.regions.csv").name.tolist() == ["'=slow", "cursor 2"]
    np.testing.assert_array_equal(stored("tau_mean"), stored("tau_mean", "plain.h5"))
    program(*flags, "--harmonic", 2, "--mask", f"Phasor: {cursor(1.5, harmonic=2)}", "-o", "r.h5")
    assert (np.isfinite(stored("tau_mean")) == np.repeat([False, True, False], 8)).all()


def test_a_reference_dye_calibrates_the_cursors(program, rng):
    save("dye.h5", photograph(rng, even(20_000), [2], pulse_ns=2.7))
    save("a.h5", photograph(rng, even(3000), [1], pulse_ns=2.7))
    flags = ("--reference", "dye.h5", "--reference-tau", 2, "--method", "phasor")
    program("fit", "a.h5", *flags, "--regions", f"phasor:{cursor(1, 0.05)}", "-o", "r.h5")
    assert (stored("g").mean(), stored("s").mean()) == pytest.approx(phasor_from_lifetime(MHZ, 1), abs=0.01)
    assert stored("regions").all()


def test_clusters_of_unequal_sizes_are_found_over_all_planes(program, rng):
    planes = [stripes(rng, [0.7, 1.6], [3, 37]), stripes(rng, [3.5, 1.6], [8, 32])]
    save("a.h5", np.stack(planes))
    program("fit", "a.h5", *IRF, "--axes", "ZYXH", "--method", "cmm", "--regions", "clusters:3", "-o", "r.h5")
    true = np.stack([np.repeat([1, 2], [3, 37]), np.repeat([3, 2], [8, 32])])[:, None]
    assert (stored("regions") == true).mean() > 0.995
    assert table("r.regions.csv").pooled_tau_mean.tolist() == pytest.approx([0.7, 1.6, 3.5], rel=0.03)


def test_a_batch_repeats_a_cursor_even_where_it_is_empty(program, rng):
    rows = ["file,condition"]
    for name, taus_ns in {"a1": [1, 3], "a2": [1, 3], "b1": [1, 3], "b2": [1, 3], "c1": [1, 1]}.items():
        rows.append(f"{save(name + '.h5', stripes(rng, taus_ns, [8, 8]))},{name[0]}")
    Path("sheet.csv").write_text("\n".join(rows))
    last = program("fit", "sheet.csv", *IRF, "--regions", f"phasor:slow={cursor(3)}", "-o", "results/")
    assert any('no pixel\'s phasor lies in "slow"' in text for text in last["warnings"])
    assert table("results/regions.csv").pixels.tolist() == [192] * 4
    assert any("chosen by their phasors" in text for text in program("compare", "results")["warnings"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--regions", "phasor:0,5:0,4:0,1"), "G:S:RADIUS"),
        (("--regions", "phasor:a=0.5:0.4:0.1,a=0.2:0.3:0.1"), "two cursors"),
        (("--regions", "clusters:1"), "from 2 to 7"),
        (("--mask", "clusters:2"), "for --regions"),
        (("--regions", 'drawn:{"a":[0,0,5,5]}'), "three or more corners"),
        (("--regions", 'drawn:{"a":[0,0,5,5,0,5],"a":[0,0,5,5,0,5]}'), "each region once"),
        (("--regions", "drawn:" + "[" * 1000), "nested too deeply"),
        (("--phasor-components", "1"), "two or three"),
        (("--phasor-components", "1,1"), "one point"),
        (("--phasor-components", "0:0,0.5:0.1,1:0.2"), "one line"),
        (("--phasor-components", "1,2", "--method", "mle"), "--method phasor"),
        (("--fret-trajectory",), "--donor-tau"),
        (("--autofluorescence", "0.5:0.3:0.1"), "--fret-trajectory"),
        (("--fret-trajectory", "--donor-tau", 3, "--fraction1", "0.2:0.8"), "one value"),
        (("--harmonic", 2), "--method phasor"),
    ],
)
def test_a_wrong_setting_names_its_cause(program, rng, flags, cause):
    save("a.h5", photograph(rng, even(300, 8), [2]))
    assert cause in program.error("fit", "a.h5", *IRF, *flags, "-o", "r.h5")
    assert not Path("r.h5").exists()
