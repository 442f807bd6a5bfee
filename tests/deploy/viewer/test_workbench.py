import json
import shlex
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import roifile
from playwright.sync_api import expect

from pages import drag, enter, point, serve, wait_until_shown
from specimens import BINS, PERIOD_NS, even, photograph, save, stored, table

SIDE = 48
TAUS_NS = {"control": 2.5, "drug": 1.8}
AWKWARD = "<img src=x onerror=alert(1)>"


def four_cells(photons):
    y, x = np.mgrid[:SIDE, :SIDE] % 24
    return photons * (np.hypot(y - 12, x - 12) < 8) + 0.05


@pytest.fixture
def plate(program, rng):
    Path("plate").mkdir()
    for condition, tau_ns in TAUS_NS.items():
        for dish in (1, 2, 3):
            save(f"plate/{condition}{dish}.h5", photograph(rng, four_cells(40), [tau_ns * rng.normal(1, 0.01)]))
    delays_ns = (np.arange(BINS) + 0.5) * PERIOD_NS / BINS
    np.savetxt("plate/irf.txt", np.round(1e6 * np.exp(-0.5 * ((delays_ns - 1.5) / (0.2 / 2.3548)) ** 2)))


@pytest.fixture
def halves(program, rng):
    """1 ns on the left, and 3 ns on the right."""
    Path("plate").mkdir()
    save("plate/halves.h5", np.hstack([photograph(rng, np.full((40, 20), 500), [tau]) for tau in (1, 3)]))
    return serve(program, "view", "plate", "--irf", "gaussian:1.5:0.2")


def ask(address, route, headers=None, **body):
    try:
        return json.load(
            urllib.request.urlopen(urllib.request.Request(address + route, json.dumps(body).encode(), headers or {}))
        )
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)


def rows_of(page, selector):
    return page.locator(f"{selector} tr").evaluate_all(
        "rows => rows.slice(1).map(row => [...row.cells].map(cell => cell.textContent))"
    )


def open_tab(page, name):
    page.click(f"#tab-{name}")
    wait_until_shown(page)


def run_shown(program, line, output):
    return program(*shlex.split(line)[1:-1], output)


def test_a_whole_study_with_the_mouse_gives_the_commands_numbers(program, page, plate):
    page.goto(serve(program, "view", "plate"))
    expect(page.locator("#files img[src]").first).to_be_visible()
    page.click("#files button[value='drug2.h5']")
    expect(page.locator("#name")).to_have_text("drug2.h5")
    open_tab(page, "fit")
    page.select_option("#irf", "irf.txt")
    page.select_option("#components", "1")
    page.locator("#bin-slider").fill("1")
    open_tab(page, "train")
    page.select_option("#effort", "draft")
    page.click("#train")
    expect(page.locator("#command")).to_contain_text("--model plate/scope.safetensors", timeout=300_000)
    open_tab(page, "regions")
    page.click("#find-cells")
    expect(page.locator("#region-note")).to_contain_text("4 regions")
    wait_until_shown(page)

    shown = [float(cells[3].split()[0]) for cells in rows_of(page, "#region-table")]
    run_shown(program, page.inner_text("#command"), "typed.h5")
    assert shown == pytest.approx(table("typed.regions.csv").pooled_tau_mean, abs=6e-4)
    assert shown == pytest.approx([TAUS_NS["drug"]] * 4, rel=0.08)
    page.get_by_text("Config", exact=True).click()
    page.click("#save-config")
    expect(page.locator("#saved")).to_contain_text("settings.json")
    assert Path("plate/settings.json").read_text() == page.text_content("#config")
    program("fit", "plate/drug2.h5", "--config", "plate/settings.json", "-o", "configured.h5")
    page.click("#save")
    expect(page.locator("#saved")).to_contain_text("plate/drug2-2.h5")
    for result in ("configured.h5", "plate/drug2-2.h5"):
        np.testing.assert_array_equal(stored("tau_mean", result), stored("tau_mean", "typed.h5"))

    open_tab(page, "study")
    for part, column, value in [("con", "condition", "control"), ("drug", "condition", "+" + AWKWARD)]:
        page.fill("#fill-match", part)
        page.select_option("#fill-column", column)
        page.fill("#fill-value", value)
        page.click("#fill")
    expect(page.locator("#study-commands")).to_contain_text("annflim compare")
    # The columns that are typed in leave a file's name one line.
    assert page.locator("#study-table tr").nth(1).bounding_box()["height"] < 30
    fit_line, compare_line = page.text_content("#study-commands").split("\n\n")
    page.click("#run-study")
    with page.expect_popup() as opened:
        page.click("#comparison")
    expect(opened.value.locator("main")).to_contain_text("+" + AWKWARD)

    run_shown(program, fit_line, "again/")
    typed = program("compare", "again", *shlex.split(compare_line)[3:-2])
    found = json.loads(Path("plate/study.json").read_text())
    assert found["differences"] == typed["differences"]
    assert found["differences"][0]["difference"] == pytest.approx(TAUS_NS["drug"] - TAUS_NS["control"], abs=0.08)
    assert len(table("plate/study/regions.csv")) == 24

    # A second run asks, and a no leaves all as it was.
    before = Path("plate/study.html").stat().st_mtime_ns
    with page.expect_event("dialog", lambda dialog: dialog.dismiss() or "study.csv" in dialog.message):
        page.click("#run-study")
    assert Path("plate/study.html").stat().st_mtime_ns == before


def test_regions_are_drawn_named_edited_and_saved_for_imagej(program, page, halves):
    page.goto(halves)
    open_tab(page, "regions")
    page.select_option("#region-tool", "rectangle")
    drag(page, "#map-image", (2 / 40, 4 / 40), (12 / 40, 24 / 40))
    wait_until_shown(page)
    enter(page, "#region-name", AWKWARD)
    page.select_option("#region-tool", "polygon")
    for x, y in ((24, 4), (36, 4), (36, 16), (24, 4)):
        page.mouse.click(*point(page, "#map-image", x / 40, y / 40))
    page.select_option("#region-tool", "ellipse")
    drag(page, "#map-image", (22 / 40, 24 / 40), (38 / 40, 36 / 40))
    expect(page.locator("#region-note")).to_contain_text("3 regions")
    names, pixels, _, taus = zip(*(cells[:4] for cells in rows_of(page, "#region-table")), strict=True)
    assert names == (AWKWARD, "region 1", "region 2")
    assert list(map(int, pixels)) == pytest.approx([200, 72, np.pi * 8 * 6], abs=7)
    assert [float(tau.split()[0]) for tau in taus] == pytest.approx([1, 3, 3], rel=0.03)

    # The rectangle moves into the other half, one of its corners out, and the ellipse goes.
    page.select_option("#region-tool", "pick")
    page.click("#delete-region")
    drag(page, "#map-image", (7 / 40, 14 / 40), (29 / 40, 28 / 40))
    drag(page, "#map-image", (34 / 40, 38 / 40), (39 / 40, 38 / 40))
    wait_until_shown(page)
    page.reload()
    expect(page.locator("#region-note")).to_contain_text("2 regions")
    drawn = rows_of(page, "#region-table")
    assert (drawn[0][1], float(drawn[0][3].split()[0])) == ("250", pytest.approx(3, rel=0.03))

    page.click("#save-regions")
    expect(page.locator("#command")).to_contain_text("--regions plate/halves.rois.zip")
    saved = roifile.roiread("plate/halves.rois.zip")
    assert [roi.name for roi in saved] == [AWKWARD, "region 1"]
    assert saved[0].coordinates().tolist() == [[24, 18], [34, 18], [39, 38], [24, 38]]
    page.click("#clear-regions")
    expect(page.locator("#region-note")).to_contain_text("Find cells")
    page.select_option("#load-regions", "halves.rois.zip")
    expect(page.locator("#region-note")).to_contain_text("2 regions")
    assert rows_of(page, "#region-table") == drawn


def test_cursors_choose_their_pixels_and_a_fault_shows_beside_its_control(program, page, halves):
    page.goto(halves)
    open_tab(page, "phasor")
    left, top, right, bottom = ask(halves, "phasor", changes={"file": "halves.h5"})["corners"]
    for tau_ns in (1, 3):
        phasor = 1 / (1 - 2j * np.pi * tau_ns / PERIOD_NS)
        x, y = (phasor.real - left) / (right - left), (phasor.imag - top) / (bottom - top)
        drag(page, "#phasor", (x, y), (x + 0.12 / (right - left), y))
        wait_until_shown(page)
    assert [cells[:2] for cells in rows_of(page, "#class-table")] == [["cursor 1", "800"], ["cursor 2", "800"]]
    enter(page, "#phasor-components", "1, 3")
    expect(page.locator("#class-table")).to_contain_text("share2")
    assert [float(cells[4].split()[0]) for cells in rows_of(page, "#class-table")] == pytest.approx([1, 0], abs=0.02)
    run_shown(program, page.inner_text("#command"), "r.h5")
    assert (stored("regions") == np.repeat([1, 2], 20)).all()

    enter(page, "#harmonic", "900")
    expect(page.locator("label:has(#harmonic) + .message")).to_contain_text("too fast")
    enter(page, "#harmonic", "")
    open_tab(page, "fit")
    enter(page, "#shift", "0.3")
    expect(page.locator("label:has(#irf) + .message")).to_contain_text("probably wrong")


def test_planes_channels_and_times_are_browsed(program, page, rng):
    Path("plate").mkdir()
    taus_ns = 1 + 0.25 * np.arange(8).reshape(2, 2, 2)
    counts = np.array([photograph(rng, even(400, 8), [tau]) for tau in taus_ns.flat]).reshape(2, 2, 2, 8, 8, BINS)
    np.save("plate/stack.npy", counts)
    page.goto(serve(program, "view", "plate", "--irf", "gaussian:1.5:0.2", "--components", 1, "--period", PERIOD_NS))
    page.click("#tab-fit")
    page.locator("#more").evaluate("details => details.open = true")
    page.fill("#bin-width", str(PERIOD_NS / BINS))
    enter(page, "#axes", "TCZYXH")
    page.click("#tab-files")
    page.click("#files button")
    page.select_option("#channel", "1")
    page.locator("#plane").fill("0")
    page.locator("#image").fill("1")
    expect(page.locator("#command")).to_contain_text("--channel 1 --axes TCZYXH --plane 0 --frames 1:2")
    assert float(rows_of(page, "#values")[0][2].split()[0]) == pytest.approx(taus_ns[1, 1, 0], rel=0.03)


def test_nothing_outside_the_folder_is_read_or_written(program, halves):
    Path("outside").mkdir()
    shutil.copy("plate/halves.h5", "outside/secret.h5")
    Path("plate/link.h5").symlink_to("../outside/secret.h5")
    Path("plate/door").symlink_to("../outside")
    program("fit", "outside/secret.h5", "-o", "plate/result.h5")
    assert [file["name"] for file in ask(halves, "folder")["files"]] == ["halves.h5", "result.h5"]
    assert "not within the folder" in ask(halves, "view", changes={"file": "result.h5"})["warnings"][-1]

    own = {"file": "halves.h5", "regions": 'drawn:{"a":[0,0,9,0,9,9]}'}
    for name in ("../outside/secret.h5", str(Path("outside/secret.h5").absolute()), "link.h5", "door/secret.h5"):
        answers = [ask(halves, "view", changes=own | {key: name}) for key in ("file", "irf", "model", "regions")]
        answers += [ask(halves, "thumbnail", file=name), ask(halves, "train", changes=own, name="m", like=[name])]
        answers.append(ask(halves, "study", changes=own, name="s", rows=[{"file": name}]))
        answers.append(ask(halves, "study", changes=own, name="s", rows=[{"file": "halves.h5", "regions": name}]))
        assert all("not within the folder" in answer["error"] for answer in answers)
    for route in ("save-regions", "save-config", "train", "study"):
        for name in ("../new", "door/new", str(Path("outside/new").absolute())):
            assert "error" in ask(halves, route, changes=own, name=name, rows=[{"file": "halves.h5"}], start=True)
    assert "error" in ask(halves, "study", changes=own, name="door", rows=[{"file": "halves.h5"}], start=True)
    assert "no setting" in ask(halves, "view", changes=own | {"output": "x.h5"})["error"]
    assert [path.name for path in Path("outside").iterdir()] == ["secret.h5"]

    Path("plate/mine.zip").write_text("mine")
    assert "mine.zip" in ask(halves, "save-regions", changes=own, name="mine")["ask"]
    assert Path("plate/mine.zip").read_text() == "mine"
    assert ask(halves, "save-regions", changes=own, name="mine", replace=True) == {"file": "mine.zip"}

    of_one_file = serve(program, "view", "plate/halves.h5")
    assert ask(of_one_file, "folder")["files"] == []
    assert "needs a folder" in ask(of_one_file, "view", changes={"irf": "result.h5"})["error"]


def test_a_file_that_changes_is_read_anew(program, halves, rng):
    def lifetime_ns():
        return float(ask(halves, "view", changes={"file": "halves.h5", "components": "1"})["table"][1][2].split()[0])

    assert lifetime_ns() < 2.5
    save("plate/halves.h5", photograph(rng, even(500), [4]))
    assert lifetime_ns() == pytest.approx(4, rel=0.05)


def wait_until(condition):
    while not condition():
        time.sleep(0.02)


def test_a_slow_fit_gives_way_and_training_can_be_cancelled(program, halves, rng):
    save("plate/large.h5", np.tile(photograph(rng, even(300, 32), [0.5, 2.5], [1, 1]), (8, 8, 1)))
    slow = {"file": "large.h5", "method": "laguerre"}
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ask, halves, "view", {"X-Page": "a", "X-Turn": "1"}, changes=slow)
        wait_until(lambda: ask(halves, "progress")["share"] > 0)
        assert "image" in ask(halves, "view", {"X-Page": "a", "X-Turn": "2"}, changes=slow | {"method": "cmm"})
        assert first.result() == {"isSuperseded": True}

    assert "error" not in ask(halves, "train", changes={"file": "halves.h5"}, name="scope", start=True)
    wait_until(lambda: (job := ask(halves, "job"))["share"] > 0 or job["outcome"])
    assert "still running" in ask(halves, "train", changes={"file": "halves.h5"}, name="other", start=True)["error"]
    wait_until(lambda: ask(halves, "job", cancel=True)["outcome"])
    assert ask(halves, "job")["outcome"] == "cancelled"
    assert sorted(path.name for path in Path("plate").iterdir()) == ["halves.h5", "large.h5"]


def test_the_runtime_alone_says_how_to_get_the_trainer(program, page, halves):
    shutil.copytree(program.path.parents[1] / "lib", "lib")
    Path("bin").mkdir()
    shutil.copy(program.path, "bin")
    with subprocess.Popen(["bin/annflim", "view", "plate", "--json"], stdout=subprocess.PIPE, env={}) as alone:
        try:
            page.goto(json.loads(alone.stdout.readline())["address"])
            open_tab(page, "train")
            expect(page.locator("#no-training")).to_contain_text("conda package")
            expect(page.locator("#train-command")).to_contain_text("annflim train --like plate/halves.h5")
            expect(page.locator("#train")).to_be_disabled()
        finally:
            alone.kill()
