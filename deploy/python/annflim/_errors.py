import dataclasses
import re
import warnings
from collections.abc import Iterable
from typing import Any

from . import _core

#: A flag, and its value where that is plainly one.
FLAG = re.compile(r"(?<![\w/-])--([a-z][a-z0-9-]*)(?: (auto|phasor|mle|unmix|global|\d[\d.:]*\b|[A-Z]{2,}\b))?")


def with_arguments(message: str) -> str:
    """The command's message, with keyword arguments in place of its flags."""

    def as_argument(flag: re.Match[str]) -> str:
        if flag[1] not in _core.setting_names():
            return flag[0]
        name, value = flag[1].replace("-", "_"), flag[2]
        if value is None:
            return f"`{name}`"
        if ":" in value:
            value = f"({value.replace(':', ', ')})"
        return f"`{name}={value!r}`" if value.islower() else f"`{name}={value}`"

    # A command that is quoted keeps its flags.
    words, *commands = re.split(
        r"(?=annflim [a-z]+ --)", re.sub(r"; (see annflim \w* ?--help|--help lists them)", "", message)
    )
    return FLAG.sub(as_argument, words) + "".join(commands)


class Error(ValueError):
    """A fault that the user can mend. Its message is the command's, with arguments in place of flags."""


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
            warning = FitWarning(with_arguments(diagnostic.text))
            warning.diagnostic = diagnostic
            warnings.warn(warning, stacklevel=3)
