import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from evosent.evaluation.metrics import confusion, scores
from evosent.evaluation.statistics import corrected_t, mean_of, over_splits, proportion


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
    assert estimate.p == pytest.approx(2 * stats.t.sf(abs(t), 6), abs=1e-4)
    assert (estimate.low, estimate.high) == pytest.approx(stats.t.interval(0.95, 6, gaps.mean(), gaps.mean() / t))


def test_splits_that_agree_by_rounding_give_no_certainty():
    assert corrected_t([0.005, 0.005], 1600, 200).p > 0.05
    assert np.isnan(corrected_t([0.3], 1600, 200).p)


def test_wilsons_interval_matches_statsmodels():
    share = proportion(0.85, 200)
    assert (share.low, share.high) == pytest.approx(proportion_confint(170, 200, method="wilson"))


def test_the_paired_bootstrap_matches_scipys():
    def f1(truth, predicted):
        return 2 * (truth & predicted).sum() / (truth.sum() + predicted.sum())

    rows = predictions()
    theirs = stats.bootstrap(rows, lambda t, a, b: f1(t, a) - f1(t, b), paired=True, method="percentile", rng=0)
    ours = over_splits("f1", rows[:1], [rows[1:2], rows[2:]], 0, same_rows=True)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.003)
    assert ours.value == pytest.approx(metrics.f1_score(rows[0], rows[1]) - metrics.f1_score(rows[0], rows[2]))


def test_seeds_on_one_test_set_are_no_surer_than_its_rows_allow_and_add_their_own_luck():
    truth, first, second = predictions()
    widths = [
        np.ptp(over_splits("macro_f1", [truth] * len(seeds), [seeds], 0, same_rows=True).interval(0.95))
        for seeds in ([first], [first] * 5, [first, second] * 2)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.1) and widths[2] > widths[0]


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
@pytest.mark.parametrize(("repeats", "same_rows"), [(1, True), (2, True), (2, False)])
def test_a_perfect_scores_interval_ends_at_100_and_has_width(metric, repeats, same_rows):
    truths = [predictions()[0]] * repeats
    estimate = over_splits(metric, truths, [truths], 800, same_rows)
    assert estimate.low < estimate.value == pytest.approx(estimate.high) and estimate.high <= 1


def test_a_mean_over_four_datasets_has_half_the_interval():
    one = corrected_t([0.02, 0.01, 0.035, -0.005], 800, 200)
    assert np.ptp(mean_of([one] * 4).interval(0.95)) == pytest.approx((one.high - one.low) / 2)
