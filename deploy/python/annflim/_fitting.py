import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._errors import CallError, warn_of
from ._image import Image
from ._lazy import LazyResult, is_lazy
from ._result import Result
from ._settings import FilePath
from ._task import Task

if TYPE_CHECKING:
    import dask.array


def _task_of(settings: dict[str, Any], progress: Callable[[float], object] | None = None) -> tuple[Task, Any]:
    """And the mask, if that is an array."""

    def take_array(name: str) -> Any:
        return None if isinstance(settings.get(name), str | os.PathLike) else settings.pop(name, None)

    model, mask, irf, regions = map(take_array, ("model", "mask", "irf", "regions"))
    if "model" in settings:
        model = Model.load(settings.pop("model"))
    if model is not None and not isinstance(model, Model):
        raise TypeError("model must be an annflim.Model, or the path of one")
    if hasattr(irf, "dims"):
        irf = Image.from_xarray(irf)
    if isinstance(irf, Image):
        settings.setdefault("irf_bin_width", irf.bin_width_ns)
        irf = irf.counts
    config = settings.pop("config", None)
    return Task(settings, config, model, None if irf is None else np.asarray(irf), regions, progress), mask


def _start(counts: Any, settings: dict[str, Any]) -> Result | LazyResult:
    if isinstance(counts, str | os.PathLike):
        raise CallError(
            f"fit takes counts, not the name of a file; give it annflim.read({os.fspath(counts)!r}), or use fit_file"
        )
    if hasattr(counts, "dims"):
        counts = counts.data if "axes" in settings else Image.from_xarray(counts)
    image = counts if isinstance(counts, Image) else Image(counts)
    if (
        image is counts
        and "axes" not in settings
        and image.counts.ndim < 4
        and (names := {"frames", "pulses_per_pixel"} & set(settings))
    ):
        raise CallError(f"the image's frames are summed already; give {names.pop()} to annflim.read")
    task, mask = _task_of(settings)
    return LazyResult(task, image, mask) if is_lazy(image.counts) else task.run(image, mask)


@overload
def fit(counts: "dask.array.Array", **settings: Any) -> LazyResult: ...
@overload
def fit(counts: Image | ArrayLike, **settings: Any) -> Result: ...
def fit(counts: Any, **settings: Any) -> Result | LazyResult:
    """Fits an `Image`, an xarray `DataArray`, or an array of (y, x, bin), as `annflim fit` would fit its file.

        annflim.fit(image, method="mle", irf="irf.sdt", tau1=(0.2, 0.8), bin=1)

    Arrays of (bin), (x, bin) and (frame, y, x, bin) do too; frames are summed. `axes="CZYXH"` names others.
    `irf`, `mask` and `regions` may be arrays, and an
    IRF then has the data's bins. The counts are not copied, and other threads run meanwhile. A Dask array gives a
    `LazyResult`.

    `regions` may also be a function, which takes an image of photons and returns its labels. With `frames_per_image`
    it segments each image, and its cells are followed through the series.
    """
    result = _start(counts, settings)
    warn_of(result.diagnostics if isinstance(result, Result) else ())
    return result


def fit_file(path: FilePath, *, progress: Callable[[float], object] | None = None, **settings: Any) -> Result:
    """As `fit`, of a file: with all its planes and any of its channels, and without holding its counts.

    `progress` is told the fraction that is done. What it raises ends the fit.
    """
    task, mask = _task_of(settings, progress)
    result = task.run(Image(None, name=os.fspath(path)), mask)
    warn_of(result.diagnostics)
    return result


def fit_phasors(mean: ArrayLike, real: ArrayLike, imag: ArrayLike, frequency: float, **settings: Any) -> Result:
    """As `fit`, of the calibrated phasors that PhasorPy reads from Leica's, ISS's, Lambert's and other files.

        annflim.fit_phasors(mean, real[0], imag[0], frequency=80, regions="auto")

    `frequency` is in MHz, as PhasorPy has it.
    """
    result = _start(Image.from_phasors(mean, real, imag, frequency), settings)
    assert isinstance(result, Result)
    warn_of(result.diagnostics)
    return result


class Model:
    """A network from `annflim train`."""

    def __init__(self, native: _core.Model) -> None:
        self.native = native
        #: What `annflim info --json` prints: its instrument, ranges and held-out figures.
        self.info: dict[str, Any] = json.loads(native.describe())

    @classmethod
    def load(cls, path: FilePath) -> "Model":
        return cls(_core.load_model(path))

    def save(self, path: FilePath) -> None:
        """Does not replace a file."""
        with Path(path).open("xb") as file:
            file.write(self.native.serialise())

    @overload
    def fit(self, counts: "dask.array.Array", **settings: Any) -> LazyResult: ...
    @overload
    def fit(self, counts: Image | ArrayLike, **settings: Any) -> Result: ...
    def fit(self, counts: Any, **settings: Any) -> Result | LazyResult:
        """As `annflim.fit`, with this network; `refine=True` goes on by maximum likelihood."""
        result = _start(counts, settings | {"model": self})
        warn_of(result.diagnostics if isinstance(result, Result) else ())
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _parse, (self.native.serialise(), self.info["name"])

    def __repr__(self) -> str:
        return f"<annflim.Model {self.info['name']}: {self.info['shape']}>"


def _parse(data: bytes, name: str) -> Model:
    return Model(_core.parse_model(data, name))
