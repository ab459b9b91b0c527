from dataclasses import replace

import numpy as np
import pytest

from evosent import InputError
from evosent.data import Dataset, text_datasets
from evosent.data.splits import distinct_rows, has_copy_in_training, make_folds, make_splits, make_transfers


def dataset(texts, labels, name="made up"):
    return Dataset(
        name, np.array(texts, dtype=object), np.array(labels), ("no", "yes"), np.arange(len(texts)), "user", {}, ""
    )


TWICE = dataset([f"review {n % 100}" for n in range(200)], [int(n % 100 < 20) for n in range(200)])
SHARES = {"test": 0.2, "validation": 0.1}


def test_copies_differ_in_case_spacing_or_marks_and_conflicting_ones_all_go():
    data = dataset(["Good!", "good ", "جميلٌ", "جمـيل", "meh", "Meh", ":)", ":("], [1, 1, 1, 1, 0, 1, 1, 0])
    assert distinct_rows(data).tolist() == [0, 2, 6, 7]


def test_strict_parts_share_no_text_and_keep_the_class_shares():
    [split] = make_splits([TWICE], "strict", 1, 0, **SHARES)
    parts = [split.train, split.validation, split.test]
    assert [np.bincount(TWICE.y[part]).tolist() for part in parts] == [[56, 14], [8, 2], [16, 4]]
    assert len(set(TWICE.X[np.concatenate(parts)])) == 100
    assert not has_copy_in_training(split).any()


def test_the_paper_protocol_keeps_copies_and_may_validate_on_its_test_rows():
    [split] = make_splits([TWICE], "paper", 1, 0, test=0.25, validation="test")
    assert (len(split.train), split.validation.tolist()) == (150, split.test.tolist())
    assert has_copy_in_training(split).any()
    with pytest.raises(InputError, match="nothing may be chosen on test rows"):
        make_splits([TWICE], "strict", 1, 0, test=0.25, validation="test")


def test_a_split_depends_on_its_seed_and_repeat_but_not_on_how_many_follow():
    def tests(repeats, seed):
        return [split.test.tolist() for split in make_splits([TWICE], "strict", repeats, seed, **SHARES)]

    assert tests(3, 0)[:2] == tests(2, 0) != tests(2, 1)
    assert tests(2, 0)[0] != tests(2, 0)[1]


def test_a_balanced_sample_is_limited_by_the_smallest_class():
    [split] = make_splits([TWICE], "strict", 1, 0, per_class=50, **SHARES)
    assert np.bincount(TWICE.y[np.concatenate([split.train, split.validation, split.test])]).tolist() == [20, 20]


def test_folds_test_every_row_once():
    assert sorted(np.concatenate([fold.test for fold in make_folds([TWICE], 5, 0)])) == list(range(200))


def test_a_class_that_is_too_small_is_named():
    with pytest.raises(InputError, match="'yes' has 3 usable rows"):
        make_splits([TWICE.take(np.arange(17, 100))], "strict", 1, 0, **SHARES)


def test_a_transfer_tests_on_the_target_and_shows_none_of_its_test_texts():
    source = text_datasets("demo-english")[0]
    target = replace(text_datasets("demo-arabic")[0], name="target")
    splits = make_splits([source, target], "strict", 1, 0, **SHARES)
    (split, unlabelled), _ = make_transfers(splits)
    assert split.data.X[split.train].tolist() == source.X[splits[0].train].tolist()
    assert split.data.X[split.test].tolist() == target.X[splits[1].test].tolist()
    assert not set(unlabelled) & set(split.data.X[split.test])
