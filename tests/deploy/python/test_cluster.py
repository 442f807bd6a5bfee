import os
import shutil
import signal
import threading
import time
from pathlib import Path

import dask.array
import distributed
import h5py
import numpy as np
import pytest

import annflim

pytestmark = pytest.mark.cluster


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_no_file_is_lost_or_doubled_when_a_worker_is_killed(program, client):
    settings = {"method": "mle", "irf": "plate/well0.irf.txt"}
    Path("plate").mkdir()
    for seed in range(12):
        program("synth", "--phantom", "bars", "--size", 160, "--seed", seed, "-o", f"plate/well{seed}.h5")
    Path("plate/broken.h5").write_text("not data")
    files = [*(f"plate/well{seed}.h5" for seed in range(12)), "plate/broken.h5"]
    victim, done_at_kill = next(iter(client.run(os.getpid).values())), []

    def kill_midway():
        while len(list(Path().glob("results/*.h5"))) < 3:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        done_at_kill.append(len(list(Path().glob("results/*.h5"))))

    threading.Thread(target=kill_midway, daemon=True).start()
    table = annflim.fit_files(files, "results", client, **settings)
    assert done_at_kill[0] < 10
    assert list(table["file"]) == [str(Path(file).absolute()) for file in files]
    assert list(table["error"][:12]) == [""] * 12
    assert "not an HDF5 file" in table["error"][12]
    program("fit", *files[:12], "--method", "mle", "--irf", settings["irf"], "-o", "here/")
    for file, pooled, shift_ns in zip(files[:12], table["pooled_tau_mean"], table["shift_ns"], strict=False):
        alone = annflim.fit(annflim.read(file), **settings, shift=shift_ns)
        assert pooled == pytest.approx(alone.summary["pooled"]["tau_mean"], rel=1e-5)
        expected = annflim.load(Path("here") / Path(file).name)
        assert pooled == pytest.approx(expected.summary["pooled"]["tau_mean"], rel=1e-5)
        with h5py.File(Path("results") / Path(file).name) as result:
            np.testing.assert_array_equal(result["tau_mean"], expected["tau_mean"])

    written = Path("results/well0.h5").stat().st_mtime_ns
    assert annflim.fit_files(files, "results", client, **settings).equals(table)
    assert Path("results/well0.h5").stat().st_mtime_ns == written


def test_a_batch_shares_one_estimated_irf(program, client):
    for seed in (1, 2):
        program("synth", "--phantom", "bars", "--size", 16, "--seed", seed, "-o", f"{seed}.h5")
    annflim.fit_files(["1.h5", "2.h5"], "results", client, method="mle", irf="auto")
    with h5py.File("results/2.h5") as second:
        assert "1.h5 and 1 more file" in second.attrs["notes"]


def test_a_model_travels_to_workers_that_lack_its_file(program, client):
    program("synth", "--phantom", "bars", "--size", 32, "-o", "bars.npy")
    model = annflim.Model.load(shutil.copy(program.models / "nadh-80mhz.safetensors", "moved.safetensors"))
    Path("moved.safetensors").unlink()
    counts = np.load("bars.npy")
    lazy = model.fit(dask.array.from_array(counts, chunks=(8, -1, -1)))
    np.testing.assert_array_equal(lazy["tau_mean"].compute(), model.fit(counts)["tau_mean"])
