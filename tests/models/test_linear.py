import numpy as np
from scipy import sparse

from evosent.models.linear import NBLinearClassifier, log_count_ratios


def test_ratios_count_texts_with_add_one_smoothing():
    features = sparse.csr_matrix([[0.3, 0], [0.9, 0.2], [0, 0.5]])
    expected = np.log([(3 / 5) / (1 / 3), (2 / 5) / (2 / 3)])
    np.testing.assert_allclose(log_count_ratios(features, np.array([True, True, False])), expected)


def test_emoji_marks_and_parts_of_unseen_words_are_cues():
    texts = ["ok 😍", "wonderful", "很好吃", "ok ?", "horrible", "太难吃"] * 10
    model = NBLinearClassifier(random_state=0).fit(texts, [1, 1, 1, 0, 0, 0] * 10)
    assert list(model.predict(["😍", "wonderfully", "这个很好", "?", "horribly", "这个太难"])) == [1, 1, 1, 0, 0, 0]


def test_a_rare_class_is_favoured_when_that_raises_macro_f1():
    texts, labels = ["fine"] * 170 + ["hmm"] * 30, [0] * 188 + [1] * 12  # "hmm" is of the rare class 4 times in 10
    model = NBLinearClassifier(random_state=0).fit(texts, labels, texts, labels)
    assert list(model.predict(["fine", "hmm"])) == [0, 1]
    assert model.summary_["balance"] > 0
