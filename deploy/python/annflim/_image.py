import dataclasses
import json
from typing import Any

from . import _core
from ._errors import warn_of
from ._settings import FilePath, as_json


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

    def recording(self) -> str:
        """All but the counts, as JSON."""
        return json.dumps({name: value for name, value in vars(self).items() if name != "counts"}, default=float)


def read(path: FilePath, **settings: Any) -> Image:
    """Reads one channel of any file that the command reads, with its frames summed; of a stack, one plane.

    The settings are those of `annflim convert`, such as `channel=1`, `plane=3`, `frames=(0, 10)` or `rebin=2`.
    """
    counts, text = _core.read(path, as_json(settings))
    about = json.loads(text)
    warn_of(about.pop("warnings"))
    return Image(counts, **about | {"notes": tuple(about["notes"])})
