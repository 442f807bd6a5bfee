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
    # By default, pandas would take an empty error, and a condition called None or NA, for a missing number.
    texts = dict.fromkeys(text_columns, str)
    as_text = pandas.read_csv(io.StringIO(csv), dtype=str, keep_default_na=False)
    # Dishes 1.1 and 1.10 are two.
    for heading, cells in as_text.items():
        distinct = cells[cells != ""].drop_duplicates()
        if pandas.to_numeric(distinct, errors="coerce").dropna().duplicated().any():
            texts[str(heading)] = str
    missing = {heading: [""] for heading in as_text if heading not in texts}
    return pandas.read_csv(io.StringIO(csv), dtype=texts, keep_default_na=False, na_values=missing).map(as_typed)
