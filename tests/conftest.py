import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]


class Program:
    """The annflim command, run in a test's own folder."""

    path = ROOT / "build" / "bin" / "annflim"
    models = ROOT / "models"

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(subprocess.Popen([self.path, *map(str, arguments)], cwd=self.folder, text=True, **pipes))
        return self.started[-1]

    def __call__(self, *arguments):
        process = self.start(*arguments, "--json")
        out, err = process.communicate()
        assert process.returncode == 0, err
        return json.loads(out.splitlines()[-1])

    def error(self, *arguments):
        process = self.start(*arguments)
        err = process.communicate()[1]
        assert process.returncode != 0
        return err.strip().removeprefix("error: ")

    def counts(self, *arguments):
        """What `convert` makes of a file."""
        self("convert", *arguments, "-o", "counts.npy", "--force")
        return np.load(self.folder / "counts.npy")


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = Program(tmp_path)
    yield program
    for process in program.started:
        process.kill()
        process.wait()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def real_data():
    if "ANNFLIM_TEST_DATA" not in os.environ:
        pytest.skip("ANNFLIM_TEST_DATA is not set")
    return Path(os.environ["ANNFLIM_TEST_DATA"])


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    faults = []
    page.on("pageerror", lambda fault: faults.append(fault))
    yield page
    page.close()
    assert not faults
