"""Opens data as an image of photons for each channel, and a result as its maps."""

from collections.abc import Callable
from pathlib import Path

from .. import _core
from .._errors import Error
from .._result import base_name, load
from .layers import LayerData, map_layer, photon_layer, placement

#: The key in a layer's metadata, whose value is the settings that choose its counts.
SOURCE = "annflim"


def is_ours(path: str) -> bool:
    """An array is left to other plug-ins, unless its file says that it holds decays."""
    try:
        is_instruments = _core.is_listed(path) and Path(path).suffix.lower() != ".npy"
        return is_instruments or _core.is_result(path) or _core.states_bin_width(path)
    except Error:
        return False


def data_layers(path: str) -> list[LayerData]:
    channels = _core.read_photons(path)
    brightest = max(range(len(channels)), key=lambda channel: channels[channel][0].sum())
    layers = []
    for channel, (photons, pixel_size_um) in enumerate(channels):
        name = Path(path).stem + (f" channel {channel}" if len(channels) > 1 else "")
        layers.append(photon_layer(photons if len(photons) > 1 else photons[0], name, pixel_size_um))
        # Of a file with one channel, that setting would choose a plane.
        source = {"path": str(Path(path).absolute())} | ({"channel": channel} if len(channels) > 1 else {})
        layers[-1][1].update(visible=channel == brightest, metadata={SOURCE: source})
    # napari selects the last.
    return [*layers[:brightest], *layers[brightest + 1 :], layers[brightest]]


def result_layers(path: str) -> list[LayerData]:
    result, title = load(path), Path(path).stem
    first, *others = result.estimates()
    layers = [photon_layer(result.brightness_of(first), f"{title} photons", result.pixel_size_um)]
    for name in (*reversed(others), first):
        layers.append(map_layer(result, name, title))
        layers[-1][1].update(visible=name == first, metadata={"warnings": result.warnings})
    for name in [name for name in result if base_name(name) == "regions"][:1]:
        arguments = {"name": f"{title} regions", "visible": False} | placement(result[name].ndim, result.pixel_size_um)
        layers.append((result[name], arguments, "labels"))
    return layers


def read_layers(paths: str | list[str]) -> list[LayerData]:
    listed = [paths] if isinstance(paths, str) else paths
    return [layer for path in listed for layer in (result_layers if _core.is_result(path) else data_layers)(path)]


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    return read_layers if all(map(is_ours, [path] if isinstance(path, str) else path)) else None
