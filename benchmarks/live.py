"""`watch` beside a file that grows at a fixed pace. This needs 10 GiB in the temporary folder."""

import itertools
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import ptufile

from .bench import CONFIG, MODEL, Bench, annflim, command, held_to_avx2, peak_bytes, rate
from .table import Row, Rows, times

FRAMES_PER_S = 30
PIECES = 8
FLAGS = ("--model", MODEL, "--min-photons", 1, "--json", "--device", "cpu")
APART = ("--bin", 0)
ONE_MAP = ("--outputs", "tau_mean")


class Replay:
    """Writes a second's frames again and again, each in several pieces."""

    def __init__(self, folder: Path, photons_per_s: float, side: int = 256) -> None:
        source = folder / "second.ptu"
        rates = ("--frame-rate", FRAMES_PER_S, "--photon-rate", photons_per_s, "--duration", 1, "--size", side)
        annflim("synth", "--phantom", "bars", "--config", CONFIG, *rates, "-o", source, "--force")
        with ptufile.PtuFile(source) as file:
            records, self.header = file.read_records(), source.read_bytes()[: file.record_offset]
        frame_markers = np.flatnonzero(records >> 25 == 68)
        self.frames = [np.array_split(frame, PIECES) for frame in np.split(records, frame_markers[:-1] + 1)]
        self.finished_at: list[float] = []

    def write(self, path: Path, frames: int, frames_per_s: float) -> None:
        started = time.perf_counter()
        with path.open("wb", buffering=0) as file:
            file.write(self.header)
            for index, pieces in enumerate(itertools.islice(itertools.cycle(self.frames), frames)):
                for count, piece in enumerate(pieces, 1):
                    time.sleep(max(started + (index + count / PIECES) / frames_per_s - time.perf_counter(), 0))
                    last_write = time.perf_counter()
                    file.write(piece.data)
                self.finished_at.append(last_write)


def watch(replay: Replay, folder: Path, frames: int, pace: float, *flags: object) -> tuple[list[float], list[int]]:
    """Returns each image's delay, and the peak of memory after it."""
    scan, result = folder / "scan.ptu", folder / "live.h5"
    scan.unlink(missing_ok=True)
    os.sync()  # or the last run's files would still be keeping the disk busy
    line = command("watch", scan, *FLAGS, *APART, "-o", result, "--force", *flags)
    writer = threading.Thread(target=replay.write, args=(scan, frames, pace))
    seen_at, peaks = [], []
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        writer.start()
        for index, text in enumerate(process.stdout or ()):
            seen_at.append(time.perf_counter())
            peaks.append(peak_bytes(process))
            if json.loads(text)["image"] != index:
                raise SystemExit("watch lost an image")
    writer.join()
    scan.unlink()
    result.unlink()
    return [seen - written for seen, written in zip(seen_at, replay.finished_at, strict=True)], peaks


def time_delays(bench: Bench, what: str, replay: Replay, seconds: int, *flags: object) -> Rows:
    with held_to_avx2():
        delays, _ = watch(replay, bench.folder, seconds * FRAMES_PER_S, FRAMES_PER_S, *flags)
    # The first second includes the calibration.
    median, high, most = 1e3 * np.quantile(delays[FRAMES_PER_S:], [0.5, 0.99, 1])
    yield Row(
        what,
        f"{median:.0f} ms from a frame's last record to its line",
        f"99% within {high:.0f} ms, and all within {most:.0f} ms, over {seconds} s",
    )


def time_backlog(bench: Bench, what: str, replay: Replay, photons_per_s: float, *flags: object) -> Rows:
    """Frames that are all there already show how much faster they could come."""
    scan, frames = bench.folder / "backlog.ptu", 4 * FRAMES_PER_S
    replay.write(scan, frames, 1e6)
    line = command("watch", scan, *FLAGS, "--idle", 0.1, *ONE_MAP, *flags, "-o", bench.folder / "backlog.h5", "--force")
    with held_to_avx2(), subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        seen_at = [time.perf_counter() for _ in process.stdout or ()][FRAMES_PER_S:frames]
    scan.unlink()
    frames_per_s = (len(seen_at) - 1) / (seen_at[-1] - seen_at[0])
    yield Row(
        what,
        rate(frames_per_s * photons_per_s / FRAMES_PER_S, "photons"),
        f"{times(frames_per_s / FRAMES_PER_S)} the instrument",
    )


def run(bench: Bench) -> Rows:
    what = "256 x 256 x 256 and 10 million photons a second, `--bin 0`, all maps"
    yield from time_delays(bench, what, Replay(bench.folder, 1e7), 30)
    what = "512 x 512 x 256 and 90 million photons a second, `--bin 0 --outputs tau_mean`"
    yield from time_delays(bench, what, Replay(bench.folder, 9e7, 512), 10, *ONE_MAP)
    yield from time_backlog(bench, "The same, catching up", Replay(bench.folder, 9e7, 512), 9e7, *APART)
    what = "256 x 256 x 256 and 10 million photons a second, binned adaptively, catching up"
    yield from time_backlog(bench, what, Replay(bench.folder, 1e7), 1e7)
    _, peaks = watch(Replay(bench.folder, 1e6), bench.folder, 10_000, 100, *ONE_MAP)
    yield Row(
        "10,000 frames of 256 x 256 x 256, of 33,000 photons each, `--bin 0`",
        f"{peaks[-2] / 2**20:.1f} MiB",
        f"{peaks[100] / 2**20:.1f} MiB after 100, and {peaks[2000] / 2**20:.1f} after 2,000",
    )
