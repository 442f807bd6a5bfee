import warnings
from collections.abc import Iterable


class Error(ValueError):
    """A fault that the user can mend. Its message is the command's."""


class DataError(Error):
    """The counts or a file are not what they must be."""


class CallError(Error):
    """A setting is wrong."""


class FitWarning(UserWarning):
    """A result may not mean what it seems to."""


def warn_of(texts: Iterable[str]) -> None:
    """For a public function, whose caller the warnings then name."""
    for text in texts:
        warnings.warn(text, FitWarning, stacklevel=3)
