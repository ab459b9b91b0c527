import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.estimator_checks import check_estimator

from evosent.errors import InputError
from evosent.models import BestSetting, SimilarityKNN, classical_model


def test_one_close_neighbour_outvotes_two_distant_ones():
    knn = SimilarityKNN(3).fit([[1, 0], [7, 24], [7, 24], [0, 1]], ["near", "far", "far", "far"])
    np.testing.assert_allclose(knn.predict_proba([[2, 0]]), [[0.56 / 1.56, 1 / 1.56]])


def test_a_row_like_no_other_still_gets_an_answer_even_from_fewer_rows_than_k():
    knn = SimilarityKNN(9).fit(np.eye(4, 5), [0, 1, 1, 1])
    np.testing.assert_allclose(knn.predict_proba([[0, 0, 0, 0, 1], [0] * 5]), [[0.25, 0.75]] * 2)


def test_knn_memory_is_bounded_at_100000_rows():
    X = sparse.random(100_000, 50, density=0.05, format="csr", rng=0)
    knn = SimilarityKNN().fit(X, np.arange(100_000) % 2)
    tracemalloc.start()
    knn.predict(X[:1000])  # all their similarities would take 800 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6


def test_validation_rows_choose_the_setting_and_are_not_trained_on():
    X, y = [[1, 0], [2, 1], [2, 1]], [0, 1, 1]
    for label, expected in (0, 1), (1, 3):
        model = BestSetting(SimilarityKNN(), "n_neighbors", (1, 3)).fit(X, y, [[1, 0]], [label])
        assert model.summary_ == {"n_neighbors": expected, "validation_accuracy": 1}
        assert model.estimator_.n_samples_fit_ == 3


def test_rows_that_it_held_out_join_the_last_fit():
    model = BestSetting(MultinomialNB(), "alpha", (1, 0.1)).fit(np.eye(10), np.arange(10) % 2)
    assert model.estimator_.class_count_.sum() == 10


def test_scikit_learns_contract():
    check_estimator(BestSetting(SimilarityKNN(), "n_neighbors", (3, 5)), on_skip=None)


def test_an_unknown_kind_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'tree'"):
        classical_model("trees", 1)


def test_n_grams_that_only_held_out_texts_have_do_not_sway_the_choice():
    rng = np.random.default_rng(0)
    y = (rng.random(200) < 0.7).astype(int)
    # One telling word in each text, and many that no other text has.
    X = sparse.hstack([sparse.csr_matrix(np.eye(2)[y]), sparse.kron(sparse.eye(200), np.ones((1, 30)))], format="csr")
    chosen = BestSetting(MultinomialNB(), "alpha", (0.01,), random_state=0).fit(X, y)
    assert chosen.summary_["validation_accuracy"] == 1
