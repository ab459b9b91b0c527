import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosent.errors import InputError
from evosent.search.colony import AntColony


def colony(ants=3, seed=0, **rules):
    return AntColony(2, 2, ants, np.random.default_rng(seed), **rules)


def cells(candidate):
    return [int(digit) for digit in "{:02}{:02}".format(*candidate)], range(4)


def test_ants_pick_each_digit_in_proportion_to_its_column():
    ants = colony(20_000)
    ants.trail[-1] = table = np.random.default_rng(1).random((10, 4)) ** 2
    digits = np.array([cells(candidate)[0] for candidate in ants.ask()])
    shares = np.column_stack([np.bincount(column, minlength=10) / len(column) for column in digits.T])
    assert shares == pytest.approx(table / table.sum(axis=0), abs=0.01)


@pytest.mark.parametrize(("evaporate_all", "others"), [(False, 0.5), (True, 0.35)])
def test_only_the_best_path_gets_a_deposit(evaporate_all, others):
    ants = colony(intensity=2, evaporate_all=evaporate_all)
    winner = ants.ask()[1]
    ants.tell(np.array([0.6, 0.8, 0.7]))
    expected = np.full((10, 4), others)
    expected[cells(winner)] = 0.7 * 0.5 + 2 / np.e**0.2
    assert ants.trail[1] == pytest.approx(expected)
    assert (ants.trail[0] == 0.5).all()


@given(score=st.floats(0, 1), evaporation=st.floats(0.01, 1), share_of_limit=st.floats(0.01, 0.99))
def test_a_winner_gains_pheromone_at_any_accepted_start(score, evaporation, share_of_limit):
    start = share_of_limit / (np.e * evaporation)
    ants = colony(1, evaporation=evaporation, initial_pheromone=start)
    winner = ants.ask()[0]
    ants.tell(np.array([score]))
    assert (ants.trail[1][cells(winner)] > start).all()


def test_rules_under_which_a_winning_path_could_lose_pheromone_are_refused():
    with pytest.raises(InputError, match="initial_pheromone"):
        colony(initial_pheromone=1.23)


@pytest.mark.parametrize("evaporate_all", [False, True])
def test_the_colony_gathers_near_the_peak(evaporate_all):
    distances = np.empty((10, 15))
    for seed, by_iteration in enumerate(distances):
        ants = colony(20, seed, evaporate_all=evaporate_all)
        for iteration in range(15):
            from_peak = np.abs(ants.ask() - [73, 25]).sum(axis=1)
            ants.tell(1 - from_peak / 200)
            by_iteration[iteration] = from_peak.mean()
    assert distances[:, -1].mean() < 0.8 * distances[:, 0].mean()


def test_the_seed_decides_the_paths():
    assert (colony().ask() == colony().ask()).all()
    assert (colony().ask() != colony(seed=1).ask()).any()
