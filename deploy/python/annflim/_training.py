"""Training, which the program annflim-train does, since the package has no LibTorch."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import CallError, DataError, Diagnostic, warn_of, with_arguments
from ._fitting import Model, _parse
from ._image import Image
from ._settings import FilePath, as_json

NO_TRAINER = (
    "annflim-train is not on PATH. It needs LibTorch, so it is in annflim's conda package and not in the wheel; "
    "see docs/install.md"
)
LISTS = ("layers", "group_layers", "exclude", "plane")


def as_flags(settings: dict[str, Any]) -> list[str]:
    def text(name: str, value: Any) -> str:
        if isinstance(value, list):
            return ("," if name in LISTS else ":").join(text("", item) for item in value)
        return str(value).lower() if isinstance(value, bool) else str(value)

    plain = json.loads(as_json(settings))
    return [f"--{name.replace('_', '-')}={text(name, value)}" for name, value in plain.items() if value is not None]


def as_file(recording: Any, path: Path, settings: dict[str, Any], prefix: str = "") -> FilePath:
    """Counts in memory go through a file, and their timing through the settings."""
    if isinstance(recording, str | os.PathLike):
        return recording
    image = recording if isinstance(recording, Image) else Image(recording)
    np.save(path, np.asarray(image.counts))
    settings.setdefault(f"{prefix}bin_width", image.bin_width_ns)
    if not prefix:
        settings.setdefault("period", image.period_ns)
    return path


def train(
    like: FilePath | Image | Iterable[FilePath | Image] = (), output: FilePath | None = None, **settings: Any
) -> Model:
    """Trains a network for the instrument of some typical images, as `annflim train --like` does.

        model = annflim.train("cells.sdt", "scope.safetensors", irf="irf.sdt", bin="auto")

    It takes about a minute, and prints what it infers and how far it is. Without `output`, no file is kept.
    """
    trainer = shutil.which("annflim-train") or shutil.which("annflim-train", path=Path(sys.prefix, "bin"))
    if trainer is None:
        raise CallError(NO_TRAINER)
    recordings = [like] if isinstance(like, str | os.PathLike | Image | np.ndarray) else list(like)
    with tempfile.TemporaryDirectory() as folder:
        files = [as_file(own, Path(folder, f"image{index}.npy"), settings) for index, own in enumerate(recordings)]
        if settings.get("irf") is not None:
            settings["irf"] = as_file(settings["irf"], Path(folder, "irf.npy"), settings, "irf_")
        path = Path(folder, "trained.safetensors") if output is None else Path(output)
        line = [trainer, *(f"--like={os.fspath(file)}" for file in files), *as_flags(settings | {"output": path})]
        said: dict[str, list[str]] = {"error": [], "warning": []}
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*line, "--json"], encoding="utf-8", errors="replace", **pipes) as process:
            try:
                for text in process.stderr or ():
                    kind, _, message = text.rstrip().partition(": ")
                    said[kind].append(message) if kind in said else print(text, end="", file=sys.stderr)
                printed = process.communicate()[0]
            except BaseException:
                process.terminate()
                raise
        if process.returncode != 0:
            kind_of_error = CallError if process.returncode == 2 else DataError
            raise kind_of_error(with_arguments("".join(said["error"])) or "the trainer ended without a model")
        warn_of(Diagnostic(**found) for found in json.loads(printed)["diagnostics"])
        return _parse(path.read_bytes(), path.name) if output is None else Model.load(path)
