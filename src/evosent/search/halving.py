"""Successive halving that shares out operations: many candidates train briefly, and the best few train for long."""

from collections.abc import Callable, Sequence

import numpy as np

from evosent.errors import InputError
from evosent.search.driver import Candidate

KEEP_ONE_IN = 3
MOST_RUNGS = 3
CHEAP_SHARE = 0.25


class CostAwareHalving:
    """Spend at most `budget`, evenly over the rungs and evenly among the candidates on a rung.

    `cost(candidate, effort)` is known beforehand, so a candidate gets the largest of `efforts` that its share pays for,
    and a cheap one trains for longer than a dear one. Entrants are the first in `pool` that lie in its cheapest
    quarter and can afford `final_effort` on the last rung. Each row of `ask` is a candidate followed by its effort.
    """

    def __init__(
        self,
        pool: np.ndarray,
        n_entrants: int,
        cost: Callable[[Candidate, int], float],
        budget: float,
        efforts: Sequence[int],
        final_effort: int,
    ) -> None:
        self.cost, self.budget, self.efforts, self.final_effort = cost, budget, sorted(efforts), final_effort
        candidates = list(dict.fromkeys(map(tuple, pool.tolist())))
        first, final = np.array([[cost(each, self.efforts[0]), cost(each, final_effort)] for each in candidates]).T
        for n in range(n_entrants, 0, -1):  # a small budget admits fewer
            self.rungs = sorted({max(1, n // KEEP_ONE_IN**rung) for rung in range(MOST_RUNGS)}, reverse=True)
            per_rung = budget / len(self.rungs)
            affordable = (first * n <= per_rung) & (final * self.rungs[-1] <= per_rung)
            admitted = np.flatnonzero(affordable & (final <= np.quantile(final, CHEAP_SHARE)))
            if len(admitted) >= n:
                self.survivors = [candidates[index] for index in admitted[:n]]
                self.evaluations = sum(self.rungs)
                return
        raise InputError("The budget is too small for halving to train even one candidate. Ask for more generations.")

    def ask(self) -> np.ndarray:
        share = self.budget / len(self.rungs) / len(self.survivors)
        floor = self.final_effort if len(self.rungs) == 1 else self.efforts[0]
        self.asked = [
            (candidate, max([floor, *(effort for effort in self.efforts if self.cost(candidate, effort) <= share)]))
            for candidate in self.survivors
        ]
        return np.array([(*candidate, effort) for candidate, effort in self.asked])

    def tell(self, scores: np.ndarray) -> None:
        self.budget -= sum(self.cost(candidate, effort) for candidate, effort in self.asked)
        self.rungs = self.rungs[1:]
        best = np.argsort(-scores, kind="stable")[: self.rungs[0] if self.rungs else 0]
        self.survivors = [self.survivors[index] for index in best]
