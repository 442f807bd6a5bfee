"""One fit of counts in memory."""

import dataclasses
import json
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import DataError
from ._image import Image, check_counts, readable
from ._origin import Origin
from ._result import Result, load
from ._settings import FilePath, as_json


def as_labels(regions: Any, *, may_be_empty: bool = False) -> NDArray[np.uint32]:
    """As (z, y, x), or for a series as (t, y, x)."""
    labels = np.asarray(regions)
    if labels.ndim not in (2, 3) or labels.dtype.kind not in "uib" or labels.min() < 0 or labels.max() >= 2**32:
        raise DataError("regions must be (y, x) or (z, y, x) of whole numbers, with 0 outside them")
    if not may_be_empty and not labels.any():
        raise DataError("the regions are zero everywhere, so they leave no pixel to fit")
    return np.ascontiguousarray(labels.reshape(-1, *labels.shape[-2:]), np.uint32)


def by_name(planes: list[tuple[str, NDArray[Any]]]) -> dict[str, list[NDArray[Any]]]:
    found: dict[str, list[NDArray[Any]]] = {}
    for name, plane in planes:
        found.setdefault(name, []).append(plane)
    return found


@dataclasses.dataclass(frozen=True)
class Task:
    """All of a fit but its counts. It can be sent to another process."""

    settings: dict[str, Any]
    config: FilePath | None
    model: Any
    irf: NDArray[Any] | None
    regions: Any = None
    progress: Callable[[float], object] | None = None

    def settings_json(self) -> str:
        settings = self.settings | ({} if self.irf is None else {"irf": "the IRF's array"})
        return as_json(settings | ({"regions": "auto"} if callable(self.regions) else {}))

    def is_series(self) -> bool:
        return (
            any(self.settings.get(name) for name in ("frames_per_image", "times"))
            or self.settings.get("join") == "time"
        )

    def segment(self, photons: NDArray[Any]) -> NDArray[np.uint32]:
        return as_labels(self.regions(photons), may_be_empty=True)

    def resolved(self) -> dict[str, Any]:
        """What a Dask array must know of the settings. Raises on wrong ones."""
        return dict(json.loads(_core.resolve(self.settings_json(), self.config, self.model and self.model.native)))

    def run(self, image: Image, mask: Any = None, decay: Any = ()) -> Result:
        """An image without counts is read from the file of its name."""
        counts = None if image.counts is None else np.asarray(image.counts)
        if counts is not None:
            check_counts(counts, image.name)
            counts = readable(counts)
        if self.irf is not None:
            check_counts(self.irf, "the IRF")
        if mask is not None:
            mask = np.ascontiguousarray(np.atleast_2d(np.nan_to_num(mask)) != 0)
            if mask.ndim > 2:
                raise DataError(f"the mask has {mask.ndim} axes, but must be (y, x)")
        model, irf = self.model and self.model.native, None if self.irf is None else readable(self.irf)
        regions = None if self.regions is None or callable(self.regions) else as_labels(self.regions)
        folder = tempfile.TemporaryDirectory() if self.is_series() else None
        stored = Path(folder.name, "series.h5") if folder else None
        images, masks, summary, record, table, pixel_size_um = _core.fit(
            counts,
            image.recording(),
            self.settings_json(),
            self.config,
            model,
            mask,
            regions,
            irf,
            list(decay),
            self.progress,
            self.segment if callable(self.regions) else None,
            stored,
        )
        if folder and stored:
            # The file lasts as long as its result, which may be saved.
            series = load(stored)
            weakref.finalize(series, folder.cleanup)
            return series

        def shaped(planes: list[NDArray[Any]]) -> NDArray[Any]:
            if len(planes) > 1:
                return np.stack(planes)
            axes = 2 if len(planes[0]) > 1 or counts is None else min(counts.ndim - 1, 2)
            return planes[0].reshape(planes[0].shape[2 - axes :])

        maps = {name: shaped(planes) for name, planes in by_name(images).items()}
        origin = Origin(record, masks={name: np.stack(planes) for name, planes in by_name(masks).items()})
        origin.remember(image)
        size_um = pixel_size_um or image.pixel_size_um
        return Result(maps, json.loads(summary), region_table=table, pixel_size_um=size_um, origin=origin)
