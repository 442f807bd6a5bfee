"""What a result needs beside its maps, to be saved and to give its decays."""

import dataclasses
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import CallError, DataError
from ._image import Image, read

#: A result keeps counts up to this size alive. A list of results must not hold a day's images.
MOST_KEPT_BYTES = 16 << 20


def stamp_of(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


class Origin:
    def __init__(self, record: str, *, masks: dict[str, NDArray[Any]] | None = None, file: Path | None = None) -> None:
        #: As JSON, the attributes and the curves of each channel. Those of the root have no name.
        self.record = record
        self.masks = masks or {}
        #: That it was loaded from.
        self.file = file
        self._stamp = stamp_of(file) if file else None
        self._image: Image | None = None
        self._counts: Callable[[], Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_counts": None}

    def remember(self, image: Image) -> None:
        counts = image.counts
        if counts is None:
            return
        self._image = dataclasses.replace(image, counts=None)
        if isinstance(counts, np.ndarray):
            owner = counts.base if isinstance(counts.base, np.ndarray) else counts
            self._counts = (lambda: counts) if owner.nbytes <= MOST_KEPT_BYTES else weakref.ref(counts)

    def image(self, counts: Any) -> Image:
        """The one that was fitted. Without counts, it names the file to read."""
        if isinstance(counts, str | os.PathLike):
            return Image(None, name=os.fspath(counts))
        if isinstance(counts, Image):
            return counts
        if counts is None and self._counts is not None:
            counts = self._counts()
        if counts is not None:
            return dataclasses.replace(self._image or Image(None), counts=counts)
        if self._image is not None and self._image.read_settings is not None:
            return read(self._image.name, **self._image.read_settings)
        name = self.part("")["attributes"].get("input", "")
        if self._image is not None or not Path(name).exists():
            raise CallError(f"the decay of a region or a pixel needs the counts of {name}; give them as `counts`")
        return Image(None, name=name)

    def part(self, channel: str) -> dict[str, Any]:
        return dict(json.loads(self.record)[channel])

    def channels(self) -> list[str]:
        return [name for name, part in json.loads(self.record).items() if "curves" in part]

    def curves(self, channel: str) -> dict[str, NDArray[np.float64]]:
        return {name: np.array(values, np.float64) for name, values in self.part(channel)["curves"].items()}

    def copy_file(self, source: Path, path: Path, force: bool) -> None:
        if stamp_of(source) != self._stamp:
            raise DataError(f"{source} has changed since this result was loaded from it")
        if path.exists() and not force:
            raise CallError(f"{path} exists; add `force=True` to replace it")
        if path.exists() and path.samefile(source):
            return
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(shutil.copyfile(source, Path(folder, path.name))).replace(path)
