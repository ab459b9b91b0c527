from unittest.mock import patch

import numpy as np
import pytest
import skops.io
from pandas.testing import assert_frame_equal
from sklearn.datasets import make_circles
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from evosent import AntColonySVC, InputError
from evosent.data import text_datasets
from evosent.models import WordTfidf
from evosent.models.base import sample_rows
from evosent.models.svm import ExactSVM, Kernel, TunedLinearSVC


@pytest.fixture(scope="module")
def split():
    data = text_datasets("demo-english")[0]
    order = np.random.default_rng(0).permutation(len(data))[:240]
    X, y = WordTfidf().fit_transform(data.X[order]), data.y[order]
    return X[80:], y[80:], X[:80], y[:80]


def small(**settings):
    return AntColonySVC(**{"ants": 4, "iterations": 3, "random_state": 0} | settings)


def reference(kernel, chosen):
    return SVC(kernel=kernel, C=chosen["C"], gamma=1 if kernel == "linear" else chosen["gamma"], coef0=1)


def spy(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


@pytest.mark.parametrize("max_exact_rows", [3000, 8])
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(max_exact_rows):
    check_estimator(AntColonySVC(2, 1, c_range=(1, 10), gamma_range=(0.1, 1), max_exact_rows=max_exact_rows))


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_every_candidate_and_the_winner_agree_with_svc_on_the_sparse_matrix(split, kernel):
    X, y, X_val, y_val = split
    model = small(kernel=kernel, gamma_range=(0.01, 2)).fit(*split)
    errors = [1 - reference(kernel, row).fit(X, y).score(X_val, y_val) for _, row in model.history_.iterrows()]
    assert model.history_["error"].tolist() == pytest.approx(errors)
    assert model.summary_["validation_error"] == pytest.approx(min(errors))
    svc = reference(kernel, model.summary_).fit(X, y)
    assert (model.predict(X_val) == svc.predict(X_val)).all()
    assert model.decision_function(X_val) == pytest.approx(svc.decision_function(X_val), abs=2e-3)


def test_rows_it_held_out_itself_join_the_last_fit(split):
    X, y, X_new, _ = split
    model = small().fit(X, y)
    expected = reference("rbf", model.summary_).fit(X, y).decision_function(X_new)
    assert model.decision_function(X_new) == pytest.approx(expected, abs=2e-3)


def test_history_and_pheromones_tell_the_same_story(split):
    model = small(digits=1).fit(*split)
    history = model.history_
    positions = np.array(history["candidate"].tolist())
    assert history["C"].tolist() == pytest.approx(np.geomspace(0.1, 1000, 10)[positions[:, 0]])
    assert (1 / (2 * history["g"] ** 2)).tolist() == pytest.approx(np.geomspace(0.01, 10, 10)[positions[:, 1]])
    assert model.pheromones_.shape == (4, 10, 2)
    for change, winner in zip(
        np.diff(model.pheromones_, axis=0), history.groupby("iteration")["score"].idxmax(), strict=True
    ):
        assert np.nonzero(change.T)[1].tolist() == positions[winner].tolist()


@pytest.mark.parametrize("search", ["colony", "random", "grid", "tpe"])
def test_every_search_has_the_same_budget_and_space(split, search):
    history = small(search=search).fit(*split).history_
    assert history["iteration"].tolist() == [1] * 4 + [2] * 4 + [3] * 4
    assert history["C"].between(0.1, 1000).all() and history["gamma"].between(0.01, 10).all()


def test_a_grid_search_maps_the_error_surface(split):
    surface = small(search="grid", iterations=4).fit(*split).history_.pivot(index="C", columns="g", values="error")
    assert surface.shape == (4, 4) and surface.notna().all(axis=None)


def test_nothing_is_computed_twice(split, tmp_path):
    model = small(kernel="linear", digits=1, iterations=5, memory=str(tmp_path))
    with spy(Kernel, "pairs") as pairs, spy(ExactSVM, "__init__") as fits:
        history = model.fit(*split).history_
        assert fits.call_count - 1 == history["candidate"].nunique() == (~history["repeated"]).sum()
        assert pairs.call_count == 2  # among the training rows, and from the validation rows to them
        fits.reset_mock()
        assert_frame_equal(model.fit(*split).history_, history)
        assert fits.call_count == 1
    flipped = model.fit(*split[:3], 1 - split[3]).history_
    assert flipped["error"][0] == pytest.approx(1 - history["error"][0])


def test_the_seed_alone_decides_the_search(split):
    first, parallel, other = (
        small(**settings).fit(*split).history_.drop(columns="seconds")
        for settings in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert_frame_equal(first, parallel)
    assert not first.equals(other)


def test_the_large_route_keeps_up_with_a_linear_svm_on_text(split):
    model = small(max_exact_rows=60).fit(*split)
    assert model.summary_["route"] == "approximate" and model.summary_["search_rows"] <= 60
    assert model.score(*split[2:]) >= TunedLinearSVC(random_state=0).fit(*split).score(*split[2:]) - 0.03


def test_the_large_route_is_not_merely_linear():
    X, y = make_circles(1500, noise=0.1, factor=0.4, random_state=0)
    assert small(max_exact_rows=200).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.97


def test_on_many_rows_the_last_fit_has_the_penalty_that_the_ants_found(split):
    model = small(max_exact_rows=60).fit(*split)
    assert pytest.approx(model.summary_["C"] * model.svm_.features.scale**2) == model.svm_.linear.C


def test_a_sample_keeps_a_rare_class():
    codes = np.repeat([0, 1, 2], [700, 299, 1])
    assert np.bincount(codes[sample_rows(codes, 100, np.random.default_rng(0))]).tolist() == [70, 29, 1]


@pytest.mark.parametrize("max_exact_rows", [3000, 60])
def test_it_reloads_through_skops(split, max_exact_rows):
    model = small(max_exact_rows=max_exact_rows).fit(*split)
    del model.history_
    saved = skops.io.dumps(model)
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    assert (loaded.predict_proba(split[2]) == model.predict_proba(split[2])).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"ants": 0},
        {"digits": 30},
        {"kernel": "sigmoid"},
        {"search": "ants"},
        {"c_range": (10, 1)},
        {"gamma_range": (0, 1)},
        {"initial_pheromone": 5},
        {"initial_pheromone": 0},
        {"evaporation": 1.5},
        {"intensity": -1},
        {"validation_fraction": 0},
    ],
)
def test_bad_settings_are_named(split, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        small(**settings).fit(*split[:2])
