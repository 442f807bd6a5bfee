import dataclasses
import json
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import CallError, DataError, Diagnostic, warn_of
from ._settings import FilePath, as_json

if TYPE_CHECKING:
    import xarray


AXES = {"t": "t", "c": "c", "y": "y", "x": "x", "h": "h", "delay": "h"}
NANOSECONDS = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "s": 1e9}


def check_counts(counts: Any, name: str) -> None:
    if counts.dtype.kind not in "uif" or counts.dtype.itemsize > 8:
        raise DataError(f"{name} holds {counts.dtype}, but must hold integers or floats")


def readable(counts: NDArray[Any]) -> NDArray[Any]:
    """Only an array that is reversed, broadcast, unaligned or of the other byte order is copied."""
    runs_forward = all(step > 0 or size == 1 for step, size in zip(counts.strides, counts.shape, strict=True))
    if not (runs_forward and counts.dtype.isnative and counts.flags.aligned):
        counts = np.array(counts, counts.dtype.newbyteorder("="), order="C")
    return counts


def pixel_coordinates(sizes: Mapping[Hashable, int], pixel_size_um: float | None) -> dict[str, Any]:
    """Of the axes y and x, for xarray."""
    attributes = {"units": "µm" if pixel_size_um else "px"}
    return {axis: (axis, np.arange(sizes[axis]) * (pixel_size_um or 1), attributes) for axis in "yx" if axis in sizes}


@dataclasses.dataclass(frozen=True, eq=False)
class Image:
    """Counts as (y, x, bin), in a NumPy or Dask array, with what their file says of them."""

    counts: Any = dataclasses.field(repr=False)
    bin_width_ns: float | None = None
    period_ns: float | None = None
    start_ns: float = 0
    pixel_size_um: float | None = None
    pulses_per_pixel: float | None = None
    channel: int = 0
    channels: int = 1
    name: str = "the array"
    notes: tuple[str, ...] = ()
    #: The instrument's own number for the channel, where the file tells it.
    detector: int | None = None
    #: Of a camera whose file states them: its `kind`, and each gate's `start_ns`, `width_ns` and `exposure`.
    gates: dict[str, Any] | None = dataclasses.field(default=None, repr=False)
    #: What `read` was given beside the name. None for counts that it did not read.
    read_settings: dict[str, Any] | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def from_xarray(cls, array: "xarray.DataArray") -> "Image":
        """Takes the axes and the timing as `to_xarray` and PhasorPy name them. Other axes keep their order."""
        axes = {AXES.get(str(name).lower()): name for name in array.dims}
        if None not in axes and len(axes) == array.ndim and "h" in axes:
            array = array.transpose(*(axes[axis] for axis in "tcyxh" if axis in axes))
        if "c" in axes:
            if array.sizes[axes["c"]] > 1:
                raise CallError(f"the array has several channels; choose one, as with .isel({axes['c']}=0)")
            array = array.squeeze(axes["c"])
        delays = array.coords.get(axes.get("h"))
        width_ns = None
        # Whole numbers only count the bins.
        if delays is not None and delays.size > 1 and delays.dtype.kind == "f":
            step = float(delays[-1] - delays[0]) / (delays.size - 1)
            unit_ns = NANOSECONDS.get(delays.attrs.get("units", "ns"))
            width_ns = step * unit_ns if unit_ns and 1e-5 < step * unit_ns < 1e6 else None
        frequency_mhz = array.attrs.get("frequency")
        return cls(array.data, width_ns, array.attrs.get("period_ns", 1e3 / frequency_mhz if frequency_mhz else None))

    @classmethod
    def from_phasors(cls, mean: ArrayLike, real: ArrayLike, imag: ArrayLike, frequency_mhz: float) -> "Image":
        """Four phase steps that have these calibrated phasors, of one harmonic, and sum to these intensities."""
        mean, real, imag = (np.squeeze(np.asarray(part, np.float32)) for part in (mean, real, imag))
        if not mean.shape == real.shape == imag.shape or mean.ndim > 2:
            shapes = f"{mean.shape}, {real.shape} and {imag.shape}"
            raise CallError(f"the phasors have the shapes {shapes}; choose one image and one harmonic, as with real[0]")
        if not frequency_mhz > 0:
            raise CallError(f"frequency is {frequency_mhz}, but must be that of the harmonic in MHz")
        steps = np.stack([mean * (1 + part) / 4 for part in (real, imag, -real, -imag)], axis=-1)
        steps[~(np.isfinite(steps).all(axis=-1) & (mean > 0))] = 0
        quarters = {"start_ns": [0, 1, 2, 3], "width_ns": [1] * 4, "exposure": [1] * 4}
        return cls(steps, None, 1e3 / frequency_mhz, gates={"kind": "phasors", "modulation": 1} | quarters)

    def recording(self) -> str:
        """All but the counts, as JSON."""
        about = {name: value for name, value in vars(self).items() if name not in ("counts", "read_settings")}
        return json.dumps(about, default=float)

    def to_xarray(self) -> "xarray.DataArray":
        """With the axes y, x and delay, which has the bins' centres in ns where their width is known."""
        import xarray

        axes = ("t", "y", "x", "delay")[-np.ndim(self.counts) :]
        counts = xarray.DataArray(self.counts, dims=axes, name="counts", attrs={"units": "counts"})
        if self.period_ns:
            counts.attrs["period_ns"] = self.period_ns
        coordinates = pixel_coordinates(counts.sizes, self.pixel_size_um)
        if self.bin_width_ns:
            delays_ns = (np.arange(counts.sizes["delay"]) + 0.5) * self.bin_width_ns
            coordinates["delay"] = ("delay", delays_ns, {"units": "ns"})
        return counts.assign_coords(coordinates)


def read(path: FilePath, **settings: Any) -> Image:
    """Reads one channel of any file that the command reads, with its frames summed; of a stack, one plane.

    The settings are those of `annflim convert`, such as `channel=1`, `plane=3`, `frames=(0, 10)` or `rebin=2`.
    """
    counts, text = _core.read(path, as_json(settings))
    about = json.loads(text)
    warn_of(Diagnostic(**found) for found in about.pop("diagnostics"))
    return Image(counts, **about | {"notes": tuple(about["notes"])}, read_settings=settings)
