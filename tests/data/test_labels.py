import pandas as pd
import pytest

from evosent.data import text_datasets
from evosent.errors import InputError


def load(labels, /, **options):
    frame = pd.DataFrame({"text": [f"review {n}" for n in range(12 * len(labels))], "label": labels * 12})
    [data] = text_datasets(frame, **options)
    return data.classes, data.y[data.ids < len(labels)].tolist()


@pytest.mark.parametrize(
    ("labels", "classes", "codes"),
    [
        (["Good", "Bad"], ("Bad", "Good"), [1, 0]),
        (["Positive", " POSITIVE ", "pos", "positive.", "negative"], ("negative", "Positive"), [1, 1, 1, 1, 0]),
        (["إيجابي", "ايجابى", "\u200fسلبي", "محايد"], ("\u200fسلبي", "إيجابي"), [1, 1, 0]),
        ([True, False], ("False", "True"), [1, 0]),
        ([1.0, 0.0], ("0", "1"), [1, 0]),
        (["+1", "−1", "1-", "0"], ("-1", "1"), [1, 0, 0]),
        ([5, 4, 3, 2, 1], ("negative", "positive"), [1, 1, 0, 0]),
        (["٥", "4,0", "4/5", "★★☆☆☆", "1 star"], ("negative", "positive"), [1, 1, 1, 0, 0]),
        (["positive", "mixed", "negative"], ("negative", "mixed", "positive"), [2, 1, 0]),
        (["joy", "neutral", "anger"], ("anger", "joy", "neutral"), [1, 2, 0]),
    ],
)
def test_labels_become_ordered_classes(labels, classes, codes):
    assert load(labels) == (classes, codes)


def test_neutral_rows_are_a_class_when_asked_for():
    assert load([5, 3, 1], neutral=True) == (("negative", "neutral", "positive"), [2, 1, 0])
    assert load([1, 0, -1], neutral=True) == (("-1", "0", "1"), [2, 1, 0])


@pytest.mark.parametrize("labels", [["keep", "return"], [1, 2], [0, 4]])
def test_an_unknown_positive_class_must_be_named(labels):
    with pytest.raises(InputError, match="Set `positive_label`"):
        load(labels)
    with pytest.raises(InputError, match="'other' is not a class"):
        load(labels, positive_label="other")
    assert load(labels, positive_label=str(labels[0]).upper())[1] == [1, 0]


def test_a_word_among_stars_does_not_turn_them_into_five_classes():
    with pytest.raises(InputError, match="unrated.*Set `labels`"):
        load([1, 2, 4, 5, "unrated"])


def test_labels_keeps_drops_and_merges_classes():
    assert load([2, 0, 1], labels="each") == (("0", "1", "2"), [2, 0, 1])
    assert load(["joy", "anger", "fear", "calm"], labels="anger,fear=bad,joy=good") == (("bad", "good"), [1, 0, 0])
    for labels, message in {
        "1..3=bad,3..5=good": "'3' in both",
        "1=bad,9=good": "'good' no rows",
        "1-2": "Write it",
    }.items():
        with pytest.raises(InputError, match=message):
            load([1, 3, 5], labels=labels)
