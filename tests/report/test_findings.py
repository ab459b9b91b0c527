import pandas as pd
import pytest

from evosent.report.findings import claim_lines


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["not found"] * 2, "not found on a and b"),
        (["not found"] * 6, "not found on all 6 datasets"),
        (["not found"] * 5 + ["supported"], "not found on 5 of the 6 datasets; supported on f"),
    ],
)
def test_a_few_datasets_are_named_and_many_are_counted(verdicts, expected):
    rows = {"claim": "It leads", "dataset": list("abcdef")[: len(verdicts)], "verdict": verdicts}
    assert claim_lines(pd.DataFrame(rows).assign(primary=True, protocol="strict")) == [f"It leads: {expected}."]
