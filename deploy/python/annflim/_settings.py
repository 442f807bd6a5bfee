import json
import os
from typing import Any, TypeAlias

import numpy as np

from ._errors import CallError

FilePath: TypeAlias = str | os.PathLike[str]


def as_json(settings: dict[str, Any]) -> str:
    """In the form of a config file."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.shape == (2,)):
            return [plain(name, item) for item in value]
        if isinstance(value, dict) and name == "derive":
            return {key: plain(name, item) for key, item in value.items()}
        if value is None or isinstance(value, str | bool):
            return value
        if isinstance(value, np.bool_):
            return bool(value)
        if isinstance(value, int | float | np.number):
            return str(value)
        raise CallError(f"{name} cannot be of the type {type(value).__name__}")

    return json.dumps({name: plain(name, value) for name, value in settings.items()})
