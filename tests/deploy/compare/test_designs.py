"""Pairs, a second factor, thresholds and time courses, against SciPy and least squares by NumPy."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy import stats

from specimens import IRF, ONE, even, photograph, save, table


def study_of(rows, folder="results"):
    """Only the tables, with a file for each row."""
    Path(folder).mkdir(exist_ok=True)
    frame = pandas.DataFrame(rows)
    frame.insert(0, "file", [f"{index}.sdt" for index in frame.index])
    frame.to_csv(f"{folder}/summary.csv", index=False)
    return frame


@pytest.mark.parametrize("last", ["1,200", "1 200", "1.200", "n/a", ""])
def test_a_time_that_cannot_be_read_does_not_leave_its_course_unseen(program, rng, last):
    names = [save(f"{index}.h5", photograph(rng, even(300, 4), [2])) for index in range(3)]
    rows = (f"{name};{time}" for name, time in zip(names, ("0", "30,5", last), strict=True))
    Path("sheet.csv").write_text("\n".join(["file;time", *rows]))
    assert "under time" in program.error("fit", "sheet.csv", *ONE)


def course_of(rng, taus_ns, pulses_ns, heading="time", cells=None):
    lines = [f"file;{heading}"]
    for index, (tau_ns, pulse_ns) in enumerate(zip(taus_ns, pulses_ns, strict=True)):
        name = save(f"{index}.h5", photograph(rng, even(500), [tau_ns], pulse_ns=pulse_ns))
        lines.append(f"{name};{cells[index] if cells else 60 * index}")
    Path("sheet.csv").write_text("\n".join(lines))
    return "sheet.csv"


@pytest.mark.parametrize("flags", [IRF, ()])
@pytest.mark.parametrize("step_ns", [0, 0.01, 0.05])
def test_drift_between_the_files_of_a_course_is_no_response(program, rng, step_ns, flags):
    taus_ns = np.array([2, 2, 2, 2.6, 2.3, 2])
    found = program("fit", course_of(rng, taus_ns, 1.5 + step_ns * np.arange(6)), *flags)
    assert ("files_drift" in [own["id"] for own in found["diagnostics"]]) == (step_ns > 0)
    assert "scaled_counts" not in [own["id"] for own in found["diagnostics"]]
    trace = table("results/0.traces.csv")["pooled_tau_mean"]
    assert np.allclose(trace - trace.mean(), taus_ns - taus_ns.mean(), atol=0.025)
    assert trace.mean() == pytest.approx(taus_ns.mean(), rel=0.01 if flags else 0.04)


def test_a_course_goes_without_a_file_that_is_excluded(program, rng):
    cells = ["0;", "1 mins;no", "2,5 min;", "3 min;blurred", "4 min;0"]
    sheet = course_of(rng, [2] * 5, [1.5] * 5, "time;exclude", cells)
    assert "12s or 12min" in program.error("fit", sheet, *ONE, "--stimulus", 12)
    assert "line 5 is marked" in program.start("fit", sheet, *ONE, "--stimulus", "2min").communicate()[0]
    assert table("results/0.traces.csv")["time_s"].tolist() == [0, 60, 150, 240]


@pytest.mark.parametrize(
    ("cells", "words"),
    [(["0;", "1;drug in", "2;"], "line 3 differs from all other rows"), (["0;", "1;", "1;"], "have the same time")],
)
def test_rows_that_are_not_joined_are_named(program, rng, cells, words):
    sheet = course_of(rng, [2] * 3, [1.5] * 3, "time;remark", cells)
    assert words in "".join(program.start("fit", sheet, *ONE).communicate())


def crossed(rng, days=5, conditions=("none", "low", "high"), columns=1):
    """Days and their cultures of each line differ by far more than anything else."""
    rows = []
    for day, of_day in enumerate(rng.normal(2, 0.3, (days, columns))):
        for line in ("wild", "mutant"):
            of_culture = of_day + rng.normal(0, 0.1, columns)
            for condition in conditions:
                values = of_culture + rng.normal(0, 0.02, columns)
                rows.append(
                    {"condition": condition, "line": line, "day": day} | {f"v{k}": own for k, own in enumerate(values)}
                )
    return rows


def f_test(values, common, added):
    def residue(factors):
        design = np.hstack([pandas.get_dummies(factor).to_numpy(float) for factor in factors])
        fitted = design @ np.linalg.lstsq(design, values, rcond=None)[0]
        return ((values - fitted) ** 2).sum(), len(values) - np.linalg.matrix_rank(design)

    (small, small_degrees), (full, degrees) = residue(common), residue([*common, added])
    f = (small - full) / (small_degrees - degrees) / (full / degrees)
    return f, stats.f.sf(f, small_degrees - degrees, degrees)


@pytest.mark.parametrize("is_paired", [True, False])
def test_tests_within_levels_and_the_interaction_with_a_value_missing(program, rng, is_paired):
    frame = study_of(crossed(rng)[:-1])
    found = program(
        "compare", "results", "--within", "line", "--quantities", "v0", *(("--pair", "day") if is_paired else ())
    )
    p = []
    for row in found["differences"]:
        by_day = frame[frame["line"] == row["within"]].pivot(index="day", columns="condition", values="v0")
        own, control = by_day[row["condition"]], by_day["none"]
        test = (
            stats.ttest_rel(own, control, nan_policy="omit")
            if is_paired
            else stats.ttest_ind(own.dropna(), control, equal_var=False)
        )
        assert np.allclose([row["low"], row["high"], row["p"]], [*test.confidence_interval(), test.pvalue])
        p.append(test.pvalue)
    holm = np.minimum(np.maximum.accumulate(np.sort(p) * [4, 3, 2, 1]), 1)
    assert np.allclose(sorted(row["p_adjusted"] for row in found["differences"]), holm)
    subject = frame["line"] + (frame["day"].astype(str) if is_paired else "")
    expected = f_test(frame["v0"].to_numpy(), [subject, frame["condition"]], frame["line"] + frame["condition"])
    assert np.allclose([found["interactions"][0][name] for name in ("f", "p")], expected)
    assert ("incomplete_pairs" in {own["id"] for own in found["diagnostics"]}) == is_paired
    assert ("paired t-test" in found["methods"]) == is_paired
    assert "two-way analysis of variance" in found["methods"]


def test_false_findings_come_one_time_in_twenty(program, rng):
    """Each column is a study without any effect."""
    studies = 1000
    study_of(crossed(rng, 4, columns=studies))
    names = ",".join(f"v{k}" for k in range(studies))
    found = program("compare", "results", "--within", "line", "--pair", "day", "--quantities", names)
    differences = pandas.DataFrame(found["differences"])
    allowed = stats.binom.interval(0.999, studies, 0.05)
    assert allowed[0] <= sum(row["p"] < 0.05 for row in found["interactions"]) <= allowed[1]
    assert allowed[0] <= (differences.groupby("quantity")["p"].first() < 0.05).sum() <= allowed[1]
    assert (differences.groupby("quantity")["p_adjusted"].min() < 0.05).sum() <= allowed[1]


def test_the_fraction_above_a_threshold_is_that_of_each_replicate(program, rng):
    frame = study_of(
        [
            {"condition": name, "dish": dish % 3, "v0": rng.normal(mean)}
            for name, mean in (("a", 0), ("b", 1))
            for dish in range(90)
        ]
    )
    found = program("compare", "results", "--replicate", "dish", "--quantities", "v0", "--threshold", 0.5)
    fractions = (frame["v0"] > 0.5).groupby([frame["condition"], frame["dish"]]).mean()
    row = next(row for row in found["differences"] if row["quantity"] == "v0 above 0.5")
    assert row["p"] == pytest.approx(stats.ttest_ind(fractions["b"], fractions["a"], equal_var=False).pvalue)


def test_minutes_get_a_line_and_no_ec50(program, rng):
    study_of(
        [
            {"condition": f"{time} min", "v0": time**3 / (27 + time**3) + rng.normal(0, 0.01)}
            for time in (0, 1, 2, 4, 8, 16) * 3
        ]
    )
    assert program("compare", "results", "--quantities", "v0")["trends"][0]["model"] == "line"


def ramp(minute):
    """From 2 minutes on it rises by 0.3 ns a minute for three, and then falls."""
    return np.interp(minute, [2, 5, 8], [0, 0.9, 0.3])


@pytest.mark.parametrize("heading", ["time", "Time (min)"])
def test_a_time_course_of_files_gives_responses_and_mean_traces(program, rng, heading):
    lines = []
    for condition, dish, minute in np.ndindex(2, 3, 9):
        name = save(
            f"c{condition}d{dish}m{minute}.h5",
            photograph(rng, even(2000, 8), [2 + 0.05 * dish + condition * ramp(minute)]),
        )
        lines.append(f"{name},{('buffer', 'drug')[condition]},{dish},{minute if 'min' in heading else 60 * minute}")
    sheet = Path("sheet.csv")
    sheet.write_text("\n".join([f"file,condition,dish,{heading}", *lines[::-1][1:]]))
    fit = ("fit", sheet, *ONE, "--stimulus", "2min", "-o", "results/")
    program(*fit)
    # The course that gains a file is fitted again, whatever the order of its rows.
    sheet.write_text("\n".join([f"file,condition,dish,{heading}", *lines[::-1][1:], lines[-1]]))
    program(*fit)
    cells = table("results/regions.csv").query("condition == 'drug'").sort_values("dish")
    assert np.allclose(cells["baseline_tau_mean"], [2, 2.05, 2.1], atol=0.02)
    assert np.allclose(cells["response_tau_mean"], 0.9, atol=0.04)
    assert cells["time_to_peak_tau_mean"].tolist() == [180] * 3
    assert np.allclose(cells["rate_tau_mean"], 0.3 / 60, rtol=0.08)

    found = program("compare", "results", "--pair", "dish", "--against", "buffer", "--svg", "-o", "study.html")
    assert found["differences"][0]["quantity"] == "response_tau_mean"
    assert found["differences"][0]["low"] > 0.7
    trace = next(own for own in found["traces"] if own["condition"] == "drug")
    assert trace["time"] == list(range(-120, 361, 60))
    values = np.array([table(path)["pooled_tau_mean"] for path in Path("results").glob("c1*.traces.csv")])
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert np.allclose([trace["low"], trace["high"]], [low, high])
    assert Path("study.tau_mean.traces.png").exists()
    assert "the stimulus came at 2min" in found["methods"].lower()


def test_columns_that_only_share_a_settings_name_stay_the_users(program, rng):
    rows = [
        f"{save(f'{name}.h5', photograph(rng, even(500, 8), [2]))},{time},ATP,800,yes,3"
        for name, time in zip("abc", (0, 5, 5), strict=True)
    ]
    Path("sheet.csv").write_text("\n".join(["file,time,stimulus,gain,dark,nuclei", *rows]))
    program("fit", "sheet.csv", *ONE, "-o", "results/")
    summary = table("results/summary.csv")
    assert summary[["time", "stimulus", "gain"]].to_numpy().tolist() == [[time, "ATP", 800] for time in (0, 5, 5)]
    assert np.allclose(summary["photons"], 64 * 500, rtol=0.03)
    assert "needs an image before it" in program.error(
        "fit", "a.h5", "b.h5", "--times", "0,5", "--stimulus", 9, "-o", "r.h5"
    )
    program("fit", "a.h5", "b.h5", "--join", "time", *ONE, "-o", "r.h5")
    assert table("r.traces.csv")["image"].tolist() == [0, 1]
