"""The ant colony of AACO-SVM. A candidate has a whole-number position per parameter, which an ant spells in digits."""

import numpy as np

from evosent.errors import InputError


class AntColony:
    """The pheromone table has ten rows and a column per digit, each parameter's leading digit first.

    `trail` holds the table as it began and after each iteration. Scores are 1 - error.
    """

    def __init__(
        self,
        n_parameters: int,
        digits: int,
        ants: int,
        rng: np.random.Generator,
        *,
        evaporation: float = 0.3,
        intensity: float = 1.0,
        initial_pheromone: float = 0.5,
        evaporate_all: bool = False,
    ) -> None:
        if evaporation * initial_pheromone >= intensity / np.e:  # the smallest deposit, at an error of 1
            raise InputError(
                f"With initial_pheromone={initial_pheromone} a winning path could lose pheromone. "
                f"Keep it below intensity / (e * evaporation) = {intensity / (np.e * evaporation):.3g}."
            )
        self.ants, self.rng = ants, rng
        self.evaporation, self.intensity, self.evaporate_all = evaporation, intensity, evaporate_all
        self.place_values = 10 ** np.arange(digits)[::-1]
        self.trail = [np.full((10, n_parameters * digits), float(initial_pheromone))]

    def ask(self) -> np.ndarray:
        chances = self.trail[-1] / self.trail[-1].sum(axis=0)  # equation 8
        self.paths = np.column_stack([self.rng.choice(10, self.ants, p=column) for column in chances.T])
        return self.paths.reshape(self.ants, -1, len(self.place_values)) @ self.place_values

    def tell(self, scores: np.ndarray) -> None:
        old, best = self.trail[-1], scores.argmax()
        path, error = (self.paths[best], np.arange(old.shape[1])), 1 - scores[best]
        new = (1 - self.evaporation) * old if self.evaporate_all else old.copy()
        new[path] = (1 - self.evaporation) * old[path] + self.intensity * np.exp(-error)  # equation 9
        self.trail.append(new)
