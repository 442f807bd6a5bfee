"""From a changed control to the redrawn map, in headless Chromium."""

import json
import shutil
import statistics
import subprocess

import numpy as np
from playwright.sync_api import sync_playwright

from .bench import BINS, MODEL, PERIOD_NS, Bench, command
from .table import Row, Rows, times

LIMIT_S = 0.5
# Sets a control as a user would, and gives the milliseconds until the new map is on screen.
REDRAW = """([id, value]) => new Promise((done) => {
  const started = performance.now();
  const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  document.getElementById("map-image").addEventListener("load", painted, { once: true });
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("change"));
})"""
CHANGES = {
    "the shift, without binning": ("0", "shift", ["0.01", "0.02", "0.03", "0.04", "0.05"]),
    "the binning, from 1 to 3": ("0", "bin", ["1", "2", "3", "1", "2", "3", "1"]),
    "the shift, with `--bin auto` at 10 photons": ("auto", "shift", ["0.01", "0.02", "0.03", "0.04", "0.05"]),
}


def run(bench: Bench) -> Rows:
    folder = bench.folder / "viewed"
    folder.mkdir()
    bright = np.load(bench.image(512))
    np.save(folder / "0.npy", bright)
    np.save(folder / "auto.npy", np.random.default_rng(1).binomial(bright, 0.01).astype(np.uint16))
    flags = ("--model", MODEL, "--bin-width", PERIOD_NS / BINS, "--device", "cpu", "--json")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for what, (binning, control, values) in CHANGES.items():
            line = command("view", folder / f"{binning}.npy", "--bin", binning, *flags)
            with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
                try:
                    page = browser.new_page(viewport={"width": 1366, "height": 768})
                    page.goto(json.loads(next(iter(program.stdout or ())))["address"])
                    page.wait_for_selector("#phasor:visible")
                    # Each comes while the last one's phasor plot is still being made, as with a moving slider.
                    seconds = [page.evaluate(REDRAW, [control, value]) / 1e3 for value in values]
                finally:
                    program.terminate()
            yield Row(
                f"Redrawn after a change of {what}",
                f"{statistics.median(seconds):.2f} s",
                f"The slowest is {times(LIMIT_S / max(seconds))} under {LIMIT_S} s",
            )
