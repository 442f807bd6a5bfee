from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import NDArray


class Result(Mapping[str, NDArray[Any]]):
    """The maps of a fit, by the names that they have in a result file."""

    def __init__(self, maps: dict[str, NDArray[Any]], summary: dict[str, Any]) -> None:
        self._maps = maps
        #: What was inferred, each with the flag that overrides it.
        self.notes: list[str] = summary.pop("notes")
        self.warnings: list[str] = summary["warnings"]
        #: What `annflim fit --json` prints, such as `summary["pooled"]["tau_mean"]`.
        self.summary = summary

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
