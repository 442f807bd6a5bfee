import json
import shlex
from pathlib import Path

import numpy as np
from playwright.sync_api import expect
from scipy import stats

from pages import drag, enter, point, serve, wait_until_shown
from specimens import ONE, photograph, save, table

SIDE = 48


def four_cells(photons, right=0):
    y, x = np.mgrid[:SIDE, :SIDE] % 24
    return np.roll(photons * (np.hypot(y - 12, x - 12) < 7) + 0.05, right, 1)


def open_tab(page, name):
    page.click(f"#tab-{name}")
    wait_until_shown(page)


def test_a_paired_study_of_two_channels(program, page, rng):
    Path("plate").mkdir()
    for day, of_day in enumerate((20, 40, 80)):
        for condition, gain in (("control", 1), ("drug", 1.2)):
            channels = [photograph(rng, four_cells(photons), [tau]) for photons, tau in ((60, 1), (of_day * gain, 3))]
            save(f"plate/{condition}_day{day}.h5", np.array(channels))
    page.goto(serve(program, "view", "plate", *ONE, "--axes", "CYXH"))
    open_tab(page, "fit")
    page.click("#together summary")
    enter(page, "#channels", "nadh=0,fad=1")
    expect(page.locator("#channel option")).to_have_text(["nadh", "fad"])
    page.select_option("#channel", "fad")
    enter(page, "#derive", "ratio=fad.photons/nadh.photons")
    expect(page.locator("#map")).to_have_value("ratio")
    open_tab(page, "regions")
    page.click("#find-cells")
    expect(page.locator("#region-note")).to_contain_text("4 regions")
    row = page.locator("#region-table tr").nth(1).locator("td").all_inner_texts()
    assert np.allclose([float(cell.split()[0]) for cell in row[3:5]], [1 / 3, 3], rtol=0.08)
    page.select_option("#region-tool", "leaveOut")
    page.mouse.click(*point(page, "#map-image", 0.25, 0.25))
    expect(page.locator("#region-note")).to_contain_text("3 regions")

    open_tab(page, "study")
    for column, names in (("condition", ("control", "drug")), ("pair", ("day0", "day1", "day2"))):
        page.select_option("#fill-column", column)
        for name in names:
            page.fill("#fill-match", name)
            page.fill("#fill-value", name)
            page.click("#fill")
    page.click("#run-study")
    expect(page.locator("#comparison")).to_be_visible(timeout=120_000)
    cells = table("plate/study/regions.csv")
    assert cells.groupby("result").size().tolist() == [3, 4, 4, 4, 4, 4]
    means = cells.groupby(["condition", "pair"])["pooled_ratio"].mean()
    found = json.loads(Path("plate/study.json").read_text())["differences"][0]
    assert found["quantity"] == "ratio"
    assert np.isclose(found["p"], stats.ttest_rel(means["drug"], means["control"]).pvalue)


def test_tracks_are_shown_and_drawn_regions_outlast_the_program(program, page, rng):
    save("movie.h5", np.array([photograph(rng, four_cells(60, right - 3), [2]) for right in range(7)]))
    page.goto(serve(program, "view", "movie.h5", *ONE))
    page.click("#series summary")
    enter(page, "#frames-per-image", "1")
    open_tab(page, "regions")
    page.click("#find-cells")
    expect(page.locator("#outlines .trail")).to_have_count(4)
    page.locator("#image").fill("6")
    wait_until_shown(page)
    page.mouse.click(*point(page, "#map-image", 20 / SIDE, 0.25))
    expect(page.locator("#region-trace")).to_be_visible()
    shown = float(page.locator("#region-table tr.chosen td").nth(3).inner_text().split()[0])
    program(*shlex.split(page.inner_text("#command"))[1:-1], "typed.h5")
    assert np.isclose(
        table("typed.traces.csv").query("image == 6 and region == 1")["pooled_tau_mean"].item(), shown, atol=0.01
    )

    page.click("#clear-regions")
    wait_until_shown(page)
    page.select_option("#region-tool", "rectangle")
    drag(page, "#map-image", (0.1, 0.1), (0.3, 0.3), (0.4, 0.4))
    expect(page.locator("#region-note")).to_contain_text("1 region.")
    page.goto(serve(program, "view", "movie.h5", *ONE))
    open_tab(page, "regions")
    expect(page.locator("#region-table td").first).to_have_text("region 1")
