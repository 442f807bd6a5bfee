"""A full disk, a share without locks, a folder with stray libraries, and a damaged result."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

NO_LOCKS = """
#include <errno.h>
int flock(int file, int operation) { errno = ENOLCK; return -1; }
"""


@pytest.fixture
def fit(program):
    program("synth", "--phantom", "bars", "--size", 64, "-o", "bars.h5")
    return ("fit", "bars.h5", "--model", program.models / "nadh-80mhz.safetensors")


def run(program, *arguments, **options):
    command = [program.path, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)


@pytest.mark.parametrize("room_bytes", [0, 3000, 60_000])
def test_a_full_disk_is_named_and_leaves_nothing(program, fit, room_bytes):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes))

    before = set(Path().iterdir())
    for arguments in (
        (*fit, "-o", "out.h5"),
        *(("convert", "bars.h5", "-o", name) for name in ("out.h5", "out.npy", "out.ome.tif")),
    ):
        done = run(program, *arguments, preexec_fn=limit)
        assert done.returncode == 1, arguments
        assert "too large" in done.stderr
        assert set(Path().iterdir()) == before


def test_results_are_written_where_nothing_can_be_locked(program, fit):
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", "no_locks.so"], input=NO_LOCKS, text=True, check=True)
    environment = os.environ | {"LD_PRELOAD": str(Path("no_locks.so").resolve())}
    for arguments in ((*fit, "-o", "out.h5"), ("info", "out.h5")):
        done = run(program, *arguments, env=environment)
        assert done.returncode == 0, done.stderr


def test_no_program_looks_in_the_current_folder_or_needs_cuda(program):
    build = program.path.parents[1]
    binaries = [*build.glob("bin/*"), *build.glob("lib/*.so"), *build.glob("python/annflim/*.so")]
    assert len(binaries) >= 5
    for binary in binaries:
        dynamic = subprocess.run(["readelf", "-d", binary], capture_output=True, text=True, check=True).stdout
        for paths in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", dynamic):
            assert all(path.startswith(("/", "$ORIGIN")) for path in paths.split(":")), binary
        assert not re.search(r"NEEDED.*\[lib(cu(da|fft|blas)|nv)", dynamic), binary


def test_a_damaged_text_of_a_result_is_an_error(program, fit):
    """The heap of texts has no checksum, and the library's own reader would loop on an entry of no length."""
    program(*fit, "-o", "out.h5")
    whole = Path("out.h5").read_bytes()
    heap = whole.index(b"GCOL")
    for damage in (bytes(16), b"\xff" * 16, bytes([1] + 7 * [0] + 8 * [0xF0])):
        Path("damaged.h5").write_bytes(whole[: heap + 16] + damage + whole[heap + 32 :])
        for command in ("info", "view"):
            done = run(program, command, "damaged.h5")
            assert done.returncode == 1
            assert "damaged" in done.stderr.replace("damaged.h5", "")
