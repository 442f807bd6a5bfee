"""Fast fluorescence lifetime imaging analysis.

    image = annflim.read("cells.sdt")
    result = annflim.Model.load("scope.safetensors").fit(image, bin=1)
    result["tau_mean"]

Settings are the flags of `annflim fit`, with `_` for `-`. Times are in ns, and a range is a pair.
"""

from . import _core
from ._batch import fit_files
from ._errors import CallError, DataError, Diagnostic, Error, FitWarning
from ._fitting import Model, fit, fit_file, fit_phasors
from ._image import Image, read
from ._lazy import LazyResult
from ._result import Result, load
from ._training import train

__all__ = [
    "CallError",
    "DataError",
    "Diagnostic",
    "Error",
    "FitWarning",
    "Image",
    "LazyResult",
    "Model",
    "Result",
    "fit",
    "fit_file",
    "fit_files",
    "fit_phasors",
    "load",
    "read",
    "train",
]
__version__ = _core.version.split()[-1]
