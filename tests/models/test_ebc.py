import pickle

import numpy as np
import pytest
import skops.io
from sklearn.base import clone

from evosent.errors import InputError
from evosent.models.ebc import EntropyBasedClassifier, opinion_words

SHARED = (["bad", "terrible"], ["good", "excellent"])
BOOKS = (["boring", "predictable"], ["vivid", "witty"])
KNIVES = (["rusty", "flimsy"], ["sharp", "sturdy"])


def reviews(specific, shared, n=80):
    rng = np.random.default_rng(0)
    codes = np.arange(n) % 2
    texts = [f"A {rng.choice(specific[code])} {rng.choice(shared[code])} thing." for code in codes]
    return texts, np.array(["no", "yes"])[codes]


def test_opinion_words_drop_nouns_and_mark_negation():
    assert opinion_words("I love the lid, which isn't very sturdy. Great price") == [
        *("love", "is", "n't", "not_very", "not_sturdy", "great")
    ]
    assert opinion_words("not cheap but good") == ["not", "not_cheap", "good"]


def test_words_seen_only_in_the_target_get_their_polarity_from_the_graph():
    source, (target, _) = reviews(BOOKS, SHARED), reviews(KNIVES, SHARED)
    words = ["rusty", "flimsy", "sharp", "sturdy"]
    in_domain = EntropyBasedClassifier(random_state=0).fit(*source)
    carried = EntropyBasedClassifier(n_clusters=2, target_texts=target, random_state=0).fit(*source)
    assert len(set(in_domain.predict(words))) == 1
    assert carried.predict(words).tolist() == ["no", "no", "yes", "yes"]
    assert (in_domain.summary_["route"], carried.summary_["route"]) == ("in-domain", "cross-domain")


def test_domains_with_no_word_in_common_fall_back_on_the_source():
    texts, labels = reviews(BOOKS, BOOKS)
    model = EntropyBasedClassifier(target_texts=reviews(KNIVES, KNIVES)[0], random_state=0).fit(texts, labels)
    assert model.summary_["clusters"] == 0 and model.score(texts, labels) == 1


def test_validation_rows_choose_and_are_not_learnt():
    texts, labels = reviews(KNIVES, KNIVES)
    model = EntropyBasedClassifier().fit(*reviews(BOOKS, SHARED), X_val=texts, y_val=labels)
    assert model.summary_["validation_accuracy"] == model.score(texts, labels) == 0.5


def test_clones_and_saved_copies_predict_alike():
    source, (target, _) = reviews(BOOKS, SHARED), reviews(KNIVES, SHARED)
    model = EntropyBasedClassifier(target_texts=target, random_state=0).fit(*source)
    del model.history_, model.model_.history_
    saved = skops.io.dumps(model)
    for other in (
        clone(model).fit(*source),
        pickle.loads(pickle.dumps(model)),
        skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved)),
    ):
        assert (other.predict_proba([*target, ""]) == model.predict_proba([*target, ""])).all()


def test_bad_input_is_named():
    texts, labels = reviews(BOOKS, SHARED)
    with pytest.raises(InputError, match="n_clusters"):
        EntropyBasedClassifier(n_clusters=0).fit(texts, labels)
    with pytest.raises(InputError, match="training texts hold no English"):
        EntropyBasedClassifier().fit(["كتاب جميل"] * len(labels), labels)
    with pytest.raises(InputError, match="target_texts"):
        EntropyBasedClassifier(target_texts=[]).fit(texts, labels)
