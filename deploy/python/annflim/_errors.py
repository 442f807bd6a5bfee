import dataclasses
import warnings
from collections.abc import Iterable
from typing import Any


class Error(ValueError):
    """A fault that the user can mend. Its message is the command's."""


class DataError(Error):
    """The counts or a file are not what they must be."""


class CallError(Error):
    """A setting is wrong."""


@dataclasses.dataclass(frozen=True)
class Diagnostic:
    """Something that a fit inferred or doubts. Go by its `id` and its `values`, since the `text` may change."""

    id: str
    #: "warning" or "note".
    level: str
    text: str
    #: The channel or the file that it is about, where there are several.
    subject: str = ""
    values: dict[str, Any] = dataclasses.field(default_factory=dict)


class FitWarning(UserWarning):
    """A result may not mean what it seems to."""

    diagnostic: Diagnostic


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    """For a public function, whose caller the warnings then name."""
    for diagnostic in diagnostics:
        if diagnostic.level == "warning":
            warning = FitWarning(diagnostic.text)
            warning.diagnostic = diagnostic
            warnings.warn(warning, stacklevel=3)
