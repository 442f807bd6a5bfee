import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import CallError, Diagnostic
from ._image import pixel_coordinates
from ._settings import FilePath
from ._tables import read_table

if TYPE_CHECKING:
    import pandas
    import xarray

QUANTITIES = _core.quantities()
LABELS = ("regions", "mask")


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
        pixel_size_um: float | None = None,
        is_series: bool = False,
    ) -> None:
        self._maps = maps
        self._region_table = region_table
        self._is_series = is_series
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
        others = (*LABELS, "status", "photons", "raw_photons")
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

    def picture(self, name: str | None = None) -> bytes:
        """A map as a PNG, shaded by its photons: of a stack the middle plane, and of a series the last image."""
        name = name or self.estimates()[0]
        axes = self.axes_of(name)
        if "y" not in axes:
            raise CallError(f"{name} is no image, so it has no picture")
        place = tuple(-1 if axis == "t" else size // 2 for axis, size in zip(axes[:-2], self[name].shape, strict=False))
        values, photons = (
            np.ascontiguousarray(own[place], np.float32) for own in (self[name], self.brightness_of(name))
        )
        caption = ", by ".join(filter(None, (self.summary.get("input"), self.summary.get("method"))))
        return _core.draw(base_name(name), values, photons, self.pixel_size_um, caption or name)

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
    messages = {name: about.pop(name).splitlines() for name in ("notes", "warnings")}
    return Result(maps, json.loads(about.pop("summary")) | messages, **about)
