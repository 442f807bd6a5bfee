"""The statistics beside SciPy's, the warnings, the page in a browser, and the manual's study."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from specimens import ONE, even, photograph, save

ROOT = Path(__file__).resolve().parents[3]


def write_tables(conditions, dishes, columns, **saving):
    """A folder that has the tables and no results."""
    Path("out").mkdir(exist_ok=True)
    files = [f"{condition}-{dish}.h5" for condition, dish in zip(conditions, dishes, strict=True)]
    rows = pandas.DataFrame({"file": files, "condition": conditions, "dish": dishes, "result": files} | columns)
    rows.to_csv("out/regions.csv", index=False, **saving)
    rows[["file", "condition", "result", "dish"]].drop_duplicates().to_csv("out/summary.csv", index=False)
    return rows


def compare(program, *flags):
    return program("compare", "out", "--replicate", "dish", *flags)


@pytest.mark.parametrize("saving", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_dishes_are_the_samples_of_welchs_test(program, rng, saving):
    effects = {"wild type": 0, "a": 0.2, "b": 0.05, "c": -0.1}
    conditions, dishes = rng.choice(list(effects), 300), rng.integers(4, size=300)
    conditions[0] = "wild type"
    values = rng.normal(2, 0.2, 300) + 0.03 * dishes + [effects[condition] for condition in conditions]
    means = write_tables(conditions, dishes, {"pooled_tau_mean": values}, **saving)
    means = means.groupby(["condition", "dish"]).pooled_tau_mean.mean()
    found = sorted(compare(program)["differences"], key=lambda row: row["p"])
    assert {row["against"] for row in found} == {"wild type"}
    for row in found:
        welch = stats.ttest_ind(means[row["condition"]], means["wild type"], equal_var=False)
        assert_allclose([row["low"], row["high"], row["p"]], [*welch.confidence_interval(), welch.pvalue], rtol=1e-6)
    holm = np.maximum.accumulate(np.multiply([3, 2, 1], [row["p"] for row in found])).clip(max=1)
    assert_allclose([row["p_adjusted"] for row in found], holm)
    assert compare(program, "--against", "B")["differences"][0]["against"] == "b"


def test_one_study_in_twenty_finds_an_effect_that_is_not_there(program, rng):
    """Each column is a study of 30 cells in each of eight dishes, which differ as much as their cells do."""
    dishes = np.repeat(np.arange(8), 30)
    values = 2 + rng.normal(0, 0.1, (1000, 8))[:, dishes] + rng.normal(0, 0.1, (1000, 240))
    write_tables(dishes // 4, dishes, {f"pooled_study{index}": own for index, own in enumerate(values)})
    p = np.array([row["p_adjusted"] for row in compare(program)["differences"]])
    assert len(p) == 1000
    assert 0.03 <= (p < 0.05).mean() <= 0.07
    assert (stats.ttest_ind(values[:, :120], values[:, 120:], axis=1).pvalue < 0.05).mean() > 0.4


def test_numbers_get_a_line(program, rng):
    millivolts = np.repeat([0, -80, -40, 40], 3)
    values = 2 + 0.0035 * millivolts + rng.normal(0, 0.02, 12)
    write_tables([f"{value} mV" for value in millivolts], np.arange(12), {"pooled_tau_mean": values})
    (trend,), line = compare(program)["trends"], stats.linregress(millivolts, values)
    assert_allclose([trend["slope"], trend["intercept"], trend["p"]], [line.slope, line.intercept, line.pvalue], 1e-6)
    assert trend["high"] - trend["slope"] == pytest.approx(stats.t.ppf(0.975, 10) * line.stderr)


def test_doses_get_a_curve(program, rng):
    def hill(dose, low, high, ec50, slope):
        return low + (high - low) * dose**slope / (dose**slope + ec50**slope)

    doses = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
    values = hill(doses, 2.5, 1.8, 2, 1.2) + rng.normal(0, 0.02, 24)
    write_tables(doses, np.arange(24), {"pooled_tau_mean": values})
    (trend,) = compare(program, "-o", "doses.html", "--svg")["trends"]
    best, covariance = optimize.curve_fit(hill, doses, values, [2.5, 1.8, 2, 1])
    assert_allclose([trend[name] for name in ("at_zero", "at_saturation", "ec50", "hill_slope")], best, rtol=2e-3)
    reach = stats.t.ppf(0.975, 20) * np.sqrt(covariance[2, 2])
    assert trend["ec50_high"] - trend["ec50_low"] == pytest.approx(2 * reach, rel=0.1)
    assert Path("doses.tau_mean.trend.png").exists()


def test_what_cannot_be_compared_is_named(program):
    write_tables(["a", "a", "A", ""], [1, 2, 3, 4], {"pooled_tau_mean": [1, 1.1, 2, 3]})
    found = compare(program)
    assert found["differences"][0]["p"] is None
    for words in ("A has no more than one replicate", "spell them alike", "1 of 4 rows have no condition"):
        assert any(words in warning for warning in found["warnings"])
    assert "the sheet gave them condition, dish" in program.error("compare", "out", "--by", "drug")
    assert "takes tau_mean" in program.error("compare", "out", "--quantities", "tau")
    Path("out/regions.csv").write_text(Path("out/regions.csv").read_text().replace("pooled_tau", "POOLED_TAU"))
    assert compare(program)["differences"] == found["differences"]
    assert "no summary.csv" in program.error("compare", ".")


@pytest.mark.parametrize(
    ("photons", "pulse_ns", "binning", "words"),
    [(100, 1.5, 0, None), (40, 1.5, 0, "photons a pixel"), (100, 1.54, 0, "shift"), (100, 1.5, 1, "--bin")],
)
def test_another_difference_between_conditions_is_named(program, rng, photons, pulse_ns, binning, words):
    lines = ["file,condition,bin"]
    for dish in range(3):
        lines.append(f"{save(f'a{dish}.h5', photograph(rng, even(100), [2.0]))},control,0")
        lines.append(f"{save(f'b{dish}.h5', photograph(rng, even(photons), [2.0], pulse_ns=pulse_ns))},drug,{binning}")
    Path("sheet.csv").write_text("\n".join(lines))
    program("fit", "sheet.csv", *ONE, "-o", "out/")
    for quantity, can_move in (("mean_tau_mean", words), ("tau_mean", words == "shift")):
        warnings = program("compare", "out", "--quantities", quantity)["warnings"]
        warnings = [warning for warning in warnings if "whole effect" in warning]
        assert any(words in warning for warning in warnings) if can_move else warnings == []


def test_users_text_stays_text_in_the_page(program, page):
    names = ["<script>document.title='x'</script>", '"><img src=x onerror=alert(1)> {{ 1 + 1 }} & µ']
    write_tables(np.repeat(names, 2), ["</text>", "b", "c", "d"], {"pooled_<b>": [1, 1.1, 2, 2.2]})
    compare(program, "-o", "study.html")
    page.goto(Path("study.html").absolute().as_uri())
    assert page.locator("script, img, b").count() == 0
    assert page.locator("td:first-child").all_inner_texts() == names
    assert set(names) <= set(page.locator("svg text").all_text_contents())


def run_commands_of(manual, program):
    commands = "".join(re.findall(r"```console\n(.*?)```", (ROOT / "docs" / manual).read_text(), re.DOTALL))
    for name, *arguments in map(shlex.split, commands.splitlines()):
        subprocess.run([{"python": sys.executable, "annflim": program.path}[name], *arguments], check=True)


def test_the_manuals_time_course(program):
    shutil.copy(ROOT / "examples/python/make_time_course.py", ".")
    run_commands_of("time-courses.md", program)
    differences = {row["quantity"]: row for row in json.loads(Path("study.json").read_text())["differences"]}
    for quantity, truth in (("response_tau_mean", -0.5), ("baseline_tau_mean", 0)):
        assert differences[quantity]["low"] < truth < differences[quantity]["high"]
    assert differences["response_tau_mean"]["p"] < 0.05
    assert len(pandas.read_csv("results/regions.csv")) == 6 * 9


def test_the_manuals_study(program, page):
    for name in ("examples/python/make_plate.py", "models/nadh-80mhz.safetensors", "configs/derive/redox-ratio.json"):
        shutil.copy(ROOT / name, ".")
    run_commands_of("studies.md", program)

    found = json.loads(Path("study.json").read_text())
    assert found["warnings"] == []
    differences = {row["quantity"]: row for row in found["differences"]}
    for quantity, truth in (("nadh.tau_mean", -0.21), ("redox", -0.07), ("fad.tau_mean", 0)):
        assert differences[quantity]["low"] < truth < differences[quantity]["high"]
    assert differences["redox"]["p"] < 0.01
    assert len(pandas.read_csv("results/regions.csv")) == pytest.approx(16 * 14, abs=8)

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("study.html").absolute().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") >= 18
    assert "Welch" in page.locator("p").last.inner_text()


def test_the_methods_claim_only_what_was_done(program, rng):
    lines = [
        f"{save(f'{name}.h5', photograph(rng, even(300), [0.7, 2.6], [1, 1]))},{name[0]}"
        for name in ("a1", "b1", "a2", "b2")
    ]
    for count in (2, 4):
        Path("sheet.csv").write_text("\n".join(["file,condition", *lines[:count]]))
        program("fit", "sheet.csv", *ONE[:2], "--tau1", 0.7, "--exclude", "4.25:5", "--mask", "auto", "-o", "out/")
        methods = program("compare", "out")["methods"]
        assert all(words in methods for words in ("fixed at 0.7 ns", "4.25 to 5 ns", "mask", "0.2 ns wide"))
        assert ("Welch" in methods) == (count == 4)


def test_phasors_are_compared(program, rng):
    lines = [
        f"{save(f'{tau}{dish}.h5', photograph(rng, even(500), [tau]))},{tau}ns" for tau in (1, 3) for dish in range(3)
    ]
    Path("sheet.csv").write_text("\n".join(["file,condition", *lines]))
    program("fit", "sheet.csv", *ONE[:2], "--method", "phasor", "-o", "out/")
    short, long = (1 / (1 - 2j * np.pi / 12.5 * tau) for tau in (1, 3))
    g, s = program("compare", "out")["differences"][:2]
    for row, name, truth in ((g, "g", (long - short).real), (s, "s", (long - short).imag)):
        assert (row["quantity"], (row["low"] + row["high"]) / 2) == (name, pytest.approx(truth, abs=0.004))
