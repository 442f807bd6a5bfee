import json
import random
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import ptufile
import pytest

from instrument_files import write_sdt
from specimens import ONE, even, photograph, table

SCAN = ("synth", "--phantom", "bars", "--size", 16, "--photon-rate", 400_000, "-o", "scan.ptu")


@pytest.fixture
def network(program):
    return ("--model", program.models / "nadh-80mhz.safetensors")


def test_a_peer_reads_the_played_scan_as_annflim_does(program):
    program(*SCAN, "--duration", 1)
    program("convert", "scan.ptu", "-o", "ours.npy")
    with ptufile.PtuFile("scan.ptu") as file:
        theirs = file.decode_image(dtime=256)
    assert theirs.shape[0] == 4
    assert int(theirs.sum()) == pytest.approx(400_000, rel=0.01)
    np.testing.assert_array_equal(theirs.sum(axis=0).squeeze(), np.load("ours.npy"))


def test_the_played_lifetime_swings_and_each_image_has_a_line(program, network):
    program(*SCAN, "--frame-rate", 1, "--duration", 10)
    out, err = program.start("watch", "scan.ptu", *network, "--json").communicate()
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["image"] for line in lines] == list(range(10)), err
    # The fast share is highest after 2.5 s, and lowest after 7.5 s; each 0.1 of it is worth 0.225 ns.
    tau_mean = [line["pixels"]["tau_mean"]["mean"] for line in lines]
    assert tau_mean[7] - tau_mean[2] == pytest.approx(3 * 0.225, abs=0.06)


def test_every_image_that_is_printed_is_also_stored(program, network):
    program(*SCAN, "--frame-rate", 5, "--duration", 2)
    lines = program.start("watch", "scan.ptu", *network, "--json", "-o", "live.h5").communicate()[0].splitlines()
    printed = [json.loads(line)["pixels"]["tau_mean"]["mean"] for line in lines]
    assert len(printed) == 10
    with h5py.File("live.h5") as result:
        assert np.nanmean(result["tau_mean"], axis=(1, 2)) == pytest.approx(printed, rel=1e-4)


def test_an_interrupt_finishes_the_result(program, network):
    program.start(*SCAN, "--live", "--frame-rate", 20)
    watch = program.start("watch", "scan.ptu", *network, "--json", "-o", "live.h5")
    lines = [watch.stdout.readline() for _ in range(3)]
    watch.send_signal(signal.SIGINT)
    lines += watch.stdout.readlines()
    assert watch.wait() == 0
    with h5py.File("live.h5") as result:
        assert result.attrs["finished"] == 1
        assert len(result["tau_mean"]) == len(lines)
    assert (program.folder / "live.png").exists()


def test_a_killed_watch_leaves_whole_images(program, network):
    program(*SCAN, "--size", 128, "--frame-rate", 40, "--duration", 5)
    flags = ("watch", "scan.ptu", *network, "--bin", 2, "--force")
    program(*flags, "-o", "whole.h5")
    chance, kept = random.Random(1), []
    for _ in range(12):
        Path("killed.h5").unlink(missing_ok=True)
        watch = program.start(*flags, "--json", "-o", "killed.h5")
        for _ in range(chance.randint(1, 140)):
            watch.stdout.readline()
        while not Path("killed.h5").exists() and watch.poll() is None:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        watch.kill()
        watch.wait()
        with h5py.File("killed.h5") as killed, h5py.File("whole.h5") as whole:
            kept.append(images := len(killed["status"]))
            for name in ("tau_mean", "photons", "series/pooled_tau_mean"):
                np.testing.assert_array_equal(killed[name][:images], whole[name][:images])
        assert program("info", "killed.h5")["kind"] == "result"
    assert max(kept) > 50


def test_a_days_samples_become_a_batch_that_fit_carries_on(program, rng):
    Path("today").mkdir()
    watch = program.start("watch", "today", *ONE, "-o", "today/results/")
    files = {"today/a.sdt": 1.5, "today/dish1/a.sdt": 2, "today/dish2/a.sdt": 2.5}
    for name, tau in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        write_sdt(name, photograph(rng, even(500), [tau]))
        assert any(line.startswith(name) for line in iter(watch.stdout.readline, ""))
    watch.send_signal(signal.SIGINT)
    assert watch.wait() == 0
    rows = table("today/results/summary.csv")
    assert dict(zip(rows.file, rows.pooled_tau_mean, strict=True)) == pytest.approx(files, rel=0.02)
    Path("sheet.csv").write_text("\n".join(["file,condition", *(f"{name},{tau}" for name, tau in files.items())]))
    assert program.start("fit", "sheet.csv", *ONE, "-o", "today/results/").communicate()[0].count("done before") == 3
    assert list(table("today/results/summary.csv").result) == ["a.h5", "dish1_a.h5", "dish2_a.h5"]
    assert len(program("compare", "today/results", "--quantities", "tau_mean")["differences"]) == 2
