"""The Windows program under Wine, beside the Linux one. `scripts/run windows` runs these."""

import os
import subprocess
from contextlib import contextmanager
from subprocess import PIPE

import h5py
import numpy as np
import pytest
from PIL import Image

PROGRAM = os.environ.get("ANNFLIM_WINDOWS_PROGRAM")
pytestmark = pytest.mark.skipif(PROGRAM is None, reason="ANNFLIM_WINDOWS_PROGRAM is not set")


def on_windows(*arguments):
    done = subprocess.run(["wine", PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("--model", "模型.safetensors"),
        ("--model", "模型.safetensors", "--refine"),
        ("--method", "mle", "--irf", "célula 細胞.irf.txt"),
        ("--method", "lsm", "--irf", "célula 細胞.irf.txt"),
    ],
)
def test_a_fit_with_any_letters_in_its_paths_is_linuxs(program, flags):
    (program.folder / "模型.safetensors").write_bytes((program.models / "nadh-80mhz.safetensors").read_bytes())
    program("synth", "--phantom", "bars", "--size", 64, "-o", "célula 細胞.h5")
    program("fit", "célula 細胞.h5", *flags, "-o", "linux.h5")
    for _ in ("made", "replaced"):
        on_windows("fit", "célula 細胞.h5", *flags, "--tiff", "-o", "結果.h5", "--force")
    with h5py.File("linux.h5") as linux, h5py.File("結果.h5") as windows:
        for name in ("tau_mean", "tau1", "tau2", "fraction1"):
            gaps = np.abs(windows[name][()] - linux[name][()])
            sigmas = linux[f"{name}_sigma"][()]
            assert np.all(np.where(sigmas == 0, gaps == 0, gaps < 0.01 * sigmas)), name
    assert (program.folder / "結果.ome.tif").exists()
    linux, windows = (np.asarray(Image.open(name), dtype=int) for name in ("linux.png", "結果.png"))
    assert np.abs(windows - linux).mean() < 0.1


def test_watch_follows_a_file_that_is_being_written(program):
    network = ("--model", "model.safetensors")
    (program.folder / "model.safetensors").write_bytes((program.models / "nadh-80mhz.safetensors").read_bytes())
    program.start("synth", "--phantom", "bars", "--size", 16, "--live", "--duration", 4, "-o", "scan.ptu")
    on_windows("watch", "scan.ptu", *network, "--total", "-o", "live.h5")
    program("fit", "scan.ptu", *network, "-o", "whole.h5")
    with h5py.File("live.h5") as live, h5py.File("whole.h5") as whole:
        np.testing.assert_array_equal(live["photons"][-1], whole["photons"])


@pytest.fixture
def plate(program):
    for name in ("a", "b"):
        program("synth", "--phantom", "bars", "--size", 16, "-o", f"{name}.h5")
    return ("fit", "?.h5", "-o", "results/")


HOLDER = r"""
#include <stdio.h>
#include <windows.h>
int main(int argc, char** argv) {
  HANDLE file = CreateFileA(argv[1], GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ, 0, OPEN_EXISTING, 0, 0);
  fputs(file == INVALID_HANDLE_VALUE ? "failed\n" : "held\n", stderr);
  fflush(stderr);
  return getchar() == EOF;
}
"""


@contextmanager
def held_open(name):
    """As Excel holds a file, which it shares with readers alone."""
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "-xc", "-", "-o", "hold.exe"], input=HOLDER.encode(), check=True)
    holder = subprocess.Popen(["wine", "hold.exe", name], stdin=PIPE, stderr=PIPE)
    assert b"held" in holder.stderr.readline()
    try:
        yield
    finally:
        holder.communicate(b"\n")


def test_the_bare_command_and_wildcards(program, plate):
    on_windows(*plate)
    program("fit", "a.h5", "b.h5", "-o", "linux/")
    with h5py.File("linux/b.h5") as linux, h5py.File("results/b.h5") as windows:
        np.testing.assert_allclose(windows["tau_mean"], linux["tau_mean"], rtol=0.02)


@pytest.mark.parametrize("name", ["summary.csv", "a.h5"])
def test_a_file_that_is_open_is_named_before_anything_is_replaced(program, plate, name):
    on_windows(*plate)
    # A batch goes on past one result, and draws all pictures again on its new common scale.
    kept = ["a.h5", "a.png", "b.h5"] if name == "summary.csv" else ["a.h5"]
    before = [(program.folder / "results" / own).read_bytes() for own in kept]
    with held_open(f"results\\{name}"), pytest.raises(AssertionError, match=f"{name} is open in another program"):
        on_windows(*plate, "--method", "cmm", "--force")
    assert [(program.folder / "results" / own).read_bytes() for own in kept] == before


def test_a_path_of_more_than_260_letters(program, plate):
    deep = program.folder.joinpath(*["a folder with a long name"] * 12)
    deep.mkdir(parents=True)
    on_windows("fit", "a.h5", "-o", deep.relative_to(program.folder) / "r.h5")
    assert (deep / "r.png").exists()
