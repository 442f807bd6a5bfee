"""Fits of Dask arrays, block by block."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError, warn_of
from ._image import Image, check_counts
from ._result import Result
from ._task import Task


def is_lazy(counts: Any) -> bool:
    return hasattr(counts, "__dask_graph__")


def fit_rows(task: Task, image: Image, counts: NDArray[Any], mask: Any, decay: Any, kept: slice) -> Result:
    result = task.run(dataclasses.replace(image, counts=counts), mask, decay)
    if kept == slice(0, counts.shape[-3]):
        return result
    maps = {name: values[kept] for name, values in result.items()}
    return Result(maps, result.summary | {"notes": result.notes}, pixel_size_um=result.pixel_size_um)


class LazyResult:
    """Maps that are fitted when they are computed, in bands of rows that follow the array's chunks.

    `result["tau_mean"]` is a Dask array. `result.compute()` gives all maps, and issues the bands' warnings. Every band
    is calibrated on the sum of the whole image, within the mask.
    """

    def __init__(self, task: Task, image: Image, mask: Any) -> None:
        from dask.delayed import delayed

        counts, settings = image.counts, task.resolved()
        check_counts(counts, image.name)
        if not 3 <= counts.ndim <= 4:
            raise DataError(f"a Dask array must be (y, x, bin) or (frame, y, x, bin), but this has {counts.ndim} axes")
        height, width = counts.shape[-3:-1]
        if mask is not None and np.shape(mask) != (height, width):
            raise DataError(f"the mask has the shape {np.shape(mask)}, but the image has {height} x {width} pixels")
        if not settings["has_threads"]:
            task = dataclasses.replace(task, settings=task.settings | {"threads": 1})

        is_whole = settings["needs_whole_image"] or task.regions is not None
        self._heights = (height,) if is_whole else tuple(rows for rows in counts.chunks[-3] if rows > 0)
        self._width = 1 if settings["pool"] else width
        inside = counts if mask is None else counts * (np.nan_to_num(mask) != 0)[..., None]
        decay = (
            () if len(self._heights) == 1 else delayed(inside.sum(axis=tuple(range(counts.ndim - 1)), dtype=np.float64))
        )
        radius, empty = settings["bin"], dataclasses.replace(image, counts=None)
        shared = delayed(task, traverse=False), delayed(empty, traverse=False)
        self._bands = []
        for end, rows in zip(np.cumsum(self._heights), self._heights, strict=True):
            read = slice(max(end - rows - radius, 0), min(end + radius, height))
            kept = slice(end - rows - read.start, end - read.start)
            part = None if mask is None else mask[read]
            self._bands.append(delayed(fit_rows)(*shared, counts[..., read, :, :], part, decay, kept))
        if settings["pool"]:
            self._heights = (1,)

    def __getitem__(self, name: str) -> Any:
        import dask.array

        kind = np.uint16 if name == "status" else np.uint32 if name == "regions" else np.float32
        bands = zip(self._bands, self._heights, strict=True)
        return dask.array.concatenate(
            [dask.array.from_delayed(band[name], (rows, self._width), kind) for band, rows in bands]
        )

    def __iter__(self) -> Any:
        raise TypeError("the maps' names are known only once they are computed")

    def compute(self, **options: Any) -> Result:
        """The options are `dask.compute`'s. With several bands, the summary has only the diagnostics."""
        from dask.base import compute

        bands = compute(*self._bands, **options)
        result: Result = bands[0]
        if len(bands) > 1:
            # Warnings differ in their figures from band to band. An empty band is no cause for one.
            lit = [band for band in bands if band.summary["pooled"]["pixels"] > 0] or bands
            found = {(own["id"], own["subject"]): own for band in lit for own in band.summary["diagnostics"]}.values()
            texts = [own["text"] for own in found if own["level"] == "warning"]
            maps = {name: np.concatenate([band[name] for band in bands]) for name in result}
            summary = {"notes": result.notes, "warnings": texts, "diagnostics": list(found)}
            result = Result(maps, summary, pixel_size_um=result.pixel_size_um)
        warn_of(result.diagnostics)
        return result
