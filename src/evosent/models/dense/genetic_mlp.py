"""GA-DNN: a dense net whose weights are evolved, with no gradients."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_memory
from threadpoolctl import threadpool_limits

from evosent.models.dense.mlp import PAPER_LAYERS, DenseNet
from evosent.models.dense.population import PopulationScorer, count_weights, layers, log_loss, logits, mistakes
from evosent.models.settings import require_breeding, require_choice
from evosent.progress import progress
from evosent.search.genetic import GeneticSearch, Mutation, nudge_genes, replace_genes
from evosent.tasks import task_threads

CHOICES = {
    "initialisation": ("uniform", "scaled"),
    "mutation": ("replace", "gaussian"),
    "fitness": ("accuracy", "log-loss"),
    "keep": ("last", "validation"),
}
MUTATION_STREAMS = 2  # fixed, so that the result does not depend on the number of threads


class GeneticMLPClassifier(DenseNet):
    """The defaults are the paper's: genes start from U(-1, 1) and mutate by replacement, and fitness is accuracy.

    `mutation_rate` is the share of a child's genes that mutate, so at 1 every child is new and this is random search.
    Our changes, each off by default: `initialisation="scaled"` (He's), `mutation="gaussian"`, `fitness="log-loss"`,
    and `keep="validation"`, which ends with the generation whose best net is fittest on validation rows.
    `history_` has a row per generation, about its best net.
    """

    def __init__(
        self,
        population_size: int = 200,
        generations: int = 400,
        mutation_rate: float = 0.2,
        *,
        n_parents: int = 2,
        hidden_layers: tuple[int, ...] = PAPER_LAYERS,
        activation: str = "relu",
        initialisation: str = "uniform",
        mutation: str = "replace",
        mutation_scale: float = 0.1,
        fitness: str = "accuracy",
        keep: str = "last",
        validation_fraction: float = 0.1,
        memory: joblib.Memory | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.mutation_rate = mutation_rate
        self.n_parents = n_parents
        self.hidden_layers = hidden_layers
        self.activation = activation
        self.initialisation = initialisation
        self.mutation = mutation
        self.mutation_scale = mutation_scale
        self.fitness = fitness
        self.keep = keep
        self.validation_fraction = validation_fraction
        self.memory = memory
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        require_breeding(self)
        for name, choices in CHOICES.items():
            require_choice(name, getattr(self, name), choices)
        seed = self._seed()
        rows = self._checked_rows(X, y, X_val, y_val, seed)
        settings = clone(self).set_params(memory=None, random_state=seed)
        self.weights_, self.history_ = check_memory(self.memory).cache(_evolve)(settings, self._widths(), *rows)
        return self

    def _first_population(self, widths: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        population = rng.random((self.population_size, count_weights(widths)), np.float32) * 2 - 1
        if self.initialisation == "scaled":
            for layer in layers(population, widths):
                layer[:, :-1] *= np.sqrt(6 / (layer.shape[1] - 1))
                layer[:, -1] = 0
        return population

    def _mutation(self, pool: ThreadPoolExecutor) -> Mutation:
        operators = {"replace": partial(replace_genes), "gaussian": partial(nudge_genes, scale=self.mutation_scale)}
        operator = partial(operators[self.mutation], rate=self.mutation_rate)

        def mutate(children: np.ndarray, rng: np.random.Generator) -> None:
            list(pool.map(operator, np.array_split(children, MUTATION_STREAMS), rng.spawn(MUTATION_STREAMS)))

        return mutate


def _evolve(
    ga: GeneticMLPClassifier, widths: tuple[int, ...], X: np.ndarray, codes: np.ndarray, X_val: Any, val_codes: Any
) -> tuple[np.ndarray, pd.DataFrame]:
    start, rng, threads = (
        time.perf_counter(),
        np.random.default_rng(ga.random_state),
        task_threads.get() or joblib.cpu_count(),
    )
    row_cost = mistakes if ga.fitness == "accuracy" else log_loss
    scorer = PopulationScorer(X, codes, widths, ga.activation, row_cost)
    rows, best_score, lowest_validation_cost = [], -np.inf, np.inf
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        search = GeneticSearch(ga._first_population(widths, rng), ga.n_parents, ga._mutation(pool), rng)
        for generation in progress(range(1, ga.generations + 1), "generations", ga.generations):
            children = search.ask()
            bound = -search.parent_scores[-1] if generation > 1 else np.inf
            shares = np.array_split(children, min(threads, len(children)))
            costs, rows_scored = zip(*pool.map(partial(scorer.costs, bound=bound), shares), strict=True)
            search.tell(-np.concatenate(costs))
            if search.parent_scores[0] > best_score or generation == 1:
                best, best_score = search.parents[0], search.parent_scores[0]
                scorer.sort_rows(outputs := logits(best, widths, ga.activation, X))
                scores = {"accuracy": 1 - mistakes(outputs, codes == 1).mean()}
                validation_cost = -np.inf
                if X_val is not None:
                    outputs = logits(best, widths, ga.activation, X_val)
                    scores["validation_accuracy"] = 1 - mistakes(outputs, val_codes == 1).mean()
                    validation_cost = row_cost(outputs, val_codes == 1).mean()
                if ga.keep == "last" or validation_cost <= lowest_validation_cost:
                    kept, lowest_validation_cost = best, validation_cost
            share_scored = sum(rows_scored) / (len(children) * len(X))
            rows.append(
                {
                    "generation": generation,
                    **scores,
                    "rows_scored": share_scored,
                    "seconds": time.perf_counter() - start,
                }
            )
    return kept, pd.DataFrame(rows)
