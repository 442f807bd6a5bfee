"""One fit of counts in memory."""

import dataclasses
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import DataError
from ._image import Image
from ._result import Result
from ._settings import FilePath, as_json


def check_counts(counts: Any, name: str) -> None:
    if not 1 <= counts.ndim <= 4:
        raise DataError(
            f"{name} has {counts.ndim} axes, but counts are (y, x, bin), or have 1, 2 or 4 with the bins last"
        )
    if counts.dtype.kind not in "uif" or counts.dtype.itemsize > 8:
        raise DataError(f"{name} holds {counts.dtype}, but must hold integers or floats")


def readable(counts: NDArray[Any]) -> NDArray[Any]:
    """With four axes. Only an array that is reversed, broadcast, unaligned or of the other byte order is copied."""
    runs_forward = all(step > 0 or size == 1 for step, size in zip(counts.strides, counts.shape, strict=True))
    if not (runs_forward and counts.dtype.isnative and counts.flags.aligned):
        counts = np.array(counts, counts.dtype.newbyteorder("="), order="C")
    return counts[(np.newaxis,) * (4 - counts.ndim)]


@dataclasses.dataclass(frozen=True)
class Task:
    """All of a fit but its counts. It can be sent to another process."""

    settings: dict[str, Any]
    config: FilePath | None
    model: Any
    irf: NDArray[Any] | None

    def settled(self) -> dict[str, str]:
        """The settings and the config's, by their flags' names. Raises on wrong ones."""
        settings = self.settings | ({} if self.irf is None else {"irf": "an array"})
        values = json.loads(_core.settle(as_json(settings), self.config, self.model and self.model.native))
        return {name: texts[-1] for name, texts in values.items()}

    def run(self, image: Image, mask: Any = None, decay: Any = ()) -> Result:
        if self.irf is not None:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "irf.npy"
                np.save(path, self.irf)
                return dataclasses.replace(self, settings=self.settings | {"irf": path}, irf=None).run(
                    image, mask, decay
                )

        counts = np.asarray(image.counts)
        check_counts(counts, image.name)
        if mask is not None:
            mask = np.ascontiguousarray(np.atleast_2d(np.nan_to_num(mask)) != 0)
            if mask.ndim > 2:
                raise DataError(f"the mask has {mask.ndim} axes, but must be (y, x)")
        model = self.model and self.model.native
        maps, summary = _core.fit(
            readable(counts), image.recording(), as_json(self.settings), self.config, model, mask, list(decay)
        )
        axes = min(counts.ndim - 1, 2)
        return Result(
            {name: values.reshape(values.shape[2 - axes :]) for name, values in maps.items()}, json.loads(summary)
        )
