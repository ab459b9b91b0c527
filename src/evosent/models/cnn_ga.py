"""CNN-GA (Dangi and colleagues, 2022): a genetic algorithm chooses a CNN's filter sizes and counts.

Section 3.3's net is in `nets/face_cnn.py`. Here are section 3.4's search, and section 4.3's five experiments.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt
from sklearn.utils.validation import check_is_fitted

from evosent.checks import Share, ShareBelowOne
from evosent.data.fer import as_images
from evosent.errors import InputError
from evosent.models.base import Classifier, sample_rows
from evosent.models.face_cnn import CNNClassifier, gene_text
from evosent.models.gene_fitness import Problem, Schedule, fitness, train_winner
from evosent.models.gene_table import GENES
from evosent.search.controls import control_search
from evosent.search.driver import Candidate, Outcome, Search, drive, run_search
from evosent.search.genetic import GeneticSearch, redraw_one_gene, require_children
from evosent.search.halving import CostAwareHalving
from evosent.tasks import run_tasks

TRAINING_SETTINGS = ["regularised", "epochs", "patience", "batch_size", "images_per_epoch", "scale"]
HALVING_EFFORTS = 2 ** np.arange(-4, 4.1, 0.25)  # as multiples of the images that a candidate of the GA trains on
HALVING_SHARE = 0.3  # of the GA's expected cost


class GeneticCNNClassifier(Classifier):
    """Search for the gene with the best validation accuracy. The defaults are the paper's experiment 5.

    `mutation_rate` is the share of children that mutate. Genes run from 1 to each maximum plus one, as the paper's
    winners do. The search ends early once a gene reaches `target_fitness`, unless that is None. `images_per_epoch`,
    `validation_images` and a `scale` of 0.5 cut the cost of a candidate (see `CNNClassifier`).

    With `look_up`, a candidate that the published table of genes holds for the same faces and settings is not trained
    again. A training depends on its gene and `training_seed` alone, so that searches can share it.

    `search` may be a control with as many evaluations as the GA ("random", "grid", "tpe"), or "halving", which is ours:
    it spends under a third of the GA's expected cost, and its finalists train at least as long as the GA's genes.
    It may also be your own: see `control_search`.

    After `fit`: `history_` (a row per evaluation), `generations_`, `best_gene_`, `summary_`, `fit_seconds_` (what the
    candidates cost, whoever paid) and, with `refit`, the winner's `net_`.
    """

    spreads_candidates = True

    population_size: PositiveInt = 10
    generations: PositiveInt = 10
    mutation_rate: Share = 0.6
    _: KW_ONLY
    n_parents: PositiveInt = 4
    max_filter_size: PositiveInt = 15
    max_filter_count: PositiveInt = 100
    target_fitness: Share | None = 0.9
    search: Literal["genetic", "random", "grid", "tpe", "halving"] | Callable = "genetic"
    regularised: bool = True
    epochs: PositiveInt = 20
    patience: PositiveInt | None = 10
    batch_size: PositiveInt = 32
    images_per_epoch: PositiveInt | None = None
    validation_images: PositiveInt | None = None
    validation_fraction: ShareBelowOne = 0.2
    scale: float = 1
    look_up: bool = True
    training_seed: NonNegativeInt = 0
    refit: bool = True
    memory: Any = None
    n_jobs: int | None = None
    threads: PositiveInt | None = 1

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed = self._seed()
        X, codes, X_val, val_codes = self._split(X, y, X_val, y_val, self.validation_fraction, seed)
        if X_val is None:
            raise InputError("Fitness needs validation rows: pass X_val, or set validation_fraction above 0.")
        scored = sample_rows(val_codes, self.validation_images or len(val_codes), np.random.default_rng(seed))
        problem = Problem((X, codes, X_val[scored], val_codes[scored]), self._schedule(len(X), len(X_val)))

        search, evaluations = self._search(problem.schedule, np.random.default_rng(seed))
        known = problem.tabled() if self.look_up else {}
        running: dict[str, Any] = {"memory": self.memory, "threads": self.threads}
        history = run_search(
            search,
            fitness,
            problem,
            evaluations=evaluations,
            target=self.target_fitness,
            known=known,
            n_jobs=self.n_jobs,
            **running,
        )
        trained = history[history["failure"] == ""]
        if trained.empty:
            raise InputError(f"Every candidate failed ({', '.join(history['failure'].unique())}). Try smaller ones.")
        winner = trained.at[trained["score"].idxmax(), "candidate"]
        self.best_gene_ = (winner[:3], winner[3:6])
        self._record(history)
        self.__dict__.pop("net_", None)  # an earlier fit's
        if self.refit:
            [model] = run_tasks(train_winner, [(problem, winner)], label="winner", n_jobs=1, **running)
            self.net_ = model.net_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_", msg="%(name)s has no net: fit it with refit=True.")
        images = as_images(X)

        from evosent.nets.face_training import probabilities

        return probabilities(self.net_, images)

    def replay(self, evaluate: Callable[[list[Candidate]], list[Outcome]]) -> pd.DataFrame:
        """The search that `fit` would make, with `evaluate` scoring each round's genes in place of training."""
        search, evaluations = self._search(self._schedule(1, 1), np.random.default_rng(self._seed()))
        return drive(search, evaluate, evaluations=evaluations, target=self.target_fitness)

    @property
    def generations_(self) -> pd.DataFrame:
        """A row per generation, over its newcomers and the GA's survivors, who count again as in the paper."""
        rows, population = [], self.history_[:0]
        for generation, newcomers in self.history_.groupby("generation"):
            fittest = population.sort_values("score", ascending=False, kind="stable")
            population = pd.concat([fittest[: self.n_parents if self.search == "genetic" else 0], newcomers])
            rows.append(
                {
                    "generation": generation,
                    "individuals": len(population),
                    "mean_fitness": population["score"].mean(),  # equation 8
                    "best_fitness": population["score"].max(),
                    "dummies": int(population["dummy"].sum()),
                }
            )
        return pd.DataFrame(rows)

    def expected_seconds(self, n_training: int, n_validation: int) -> float:
        """A rough time for the search on one core, if nothing is looked up or stops early."""
        self.check_settings()
        schedule, rng = self._schedule(n_training, n_validation), np.random.default_rng(0)
        seconds = self._evaluations() * np.mean([schedule.seconds(tuple(gene)) for gene in self._draw(200, rng)])
        return float(seconds) * (HALVING_SHARE if self.search == "halving" else 1)

    def check_settings(self) -> None:
        super().check_settings()
        CNNClassifier(scale=self.scale).check_settings()
        require_children(self.population_size, self.n_parents)

    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return as_images(X)

    def _search(self, schedule: Schedule, rng: np.random.Generator) -> tuple[Search, int]:
        """The search, and the evaluations that it makes."""
        (low, high), evaluations = self._bounds(), self._evaluations()
        if self.search == "genetic":
            mutate = partial(redraw_one_gene, share=self.mutation_rate, low=low, high=high)
            return GeneticSearch(self._draw(self.population_size, rng), self.n_parents, mutate, rng), evaluations
        if self.search != "halving":
            return control_search(self.search, low, high, self.population_size, evaluations, rng), evaluations
        halving = CostAwareHalving(
            pool=self._draw(max(200, 4 * evaluations), rng),
            n_entrants=max(3, evaluations // 3),
            cost=lambda gene, images: schedule.seconds((*gene, images)),
            budget=self.expected_seconds(schedule.n_training, schedule.n_validation),
            efforts=np.ceil(HALVING_EFFORTS * schedule.images).astype(int).tolist(),
            final_effort=schedule.images,
        )
        return halving, halving.evaluations

    def _bounds(self) -> tuple[list[int], list[int]]:
        return [1] * 6, [self.max_filter_size + 1] * 3 + [self.max_filter_count + 1] * 3

    def _draw(self, n_genes: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(*self._bounds(), (n_genes, 6), endpoint=True)

    def _evaluations(self) -> int:
        return self.n_parents + self.generations * (self.population_size - self.n_parents)

    def _schedule(self, n_training: int, n_validation: int) -> Schedule:
        settings = {name: getattr(self, name) for name in TRAINING_SETTINGS}
        return Schedule(
            settings, n_training, min(n_validation, self.validation_images or n_validation), self.training_seed
        )

    def _record(self, history: pd.DataFrame) -> None:
        """Set `history_` and `summary_`. A control's evaluations are dated as the GA's would be."""
        generation = 1 + np.maximum(0, (history.index - self.n_parents) // (self.population_size - self.n_parents))
        history = history.assign(generation=history["round"] if self.search == "halving" else generation)
        history[GENES] = [candidate[:6] for candidate in history["candidate"]]
        flags = history.reindex(columns=["dummy", "looked_up"]).eq(True)  # a failure has neither
        history = history.assign(dummy=flags["dummy"], looked_up=flags["looked_up"] & ~history["repeated"])
        self.history_ = history.drop(columns=["candidate", "round"])
        generations = self.generations_.set_index("generation")
        self.history_["mean_fitness"] = history["generation"].map(generations["mean_fitness"])
        self.fit_seconds_ = float(history["seconds"].sum())
        self.summary_ = {
            "search": self.search,
            "best_gene": gene_text(np.ravel(self.best_gene_)),
            "best_fitness": float(history["score"].max()),
            "best_epoch_fitness": float(history["best_epoch_score"].max()),
            "best_mean_fitness": float(generations["mean_fitness"].max()),
            "generations": len(generations),
            "individuals": int(generations["individuals"].sum()),
            "dummies": int(generations["dummies"].sum()),
            "dummy_share": float(generations["dummies"].sum() / generations["individuals"].sum()),
            "trainings": int((~history["repeated"]).sum()),
            "looked_up": int(history["looked_up"].sum()),
            "failures": int((history["failure"] != "").sum()),
        }


@dataclass(frozen=True)
class Experiment:
    """One of section 4.3's five, with what the paper reports of it."""

    mutation_rate: float
    max_filter_size: int
    regularised: bool
    negative_class: str
    winner: Candidate
    best_fitness: float
    best_mean_fitness: float
    dummy_share: float

    def search(self, **changes: Any) -> GeneticCNNClassifier:
        design = {name: getattr(self, name) for name in ("mutation_rate", "max_filter_size", "regularised")}
        return GeneticCNNClassifier(**design | changes)


EXPERIMENTS = {
    1: Experiment(0.7, 20, False, "angry", (5, 1, 1, 72, 83, 101), 0.847, 0.6437, 0.92),
    2: Experiment(0.3, 20, False, "angry", (2, 6, 6, 93, 29, 16), 0.8894, 0.8626, 0.11),
    3: Experiment(0.6, 15, False, "angry", (3, 2, 6, 101, 64, 16), 0.8794, 0.7983, 0.31),
    4: Experiment(0.6, 12, True, "angry", (2, 3, 6, 93, 38, 16), 0.8738, 0.8536, 0.0),
    5: Experiment(0.6, 15, True, "sad", (3, 4, 16, 101, 98, 101), 0.9054, 0.8687, 0.02),
}
FINAL_GENE = (3, 4, 16, 33, 98, 101)
