import numpy as np
import pandas as pd
import pytest

from evosent.data import distinct_rows, face_datasets, make_splits, text_datasets
from evosent.data.copies import copy_groups, row_digests

LONG = "the battery of this phone lasted two whole days on a trip and the screen stayed bright in the sun of june"


def dataset(texts, labels=None):
    labels = labels or ["positive", "negative"] * (len(texts) // 2)
    return text_datasets(pd.DataFrame({"text": texts, "label": labels}), text_column="text")[0]


@pytest.mark.parametrize(
    "pair",
    [
        ("Great phone", "RT @someone: Great phone https://t.example/abc"),
        ("Great phone!", "@shop great   phone"),
        ("الأكل رائع", "الاكل رااااائع"),
        (LONG, f"{LONG} indeed"),
    ],
)
def test_these_are_copies(pair):
    assert len(set(copy_groups(dataset(pair)))) == 1


@pytest.mark.parametrize(
    "pair",
    [("it arrived 😍", "it arrived 😡"), ("कम", "काम"), (LONG, LONG.replace("stayed", "never stayed")), (":)", ":(")],
)
def test_these_are_not(pair):
    data = dataset(pair)
    assert len(set(copy_groups(data))) == len(set(row_digests(data.X))) == 2


def test_the_loader_keeps_every_copy_and_strict_keeps_one_of_those_that_agree():
    data = dataset(["so so"] * 3 + ["lovely"] * 2, ["positive", "negative", "negative", "positive", "positive"])
    assert (len(data), distinct_rows(data).tolist()) == (5, [3])


def test_no_retweet_crosses_a_strict_split():
    originals = text_datasets("demo-english")[0]
    texts = [*originals.X, *(f"RT @user{n}: {text} http://t.example/{n}" for n, text in enumerate(originals.X))]
    [split] = make_splits([dataset(texts, [*originals.y] * 2)], "strict", 1, 0, test=0.3, validation=0.1)
    assert not set(split.train % len(originals)) & set(split.test % len(originals))


def test_a_face_and_a_noisier_brighter_print_of_it_are_copies():
    data = face_datasets("demo-faces")[0].take(np.arange(0, 400, 4))
    noise = np.random.default_rng(0).normal(8, 4, data.X[:10].shape)
    data.X[10:20] = (0.9 * data.X[:10] + noise).clip(0, 255)
    groups = copy_groups(data)
    assert groups[:10].tolist() == groups[10:20].tolist()
    assert len(set(groups)) > 80
