from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evosent import InputError
from evosent.data import EMOTIONS, Dataset, face_datasets, text_datasets
from evosent.data.splits import distinct_rows, has_copy_in_training, make_splits, make_transfers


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


@pytest.mark.parametrize(("protocol", "rows"), [("paper", 200), ("strict", 100)])
def test_folds_test_every_row_once(protocol, rows):
    folds = make_splits([TWICE], protocol, 1, 0, folds=5, **SHARES)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(rows))
    assert all(sorted([*fold.train, *fold.validation, *fold.test]) == list(range(rows)) for fold in folds)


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


def own_split(parts, labels=("negative", "positive")):
    texts = [f"review {n}" for n in range(len(parts))]
    return pd.DataFrame({"text": texts, "label": np.resize(labels, len(parts)), "set": parts})


def test_a_published_split_is_followed_and_strict_takes_out_only_its_copies():
    table = own_split(["Train"] * 40 + ["dev"] * 10 + ["TEST"] * 10)
    table.loc[59, "text"] = "Review 1!"
    datasets = text_datasets(table, split_column="set")
    (paper, again), [strict] = (
        make_splits(datasets, "paper", 2, 0, **SHARES),
        make_splits(datasets, "strict", 1, 0, **SHARES),
    )
    for split in (paper, again):
        assert [sorted(rows) for rows in (split.train, split.validation, split.test)] == [
            [*range(40)],
            [*range(40, 50)],
            [*range(50, 60)],
        ]
    assert paper.seed != again.seed
    assert (len(strict.train), sorted(strict.test), has_copy_in_training(paper).sum()) == (40, [*range(50, 59)], 1)


def test_validation_rows_come_from_training_where_a_split_has_none():
    [split] = make_splits(
        text_datasets(own_split(["train"] * 40 + ["test"] * 10), split_column="set"), "strict", 1, 0, **SHARES
    )
    assert sorted([*split.train, *split.validation]) == list(range(40)) and len(split.validation) > 1


def test_a_file_with_a_split_that_is_not_followed_says_so():
    [data] = text_datasets(own_split(["train"] * 40 + ["test"] * 10))
    assert data.parts is None and "set split_column to set" in data.note


def test_train_and_test_folders_are_followed_when_asked(tmp_path):
    for row in own_split(["train"] * 24 + ["test"] * 6).itertuples():
        (tmp_path / row.set / row.label).mkdir(parents=True, exist_ok=True)
        (tmp_path / row.set / row.label / f"{row.Index}.txt").write_text(row.text)
    [split] = make_splits(text_datasets(tmp_path, split_column="folder"), "paper", 1, 0, **SHARES)
    assert set(split.data.X[split.test]) == {f"review {n}" for n in range(24, 30)}


@pytest.mark.real_data
def test_fer2013s_usage_is_its_published_split():
    [data] = face_datasets("fer2013", emotions=EMOTIONS, split_column="Usage")
    [split] = make_splits([data], "paper", 1, 0, **SHARES)
    assert (len(split.train), len(split.validation), len(split.test)) == (28_709, 3_589, 3_589)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["train"] * 39 + ["test"], "test rows of table lack the class 'negative'"),
        (["test", "train"] * 20, "train rows of table lack the class 'negative'"),
        (["train"] * 30 + ["holdout"] * 10, "holds holdout"),
    ],
)
def test_a_split_that_cannot_be_followed_says_why(parts, message):
    with pytest.raises(InputError, match=message):
        make_splits(text_datasets(own_split(parts), split_column="set"), "strict", 1, 0, **SHARES)


@pytest.mark.parametrize("labels", [("NEG", "pos"), (0, 1), (1, 5), ("سلبي", "إيجابي")])
def test_a_test_dataset_may_write_its_labels_another_way(labels):
    [data] = text_datasets("demo-english", test_dataset=own_split([""] * 4, labels))
    [split] = make_splits([data], "paper", 1, 0, **SHARES)
    assert data.y[np.sort(split.test)].tolist() == [0, 1, 0, 1]


def test_an_unknown_label_in_a_test_dataset_is_named():
    with pytest.raises(InputError, match="label 'mixed' is not among the classes"):
        text_datasets("demo-english", test_dataset=own_split([""] * 6, ("negative", "positive", "mixed")))
