"""Seeded, stratified splits that all models share, under the two protocols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from typing import Literal

import numpy as np
import pandas as pd

from evosent.data.copies import copy_groups, distinct_rows
from evosent.data.dataset import FEWEST_ROWS_A_CLASS, Dataset
from evosent.errors import InputError
from evosent.tasks import derive_seed

Protocol = Literal["paper", "strict"]
TO = " to "  # joins the names of a source and a target


@dataclass(frozen=True, eq=False)
class Split:
    """Positions in `data`. Under `paper`, a paper that has no separate test rows has `validation` equal to `test`."""

    data: Dataset
    protocol: Protocol
    repeat: int
    seed: int
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def key(self) -> tuple[str, str, int]:
        return self.data.name, self.protocol, self.repeat

    def for_tuning(self) -> Split:
        """Without validation rows that are also test rows, so that a model which tunes holds out its own."""
        return replace(self, validation=self.validation[:0]) if np.array_equal(self.validation, self.test) else self

    def cross_validated(self) -> Split:
        """With the validation rows among the training rows, all of which are then judged out of fold.

        Validation rows that came with the dataset stay as they were given.
        """
        if self.data.parts is not None and "validation" in self.data.parts:
            return self
        rows = np.concatenate([self.train, self.validation])
        return replace(self, train=rows, validation=rows)

    def with_share(self, share: float) -> Split:
        """With that share of each class's training and validation rows, or at least two, and the same test rows."""

        def some(rows: np.ndarray) -> np.ndarray:
            classes = pd.Series(rows).groupby(self.data.y[rows])
            return rows[classes.cumcount() < np.maximum(2, (share * classes.transform("size")).round())]

        return replace(self, train=some(self.train), validation=some(self.validation))


def make_splits(
    datasets: Sequence[Dataset],
    protocol: Protocol,
    repeats: int,
    seed: int,
    *,
    test: float,
    validation: float | Literal["test"],
    folds: int = 0,
    per_class: int | None = None,
) -> list[Split]:
    """`repeats` splits of each dataset, or its `folds`. `strict` removes copies first.

    A dataset that came with its own split keeps it, and its repeats differ only in their seeds, and in their validation
    rows if it has none. For any other, `per_class` draws a balanced sample.
    """
    if protocol == "strict" and validation == "test":
        raise InputError("Under the strict protocol, nothing may be chosen on test rows.")
    splits, share = [], 0 if validation == "test" else validation
    for data in datasets:
        is_folded = folds and data.parts is None
        for repeat in range(folds if is_folded else repeats):
            split_seed = derive_seed(seed, protocol, repeat)
            rng = np.random.default_rng(derive_seed(seed, protocol) if is_folded else split_seed)
            if data.parts is not None:
                by_class = _as_given(data, protocol, share / (1 - test), rng)
            else:
                rows = distinct_rows(data) if protocol == "strict" else np.arange(len(data))
                classes = _balanced(data, shuffled_classes(data.y, rng, rows), per_class, folds)
                by_class = (_cut(rows, test, share, folds, repeat) for rows in classes)
            tested, validated, trained = (rng.permutation(np.concatenate(part)) for part in zip(*by_class, strict=True))
            splits.append(
                Split(data, protocol, repeat, split_seed, trained, validated if len(validated) else tested, tested)
            )
    return splits


def shuffled_classes(codes: np.ndarray, rng: np.random.Generator, rows: np.ndarray | None = None) -> list[np.ndarray]:
    """Each class's `rows` in random order. A share of each makes a stratified sample."""
    rows = np.arange(len(codes)) if rows is None else rows
    return [rng.permutation(rows[codes[rows] == code]) for code in range(codes.max() + 1)]


def _balanced(data: Dataset, classes: list[np.ndarray], per_class: int | None, folds: int) -> list[np.ndarray]:
    fewest = max(FEWEST_ROWS_A_CLASS, folds)
    for name, rows in zip(data.classes, classes, strict=True):
        if len(rows) < fewest:
            raise InputError(
                f"{data.name} has too few rows to split: the class '{name}' has {len(rows)} usable rows, "
                f"and each class needs {fewest}."
            )
    most = min(per_class, *map(len, classes)) if per_class else None
    return [rows[:most] for rows in classes]


def _cut(rows: np.ndarray, test: float, validation: float, folds: int, fold: int) -> list[np.ndarray]:
    """One class's test, validation and training rows."""
    n_test = _count(test, rows)
    if folds:
        start, end = len(rows) * fold // folds, len(rows) * (fold + 1) // folds
        rows, n_test = np.roll(rows, -start), end - start
    return np.split(rows, [n_test, n_test + _count(validation, rows)])


def _count(share: float, rows: np.ndarray) -> int:
    return max(1, round(share * len(rows))) if share else 0


def _as_given(data: Dataset, protocol: Protocol, validation: float, rng: np.random.Generator) -> Iterator[list]:
    """Each class's rows in the dataset's own parts. Under `strict`, a copy stays only in the earliest part."""
    parts, earlier = {}, np.zeros(0, dtype=int)
    for name in ("train", "validation", "test"):
        rows = written = np.flatnonzero(data.parts == name)
        if protocol == "strict":
            rows = distinct_rows(data, rows[~np.isin(copy_groups(data)[rows], copy_groups(data)[earlier])])
        parts[name], earlier = shuffled_classes(data.y, rng, rows), np.append(earlier, written)
    if "validation" not in data.parts:  # type: ignore[operator]
        held = [np.split(rows, [_count(validation, rows)]) for rows in parts["train"]]
        parts["validation"], parts["train"] = map(list, zip(*held, strict=True))
    for name in ("train", "test", "validation") if validation else ("train", "test"):
        sizes = np.bincount(data.y[np.concatenate(parts[name])], minlength=len(data.classes))
        if not sizes.all():
            after = " once copies are removed" if protocol == "strict" else ""
            raise InputError(f"The {name} rows of {data.name} lack the class '{data.classes[sizes.argmin()]}'{after}.")
    return map(list, zip(parts["test"], parts["validation"], parts["train"], strict=True))


def with_test_set(data: Dataset, test: Dataset) -> Dataset:
    """One dataset whose own split trains on `data` and tests on `test`, which has the same classes."""
    both: dict = {name: np.concatenate([getattr(data, name), getattr(test, name)]) for name in ("X", "y", "ids")}
    return replace(
        data,
        name=f"{data.name}{TO}{test.name}",
        **both,
        origin=data.origin if data.origin == test.origin else "user",
        note=f"{data.note} Tested on {test.name}: {test.summary}",
        parts=np.repeat(["train", "test"], [len(data), len(test)]),
    )


def make_transfers(splits: Sequence[Split]) -> list[tuple[Split, list[str]]]:
    """For each repeat and ordered pair of datasets: a split that trains and validates on the first and tests on the
    second, and the second's training texts, without their labels."""
    transfers, joined = [], cache(with_test_set)
    for source, target in permutations(splits, 2):
        if source.repeat == target.repeat and source.data.classes == target.data.classes:
            split = replace(source, data=joined(source.data, target.data), test=len(source.data) + target.test)
            split = replace(split, test=split.test[~has_copy_in_training(split)])  # a review can be in two domains
            if len(split.test):
                transfers.append((split, list(target.data.X[target.train])))
    return transfers


def has_copy_in_training(split: Split) -> np.ndarray:
    """For each test row."""
    groups = copy_groups(split.data)
    return np.isin(groups[split.test], groups[split.train])
