"""The rows of the table, and how their ratios compare with those that the manual records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MANUAL = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
FALL = 0.25


@dataclass(frozen=True)
class Row:
    what: str
    ours: str = ""
    against: str = ""

    def __str__(self) -> str:
        return re.sub(" +", " ", f"| {self.what} | {self.ours} | {self.against} |")

    def ratios(self) -> list[float]:
        """Each is written as "2.5 times", and is better the higher it is."""
        return [float(number.replace(",", "")) for number in re.findall(r"(\d[\d.,]*) times", self.against)]


Rows = Iterator[Row]


def times(ratio: float) -> str:
    return f"{ratio:,.0f} times" if ratio >= 20 else f"{ratio:.{1 if ratio >= 3 else 2}f} times"


def read_rows(markdown: str) -> list[Row]:
    lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in markdown.splitlines())
    return [Row(*cells) for cells in lines if len(cells) == 3]


def fallen(measured: list[Row], recorded: list[Row]) -> list[str]:
    earlier = {row.what: row.ratios() for row in recorded}
    return [
        f"{row.what}: {times(now)} has fallen from {times(then)}"
        for row in measured
        for now, then in zip(row.ratios(), earlier.get(row.what, []), strict=False)
        if now <= (1 - FALL) * then
    ]


def unrecorded(measured: list[Row], recorded: list[Row]) -> list[str]:
    """These could fall unseen."""
    earlier = {row.what: row.ratios() for row in recorded}
    return [row.what for row in measured if len(row.ratios()) > len(earlier.get(row.what, []))]
