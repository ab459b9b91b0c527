from types import SimpleNamespace

import numpy as np
import pytest

from evosent.evaluation import Claims
from evosent.evaluation.statistics import Estimate


def claims(origin="public", own_data=True, budget=True):
    return Claims([SimpleNamespace(name="d", origin=origin)], paper_data=["d"] * own_data, paper_budget=budget)


def measured(value, error=0.005):
    return {
        ("d", "strict"): Estimate(
            value, value - 2 * error, value + 2 * error, error, p=Estimate(value, error=error).p_against(0)
        )
    }


def strict(these):
    return these.verdicts().query("protocol == 'strict'")


@pytest.mark.parametrize(
    ("gap", "setting", "reconstructed", "verdict"),
    [
        (0.03, {}, False, "supported"),
        (0.003, {}, False, "inconclusive"),
        (-0.003, {}, False, "inconclusive"),
        (-0.03, {}, False, "contradicted"),
        (-0.03, {"own_data": False}, False, "did not transfer"),
        (-0.03, {"budget": False}, False, "did not transfer"),
        (-0.03, {}, True, "did not transfer"),
        (0.03, {"origin": "demo"}, False, "not tested"),
        (0.03, {"origin": "user"}, False, "not tested"),
    ],
)
def test_the_verdict_on_an_ordering(gap, setting, reconstructed, verdict):
    these = claims(**setting)
    these.ordering("A beats B", "Table 1", 0.02, measured(gap), reconstructed=reconstructed)
    assert strict(these)["verdict"].item() == verdict


@pytest.mark.parametrize(
    ("ours", "paper_n", "options", "verdict"),
    [
        (0.99, 200, {}, "supported"),
        (0.87, 200, {}, "supported"),  # within the error of 200 rows
        (0.87, 20_000, {}, "contradicted"),
        (0.80, 200, {}, "contradicted"),
        (0.99, 200, {"exact": True}, "contradicted"),
        (0.99, 200, {"exact": True, "excuse": "we trained less"}, "inconclusive"),
        (0.80, 200, {"exact": True, "excuse": "we trained less"}, "contradicted"),
    ],
)
def test_the_verdict_on_a_figure_allows_for_the_papers_own_error(ours, paper_n, options, verdict):
    these = claims()
    these.figure("It scores 90", "Table 1", 0.9, measured(ours), paper_n=paper_n, **options)
    assert strict(these)["verdict"].item() == verdict


@pytest.mark.parametrize(
    ("gap", "error", "verdict"),
    [(0.001, 0.001, "supported"), (0.001, 0.02, "inconclusive"), (-0.05, 0.005, "contradicted")],
)
def test_no_difference_must_be_shown_and_not_merely_unrefuted(gap, error, verdict):
    these = claims()
    these.no_difference("It is flat", "Figure 1", measured(gap, error), margin=0.01)
    assert strict(these)["verdict"].item() == verdict


def test_a_borderline_claim_loses_its_support_among_many():
    these = claims()
    these.ordering("borderline", "", None, measured(0.011))
    assert strict(these)["verdict"].item() == "supported"
    for number in range(3):
        these.ordering(f"other {number}", "", None, measured(0.001))
    assert strict(these)["verdict"].tolist() == ["inconclusive"] * 4


def test_every_claim_has_both_protocols_and_a_reason_that_gives_its_footing():
    these = claims(own_data=False)
    these.ordering("A beats B", "", 0.02, measured(0.03))
    table = these.verdicts().set_index("protocol")
    assert table["verdict"].to_dict() == {"paper": "not tested", "strict": "supported"}
    assert "stand-in data, the paper's budget" in table.at["strict", "reason"]
    assert "could detect 1.4 points" in table.at["strict", "reason"]


def test_the_papers_figures_are_left_out_on_a_users_data():
    these = claims("user")
    these.figure("It scores 90", "", 0.9, measured(0.8), paper_n=200)
    assert np.isnan(these.verdicts()["paper"]).all()
