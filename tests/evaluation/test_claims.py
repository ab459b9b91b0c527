from dataclasses import replace

import numpy as np
import pytest

from evosent.data import make_splits, text_datasets
from evosent.evaluation import Claims, Published, Results, Trial
from evosent.evaluation.claims import verdict
from evosent.evaluation.statistics import student
from evosent.report import findings

PUBLISHED = Published("model accuracy\na 90\nb 70")


def claims(origin="public", repeats=5, own_data=True, budget=True):
    """Model a is right on 90% of the test rows, and b on 80%."""
    data, trials = replace(text_datasets("demo-english")[0], origin=origin, name="d"), []
    for split in make_splits([data], "strict", repeats, 0, test=0.5, validation=0.1):
        for model, wrong in (("a", 10), ("b", 5)):
            predicted = data.y[split.test] ^ (np.arange(len(split.test)) % wrong == 0)
            trials.append(
                Trial(model, split, np.eye(2)[predicted], np.eye(2)[data.y[split.validation]], 0, None, {}, None)
            )
    return Claims(Results(trials), PUBLISHED, paper_data=["d"] * own_data, paper_budget=budget)


def measured(value, error=0.005):
    return {("d", "strict"): student(value, error, 1000, (-1, 1))}


@pytest.mark.parametrize(
    ("low", "high", "published", "expected"),
    [
        (1, 7, 6, "supported"),
        (7, 9, 6, "supported"),
        (0.1, 0.2, np.nan, "supported"),
        (1, 5, 6, "smaller than claimed"),
        (-1, 5, 6, "not found"),
        (-1, 0.9, np.nan, "not found"),
        (-3, -1, 6, "reversed"),
        (-1, 7, 6, "inconclusive"),
        (-1, 1.1, np.nan, "inconclusive"),
    ],
)
def test_the_verdict_on_a_lead(low, high, published, expected):
    assert verdict(low / 100, high / 100, published / 100) == expected


def test_a_lead_is_the_first_models_and_so_is_its_published_size():
    these = claims(own_data=False)
    these.lead("A beats B", "Table 1", "a", "b", remark="a rebuilt rival")
    these.lead("B beats A", "Table 1", "b", "a")
    rows = these.verdicts()
    assert rows["verdict"].tolist() == ["smaller than claimed", "reversed"]
    np.testing.assert_allclose(rows[["ours", "paper"]], [[0.1, 0.2], [-0.1, -0.2]], atol=0.005)
    assert rows["footing"][0] == "stand-in data, the paper's budget, a rebuilt rival"


def test_a_primary_claim_has_the_wider_interval_and_comes_first():
    these = claims()
    these.above_zero("secondary", "", measured(0.011))
    these.above_zero("primary", "", measured(0.011), primary=True)
    rows = these.verdicts().set_index("claim")
    assert rows["verdict"].to_dict() == {"primary": "inconclusive", "secondary": "supported"}
    assert rows["high"].tolist() == pytest.approx([0.011 + 2.394 * 0.005, 0.011 + 1.96 * 0.005], abs=1e-4)
    assert rows["p_adjusted"].tolist() == pytest.approx([0.084, 0.028], abs=1e-3)


def test_one_split_settles_no_gap():
    these = claims(repeats=1)
    these.lead("A beats B", "", "a", "b")
    assert these.verdicts()["verdict"].item() == "not tested"


@pytest.mark.parametrize(
    ("ours", "paper_rows", "setting", "expected"),
    [
        (0.99, 200, {}, "supported"),
        (0.87, 200, {}, "supported"),  # within the error of 200 rows
        (0.87, 20_000, {}, "smaller than claimed"),
        (0.99, 200, {"own_data": False}, "not tested"),
        (0.80, 200, {"budget": False}, "not tested"),
    ],
)
def test_a_score_is_judged_only_like_for_like_and_allows_for_the_papers_error(ours, paper_rows, setting, expected):
    these = claims(**setting)
    these.score("It scores 90", "Table 1", "a", ours=measured(ours), paper_rows=paper_rows)
    assert these.verdicts()[["paper", "ours", "verdict"]].values.tolist() == [[0.9, ours, expected]]


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [(0.001, 0.001, "supported"), (0.001, 0.02, "inconclusive"), (0.05, 0.005, "reversed")],
)
def test_a_limit_must_be_shown_and_not_merely_unrefuted(value, error, expected):
    these = claims()
    these.below("It is flat", "Figure 1", measured(value, error), limit=0.01)
    assert these.verdicts()["verdict"].item() == expected


@pytest.mark.parametrize("origin", ["user", "demo"])
def test_other_data_gets_the_comparison_without_the_papers_figures(origin):
    these = claims(origin)
    these.lead("A beats B", "", "a", "b")
    assert these.verdicts()["verdict"].item() == "supported" and these.verdicts()["paper"].isna().all()


@pytest.mark.parametrize(
    ("leads", "expected"),
    [
        ((0.1, -0.1), "Yes. Of the 2 main claims, 1 held and 1 did not hold"),
        ((-0.1, 0.1), "No. Of the 2 main claims, 1 held and 1 did not hold"),
        ((0.03, 0.1), "Yes, but by less than claimed. Of the 2 main claims, 1 held and 1 held in part"),
        ((0.0, 0.0), "No. None of the main claims held"),
    ],
)
def test_the_answer_follows_from_the_verdicts(leads, expected):
    these = claims()
    for number, lead in enumerate(leads):
        these.above_zero(f"claim {number}", "", measured(lead), size=lambda data: 0.06, primary=True)
    assert findings.answer(these.verdicts()).startswith(expected)


def test_the_advice_names_a_clearly_better_model_and_uses_macro_f1_on_unbalanced_data():
    results = claims().results
    [data] = results.datasets
    assert "Use a instead" in findings.advice(results, data, "b")
    assert "instead" not in findings.advice(results, data, "a")
    assert "macro-F1" in findings.advice(results, data.take((data.y == 1) | (data.ids % 4 == 0)), "a")
