"""A genetic algorithm and its operators. A population is an array with one chromosome a row."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evosent.errors import InputError

Mutation = Callable[[np.ndarray, np.random.Generator], None]
"""Changes a batch of children in place."""


class GeneticSearch:
    """Keep the `n_parents` fittest, and refill the population with their mutated children.

    The first `ask` gives the initial population and later ones give only children, since survivors keep their scores.
    """

    def __init__(self, population: np.ndarray, n_parents: int, mutate: Mutation, rng: np.random.Generator) -> None:
        self.n_parents, self.mutate, self.rng = n_parents, mutate, rng
        self.asked = population
        self.n_children = len(population) - n_parents
        self.parents, self.parent_scores = population[:0], np.empty(0)

    def ask(self) -> np.ndarray:
        if len(self.parents):
            self.asked = single_point_crossover(self.parents, self.n_children, self.rng)
            self.mutate(self.asked, self.rng)
        return self.asked

    def tell(self, scores: np.ndarray) -> None:
        # Parents come first and the sort is stable, so a child displaces a parent only if it is fitter.
        scores = np.concatenate([self.parent_scores, scores])
        fittest = np.argsort(-scores, kind="stable")[: self.n_parents]
        pool = [*self.parents, *self.asked]
        self.parents, self.parent_scores = np.stack([pool[index] for index in fittest]), scores[fittest]


def require_children(population_size: int, n_parents: int) -> None:
    if n_parents >= population_size:
        raise InputError(f"population_size must exceed n_parents ({n_parents}), to leave room for children.")


def single_point_crossover(parents: np.ndarray, n_children: int, rng: np.random.Generator) -> np.ndarray:
    """Pairs of parents exchange their genes after a random point, which makes two complementary children."""
    n_parents, n_genes = parents.shape
    n_pairs = -(-n_children // 2)
    mothers = rng.integers(n_parents, size=n_pairs)
    fathers = (mothers + rng.integers(1, max(n_parents, 2), size=n_pairs)) % n_parents
    points = rng.integers(1, n_genes, size=n_pairs)
    children = np.empty((n_pairs, 2, n_genes), parents.dtype)
    for (one, other), mother, father, point in zip(children, mothers, fathers, points, strict=True):
        one[:point], one[point:] = parents[mother, :point], parents[father, point:]
        other[:point], other[point:] = parents[father, :point], parents[mother, point:]
    return children.reshape(-1, n_genes)[:n_children]


def replace_genes(children: np.ndarray, rng: np.random.Generator, *, rate: float) -> None:
    """Replace each gene, with probability `rate`, by a draw from U(-1, 1)."""
    for sites in _mutation_sites(children.size, rate, rng):
        children.reshape(-1)[sites] = rng.random(len(sites), np.float32) * 2 - 1


def nudge_genes(children: np.ndarray, rng: np.random.Generator, *, rate: float, scale: float) -> None:
    """Add Gaussian noise to each gene with probability `rate`."""
    for sites in _mutation_sites(children.size, rate, rng):
        children.reshape(-1)[sites] += rng.standard_normal(len(sites), np.float32) * scale


def _mutation_sites(n_genes: int, rate: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The gaps between mutated genes are geometric, so only those genes need a random number."""
    if rate == 0:
        return
    gap_scale, last = np.float32(-1 / np.log1p(-rate) if rate < 1 else 0), -1
    while last < n_genes:
        gaps = rng.standard_exponential(2**14, np.float32) * gap_scale  # a chunk that stays in cache
        sites = last + np.cumsum(gaps.astype(np.intp) + 1)
        last = int(sites[-1])
        yield sites[: np.searchsorted(sites, n_genes)]


def redraw_one_gene(
    children: np.ndarray, rng: np.random.Generator, *, share: float, low: Sequence[int], high: Sequence[int]
) -> None:
    """In a `share` of the children, draw one whole-number gene afresh from its range."""
    mutants = np.flatnonzero(rng.random(len(children)) < share)
    genes = rng.integers(children.shape[1], size=len(mutants))
    children[mutants, genes] = rng.integers(np.take(low, genes), np.take(high, genes), endpoint=True)
