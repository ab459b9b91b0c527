from functools import partial

import numpy as np
import pytest

from evosent.search.genetic import GeneticSearch, nudge_genes, redraw_one_gene, replace_genes, single_point_crossover


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_fittest_become_parents_and_a_child_must_be_fitter_to_displace_one(rng):
    search = GeneticSearch(np.arange(5.0)[:, None] * np.ones(3), 2, lambda children, rng: children.fill(9), rng)
    search.ask()
    search.tell(np.array([0.1, 0.7, 0.3, 0.9, 0.2]))
    assert search.parents[:, 0].tolist() == [3, 1]
    assert len(search.ask()) == 3  # survivors are not asked for again
    search.tell(np.array([0.7, 0.5, 0.7]))
    assert search.parents[:, 0].tolist() == [3, 1]
    search.ask()
    search.tell(np.array([0.1, 0.8, 0.1]))
    assert (search.parents[:, 0].tolist(), search.parent_scores.tolist()) == ([3, 9], [0.9, 0.8])


def test_a_child_switches_parent_at_exactly_one_point(rng):
    children = single_point_crossover(np.array([[0] * 6, [1] * 6]), 300, rng)
    switches = np.diff(children) != 0
    assert (switches.sum(axis=1) == 1).all()
    assert switches.any(axis=0).all()
    assert set(children[:, 0]) == {0, 1}


@pytest.mark.parametrize("rate", [0, 0.002, 0.2, 1])
def test_genes_are_replaced_at_the_rate_from_a_uniform_range(rate, rng):
    children = np.full((200, 2000), 5, np.float32)
    replace_genes(children, rng, rate=rate)
    replaced = children != 5
    for part in (replaced[:100], replaced[100:]):
        assert part.mean() == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / part.size))
    if rate:
        assert np.quantile(children[replaced], [0, 0.25, 0.5, 0.75, 1]) == pytest.approx([-1, -0.5, 0, 0.5, 1], abs=0.1)


def test_nudges_add_noise_of_the_given_scale(rng):
    children = np.full((100, 1000), 5, np.float32)
    nudge_genes(children, rng, rate=0.5, scale=0.1)
    moved = children[children != 5]
    assert (len(moved) / children.size, moved.mean(), moved.std()) == pytest.approx((0.5, 5, 0.1), abs=0.01)


def test_a_share_of_the_children_redraw_one_gene_within_its_range(rng):
    children = np.zeros((4000, 2), int)
    redraw_one_gene(children, rng, share=0.3, low=[1, 10], high=[3, 11])
    assert (children != 0).sum(axis=1).max() == 1
    assert children.any(axis=1).mean() == pytest.approx(0.3, abs=0.03)
    assert (set(children[:, 0]), set(children[:, 1])) == ({0, 1, 2, 3}, {0, 10, 11})


def test_it_climbs_an_invented_score(rng):
    search = GeneticSearch(np.zeros((30, 20), np.float32), 2, partial(replace_genes, rate=0.1), rng)
    for _ in range(80):
        search.tell(search.ask().mean(axis=1))
    assert search.parent_scores[0] > 0.9


def test_crossover_makes_two_complementary_children_of_each_pair():
    children = single_point_crossover(np.array([[0] * 9, [1] * 9]), 6, np.random.default_rng(0))
    assert (children[::2] + children[1::2] == 1).all()
