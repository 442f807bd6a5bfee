"""A result on Matplotlib axes."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgb

from . import _core
from ._errors import CallError, DataError
from ._result import LABELS, Result, attributes_of, base_name


def label_of(name: str) -> str:
    about = attributes_of(name)
    units = about.get("units", "1")
    return about.get("long_name", name) + ("" if units in ("1", "counts") else f" ({units})")


def known_map(result: Result, name: str) -> str:
    """A channel's map may be named as in an expression."""
    if name.replace(".", "/") not in result:
        raise CallError(f"there is no plot {name!r}, but decay, histogram, phasor, {', '.join(result)}")
    return name.replace(".", "/")


def add_scale_bar(ax: Axes, shape: tuple[int, ...], pixel_size_um: float) -> None:
    most_um = shape[1] * pixel_size_um / 4
    length_um = max(step for step in 10 ** np.floor(np.log10(most_um)) * np.array([1, 2, 5]) if step <= most_um * 1.001)
    ends = 0.95 - np.array([length_um / pixel_size_um / shape[1], 0])
    ax.plot(ends, [0.05, 0.05], color="white", linewidth=3, solid_capstyle="butt", transform=ax.transAxes)
    ax.text(ends.mean(), 0.07, f"{length_um:g} µm", color="white", ha="center", va="bottom", transform=ax.transAxes)


def plot_map(
    result: Result,
    ax: Axes,
    name: str,
    *,
    range: tuple[float, float] | None = None,
    colours: str | None = None,
    photons: float | None = None,
    colour_bar: bool = True,
    index: int | tuple[int, ...] | None = None,
) -> None:
    values, counts, are_raw = result.image_of(name, index)
    low, high, full_photons = _core.scale_of(values, counts, are_raw)
    colours = colours or ("grey" if base_name(name) in (*LABELS, "photons", "raw_photons") else "spectrum")
    ours = _core.colour_maps()
    shades = ListedColormap(np.array(ours[colours])) if colours in ours else colours
    scale = ScalarMappable(Normalize(*(range or (low, high))), shades)
    dots = np.array(scale.to_rgba(values))[..., :3]
    # Only a scale of one lightness leaves the brightness free to show the photons.
    is_shaded = colours == "spectrum"
    dots[np.isnan(values)] = 0.43 if is_shaded else 0
    if is_shaded:
        dots *= np.clip(counts / (photons or full_photons), 0, 1)[..., None]
    ax.imshow(dots, interpolation="none")
    ax.set_axis_off()
    if result.pixel_size_um:
        add_scale_bar(ax, values.shape, result.pixel_size_um)
    if colour_bar:
        ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0, 0.05, 1)), label=label_of(name))


def plot_decay(result: Result, ax: Axes, *, label: str | None = None, color: Any = None, **choice: Any) -> None:
    curves = result.curves(**choice)
    (line,) = ax.semilogy(curves["time_ns"], curves["fitted"], label=label, color=color)
    shown = np.where(curves["counts"] > 0, curves["counts"], np.nan)
    ax.plot(curves["time_ns"], shown, ".", markersize=3, alpha=0.5, color=line.get_color())
    ax.set(xlabel="Time (ns)", ylabel="Photons a bin")
    ax.autoscale(axis="y")
    ax.set_ylim(bottom=max(ax.get_ylim()[0], 0.05))


def plot_histogram(
    result: Result, ax: Axes, *, of: str | None = None, range: tuple[float, float] | None = None, **style: Any
) -> None:
    name = known_map(result, of or result.estimates()[0])
    values = result[name][np.isfinite(result[name])]
    if values.size == 0:
        raise DataError(f"no pixel of {name} has a value")
    cells = int(np.clip(np.sqrt(values.size), 10, 80))
    pixels, edges = np.histogram(values, cells, range or tuple(np.quantile(values, (0.005, 0.995))))
    ax.stairs(100 * pixels / values.size, edges, **style)
    ax.set(xlabel=label_of(name), ylabel="Pixels (%)")


def plot_phasor(
    result: Result, ax: Axes, *, channel: str | None = None, label: str | None = None, color: Any = None
) -> None:
    curves = result.curves(channel=channel)
    if "phasor_g" not in curves:
        raise DataError("this result holds no phasor; fit with `method='phasor'`")
    pooled = curves["phasor_g"], curves["phasor_s"]
    (dot,) = ax.plot(*pooled, "o", markeredgecolor="black", zorder=3, label=label, color=color)
    if "cloud_g" in curves and curves["cloud_g"].size:
        strengths = 0.8 * np.sqrt(curves["cloud_photons"] / curves["cloud_photons"].max())
        inks = np.column_stack([np.tile(to_rgb(dot.get_color()), (strengths.size, 1)), strengths])
        ax.scatter(curves["cloud_g"], curves["cloud_s"], s=3, c=inks, marker="s", linewidths=0, rasterized=True)
    angles = np.linspace(0, np.pi, 91)
    ax.plot((1 + np.cos(angles)) / 2, np.sin(angles) / 2, color="black", linewidth=0.8)
    megahertz = curves["phasor_omega_per_ns"][0] * 500 / np.pi
    ax.set(xlabel=f"g, at {megahertz:.4g} MHz", ylabel="s", xlim=(-0.05, 1.05), ylim=(0, 0.65), aspect="equal")


def plot(result: Result, name: str, ax: Axes | None, **options: Any) -> Axes:
    plots: dict[str, Any] = {"decay": plot_decay, "histogram": plot_histogram, "phasor": plot_phasor}
    name = name if name in plots else known_map(result, name)
    ax = ax or pyplot.subplots(layout="constrained")[1]
    if name in plots:
        plots[name](result, ax, **options)
    else:
        plot_map(result, ax, name, **options)
    return ax
