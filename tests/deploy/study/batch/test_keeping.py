"""A folder of results holds what is listed, and a user's work survives a rerun."""

import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy.stats import ttest_ind

from instrument_files import write_sdt
from specimens import ONE, even, photograph, save, stored

DISHES = ("1.1", "1.10", "1.2", "1.3")
FIT = (*ONE, "-o", "results/")


def read(name="summary"):
    return pandas.read_csv(f"results/{name}.csv", dtype=str, keep_default_na=False)


def write(rows, name="summary", **options):
    rows.to_csv(f"results/{name}.csv", index=False, **options)


def write_sheet(lines, name="sheet.csv"):
    Path(name).write_text("\n".join(["file,condition,dish", *lines]))
    return name


@pytest.fixture
def lines(program, rng):
    """Of a sheet that has been fitted. Unicode has two letters for micro."""
    rows = []
    for start, tau, names in (("c", 2, ("none", "none")), ("d", 2.5, ("\u00b5M", "\u03bcM"))):
        for number, dish in enumerate(DISHES):
            counts = photograph(rng, even(500, 8), [tau + rng.normal(0, 0.1)])
            rows.append(f"{save(f'{start}{number}.h5', counts)},{names[number % 2]},{dish}")
    program("fit", write_sheet(rows), *FIT)
    return rows


def assert_compared(program, rows):
    (effect,) = program("compare", "results/", "--replicate", "dish", "--quantities", "tau_mean")["differences"]
    means = rows.pooled_tau_mean.astype(float).groupby([rows.condition == "none", rows.dish]).mean()
    interval = ttest_ind(means[False], means[True], equal_var=False).confidence_interval()
    assert [effect["low"], effect["high"]] == pytest.approx(list(interval), rel=1e-3)


def test_labels_are_text(program, lines):
    assert Path("results/summary.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert set(read().dish) == set(DISHES)
    assert_compared(program, read())


@pytest.mark.parametrize("sheet", ["sheet.csv", "second version.csv"])
def test_a_row_that_is_removed_leaves_and_is_named(program, lines, sheet):
    messages = program.start("fit", write_sheet(lines[1:], sheet), *FIT).communicate()[1]
    assert "c0.h5" in messages
    assert Path("results/c0.h5").exists()
    assert len(read()) == 7
    assert_compared(program, read())


def test_two_sheets_share_a_folder(program, lines, rng):
    more = write_sheet([f"{save('e.h5', photograph(rng, even(500, 8), [2]))},none,2"], "tuesday.csv")
    program("fit", more, *FIT)
    assert len(read()) == 9
    write_sheet(lines[2:])
    program("fit", more, *FIT)
    assert len(read()) == 7


@pytest.mark.parametrize("is_folder", [True, False])
def test_a_renamed_file_counts_once_and_keeps_its_remark(program, rng, is_folder):
    Path("day").mkdir()
    for name in "abc":
        write_sdt(f"day/{name}.sdt", photograph(rng, even(500, 8), [2]))
    for _ in range(2):
        program("fit", *(["day"] if is_folder else Path("day").iterdir()), *FIT)
        if Path("day/c.sdt").exists():
            write(read().assign(remark=read().result))
            Path("day/c.sdt").rename("day/dish.sdt")
    assert dict(zip(read().result, read().remark, strict=True)) == {"a.h5": "a.h5", "b.h5": "b.h5", "dish.h5": "c.h5"}


def test_another_days_file_of_the_same_name_replaces_nothing(program, rng, tmp_path):
    for day, tau in (("monday", 2), ("tuesday", 3)):
        program.folder = tmp_path / day
        program.folder.mkdir()
        save(program.folder / "a.h5", photograph(rng, even(500, 8), [tau]))
        messages = program.start("fit", "a.h5", *ONE, "-o", "../results/").communicate()[1]
    assert "another input" in messages
    assert stored("tau_mean", "results/a.h5").mean() == pytest.approx(2, rel=0.03)


def test_a_project_can_be_moved(program, lines, tmp_path_factory):
    program.folder = shutil.copytree(program.folder, tmp_path_factory.mktemp("other") / "project")
    assert program.start("fit", "sheet.csv", *FIT).communicate()[0].count("done before") == 8


def test_a_deleted_result_is_fitted_again_but_a_strangers_picture_stays(program, lines, rng):
    Path("results/c1.h5").unlink()
    program("fit", "sheet.csv", *FIT)
    assert Path("results/c1.h5").exists()
    Path("results/new.png").write_text("mine")
    for _ in range(2):
        assert "exists" in program.error("fit", save("new.h5", photograph(rng, even(500, 8), [2])), *FIT)
    assert Path("results/new.png").read_text() == "mine"


def test_compare_refuses_tables_that_are_older_than_a_result(program, lines, rng):
    program("fit", save("c0.h5", photograph(rng, even(500, 8), [3])), *ONE, "-o", "results/c0.h5", "--force")
    assert "c0.h5 is not the fit" in program.error("compare", "results/")
    program("fit", "sheet.csv", *FIT)
    assert_compared(program, read())


@pytest.mark.parametrize("separator", [",", ";"])
def test_columns_survive_wherever_they_were_put(program, lines, separator):
    rows = read()
    rows.insert(2, "mean_focus", rows.result)
    rows.insert(list(rows).index("dish"), "Exclude", np.where(rows.result == "c2.h5", "x", ""))
    write(rows.assign(remark="=" + rows.dish), sep=separator)
    program("fit", write_sheet(lines[::-1]), *FIT, "--min-photons", 50, "--force")
    rows = read()
    assert list(rows.mean_focus) == list(rows.result)
    assert list(rows.remark) == list("'=" + rows.dish)
    write_sheet(lines)
    program("fit", "sheet.csv", *FIT, "--min-photons", 50)
    assert_compared(program, read()[read().result != "c2.h5"])


def test_regions_that_were_marked_or_deleted_stay_out(program, lines):
    labels = np.repeat([1, 2, 3, 4], 16).reshape(8, 8)
    np.save("cells.npy", labels)
    regions = ("fit", "sheet.csv", *FIT, "--regions", "cells.npy")
    program(*regions, "--force")
    rows = read("regions")
    write(rows.assign(exclude=np.where(rows.index == 5, "dividing", "")).drop(0), "regions")
    program(*regions)
    assert dict(read("regions").exclude[lambda marks: marks != ""]) == {0: "deleted", 5: "dividing"}
    assert_compared(program, rows.drop([0, 5]))

    # The same cells under other numbers, and then other cells.
    np.save("cells.npy", 5 - labels)
    program(*regions)
    assert dict(read("regions").exclude[lambda marks: marks != ""]) == {3: "deleted", 6: "dividing"}
    np.save("cells.npy", np.ones_like(labels))
    assert "regions.earlier.csv" in program.start(*regions).communicate()[1]
    assert "dividing" in Path("results/regions.earlier.csv").read_text()


def test_no_draft_is_left_for_good(program, lines, rng):
    old, new = Path("results/.annflim-00000001.part"), Path("results/.annflim-00000002.part")
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    program("fit", "sheet.csv", *FIT)
    assert (old.exists(), new.exists()) == (False, True)

    np.save("series.npy", np.tile(photograph(rng, even(300, 24), [2]), (150, 1, 1, 1)))
    timing = ("--bin-width", 12.5 / 256, "--frames-per-image", 1, "--method", "laguerre", "--bin", 0)
    fit = program.start("fit", "series.npy", *timing, "-o", "series.h5")
    while fit.poll() is None and not any(path.is_file() and path.lstat().st_size for path in Path().glob(".*.part")):
        time.sleep(0.02)
    fit.send_signal(signal.SIGINT)
    assert fit.wait() == -signal.SIGINT
    assert not list(Path().glob(".*.part"))


def test_a_row_that_was_deleted_stays_out_and_a_no_stays_in(program, lines):
    write(read().assign(exclude="no").drop(0))
    assert "c0.h5" in " ".join(program("compare", "results/")["warnings"])
    program("fit", "sheet.csv", *FIT)
    assert list(read().exclude) == ["deleted", *["no"] * 7]
    assert_compared(program, read().drop(0))


def test_a_sheet_can_exclude_a_file_and_compare_follows_it(program, lines):
    Path("sheet.csv").write_text("\n".join(["file,condition,dish,exclude", lines[0] + ",blurred: twice", *lines[1:]]))
    program("fit", "sheet.csv", *FIT)
    assert_compared(program, read().drop(0))
    write_sheet(lines[1:])
    assert "no longer lists c0.h5" in program.error("compare", "results/")


def test_remarks_on_rows_that_leave_are_kept_in_a_copy(program, lines):
    write(read().assign(note="keep", pooled_with="b"))
    assert "summary.earlier.csv" in program.start("fit", write_sheet(lines[:1], "trial.csv"), *FIT).communicate()[1]
    assert list(read("summary.earlier").note) == ["keep"] * 8
    assert list(read().pooled_with) == ["b"]


def test_marks_on_regions_survive_a_refit_and_a_new_name(program, lines):
    np.save("cells.npy", np.repeat([1, 2], 32).reshape(8, 8))
    regions = ("fit", "sheet.csv", *FIT, "--regions", "cells.npy")
    program(*regions, "--force")
    write(read("regions").assign(error="focus", Channel="red").drop(0), "regions")
    program(*regions, "--min-photons", 30, "--force")
    Path("c0.h5").rename("x.h5")
    write_sheet([lines[0].replace("c0", "x"), *lines[1:]])
    program(*regions, "--min-photons", 30)
    rows = read("regions")
    assert list(rows.exclude) == ["deleted", *[""] * 15]
    assert list(rows.error + rows.Channel) == ["", *["focusred"] * 15]
