import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower
from statsmodels.stats.proportion import proportion_confint

from evosent.evaluation.metrics import confusion, scores
from evosent.evaluation.statistics import Estimate, corrected_t, holm, on_one_test_set, proportion, strongest, weakest


def predictions(n_classes=2, n=400):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n)
    return truth, *(np.where(rng.random(n) < skill, truth, rng.integers(n_classes, size=n)) for skill in (0.7, 0.55))


@pytest.mark.parametrize(("n_classes", "average"), [(2, "binary"), (4, "macro")])
def test_scores_match_scikit_learn(n_classes, average):
    truth, predicted, _ = predictions(n_classes)
    theirs = metrics.precision_recall_fscore_support(truth, predicted, average=average)[:3]
    expected = [metrics.accuracy_score(truth, predicted), *theirs, metrics.f1_score(truth, predicted, average="macro")]
    assert list(scores(confusion(truth, predicted, n_classes)).values()) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_corrected_t_test_is_the_plain_one_with_its_variance_scaled(sign):
    gaps = sign * np.array([0.02, 0.01, 0.035, -0.005, 0.02, 0.015, 0.03])  # 7 splits of 800 + 200 rows
    t = stats.ttest_1samp(gaps, 0).statistic / np.sqrt(1 + 7 * 200 / 800)
    estimate = corrected_t(gaps, n_train=800, n_test=200)
    assert estimate.p == pytest.approx(2 * stats.t.sf(abs(t), 6))
    assert (estimate.low, estimate.high) == pytest.approx(stats.t.interval(0.95, 6, gaps.mean(), gaps.mean() / t))


def test_splits_that_agree_by_rounding_give_no_certainty():
    assert corrected_t([0.005, 0.005], 1600, 200).p > 0.05
    assert np.isnan(corrected_t([0.3], 1600, 200).p)


def test_the_detectable_gap_has_eighty_per_cent_power():
    estimate = Estimate(0, error=0.01, degrees=19)
    power = TTestPower().power(estimate.detectable(0.01) / (0.01 * np.sqrt(20)), nobs=20, alpha=0.01)
    assert power == pytest.approx(0.8, abs=0.01)


def test_mcnemar_and_wilson_match_statsmodels():
    truth, first, second = predictions()
    table = metrics.confusion_matrix(first == truth, second == truth)
    assert on_one_test_set("accuracy", truth, first, second).p == pytest.approx(mcnemar(table, exact=True).pvalue)
    assert on_one_test_set("accuracy", truth, first, first).p == 1
    share = proportion(0.85, 200)
    assert (share.low, share.high) == pytest.approx(proportion_confint(170, 200, method="wilson"))


def test_the_paired_bootstrap_matches_scipys():
    def f1(truth, predicted):
        return 2 * (truth & predicted).sum() / (truth.sum() + predicted.sum())

    rows = predictions()
    theirs = stats.bootstrap(rows, lambda t, a, b: f1(t, a) - f1(t, b), paired=True, method="percentile", rng=0)
    ours = on_one_test_set("f1", *rows)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.003)
    assert ours.value == pytest.approx(metrics.f1_score(rows[0], rows[1]) - metrics.f1_score(rows[0], rows[2]))


def test_holm_matches_statsmodels_and_skips_what_is_not_a_test():
    p = [0.04, 0.001, 0.03, 0.6, 0.011]
    adjusted = holm([np.nan, *p])
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p, method="holm")[1])


def test_all_needs_its_weakest_gap_and_any_pays_for_picking_its_strongest():
    clear, faint, against = ({"key": Estimate(value, p=p)} for value, p in ((0.1, 0.001), (0.2, 0.04), (-0.1, 0.01)))
    assert weakest(clear, faint)["key"].p == 0.04
    assert (weakest(clear, against)["key"].value, weakest(clear, against)["key"].p) == (-0.1, 0.02)
    assert strongest(clear, faint, against)["key"].p == pytest.approx(0.003)
