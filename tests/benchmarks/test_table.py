"""The benchmarks must notice a ratio that has fallen."""

import runpy
from pathlib import Path

table = runpy.run_path(str(Path(__file__).resolve().parents[2] / "benchmarks/table.py"))
Row, fallen, read_rows = table["Row"], table["fallen"], table["read_rows"]

RECORDED = read_rows(
    "| What | annflim | Against |\n|---|---|---|\n| **Part** | | |\n"
    "| Scan | 1 s | 4.0 times a peer; 1,200 times another |\n| Start | 9 ms | |\n"
)


def test_a_ratio_that_lost_a_quarter_is_named():
    assert fallen([Row("Scan", "2 s", "3.1 times a peer; 901 times another"), Row("Start", "1 s")], RECORDED) == []
    assert fallen([Row("Scan", "1 s", "9.0 times a peer; 900 times another")], RECORDED) == [
        "Scan: 900 times has fallen from 1,200 times"
    ]


def test_a_ratio_that_the_manual_lacks_is_named():
    measured = [Row("New", "1 s", "2.00 times a peer"), Row("Scan", "1 s", "4.0 times a peer"), Row("Start", "9 ms")]
    assert table["unrecorded"](measured, RECORDED) == ["New"]


def test_each_row_of_the_manual_has_its_own_label():
    labels = [row.what for row in read_rows(table["MANUAL"].read_text(encoding="utf-8")) if row.ratios()]
    assert len(set(labels)) == len(labels) > 20
