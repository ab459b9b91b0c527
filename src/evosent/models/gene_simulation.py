"""What one search cannot settle, by simulation: a model of fitness, fitted to trained genes, stands in for training."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import KFold, cross_val_predict

from evosent.models.gene_table import GENES
from evosent.search.driver import Candidate, Outcome
from evosent.tasks import one_thread


class Surrogate:
    """A Gaussian process from a gene to its expected fitness. `trainings` has the `GENES` and a `score`.

    `noise` is how far one training strays from that, and `held_out` has its predictions for rows that it did not see.
    """

    @one_thread()
    def __init__(self, trainings: pd.DataFrame) -> None:
        distinct = trainings.drop_duplicates([*GENES, "score"])
        self.X, self.y = np.log(distinct[GENES].to_numpy(float)), distinct["score"].to_numpy(float)
        kernel = ConstantKernel() * Matern(np.ones(6), (0.3, 30), nu=2.5) + WhiteKernel(0.1, (1e-2, 10))
        self.process = GaussianProcessRegressor(kernel, normalize_y=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a gene may matter very little
            folds = KFold(min(5, len(self.y)), shuffle=True, random_state=0)
            self.held_out = cross_val_predict(self.process, self.X, self.y, cv=folds)
            self.process.fit(self.X, self.y)
        self.noise = float(np.sqrt(self.process.kernel_.k2.noise_level) * self.y.std())

    def expected(self, genes: Any) -> np.ndarray:
        return self.process.predict(np.log(genes))

    def quality(self) -> dict[str, float]:
        """Standard deviations, in fitness."""
        error = float(np.sqrt(np.mean((self.held_out - self.y) ** 2)))
        return {
            "spread of the genes": float(self.y.std()),
            "held-out error": error,
            "noise of one training": self.noise,
        }

    @property
    def is_informed(self) -> bool:
        """Whether it predicts genes that it has not seen clearly better than their mean does."""
        return self.quality()["held-out error"] < 0.9 * self.y.std()

    @one_thread()
    def race(self, searches: Mapping[str, Any], seeds: int, refits: int = 1) -> pd.DataFrame:
        """Replay each `GeneticCNNClassifier` with each seed, on noisy expected fitnesses.

        `fitness` is the expected fitness of the gene that a search would pick after each evaluation. With `refits`,
        the seeds are shared among processes fitted to resampled rows, whose spread shows how unsure the surrogate is.
        """
        rng, races = np.random.default_rng(0), []
        for refit in range(refits):
            rows = rng.integers(len(self.y), size=len(self.y)) if refits > 1 else slice(None)
            process = clone(self.process).set_params(kernel=self.process.kernel_, optimizer=None)
            process.fit(self.X[rows], self.y[rows])

            def evaluate(genes: list[Candidate], process: Any = process) -> list[Outcome]:
                expected = process.predict(np.log(genes))
                return [{"score": rng.normal(each, self.noise), "expected": each} for each in expected]

            for seed in range(refit, seeds, refits):
                for name, search in searches.items():
                    history = clone(search).set_params(random_state=seed, target_fitness=None).replay(evaluate)
                    fitness = history["expected"].where(history["score"] == history["best_score"]).ffill()
                    outcome = {"evaluation": history["evaluation"], "fitness": fitness}
                    races.append(pd.DataFrame({"model": name, "refit": refit, "seed": seed} | outcome))
        return pd.concat(races, ignore_index=True)
