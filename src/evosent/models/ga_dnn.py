"""GA-DNN (Al-Harbi, Hamed and Alzoubi, 2023): a dense net whose weights are evolved, and its baseline.

Sections 3.1 and 3.2, the cleansing and the twenty features, are in `text/`. Here are the net and its chromosome, the
fitness, the evolution, and the same net trained by back-propagation. Crossover and mutation are in `search/genetic.py`.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY
from functools import partial
from itertools import pairwise
from typing import Any, Literal, Self

import joblib
import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt
from scipy.special import expit, log_expit, log_softmax, logsumexp
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_memory, validate_data

from evosent.checks import Share, ShareBelowOne
from evosent.fast.population import PopulationScorer
from evosent.models.base import Classifier
from evosent.progress import progress
from evosent.search.genetic import GeneticSearch, Mutation, nudge_genes, replace_genes, require_children
from evosent.tasks import one_thread, task_threads

NUDGE = 0.1  # the standard deviation of a Gaussian mutation
MUTATION_STREAMS = 2  # fixed, so that the result does not depend on the number of threads


class DenseNet(Classifier):
    """The paper's net, 20-128-64-32-18-18-1. Its `weights_` are one chromosome, however they were found.

    For more than two classes it has a softmax output, which is our extension.
    """

    _: KW_ONLY
    hidden_layers: Sequence[PositiveInt] = (128, 64, 32, 18, 18)
    activation: Literal["relu", "sigmoid"] = "relu"
    validation_fraction: ShareBelowOne = 0.1

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        z = self._outputs(self.weights_, self._checked(X).astype(float)).T
        return log_expit(np.hstack([-z, z])) if z.shape[1] == 1 else log_softmax(z, axis=1)

    def to_keras(self) -> Any:
        """The same net as a Keras model."""
        from evosent.nets.dense import build_mlp

        check_is_fitted(self)
        net = build_mlp(self._widths(), self.activation)
        net.set_weights([part for layer in self._layers(self.weights_) for part in (layer[:-1], layer[-1])])
        return net

    def _widths(self) -> tuple[int, ...]:
        return (self.n_features_in_, *self.hidden_layers, 1 if len(self.classes_) == 2 else len(self.classes_))

    def _layers(self, chromosomes: np.ndarray) -> list[np.ndarray]:
        """A chromosome holds each layer's kernel and then its bias: here, views of shape (..., inputs + 1, outputs)."""
        shapes = [(n_in + 1, n_out) for n_in, n_out in pairwise(self._widths())]
        parts = np.split(chromosomes, np.cumsum(np.prod(shapes, axis=1))[:-1], axis=-1)
        return [part.reshape(*chromosomes.shape[:-1], *shape) for part, shape in zip(parts, shapes, strict=True)]

    def _outputs(self, chromosome: np.ndarray, X: Any) -> np.ndarray:
        """The net's outputs before the sigmoid or softmax, with a column for each row of `X`."""
        *hidden, output = self._layers(chromosome)
        for layer in hidden:
            X = X @ layer[:-1] + layer[-1]
            X = np.maximum(X, 0) if self.activation == "relu" else expit(X)
        return (X @ output[:-1] + output[-1]).T


def leads(outputs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """How far each row's true class is ahead of the next. `outputs` is (..., output, row)."""
    if outputs.shape[-2] == 1:
        return outputs[..., 0, :] * (2 * codes - 1).astype(outputs.dtype)
    is_true = np.arange(outputs.shape[-2])[:, None] == codes[..., None, :]
    return (outputs * is_true).sum(axis=-2) - np.where(is_true, -np.inf, outputs).max(axis=-2)


def mistakes(outputs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return (outputs[..., 0, :] > 0 if outputs.shape[-2] == 1 else outputs.argmax(axis=-2)) != codes


def log_loss(outputs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    if outputs.shape[-2] == 1:
        return np.maximum(-leads(outputs, codes), 0) + np.log1p(np.exp(-np.abs(outputs[..., 0, :])))
    return logsumexp(outputs, axis=-2) - np.take_along_axis(outputs, codes[..., None, :], axis=-2)[..., 0, :]


class GeneticMLPClassifier(DenseNet):
    """The defaults are the paper's: genes start from U(-1, 1) and mutate by replacement, and fitness is accuracy.

    `mutation_rate` is the share of a child's genes that mutate, so at 1 every child is new and this is random search.
    Our changes, each off by default: `initialisation="scaled"` (He's), `mutation="gaussian"`, `fitness="log-loss"`,
    and `keep="validation"`, which ends with the generation whose best net is fittest on validation rows.
    `history_` has a row per generation, about its best net.
    """

    population_size: PositiveInt = 200
    generations: PositiveInt = 400
    mutation_rate: Share = 0.2
    _: KW_ONLY
    n_parents: PositiveInt = 2
    initialisation: Literal["uniform", "scaled"] = "uniform"
    mutation: Literal["replace", "gaussian"] = "replace"
    fitness: Literal["accuracy", "log-loss"] = "accuracy"
    keep: Literal["last", "validation"] = "last"
    memory: Any = None

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        require_children(self.population_size, self.n_parents)
        seed = self._seed()
        rows = self._split(X, y, X_val, y_val, 0 if self.keep == "last" else self.validation_fraction, seed)
        settings = clone(self).set_params(memory=None, random_state=seed)
        settings.classes_, settings.n_features_in_ = self.classes_, self.n_features_in_
        self.weights_, self.history_ = check_memory(self.memory).cache(_evolve)(settings, *rows)
        return self

    def _first_population(self, rng: np.random.Generator) -> np.ndarray:
        n_weights = sum((n_in + 1) * n_out for n_in, n_out in pairwise(self._widths()))
        population = rng.random((self.population_size, n_weights), np.float32) * 2 - 1
        if self.initialisation == "scaled":
            for layer in self._layers(population):
                layer[:, :-1] *= np.sqrt(6 / (layer.shape[1] - 1))
                layer[:, -1] = 0
        return population

    def _mutation(self, pool: ThreadPoolExecutor) -> Mutation:
        operators = {"replace": partial(replace_genes), "gaussian": partial(nudge_genes, scale=NUDGE)}
        operator = partial(operators[self.mutation], rate=self.mutation_rate)

        def mutate(children: np.ndarray, rng: np.random.Generator) -> None:
            list(pool.map(operator, np.array_split(children, MUTATION_STREAMS), rng.spawn(MUTATION_STREAMS)))

        return mutate

    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return validate_data(self, X, reset=training, dtype=np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


def _evolve(
    ga: GeneticMLPClassifier, X: np.ndarray, codes: np.ndarray, X_val: Any, val_codes: Any
) -> tuple[np.ndarray, pd.DataFrame]:
    """The chromosome that the GA ends with, and a row per generation."""
    start, rng = time.perf_counter(), np.random.default_rng(ga.random_state)
    threads, row_cost = task_threads.get() or joblib.cpu_count(), mistakes if ga.fitness == "accuracy" else log_loss
    scorer = PopulationScorer(X, codes, ga.activation, row_cost, leads)
    history, best_score, lowest_validation_cost = [], -np.inf, np.inf
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        search = GeneticSearch(ga._first_population(rng), ga.n_parents, ga._mutation(pool), rng)
        for generation in progress(range(1, ga.generations + 1), "generations", ga.generations):
            children = search.ask()
            bound = -search.parent_scores[-1] if generation > 1 else np.inf  # what a child must beat to be a parent
            shares = map(ga._layers, scorer.shares(children))
            costs, rows_scored = zip(*pool.map(partial(scorer.costs, bound=bound), shares), strict=True)
            search.tell(-np.concatenate(costs))
            if search.parent_scores[0] > best_score or generation == 1:
                best, best_score = search.parents[0], search.parent_scores[0]
                outputs = ga._outputs(best, X)
                scorer.expect_children_of(outputs)
                scores, validation_cost = {"accuracy": 1 - mistakes(outputs, codes).mean()}, -np.inf
                if X_val is not None:
                    outputs = ga._outputs(best, X_val)
                    scores["validation_accuracy"] = 1 - mistakes(outputs, val_codes).mean()
                    validation_cost = row_cost(outputs, val_codes).mean()
                if ga.keep == "last" or validation_cost <= lowest_validation_cost:
                    kept, lowest_validation_cost = best, validation_cost
            effort = {
                "rows_scored": sum(rows_scored) / (len(children) * len(X)),
                "seconds": time.perf_counter() - start,
            }
            history.append({"generation": generation} | scores | effort)
    return kept, pd.DataFrame(history)


class BackpropMLPClassifier(DenseNet):
    """The paper's baseline: cross-entropy by plain gradient descent (`sgd`) or `adam`.

    `keep` names the epoch that the net ends with: the `last`, or the best by validation `accuracy`. In `history_`,
    `accuracy` is that of the net as each epoch left it, on all training rows, as the GA's is.
    """

    optimizer: Literal["sgd", "adam"] = "sgd"
    epochs: PositiveInt = 400
    _: KW_ONLY
    learning_rate: PositiveFloat = 0.001
    batch_size: PositiveInt = 32
    keep: Literal["last", "accuracy"] = "last"
    patience: PositiveInt | None = None

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        seed = self._seed()
        rows = self._split(X, y, X_val, y_val, 0 if self.keep == "last" else self.validation_fraction, seed)

        from evosent.nets.dense import backpropagate

        self.weights_, self.history_ = backpropagate(self, self._widths(), seed, *rows)
        return self

    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return validate_data(self, X, reset=training, accept_sparse="csr", dtype=np.float32)
