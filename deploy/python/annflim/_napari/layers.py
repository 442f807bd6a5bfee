"""Between annflim's arrays and napari's layers."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import CallError
from .._result import Result, attributes_of

#: Its data, the arguments of `viewer.add_image` or `add_labels`, and which of those.
LayerData = tuple[NDArray[Any], dict[str, Any], str]
#: From blue to red at nearly one lightness, which leaves the brightness to the photons.
LIFETIME_COLOURS = ["#7f8cff", "#00b4e6", "#00c896", "#96c828", "#f0a000", "#ff6464"]


def placement(axes: int, pixel_size_um: float | None) -> dict[str, Any]:
    """Planes and times have no known distance."""
    return {"scale": (1,) * (axes - 2) + (pixel_size_um,) * 2, "units": "um"} if pixel_size_um else {}


def photon_layer(photons: NDArray[Any], name: str, pixel_size_um: float | None) -> LayerData:
    limits = (0, max(float(np.quantile(photons, 0.995)), 1))
    return photons, {"name": name, "contrast_limits": limits} | placement(photons.ndim, pixel_size_um), "image"


def map_layer(result: Result, name: str, title: str) -> LayerData:
    """It takes its brightness from the photons below it. Dim pixels scatter widely, so they do not set its range."""
    values, photons = result[name], result.brightness_of(name)
    shown = values[np.isfinite(values) & (photons >= np.quantile(photons, 0.985) / 4)]
    low, high = np.quantile(shown, (0.01, 0.99)).tolist() if shown.size else (0, 1)
    units = attributes_of(name).get("units", "1")
    arguments = {
        "name": f"{title} {name}" + ("" if units == "1" else f" ({units})"),
        "colormap": {"name": "lifetime", "colors": LIFETIME_COLOURS, "nan_color": (0.45, 0.45, 0.45, 1)},
        "contrast_limits": (low, high if high > low else low + 1),
        "blending": "multiplicative",
    }
    return values, arguments | placement(values.ndim, result.pixel_size_um), "image"


def ring_of(kind: str, corners: NDArray[Any]) -> NDArray[Any]:
    """An ellipse is stored as the box around it."""
    if kind != "ellipse":
        return corners
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None]
    across, along = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    return np.asarray(corners.mean(axis=0) + across * np.cos(angles) + along * np.sin(angles))


def regions_of_shapes(shapes: Any, image: Any) -> str:
    """As a value of `regions`. Lines have no area, and are left out. A shape holds for all planes."""
    names = list(shapes.features["name"] if "name" in shapes.features else range(1, len(shapes.data) + 1))
    rings: dict[str, list[float]] = {}
    for index, (kind, corners) in enumerate(zip(shapes.shape_type, shapes.data, strict=True)):
        if kind in ("line", "path"):
            continue
        in_world = np.array([shapes.data_to_world(corner)[-2:] for corner in ring_of(kind, corners)])
        leading = (0,) * (image.ndim - 2)
        # napari counts from a pixel's centre, and annflim from its corner.
        points = np.array([image.world_to_data((*leading, *point))[-2:] for point in in_world]) + 0.5
        name = str(names[index])
        rings[f"{name} ({index + 1})" if name in rings else name] = points[:, ::-1].round(3).ravel().tolist()
    if not rings:
        raise CallError(f"{shapes.name} has no shape with an area")
    return "drawn:" + json.dumps(rings)
