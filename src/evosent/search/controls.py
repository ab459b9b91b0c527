"""The searches that any cleverer one must beat, over whole numbers from `low` to `high` inclusive."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from evosent.errors import InputError
from evosent.search.driver import Search


class RandomSearch:
    def __init__(self, low: Sequence[int], high: Sequence[int], batch: int, rng: np.random.Generator) -> None:
        self.low, self.high, self.batch, self.rng = low, high, batch, rng

    def ask(self) -> np.ndarray:
        return self.rng.integers(self.low, self.high, (self.batch, len(self.low)), endpoint=True)

    def tell(self, scores: np.ndarray) -> None:
        """Random search learns nothing."""


class GridSearch:
    """The coarsest even grid that covers the budget, visited in random order."""

    def __init__(
        self, low: Sequence[int], high: Sequence[int], batch: int, budget: int, rng: np.random.Generator
    ) -> None:
        levels = np.ones(len(low), dtype=int)
        while levels.prod() < budget:
            levels[levels.argmin()] += 1
        # Each level is the middle of its cell, so that a coarse grid is not all corners.
        axes = [
            a + ((np.arange(n) + 0.5) * (b - a + 1) / n).astype(int) for a, b, n in zip(low, high, levels, strict=True)
        ]
        self.points, self.batch = rng.permutation(list(product(*axes))), batch

    def ask(self) -> np.ndarray:
        return self.points[: self.batch]

    def tell(self, scores: np.ndarray) -> None:
        self.points = self.points[len(scores) :]


class TPESearch:
    """Optuna's tree-structured Parzen estimator, one candidate at a time as it works best."""

    def __init__(self, low: Sequence[int], high: Sequence[int], rng: np.random.Generator) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        self.bounds = list(zip(low, high, strict=True))

    def ask(self) -> np.ndarray:
        self.trial = self.study.ask()
        return np.array([[self.trial.suggest_int(str(axis), a, b) for axis, (a, b) in enumerate(self.bounds)]])

    def tell(self, scores: np.ndarray) -> None:
        self.study.tell(self.trial, float(scores[0]))


class OwnSearch:
    """A user's search, whose candidates may be any numbers. They are rounded, and kept within the bounds."""

    def __init__(self, search: Search, low: Sequence[int], high: Sequence[int]) -> None:
        self.search, self.low, self.high, self.tell = search, low, high, search.tell

    def ask(self) -> np.ndarray:
        asked = np.asarray(self.search.ask(), dtype=float)
        if asked.ndim != 2 or asked.shape[1] != len(self.low) or not len(asked) or not np.isfinite(asked).all():
            raise InputError(f"`ask` must give rows of {len(self.low)} finite numbers, not {asked!r:.200}.")
        return asked.round().clip(self.low, self.high).astype(int)


def control_search(
    search: str | Callable[..., Search],
    low: Sequence[int],
    high: Sequence[int],
    batch: int,
    budget: int,
    rng: np.random.Generator,
) -> Search:
    """One of the controls by name, or the `Search` that `search(low, high, batch, rng)` makes."""
    if callable(search):
        return OwnSearch(search(np.array(low), np.array(high), batch, rng), low, high)
    if search == "grid":
        return GridSearch(low, high, batch, budget, rng)
    return TPESearch(low, high, rng) if search == "tpe" else RandomSearch(low, high, batch, rng)
