import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import CallError, DataError, Diagnostic
from ._image import check_counts, pixel_coordinates, readable
from ._origin import Origin
from ._settings import FilePath
from ._tables import read_table

if TYPE_CHECKING:
    import matplotlib.axes
    import pandas
    import xarray

QUANTITIES = _core.quantities()
LABELS = ("regions", "mask", "nuclei")


def base_name(name: str) -> str:
    """Of a map, without its channel."""
    return name.rpartition("/")[2]


def attributes_of(name: str) -> dict[str, str]:
    """A derived map has no known unit."""
    quantity = base_name(name).removesuffix("_sigma")
    if quantity not in QUANTITIES:
        return {}
    units, label = QUANTITIES[quantity]
    return {"units": units, "long_name": f"{label}, its sigma" if name.endswith("_sigma") else label}


class Result(Mapping[str, NDArray[Any]]):
    """The maps of a fit, by the names that they have in a result file. A notebook shows it as its first map."""

    def __init__(
        self,
        maps: dict[str, NDArray[Any]],
        summary: dict[str, Any],
        *,
        region_table: str = "",
        trace_table: str = "",
        pixel_size_um: float | None = None,
        is_series: bool = False,
        origin: Origin | None = None,
    ) -> None:
        self._maps = maps
        self._region_table = region_table
        self._trace_table = trace_table
        self._is_series = is_series
        self._origin = origin
        #: What was inferred, each with the flag that overrides it.
        self.notes: list[str] = summary.pop("notes")
        self.warnings: list[str] = summary["warnings"]
        #: The warnings, and the notes that have an id. A result of format 1 or 2 has none.
        self.diagnostics = [Diagnostic(**found) for found in summary.get("diagnostics", ())]
        #: What `annflim fit --json` prints, such as `summary["pooled"]["tau_mean"]`.
        self.summary = summary
        self.pixel_size_um = pixel_size_um

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._maps:
            raise KeyError(f"this fit makes no map {name!r}, but {', '.join(self)}")
        return self._maps[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._maps)

    def __len__(self) -> int:
        return len(self._maps)

    def __repr__(self) -> str:
        return f"<annflim.Result of shape {next(iter(self.values())).shape}: {', '.join(self)}>"

    def axes_of(self, name: str) -> tuple[str, ...]:
        """Some of "t", "z", "y" and "x"."""
        count = self[name].ndim
        times = ("t",) if self._is_series and base_name(name) not in LABELS else ()
        return (*times, *("z", "y", "x")[3 - count + len(times) :])

    def estimates(self) -> list[str]:
        """The maps that are no sigmas, counts, labels or flags."""
        others = (*LABELS, "tracks", "status", "photons", "raw_photons")
        names = [name for name in self if base_name(name) not in others and not name.endswith("_sigma")]
        order = list(QUANTITIES)
        return sorted(names, key=lambda name: order.index(base_name(name)) if base_name(name) in order else len(order))

    def brightness_of(self, name: str) -> NDArray[Any]:
        """The photons that each pixel of a map has of its own. A derived map has the first channel's."""
        channel = name.removesuffix(base_name(name))
        counts = [own for kind in ("raw_photons", "photons") for own in self if base_name(own) == kind]
        return self[next(own for own in counts if own.startswith(channel))]

    def to_xarray(self) -> "xarray.Dataset":
        """With named axes, units, and y and x in micrometres where the pixel size is known.

        A channel's maps are named as in an expression, such as `nadh.tau_mean`.
        """
        import xarray

        maps = {name.replace("/", "."): (self.axes_of(name), own, attributes_of(name)) for name, own in self.items()}
        dataset = xarray.Dataset(
            maps, attrs={"input": self.summary.get("input", ""), "warnings": "\n".join(self.warnings)}
        )
        return dataset.assign_coords(pixel_coordinates(dataset.sizes, self.pixel_size_um))

    def region_table(self) -> "pandas.DataFrame":
        """A row for each region, as in NAME.regions.csv. Empty for a fit without regions."""
        return read_table(self._region_table, ("name",))

    def trace_table(self) -> "pandas.DataFrame":
        """A row for each region in each image of a series, as in NAME.traces.csv."""
        return read_table(self._trace_table, ("name",))

    def summary_table(self) -> "pandas.DataFrame":
        """A row for each quantity, as `annflim fit` prints them: the pooled fit, and the statistics of the pixels."""
        import pandas

        parts = {f"{name}.": own for name, own in self.summary.get("channels", {}).items()} or {"": self.summary}
        rows = {}
        for channel, part in [*parts.items(), ("", self.summary.get("derived", {}))]:
            for name, pixels in part.get("pixels", {}).items():
                if not isinstance(pixels, dict):
                    continue
                pooled = {f"pooled{end}": part["pooled"].get(name + end) for end in ("", "_sigma", "_total_sigma")}
                numbers = {key: np.nan if value is None else value for key, value in (pooled | pixels).items()}
                rows[channel + name] = {"units": attributes_of(name).get("units", "")} | numbers
        return pandas.DataFrame.from_dict(rows, orient="index")

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the result file that `annflim fit` would, without its pictures. Only `force` replaces a file."""
        origin = self._known_origin()
        if origin.file is not None:
            return origin.copy_file(origin.file, Path(path), force)
        if Path(path).resolve() == Path(self.summary["input"]).resolve():
            raise CallError(f"{path} is the input, and cannot be the result too")
        maps = [(name, np.array(own, ndmin=3, order="C")) for name, own in (self._maps | origin.masks).items()]
        return _core.write_result(path, force, maps, origin.record, self._region_table)

    def decay(
        self,
        region: int | str | None = None,
        pixel: tuple[int, ...] | None = None,
        *,
        channel: str | None = None,
        counts: Any = None,
    ) -> "xarray.Dataset":
        """The `counts`, the `fitted` curve and the `residuals` in sigmas, over time in ns.

        They are of all fitted pixels together, of the region with this label or name, or of the pixel at (y, x) or
        (z, y, x). Those two need the counts: the array or the file that was fitted, or else `counts`.
        """
        import xarray

        curves = self.curves(region, pixel, channel=channel, counts=counts)
        units = {"counts": "counts", "fitted": "counts", "residuals": "sigma", "irf": "1"}
        return xarray.Dataset(
            {name: ("time", curves[name], {"units": unit}) for name, unit in units.items() if name in curves},
            {"time": ("time", curves["time_ns"], {"units": "ns"})},
        )

    def curves(
        self,
        region: int | str | None = None,
        pixel: tuple[int, ...] | None = None,
        *,
        channel: str | None = None,
        counts: Any = None,
    ) -> dict[str, NDArray[np.float64]]:
        """As `decay`, in plain arrays."""
        origin, channel = self._known_origin(), self.only_channel(channel)
        pooled = origin.curves(channel)
        if "counts" not in pooled:
            raise DataError("this result is of an earlier release, and holds no decay; fit its file again")
        if region is None and pixel is None:
            return pooled
        group = f"{channel}/" if channel else ""
        if self._is_series or origin.part(channel)["attributes"].get("pool"):
            raise CallError("a series or a pooled fit gives only its pooled decay; fit the `frames` of one image")
        chosen: NDArray[Any] = np.zeros(self[group + "photons"].shape, bool)
        estimates = {}
        if region is not None and pixel is not None:
            raise CallError("give `region` or `pixel`, but not both")
        if region is not None:
            chosen = self._pixels_of(region, group)
            chosen &= self._maps.get(group + "mask", origin.masks.get(group + "mask", np.ones(1))).squeeze() != 0
        elif pixel is not None:
            if np.shape(pixel) != (chosen.ndim,) or not all(
                0 <= at < n for at, n in zip(pixel, chosen.shape, strict=True)
            ):
                raise CallError(f"`pixel` is {pixel}, but the maps have the shape {chosen.shape}")
            # The estimates of a pixel are of its square, where it was binned in one.
            radius = origin.part(channel)["attributes"]["bin"]
            radius = 0 if radius == "auto" else int(radius)
            chosen[tuple(pixel[:-2])][tuple(slice(max(at - radius, 0), at + radius + 1) for at in pixel[-2:])] = True
            estimates = {name: float(self[group + name][tuple(pixel)]) for name in QUANTITIES if group + name in self}
        first = next(name for name in self.estimates() if name.startswith(group) and base_name(name) in QUANTITIES)
        image = origin.image(counts)
        array = None if image.counts is None else np.asarray(image.counts)
        if array is not None:
            check_counts(array, image.name)
        found = _core.decay_of(
            None if array is None else readable(array),
            image.recording(),
            origin.record,
            channel,
            np.array(chosen, ndmin=3),
            estimates,
            np.array(np.isfinite(self[first]), ndmin=3),
            float(pooled["counts"].sum()),
        )
        return {name: np.array(values) for name, values in found.items()}

    def plot(
        self, name: str | None = None, ax: "matplotlib.axes.Axes | None" = None, **options: Any
    ) -> "matplotlib.axes.Axes":
        """Draws a map, or "decay", "histogram" or "phasor", on Matplotlib axes, and returns them.

        A map takes `range`, `colours`, `photons` for its full brightness, `colour_bar=False` and, of a stack or a
        series, an `index`. "decay" takes the arguments of `decay`, "histogram" takes `of` and `range`, and "phasor"
        a `channel`. The three also take `label` and `color`, for several results on one pair of axes.
        """
        from . import _plots

        return _plots.plot(self, name or self.estimates()[0], ax, **options)

    def only_channel(self, channel: str | None) -> str:
        """The one of this name, which may be left out where there is no other."""
        names = self._known_origin().channels()
        if channel not in names and (channel is not None or len(names) > 1):
            raise CallError(f"`channel` must be {' or '.join(map(repr, names)) if names[0] else 'left out'}")
        return channel or names[0]

    def _known_origin(self) -> Origin:
        if self._origin is None:
            raise CallError(
                "a Dask array that is fitted in bands gives maps alone; fit it without `bin`, or in one chunk"
            )
        return self._origin

    def _pixels_of(self, region: int | str, group: str) -> NDArray[np.bool_]:
        if group + "regions" not in self:
            raise CallError("`region` needs a fit with `regions`")
        if isinstance(region, str):
            table = self.region_table()
            region = next(iter(table["region"][table["name"] == region]), region)
        chosen = np.asarray(self[group + "regions"] == region)
        if not region or not chosen.any():
            raise CallError(f"there is no region {region!r}; region_table() lists them")
        return chosen

    def image_of(
        self, name: str, index: int | tuple[int, ...] | None = None
    ) -> tuple[NDArray[Any], NDArray[Any], bool]:
        """A map's values and photons, and whether those are raw ones of adaptive binning.

        By default they are of a stack's middle plane, and of a series' last image.
        """
        axes = self.axes_of(name)
        if "y" not in axes:
            raise CallError(f"{name} is no image, so it has no picture")
        if index is None:
            index = tuple(-1 if axis == "t" else n // 2 for axis, n in zip(axes[:-2], self[name].shape, strict=False))
        values, photons = (
            np.ascontiguousarray(np.broadcast_to(own, self.brightness_of(name).shape)[index], np.float32)
            for own in (self[name], self.brightness_of(name))
        )
        if values.ndim != 2:
            raise CallError(f"`index` must have a number for each of the axes {axes[:-2]}")
        return values, photons, any(own is self.brightness_of(name) for key, own in self.items() if "raw_" in key)

    def picture(self, name: str | None = None) -> bytes:
        """A map as a PNG, shaded by its photons: of a stack the middle plane, and of a series the last image."""
        name = name or self.estimates()[0]
        caption = ", by ".join(filter(None, (self.summary.get("input"), self.summary.get("method"))))
        return _core.draw(base_name(name), *self.image_of(name), self.pixel_size_um, caption or name)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        is_image = self.estimates() and "y" in self.axes_of(self.estimates()[0])
        return (self.picture(), {"width": 600}) if is_image else None


def load(path: FilePath) -> Result:
    """Reads a result that `annflim fit`, `view` or `watch` has written."""
    maps, text = _core.read_result(path)
    about = json.loads(text)
    # Up to format 2, the upper byte of the status was a map of its own.
    for name in [name for name in maps if base_name(name) == "status"]:
        maps[name] = maps[name] | np.uint16(256) * maps.pop(name.removesuffix("status") + "reasons", np.uint16(0))
    origin = Origin(about.pop("record"), file=Path(path).absolute())
    messages = {name: about.pop(name).splitlines() for name in ("notes", "warnings")}
    return Result(maps, json.loads(about.pop("summary")) | messages, origin=origin, **about)
