"""One fit of counts in memory."""

import dataclasses
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import DataError
from ._image import Image
from ._result import Result
from ._settings import FilePath, as_json


def check_counts(counts: Any, name: str) -> None:
    if counts.dtype.kind not in "uif" or counts.dtype.itemsize > 8:
        raise DataError(f"{name} holds {counts.dtype}, but must hold integers or floats")


def readable(counts: NDArray[Any]) -> NDArray[Any]:
    """Only an array that is reversed, broadcast, unaligned or of the other byte order is copied."""
    runs_forward = all(step > 0 or size == 1 for step, size in zip(counts.strides, counts.shape, strict=True))
    if not (runs_forward and counts.dtype.isnative and counts.flags.aligned):
        counts = np.array(counts, counts.dtype.newbyteorder("="), order="C")
    return counts


@dataclasses.dataclass(frozen=True)
class Task:
    """All of a fit but its counts. It can be sent to another process."""

    settings: dict[str, Any]
    config: FilePath | None
    model: Any
    irf: NDArray[Any] | None

    def settings_json(self) -> str:
        return as_json(self.settings | ({} if self.irf is None else {"irf": "the IRF's array"}))

    def settled(self) -> dict[str, Any]:
        """What a Dask array must know of the settings. Raises on wrong ones."""
        return dict(json.loads(_core.settle(self.settings_json(), self.config, self.model and self.model.native)))

    def run(self, image: Image, mask: Any = None, decay: Any = ()) -> Result:
        counts = np.asarray(image.counts)
        check_counts(counts, image.name)
        if self.irf is not None:
            check_counts(self.irf, "the IRF")
        if mask is not None:
            mask = np.ascontiguousarray(np.atleast_2d(np.nan_to_num(mask)) != 0)
            if mask.ndim > 2:
                raise DataError(f"the mask has {mask.ndim} axes, but must be (y, x)")
        model, irf = self.model and self.model.native, None if self.irf is None else readable(self.irf)
        maps, summary = _core.fit(
            readable(counts), image.recording(), self.settings_json(), self.config, model, mask, irf, list(decay)
        )

        def shaped(planes: NDArray[Any]) -> NDArray[Any]:
            axes = 3 if len(planes) > 1 else 2 if planes.shape[1] > 1 else min(counts.ndim - 1, 2)
            return planes.reshape(planes.shape[3 - axes :])

        return Result({name: shaped(planes) for name, planes in maps.items()}, json.loads(summary))
