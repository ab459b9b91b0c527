"""Paper 3: a genetic algorithm chooses a CNN's filter sizes and counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evosent.errors import InputError
from evosent.models.base import Classifier, sample_rows
from evosent.models.faces.cnn import CNNClassifier, as_images, gene_text
from evosent.models.faces.cnn_cost import IMAGE_OVERHEAD, OPERATIONS_PER_CORE_SECOND
from evosent.models.faces.gene_fitness import Problem, Schedule, fitness, gene_history, generation_table, train_winner
from evosent.models.settings import require_breeding, require_choice, require_counts, require_fractions
from evosent.search.controls import control_search
from evosent.search.driver import Candidate, Outcome, Search, drive, run_search
from evosent.search.genetic import GeneticSearch, redraw_one_gene
from evosent.search.halving import CostAwareHalving
from evosent.tasks import run_tasks

SEARCHES = ["genetic", "random", "grid", "tpe", "halving"]
TRAINING_SETTINGS = ["regularised", "epochs", "patience", "batch_size", "images_per_epoch", "scale"]
HALVING_SHARE = 0.3  # of the GA's expected operations
HALVING_EFFORTS = 2 ** np.arange(-4, 4.1, 0.25)  # as multiples of the images that a candidate of the GA trains on


class GeneticCNNClassifier(Classifier):
    """Search for the gene with the best validation accuracy. The defaults are the paper's experiment 5.

    `mutation_rate` is the share of children that mutate. Genes run from 1 to each maximum plus one, as the paper's
    winners do. The search ends early once a gene reaches `target_fitness`, unless that is None. `images_per_epoch` and
    `validation_images` cut the cost of a candidate, as does a `scale` of 0.5 (see `CNNClassifier`).

    With `look_up`, a candidate that the published table of genes holds for the same faces and settings is not trained
    again. A training depends on its gene and `training_seed` alone, so that searches can share it.

    `search` may be a control with as many evaluations as the GA ("random", "grid", "tpe"), or "halving", which is ours:
    it spends under a third of the GA's expected operations, and its finalists train at least as long as the GA's genes.

    After `fit`: `history_` (a row per evaluation), `generations_`, `best_gene_`, `summary_`, `fit_seconds_` (the cost
    even when replayed from `memory`) and, with `refit`, the winner's `net_`.
    """

    spreads_candidates = True

    def __init__(
        self,
        population_size: int = 10,
        generations: int = 10,
        mutation_rate: float = 0.6,
        *,
        n_parents: int = 4,
        max_filter_size: int = 15,
        max_filter_count: int = 100,
        regularised: bool = True,
        epochs: int = 20,
        patience: int | None = 10,
        batch_size: int = 32,
        images_per_epoch: int | None = None,
        validation_images: int | None = None,
        validation_fraction: float = 0.2,
        target_fitness: float | None = 0.9,
        search: str = "genetic",
        refit: bool = True,
        scale: float = 1,
        look_up: bool = True,
        training_seed: int = 0,
        memory: Any = None,
        n_jobs: int | None = None,
        threads: int | None = 1,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.mutation_rate = mutation_rate
        self.n_parents = n_parents
        self.max_filter_size = max_filter_size
        self.max_filter_count = max_filter_count
        self.regularised = regularised
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.images_per_epoch = images_per_epoch
        self.validation_images = validation_images
        self.validation_fraction = validation_fraction
        self.target_fitness = target_fitness
        self.search = search
        self.refit = refit
        self.scale = scale
        self.look_up = look_up
        self.training_seed = training_seed
        self.memory = memory
        self.n_jobs = n_jobs
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self._check_settings()
        seed = self._seed()
        X, X_val = as_images(X), None if X_val is None else as_images(X_val)
        X, codes, X_val, val_codes = self._training_and_validation(X, y, X_val, y_val, self.validation_fraction, seed)
        if X_val is None:
            raise InputError("Fitness needs validation rows: pass X_val, or set validation_fraction above 0.")
        scored = sample_rows(val_codes, self.validation_images or len(val_codes), np.random.default_rng(seed))
        schedule = self._schedule(len(X), len(X_val))
        problem = Problem((X, codes, X_val[scored], val_codes[scored]), schedule, self.training_seed)

        search, evaluations = self._search(schedule, np.random.default_rng(seed))
        known = problem.tabled() if self.look_up else {}
        options = {"target": self.target_fitness, "memory": self.memory, "n_jobs": self.n_jobs, "threads": self.threads}
        history = run_search(search, fitness, problem, evaluations=evaluations, known=known, **options)
        # A control's evaluations are dated by the generation in which the GA would make them.
        generation = 1 + np.maximum(0, (history.index - self.n_parents) // (self.population_size - self.n_parents))
        self.history_ = gene_history(history, schedule, history["round"] if self.search == "halving" else generation)
        mean_fitness = self.generations_.set_index("generation")["mean_fitness"]
        self.history_["mean_fitness"] = self.history_["generation"].map(mean_fitness)

        trained = history[history["failure"] == ""]
        if trained.empty:
            raise InputError(f"Every candidate failed ({', '.join(history['failure'].unique())}). Try smaller ones.")
        winner = trained.at[trained["score"].idxmax(), "candidate"]
        self.best_gene_ = (winner[:3], winner[3:6])
        self.fit_seconds_ = float(history["seconds"].sum())
        self.summary_ = self._summary()
        self.__dict__.pop("net_", None)  # an earlier fit's
        if self.refit:
            [(self.net_, seconds)] = run_tasks(
                train_winner, [(problem, winner)], label="winner", memory=self.memory, n_jobs=1, threads=self.threads
            )
            self.fit_seconds_ += seconds
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_", msg="%(name)s has no net: fit it with refit=True.")
        images = as_images(X)

        from evosent.models.faces.cnn_training_net import probabilities

        return probabilities(self.net_, images)

    def replay(self, evaluate: Callable[[list[Candidate]], list[Outcome]]) -> pd.DataFrame:
        """The search that `fit` would make, with `evaluate` scoring each round's genes in place of training."""
        search, evaluations = self._search(self._schedule(1, 1), np.random.default_rng(self._seed()))
        return drive(search, evaluate, evaluations=evaluations, target=self.target_fitness)

    @property
    def generations_(self) -> pd.DataFrame:
        """A row per generation. Only the GA has survivors, and they count again, as in the paper."""
        return generation_table(self.history_, self.n_parents if self.search == "genetic" else 0)

    def expected_seconds(self, n_training: int, n_validation: int) -> float:
        """A rough time for the search on one core."""
        return self.expected_operations(n_training, n_validation, IMAGE_OVERHEAD) / OPERATIONS_PER_CORE_SECOND

    def expected_operations(self, n_training: int, n_validation: int, overhead: float = 0) -> float:
        """What the search should cost if nothing stops early (for halving, at most), with `overhead` on each image."""
        self._check_settings()
        schedule, rng, totals = self._schedule(n_training, n_validation), np.random.default_rng(0), []
        for _ in range(20):  # rehearsals with random scores, which show how often a gene repeats at no cost
            search = self._genetic_search(rng)
            genes: set[Candidate] = set()
            for _ in range(self.generations):
                asked = search.ask() if self.search in ("genetic", "halving") else self._draw(len(search.ask()), rng)
                genes.update(map(tuple, asked.tolist()))
                search.tell(rng.random(len(asked)))
            totals.append(sum(schedule.operations(gene, overhead) for gene in sorted(genes)))
        return float(np.mean(totals)) * (HALVING_SHARE if self.search == "halving" else 1)

    def _bounds(self) -> tuple[list[int], list[int]]:
        return [1] * 6, [self.max_filter_size + 1] * 3 + [self.max_filter_count + 1] * 3

    def _draw(self, n_genes: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(*self._bounds(), (n_genes, 6), endpoint=True)

    def _genetic_search(self, rng: np.random.Generator) -> GeneticSearch:
        low, high = self._bounds()
        mutate = partial(redraw_one_gene, share=self.mutation_rate, low=low, high=high)
        return GeneticSearch(self._draw(self.population_size, rng), self.n_parents, mutate, rng)

    def _search(self, schedule: Schedule, rng: np.random.Generator) -> tuple[Search, int]:
        """The search, and the evaluations that it makes."""
        evaluations = self.n_parents + self.generations * (self.population_size - self.n_parents)
        if self.search == "genetic":
            return self._genetic_search(rng), evaluations
        if self.search != "halving":
            return control_search(self.search, *self._bounds(), self.population_size, evaluations, rng), evaluations
        halving = CostAwareHalving(
            pool=self._draw(max(200, 4 * evaluations), rng),
            n_entrants=max(3, evaluations // 3),
            # Without the overhead a tiny net would seem almost free, and would train for far longer than its share.
            cost=lambda gene, images: schedule.operations((*gene, images), IMAGE_OVERHEAD),
            budget=self.expected_operations(schedule.n_training, schedule.n_validation, IMAGE_OVERHEAD),
            efforts=np.ceil(HALVING_EFFORTS * schedule.images).astype(int).tolist(),
            final_effort=schedule.images,
        )
        return halving, halving.evaluations

    def _schedule(self, n_training: int, n_validation: int) -> Schedule:
        settings = {name: getattr(self, name) for name in TRAINING_SETTINGS}
        return Schedule(settings, n_training, min(n_validation, self.validation_images or n_validation))

    def _summary(self) -> dict[str, Any]:
        history, generations = self.history_, self.generations_
        return {
            "search": self.search,
            "best_gene": gene_text(*self.best_gene_),
            "best_fitness": float(history["score"].max()),
            "best_mean_fitness": float(generations["mean_fitness"].max()),
            "generations": len(generations),
            "individuals": int(generations["individuals"].sum()),
            "dummies": int(generations["dummies"].sum()),
            "dummy_share": float(generations["dummies"].sum() / generations["individuals"].sum()),
            "trainings": int((~history["repeated"]).sum()),
            "looked_up": int(history["looked_up"].sum()),
            "failures": int((history["failure"] != "").sum()),
            "operations": float(history["operations"].sum()),
        }

    def _check_settings(self) -> None:
        CNNClassifier(
            **{name: getattr(self, name) for name in [*TRAINING_SETTINGS, "validation_fraction"]}
        ).check_settings()
        require_breeding(self)
        require_counts(self, "max_filter_size", "max_filter_count")
        require_counts(self, "validation_images", "threads", optional=True)
        require_choice("search", self.search, SEARCHES)
        if self.target_fitness is not None:
            require_fractions(self, "target_fitness", allow_zero=True, allow_one=True)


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
