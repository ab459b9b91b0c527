import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import f1_score

from evosent.models.texts.nbsvm import NBLinearClassifier, calibrate, log_count_ratios, tip_over


def test_ratios_count_texts_with_add_one_smoothing():
    features = sparse.csr_matrix([[0.3, 0], [0.9, 0.2], [0, 0.5]])
    expected = np.log([(3 / 5) / (1 / 3), (2 / 5) / (2 / 3)])
    np.testing.assert_allclose(log_count_ratios(features, np.array([True, True, False])), expected)


def test_emoji_marks_and_parts_of_unseen_words_are_cues():
    texts = ["ok 😍", "wonderful", "很好吃", "ok ?", "horrible", "太难吃"] * 10
    model = NBLinearClassifier(random_state=0).fit(texts, [1, 1, 1, 0, 0, 0] * 10)
    assert list(model.predict(["😍", "wonderfully", "这个很好", "?", "horribly", "这个太难"])) == [1, 1, 1, 0, 0, 0]


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(20_000, 3))
    codes = rng.multinomial(1, softmax(2.5 * margins + [0.5, 0, -0.5], axis=1)).argmax(axis=1)
    _, (sharpness, offsets) = calibrate(margins, codes)
    np.testing.assert_allclose([sharpness, *offsets], [2.5, 0.5, 0, -0.5], atol=0.08)


def test_tipping_changes_only_rows_whose_winner_changes():
    tipped = tip_over(np.array([[0.5, 0.1, 0.4], [0.8, 0.1, 0.1]]), np.array([1, 1, 2]))
    np.testing.assert_allclose(tipped, [[0.45, 0.1, 0.45], [0.8, 0.1, 0.1]])
    assert list(tipped.argmax(axis=1)) == [2, 0]


def test_a_rare_class_is_favoured_when_that_raises_macro_f1():
    texts, labels = ["fine"] * 170 + ["hmm"] * 30, [0] * 188 + [1] * 12  # "hmm" is of the rare class 4 times in 10
    model = NBLinearClassifier(random_state=0).fit(texts, labels, texts, labels)
    assert list(model.predict(["fine", "hmm"])) == [0, 1]
    assert model.summary_["balance"] > 0
    assert model.summary_["validation_macro_f1"] == f1_score(labels, model.predict(texts), average="macro")
