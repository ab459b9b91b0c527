"""Seeded, stratified splits that all models share, under the two protocols."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedKFold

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

    def without_validation(self) -> "Split":
        """For a model that must not see validation rows that are also test rows. It holds out its own instead."""
        return replace(self, validation=self.validation[:0])


def make_splits(
    datasets: Sequence[Dataset],
    protocol: Protocol,
    repeats: int,
    seed: int,
    *,
    test: float,
    validation: float | Literal["test"],
    per_class: int | None = None,
) -> list[Split]:
    """`repeats` splits of each dataset. `strict` removes copies first, and `per_class` draws a balanced sample."""
    if protocol == "strict" and validation == "test":
        raise InputError("Under the strict protocol, nothing may be chosen on test rows.")
    splits = []
    for data in datasets:
        classes = _rows_by_class(data, distinct_rows(data) if protocol == "strict" else np.arange(len(data.y)))
        most = per_class and min(per_class, *map(len, classes))
        for repeat in range(repeats):
            split_seed = derive_seed(seed, protocol, repeat)
            rng, parts = np.random.default_rng(split_seed), []
            for rows in classes:
                rows = rng.permutation(rows)[: most or None]
                n_test = max(1, round(test * len(rows)))
                n_validation = 0 if validation == "test" else max(1, round(validation * len(rows)))
                parts.append(np.split(rows, [n_test, n_test + n_validation]))
            tested, validated, trained = (rng.permutation(np.concatenate(part)) for part in zip(*parts, strict=True))
            validated = tested if validation == "test" else validated
            splits.append(Split(data, protocol, repeat, split_seed, trained, validated, tested))
    return splits


def make_folds(datasets: Sequence[Dataset], folds: int, seed: int) -> list[Split]:
    """Cross-validation under the `paper` protocol, with no validation rows."""
    splitter = StratifiedKFold(folds, shuffle=True, random_state=derive_seed(seed, "folds"))
    return [
        Split(data, "paper", fold, derive_seed(seed, "fold", fold), train, test[:0], test)
        for data in datasets
        for fold, (train, test) in enumerate(splitter.split(data.y, data.y))
    ]


def make_transfers(splits: Sequence[Split]) -> list[tuple[Split, list[str]]]:
    """For each ordered pair of datasets: a split that trains and validates on the first and tests on the second, and
    the second's training texts, without their labels."""
    transfers = []
    for source, target in permutations(splits, 2):
        if source.data.classes == target.data.classes:
            both: dict = {
                name: np.concatenate([getattr(source.data, name), getattr(target.data, name)])
                for name in ("X", "y", "ids")
            }
            data = replace(source.data, name=f"{source.data.name}{TO}{target.data.name}", **both)
            split = replace(source, data=data, test=len(source.data) + target.test)
            split = replace(split, test=split.test[~has_copy_in_training(split)])  # a review can be in two domains
            if len(split.test):
                transfers.append((split, list(target.data.X[target.train])))
    return transfers


def has_copy_in_training(split: Split) -> np.ndarray:
    """For each test row."""
    groups = copy_groups(split.data)
    return np.isin(groups[split.test], groups[split.train])


def _rows_by_class(data: Dataset, rows: np.ndarray) -> list[np.ndarray]:
    classes = [rows[data.y[rows] == code] for code in range(len(data.classes))]
    for name, members in zip(data.classes, classes, strict=True):
        if len(members) < FEWEST_ROWS_A_CLASS:
            raise InputError(
                f"{data.name} has too few rows to split: the class '{name}' has {len(members)} usable rows, "
                f"and each class needs {FEWEST_ROWS_A_CLASS}."
            )
    return classes
