import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from evosent.data import text_datasets
from evosent.models.calibration import Calibration, Stack, calibrate, tip_over
from evosent.models.texts.classical import linear_text_model
from evosent.models.texts.nbsvm import NBLinearClassifier


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(2, 20_000, 3))
    codes = rng.multinomial(1, softmax(2.5 * margins[0] + 0.5 * margins[1] + [0.5, 0, -0.5], axis=1)).argmax(axis=1)
    found = calibrate(margins, codes, np.bincount(codes))
    np.testing.assert_allclose([*found.weights, *found.offsets], [2.5, 0.5, 0.5, 0, -0.5], atol=0.08)


def test_tipping_changes_only_rows_whose_winner_changes():
    tipped = tip_over(np.array([[0.5, 0.1, 0.4], [0.8, 0.1, 0.1]]), np.array([1, 1, 2]))
    np.testing.assert_allclose(tipped, [[0.45, 0.1, 0.45], [0.8, 0.1, 0.1]])
    assert list(tipped.argmax(axis=1)) == [2, 0]


def test_a_stack_is_the_weighted_geometric_mean_of_its_seeded_members():
    [data] = text_datasets("demo-english")
    halves = Calibration(np.array([0.5, 0.5]), np.zeros(2), np.ones(2), 0, 0)
    stack = Stack([NBLinearClassifier(), linear_text_model()], halves, random_state=0).fit(data.X[:200], data.y[:200])
    mean = np.sqrt(np.prod([member.predict_proba(data.X[200:]).clip(1e-4) for member in stack.members_], axis=0))
    np.testing.assert_allclose(stack.predict_proba(data.X[200:]), mean / mean.sum(axis=1, keepdims=True), atol=1e-6)
    again = clone(stack).fit(data.X[:200], data.y[:200])
    np.testing.assert_array_equal(again.predict_proba(data.X), stack.predict_proba(data.X))
