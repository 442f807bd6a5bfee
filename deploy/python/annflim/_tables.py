"""The program's tables as DataFrames."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas


def as_typed(cell: object) -> object:
    """The file's text is guarded against spreadsheets, and a DataFrame's need not be."""
    return cell[1:] if isinstance(cell, str) and cell.startswith(("'=", "'+", "'-", "'@")) else cell


def read_table(csv: str, text_columns: Iterable[str]) -> "pandas.DataFrame":
    import pandas

    if not csv:
        return pandas.DataFrame()
    return pandas.read_csv(io.StringIO(csv), converters=dict.fromkeys(text_columns, str)).map(as_typed)
