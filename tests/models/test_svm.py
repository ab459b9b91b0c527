import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from evosent.data import text_datasets
from evosent.fast.kernel_features import KernelFeatures
from evosent.models import WordTfidf
from evosent.models.svm import Kernel, KernelSVC, TunedLinearSVC


@pytest.fixture(scope="module")
def reviews():
    data = text_datasets("demo-english")[0]
    order = np.random.default_rng(0).permutation(len(data))
    X, y = WordTfidf().fit_transform(data.X[order]), data.y[order]
    return X[80:], y[80:], X[:80], y[:80]


@pytest.mark.parametrize("model", [KernelSVC(), KernelSVC(max_exact_rows=5), TunedLinearSVC((0.1, 1))], ids=repr)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(model):
    check_estimator(model)


@pytest.mark.parametrize("name", ["rbf", "poly", "linear"])
def test_features_reproduce_the_kernel_when_every_row_is_a_landmark(name):
    X = np.random.default_rng(0).normal(size=(30, 4))
    features = KernelFeatures(Kernel(name, 0.4)).fit(X, np.random.default_rng(0))
    rows = features.transform(X).toarray() * features.scale + np.pad(features.centre, (4, 0))
    assert rows @ rows.T == pytest.approx(pairwise_kernels(X, metric=name, filter_params=True, gamma=0.4), abs=1e-4)


def test_untuned_is_the_default_svc(reviews):
    X, y, X_new, _ = reviews
    expected = SVC().fit(X, y).decision_function(X_new)
    assert KernelSVC().fit(X, y).decision_function(X_new) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("C", "gamma"), [(1, 1), (100, 0.05)])
def test_the_approximation_tracks_the_exact_margins_on_text(reviews, monkeypatch, C, gamma):
    monkeypatch.setattr(KernelFeatures.__init__, "__defaults__", (10,))
    X, y, X_new, _ = reviews
    expected = SVC(C=C, gamma=gamma).fit(X, y).decision_function(X_new)
    model = KernelSVC(C, gamma, max_exact_rows=50, random_state=0).fit(X, y)
    assert model.summary_["route"] == "approximate"
    gaps = model.decision_function(X_new) - expected
    # So few rows fix the intercept only loosely, and a near copy of a training row is beyond the approximation.
    assert abs(np.median(gaps)) < 0.05
    assert np.median(np.abs(gaps - np.median(gaps))) < 0.1 * np.abs(expected).mean()


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_the_approximation_draws_curved_boundaries():
    X, y = make_circles(1500, noise=0.1, factor=0.4, random_state=0)
    model = KernelSVC(max_exact_rows=100, random_state=0).fit(X[:1000], y[:1000])
    assert np.mean(model.predict(X[1000:]) == SVC().fit(X[:1000], y[:1000]).predict(X[1000:])) > 0.99


def test_the_linear_svm_takes_the_penalty_of_least_validation_error(reviews):
    X, y, X_val, y_val = reviews
    keep = (y == 1) | (np.arange(len(y)) % 2 == 0)  # with uneven classes, a tiny C predicts only the larger
    model = TunedLinearSVC((1e-4, 10), random_state=0).fit(X[keep], y[keep], X_val, y_val)
    assert model.summary_ == {"C": 10, "validation_error": pytest.approx(1 - model.score(X_val, y_val))}
    expected = LinearSVC(C=10).fit(X[keep], y[keep]).decision_function(X_val)
    assert model.decision_function(X_val) == pytest.approx(expected, abs=0.02)


def test_sparse_training_rows_and_dense_new_ones_mix(reviews):
    X, y, X_new, _ = reviews
    model = KernelSVC().fit(sparse.csc_array(X), y)
    assert model.decision_function(X_new.toarray()) == pytest.approx(model.decision_function(X_new), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [(KernelSVC(gamma="auto"), "gamma"), (KernelSVC(kernel="rfb"), "rbf"), (TunedLinearSVC(()), "penalties")],
)
def test_bad_settings_are_refused(reviews, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*reviews[:2])
